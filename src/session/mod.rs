//! Sessions: the log, its branches, and the turns that add to it.
//!
//! A session knows what it has selected from the library, and nothing of playthroughs or the workspace.

mod admission;
mod branch;
mod catalog;
pub mod chat;
mod compiled;
mod display;
mod history;
pub mod import_context;
mod inputs;
mod lines;
mod live;
mod outcome;
pub mod overlay;
mod prepare;
mod queue;
mod request;
mod runner;
mod shelf;
mod state;
mod turns;
mod watch;

pub use self::branch::{create, fork, new_id, restart};
pub use self::catalog::{delete, info, last_turn, list, rename};
pub use self::display::Display;
pub use self::history::{Entry, entries, history, joined, messages, text_block};
pub use self::prepare::{Ask, Prepared, Preparer, Text};
pub use self::turns::Turns;
use crate::error::{Code, Error, Result};
use crate::ids;
use crate::store::Db;
pub use crate::store::{FORMAT_VERSION, Logged, Session};

pub fn check_id(id: &str) -> Result<()> {
    if ids::is_session_id(id) {
        return Ok(());
    }
    Err(Code::PlaySessionInvalid.error(format!("a session id must be {}", ids::SESSION_ID_RULE)))
}

pub fn find(db: &Db, id: &str) -> Result<Session> {
    check_id(id)?;
    db.session(id)?.ok_or_else(|| Code::PlaySessionNotFound.error(format!("there is no session with the id {id}")))
}

/// Refuses seqs that were saved under another format version, or under none when the log has since been renumbered.
pub fn check_coordinates(session: &Session, version: Option<i64>) -> Result<()> {
    if version.map_or(!session.migrated, |version| version == i64::from(FORMAT_VERSION)) {
        return Ok(());
    }
    Err(Code::PlayCoordinatesMigrationRequired.error(
        "these seqs were saved under an older session format; back up the workspace, then run `tavernd migrate-coordinates`",
    ))
}

pub fn set_greeting(db: &Db, session: &Session, greeting: Option<&str>) -> Result<()> {
    db.set_greeting(session.key, greeting)
}

fn check_idle(session: &Session) -> Result<()> {
    match session.open_turn {
        Some(_) => Err(Code::SessionBusy.error("the session has a turn open; wait for it to end, or cancel it")),
        None => Ok(()),
    }
}

fn shutting_down() -> Error {
    Code::ShuttingDown.error("the server is stopping")
}
