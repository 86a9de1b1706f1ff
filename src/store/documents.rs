//! The large parts of cards, presets and books. Each belongs to a resource, which must be stored first.

use super::{Db, Kind};
use crate::error::Result;

/// Identifies one state of a card, preset or book, without its document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub id: String,
    pub name: String,
    pub updated_at: String,
    /// Equal revisions mean equal prompts, so a compiled form may be cached under it.
    pub revision: String,
}

impl Db<'_> {
    pub fn stamp(&self, kind: Kind, id: &str) -> Result<Option<Stamp>> {
        let sql = "SELECT name, updated_at, revision FROM resources JOIN resource_documents ON resource = key
                   WHERE kind = ? AND id = ?";
        self.one(sql, (kind, id), |row| {
            Ok(Stamp { id: id.to_owned(), name: row.get(0)?, updated_at: row.get(1)?, revision: row.get(2)? })
        })
    }

    /// The notes, and the JSON.
    pub fn document(&self, kind: Kind, id: &str) -> Result<Option<(String, String)>> {
        let sql =
            "SELECT notes, json FROM resources JOIN resource_documents ON resource = key WHERE kind = ? AND id = ?";
        self.one(sql, (kind, id), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn put_document(&self, kind: Kind, stamp: &Stamp, notes: &str, json: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO resource_documents
                   SELECT key, ?, ?, ?, ? FROM resources WHERE kind = ? AND id = ?";
        self.run(sql, (&stamp.revision, &stamp.updated_at, notes, json, kind, &stamp.id)).map(drop)
    }

    pub fn card_picture(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT content FROM resources JOIN card_pictures ON card = key WHERE kind = ? AND id = ?";
        self.one(sql, (Kind::Character, id), |row| row.get(0))
    }

    pub fn card_assets(&self, id: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let sql = "SELECT card_assets.name, content FROM resources JOIN card_assets ON card = key
                   WHERE kind = ? AND id = ? ORDER BY position";
        self.all(sql, (Kind::Character, id), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Replaces all the files of a card.
    pub fn put_card_files(&self, id: &str, picture: Option<&[u8]>, assets: &[(String, Vec<u8>)]) -> Result<()> {
        let card = self.resource_key(Kind::Character, id)?;
        self.run("DELETE FROM card_pictures WHERE card = ?", [card])?;
        self.run("DELETE FROM card_assets WHERE card = ?", [card])?;
        if let Some(picture) = picture {
            self.run("INSERT INTO card_pictures VALUES (?, ?)", (card, picture))?;
        }
        for (position, asset) in (0u32..).zip(assets) {
            self.run("INSERT INTO card_assets VALUES (?, ?, ?, ?)", (card, position, &asset.0, &asset.1))?;
        }
        Ok(())
    }
}
