//! The books that follow a card, preset or user into a session, and the global ones that every session has.
//!
//! Links are the library's own knowledge: they are never written into a document, so no export carries them.

use indexmap::IndexSet;
use tavernd::api::{BookChange, Selection, WorldBookBindingSource as Source};

use crate::error::Result;
use crate::store::{Db, Kind};

/// Counted before repeats are dropped.
const MAX_BOOKS: usize = 100;

/// The standalone books of one selection, by what brings them in. A book may be in several lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BooksInPlay {
    pub session: Vec<String>,
    pub user: Vec<String>,
    pub preset: Vec<String>,
    pub character: Vec<String>,
    pub global: Vec<String>,
}

impl BooksInPlay {
    /// Each book once, where it first appears.
    pub fn effective(&self) -> Vec<String> {
        self.bindings().map(|(_, id)| id).collect::<IndexSet<_>>().into_iter().cloned().collect()
    }

    /// The books with more than one source, in the order of their second appearance.
    pub fn duplicates(&self) -> Vec<String> {
        let mut seen = IndexSet::new();
        let repeats: IndexSet<_> = self.bindings().map(|(_, id)| id).filter(|id| !seen.insert(*id)).collect();
        repeats.into_iter().cloned().collect()
    }

    pub fn sources(&self, book_id: &str) -> Vec<Source> {
        self.bindings().filter(|(_, id)| *id == book_id).map(|(source, _)| source).collect()
    }

    fn bindings(&self) -> impl Iterator<Item = (Source, &String)> {
        let lists = [
            (Source::Session, &self.session),
            (Source::User, &self.user),
            (Source::Preset, &self.preset),
            (Source::Character, &self.character),
            (Source::Global, &self.global),
        ];
        lists.into_iter().flat_map(|(source, ids)| ids.iter().map(move |id| (source, id)))
    }
}

pub fn books_in_play(db: &Db, selection: &Selection) -> Result<BooksInPlay> {
    let linked =
        |kind, id: &Option<String>| id.as_deref().map_or(Ok(Vec::new()), |id| db.linked_books(Some((kind, id))));
    Ok(BooksInPlay {
        session: selection.world_book_ids.clone(),
        user: linked(Kind::User, &selection.user_id)?,
        preset: linked(Kind::Preset, &selection.preset_id)?,
        character: linked(Kind::Character, &selection.character_card_id)?,
        global: global(db)?,
    })
}

pub fn get(db: &Db, kind: Kind, owner_id: &str) -> Result<Vec<String>> {
    kind.require(db, owner_id)?;
    db.linked_books(Some((kind, owner_id)))
}

/// Replaces an owner's books, and returns them without repeats.
pub fn set(db: &Db, kind: Kind, owner_id: &str, book_ids: Vec<String>) -> Result<Vec<String>> {
    kind.require(db, owner_id)?;
    let book_ids = checked(db, kind, book_ids)?;
    db.link_books(Some((kind, owner_id)), &book_ids)?;
    Ok(book_ids)
}

/// Adds to an owner's books.
pub fn add(db: &Db, kind: Kind, owner_id: &str, book_ids: Vec<String>) -> Result<()> {
    let all: IndexSet<String> = get(db, kind, owner_id)?.into_iter().chain(book_ids).collect();
    set(db, kind, owner_id, Vec::from_iter(all)).map(drop)
}

pub fn global(db: &Db) -> Result<Vec<String>> {
    db.linked_books(None)
}

pub fn set_global(db: &Db, book_ids: Vec<String>) -> Result<Vec<String>> {
    let book_ids = checked(db, Kind::WorldBook, book_ids)?;
    db.link_books(None, &book_ids)?;
    Ok(book_ids)
}

/// A set after a change. It is checked when it is stored.
pub fn changed(book_ids: Vec<String>, change: Option<BookChange>) -> Vec<String> {
    let BookChange { add, remove } = change.unwrap_or_default();
    let mut set: IndexSet<_> = book_ids.into_iter().chain(add).collect();
    let removed: IndexSet<_> = remove.into_iter().collect();
    set.retain(|id| !removed.contains(id));
    set.into_iter().collect()
}

/// Gives a copy the books of its original.
pub(super) fn copy(db: &Db, kind: Kind, original_id: &str, copy_id: &str) -> Result<()> {
    db.link_books(Some((kind, copy_id)), &get(db, kind, original_id)?)
}

/// Existing books without repeats. A malformed list is refused as a request about `kind`.
pub(super) fn checked(db: &Db, kind: Kind, book_ids: Vec<String>) -> Result<Vec<String>> {
    if book_ids.len() > MAX_BOOKS {
        return Err(kind.invalid(format!("worldBookIds may name at most {MAX_BOOKS} books")));
    }
    book_ids.iter().try_for_each(|id| Kind::WorldBook.check_id(id)).map_err(|error| kind.invalid(error.message))?;
    let unique: IndexSet<String> = book_ids.into_iter().collect();
    unique.into_iter().map(|id| Kind::WorldBook.require(db, &id).map(|_| id)).collect()
}
