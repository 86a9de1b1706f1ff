//! Deleting what is in limbo, in slices, so that a big chat holds up no other.

use crate::error::Result;
use crate::store::{Db, Store};

const ROWS_AT_ONCE: u32 = 64;
const RECORDS_AT_ONCE: u32 = 8;

/// Deletes a chat that is in limbo, with its sessions and all the text that no other session reaches. If this is
/// interrupted, the next start goes on with it.
pub fn sweep(store: &Store, chat: i64) -> Result<()> {
    store.write_in_slices(|db| step(db, chat))
}

fn step(db: &Db, chat: i64) -> Result<bool> {
    if !db.delete_vectors(chat, ROWS_AT_ONCE)? {
        return Ok(false);
    }
    // Branches go before their parents.
    let Some(session) = db.sessions_of_chat(chat, Some(1))?.pop() else {
        let is_empty = db.delete_variants(chat, ROWS_AT_ONCE)?;
        return if is_empty { db.delete_chat(chat).map(|()| true) } else { Ok(false) };
    };
    if db.delete_records(session.key, &session.id, RECORDS_AT_ONCE)?
        && db.trim_log(session.key, ROWS_AT_ONCE)?
        && let Some(parent) = db.delete_session(&session)?
    {
        db.set_chat(parent, Some(chat))?;
    }
    Ok(false)
}
