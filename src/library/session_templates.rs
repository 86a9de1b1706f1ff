//! Session templates, and copying a configuration from a template or a session onto another session.
//!
//! A template is a snapshot, so it outlives what it names. Reading one says what has gone, and applying it then fails.

use tavernd::api::{
    CharacterSummary, ConfigurationContents, ConfigurationDiagnostic, ConfigurationMode, ConfigurationResource,
    ConfigurationSource, ListSessionTemplatesResponse, PreviewConfigurationResponse, Selection, SessionTemplate,
    SessionTemplateListing, UpdateSessionTemplateRequest,
};

use super::{presets, selection};
use crate::error::{Code, Result};
use crate::store::{Db, Kind};
use crate::{clock, ids, text};

const KIND: Kind = Kind::SessionTemplate;
const SELECTED: &str = "selected-session-template";
const MAX_NAME: usize = 120;

pub fn list(db: &Db) -> Result<ListSessionTemplatesResponse> {
    let mut templates: Vec<SessionTemplate> = db.summaries(KIND)?;
    templates.sort_by(|a, b| a.created_at.cmp(&b.created_at));
    let templates = templates.into_iter().map(|template| listing(db, template)).collect::<Result<_>>()?;
    Ok(ListSessionTemplatesResponse { selected_id: db.setting(SELECTED)?, templates })
}

pub fn get(db: &Db, id: &str) -> Result<SessionTemplateListing> {
    listing(db, KIND.summary(db, id)?)
}

/// Takes a snapshot of a session, and selects it.
pub fn create(db: &Db, name: String, source_session_id: &str) -> Result<SessionTemplate> {
    let selection = Some(selection::requested(db, KIND, Some(source_session_id))?);
    let now = clock::iso(clock::now());
    let template =
        put(db, SessionTemplate { id: ids::uuid(), name, selection, created_at: now.clone(), updated_at: now })?;
    db.put_setting(SELECTED, &template.id)?;
    Ok(template)
}

pub fn update(db: &Db, request: UpdateSessionTemplateRequest) -> Result<SessionTemplateListing> {
    let mut template: SessionTemplate = KIND.summary(db, &request.template_id)?;
    if let Some(name) = request.name {
        template.name = name;
    }
    if let Some(session_id) = &request.source_session_id {
        template.selection = Some(selection::requested(db, KIND, Some(session_id))?);
    }
    template.updated_at = clock::iso(clock::now());
    listing(db, put(db, template)?)
}

/// Stores a valid template under its id, in place of any that has it.
pub fn put(db: &Db, mut template: SessionTemplate) -> Result<SessionTemplate> {
    KIND.check_id(&template.id)?;
    template.name = text::trim(&template.name).to_owned();
    if !(1..=MAX_NAME).contains(&text::units(&template.name)) {
        return Err(KIND.invalid(format!("a template's name must be 1 to {MAX_NAME} characters")));
    }
    db.put_resource(KIND, &template.id, &template.name, &template)?;
    Ok(template)
}

pub fn delete(db: &Db, id: &str) -> Result<()> {
    KIND.require(db, id)?;
    if db.setting::<String>(SELECTED)?.as_deref() == Some(id) {
        db.delete_setting(SELECTED)?;
    }
    db.delete_resource(KIND, id)
}

/// Remembers which template a client offers first. tavernd applies none by itself.
pub fn select(db: &Db, id: Option<&str>) -> Result<Option<SessionTemplate>> {
    let template: Option<SessionTemplate> = id.map(|id| KIND.summary(db, id)).transpose()?;
    match &template {
        Some(template) => db.put_setting(SELECTED, &template.id)?,
        None => db.delete_setting(SELECTED)?,
    }
    Ok(template)
}

pub fn preview(db: &Db, source: Option<&ConfigurationSource>) -> Result<PreviewConfigurationResponse> {
    let selection = selection_of(db, source)?;
    let (contents, diagnostics) = inspect(db, &selection)?;
    let available = diagnostics.is_empty();
    Ok(PreviewConfigurationResponse { selection: Some(selection), contents: Some(contents), diagnostics, available })
}

/// Replaces a session's whole selection. Whether its playthroughs allow the card is for the caller to check.
pub fn apply(db: &Db, session_id: &str, selection: &Selection) -> Result<()> {
    KIND.check_session_id(session_id)?;
    let (_, diagnostics) = inspect(db, selection)?;
    if !diagnostics.is_empty() {
        let message = "the configuration names resources that are missing or have changed; see its diagnostics";
        return Err(Code::SessionConfigurationUnavailable.error(message).with_detail("diagnostics", &diagnostics));
    }
    selection::check_idle(db, session_id, Code::CharacterAgentRunning)?;
    if selection::get(db, session_id)?.preset_id != selection.preset_id {
        presets::advance_revision(db)?;
    }
    selection::put(db, session_id, selection)
}

pub fn selection_of(db: &Db, source: Option<&ConfigurationSource>) -> Result<Selection> {
    match source.map(|source| (source.mode(), source)) {
        Some((ConfigurationMode::Current, source)) => selection::requested(db, KIND, Some(&source.session_id)),
        Some((ConfigurationMode::Template, source)) => {
            Ok(KIND.summary::<SessionTemplate>(db, &source.template_id)?.selection.unwrap_or_default())
        }
        _ => {
            Err(KIND.invalid("source must have the mode \"current\" and a sessionId, or \"template\" and a templateId"))
        }
    }
}

fn listing(db: &Db, template: SessionTemplate) -> Result<SessionTemplateListing> {
    let (contents, diagnostics) = inspect(db, template.selection.as_ref().unwrap_or(&Selection::default()))?;
    Ok(SessionTemplateListing { template: Some(template), contents: Some(contents), diagnostics })
}

/// What a selection names, and what keeps it from being applied.
fn inspect(db: &Db, selection: &Selection) -> Result<(ConfigurationContents, Vec<ConfigurationDiagnostic>)> {
    let options = selection.character.unwrap_or_default();
    let mut diagnostics = Vec::new();
    let mut look_up = |kind: Kind, field: &str, code: &str, id: &String| -> Result<_> {
        let name = db.resource_name(kind, id)?;
        let card: Option<CharacterSummary> = if kind == Kind::Character { db.summary(kind, id)? } else { None };
        let fault = match (&name, card) {
            (None, _) => Some("no longer exists"),
            (_, Some(card)) if !selection::has_greeting(&card, options) => Some("no longer has the chosen greeting"),
            _ => None,
        };
        diagnostics.extend(fault.map(|fault| ConfigurationDiagnostic {
            code: format!("SESSION_CONFIGURATION_{code}"),
            field: field.to_owned(),
            resource_id: id.clone(),
            message: format!("the {} {id} {fault}", kind.noun()),
        }));
        Ok(ConfigurationResource { id: id.clone(), missing: name.is_none(), name: name.unwrap_or_else(|| id.clone()) })
    };
    let mut one =
        |kind, field, code, id: &Option<String>| id.as_ref().map(|id| look_up(kind, field, code, id)).transpose();
    let preset = one(Kind::Preset, "presetId", "PRESET_MISSING", &selection.preset_id)?;
    let character_card =
        one(Kind::Character, "characterCardId", "CHARACTER_MISSING_OR_INVALID", &selection.character_card_id)?;
    let user = one(Kind::User, "userId", "USER_MISSING", &selection.user_id)?;
    let books =
        selection.world_book_ids.iter().map(|id| look_up(Kind::WorldBook, "worldBookIds", "WORLD_BOOK_MISSING", id));
    let world_books = books.collect::<Result<_>>()?;
    Ok((ConfigurationContents { preset, character_card, user, world_books, character: Some(options) }, diagnostics))
}
