//! What a player lays over the log: edits, hides and the author's note.

use tavernd::api::AuthorsNote;

use super::{Entry, Session, entries, joined};
use crate::error::{Code, Result};
use crate::store::{Change, Db, Holder, Logged};
use crate::text;

/// Replaces a message's text, or with `None` restores it. The text stands for the reply's continuations too.
pub fn edit(db: &Db, session: &Session, seq: i64, text: Option<&str>) -> Result<()> {
    let (holder, whole) = (session.holder(), with_continuations(db, session, seq)?);
    let before = joined(whole.clone()).swap_remove(0);
    if text.map_or(before.edit.is_some(), |text| text != before.text()) {
        db.outdate(&holder, before.key, Change::Reworded)?;
    }
    for continuation in &whole[1..] {
        db.set_hidden(&holder, continuation.key, text.is_some())?;
    }
    db.set_edit(&holder, whole[0].key, text)
}

pub fn hide(db: &Db, session: &Session, seq: i64, hidden: bool) -> Result<()> {
    let (holder, before) = (session.holder(), with_continuations(db, session, seq)?.swap_remove(0));
    if before.hidden != hidden {
        db.outdate(&holder, before.key, if hidden { Change::Gone } else { Change::Reworded })?;
    }
    db.set_hidden(&holder, before.key, hidden)
}

/// The message at `seq`, then the replies that go on from it.
pub fn with_continuations(db: &Db, session: &Session, seq: i64) -> Result<Vec<Entry>> {
    let mut last = seq;
    // A reply may have been continued after the message that followed it was deleted.
    while let Some(next) = db.first_event::<Logged>(session.key, last.saturating_add(1))?
        && (next.data.continues || entries(db, session, next.seq..=next.seq)?.is_empty())
    {
        last = next.seq;
    }
    let found = entries(db, session, seq..=last)?;
    if found.first().is_none_or(|entry| entry.seq() != seq) {
        return Err(Code::MessageNotFound.error(format!("the session has no message with the seq {seq}")));
    }
    Ok(found)
}

pub fn note(db: &Db, holder: &Holder) -> Result<AuthorsNote> {
    Ok(db.note(holder)?.unwrap_or_default())
}

/// A note with no text still places the lore and the persona that go with it.
pub fn set_note(db: &Db, holder: &Holder, note: &AuthorsNote) -> Result<()> {
    let note =
        AuthorsNote { text: if text::is_blank(&note.text) { String::new() } else { note.text.clone() }, ..*note };
    db.set_note(holder, Some(&note).filter(|note| **note != AuthorsNote::default()))
}
