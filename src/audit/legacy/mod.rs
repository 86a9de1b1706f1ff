//! Records as the v3 and v1 routes show them. Those of schema 8 were stored in that shape; the others are put into it.

mod active;
mod detail;
mod shape;
mod trace;

use tavernd::api::list_traces_response::Storage;
use tavernd::api::*;

pub use self::active::active;
use super::Limits;
use super::records::{self, check_id};
use super::sections::SOURCE_MAPPING;
use super::stored::{Content, Record};
use crate::error::Result;
use crate::store::{Db, Nodes};

const MAX_TRACES: usize = 128;

pub fn capabilities(limits: Limits) -> GetAssemblyCapabilitiesResponse {
    GetAssemblyCapabilitiesResponse {
        api_version: 3,
        contract: "prompt-trace-primitives".to_owned(),
        source_mapping: SOURCE_MAPPING.to_owned(),
        historical_assemblies: true,
        composer_registry: false,
        official_sections: true,
        arbitrary_message_depth: true,
        storage: Some(storage(limits)),
    }
}

fn storage(limits: Limits) -> AssemblyStorage {
    AssemblyStorage {
        kind: "bounded-assembly-references".to_owned(),
        max_records: None,
        max_record_bytes: limits.record_bytes(),
        max_total_bytes: limits.total_bytes,
    }
}

pub fn list(db: &Db, limits: Limits, session_id: String) -> Result<ListAssembliesResponse> {
    check_id(&session_id)?;
    let (mut records, mut read) = (db.schema8_rows(&session_id)?, Nodes::default());
    if let Some(session) = db.session(&session_id)? {
        for record in db.records(session.key)? {
            records.push(shape::row(&session, &record, Content::of(db, &record, &mut read)?.as_ref()));
        }
    }
    Ok(ListAssembliesResponse { records, session_id, storage: Some(storage(limits)) })
}

/// Each record comes with the key of its session.
pub fn rows(db: &Db, records: &[(i64, Record)]) -> Result<Vec<AssemblyRow>> {
    let mut read = Nodes::default();
    let row = |(session, record): &(i64, Record)| {
        Ok(shape::row(&db.session_by_key(*session)?, record, Content::of(db, record, &mut read)?.as_ref()))
    };
    records.iter().map(row).collect()
}

pub fn get(db: &Db, request: GetAssemblyRequest) -> Result<GetAssemblyResponse> {
    let GetAssemblyRequest { session_id, record_id } = request;
    check_id(&session_id)?;
    let Some((session, record)) = records::find(db, &session_id, &record_id)? else {
        let (row, content) = db.schema8_record(&session_id, &record_id)?.ok_or_else(records::not_found)?;
        return Ok(GetAssemblyResponse { record: Some(detail::verified(db, row.head.unwrap_or_default(), content)) });
    };
    let content = Content::of(db, &record, &mut Nodes::default())?;
    let head = shape::row(&session, &record, content.as_ref()).head.unwrap_or_default();
    let mut shown = detail::verified(db, head, content.and_then(|content| shape::content(&session, &record, &content)));
    if record.root.is_some() && shown.content.is_none() {
        shown.set_reference_error(ReferenceError::HashMismatch);
    }
    Ok(GetAssemblyResponse { record: Some(shown) })
}

pub fn traces(db: &Db, limits: Limits, session_id: String) -> Result<ListTracesResponse> {
    check_id(&session_id)?;
    let (mut records, mut read) = (Vec::new(), Nodes::default());
    if let Some(session) = db.session(&session_id)? {
        for record in db.records(session.key)?.iter().rev().filter(|record| record.root.is_some()).take(MAX_TRACES) {
            let content = Content::of(db, record, &mut read)?;
            records.extend(content.and_then(|content| trace::describe(&session, record, &content)));
        }
    }
    for head in db.schema8_rows(&session_id)?.into_iter().rev().flat_map(|row| row.head) {
        if records.len() == MAX_TRACES {
            break;
        }
        let audit = db.schema8_record(&session_id, &head.id)?.and_then(|(_, content)| content?.audit);
        records.extend(audit.map(|audit| Trace { status: trace::status(head.failure_ref.is_some()), ..audit }));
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
