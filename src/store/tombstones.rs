//! What is remembered of deleted cards.

use rusqlite::Row;
use tavernd::api::MissingCharacter;

use super::Db;
use crate::error::Result;

impl Db<'_> {
    /// Oldest first.
    pub fn tombstones(&self) -> Result<Vec<MissingCharacter>> {
        self.all("SELECT id, name, sha256 FROM tombstones ORDER BY key", [], tombstone)
    }

    pub fn tombstones_with_sha256(&self, sha256: &str) -> Result<Vec<MissingCharacter>> {
        self.all("SELECT id, name, sha256 FROM tombstones WHERE sha256 = ?", [sha256], tombstone)
    }

    pub fn tombstones_named(&self, folded_name: &str) -> Result<Vec<MissingCharacter>> {
        self.all("SELECT id, name, sha256 FROM tombstones WHERE folded_name = ?", [folded_name], tombstone)
    }

    pub fn put_tombstone(&self, card: &MissingCharacter, folded_name: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO tombstones (id, name, folded_name, sha256) VALUES (?, ?, ?, ?)";
        self.run(sql, (&card.id, &card.name, folded_name, &card.sha256)).map(drop)
    }

    pub fn delete_tombstone(&self, id: &str) -> Result<()> {
        self.run("DELETE FROM tombstones WHERE id = ?", [id]).map(drop)
    }
}

fn tombstone(row: &Row) -> rusqlite::Result<MissingCharacter> {
    Ok(MissingCharacter { id: row.get(0)?, name: row.get(1)?, sha256: row.get(2)? })
}
