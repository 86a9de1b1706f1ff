//! Standalone world books. A card's own book is part of the card.

use tavernd::api::{Attachment, WorldBookDocument, WorldBookEdit, WorldBookSummary};

use super::documents::{json_attachment, new_identity};
use crate::error::Result;
use crate::formats::WorldBook;
use crate::store::{Db, Kind, Stored};
use crate::text;

const KIND: Kind = Kind::WorldBook;

impl Stored<WorldBook> {
    pub fn view(&self) -> WorldBookDocument {
        self.document.view(&self.identity)
    }
}

/// Last changed first.
pub fn list(db: &Db) -> Result<Vec<WorldBookSummary>> {
    let mut books: Vec<WorldBookSummary> = db.summaries(KIND)?;
    books.sort_by(|a, b| b.updated_at.cmp(&a.updated_at).then_with(|| a.id.cmp(&b.id)));
    Ok(books)
}

/// Those of `ids` that exist, in that order.
pub fn summaries(db: &Db, ids: &[String]) -> Result<Vec<WorldBookSummary>> {
    ids.iter().filter_map(|id| db.summary(KIND, id).transpose()).collect()
}

pub fn load(db: &Db, id: &str) -> Result<Stored<WorldBook>> {
    KIND.load(db, id)
}

/// Reads an upload as a new book, for [`put`]. It needs no transaction, so a large file holds up nobody.
pub fn read(content: &[u8], file_name: &str) -> Result<Stored<WorldBook>> {
    KIND.check_size(content.len())?;
    Ok(new(WorldBook::read(content, file_name).map_err(|error| KIND.refusal(error))?))
}

pub fn new(book: WorldBook) -> Stored<WorldBook> {
    Stored::new(new_identity(format!("world-book-{:016x}", fastrand::u64(..))), book)
}

/// Stores a book under its id, in place of any that has it.
pub fn put(db: &Db, stored: &Stored<WorldBook>) -> Result<WorldBookSummary> {
    let Stored { identity, document: book, .. } = stored;
    let lore = book.lore();
    let summary = WorldBookSummary {
        id: identity.id.clone(),
        name: lore.name,
        description: lore.description,
        created_at: identity.created_at.clone(),
        updated_at: identity.updated_at.clone(),
        source_format: lore.source.unwrap_or_default().format,
        file_name: book.notes.file_name.clone(),
        byte_length: book.notes.byte_length,
        sha256: book.notes.sha256.clone(),
        entry_count: lore.entries.len() as u32,
        enabled_entry_count: lore.entries.iter().filter(|entry| entry.enabled).count() as u32,
        warning_count: lore.diagnostics.len() as u32,
    };
    KIND.save(db, stored, &summary.name, &summary)?;
    Ok(summary)
}

pub fn update(db: &Db, id: &str, edit: &WorldBookEdit) -> Result<Stored<WorldBook>> {
    let book =
        KIND.changed::<WorldBook>(db, id, |book| book.document.edit(edit).map_err(|error| KIND.refusal(error)))?;
    put(db, &book)?;
    Ok(book)
}

pub fn delete(db: &Db, id: &str) -> Result<()> {
    KIND.require(db, id)?;
    super::remove(db, KIND, id)
}

pub fn export(db: &Db, id: &str) -> Result<Attachment> {
    let book = load(db, id)?.document;
    let file = json_attachment(&book.notes.file_name, &book.export());
    Ok(Attachment { etag: format!("sha256-{}", text::sha256(&file.content)), ..file })
}
