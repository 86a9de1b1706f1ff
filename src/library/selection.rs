//! What each chat or session is played with.
//!
//! A request changes a selection only while no turn is open, and only to resources that exist. Deleting a resource
//! takes it out of every selection. A session id that nobody has used is fine: it reads as the global preset alone.

use tavernd::api::{CharacterOptions, CharacterSummary, OrderGroup, RpState, Selection, User, order_group};

use super::{links, presets, rp};
use crate::error::{Code, Result};
use crate::store::{Db, Holder, Kind};

const GLOBAL_PRESET: &str = "global-preset";

pub fn get(db: &Db, session_id: &str) -> Result<Selection> {
    of(db, &db.holder(session_id)?)
}

pub fn of(db: &Db, holder: &Holder) -> Result<Selection> {
    db.selection_of(holder)?.map_or_else(|| without_session(db), Ok)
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

/// The `prompt_order` group that the session's options name, while it uses the preset that they were set for.
pub fn order_group(selection: &Selection) -> Option<String> {
    let options = selection.preset_options.as_ref().filter(|options| options.preset_id == selection.preset_id)?;
    group_name(options.character_id.as_ref()?)
}

fn group_name(group: &OrderGroup) -> Option<String> {
    Some(match group.id.as_ref()? {
        order_group::Id::Number(number) => number.to_string(),
        order_group::Id::Text(text) => text.clone(),
    })
}

/// Begins play with the selection that a holder was given, or else with the global preset as it stands now.
pub fn start(db: &Db, holder: &Holder) -> Result<Selection> {
    let mut selection = of(db, holder)?;
    rp::session_started(db, &mut selection)?;
    db.set_selection(holder, &selection)?;
    Ok(selection)
}

/// Changes a selection with no guard against open turns.
pub fn change(db: &Db, holder: &Holder, change: impl FnOnce(&mut Selection) -> Result<()>) -> Result<()> {
    let before = of(db, holder)?;
    let mut after = before.clone();
    change(&mut after)?;
    let greeting = |selection: &Selection| selection.character.unwrap_or_default().greeting_index();
    if after.character_card_id != before.character_card_id || after.user_id != before.user_id {
        db.give_back(holder)?;
    }
    // Asking for another of the card's greetings is the one way to lose the copy that a chat keeps.
    if after.character_card_id == before.character_card_id && greeting(&after) != greeting(&before) {
        db.give_back(holder)?;
        db.set_greeting(holder, None)?;
    }
    db.set_selection(holder, &after)
}

/// Stores a whole selection with no guard, filling in the defaults that it lacks.
pub fn put(db: &Db, session_id: &str, selection: &Selection) -> Result<()> {
    change(db, &db.holder(session_id)?, |stored| {
        stored.clone_from(selection);
        set_card(stored, selection.character_card_id.clone(), selection.character.unwrap_or_default());
        stored.rp.get_or_insert_default();
        Ok(())
    })
}

/// Binds a card with the default options and no guard. RP stays as it is: a relink mends a story, it starts none.
pub fn bind_character(db: &Db, holder: &Holder, card_id: &str) -> Result<()> {
    let mut selection = of(db, holder)?;
    set_card(&mut selection, Some(card_id.to_owned()), CharacterOptions::default());
    db.set_selection(holder, &selection)
}

/// The selection that a request about `kind` reads. Without a session, that is the global preset alone.
pub fn requested(db: &Db, kind: Kind, session_id: Option<&str>) -> Result<Selection> {
    let Some(session_id) = session_id else { return without_session(db) };
    kind.check_session_id(session_id)?;
    get(db, session_id)
}

/// Chooses a session's preset or, without a session, the one that new sessions take. Returns the preset's name.
pub fn select_preset(db: &Db, session_id: Option<&str>, preset_id: Option<&str>) -> Result<Option<String>> {
    let selection = requested(db, Kind::Preset, session_id)?;
    let name = preset_id.map(|id| Kind::Preset.require(db, id)).transpose()?;
    let preset_id = preset_id.map(str::to_owned);
    match (session_id, preset_id) {
        (Some(session_id), preset_id) => {
            check_idle(db, session_id, Code::PresetAgentRunning)?;
            db.put_selection(session_id, &Selection { preset_id, ..selection })?;
        }
        (None, Some(preset_id)) => db.put_setting(GLOBAL_PRESET, &preset_id)?,
        (None, None) => db.delete_setting(GLOBAL_PRESET)?,
    }
    presets::advance_revision(db)?;
    Ok(name)
}

/// Binds or unbinds a card. Whether the session's playthroughs allow that is for the caller to check.
pub fn select_character(db: &Db, session_id: &str, card_id: Option<&str>, options: CharacterOptions) -> Result<()> {
    Kind::Character.check_session_id(session_id)?;
    change(db, &db.holder(session_id)?, |selection| choose_character(db, selection, card_id, options))?;
    check_idle(db, session_id, Code::CharacterAgentRunning)
}

pub fn select_user(db: &Db, session_id: &str, user_id: Option<&str>) -> Result<Option<User>> {
    Kind::User.check_session_id(session_id)?;
    change(db, &db.holder(session_id)?, |selection| choose_persona(db, selection, user_id))?;
    check_idle(db, session_id, Code::UserAgentRunning)?;
    user_id.map(|id| Kind::User.summary(db, id)).transpose()
}

pub fn select_world_books(db: &Db, session_id: &str, book_ids: Vec<String>) -> Result<()> {
    Kind::WorldBook.check_session_id(session_id)?;
    change(db, &db.holder(session_id)?, |selection| choose_books(db, selection, book_ids))?;
    check_idle(db, session_id, Code::WorldBookAgentRunning)
}

pub fn choose_character(db: &Db, selection: &mut Selection, id: Option<&str>, options: CharacterOptions) -> Result<()> {
    if let Some(id) = id {
        let card: CharacterSummary = Kind::Character.summary(db, id)?;
        if !has_greeting(&card, options) {
            let last = card.alternate_greeting_count;
            return Err(Kind::Character.invalid(format!("greetingIndex must be from 0 to {last} for this card")));
        }
    }
    let changed = selection.character_card_id.as_deref() != id;
    set_card(selection, id.map(str::to_owned), options);
    if changed { rp::card_changed(db, selection) } else { Ok(()) }
}

pub fn choose_persona(db: &Db, selection: &mut Selection, id: Option<&str>) -> Result<()> {
    id.map(|id| Kind::User.require(db, id)).transpose()?;
    selection.user_id = id.map(str::to_owned);
    Ok(())
}

pub fn choose_preset(db: &Db, selection: &mut Selection, id: Option<&str>) -> Result<()> {
    id.map(|id| Kind::Preset.require(db, id)).transpose()?;
    selection.preset_id = id.map(str::to_owned);
    presets::advance_revision(db)
}

pub fn choose_options(selection: &mut Selection, options: tavernd::api::PresetOptions) -> Result<()> {
    if prost::Message::encoded_len(&options) > 1 << 20 {
        return Err(Code::RequestTooLarge.error("presetOptions may hold at most 1 MiB"));
    }
    let preset_id = options.preset_id.clone().or(selection.preset_id.clone());
    selection.preset_options = Some(tavernd::api::PresetOptions { preset_id, ..options });
    Ok(())
}

pub fn choose_books(db: &Db, selection: &mut Selection, ids: Vec<String>) -> Result<()> {
    selection.world_book_ids = links::checked(db, Kind::WorldBook, ids)?;
    Ok(())
}

/// Takes a deleted resource out of every selection.
pub(super) fn forget(db: &Db, kind: Kind, id: &str) -> Result<()> {
    if kind == Kind::Preset && without_session(db)?.preset_id.as_deref() == Some(id) {
        db.delete_setting(GLOBAL_PRESET)?;
    }
    let names_it = |selected: &Option<String>| selected.as_deref() == Some(id);
    for (holder, mut selection) in db.selections_mentioning(id)? {
        match kind {
            Kind::Preset if names_it(&selection.preset_id) => selection.preset_id = None,
            Kind::User if names_it(&selection.user_id) => selection.user_id = None,
            Kind::Character if names_it(&selection.character_card_id) => {
                set_card(&mut selection, None, CharacterOptions::default());
            }
            Kind::WorldBook => selection.world_book_ids.retain(|book_id| book_id != id),
            _ => continue,
        }
        db.set_selection(&holder, &selection)?;
    }
    Ok(())
}

/// Sends the sessions that open with a greeting which `card` no longer has back to its first message.
pub(super) fn forget_lost_greetings(db: &Db, card: &CharacterSummary) -> Result<()> {
    for (holder, mut selection) in db.selections_mentioning(&card.id)? {
        let options = selection.character.get_or_insert_default();
        if selection.character_card_id.as_ref() == Some(&card.id) && !has_greeting(card, *options) {
            options.greeting_index = Some(0);
            db.set_selection(&holder, &selection)?;
        }
    }
    Ok(())
}

pub(super) fn has_greeting(card: &CharacterSummary, options: CharacterOptions) -> bool {
    options.greeting_index() <= card.alternate_greeting_count
}

pub(super) fn check_idle(db: &Db, session_id: &str, refusal: Code) -> Result<()> {
    if db.turn_is_open(session_id)? {
        return Err(refusal.error("the session has a turn open; change its selection when the turn has ended"));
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
