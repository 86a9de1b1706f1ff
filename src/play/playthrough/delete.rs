//! Deleting playthroughs and sessions. A session is never deleted while a playthrough that stays names it.

use aho_corasick::AhoCorasick;
use indexmap::IndexSet;

use super::open;
use crate::app::App;
use crate::error::{Code, Error, Result};
use crate::play::document::{Catalog, Timeline};
use crate::play::workspace::{Change, Effect, Root};
use crate::session;

pub fn delete(app: &App, playthrough_id: &str) -> Result<()> {
    let locked = open::lock(&app.workspace)?;
    let mut catalog = locked.root.catalog_or_empty()?;
    let row = catalog.document.get(playthrough_id)?.clone();
    catalog.document.playthroughs.retain(|other| other.id != row.id);
    // A damaged timeline must not make its playthrough impossible to delete.
    let timeline = locked.root.load::<Timeline>(&row.path).map(|loaded| loaded.document).unwrap_or_default();

    let key = locked.key(playthrough_id);
    let sessions = app.store.read(|db| open::sessions(db, &key, &row, &timeline))?;
    let session_ids = unnamed(&locked.root, &catalog.document, sessions)?;
    locked.commit_with(|db| {
        for id in &session_ids {
            if db.turn_is_open(id)? {
                return Err(open::busy());
            }
        }
        db.forget_playthrough(&key)?;
        let mut change = Change::default();
        change.save(&catalog)?;
        change.then(Effect::DeleteSessions { session_ids: session_ids.clone() });
        Ok((change, ()))
    })?;
    session_ids.iter().for_each(|id| app.turns.forget(id));
    locked.root.remove(&row.path)
}

pub fn delete_session(app: &App, session_id: &str) -> Result<()> {
    // While the workspace's directory is away, nobody can tell what its playthroughs name.
    let locked = app.workspace.describe()?.selected.then(|| app.workspace.lock()).transpose()?;
    app.store.read(|db| session::find(db, session_id))?;
    if let Some(locked) = &locked {
        let catalog = locked.root.catalog_or_empty()?.document;
        if unnamed(&locked.root, &catalog, IndexSet::from([session_id.to_owned()]))?.is_empty() {
            return Err(Code::SessionInUse.error("a playthrough names this session; detach it, or delete that"));
        }
    }
    app.store.write(|db| session::delete(db, &[session::find(db, session_id)?]))?;
    app.turns.forget(session_id);
    Ok(())
}

/// Those of `sessions` that no playthrough of the catalog names.
///
/// Timelines are searched as bytes and not parsed. That is quick, and a damaged one still protects its sessions.
fn unnamed(root: &Root, catalog: &Catalog, sessions: IndexSet<String>) -> Result<Vec<String>> {
    let quoted = AhoCorasick::new(sessions.iter().map(|id| format!("\"{id}\""))).map_err(Error::internal)?;
    let mut named = vec![false; sessions.len()];
    for row in &catalog.playthroughs {
        let timeline = root.content(&row.path)?.unwrap_or_default();
        let found = quoted.find_overlapping_iter(&timeline).map(|found| found.pattern().as_usize());
        for index in found.chain(row.root_session_id().and_then(|id| sessions.get_index_of(&id))) {
            named[index] = true;
        }
    }
    Ok(sessions.into_iter().zip(named).filter_map(|(id, named)| (!named).then_some(id)).collect())
}
