//! The routes that read records: v3, and the v1 traces.

use prost::Message;
use tavernd::api::list_traces_response::Storage;
use tavernd::api::*;

use super::detail;
use super::sections::SOURCE_MAPPING;
use crate::error::{Code, Result};
use crate::ids;
use crate::store::Db;

const MAX_RECORD_BYTES: i64 = 16 << 20;
const MAX_TRACES: usize = 128;

/// How much of the records is kept.
#[derive(Clone, Copy)]
pub struct Limits {
    pub total_bytes: i64,
}

impl Limits {
    pub(super) fn admit(self, row: &AssemblyRow, content: &AssemblyContent) -> bool {
        (row.encoded_len() + content.encoded_len()) as i64 <= self.record_bytes()
    }

    fn record_bytes(self) -> i64 {
        self.total_bytes.min(MAX_RECORD_BYTES)
    }

    fn storage(self) -> Option<AssemblyStorage> {
        Some(AssemblyStorage {
            kind: "bounded-assembly-references".to_owned(),
            max_records: None,
            max_record_bytes: self.record_bytes(),
            max_total_bytes: self.total_bytes,
        })
    }
}

pub fn capabilities(limits: Limits) -> GetAssemblyCapabilitiesResponse {
    GetAssemblyCapabilitiesResponse {
        api_version: 3,
        contract: "prompt-trace-primitives".to_owned(),
        source_mapping: SOURCE_MAPPING.to_owned(),
        historical_assemblies: true,
        composer_registry: false,
        official_sections: true,
        arbitrary_message_depth: true,
        storage: limits.storage(),
    }
}

pub fn list(db: &Db, limits: Limits, session_id: String) -> Result<ListAssembliesResponse> {
    check_id(&session_id)?;
    Ok(ListAssembliesResponse { records: db.record_rows(&session_id)?, session_id, storage: limits.storage() })
}

pub fn get(db: &Db, request: GetAssemblyRequest) -> Result<GetAssemblyResponse> {
    check_id(&request.session_id)?;
    let found = db.record(&request.session_id, &request.record_id)?;
    let (row, content) = found.ok_or_else(|| Code::AssemblyNotFound.error("the session has no such record"))?;
    Ok(GetAssemblyResponse { record: Some(detail::verified(db, row.head.unwrap_or_default(), content)) })
}

pub fn traces(db: &Db, limits: Limits, session_id: String) -> Result<ListTracesResponse> {
    check_id(&session_id)?;
    let mut records = Vec::new();
    for head in db.record_rows(&session_id)?.into_iter().rev().flat_map(|row| row.head) {
        let audit = db.record(&session_id, &head.id)?.and_then(|(_, content)| content?.audit);
        records.extend(audit.map(|trace| Trace { status: detail::trace_status(&head), ..trace }));
        if records.len() == MAX_TRACES {
            break;
        }
    }
    records.reverse();
    let storage = Storage {
        kind: "plugin-bounded-json".to_owned(),
        max_sessions: None,
        max_records_per_session: MAX_TRACES as u32,
        max_record_bytes: limits.record_bytes(),
        max_total_bytes: limits.total_bytes,
        persisted_bytes: db.record_bytes()?,
    };
    let authority = "The session's log is the authority; a trace only describes how a request was assembled.";
    Ok(ListTracesResponse { session_id, records, storage: Some(storage), authority: authority.to_owned() })
}

pub fn check_id(session_id: &str) -> Result<()> {
    if ids::is_session_id(session_id) {
        return Ok(());
    }
    Err(Code::PromptSessionInvalid.error(format!("a session id must be {}", ids::SESSION_ID_RULE)))
}
