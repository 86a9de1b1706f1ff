//! The large parts of cards, presets and books. Each belongs to a resource, which must be stored first.

use prost::Message;
use tavernd::api::TextList;

use super::{Db, Kind, Proto};
use crate::error::Result;
use crate::formats::{Asset, Document, Identity};
use crate::ids;

/// Identifies one state of a card, preset or book, without its document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub id: String,
    pub name: String,
    pub updated_at: String,
    /// New with every write and never reused, so a compiled form may be cached under it.
    pub revision: String,
}

/// A card, preset or book, with what the library knows about it.
pub struct Stored<T> {
    pub identity: Identity,
    pub document: T,
    /// The fingerprints of the regex scripts that change only the display, although their JSON does not say so.
    pub display_only: Vec<String>,
}

impl Db<'_> {
    pub fn stamp(&self, kind: Kind, id: &str) -> Result<Option<Stamp>> {
        let sql = "SELECT name, updated_at, revision FROM resources JOIN resource_documents ON resource = key
                   WHERE kind = ? AND id = ?";
        self.one(sql, (kind, id), |row| {
            Ok(Stamp { id: id.to_owned(), name: row.get(0)?, updated_at: row.get(1)?, revision: row.get(2)? })
        })
    }

    /// When it was made, and when it was last changed.
    pub fn document_times(&self, kind: Kind, id: &str) -> Result<Option<(String, String)>> {
        let sql = "SELECT created_at, updated_at FROM resources JOIN resource_documents ON resource = key
                   WHERE kind = ? AND id = ?";
        self.one(sql, (kind, id), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn document<T: Document>(&self, kind: Kind, id: &str) -> Result<Option<Stored<T>>> {
        let sql = "SELECT created_at, updated_at, display_only, notes, json
                   FROM resources JOIN resource_documents ON resource = key WHERE kind = ? AND id = ?";
        self.one(sql, (kind, id), |row| {
            Ok(Stored {
                identity: Identity { id: id.to_owned(), created_at: row.get(0)?, updated_at: row.get(1)? },
                display_only: row.get::<_, Proto<TextList>>(2)?.0.items,
                document: T::restore(row.get(4)?, row.get::<_, Proto<_>>(3)?.0),
            })
        })
    }

    pub fn put_document<T: Document>(&self, kind: Kind, stored: &Stored<T>) -> Result<()> {
        let Stored { identity: Identity { id, created_at, updated_at }, document, display_only } = stored;
        let display_only = TextList { items: display_only.clone() }.encode_to_vec();
        let (notes, json) = (document.notes().encode_to_vec(), document.json().as_str());
        let sql = "INSERT OR REPLACE INTO resource_documents
                   SELECT key, ?, ?, ?, ?, ?, ? FROM resources WHERE kind = ? AND id = ?";
        self.run(sql, (ids::uuid(), created_at, updated_at, display_only, notes, json, kind, id)).map(drop)
    }

    /// Of a card or a persona. The table was named when only cards had one.
    pub fn picture(&self, kind: Kind, id: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT content FROM resources JOIN card_pictures ON card = key WHERE kind = ? AND id = ?";
        self.one(sql, (kind, id), |row| row.get(0))
    }

    pub fn put_picture(&self, kind: Kind, id: &str, picture: Option<&[u8]>) -> Result<()> {
        let owner = self.resource_key(kind, id)?;
        if self.run("DELETE FROM card_pictures WHERE card = ?", [owner])? > 0 {
            self.wants_scrub.set(true);
        }
        picture
            .map_or(Ok(()), |picture| self.run("INSERT INTO card_pictures VALUES (?, ?)", (owner, picture)).map(drop))
    }

    pub fn card_assets(&self, id: &str) -> Result<Vec<Asset>> {
        let sql = "SELECT card_assets.name, content FROM resources JOIN card_assets ON card = key
                   WHERE kind = ? AND id = ? ORDER BY position";
        self.all(sql, (Kind::Character, id), |row| Ok(Asset { name: row.get(0)?, content: row.get(1)? }))
    }

    /// Replaces all the files of a card.
    pub fn put_card_files(&self, id: &str, picture: Option<&[u8]>, assets: &[Asset]) -> Result<()> {
        let card = self.resource_key(Kind::Character, id)?;
        self.put_picture(Kind::Character, id, picture)?;
        self.run("DELETE FROM card_assets WHERE card = ?", [card])?;
        for (position, asset) in (0u32..).zip(assets) {
            self.run("INSERT INTO card_assets VALUES (?, ?, ?, ?)", (card, position, &asset.name, &asset.content))?;
        }
        Ok(())
    }
}
