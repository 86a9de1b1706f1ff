//! What is remembered of a deleted card, so that its playthroughs can find it again when it is imported anew.
//!
//! A match is never a guess: where two cards could be meant, there is none.

use tavernd::api::{CharacterSummary, MissingCharacter, TombstoneMatch};

use super::names;
use crate::error::Result;
use crate::store::{Db, Kind};

/// Oldest first.
pub fn list(db: &Db) -> Result<Vec<MissingCharacter>> {
    db.tombstones()
}

pub fn put(db: &Db, card: &MissingCharacter) -> Result<()> {
    db.put_tombstone(card, &names::fold(&card.name))
}

pub fn clear(db: &Db, id: &str) -> Result<()> {
    db.delete_tombstone(id)
}

/// The one deleted card that came from the same file as `card`. If none did, the one with its name, provided that
/// no other card has that name now.
pub fn find_match(db: &Db, card: &CharacterSummary) -> Result<Option<(MissingCharacter, TombstoneMatch)>> {
    let same_file = card.sha256.as_deref().map_or(Ok(Vec::new()), |sha256| db.tombstones_with_sha256(sha256))?;
    if !same_file.is_empty() {
        return Ok(only(same_file).map(|missing| (missing, TombstoneMatch::Sha256)));
    }
    let name = names::fold(&card.name);
    let Some(missing) = only(db.tombstones_named(&name)?) else { return Ok(None) };
    let namesakes = db.resource_names(Kind::Character)?.iter().filter(|other| names::fold(other) == name).count();
    Ok((namesakes == 1).then_some((missing, TombstoneMatch::Name)))
}

fn only(matches: Vec<MissingCharacter>) -> Option<MissingCharacter> {
    <[_; 1]>::try_from(matches).ok().map(|[only]| only)
}
