//! Books and their entries. A card's own book is reached like any other, under the id that records give it.

use tavernd::api::{
    BookForm, EditBookRequest, LoreEntryForm, Search, WorldBookEdit, WorldBookEntry, WorldBookEntryEdit,
    WorldBookSummary, lore_uid,
};

use super::{check_revision, distinct_ids, revision_of};
use crate::error::{Code, Result};
use crate::formats::{BookName, Entries, WorldBook};
use crate::library::{Kind, characters, links, search, world_books};
use crate::store::Db;
use crate::{ids, prompt, text};

const KIND: Kind = Kind::WorldBook;

pub fn get(db: &Db, id: &str) -> Result<BookForm> {
    let Some(card_id) = ids::card_of_book(id) else { return Ok(form(KIND.summary(db, id)?)) };
    let card = characters::load(db, card_id)?.document;
    let original = card.linked_book().map(|name| BookName::new(&name));
    let linked = world_books::summaries(db, &links::get(db, Kind::Character, card_id)?)?;
    let replaced_by = linked.into_iter().find(|book| original == Some(BookName::of_file(&book.file_name)));
    Ok(BookForm {
        id: id.to_owned(),
        name: card.name(),
        character_id: Some(card_id.to_owned()),
        replaced_by: replaced_by.map(|book| book.id),
        ..BookForm::default()
    })
}

pub fn create(db: &Db, name: &str, copy_of: &str) -> Result<BookForm> {
    check_name(name)?;
    let mut book = WorldBook::blank(name);
    if !copy_of.is_empty() {
        // It keeps the file name of the new book, by which cards tell it from the original.
        book.set_entries(world_books::load(db, copy_of)?.document.entries());
        let rename = WorldBookEdit { name: Some(name.to_owned()), ..WorldBookEdit::default() };
        book.edit(&rename).map_err(|error| KIND.refusal(error))?;
    }
    Ok(form(world_books::put(db, &world_books::new(book))?))
}

pub fn edit(db: &Db, request: EditBookRequest) -> Result<BookForm> {
    let EditBookRequest { book_id, revision, name, description } = request;
    if ids::card_of_book(&book_id).is_some() {
        return Err(KIND.invalid("a card's own book is named after the card; only its entries can be edited"));
    }
    check_revision(&revision, &get(db, &book_id)?.revision)?;
    name.as_deref().map_or(Ok(()), check_name)?;
    world_books::update(db, &book_id, &WorldBookEdit { name, description, ..WorldBookEdit::default() })?;
    get(db, &book_id)
}

/// One page of the matching entries, and how many match.
pub fn entries(db: &Db, book_id: &str, wanted: Option<Search>) -> Result<(Vec<LoreEntryForm>, u32)> {
    let (page, total) = search::page(named(&load(db, book_id)?), wanted, |(_, entry)| {
        (&entry.comment, entry.keys.iter().chain(&entry.secondary_keys).chain([&entry.content]).collect())
    })?;
    Ok((page.into_iter().map(entry_form).collect(), total))
}

pub fn entry(db: &Db, book_id: &str, entry_id: &str) -> Result<LoreEntryForm> {
    Ok(find(&load(db, book_id)?, entry_id)?.1)
}

pub fn create_entry(db: &Db, book_id: &str, copy_of: &str, edit: &WorldBookEntryEdit) -> Result<LoreEntryForm> {
    change(db, book_id, |entries| {
        let original = (!copy_of.is_empty()).then(|| find(entries, copy_of)).transpose()?;
        entries.add(original.map(|(place, _)| place), edit).map_err(|error| KIND.refusal(error))?;
        Ok(named(entries).pop().map(entry_form).unwrap_or_default())
    })
}

pub fn edit_entry(
    db: &Db,
    book_id: &str,
    entry_id: &str,
    revision: &str,
    edit: &WorldBookEntryEdit,
) -> Result<LoreEntryForm> {
    change(db, book_id, |entries| {
        entries.edit(place_at(entries, entry_id, revision)?, edit).map_err(|error| KIND.refusal(error))?;
        Ok(find(entries, entry_id)?.1)
    })
}

pub fn delete_entry(db: &Db, book_id: &str, entry_id: &str, revision: &str) -> Result<()> {
    change(db, book_id, |entries| {
        entries.remove(place_at(entries, entry_id, revision)?).map_err(|error| KIND.refusal(error))
    })
}

fn form(WorldBookSummary { id, name, description, .. }: WorldBookSummary) -> BookForm {
    let form = BookForm { id, name, description, ..BookForm::default() };
    BookForm { revision: revision_of(&form), ..form }
}

fn check_name(name: &str) -> Result<()> {
    if text::is_blank(name) { Err(KIND.invalid("a book needs a name")) } else { Ok(()) }
}

fn load(db: &Db, book_id: &str) -> Result<Entries> {
    Ok(match ids::card_of_book(book_id) {
        Some(card_id) => characters::load(db, card_id)?.document.entries(),
        None => world_books::load(db, book_id)?.document.entries(),
    })
}

fn change<T>(db: &Db, book_id: &str, change: impl FnOnce(&mut Entries) -> Result<T>) -> Result<T> {
    let mut entries = load(db, book_id)?;
    let result = change(&mut entries)?;
    if let Some(card_id) = ids::card_of_book(book_id) {
        characters::change(db, card_id, |card| {
            card.document.set_entries(entries);
            Ok(())
        })?;
    } else {
        let book = KIND.changed::<WorldBook>(db, book_id, |book| {
            book.document.set_entries(entries);
            Ok(())
        })?;
        world_books::put(db, &book)?;
    }
    Ok(result)
}

fn named(entries: &Entries) -> Vec<(String, WorldBookEntry)> {
    let all = entries.all();
    let uids = all.iter().map(|entry| match entry.uid.as_ref().and_then(|uid| uid.value.as_ref()) {
        Some(lore_uid::Value::Number(number)) => number.to_string(),
        Some(lore_uid::Value::Text(text)) => text.clone(),
        None => String::new(),
    });
    distinct_ids(uids).into_iter().zip(all).collect()
}

fn find(entries: &Entries, entry_id: &str) -> Result<(usize, LoreEntryForm)> {
    let found = named(entries).into_iter().enumerate().find(|(_, (id, _))| id == entry_id);
    let (place, entry) = found.ok_or_else(|| Code::NotFound.error("the book has no entry with this id"))?;
    Ok((place, entry_form(entry)))
}

fn place_at(entries: &Entries, entry_id: &str, revision: &str) -> Result<usize> {
    let (place, current) = find(entries, entry_id)?;
    check_revision(revision, &current.revision).map(|()| place)
}

fn entry_form((id, entry): (String, WorldBookEntry)) -> LoreEntryForm {
    // That index may only be its place, which moves when another entry goes.
    let revision = revision_of(&WorldBookEntry { display_index: 0, ..entry.clone() });
    LoreEntryForm { id, revision, tokens: prompt::count_tokens(&entry.content), entry: Some(entry) }
}
