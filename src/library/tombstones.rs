//! What is remembered of a deleted card, so that its playthroughs can find it again when it is imported anew.
//!
//! A match is never a guess: where two cards could be meant, there is none.

use tavernd::api::MissingCharacter;

use super::names;
use crate::error::Result;
use crate::store::Db;

/// Oldest first.
pub fn list(db: &Db) -> Result<Vec<MissingCharacter>> {
    db.tombstones()
}

pub fn put(db: &Db, card: &MissingCharacter) -> Result<()> {
    db.put_tombstone(card, &names::fold(&card.name))
}

pub fn clear(db: &Db, id: &str) -> Result<()> {
    db.delete_tombstone(id)
}
