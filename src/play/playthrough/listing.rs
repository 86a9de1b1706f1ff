//! The catalog's rows: finding, renaming and archiving them. No timeline is read.

use tavernd::api::{
    CharacterSummary, ListPlaythroughsRequest, ListPlaythroughsResponse, PlaythroughInfo, UpdatePlaythroughRequest,
};

use super::open;
use crate::error::{Code, Result};
use crate::library::Kind;
use crate::play::document::Playthrough;
use crate::play::workspace::Workspace;
use crate::store::Db;
use crate::{clock, text};

const TITLE_LIMIT: usize = 200;

pub fn list(workspace: &Workspace, request: ListPlaythroughsRequest) -> Result<ListPlaythroughsResponse> {
    if !workspace.describe()?.selected {
        return Ok(ListPlaythroughsResponse::default());
    }
    let rows = workspace.root()?.catalog_or_empty()?.document.playthroughs;
    let mut found =
        workspace.store().read(|db| rows.iter().rev().map(|row| info(db, row)).collect::<Result<Vec<_>>>())?;
    let query = request.query.to_lowercase();
    found.retain(|info| {
        let names = format!("{} {}", info.title, info.character_name).to_lowercase();
        info.archived_at.is_some() == request.archived
            && (request.character_id.is_empty() || request.character_id == info.character_id)
            && query.split_whitespace().all(|word| names.contains(word))
    });
    found.sort_by(|a, b| b.last_opened_at.cmp(&a.last_opened_at));
    let limit = if request.limit == 0 { found.len() } else { request.limit as usize };
    Ok(ListPlaythroughsResponse {
        total: found.len() as u32,
        playthroughs: found.into_iter().skip(request.offset as usize).take(limit).collect(),
    })
}

pub fn update(workspace: &Workspace, request: UpdatePlaythroughRequest) -> Result<PlaythroughInfo> {
    let locked = open::lock(workspace)?;
    let mut catalog = locked.root.catalog_or_empty()?;
    let row = catalog.document.get(&request.playthrough_id)?;
    if let Some(title) = &request.title {
        row.title = Some(check_title(title)?);
    }
    if let Some(archived) = request.archived {
        row.set_archived_at(archived.then(|| row.archived_at().unwrap_or_else(|| clock::iso(clock::now()))));
    }
    let info = locked.store.read(|db| info(db, row))?;
    locked.save(&mut catalog)?;
    Ok(info)
}

pub fn info(db: &Db, row: &Playthrough) -> Result<PlaythroughInfo> {
    let character_id = row.character_id();
    let card = db.summary::<CharacterSummary>(Kind::Character, &character_id)?;
    Ok(PlaythroughInfo {
        id: row.id.clone(),
        title: row.title.clone().unwrap_or_else(|| row.id.clone()),
        character_id,
        character_has_picture: card.as_ref().is_some_and(|card| card.has_picture),
        character_name: card.map(|card| card.name).or_else(|| row.character_name()).unwrap_or_default(),
        last_opened_at: row.last_opened_at.clone(),
        archived_at: row.archived_at(),
        path: row.path.to_string(),
    })
}

pub fn check_title(title: &str) -> Result<String> {
    Some(text::trim(title))
        .filter(|title| (1..=TITLE_LIMIT).contains(&text::units(title)))
        .map(str::to_owned)
        .ok_or_else(|| Code::InvalidRequest.error(format!("a title must have 1 to {TITLE_LIMIT} characters")))
}
