//! The order in which cards are listed.
//!
//! The custom order is saved only when it is set. A card that it lacks follows in order of arrival, and one that has
//! gone is passed over, so importing or deleting a card costs the same however long the order is.

use std::collections::{HashMap, HashSet};

use tavernd::api::{CharacterIds, CharacterSortMode as Mode, CharacterSummary};

use super::names;
use crate::error::Result;
use crate::store::{Db, Kind};

const KIND: Kind = Kind::Character;
const MODE: &str = "character-sort-mode";
const CUSTOM: &str = "character-order";

pub fn mode(db: &Db) -> Result<Mode> {
    Ok(db.setting::<i32>(MODE)?.and_then(|number| Mode::try_from(number).ok()).unwrap_or(Mode::Updated))
}

pub fn list(db: &Db, mode: Mode) -> Result<Vec<CharacterSummary>> {
    let mut cards: Vec<CharacterSummary> = db.summaries(KIND)?;
    match mode {
        Mode::Name => by_name(&mut cards),
        Mode::Custom => arrange(&mut cards, &saved(db)?),
        Mode::Updated | Mode::Unspecified => {
            // Cards arrive nearly in this order, which the sort takes in one pass.
            cards.sort_by(|a, b| a.updated_at.cmp(&b.updated_at));
            cards.reverse();
            cards.chunk_by_mut(|a, b| a.updated_at == b.updated_at).for_each(by_name);
        }
    }
    Ok(cards)
}

/// Changes the mode and, given `ids`, the custom order. Without them, cards that the custom order lacks join its end
/// as they are listed now.
pub fn set(db: &Db, new_mode: Mode, ids: Option<Vec<String>>) -> Result<()> {
    let old_mode = mode(db)?;
    let mut cards = list(db, old_mode)?;
    match (new_mode, ids) {
        (Mode::Unspecified, _) => return Err(KIND.invalid("mode must be updated, name or custom")),
        (Mode::Custom, Some(ids)) => {
            let given: HashSet<&String> = ids.iter().collect();
            if ids.len() != cards.len() || !cards.iter().all(|card| given.contains(&card.id)) {
                return Err(KIND.invalid("characterIds must name every card exactly once"));
            }
            save(db, ids)?;
        }
        (_, Some(_)) => return Err(KIND.invalid("characterIds goes with the mode custom alone")),
        (_, None) if [old_mode, new_mode].contains(&Mode::Custom) => {
            arrange(&mut cards, &saved(db)?);
            save(db, cards.into_iter().map(|card| card.id).collect())?;
        }
        (_, None) => {}
    }
    db.put_setting(MODE, &i32::from(new_mode))
}

/// Stores a custom order unchecked, and leaves the mode alone.
pub fn save(db: &Db, ids: Vec<String>) -> Result<()> {
    db.put_setting(CUSTOM, &CharacterIds { ids })
}

fn saved(db: &Db) -> Result<Vec<String>> {
    Ok(db.setting::<CharacterIds>(CUSTOM)?.unwrap_or_default().ids)
}

fn by_name(cards: &mut [CharacterSummary]) {
    names::sort(cards, |card| (&card.name, &card.id));
}

/// Puts the cards that `order` names first, and leaves the others as they stand.
fn arrange(cards: &mut [CharacterSummary], order: &[String]) {
    let places: HashMap<&String, usize> = order.iter().zip(0..).collect();
    cards.sort_by_cached_key(|card| places.get(&card.id).copied().unwrap_or(usize::MAX));
}
