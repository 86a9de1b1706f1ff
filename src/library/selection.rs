//! What each session is played with.
//!
//! A request changes a selection only while no turn is open, and only to resources that exist. Deleting a resource
//! takes it out of every selection. A session id that nobody has used is fine: it reads as the global preset alone.

use tavernd::api::{CharacterOptions, RpState, Selection};

use super::rp;
use crate::error::Result;
use crate::store::{Db, Kind};

const GLOBAL_PRESET: &str = "global-preset";
const PRESET_REVISION: &str = "preset-revision";

pub fn get(db: &Db, session_id: &str) -> Result<Selection> {
    db.selection(session_id)?.map_or_else(|| without_session(db), Ok)
}

/// The global preset, and nothing else.
pub fn without_session(db: &Db) -> Result<Selection> {
    Ok(Selection {
        preset_id: db.setting(GLOBAL_PRESET)?,
        character: Some(CharacterOptions::default()),
        rp: Some(RpState::default()),
        ..Selection::default()
    })
}

/// Gives a new session a copy of another's selection, or else the global preset as it stands now.
pub fn start(db: &Db, session_id: &str, from: Option<&str>) -> Result<Selection> {
    let mut selection = from.map_or_else(|| without_session(db), |source| get(db, source))?;
    rp::session_started(db, &mut selection)?;
    db.put_selection(session_id, &selection)?;
    Ok(selection)
}

/// Stores a whole selection with no guard, filling in the defaults that it lacks.
pub fn put(db: &Db, session_id: &str, selection: &Selection) -> Result<()> {
    if get(db, session_id)?.preset_id != selection.preset_id {
        advance_preset_revision(db)?;
    }
    let mut selection = selection.clone();
    let (card_id, options) = (selection.character_card_id.take(), selection.character.unwrap_or_default());
    set_card(&mut selection, card_id, options);
    selection.rp.get_or_insert_default();
    db.put_selection(session_id, &selection)
}

/// Binds a card with the default options and no guard. RP stays as it is: a relink mends a story, it starts none.
pub fn bind_character(db: &Db, session_id: &str, card_id: &str) -> Result<()> {
    let mut selection = get(db, session_id)?;
    set_card(&mut selection, Some(card_id.to_owned()), CharacterOptions::default());
    db.put_selection(session_id, &selection)
}

/// The selection that a request about `kind` reads. Without a session, that is the global preset alone.
pub fn requested(db: &Db, kind: Kind, session_id: Option<&str>) -> Result<Selection> {
    let Some(session_id) = session_id else { return without_session(db) };
    kind.check_session_id(session_id)?;
    get(db, session_id)
}

/// Counts every write to a preset and every choice of one, across the store.
pub fn preset_revision(db: &Db) -> Result<u64> {
    Ok(db.setting(PRESET_REVISION)?.unwrap_or_default())
}

pub fn advance_preset_revision(db: &Db) -> Result<()> {
    db.put_setting(PRESET_REVISION, &(preset_revision(db)? + 1))
}

/// Takes a deleted resource out of every selection.
pub(super) fn forget(db: &Db, kind: Kind, id: &str) -> Result<()> {
    if kind == Kind::Preset && without_session(db)?.preset_id.as_deref() == Some(id) {
        db.delete_setting(GLOBAL_PRESET)?;
    }
    let names_it = |selected: &Option<String>| selected.as_deref() == Some(id);
    for (session_id, mut selection) in db.selections_mentioning(id)? {
        match kind {
            Kind::Preset if names_it(&selection.preset_id) => selection.preset_id = None,
            Kind::User if names_it(&selection.user_id) => selection.user_id = None,
            Kind::Character if names_it(&selection.character_card_id) => {
                set_card(&mut selection, None, CharacterOptions::default());
            }
            Kind::WorldBook => selection.world_book_ids.retain(|book_id| book_id != id),
            _ => continue,
        }
        db.put_selection(&session_id, &selection)?;
    }
    Ok(())
}

/// Options are written out in full with a card, and empty without one.
fn set_card(selection: &mut Selection, card_id: Option<String>, options: CharacterOptions) {
    let full = CharacterOptions {
        greeting_index: Some(options.greeting_index()),
        prefer_character_system_prompt: options.prefer_character_system_prompt.or(Some(true)),
        prefer_character_post_history: options.prefer_character_post_history.or(Some(true)),
    };
    selection.character = Some(if card_id.is_some() { full } else { CharacterOptions::default() });
    selection.character_card_id = card_id;
}
