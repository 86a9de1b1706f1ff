//! Requests about standalone world books.

use tavernd::api::*;

use crate::app::App;
use crate::error::Result;
use crate::formats;
use crate::library::{self, Kind, world_books};
use crate::store::Db;

pub fn list(db: &Db, _: ListWorldBooksRequest) -> Result<ListWorldBooksResponse> {
    Ok(ListWorldBooksResponse { world_books: world_books::list(db)? })
}

pub fn search(db: &Db, request: SearchWorldBooksRequest) -> Result<SearchWorldBooksResponse> {
    let (world_books, total) =
        library::search::page(world_books::list(db)?, request.search, |book| (&book.name, Vec::new()))?;
    Ok(SearchWorldBooksResponse { world_books, total })
}

pub fn create(db: &Db, request: CreateWorldBookRequest) -> Result<CreateWorldBookResponse> {
    let book = world_books::new(formats::WorldBook::blank(&request.name));
    world_books::put(db, &book)?;
    Ok(CreateWorldBookResponse { world_book: Some(book.view()) })
}

pub fn import(app: &App, request: ImportWorldBookRequest) -> Result<ImportWorldBookResponse> {
    let book = world_books::read(&request.content, &request.filename)?;
    app.store.write(|db| world_books::put(db, &book))?;
    Ok(ImportWorldBookResponse { world_book: Some(book.view()) })
}

pub fn get(db: &Db, request: GetWorldBookRequest) -> Result<GetWorldBookResponse> {
    Ok(GetWorldBookResponse { world_book: Some(world_books::load(db, &request.world_book_id)?.view()) })
}

pub fn update(db: &Db, request: UpdateWorldBookRequest) -> Result<UpdateWorldBookResponse> {
    let book = world_books::update(db, &request.world_book_id, &request.book.unwrap_or_default())?;
    Ok(UpdateWorldBookResponse { world_book: Some(book.view()) })
}

pub fn delete(db: &Db, request: DeleteWorldBookRequest) -> Result<DeleteWorldBookResponse> {
    world_books::delete(db, &request.world_book_id).map(|()| DeleteWorldBookResponse {})
}

pub fn export(db: &Db, request: ExportWorldBookRequest) -> Result<ExportWorldBookResponse> {
    Ok(ExportWorldBookResponse { file: Some(world_books::export(db, &request.world_book_id)?) })
}

pub fn selection(db: &Db, request: GetWorldBookSelectionRequest) -> Result<GetWorldBookSelectionResponse> {
    let world_book_ids = library::selection::requested(db, Kind::WorldBook, Some(&request.session_id))?.world_book_ids;
    let world_books = world_books::summaries(db, &world_book_ids)?;
    Ok(GetWorldBookSelectionResponse { selection: Some(WorldBookIds { world_book_ids }), world_books })
}

pub fn select(db: &Db, request: SelectWorldBooksRequest) -> Result<SelectWorldBooksResponse> {
    library::selection::select_world_books(db, &request.session_id, request.world_book_ids)?;
    let GetWorldBookSelectionResponse { selection, world_books } =
        selection(db, GetWorldBookSelectionRequest { session_id: request.session_id })?;
    Ok(SelectWorldBooksResponse { selection, world_books })
}
