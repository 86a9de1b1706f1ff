//! What preset editors keep beside a preset: the locks on its entries, and the package that it came in.

use super::{Db, Kind};
use crate::error::Result;

impl Db<'_> {
    pub fn entry_locks(&self, preset_id: &str) -> Result<Vec<String>> {
        self.all("SELECT identifier FROM entry_locks WHERE preset_id = ? ORDER BY key", [preset_id], |row| row.get(0))
    }

    /// Each lock as its preset's id and its entry's identifier.
    pub fn all_entry_locks(&self) -> Result<Vec<(String, String)>> {
        self.all("SELECT preset_id, identifier FROM entry_locks ORDER BY key", [], |row| row.try_into())
    }

    pub fn set_entry_lock(&self, preset_id: &str, identifier: &str, locked: bool) -> Result<()> {
        let sql = if locked {
            "INSERT OR IGNORE INTO entry_locks (preset_id, identifier) VALUES (?, ?)"
        } else {
            "DELETE FROM entry_locks WHERE preset_id = ? AND identifier = ?"
        };
        self.run(sql, (preset_id, identifier)).map(drop)
    }

    pub fn preset_package(&self, preset_id: &str) -> Result<Option<String>> {
        let sql = "SELECT json FROM preset_packages JOIN resources ON key = resource WHERE kind = ? AND id = ?";
        self.one(sql, (Kind::Preset, preset_id), |row| row.get(0))
    }

    pub fn put_preset_package(&self, preset_id: &str, json: &str) -> Result<()> {
        let sql = "INSERT INTO preset_packages SELECT key, ? FROM resources WHERE kind = ? AND id = ?";
        self.run(sql, (json, Kind::Preset, preset_id)).map(drop)
    }
}
