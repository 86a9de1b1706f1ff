//! Moving about in what has been played. None of this calls the model or loses a variant.

use tavernd::api::{
    CharacterOptions, ChooseGreetingRequest, ChooseVariantRequest, RollBackPlaythroughRequest,
    SetDisplayOverrideRequest, Story,
};

use super::open::Open;
use super::view::Page;
use crate::app::App;
use crate::error::{Code, Result};
use crate::library::selection;
use crate::session;

pub fn choose_greeting(app: &App, request: ChooseGreetingRequest) -> Result<Story> {
    let open = Open::idle(app, &request.playthrough_id)?;
    if open.timeline.document.head.is_some() {
        return Err(Code::PlaythroughBegun.error("the greeting has been answered; start another playthrough"));
    }
    app.store.write(|db| {
        let head = open.head(db)?;
        let options = selection::get(db, &head.id)?.character.unwrap_or_default();
        let options = CharacterOptions { greeting_index: Some(request.greeting_index), ..options };
        selection::select_character(db, &head.id, Some(&open.row.character_id()), options)?;
        session::set_greeting(db, &head, None)
    })?;
    open.locked.announce(&open.row.path);
    open.view(Page::LAST)
}

pub fn choose_variant(app: &App, request: ChooseVariantRequest) -> Result<Story> {
    let mut open = Open::idle(app, &request.playthrough_id)?;
    let head = open.timeline.document.destination(&request.variant_id);
    let head = head.ok_or_else(|| Code::TurnNotFound.error("the playthrough has no variant with this id"))?;
    open.swipe = None;
    app.store.write(|db| {
        session::find(db, &head.session_id)?;
        open.carry(db, &open.head_id(), &head.session_id, &head.variant_id)?;
        db.forget_awaited_reply(&open.key)
    })?;
    open.timeline.document.move_head(head);
    open.leave_later_turns()?;
    open.catch_up()?;
    open.save()?;
    open.view(Page::LAST)
}

/// Rolling back to the last turn sets aside a message that got no reply.
pub fn roll_back(app: &App, request: RollBackPlaythroughRequest) -> Result<Story> {
    let mut open = Open::idle(app, &request.playthrough_id)?;
    open.swipe = None;
    let path = open.path_through(Some(&request.node_id))?;
    let last = path[path.len() - 1];
    let branch = app.store.write(|db| {
        db.forget_awaited_reply(&open.key)?;
        open.branch(db, &open.head(db)?, Some(last.variant))
    })?;
    let head = last.head_in(&branch.id);
    open.timeline.document.move_head(head);
    open.save()?;
    open.view(Page::LAST)
}

pub fn set_display_override(app: &App, request: SetDisplayOverrideRequest) -> Result<()> {
    let mut open = Open::new(app, &request.playthrough_id)?;
    open.path_through(Some(&request.node_id))?;
    if let Some(node) = open.timeline.document.node_mut(&request.node_id) {
        node.display_override = Some(request.text);
    }
    open.save()
}
