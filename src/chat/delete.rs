//! Deleting chats and sessions. A session is never deleted while a chat that stays names it.

use super::{members, messages, open, search};
use crate::error::{Code, Result};
use crate::session;
use crate::store::{Chat, Db};
use crate::turn::Turns;

pub fn delete(turns: &Turns, chat_id: &str) -> Result<()> {
    let (key, sessions) = turns.store.write(|db| {
        let chat = open::find(db, chat_id)?;
        settle_shared(db, &chat)?;
        if db.chat_has_turns(chat.key)? {
            return Err(open::busy());
        }
        db.put_in_limbo(chat.key)?;
        Ok((chat.key, db.sessions_of_chat(chat.key, None)?))
    })?;
    sessions.iter().for_each(|session| turns.forget(&session.id));
    turns.call_off_chores(key);
    finish(turns, key)
}

/// Leaves the chat owning exactly the sessions that go with it.
fn settle_shared(db: &Db, chat: &Chat) -> Result<()> {
    for session in db.shared_sessions(chat.key)? {
        let heir = db.chats_naming(&session.id)?.into_iter().find(|other| other.key != chat.key);
        match heir {
            None => db.set_chat(session.key, Some(chat.key))?,
            Some(_) if session.chat != Some(chat.key) => {}
            Some(heir) if members::has_same_card(db, &chat.holder(), &heir.holder())? => {
                db.set_chat(session.key, Some(heir.key))?
            }
            Some(_) => session::release(db, &session)?,
        }
    }
    Ok(())
}

pub fn delete_session(turns: &Turns, session_id: &str) -> Result<()> {
    let limbo = turns.store.write(|db| {
        let session = session::find(db, session_id)?;
        let owner = session.chat.map(|key| db.chat_by_key(key)).transpose()?;
        let is_swipe = owner.and_then(|owner| owner.swipe).is_some_and(|swipe| swipe.session_id == session_id);
        if is_swipe || !db.chats_naming(session_id)?.is_empty() {
            return Err(Code::SessionInUse.error("a playthrough names this session; detach it, or delete that"));
        }
        session::check_idle(&session)?;
        let limbo = db.add_chat()?.key;
        db.set_chat(session.key, Some(limbo)).map(|()| limbo)
    })?;
    turns.forget(session_id);
    finish(turns, limbo)
}

/// Deletes the chats that the last run left half imported or half deleted.
pub fn sweep_limbo(turns: &Turns, chats: &[i64]) -> Result<()> {
    chats.iter().try_for_each(|chat| finish(turns, *chat))
}

fn finish(turns: &Turns, limbo: i64) -> Result<()> {
    session::sweep(&turns.store, limbo)?;
    // It may have been the last to hold a message that another chat has deleted.
    let (mut unpurged, mut sessions) = (turns.store.read(|db| db.unpurged_messages())?, Vec::new());
    turns.store.write_in_slices(|db| {
        let Some(message) = unpurged.pop() else { return Ok(true) };
        sessions.extend(messages::purge(db, message, None)?);
        Ok(false)
    })?;
    sessions.iter().for_each(|id| turns.forget(id));
    search::scrub(&turns.store);
    Ok(())
}
