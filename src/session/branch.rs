//! New sessions: blank ones, and branches that share their source's log up to a cut.

use tavernd::api::{TurnEnd, TurnStart};

use super::{Session, find, import_context};
use crate::error::{Code, Result};
use crate::library::{Kind, connections, selection};
use crate::store::Db;
use crate::{clock, ids};

/// A session with no history. It copies what `from` has selected, or else takes the global preset.
pub fn create(db: &Db, from: Option<&str>) -> Result<Session> {
    let (id, now) = (new_id(), clock::now());
    db.add_session(&id, now, fastrand::i64(..), false)?;
    let mut session = find(db, &id)?;
    let selection = selection::start(db, &id, from)?;
    from.map_or(Ok(()), |from| connections::inherit(db, from, &id))?;
    let card = selection.character_card_id.map(|card| db.resource_name(Kind::Character, &card)).transpose()?;
    if let Some(name) = card.flatten() {
        let minute = clock::iso(now)[.."YYYY-MM-DDTHH:mm".len()].replace('T', " ");
        db.set_title(session.key, session.title.insert(format!("{name} {minute}")))?;
    }
    Ok(session)
}

/// Branches after the turn that holds `at`. A seq beyond the log means the last turn that ended.
pub fn fork(db: &Db, source: &Session, at: i64) -> Result<Session> {
    let end = if at < db.next_seq(source.key)? {
        db.first_event::<TurnEnd>(source.key, at)?
    } else {
        db.last_event::<TurnEnd>(source.key)?
    };
    let end = end.ok_or_else(|| Code::PlayForkUnavailable.error("a branch needs a turn that has ended"))?;
    let child = branch(db, source, end.seq, end.data.turn + 1)?;
    import_context::inherit(db, source, &child, at)?;
    Ok(child)
}

/// Branches before the first turn, to play it again.
pub fn restart(db: &Db, source: &Session) -> Result<Session> {
    let child = branch(db, source, 0, 1)?;
    import_context::renew(db, source, &child)?;
    Ok(child)
}

/// Cuts before the first turn that starts at `from` or later, so variables set between two turns stay.
fn branch(db: &Db, source: &Session, from: i64, next_turn: u32) -> Result<Session> {
    let cut = match db.first_event::<TurnStart>(source.key, from)? {
        Some(start) => start.seq,
        None => db.next_seq(source.key)?,
    };
    let id = new_id();
    db.add_fork(&id, source.key, cut, next_turn, clock::now())?;
    let child = find(db, &id)?;
    db.copy_overlays(source.key, child.key, cut)?;
    selection::start(db, &id, Some(&source.id))?;
    connections::inherit(db, &source.id, &id)?;
    Ok(child)
}

pub fn new_id() -> String {
    format!("session-{}", ids::uuid())
}
