//! What an editor asks about a text. Nothing is stored.

use tavernd::api::*;

use crate::app::App;
use crate::error::Result;
use crate::library::edit::books;
use crate::prompt;

pub fn book(app: &App, TryBookRequest { book_id, text }: TryBookRequest) -> Result<TryBookResponse> {
    app.store.read(|db| {
        // A turn would pass over a book that is missing.
        books::get(db, &book_id)?;
        Ok(TryBookResponse { decisions: app.turns.preparer.try_book(db, &book_id, &text)? })
    })
}

pub fn script(app: &App, request: TryScriptRequest) -> Result<TryScriptResponse> {
    app.store.read(|db| app.turns.preparer.try_script(db, request.script.unwrap_or_default(), &request.text))
}

pub fn count_tokens(_: &App, request: CountTokensRequest) -> Result<CountTokensResponse> {
    Ok(CountTokensResponse { counts: request.texts.iter().map(|text| prompt::count_tokens(text)).collect() })
}
