//! The guard on changing a session's card: a member of a playthrough has the playthrough's card until it is detached.

use tavernd::api::{PlaythroughConflict, PlaythroughConflicts};

use super::document::{Playthrough, Timeline};
use super::workspace::{Root, Workspace};
use crate::error::{Code, Result};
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
    let locked = workspace.lock_if_bound()?;
    let conflicts = locked.as_ref().map(|locked| conflicts(&locked.root, session_id, character_id)).unwrap_or_default();
    workspace.store().write(|db| {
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

/// A file that cannot be read names no members. Otherwise one damaged timeline would stop every session from changing
/// its card.
fn conflicts(root: &Root, session_id: &str, requested: Option<&str>) -> Vec<PlaythroughConflict> {
    let playthroughs = root.catalog().map(|catalog| catalog.document.playthroughs).unwrap_or_default();
    let conflict = |playthrough: Playthrough| {
        let expected_character_id = Some(playthrough.character_id()).filter(|id| Some(id.as_str()) != requested)?;
        let mut timeline = root.load::<Timeline>(&playthrough.path).map(|loaded| loaded.document).unwrap_or_default();
        playthrough.members(&timeline).contains(session_id).then(|| PlaythroughConflict {
            playthrough_title: playthrough.title.unwrap_or_else(|| playthrough.id.clone()),
            playthrough_id: playthrough.id,
            session_id: session_id.to_owned(),
            expected_character_id,
            requested_character_id: requested.map(str::to_owned),
            descendant_session_count: timeline.detach(session_id).len() as u32 - 1,
        })
    };
    playthroughs.into_iter().filter_map(conflict).take(CONFLICT_LIMIT).collect()
}
