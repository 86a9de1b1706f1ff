//! Presets.
//!
//! The templates API guards its writes with one counter for the whole store. Every change here advances it, so a
//! client of that API cannot overwrite what it has not seen.

use std::collections::BTreeMap;

use tavernd::api::{self, Attachment, PresetEdit, PresetSummary, RegexScript};

use super::documents::{json_attachment, new_identity};
use super::scripts;
use crate::error::{Code, Result};
use crate::formats::Preset;
use crate::formats::preset::without_secrets;
use crate::ids;
use crate::store::{Db, Kind, Stored};

const KIND: Kind = Kind::Preset;
const REVISION: &str = "preset-revision";
const MAX_LOCKS: usize = 500;

impl Stored<Preset> {
    pub fn view(&self) -> api::Preset {
        self.document.view(&self.identity)
    }

    /// The scripts as they are to be run.
    pub fn scripts(&self) -> Vec<RegexScript> {
        scripts::in_force(self.document.scripts(), &self.display_only)
    }
}

/// Last changed first.
pub fn list(db: &Db) -> Result<Vec<PresetSummary>> {
    let mut presets: Vec<PresetSummary> = db.summaries(KIND)?;
    presets.sort_by(|a, b| a.updated_at.cmp(&b.updated_at));
    presets.reverse();
    Ok(presets)
}

pub fn load(db: &Db, id: &str) -> Result<Stored<Preset>> {
    KIND.load(db, id)
}

/// Reads an upload as a new preset, for [`put`]. It needs no transaction, so a large file holds up nobody.
pub fn read(content: &[u8], name: Option<&str>) -> Result<Stored<Preset>> {
    KIND.check_size(content.len())?;
    Ok(new(Preset::read(content, name).map_err(|error| KIND.refusal(error))?))
}

pub fn new(preset: Preset) -> Stored<Preset> {
    Stored::new(new_identity(ids::uuid()), preset)
}

/// Stores a preset under its id, in place of any that has it.
pub fn put(db: &Db, stored: &Stored<Preset>) -> Result<PresetSummary> {
    let Stored { identity, document: preset, .. } = stored;
    let prompts = preset.prompts(None);
    let summary = PresetSummary {
        id: identity.id.clone(),
        name: preset.name(),
        created_at: identity.created_at.clone(),
        updated_at: identity.updated_at.clone(),
        source_format: preset.format().into(),
        prompt_count: prompts.len() as u32,
        enabled_prompt_count: prompts.iter().filter(|prompt| prompt.enabled && !prompt.marker).count() as u32,
    };
    KIND.save(db, stored, &summary.name, &summary)?;
    advance_revision(db)?;
    Ok(summary)
}

/// Stores what `change` makes of a preset.
pub fn change(db: &Db, id: &str, change: impl FnOnce(&mut Stored<Preset>) -> Result<()>) -> Result<Stored<Preset>> {
    let preset = KIND.changed(db, id, change)?;
    put(db, &preset)?;
    Ok(preset)
}

pub fn update(db: &Db, id: &str, edit: &PresetEdit) -> Result<Stored<Preset>> {
    change(db, id, |preset| preset.document.edit(edit).map_err(|error| KIND.refusal(error)))
}

pub fn switch_prompts(db: &Db, id: &str, enabled: &BTreeMap<String, bool>) -> Result<Stored<Preset>> {
    change(db, id, |preset| {
        let switched = enabled.iter().try_for_each(|(identifier, on)| preset.document.switch(identifier, *on));
        switched.map_err(|error| KIND.refusal(error))
    })
}

pub fn set_scripts(db: &Db, id: &str, new: &[api::Json], as_imported: bool) -> Result<Stored<Preset>> {
    change(db, id, |preset| {
        let before = preset.scripts();
        preset.document.set_scripts(new).map_err(|error| KIND.refusal(error))?;
        preset.display_only =
            if as_imported { Vec::new() } else { scripts::display_only(&before, &preset.document.scripts()) };
        Ok(())
    })
}

/// Succeeds if there is no such preset, as the legacy API does for presets alone.
pub fn delete(db: &Db, id: &str) -> Result<()> {
    KIND.check_id(id)?;
    if db.resource_name(KIND, id)?.is_some() {
        super::remove(db, KIND, id)?;
        advance_revision(db)?;
    }
    Ok(())
}

pub fn export(db: &Db, id: &str, include_secrets: bool) -> Result<Attachment> {
    let preset = load(db, id)?.document;
    let json = if include_secrets { preset.export() } else { without_secrets(preset.export().value()) };
    Ok(json_attachment(&format!("{}.json", preset.name()), &json))
}

pub fn check_locks(count: usize) -> Result<()> {
    if count > MAX_LOCKS {
        return Err(Code::TemplateLimit.error(format!("a preset may have at most {MAX_LOCKS} locked entries")));
    }
    Ok(())
}

/// Counts every write to a preset and every choice of one, across the store.
pub fn revision(db: &Db) -> Result<u64> {
    Ok(db.setting(REVISION)?.unwrap_or_default())
}

pub fn advance_revision(db: &Db) -> Result<()> {
    set_revision(db, revision(db)? + 1)
}

/// Lets a transaction that makes several changes count them as one.
pub fn set_revision(db: &Db, revision: u64) -> Result<()> {
    db.put_setting(REVISION, &revision)
}
