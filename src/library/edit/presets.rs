//! A preset's name, settings and prompts, which are saved together with their bindings and locks.

use tavernd::api::{PresetDraft, PresetForm, PromptForm};

use super::{check_revision, revision_of};
use crate::error::Result;
use crate::formats::Preset;
use crate::ids;
use crate::library::{Kind, Stored, links, new_identity, presets};
use crate::store::Db;

const KIND: Kind = Kind::Preset;

pub fn get(db: &Db, id: &str) -> Result<PresetForm> {
    form(db, &presets::load(db, id)?)
}

pub fn create(db: &Db, copy_of: &str, draft: &PresetDraft) -> Result<PresetForm> {
    let mut preset = match copy_of {
        "" => presets::new(Preset::starter()),
        original => Stored { identity: new_identity(ids::uuid()), ..presets::load(db, original)? },
    };
    apply(&mut preset.document, draft)?;
    presets::put(db, &preset)?;
    if !copy_of.is_empty() {
        links::copy(db, KIND, copy_of, &preset.identity.id)?;
    }
    set_locks(db, &preset.identity.id, &locks(db, copy_of, draft)?)?;
    form(db, &preset)
}

pub fn edit(db: &Db, id: &str, revision: &str, draft: &PresetDraft) -> Result<PresetForm> {
    let preset = presets::change(db, id, |preset| {
        check_revision(revision, &form(db, preset)?.revision)?;
        apply(&mut preset.document, draft)
    })?;
    set_locks(db, id, &locks(db, id, draft)?)?;
    form(db, &preset)
}

/// What saving a draft would store.
pub fn drafted(db: &Db, id: &str, draft: &PresetDraft) -> Result<Preset> {
    let mut preset = presets::load(db, id)?.document;
    apply(&mut preset, draft).map(|()| preset)
}

/// The prompts that would be locked once a draft is saved.
pub fn locks(db: &Db, id: &str, draft: &PresetDraft) -> Result<Vec<String>> {
    let Some(prompts) = &draft.prompts else { return db.entry_locks(id) };
    let locks: Vec<_> = prompts.items.iter().filter(|it| it.locked).map(|it| it.identifier.clone()).collect();
    presets::check_locks(locks.len()).map(|()| locks)
}

pub fn prompts(preset: &Preset, locks: &[String]) -> Vec<PromptForm> {
    let with_lock = |prompt: PromptForm| PromptForm { locked: locks.contains(&prompt.identifier), ..prompt };
    preset.prompt_forms().into_iter().map(with_lock).collect()
}

fn apply(preset: &mut Preset, draft: &PresetDraft) -> Result<()> {
    preset.apply(draft).map_err(|error| KIND.refusal(error))
}

fn set_locks(db: &Db, id: &str, locks: &[String]) -> Result<()> {
    for identifier in db.entry_locks(id)?.iter().chain(locks) {
        db.set_entry_lock(id, identifier, locks.contains(identifier))?;
    }
    Ok(())
}

fn form(db: &Db, stored: &Stored<Preset>) -> Result<PresetForm> {
    let Stored { identity, document: preset, .. } = stored;
    let form = PresetForm {
        id: identity.id.clone(),
        name: preset.name(),
        settings: Some(preset.settings_form()),
        prompts: prompts(preset, &db.entry_locks(&identity.id)?),
        ..PresetForm::default()
    };
    Ok(PresetForm { revision: revision_of(&form), diagnostics: stored.view().diagnostics, ..form })
}
