//! The stages of a chat's running summary.

use super::{Db, MessageKey, Session};
use crate::error::Result;

/// The story up to and including a message.
#[derive(Clone, PartialEq)]
pub struct Stage {
    pub through: MessageKey,
    /// `None` where the player's own summary tells it this far.
    pub text: Option<String>,
}

impl Db<'_> {
    /// The stage that reaches furthest along a session, of those that go on from `base`. With `own`, of the player's.
    pub fn last_stage(&self, chat: i64, base: &str, session: &Session, own: bool) -> Result<Option<Stage>> {
        let sql = "SELECT owner, seq, text FROM summaries WHERE chat = ? AND base = ? AND seq < ?
                   AND (text IS NULL OR NOT ?) ORDER BY seq DESC";
        let mut statement = self.transaction.prepare_cached(sql)?;
        let stages = statement.query_map((chat, base, session.next_seq, own), |row| {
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

    pub fn put_stage(&self, chat: i64, base: &str, Stage { through, text }: &Stage) -> Result<()> {
        self.touch(chat);
        let sql = "INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?, ?)";
        self.run(sql, (chat, base, through.seq, through.owner, text)).map(drop)
    }

    pub fn delete_stages(&self, chat: i64, base: &str) -> Result<()> {
        self.run("DELETE FROM summaries WHERE chat = ? AND base = ?", (chat, base)).map(drop)
    }

    /// Gives another chat the stages that lie along a session.
    pub fn copy_stages(&self, from: i64, to: i64, session: i64) -> Result<()> {
        let sql = super::log::ancestry!(
            "line.cut > 0",
            "INSERT INTO summaries SELECT ?3, base, seq, owner, text FROM line CROSS JOIN summaries
             WHERE owner = line.key AND seq < below AND +chat = ?2"
        );
        self.run(sql, (session, from, to)).map(drop)
    }

    /// Deletes what the model wrote after it had read a message.
    pub fn forget_stages(&self, chat: i64, message: MessageKey) -> Result<()> {
        let sql = "SELECT rowid, owner FROM summaries AS later WHERE chat = ?1 AND seq >= ?2 AND text NOT NULL
                   AND NOT EXISTS (SELECT 1 FROM summaries
                       WHERE chat = ?1 AND base = later.base AND seq BETWEEN ?2 AND later.seq AND text IS NULL)";
        for (row, owner) in self.all(sql, (chat, message.seq), |row| Ok((row.get::<_, i64>(0)?, row.get(1)?)))? {
            if self.owner_of(owner, message.seq)? == Some(message.owner) {
                self.run("DELETE FROM summaries WHERE rowid = ?", [row])?;
            }
        }
        Ok(())
    }
}
