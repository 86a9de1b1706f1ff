//! New playthroughs. The sessions, the timeline and the catalog's row come into being together or not at all.

use tavernd::api::{ForkPlaythroughRequest, PlaythroughInfo, StartPlaythroughRequest, Story};

use super::listing;
use super::open::Open;
use super::view::Page;
use crate::app::App;
use crate::error::Result;
use crate::library::{self, selection};
use crate::play::document::{Playthrough, Timeline, Variant};
use crate::play::workspace::{Change, Loaded, Locked};
use crate::session::{self, FORMAT_VERSION};
use crate::store::Db;
use crate::{clock, ids};

/// A playthrough that is not in the catalog yet.
pub struct Draft {
    pub character_id: String,
    /// `None` for the next "Playthrough N" of this card.
    pub title: Option<String>,
    pub root_session_id: String,
    /// Its head's session must hold the whole active path.
    pub timeline: Timeline,
    /// Milliseconds since the epoch.
    pub played_at: i64,
}

/// Adds the playthroughs that `drafts` returns. Whatever that writes is in the same transaction.
pub fn create_all(locked: &Locked, drafts: impl FnOnce(&Db) -> Result<Vec<Draft>>) -> Result<Vec<PlaythroughInfo>> {
    let mut catalog = locked.root.catalog_or_empty()?;
    let mut numbers = catalog.document.last_numbers();
    locked.commit_with(|db| {
        let (mut change, mut created) = (Change::default(), Vec::new());
        for Draft { character_id, title, root_session_id, timeline, played_at } in drafts(db)? {
            let card = library::characters::summary(db, &character_id)?;
            let mut row = Playthrough::new(&character_id, format!("playthrough-{}", ids::uuid()))?;
            let number = *numbers.entry(character_id).and_modify(|number| *number += 1).or_insert(1);
            row.title = Some(title.unwrap_or_else(|| format!("Playthrough {number}")));
            row.last_opened_at = Some(clock::iso(played_at));
            row.set_character(&card.id, &card.name, card.sha256.as_deref());
            row.set_root(&root_session_id);
            row.set_number(number);
            created.push(listing::info(db, &row)?);
            // The timeline goes first, so that no reader finds a row without one.
            change.save(&Loaded::new(row.path.clone(), timeline))?;
            catalog.document.playthroughs.push(row);
        }
        change.save(&catalog)?;
        Ok((change, created))
    })
}

fn create(locked: &Locked, draft: impl FnOnce(&Db) -> Result<Draft>) -> Result<PlaythroughInfo> {
    Ok(create_all(locked, |db| Ok(vec![draft(db)?]))?.remove(0))
}

pub fn start(app: &App, request: StartPlaythroughRequest) -> Result<Story> {
    let title = request.title.as_deref().map(listing::check_title).transpose()?;
    // Asked first, so that a wrong id does not leave a new workspace behind.
    let card = app.store.read(|db| library::characters::summary(db, &request.character_id))?;
    let created = create(&app.workspace.lock_or_create()?, |db| {
        let root = session::create(db, None)?;
        session::rename(db, &root, &card.name)?;
        selection::select_character(db, &root.id, Some(&card.id), request.character.unwrap_or_default())?;
        selection::select_user(db, &root.id, request.user_id.as_deref())?;
        selection::select_world_books(db, &root.id, request.world_book_ids)?;
        if let Some(preset_id) = &request.preset_id {
            selection::select_preset(db, Some(&root.id), Some(preset_id))?;
        }
        let (timeline, played_at) = (Timeline::default(), clock::now());
        Ok(Draft { character_id: card.id, title, root_session_id: root.id, timeline, played_at })
    })?;
    Open::new(app, &created.id)?.view(Page::LAST)
}

/// Every variant of the copy names the one new session. With the source's sessions in it, choosing a variant would
/// let two playthroughs write to one session.
pub fn fork(app: &App, request: ForkPlaythroughRequest) -> Result<Story> {
    let title = request.title.as_deref().map(listing::check_title).transpose()?;
    let source = Open::new(app, &request.playthrough_id)?;
    let path = source.path_through(request.node_id.as_deref())?;
    let created = create(&source.locked, |db| {
        let root = session::fork(db, &source.head(db)?, path[path.len() - 1].variant.end_event_id.cast_signed())?;
        let mut timeline = Timeline::default();
        let mut head = None;
        for step in &path {
            let copy = Variant::new(&root.id, FORMAT_VERSION, step.variant.start_event_id, step.variant.end_event_id);
            let added = timeline.add_turn(head.as_ref(), copy);
            if let Some(node) = timeline.node_mut(&added.node_id) {
                node.display_override = Some(step.node.display_override.clone().flatten());
            }
            head = Some(added);
        }
        timeline.head = head;
        let (character_id, played_at) = (source.row.character_id(), clock::now());
        Ok(Draft { character_id, title, root_session_id: root.id, timeline, played_at })
    })?;
    drop(source);
    Open::new(app, &created.id)?.view(Page::LAST)
}
