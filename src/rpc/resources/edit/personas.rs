//! Making and exporting personas.

use tavernd::api::*;

use crate::error::Result;
use crate::library::edit::personas;
use crate::store::Db;

pub fn create(db: &Db, request: CreatePersonaRequest) -> Result<CreatePersonaResponse> {
    Ok(CreatePersonaResponse { persona: Some(personas::create(db, request)?) })
}

pub fn export(db: &Db, request: ExportPersonaRequest) -> Result<ExportPersonaResponse> {
    Ok(ExportPersonaResponse { file: Some(personas::export(db, &request.user_id)?) })
}
