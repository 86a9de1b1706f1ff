//! Requests about presets.

use tavernd::api::*;

use crate::app::App;
use crate::error::Result;
use crate::formats;
use crate::library::{self, Kind, links, presets, selection};
use crate::store::Db;

pub fn list(db: &Db, request: ListPresetsRequest) -> Result<ListPresetsResponse> {
    let selected_id = selection::requested(db, Kind::Preset, request.session_id.as_deref())?.preset_id;
    Ok(ListPresetsResponse { presets: presets::list(db)?, selected_id })
}

pub fn search(db: &Db, request: SearchPresetsRequest) -> Result<SearchPresetsResponse> {
    let (presets, total) =
        library::search::page(presets::list(db)?, request.search, |preset| (&preset.name, Vec::new()))?;
    Ok(SearchPresetsResponse { presets, total })
}

pub fn create(db: &Db, request: CreatePresetRequest) -> Result<CreatePresetResponse> {
    let preset = presets::new(formats::Preset::blank(&request.name));
    presets::put(db, &preset)?;
    Ok(CreatePresetResponse { preset: Some(preset.view()) })
}

pub fn import(app: &App, request: ImportPresetRequest) -> Result<ImportPresetResponse> {
    let preset = presets::read(request.content.as_bytes(), request.name.as_deref())?;
    app.store.write(|db| presets::put(db, &preset))?;
    Ok(ImportPresetResponse { preset: Some(preset.view()) })
}

pub fn get(db: &Db, request: GetPresetRequest) -> Result<GetPresetResponse> {
    Ok(GetPresetResponse { preset: Some(presets::load(db, &request.preset_id)?.view()) })
}

pub fn update(db: &Db, request: UpdatePresetRequest) -> Result<UpdatePresetResponse> {
    let preset = presets::update(db, &request.preset_id, &request.edit.unwrap_or_default())?;
    Ok(UpdatePresetResponse { preset: Some(preset.view()) })
}

pub fn switch_prompts(db: &Db, request: SwitchPresetPromptsRequest) -> Result<SwitchPresetPromptsResponse> {
    let preset = presets::switch_prompts(db, &request.preset_id, &request.enabled)?;
    Ok(SwitchPresetPromptsResponse { preset: Some(preset.view()) })
}

pub fn delete(db: &Db, request: DeletePresetRequest) -> Result<DeletePresetResponse> {
    presets::delete(db, &request.preset_id).map(|()| DeletePresetResponse {})
}

pub fn export(db: &Db, request: ExportPresetRequest) -> Result<ExportPresetResponse> {
    Ok(ExportPresetResponse { file: Some(presets::export(db, &request.preset_id, request.include_secrets)?) })
}

pub fn regex_scripts(db: &Db, request: GetPresetRegexScriptsRequest) -> Result<GetPresetRegexScriptsResponse> {
    let scripts = presets::load(db, &request.preset_id)?.document.raw_scripts();
    Ok(GetPresetRegexScriptsResponse { regex_scripts: scripts.into_iter().map(Into::into).collect() })
}

pub fn set_regex_scripts(db: &Db, request: SetPresetRegexScriptsRequest) -> Result<SetPresetRegexScriptsResponse> {
    presets::set_scripts(db, &request.preset_id, &request.regex_scripts, request.as_imported)?;
    Ok(SetPresetRegexScriptsResponse { regex_scripts: request.regex_scripts })
}

pub fn books(db: &Db, request: GetPresetWorldBooksRequest) -> Result<GetPresetWorldBooksResponse> {
    let world_book_ids = links::get(db, Kind::Preset, &request.preset_id)?;
    Ok(GetPresetWorldBooksResponse { binding: Some(PresetWorldBooks { preset_id: request.preset_id, world_book_ids }) })
}

pub fn set_books(db: &Db, request: SetPresetWorldBooksRequest) -> Result<SetPresetWorldBooksResponse> {
    let world_book_ids = links::set(db, Kind::Preset, &request.preset_id, request.world_book_ids)?;
    Ok(SetPresetWorldBooksResponse { binding: Some(PresetWorldBooks { preset_id: request.preset_id, world_book_ids }) })
}

pub fn select(db: &Db, request: SelectPresetRequest) -> Result<SelectPresetResponse> {
    let name = selection::select_preset(db, request.session_id.as_deref(), request.id.as_deref())?;
    Ok(SelectPresetResponse { selected: request.id.zip(name).map(|(id, name)| SelectedPreset { id, name }) })
}
