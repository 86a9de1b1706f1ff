//! Keeping the index up with the log, in slices. A message is indexed once, with the words of every form that it has.

use std::collections::HashMap;

use super::words;
use crate::error::Result;
use crate::store::{Chat, Db, Event, Logged, Store};

const ADDED_AT_ONCE: u32 = 8;

/// Indexes all that waits, unless `should_stop` says so first. With nothing to do, it writes nothing.
pub fn catch_up(store: &Store, should_stop: impl Fn() -> bool) -> Result<()> {
    if store.read(|db| db.has_stale_words())? {
        store.write_in_slices(|db| Ok(should_stop() || renew(db)?))?;
        // A deletion may have been cut short before its words were gone.
        store.scrub();
    }
    if store.read(|db| db.has_unindexed())? {
        store.write_in_slices(|db| Ok(should_stop() || !index_all(db, db.take_unindexed(ADDED_AT_ONCE)?)?))?;
    }
    Ok(())
}

/// After a deletion: its words leave the index, and then the disk. What is left undone waits for [`catch_up`].
pub fn scrub(store: &Store) {
    if let Err(error) = store.write_in_slices(renew) {
        tracing::warn!("deleted words stay in the search index until that can be written: {error}");
    }
    store.scrub();
}

/// A step of following what has changed or gone. True once no old word is left.
fn renew(db: &Db) -> Result<bool> {
    Ok(!index_all(db, db.take_stale()?)? && db.rewrite_index()?)
}

/// False if there were none.
fn index_all(db: &Db, rowids: Vec<i64>) -> Result<bool> {
    for &rowid in &rowids {
        let event = db.message_at_rowid(rowid)?.filter(|event| !event.data.deleted && !event.data.unlisted);
        db.set_words(rowid, event.map(|event| words_of(db, &event)).transpose()?.as_deref())?;
    }
    Ok(!rowids.is_empty())
}

fn words_of(db: &Db, event: &Event<Logged>) -> Result<Vec<String>> {
    let text = |message: &Logged| message.stored_text.clone().unwrap_or_else(|| message.text().into_owned());
    let mut forms = db.edited_texts(event.key())?;
    forms.push(text(&event.data));
    if event.data.continues {
        // It may go on in the middle of a word, and a query's words may lie in several parts.
        let mut whole = text(&event.data);
        db.scan_back::<Logged>(event.owner, event.seq, |Event { data: before, .. }| {
            let is_part = before.role == event.data.role;
            if is_part {
                whole.insert_str(0, &text(&before));
            }
            is_part && before.continues
        })?;
        forms.push(whole);
    }
    let mut keys: Vec<_> = forms.iter().flat_map(|form| words::keys(form)).collect();
    keys.push(tag(db.session_by_key(event.owner)?.seed));
    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}

/// A key that no text has. It marks the messages of related sessions, so that a search of one chat reads few others.
pub fn tag(seed: i64) -> String {
    format!("§{seed:x}")
}

/// How many messages of the chat's own sessions, and of those that it was forked from, wait to be indexed.
pub fn pending(db: &Db, chat: &Chat) -> Result<u32> {
    let mut seen_below = HashMap::new();
    for id in chat.listing.root.iter().chain(&chat.head) {
        if let Some(session) = db.session(id)? {
            for (key, below) in db.ancestors(session.key, 0)? {
                seen_below.entry(key).and_modify(|most| *most = below.max(*most)).or_insert(below);
            }
        }
    }
    seen_below.extend(db.sessions_of_chat(chat.key, None)?.iter().map(|session| (session.key, session.next_seq)));
    seen_below.into_iter().map(|(session, below)| db.count_unindexed(session, below)).sum()
}
