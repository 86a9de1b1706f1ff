//! The requests that read or change one session without running a turn.

use tavernd::api::update_message_request::Edit;
use tavernd::api::*;

use super::catalog::page_size;
use super::{Entry, Turns, find, history, info, joined, overlay};
use crate::error::{Code, Result};
use crate::store::Db;

pub fn get(db: &Db, request: GetSessionRequest) -> Result<GetSessionResponse> {
    Ok(GetSessionResponse { session: Some(info(db, &find(db, &request.session_id)?)?) })
}

pub fn rename(db: &Db, request: RenameSessionRequest) -> Result<RenameSessionResponse> {
    super::rename(db, &find(db, &request.session_id)?, &request.title)?;
    Ok(RenameSessionResponse { session: Some(info(db, &find(db, &request.session_id)?)?) })
}

pub fn history_page(turns: &Turns, request: &GetHistoryRequest) -> Result<GetHistoryResponse> {
    turns.store.read(|db| {
        let mut entries = joined(history(db, &find(db, &request.session_id)?)?);
        if let Some(before) = request.before {
            let missing = || Code::MessageNotFound.error("`before` must be the seq of a message of this session");
            entries.truncate(entries.iter().position(|entry| entry.seq == before).ok_or_else(missing)?);
        }
        let start = entries.len().saturating_sub(page_size(request.page_size) as usize);
        let messages = entries.drain(start..).map(Entry::into_chat).collect();
        Ok(GetHistoryResponse { messages, has_more: start > 0, greeting: None })
    })
}

pub fn update_message(turns: &Turns, request: UpdateMessageRequest) -> Result<UpdateMessageResponse> {
    let UpdateMessageRequest { session_id, seq, edit, hidden } = request;
    let message = turns.store.write(|db| {
        let session = find(db, &session_id)?;
        match &edit {
            Some(Edit::Text(text)) => overlay::edit(db, &session, seq, Some(text))?,
            Some(Edit::Restore(true)) => overlay::edit(db, &session, seq, None)?,
            Some(Edit::Restore(false)) | None => {}
        }
        hidden.map_or(Ok(()), |hidden| overlay::hide(db, &session, seq, hidden))?;
        Ok(joined(overlay::with_continuations(db, &session, seq)?).into_iter().next())
    })?;
    turns.touch(&session_id);
    Ok(UpdateMessageResponse { message: message.map(Entry::into_chat) })
}

pub fn note(db: &Db, request: GetAuthorsNoteRequest) -> Result<GetAuthorsNoteResponse> {
    Ok(GetAuthorsNoteResponse { note: Some(overlay::note(db, &find(db, &request.session_id)?)?) })
}

pub fn set_note(db: &Db, request: SetAuthorsNoteRequest) -> Result<SetAuthorsNoteResponse> {
    let session = find(db, &request.session_id)?;
    overlay::set_note(db, &session, &request.note.unwrap_or_default())?;
    Ok(SetAuthorsNoteResponse { note: Some(overlay::note(db, &session)?) })
}
