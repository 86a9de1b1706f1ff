//! Presets.

use crate::error::Result;
use crate::store::Db;

const REVISION: &str = "preset-revision";

/// Counts every write to a preset and every choice of one, across the store.
pub fn revision(db: &Db) -> Result<u64> {
    Ok(db.setting(REVISION)?.unwrap_or_default())
}

pub fn advance_revision(db: &Db) -> Result<()> {
    db.put_setting(REVISION, &(revision(db)? + 1))
}
