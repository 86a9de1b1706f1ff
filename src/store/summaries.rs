//! The stages of a chat's running summary.

use rusqlite::Row;

use super::{Db, MessageKey, Session};
use crate::error::Result;

/// The story up to and including a message.
#[derive(Clone, PartialEq)]
pub struct Stage {
    pub through: MessageKey,
    /// `None` where the player's own summary tells it this far.
    pub text: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stages {
    All,
    /// Those that the model can go on from.
    Fresh,
    /// The player's.
    Own,
}

/// What has become of a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Reworded,
    /// Hidden or deleted, so no request may tell of it any more.
    Gone,
}

impl Db<'_> {
    /// The stage that reaches furthest along a session, of those that go on from `base`.
    pub fn last_stage(&self, chat: i64, base: &str, session: &Session, of: Stages) -> Result<Option<Stage>> {
        let sql = "SELECT owner, seq, text FROM summaries WHERE chat = ? AND base = ? AND seq < ?
                   AND (text IS NULL OR NOT ?) AND NOT (stale AND ?) ORDER BY seq DESC";
        let mut statement = self.transaction.prepare_cached(sql)?;
        let stages = statement
            .query_map((chat, base, session.next_seq, of == Stages::Own, of == Stages::Fresh), |row| {
                Ok(Stage { through: MessageKey { owner: row.get(0)?, seq: row.get(1)? }, text: row.get(2)? })
            })?;
        for stage in stages {
            let stage = stage?;
            if self.owner_of(session.key, stage.through.seq)? == Some(stage.through.owner) {
                return Ok(Some(stage));
            }
        }
        Ok(None)
    }

    /// It takes the place of the stale ones on its way.
    pub fn put_stage(&self, chat: i64, base: &str, Stage { through, text }: &Stage) -> Result<()> {
        self.touch(chat);
        let stale = "SELECT rowid, owner, seq FROM summaries WHERE chat = ? AND base = ? AND seq < ? AND stale";
        let read = |row: &Row| Ok((row.get::<_, i64>(0)?, row.get(1)?, row.get(2)?));
        for (row, owner, seq) in self.all(stale, (chat, base, through.seq), read)? {
            if self.owner_of(through.owner, seq)? == Some(owner) {
                self.run("DELETE FROM summaries WHERE rowid = ?", [row])?;
            }
        }
        let sql = "INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, FALSE)";
        self.run(sql, (chat, base, through.seq, through.owner, text)).map(drop)
    }

    pub fn delete_stages(&self, chat: i64, base: &str) -> Result<()> {
        self.run("DELETE FROM summaries WHERE chat = ? AND base = ?", (chat, base)).map(drop)
    }

    /// Gives another chat the stages that lie along a session.
    pub fn copy_stages(&self, from: i64, to: i64, session: i64) -> Result<()> {
        let sql = super::log::ancestry!(
            "line.cut > 0",
            "INSERT INTO summaries SELECT ?3, base, seq, owner, text, stale FROM line CROSS JOIN summaries
             WHERE owner = line.key AND seq < below AND +chat = ?2"
        );
        self.run(sql, (session, from, to)).map(drop)
    }

    /// Of what the model wrote after it had read a message.
    pub(super) fn outdate_stages(&self, chat: i64, message: MessageKey, change: Change) -> Result<()> {
        let sql = "SELECT rowid, owner FROM summaries AS later WHERE chat = ?1 AND seq >= ?2 AND text NOT NULL
                   AND NOT EXISTS (SELECT 1 FROM summaries
                       WHERE chat = ?1 AND base = later.base AND seq BETWEEN ?2 AND later.seq AND text IS NULL)";
        for (row, owner) in self.all(sql, (chat, message.seq), |row| Ok((row.get::<_, i64>(0)?, row.get(1)?)))? {
            if self.owner_of(owner, message.seq)? == Some(message.owner) {
                let sql = match change {
                    Change::Reworded => "UPDATE summaries SET stale = TRUE WHERE rowid = ?",
                    Change::Gone => "DELETE FROM summaries WHERE rowid = ?",
                };
                self.run(sql, [row])?;
            }
        }
        Ok(())
    }
}
