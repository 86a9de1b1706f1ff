//! Values that exist once for the whole store, by name.

use super::{Db, Proto};
use crate::error::Result;

impl Db<'_> {
    pub fn setting<T: prost::Message + Default>(&self, name: &str) -> Result<Option<T>> {
        self.one("SELECT value FROM settings WHERE name = ?", [name], |row| Ok(row.get::<_, Proto<T>>(0)?.0))
    }

    pub fn put_setting(&self, name: &str, value: &impl prost::Message) -> Result<()> {
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value.encode_to_vec())).map(drop)
    }

    pub fn delete_setting(&self, name: &str) -> Result<()> {
        self.run("DELETE FROM settings WHERE name = ?", [name]).map(drop)
    }
}
