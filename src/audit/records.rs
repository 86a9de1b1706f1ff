//! Reading a past request, and how much of the records is kept.

use tavernd::api::{GetSentRequestResponse, SentMessage};

use super::parts::{self, Part};
use super::stored::{Content, Record};
use super::wire;
use crate::error::{Code, Error, Result};
use crate::ids;
use crate::store::{Db, Nodes, Session};

const MAX_RECORD_BYTES: i64 = 16 << 20;

/// How much of the records is kept.
#[derive(Clone, Copy)]
pub struct Limits {
    pub total_bytes: i64,
}

impl Limits {
    pub fn record_bytes(self) -> i64 {
        self.total_bytes.min(MAX_RECORD_BYTES)
    }
}

/// A request as it was sent. It is empty if its record does not hold it.
pub fn sent(db: &Db, session_id: &str, record_id: &str) -> Result<GetSentRequestResponse> {
    let content = match find(db, session_id, record_id)? {
        Some((_, record)) => Content::of(db, &record, &mut Nodes::default())?,
        None if db.schema8_record(session_id, record_id)?.is_some() => None,
        None => return Err(not_found()),
    };
    let Some(content) = content else { return Ok(GetSentRequestResponse::default()) };
    let (parts, wire) = (content.parts(), content.wire());
    let message = |parts: &[Part]| SentMessage {
        role: parts[0].place.role().to_owned(),
        name: parts[0].place.name.clone(),
        text: parts::joined(parts),
        deleted: parts.iter().any(|part| part.place.deleted),
    };
    let body = (!wire.is_empty()).then(|| String::from_utf8(wire::join(&wire, &parts)));
    let body = body.transpose().map_err(Error::internal)?;
    Ok(GetSentRequestResponse {
        messages: parts::messages(&parts).map(message).collect(),
        renderings: parts::renderings(&content.rendered()),
        body: body.map_or(Ok(None), |body| wire::with_pictures(db, &body))?,
    })
}

pub(super) fn find(db: &Db, session_id: &str, record_id: &str) -> Result<Option<(Session, Record)>> {
    let Some(session) = db.session(session_id)? else { return Ok(None) };
    Ok(db.record(session.key, record_id)?.map(|record| (session, record)))
}

pub(super) fn not_found() -> Error {
    Code::AssemblyNotFound.error("the session has no such record")
}

pub fn check_id(session_id: &str) -> Result<()> {
    if ids::is_session_id(session_id) {
        return Ok(());
    }
    Err(Code::PromptSessionInvalid.error(format!("a session id must be {}", ids::SESSION_ID_RULE)))
}
