//! Writing regex scripts.

use tavernd::api::*;

use crate::error::Result;
use crate::library::edit::scripts;
use crate::store::Db;

pub fn list(db: &Db, request: ListScriptsRequest) -> Result<ListScriptsResponse> {
    Ok(ListScriptsResponse { scripts: scripts::list(db, &request.owner.unwrap_or_default())? })
}

pub fn create(db: &Db, request: CreateScriptRequest) -> Result<CreateScriptResponse> {
    let CreateScriptRequest { owner, script, copy_of } = request;
    let script = scripts::create(db, &owner.unwrap_or_default(), script.unwrap_or_default(), &copy_of)?;
    Ok(CreateScriptResponse { script: Some(script) })
}

pub fn edit(db: &Db, request: EditScriptRequest) -> Result<EditScriptResponse> {
    Ok(EditScriptResponse { script: Some(scripts::edit(db, request)?) })
}

pub fn delete(db: &Db, request: DeleteScriptRequest) -> Result<DeleteScriptResponse> {
    let DeleteScriptRequest { character_id, preset_id, script_id, revision } = request;
    scripts::delete(db, &ScriptOwner { character_id, preset_id }, &script_id, &revision)?;
    Ok(DeleteScriptResponse {})
}

pub fn export(db: &Db, request: ExportScriptRequest) -> Result<ExportScriptResponse> {
    let file = scripts::export(db, &request.owner.unwrap_or_default(), &request.script_id)?;
    Ok(ExportScriptResponse { file: Some(file) })
}
