//! Requests about what every session shares.

use tavernd::api::*;

use crate::app::App;
use crate::error::Result;
use crate::library::{globals, links, memory, settings};
use crate::prompt::world_info_in_force;
use crate::store::Db;

pub fn world_info(db: &Db, _: GetWorldInfoSettingsRequest) -> Result<GetWorldInfoSettingsResponse> {
    Ok(GetWorldInfoSettingsResponse { settings: Some(world_info_in_force(settings::world_info(db)?)) })
}

pub fn set_world_info(db: &Db, request: SetWorldInfoSettingsRequest) -> Result<SetWorldInfoSettingsResponse> {
    settings::set_world_info(db, request.settings.unwrap_or_default())?;
    Ok(SetWorldInfoSettingsResponse { settings: Some(world_info_in_force(settings::world_info(db)?)) })
}

pub fn books(db: &Db, _: GetGlobalWorldBooksRequest) -> Result<GetGlobalWorldBooksResponse> {
    Ok(GetGlobalWorldBooksResponse { world_book_ids: links::global(db)? })
}

pub fn set_books(db: &Db, request: SetGlobalWorldBooksRequest) -> Result<SetGlobalWorldBooksResponse> {
    Ok(SetGlobalWorldBooksResponse { world_book_ids: links::set_global(db, request.world_book_ids)? })
}

pub fn regex_scripts(db: &Db, _: GetGlobalRegexScriptsRequest) -> Result<GetGlobalRegexScriptsResponse> {
    Ok(GetGlobalRegexScriptsResponse { regex_scripts: globals::regex_scripts(db)? })
}

pub fn set_regex_scripts(db: &Db, request: SetGlobalRegexScriptsRequest) -> Result<SetGlobalRegexScriptsResponse> {
    globals::set_regex_scripts(db, request.regex_scripts)?;
    Ok(SetGlobalRegexScriptsResponse { regex_scripts: globals::regex_scripts(db)? })
}

pub fn variables(db: &Db, _: GetGlobalVariablesRequest) -> Result<GetGlobalVariablesResponse> {
    Ok(GetGlobalVariablesResponse { variables: globals::variables(db)? })
}

pub fn set_variables(db: &Db, request: SetGlobalVariablesRequest) -> Result<SetGlobalVariablesResponse> {
    globals::set_variables(db, request.variables)?;
    Ok(SetGlobalVariablesResponse { variables: globals::variables(db)? })
}

pub fn memory(db: &Db, _: GetMemoryDefaultsRequest) -> Result<GetMemoryDefaultsResponse> {
    Ok(GetMemoryDefaultsResponse { memory: Some(memory::defaults(db)?.unwrap_or_default()) })
}

pub fn set_memory(app: &App, request: SetMemoryDefaultsRequest) -> Result<SetMemoryDefaultsResponse> {
    app.store.write(|db| {
        let settings = memory::checked(db, &app.models, request.memory.unwrap_or_default())?;
        memory::set_defaults(db, &settings)?;
        Ok(SetMemoryDefaultsResponse { memory: Some(settings) })
    })
}
