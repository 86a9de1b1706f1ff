//! Writing books, and choosing where they apply.

use tavernd::api::change_linked_books_request::Owner;
use tavernd::api::*;

use crate::error::{Code, Result};
use crate::library::edit::books;
use crate::library::{Kind, links};
use crate::store::Db;

pub fn create(db: &Db, request: CreateBookRequest) -> Result<CreateBookResponse> {
    Ok(CreateBookResponse { book: Some(books::create(db, &request.name, &request.copy_of)?) })
}

pub fn get(db: &Db, request: GetBookRequest) -> Result<GetBookResponse> {
    Ok(GetBookResponse { book: Some(books::get(db, &request.book_id)?) })
}

pub fn edit(db: &Db, request: EditBookRequest) -> Result<EditBookResponse> {
    Ok(EditBookResponse { book: Some(books::edit(db, request)?) })
}

pub fn entries(db: &Db, request: ListLoreEntriesRequest) -> Result<ListLoreEntriesResponse> {
    let (entries, total) = books::entries(db, &request.book_id, request.search)?;
    Ok(ListLoreEntriesResponse { entries, total })
}

pub fn entry(db: &Db, request: GetLoreEntryRequest) -> Result<GetLoreEntryResponse> {
    Ok(GetLoreEntryResponse { entry: Some(books::entry(db, &request.book_id, &request.entry_id)?) })
}

pub fn create_entry(db: &Db, request: CreateLoreEntryRequest) -> Result<CreateLoreEntryResponse> {
    let entry = books::create_entry(db, &request.book_id, &request.copy_of, &request.edit.unwrap_or_default())?;
    Ok(CreateLoreEntryResponse { entry: Some(entry) })
}

pub fn edit_entry(db: &Db, request: EditLoreEntryRequest) -> Result<EditLoreEntryResponse> {
    let EditLoreEntryRequest { book_id, entry_id, revision, edit } = request;
    let entry = books::edit_entry(db, &book_id, &entry_id, &revision, &edit.unwrap_or_default())?;
    Ok(EditLoreEntryResponse { entry: Some(entry) })
}

pub fn delete_entry(db: &Db, request: DeleteLoreEntryRequest) -> Result<DeleteLoreEntryResponse> {
    books::delete_entry(db, &request.book_id, &request.entry_id, &request.revision).map(|()| DeleteLoreEntryResponse {})
}

pub fn change_global(db: &Db, request: ChangeGlobalBooksRequest) -> Result<ChangeGlobalBooksResponse> {
    let world_book_ids = links::set_global(db, links::changed(links::global(db)?, request.change))?;
    Ok(ChangeGlobalBooksResponse { world_book_ids })
}

pub fn change_linked(db: &Db, request: ChangeLinkedBooksRequest) -> Result<ChangeLinkedBooksResponse> {
    let (kind, id) = match request.owner {
        Some(Owner::CharacterId(id)) => (Kind::Character, id),
        Some(Owner::PresetId(id)) => (Kind::Preset, id),
        Some(Owner::UserId(id)) => (Kind::User, id),
        None => return Err(Code::InvalidRequest.error("name characterId, presetId or userId")),
    };
    let world_book_ids = links::set(db, kind, &id, links::changed(links::get(db, kind, &id)?, request.change))?;
    Ok(ChangeLinkedBooksResponse { world_book_ids })
}
