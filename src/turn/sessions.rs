//! The requests that read or change one session without running a turn.

use std::sync::Arc;

use tavernd::api::update_message_request::Edit;
use tavernd::api::*;

use super::inputs::Inputs;
use super::{Prepared, Question, Text, Turns, lines, prepare};
use crate::error::{Code, Result};
use crate::session::{self, Entry, Session, edits, find, info, joined, state};
use crate::store::Db;
use crate::{audit, blocking, paging, prompt, script};

pub fn start(db: &Db, _: StartSessionRequest) -> Result<StartSessionResponse> {
    Ok(StartSessionResponse { session: Some(info(db, &session::create(db, None)?)?) })
}

pub fn get(db: &Db, request: GetSessionRequest) -> Result<GetSessionResponse> {
    Ok(GetSessionResponse { session: Some(info(db, &find(db, &request.session_id)?)?) })
}

pub fn rename(db: &Db, request: RenameSessionRequest) -> Result<RenameSessionResponse> {
    session::rename(db, &find(db, &request.session_id)?, &request.title)?;
    Ok(RenameSessionResponse { session: Some(info(db, &find(db, &request.session_id)?)?) })
}

pub fn history_page(turns: &Turns, request: &GetHistoryRequest) -> Result<GetHistoryResponse> {
    turns.store.read(|db| {
        let session = find(db, &request.session_id)?;
        let (size, mut found) = (paging::size(request.page_size) as usize, 0);
        let mut entries = session::tail(db, &session, |entry| {
            found += usize::from(!entry.message.continues && request.before.is_none_or(|before| entry.seq() < before));
            found > size
        })?;
        let entries = &mut entries.entries;
        let total = entries.len();
        if let Some(before) = request.before {
            let missing = || Code::MessageNotFound.error("`before` must be the seq of a message of this session");
            entries.truncate(entries.iter().position(|entry| entry.seq() == before).ok_or_else(missing)?);
        }
        let start = entries.len().saturating_sub(size);
        let display = turns.preparer.display(db, &session)?;
        Ok(GetHistoryResponse {
            messages: display.messages(db, entries.drain(start..).zip((0..total - start).rev()).collect()),
            has_more: start > 0,
            greeting: if start == 0 { display.greeting(total) } else { None },
        })
    })
}

pub fn update_message(turns: &Turns, request: UpdateMessageRequest) -> Result<UpdateMessageResponse> {
    let UpdateMessageRequest { session_id, seq, edit, hidden } = request;
    let text = match edit {
        Some(Edit::Text(text)) => Some(Some(text)),
        Some(Edit::Restore(restore)) => restore.then_some(None),
        None => None,
    };
    let message = edit_message(turns, |db| Ok((find(db, &session_id)?, seq)), text, hidden)?;
    Ok(UpdateMessageResponse { message })
}

/// `locate` gives a session that holds the message, and its seq. A `text` of `Some(None)` restores the original.
pub fn edit_message(
    turns: &Turns,
    locate: impl Fn(&Db) -> Result<(Session, i64)>,
    text: Option<Option<String>>,
    hidden: Option<bool>,
) -> Result<Option<ChatMessage>> {
    // An edit goes through the scripts that ask to run on edits, and through macros.
    let stored = |text: String| -> Result<String> {
        let (inputs, edited) = turns.store.read(|db| {
            let (session, seq) = locate(db)?;
            let edited = edits::with_continuations(db, &session, seq)?.swap_remove(0);
            let mut inputs = Inputs::of(&turns.preparer, db, &session)?;
            if let Some(author) = edited.message.author_id.as_deref().filter(|_| edited.is_reply()) {
                inputs.seat(&turns.preparer, db, Some(author))?;
            }
            if script::has_tags(&text) {
                inputs.load_books(&turns.preparer, db)?;
            }
            Ok((inputs, lines::unlogged(&edited.message)))
        })?;
        Ok(inputs.with_chat(&turns.preparer.memo, |chat| {
            prompt::stored_edit(chat, prompt::ChatMessage { text: &text, ..edited.borrowed() })
        }))
    };
    let text = text.map(|text| text.map(stored).transpose()).transpose()?;
    let is_edit = text.is_some();
    let (session, message) = turns.store.write(|db| {
        let (session, seq) = locate(db)?;
        text.map_or(Ok(()), |text| edits::edit(db, &session, seq, text.as_deref()))?;
        hidden.map_or(Ok(()), |hidden| edits::hide(db, &session, seq, hidden))?;
        let message = joined(edits::with_continuations(db, &session, seq)?).into_iter().next();
        Ok((session, message.map(Entry::into_chat)))
    })?;
    if is_edit {
        turns.keep_reworked_state(&session.id)?;
    }
    Ok(message)
}

pub async fn preview(
    turns: &Arc<Turns>,
    request: PreviewTurnRequest,
    speaker: Option<String>,
) -> Result<PreviewTurnResponse> {
    let session = turns.read(&request.session_id, |_, session| Ok(session)).await?;
    let (trigger, text) = (prepare::trigger(request.trigger()), Text::Draft(request.text));
    preview_of(turns, Question { session_id: Some(session.id), trigger, text, speaker, ..Question::default() }).await
}

pub async fn preview_of(turns: &Arc<Turns>, question: Question) -> Result<PreviewTurnResponse> {
    let Prepared { inputs, assembly, call, .. } = turns.prepare(question).await?;
    let (speaker, store) = (inputs.speaker().map(str::to_owned), turns.store.clone());
    blocking::run(move || {
        let shared_start = inputs.session.as_ref().map_or(Ok(None), |session| {
            store.read(|db| audit::shared_start(db, session, &assembly, &inputs.setup.model.name))
        })?;
        Ok(PreviewTurnResponse {
            speaker,
            shared_start,
            ..audit::views::preview(&inputs.subject, assembly, call.as_ref())
        })
    })
    .await
}

pub fn display_reply(turns: &Turns, request: &DisplayReplyRequest) -> Result<DisplayReplyResponse> {
    let display = turns.store.read(|db| turns.preparer.display(db, &find(db, &request.session_id)?))?;
    Ok(DisplayReplyResponse { text: display.reply(&request.text) })
}

pub fn variables(db: &Db, request: GetVariablesRequest) -> Result<GetVariablesResponse> {
    Ok(GetVariablesResponse { variables: state::to_texts(state::load(db, &find(db, &request.session_id)?)?.variables) })
}

pub fn set_variables(db: &Db, request: SetVariablesRequest) -> Result<SetVariablesResponse> {
    state::set_variables(db, &find(db, &request.session_id)?, state::from_texts(request.variables.clone()))?;
    Ok(SetVariablesResponse { variables: request.variables })
}

pub fn note(db: &Db, request: GetAuthorsNoteRequest) -> Result<GetAuthorsNoteResponse> {
    Ok(GetAuthorsNoteResponse { note: Some(edits::note(db, &find(db, &request.session_id)?.holder())?) })
}

pub fn set_note(db: &Db, request: SetAuthorsNoteRequest) -> Result<SetAuthorsNoteResponse> {
    let session = find(db, &request.session_id)?;
    edits::set_note(db, &session.holder(), &request.note.unwrap_or_default())?;
    Ok(SetAuthorsNoteResponse { note: Some(edits::note(db, &session.holder())?) })
}
