//! Regex scripts one at a time, in the list of a card, of a preset or of every chat.

use tavernd::api::{self, Attachment, EditScriptRequest, RegexScript, ScriptForm, ScriptOwner};

use super::{check_revision, distinct_ids, revision_of};
use crate::error::{Code, Result};
use crate::formats::{Json, Object, Value, regex_script};
use crate::ids;
use crate::library::documents::json_attachment;
use crate::library::{Stored, characters, globals, presets};
use crate::store::Db;

pub fn list(db: &Db, owner: &ScriptOwner) -> Result<Vec<ScriptForm>> {
    Ok(forms(&load(db, owner)?))
}

pub fn create(db: &Db, owner: &ScriptOwner, script: RegexScript, copy_of: &str) -> Result<ScriptForm> {
    let mut scripts = load(db, owner)?;
    let original = if copy_of.is_empty() { Value::EMPTY_OBJECT } else { scripts[find(&scripts, copy_of)?.0].value() };
    let new = regex_script::written(original, &RegexScript { id: ids::uuid(), ..script });
    scripts.push(new);
    save(db, owner, &scripts)?;
    Ok(forms(&scripts).pop().unwrap_or_default())
}

pub fn edit(db: &Db, request: EditScriptRequest) -> Result<ScriptForm> {
    let EditScriptRequest { owner, script_id, revision, script, index } = request;
    let owner = owner.unwrap_or_default();
    let mut scripts = load(db, &owner)?;
    let (place, current) = find(&scripts, &script_id)?;
    check_revision(&revision, &current.revision)?;
    let mut raw = scripts.remove(place);
    if let Some(script) = script {
        raw = regex_script::written(raw.value(), &RegexScript { id: current.script.unwrap_or_default().id, ..script });
    }
    let place = index.map_or(place, |index| scripts.len().min(index as usize));
    scripts.insert(place, raw);
    save(db, &owner, &scripts)?;
    Ok(forms(&scripts).swap_remove(place))
}

pub fn delete(db: &Db, owner: &ScriptOwner, id: &str, revision: &str) -> Result<()> {
    let mut scripts = load(db, owner)?;
    let (place, current) = find(&scripts, id)?;
    check_revision(revision, &current.revision)?;
    scripts.remove(place);
    save(db, owner, &scripts)
}

pub fn export(db: &Db, owner: &ScriptOwner, id: &str) -> Result<Attachment> {
    let scripts = load(db, owner)?;
    let (place, form) = find(&scripts, id)?;
    Ok(json_attachment(&format!("regex-{}.json", form.script.unwrap_or_default().script_name), &scripts[place]))
}

fn load(db: &Db, owner: &ScriptOwner) -> Result<Vec<Json>> {
    match (owner.character_id.as_str(), owner.preset_id.as_str()) {
        ("", "") => Ok(globals::regex_scripts(db)?.iter().map(Json::try_from).collect::<Result<_, _>>()?),
        (id, "") => characters::load(db, id).map(|card| spelled_out(&card, card.document.raw_scripts())),
        ("", id) => presets::load(db, id).map(|preset| spelled_out(&preset, preset.document.raw_scripts())),
        _ => Err(Code::InvalidRequest.error("name characterId or presetId, not both")),
    }
}

/// A script that the library knows to be for display says so itself, so that its switches mean what they show.
fn spelled_out<T>(owner: &Stored<T>, scripts: Vec<Json>) -> Vec<Json> {
    let spell_out = |raw: Json| {
        if !owner.is_display_only(&regex_script::read(raw.value())) {
            return raw;
        }
        let mut script = Object::open(raw.value());
        script.set("markdownOnly", true);
        script.into()
    };
    scripts.into_iter().map(spell_out).collect()
}

fn save(db: &Db, owner: &ScriptOwner, scripts: &[Json]) -> Result<()> {
    let scripts: Vec<api::Json> = scripts.iter().map(|script| script.value().into()).collect();
    match (owner.character_id.as_str(), owner.preset_id.as_str()) {
        ("", "") => globals::set_regex_scripts(db, scripts),
        (id, "") => characters::set_scripts(db, id, &scripts, true).map(drop),
        (_, id) => presets::set_scripts(db, id, &scripts, true).map(drop),
    }
}

fn forms(scripts: &[Json]) -> Vec<ScriptForm> {
    let scripts: Vec<_> = scripts.iter().map(|raw| regex_script::read(raw.value())).collect();
    let ids = distinct_ids(scripts.iter().map(|script| script.id.clone()));
    let form = |(id, script)| ScriptForm { id, revision: revision_of(&script), script: Some(script) };
    ids.into_iter().zip(scripts).map(form).collect()
}

fn find(scripts: &[Json], id: &str) -> Result<(usize, ScriptForm)> {
    let found = forms(scripts).into_iter().enumerate().find(|(_, form)| form.id == id);
    found.ok_or_else(|| Code::NotFound.error("there is no regex script with this id"))
}
