//! Reading and correcting the state that a card's scripts keep on the active branch.

use std::sync::Arc;

use serde_json::Value;
use tavernd::api::*;

use super::{messages, open};
use crate::error::{Code, Result};
use crate::script::{Cause, Change, State, Step};
use crate::session::state;
use crate::text;
use crate::turn::Turns;

const MAX_REASON: usize = 500;

pub fn get(turns: &Arc<Turns>, request: GetPlaythroughStateRequest) -> Result<GetPlaythroughStateResponse> {
    let state = open::read(&turns.store, &request.playthrough_id, |db, chat| {
        let Some(id) = &request.message_id else {
            return turns.preparer.script_state(db, &open::head(db, chat)?, i64::MAX);
        };
        let (session, seq) = messages::locate(db, chat, id)?;
        turns.preparer.script_state(db, &session, state::end_of_message(db, &session, seq)?)
    })?;
    Ok(GetPlaythroughStateResponse { state: state.stat_data().map(Json::from), steps: steps(state) })
}

pub fn set(turns: &Arc<Turns>, request: SetPlaythroughStateRequest) -> Result<SetPlaythroughStateResponse> {
    let given = serde_json::from_str(&request.state.unwrap_or_default().text).ok().filter(Value::is_object);
    let given = given.ok_or_else(|| Code::InvalidRequest.error("state must be a JSON object"))?;
    if text::units(&request.reason) > MAX_REASON {
        return Err(Code::InvalidRequest.error(format!("a reason may have at most {MAX_REASON} characters")));
    }
    let head = open::write_idle(&turns.store, &request.playthrough_id, open::own_head)?;
    let state = turns.correct_state(&head, given, &request.reason)?;
    Ok(SetPlaythroughStateResponse { state: state.stat_data().map(Json::from) })
}

/// For after the active branch has changed, or lost a message: its state may have missed an edit.
pub(super) fn keep_reworked(turns: &Turns, chat_id: &str) -> Result<()> {
    let head = open::read(&turns.store, chat_id, |_, chat| Ok(chat.head_id().map(str::to_owned)))?;
    head.map_or(Ok(()), |id| turns.keep_reworked_state(&id))
}

fn steps(state: State) -> Vec<StateStep> {
    let step = |Step { cause, message, changes }| {
        let cause = match cause {
            Cause::Greeting => StateCause::Greeting,
            Cause::User => StateCause::User,
            Cause::Reply => StateCause::Reply,
            Cause::Template => StateCause::Template,
            Cause::Correction => StateCause::Correction,
        };
        let changes = changes.into_iter().map(change).collect();
        StateStep { cause: cause.into(), message_index: message as u32, changes }
    };
    state.steps.into_values().map(step).collect()
}

fn change(Change { path, before, after, reason, problem }: Change) -> StateChange {
    let (before, after) = (before.as_ref().map(Json::from), after.as_ref().map(Json::from));
    StateChange { path, before, after, reason, skipped: Some(problem).filter(|problem| !problem.is_empty()) }
}
