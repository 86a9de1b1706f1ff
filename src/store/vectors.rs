//! The embeddings of a chat's messages.

use super::{Db, MessageKey};
use crate::error::Result;

impl Db<'_> {
    /// Only if it was made from this source. A fork has no need to pay for it again, so it may be any chat's.
    pub fn vector(&self, message: MessageKey, source: i64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT vector FROM vectors WHERE owner = ? AND seq = ? AND source = ?";
        self.one(sql, (message.owner, message.seq, source), |row| row.get(0))
    }

    pub fn put_vector(&self, chat: i64, message: MessageKey, source: i64, vector: &[u8]) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?, ?)";
        self.run(sql, (message.owner, message.seq, chat, source, vector)).map(drop)
    }

    pub(super) fn delete_vector(&self, chat: i64, message: MessageKey) -> Result<()> {
        let sql = "DELETE FROM vectors WHERE owner = ? AND seq = ? AND chat = ?";
        self.run(sql, (message.owner, message.seq, chat)).map(drop)
    }

    /// Deletes up to `limit` of a chat's. True when none was left.
    pub fn delete_vectors(&self, chat: i64, limit: u32) -> Result<bool> {
        let sql = "DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors WHERE chat = ? LIMIT ?)";
        Ok(self.run(sql, (chat, limit))? == 0)
    }
}
