//! A chat's records, for callers that know no session.

use std::sync::Arc;

use tavernd::api::*;

use super::{messages, open};
use crate::audit::{self, legacy};
use crate::error::{Code, Result};
use crate::paging;
use crate::turn::Turns;

pub fn list(turns: &Arc<Turns>, request: ListPlaythroughRecordsRequest) -> Result<ListPlaythroughRecordsResponse> {
    let (size, below) = (paging::size(request.page_size), paging::position(&request.page_token)?.unwrap_or(i64::MAX));
    open::read(&turns.store, &request.playthrough_id, |db, chat| {
        let found: Vec<(i64, audit::Record)> = match &request.message_id {
            None => db.records_of_chat(chat.key, below, size + 1)?,
            Some(id) => {
                let (session, seq) = messages::locate(db, chat, id)?;
                let Some(start) = db.event_below::<TurnStart>(session.key, seq)? else { return Ok(Default::default()) };
                let records: Vec<audit::Record> = db.records(start.owner)?;
                let is_wanted = |record: &audit::Record| record.head.turn == start.data.turn && record.key < below;
                // What a fork has copied was recorded by the chat that it came from.
                let is_own = db.session_by_key(start.owner)?.chat == Some(chat.key);
                records
                    .into_iter()
                    .rev()
                    .filter(|record| is_own && is_wanted(record))
                    .map(|it| (start.owner, it))
                    .collect()
            }
        };
        let (page, next_page_token) = paging::cut(found, size, |(_, record)| record.key);
        Ok(ListPlaythroughRecordsResponse { records: legacy::rows(db, &page)?, next_page_token })
    })
}

pub fn get(turns: &Arc<Turns>, request: GetPlaythroughRecordRequest) -> Result<GetPlaythroughRecordResponse> {
    open::read(&turns.store, &request.playthrough_id, |db, chat| {
        let session_id = db.session_of_record(chat.key, &request.record_id)?;
        let session_id =
            session_id.ok_or_else(|| Code::AssemblyNotFound.error("the playthrough has no such record"))?;
        let GetSentRequestResponse { messages, body, renderings } =
            audit::records::sent(db, &session_id, &request.record_id)?;
        let record = legacy::get(db, GetAssemblyRequest { session_id, record_id: request.record_id.clone() })?.record;
        Ok(GetPlaythroughRecordResponse { record, messages, body, renderings })
    })
}
