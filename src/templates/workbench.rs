//! Presets as editors see them: whole documents, their locks and packages, and each session's binding.
//!
//! These are the library's presets and selections, not copies. A write names the revision that it was based on, and
//! advances it by exactly one however much it touches.

use std::collections::{BTreeMap, HashSet};

use tavernd::api::*;

use super::draft::{self, refused};
use super::{Registry, package, select};
use crate::error::{Code, Result};
use crate::formats::{self, Document};
use crate::library::{self, Kind, presets, selection};
use crate::store::Db;
use crate::text;

/// Every branch of a session takes a copy of its options.
const MAX_OPTIONS_BYTES: usize = 1 << 20;

pub fn get(db: &Db, request: GetWorkbenchRequest) -> Result<GetWorkbenchResponse> {
    let presets = db.summaries::<PresetSummary>(Kind::Preset)?.into_iter().map(|PresetSummary { id, name, .. }| {
        let preset = presets::load(db, &id)?.document.json().clone();
        let share_package = db.preset_package(&id)?.map(|text| Json { text });
        Ok(WorkbenchPreset { id, name, preset: Some(preset.into()), share_package })
    });
    let mut locks: BTreeMap<_, TextList> = BTreeMap::new();
    for (preset_id, identifier) in db.all_entry_locks()? {
        locks.entry(preset_id).or_default().items.push(identifier);
    }
    Ok(GetWorkbenchResponse {
        revision: presets::revision(db)?,
        presets: presets.collect::<Result<_>>()?,
        selected_preset_id: selection::without_session(db)?.preset_id,
        binding: Some(binding(db, &request.session_id)?.unwrap_or_default()),
        s_preset_editor: Some(EntryLocks { locks }),
        startup_error: None,
    })
}

pub fn select_template(db: &Db, registry: &Registry, request: SelectTemplateRequest) -> Result<SelectTemplateResponse> {
    select::apply(&registry.catalog(), &db.entry_locks(request.preset_id())?, request)
}

/// Like [`select_template`], for a draft that has its own locks.
pub fn select_in_draft(
    registry: &Registry,
    locks: &[String],
    request: SelectTemplateRequest,
) -> Result<SelectTemplateResponse> {
    select::apply(&registry.catalog(), locks, request)
}

pub fn save(db: &Db, request: SavePresetRequest) -> Result<SavePresetResponse> {
    let name = Some(request.name.as_str()).filter(|name| !text::is_blank(name));
    let (id, revision) = at_revision(db, request.revision, || {
        let preset = draft::parse(request.preset.as_ref(), name)?;
        let id = if exists(db, request.id())? {
            replace(db, request.id(), preset, name.is_some())?
        } else {
            add(db, preset)?
        };
        put_to_use(db, &id, &request.session_id)?;
        Ok(id)
    })?;
    let stored = StoredPreset { id, revision, binding: binding(db, &request.session_id)?, ..StoredPreset::default() };
    Ok(SavePresetResponse { stored: Some(stored) })
}

pub fn import(db: &Db, request: ImportPackageRequest) -> Result<ImportPackageResponse> {
    let (id, revision) = at_revision(db, request.revision, || {
        let document = formats::Json::try_from(&request.document.unwrap_or_default());
        let document = document.map_err(|error| refused(error.to_string()))?;
        let contents = package::open(document.value())?;
        let name = contents.as_ref().and_then(|contents| contents.name.as_deref()).unwrap_or(&request.name);
        let preset = contents.as_ref().map_or(document.value(), |contents| contents.preset);
        let id = add(db, draft::parse(Some(&preset.into()), Some(name))?)?;
        if contents.is_some() {
            db.put_preset_package(&id, document.as_str())?;
        }
        put_to_use(db, &id, &request.session_id)?;
        Ok(id)
    })?;
    let stored = StoredPreset { id, revision, binding: binding(db, &request.session_id)?, ..StoredPreset::default() };
    Ok(ImportPackageResponse { stored: Some(stored) })
}

pub fn export(db: &Db, request: ExportPackageRequest) -> Result<ExportPackageResponse> {
    check_revision(db, request.revision)?;
    let stored_name = db.resource_name(Kind::Preset, request.id())?;
    let name = Some(request.name.clone()).filter(|name| !text::is_blank(name)).or(stored_name);
    let preset = match &request.preset {
        None if request.id.is_some() => presets::load(db, request.id())?.document,
        given => draft::parse(given.as_ref(), None)?,
    };
    let original = db.preset_package(request.id())?.and_then(|text| formats::Json::parse(&text).ok());
    let package = package::wrap(original, &name.unwrap_or_else(|| preset.name()), preset.json());
    Ok(ExportPackageResponse { package: Some(formats::preset::without_secrets(package.value()).into()) })
}

pub fn choose(db: &Db, request: ChoosePresetRequest) -> Result<ChoosePresetResponse> {
    let ((), revision) = at_revision(db, request.revision, || put_to_use(db, &request.id, &request.session_id))?;
    Ok(ChoosePresetResponse { id: request.id, revision, binding: binding(db, &request.session_id)? })
}

pub fn discard(db: &Db, request: DiscardPresetRequest) -> Result<DiscardPresetResponse> {
    let ((), revision) = at_revision(db, request.revision, || {
        if !exists(db, &request.id)? {
            return Err(Code::PresetNotFound.error("there is no preset with that id"));
        }
        let was_global = selection::without_session(db)?.preset_id.as_ref() == Some(&request.id);
        presets::delete(db, &request.id)?;
        match db.summaries::<PresetSummary>(Kind::Preset)?.first() {
            Some(oldest) if was_global => put_to_use(db, &oldest.id, ""),
            _ => Ok(()),
        }
    })?;
    Ok(DiscardPresetResponse { id: selection::without_session(db)?.preset_id, revision })
}

pub fn bind(db: &Db, request: BindPresetRequest) -> Result<BindPresetResponse> {
    let PresetBinding { enabled, options, .. } = request.binding.unwrap_or_default();
    let (session_id, options) = (&request.session_id, options.unwrap_or_default());
    let ((), revision) = at_revision(db, request.revision, || {
        check_session(db, session_id)?;
        if enabled && options.preset_id.is_none() {
            return Err(refused("an enabled binding needs a presetId"));
        }
        let texts = options.values.iter().chain(&options.markers);
        if texts.map(|(name, text)| name.len() + text.len()).sum::<usize>() > MAX_OPTIONS_BYTES {
            return Err(Code::RequestTooLarge.error("a binding's values and markers may be at most 1 MiB together"));
        }
        selection::select_preset(db, Some(session_id), options.preset_id.as_deref().filter(|_| enabled))?;
        selection::put(db, session_id, &Selection { preset_options: Some(options), ..selection::get(db, session_id)? })
    })?;
    Ok(BindPresetResponse { revision, ok: true })
}

pub fn lock(db: &Db, request: LockEntryRequest) -> Result<LockEntryResponse> {
    let LockEntryRequest { revision, preset_id, identifier, locked } = request;
    let (locks, revision) = at_revision(db, revision, || {
        if preset_id.is_empty() || identifier.is_empty() {
            return Err(refused("presetId and identifier are required"));
        }
        db.set_entry_lock(&preset_id, &identifier, locked)?;
        let locks = db.entry_locks(&preset_id)?;
        presets::check_locks(locks.len())?;
        Ok(locks)
    })?;
    Ok(LockEntryResponse { revision, locks })
}

pub fn check_session(db: &Db, session_id: &str) -> Result<()> {
    let missing = || Code::PlaySessionNotFound.error("sessionId must name a session that exists");
    db.session(session_id)?.map(drop).ok_or_else(missing)
}

fn check_revision(db: &Db, revision: u64) -> Result<()> {
    let current = presets::revision(db)?;
    if revision != current {
        let message = format!("the presets have changed since revision {revision} (now {current}); read them again");
        return Err(Code::PresetRevisionStale.error(message));
    }
    Ok(())
}

/// Runs `write` if `revision` is the current one. Returns its result, and the revision afterwards.
fn at_revision<T>(db: &Db, revision: u64, write: impl FnOnce() -> Result<T>) -> Result<(T, u64)> {
    check_revision(db, revision)?;
    let result = write()?;
    presets::set_revision(db, revision + 1)?;
    Ok((result, revision + 1))
}

fn exists(db: &Db, id: &str) -> Result<bool> {
    Ok(library::stamp(db, Kind::Preset, id)?.is_some())
}

fn add(db: &Db, preset: formats::Preset) -> Result<String> {
    Ok(presets::put(db, &presets::new(preset))?.id)
}

fn replace(db: &Db, id: &str, preset: formats::Preset, rename: bool) -> Result<String> {
    let defined: HashSet<_> = preset.prompts(None).into_iter().map(|entry| entry.identifier).collect();
    let listed: HashSet<_> = preset.order(None).into_iter().map(|item| item.identifier).collect();
    for gone in db.entry_locks(id)?.iter().filter(|locked| !defined.contains(*locked) && !listed.contains(*locked)) {
        db.set_entry_lock(id, gone, false)?;
    }
    let stored = presets::change(db, id, |stored| {
        if rename {
            stored.document.notes.name = preset.name();
        }
        stored.document.replace(preset.json().clone()).map_err(|error| refused(error.to_string()))
    })?;
    Ok(stored.identity.id)
}

/// Makes a preset the global one and, unless `session_id` is empty, that session's.
fn put_to_use(db: &Db, id: &str, session_id: &str) -> Result<()> {
    selection::select_preset(db, None, Some(id))?;
    if session_id.is_empty() {
        return Ok(());
    }
    check_session(db, session_id)?;
    // An editor saves as the user types, also in the middle of a turn, when choosing a preset would be refused.
    if selection::get(db, session_id)?.preset_id.as_deref() != Some(id) {
        selection::select_preset(db, Some(session_id), Some(id))?;
    }
    Ok(())
}

/// `None` when no session is named.
fn binding(db: &Db, session_id: &str) -> Result<Option<PresetBinding>> {
    if session_id.is_empty() {
        return Ok(None);
    }
    let Selection { preset_id, preset_options, .. } = selection::get(db, session_id)?;
    let enabled = preset_id.is_some();
    let options = match preset_options {
        Some(options) if options.preset_id == preset_id => Some(options),
        Some(options) if !enabled && exists(db, options.preset_id())? => Some(options),
        // The order was named for another preset.
        Some(options) => Some(PresetOptions { preset_id, character_id: None, ..options }),
        None => enabled.then(|| PresetOptions { preset_id, ..PresetOptions::default() }),
    };
    Ok(Some(PresetBinding { enabled, options, inherited: enabled && db.selection(session_id)?.is_none() }))
}
