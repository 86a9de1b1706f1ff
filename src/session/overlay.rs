//! What a player lays over the log: edits, hides and the author's note. Later branches inherit them.

use tavernd::api::AuthorsNote;

use super::{Entry, Session, entries};
use crate::error::{Code, Result};
use crate::library::connections;
use crate::store::Db;
use crate::text;

/// Replaces a message's text, or with `None` restores it. The text stands for the reply's continuations too.
pub fn edit(db: &Db, session: &Session, seq: i64, text: Option<&str>) -> Result<()> {
    for continuation in &with_continuations(db, session, seq)?[1..] {
        db.set_hidden(session.key, continuation.seq, text.is_some())?;
    }
    db.set_edit(session.key, seq, text)
}

pub fn hide(db: &Db, session: &Session, seq: i64, hidden: bool) -> Result<()> {
    with_continuations(db, session, seq)?;
    db.set_hidden(session.key, seq, hidden)
}

/// The message at `seq`, then the replies that go on from it.
pub(super) fn with_continuations(db: &Db, session: &Session, seq: i64) -> Result<Vec<Entry>> {
    let mut found = entries(db, session, seq..=i64::MAX)?;
    if found.first().is_none_or(|entry| entry.seq != seq) {
        return Err(Code::MessageNotFound.error(format!("the session has no message with the seq {seq}")));
    }
    found.truncate(1 + found[1..].iter().take_while(|entry| entry.message.continues).count());
    Ok(found)
}

/// Brings another branch of the same chat up to date with `from`, as far as the two share their messages.
pub fn carry(db: &Db, from: &Session, to: &Session, through_seq: i64) -> Result<()> {
    db.copy_overlays(from.key, to.key, through_seq.saturating_add(1))?;
    connections::inherit(db, &from.id, &to.id)?;
    db.set_note(to.key, db.note(from.key)?.as_ref())
}

pub fn note(db: &Db, session: &Session) -> Result<AuthorsNote> {
    Ok(db.note(session.key)?.unwrap_or_default())
}

pub fn set_note(db: &Db, session: &Session, note: &AuthorsNote) -> Result<()> {
    db.set_note(session.key, Some(note).filter(|note| !text::is_blank(&note.text)))
}
