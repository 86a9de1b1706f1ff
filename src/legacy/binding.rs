//! The guard on changing a session's card: a member of a playthrough has the playthrough's card until it is detached.

use tavernd::api::{PlaythroughConflict, PlaythroughConflicts};

use super::document::Timeline;
use super::workspace::Workspace;
use crate::chat::{self, members};
use crate::error::{Code, Result};
use crate::library::selection;
use crate::store::Db;

const CONFLICT_LIMIT: usize = 32;

/// Runs `bind`, which gives the session the card `character_id` or none, unless a playthrough forbids it. No playthrough
/// can take the session in between.
pub fn change_character<T>(
    workspace: &Workspace,
    session_id: &str,
    character_id: Option<&str>,
    bind: impl FnOnce(&Db) -> Result<T>,
) -> Result<T> {
    // A damaged catalog must not stop every session from changing its card.
    _ = workspace.lock_if_there().map(|locked| locked.refresh_all());
    workspace.store().write(|db| {
        let conflicts = conflicts(db, session_id, character_id)?;
        // A branch that has no turn in its chat may take another card, and then goes on by itself.
        if let Some(owner) = db.session(session_id)?.and_then(|session| session.chat)
            && selection::get(db, session_id)?.character_card_id.as_deref() != character_id
            && db
                .listed_chat(owner)?
                .map(|chat| members::named(db, &chat))
                .transpose()?
                .is_none_or(|named| !named.contains(session_id))
        {
            members::leave(db, owner, session_id)?;
        }
        // A request that is wrong in itself hears of that first, and not after its user has agreed to detach.
        let bound = bind(db)?;
        if conflicts.is_empty() {
            return Ok(bound);
        }
        Err(Code::CharacterPlaythroughDetachRequired
            .error("the session belongs to a playthrough of another character; detach it first")
            .with_detail("details", &PlaythroughConflicts { conflicts }))
    })
}

fn conflicts(db: &Db, session_id: &str, requested: Option<&str>) -> Result<Vec<PlaythroughConflict>> {
    let mut conflicts = Vec::new();
    for chat in db.chats_naming(session_id)? {
        if conflicts.len() < CONFLICT_LIMIT
            && Some(chat.listing.character_id.as_str()) != requested
            && members::named(db, &chat)?.contains(session_id)
        {
            let mut timeline = Timeline::default();
            timeline.set_tree(chat::whole_tree(db, &chat)?);
            conflicts.push(PlaythroughConflict {
                playthrough_title: chat.listing.title.unwrap_or_else(|| chat.id.clone()),
                playthrough_id: chat.id,
                session_id: session_id.to_owned(),
                expected_character_id: chat.listing.character_id,
                requested_character_id: requested.map(str::to_owned),
                descendant_session_count: timeline.detach(session_id).len() as u32 - 1,
            });
        }
    }
    Ok(conflicts)
}
