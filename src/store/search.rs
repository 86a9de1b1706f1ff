//! The full-text index, and the ways from a message to the chats that hold it.
//!
//! The index names a message by the rowid of its event, which `VACUUM` keeps in a table that has an index.

use rusqlite::Row;

use super::{Db, Event, Logged, MessageKey, Proto};
use crate::error::Result;

/// Erasing one message's words in place takes about as long as rewriting the index of this many events.
const ERASE_COST: i64 = 3000;
const MARKED_AT_ONCE: u32 = 32;
const PAGES_AT_ONCE: i64 = 16;

/// Opens a statement with `seeing`: the session `?1`, and its branches that see its seq `?2`.
macro_rules! seeing {
    ($select:literal) => {
        concat!(
            "WITH RECURSIVE seeing (key, id, chat) AS (
                 SELECT key, id, chat FROM sessions WHERE key = ?1
                 UNION ALL
                 SELECT child.key, child.id, child.chat FROM seeing JOIN sessions child ON parent = seeing.key AND cut > ?2)
             ",
            $select
        )
    };
}

fn first<T: rusqlite::types::FromSql>(row: &Row) -> rusqlite::Result<T> {
    row.get(0)
}

/// The index holds checksums. FTS5 can keep the first letters of an erased term as the key of a page, and a checksum is
/// never query syntax.
fn terms(words: &[String], between: &str) -> String {
    Vec::from_iter(words.iter().map(|word| format!("{:08x}", crc32fast::hash(word.as_bytes())))).join(between)
}

/// An FTS5 query for all of `words`, and any of `tags` if there are some.
fn expression(words: &[String], tags: &[String]) -> String {
    if tags.is_empty() {
        terms(words, " AND ")
    } else {
        format!("{} AND ({})", terms(words, " AND "), terms(tags, " OR "))
    }
}

impl Db<'_> {
    /// The rowids from `from` down of the messages that have all of `words`, and one of `tags` if there are some.
    pub fn search(&self, words: &[String], tags: &[String], from: i64, limit: u32) -> Result<Vec<i64>> {
        let sql =
            "SELECT rowid FROM search_index WHERE search_index MATCH ? AND rowid <= ? ORDER BY rowid DESC LIMIT ?";
        self.all(sql, (expression(words, tags), from, limit), first)
    }

    pub fn is_indexed_with(&self, message: MessageKey, words: &[String]) -> Result<bool> {
        let sql = "SELECT 1 FROM search_index WHERE search_index MATCH ?
                   AND rowid = (SELECT rowid FROM events WHERE session = ? AND kind = 'message' AND seq = ?)";
        self.exists(sql, (expression(words, &[]), message.owner, message.seq))
    }

    /// Only one that indexing has reached, since no trigger follows the others.
    pub fn message_at_rowid(&self, rowid: i64) -> Result<Option<Event<Logged>>> {
        let sql = "SELECT session, seq, time, data FROM events
                   WHERE rowid = ?1 AND kind = 'message' AND ?1 <= (SELECT indexed_through FROM search_progress)";
        self.one(sql, [rowid], |row| {
            Ok(Event { owner: row.get(0)?, seq: row.get(1)?, time: row.get(2)?, data: row.get::<_, Proto<_>>(3)?.0 })
        })
    }

    /// What any holder has made of a message.
    pub fn edited_texts(&self, message: MessageKey) -> Result<Vec<String>> {
        let sql = "SELECT text FROM edits WHERE owner = ? AND seq = ? AND text IS NOT NULL";
        self.all(sql, (message.owner, message.seq), first)
    }

    /// Replaces a message's words. `None` takes it out of the index.
    pub fn set_words(&self, rowid: i64, words: Option<&[String]>) -> Result<()> {
        let words = words.map(|words| terms(words, " "));
        let old: Option<String> = self.one("SELECT words FROM search_index WHERE rowid = ?", [rowid], first)?;
        if old == words {
            return Ok(());
        }
        if old.is_some() {
            self.run("DELETE FROM search_index WHERE rowid = ?", [rowid])?;
        }
        if words.is_some() {
            self.run("INSERT INTO search_index (rowid, words) VALUES (?, ?)", (rowid, words))?;
        }
        Ok(())
    }

    /// The oldest messages that were never indexed. The caller must index them in this transaction.
    pub fn take_unindexed(&self, limit: u32) -> Result<Vec<i64>> {
        let sql = "SELECT rowid FROM events WHERE rowid > (SELECT indexed_through FROM search_progress)
                   AND kind = 'message' ORDER BY rowid LIMIT ?";
        let rowids: Vec<i64> = self.all(sql, [limit], first)?;
        if let Some(last) = rowids.last() {
            self.run("UPDATE search_progress SET indexed_through = ?", [last])?;
        }
        Ok(rowids)
    }

    /// Some messages that have changed or gone. The caller must index them anew in this transaction.
    ///
    /// The words of a few are erased in place. Those of many are only marked, and go with [`Self::rewrite_index`].
    pub fn take_stale(&self) -> Result<Vec<i64>> {
        let sql = "UPDATE search_progress SET rewrite = 'due'
                   WHERE rewrite IS NOT 'due' AND EXISTS (SELECT 1 FROM search_stale LIMIT 1 OFFSET
                       (SELECT indexed_through / ? FROM search_progress))";
        if self.run(sql, [ERASE_COST])? > 0 {
            self.command_index("secure-delete", 0)?;
        }
        let limit = if self.rewrite_state()?.as_deref() == Some("due") { MARKED_AT_ONCE } else { 1 };
        // FTS5 puts its work off until the rowids fall, so going down lets a slice see what each step costs.
        let sql = "DELETE FROM search_stale WHERE event IN (SELECT event FROM search_stale ORDER BY event DESC LIMIT ?)
                   RETURNING event";
        let mut rowids: Vec<i64> = self.all(sql, [limit], first)?;
        rowids.sort_unstable();
        Ok(rowids)
    }

    /// A step of rewriting the index without its marked words. True once it has none.
    pub fn rewrite_index(&self) -> Result<bool> {
        let Some(state) = self.rewrite_state()? else { return Ok(true) };
        let state = if state == "due" {
            self.command_index("secure-delete", 1)?;
            self.command_index("merge", -PAGES_AT_ONCE)?;
            Some("running")
        } else {
            // This is how FTS5 tells that a merge had work to do: https://sqlite.org/fts5.html#the_merge_command
            let before = self.transaction.total_changes();
            self.command_index("merge", PAGES_AT_ONCE)?;
            (self.transaction.total_changes() - before >= 2).then_some("running")
        };
        self.run("UPDATE search_progress SET rewrite = ?", [state])?;
        Ok(state.is_none())
    }

    fn rewrite_state(&self) -> Result<Option<String>> {
        Ok(self.one("SELECT rewrite FROM search_progress", [], first)?.flatten())
    }

    fn command_index(&self, command: &str, value: i64) -> Result<()> {
        self.run("INSERT INTO search_index (search_index, rank) VALUES (?, ?)", (command, value)).map(drop)
    }

    /// Whether the index may hold words that no message has any more.
    pub fn has_stale_words(&self) -> Result<bool> {
        self.exists("SELECT 1 FROM search_progress WHERE rewrite NOT NULL OR EXISTS (SELECT 1 FROM search_stale)", [])
    }

    /// Whether any message waits to be indexed, for the first time or again.
    pub fn has_unindexed(&self) -> Result<bool> {
        let sql = "SELECT 1 FROM search_stale UNION ALL
                   SELECT 1 FROM events WHERE rowid > (SELECT indexed_through FROM search_progress) AND kind = 'message'";
        self.exists(sql, [])
    }

    /// How many of a session's own messages below a seq do.
    pub fn count_unindexed(&self, session: i64, below: i64) -> Result<u32> {
        let sql = "SELECT count(*) FROM events WHERE session = ? AND kind = 'message' AND seq < ?
                   AND (+rowid > (SELECT indexed_through FROM search_progress) OR +rowid IN search_stale)";
        Ok(self.one(sql, (session, below), first)?.unwrap_or_default())
    }

    /// The seeds of the sessions that a chat owns, began in or stands in. A branch has the seed of its source.
    pub fn seeds_of_chat(&self, chat: i64) -> Result<Vec<i64>> {
        let sql = "SELECT seed FROM sessions WHERE chat = ?1
                   UNION SELECT seed FROM chats CROSS JOIN sessions WHERE chats.key = ?1 AND sessions.id IN (root, head)";
        self.all(sql, [chat], first)
    }

    /// The chats that own, began in or stand in a session that sees the message. The newest first.
    pub fn chats_that_see(&self, message: MessageKey) -> Result<Vec<i64>> {
        let sql = seeing!(
            "SELECT chat FROM seeing WHERE chat NOT NULL
             UNION SELECT chats.key FROM seeing CROSS JOIN chats WHERE root = seeing.id
             UNION SELECT chats.key FROM seeing CROSS JOIN chats WHERE head = seeing.id
             ORDER BY 1 DESC"
        );
        self.all(sql, (message.owner, message.seq), first)
    }

    /// The id of the variant whose turn holds the message: the one on the active path, if there are several.
    pub fn variant_holding(&self, chat: i64, message: MessageKey) -> Result<Option<String>> {
        let sql = seeing!(
            "SELECT variants.id FROM seeing CROSS JOIN variants WHERE variants.key =
                 (SELECT key FROM variants WHERE session_id = seeing.id AND chat = ?3 AND last_seq >= ?2
                  ORDER BY last_seq LIMIT 1)
             ORDER BY active DESC, last_seq, adopted DESC LIMIT 1"
        );
        self.one(sql, (message.owner, message.seq, chat), first)
    }
}
