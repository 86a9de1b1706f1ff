//! Writing cards.

use tavernd::api::*;

use crate::error::Result;
use crate::library::edit::cards;
use crate::store::Db;

pub fn create(db: &Db, request: CreateCardRequest) -> Result<CreateCardResponse> {
    Ok(CreateCardResponse { card: Some(cards::create(db, &request.copy_of, &request.edit.unwrap_or_default())?) })
}

pub fn get(db: &Db, request: GetCardRequest) -> Result<GetCardResponse> {
    Ok(GetCardResponse { card: Some(cards::get(db, &request.character_id)?) })
}

pub fn edit(db: &Db, request: EditCardRequest) -> Result<EditCardResponse> {
    let EditCardRequest { character_id, revision, edit } = request;
    Ok(EditCardResponse { card: Some(cards::edit(db, &character_id, &revision, &edit.unwrap_or_default())?) })
}
