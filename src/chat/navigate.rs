//! Moving about in what has been played. None of this calls the model or loses a variant.

use std::sync::Arc;

use tavernd::api::{ChooseVariantRequest, RollBackPlaythroughRequest, SetDisplayOverrideRequest, Story};

use super::{open, place, state, tree, view};
use crate::error::{Code, Result};
use crate::session;
use crate::store::Variant;
use crate::turn::Turns;

pub fn choose_variant(turns: &Arc<Turns>, request: ChooseVariantRequest) -> Result<Story> {
    open::write_idle(&turns.store, &request.playthrough_id, |db, chat| {
        let chosen = db.variant(chat.key, &request.variant_id)?;
        let chosen = chosen.ok_or_else(|| Code::TurnNotFound.error("the playthrough has no variant with this id"))?;
        let (end, session_id) = tree::destination(db, chat, chosen)?;
        tree::move_head(db, chat, &end, &session_id)?;
        open::own_head(db, chat)?;
        place::catch_up(db, chat)
    })?;
    state::keep_reworked(turns, &request.playthrough_id)?;
    view::last_page(turns, &request.playthrough_id)
}

/// Rolling back to the last turn sets aside a message that got no reply.
pub fn roll_back(turns: &Arc<Turns>, request: RollBackPlaythroughRequest) -> Result<Story> {
    open::write_idle(&turns.store, &request.playthrough_id, |db, chat| {
        let last = tree::on_path(db, chat, Some(&request.node_id))?;
        let branch = session::fork(db, &open::head(db, chat)?, last.last_seq, Some(chat.key))?;
        tree::move_head(db, chat, &last, &branch.id)
    })?;
    state::keep_reworked(turns, &request.playthrough_id)?;
    view::last_page(turns, &request.playthrough_id)
}

pub fn set_display_override(turns: &Arc<Turns>, request: SetDisplayOverrideRequest) -> Result<()> {
    open::write(&turns.store, &request.playthrough_id, |db, chat| {
        let variant = tree::on_path(db, chat, Some(&request.node_id))?;
        tree::change(db, chat, Variant { display: request.text, ..variant })
    })
}
