//! Moving about in what has been played. None of this calls the model or loses a variant.

use std::sync::Arc;

use tavernd::api::{ChooseVariantRequest, RollBackPlaythroughRequest, SetDisplayOverrideRequest, Story};

use super::{meanwhile, open, place, tree, view};
use crate::error::{Code, Result};
use crate::session;
use crate::store::{Chat, Db, Variant};
use crate::turn::Turns;

pub fn choose_variant(turns: &Arc<Turns>, request: ChooseVariantRequest) -> Result<Story> {
    go(turns, &request.playthrough_id, |db, chat| {
        let chosen = db.variant(chat.key, &request.variant_id)?;
        let chosen = chosen.ok_or_else(|| Code::TurnNotFound.error("the playthrough has no variant with this id"))?;
        let (end, session_id) = tree::destination(db, chat, chosen)?;
        tree::move_head(db, chat, &end, &session_id)?;
        open::own_head(db, chat)?;
        place::catch_up(db, chat)
    })
}

/// Rolling back to the last turn sets aside a message that got no reply.
pub fn roll_back(turns: &Arc<Turns>, request: RollBackPlaythroughRequest) -> Result<Story> {
    go(turns, &request.playthrough_id, |db, chat| {
        let last = tree::on_path(db, chat, Some(&request.node_id))?;
        let branch = session::fork(db, &open::head(db, chat)?, last.last_seq, Some(chat.key))?;
        tree::move_head(db, chat, &last, &branch.id)
    })
}

fn go(turns: &Arc<Turns>, chat_id: &str, step: impl FnOnce(&Db, &mut Chat) -> Result<()>) -> Result<Story> {
    let head_id = open::write_idle(&turns.store, chat_id, |db, chat| {
        meanwhile::keep(turns, db, chat, |chat| step(db, chat))?;
        Ok(chat.head_id().map(str::to_owned))
    })?;
    head_id.iter().for_each(|id| turns.wake(id));
    view::last_page(turns, chat_id)
}

pub fn set_display_override(turns: &Arc<Turns>, request: SetDisplayOverrideRequest) -> Result<()> {
    open::write(&turns.store, &request.playthrough_id, |db, chat| {
        let variant = tree::on_path(db, chat, Some(&request.node_id))?;
        tree::change(db, chat, Variant { display: request.text, ..variant })
    })
}
