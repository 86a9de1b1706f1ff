//! Text that many rows share, stored once under its SHA-256.

use sha2::{Digest, Sha256};

use super::Db;
use crate::error::Result;

pub type Hash = [u8; 32];

impl Db<'_> {
    /// Returns the key by which a row refers to `content`.
    pub(super) fn put_body(&self, content: &[u8]) -> Result<i64> {
        self.put_hashed_body(&Sha256::digest(content).into(), content)
    }

    fn put_hashed_body(&self, hash: &Hash, content: &[u8]) -> Result<i64> {
        if let Some(key) = self.one("SELECT key FROM bodies WHERE sha256 = ?", [hash], |row| row.get(0))? {
            return Ok(key);
        }
        self.run("INSERT INTO bodies (sha256, content) VALUES (?, ?)", (hash, content))?;
        Ok(self.0.last_insert_rowid())
    }

    /// Keeps a section of a prompt for as long as the session that sent it.
    pub fn put_prompt_body(&self, session: i64, hash: &Hash, text: &str) -> Result<()> {
        let body = self.put_hashed_body(hash, text.as_bytes())?;
        self.run("INSERT OR IGNORE INTO prompt_bodies VALUES (?, ?)", (session, body)).map(drop)
    }

    /// Whatever is stored under `hash`. Checking it is up to the caller.
    pub fn body(&self, hash: &[u8]) -> Result<Option<Vec<u8>>> {
        self.one("SELECT content FROM bodies WHERE sha256 = ?", [hash], |row| row.get(0))
    }

    pub fn delete_unused_bodies(&self) -> Result<()> {
        let sql = "DELETE FROM bodies WHERE key NOT IN (
                       SELECT body FROM prompt_bodies
                       UNION SELECT body FROM import_contexts
                       UNION SELECT edit FROM overlays WHERE edit IS NOT NULL
                       UNION SELECT greeting FROM sessions WHERE greeting IS NOT NULL
                       UNION SELECT note FROM sessions WHERE note IS NOT NULL)";
        self.run(sql, []).map(drop)
    }
}
