//! Writing assembly records: one prompt event for a request, and one record for each attempt to send it.

use std::borrow::Cow;

use gateway::ToJson;
use serde::Deserialize;
use serde_json::value::RawValue;
use tavernd::api::prompt_reference::Range;
use tavernd::api::trace::Authority;
use tavernd::api::{
    AssemblyContent, AssemblyHead, AssemblyRow, AssemblyStatus, ContentStatus, Delivery, FailureReference,
    PromptReference, SessionReference, SystemMessageReference,
};

use super::sections::{self, SOURCE_MAPPING};
use super::{Limits, Subject, lore, trace};
use crate::error::{Code, Error, Result};
use crate::model::{Call, Connection};
use crate::prompt::{Assembly, Role};
use crate::store::{Db, FORMAT_VERSION, Hash, Prompt, Session};
use crate::{clock, ids, text};

pub const ATTEMPT_EVENT: &str = "assistant/attempt";
pub const END_EVENT: &str = "turn/end";

/// A request as it is about to be sent.
pub struct Sending<'a> {
    pub subject: &'a Subject,
    pub assembly: &'a Assembly,
    pub connection: &'a Connection,
    pub call: &'a Call,
    pub turn: u32,
    pub start_seq: i64,
    /// Of the turn's own message.
    pub typed_seq: Option<i64>,
    /// How many messages stand before that one.
    pub history: usize,
}

/// What all the attempts at one request have in common.
pub struct Recording {
    turn: u32,
    prompt: Prompt,
    head: AssemblyHead,
    content: AssemblyContent,
}

impl Recording {
    /// Does the hashing, so that it need not happen inside a transaction.
    pub fn new(sending: &Sending) -> Result<Self> {
        let Sending { subject, assembly, connection, .. } = sending;
        let mut sections = sections::describe(assembly);
        let hashes = sections.iter().flat_map(|section| &section.measure).map(|measure| hex::decode(&measure.hash));
        let prompt = Prompt { id: ids::uuid(), sections: hashes.collect::<Result<_, _>>().map_err(Error::internal)? };
        let reference = PromptReference {
            kind: "system-message".to_owned(),
            event_type: "prompt".to_owned(),
            message_id: prompt.id.clone(),
            message_hash: prompt_hash(&prompt),
            ..PromptReference::default()
        };
        let layout = sections::layout(assembly, sending.typed_seq);
        let mut message_hashes = vec![None; layout.slots.len()];
        let mut hash_of = |message: usize| -> String {
            message_hashes[message]
                .get_or_insert_with(|| text::sha256(&assembly.request.messages[message].content))
                .clone()
        };
        for section in &mut sections {
            let units = section.measure.as_ref().map_or(0, |measure| measure.utf16_units);
            let range = Some(Range { start_utf16: section.offset_utf16, end_utf16: section.offset_utf16 + units });
            let text_hash = hash_of(section.message_index as usize);
            section.reference = Some(PromptReference { text_hash, range, ..reference.clone() });
        }
        let system = (0..).zip(&assembly.request.messages).filter(|(_, message)| message.role == Role::System);
        let (system_hashes, system_message_refs): (Vec<_>, _) = system
            .map(|(index, _)| {
                let found = PromptReference { text_hash: hash_of(index), ..reference.clone() };
                let hash = found.text_hash.clone();
                (hash, SystemMessageReference { reference: layout.slots[index].seqs.is_empty().then_some(found) })
            })
            .unzip();
        let summary = trace::summary(subject, &sections::profile(assembly));
        let verified = was_sent_as_assembled(assembly, sending.call);
        let whole = system_hashes.iter().position(|hash| *hash == summary.system_fingerprint);
        let head = AssemblyHead {
            status: AssemblyStatus::RequestObserved.into(),
            content_status: ContentStatus::ReferenceOnly.into(),
            source_mapping: Some(SOURCE_MAPPING.to_owned()),
            capture_stage: Some("tavern-waterfall-return".to_owned()),
            selection: Some(subject.selection.clone()),
            assembly_hash: Some(summary.system_fingerprint.clone()),
            delivery: Some(Delivery {
                stage: "llm/stream".to_owned(),
                session_version: FORMAT_VERSION,
                system_hashes,
                assembly_verified: verified,
                history_verified: verified,
                system_message_index: whole.map(|index| index as u32),
                provider: connection.id.clone(),
                model: connection.model.clone(),
                ..Delivery::default()
            }),
            system_message_refs,
            ..AssemblyHead::default()
        };
        let authority = Authority {
            kind: "dsh-request-header".to_owned(),
            header_fingerprint: reference.message_hash,
            system_fingerprint: summary.system_fingerprint.clone(),
            config_fingerprint: text::sha256(subject.call_config.to_json()),
            tavern_profile_present: !sections.is_empty(),
            tavern_call_config_applied: subject.preset.is_some(),
            ..Authority::default()
        };
        let activation = lore::activation(assembly, sending.history, Some(sending.start_seq));
        let mut audit = trace::describe(subject, assembly, summary, activation);
        audit.authority = Some(authority);
        let content = AssemblyContent { sections, contexts: Vec::new(), layout: Some(layout), audit: Some(audit) };
        Ok(Self { turn: sending.turn, prompt, head, content })
    }

    /// Appends the prompt event, and stores the bodies that no earlier request has had.
    pub fn log(&mut self, db: &Db, session: &Session, assembly: &Assembly) -> Result<()> {
        for (hash, section) in self.prompt.sections.iter().zip(&assembly.sections) {
            let hash = Hash::try_from(hash.as_slice()).map_err(Error::internal)?;
            db.put_prompt_body(session.key, &hash, sections::text(assembly, section))?;
        }
        let seq = db.append(session.key, &self.prompt)?;
        let of_sections = self.content.sections.iter_mut().flat_map(|section| &mut section.reference);
        let of_messages = self.head.system_message_refs.iter_mut().flat_map(|message| &mut message.reference);
        of_sections.chain(of_messages).for_each(|reference| reference.event_seq = seq);
        if let Some(authority) = self.content.audit.as_mut().and_then(|audit| audit.authority.as_mut()) {
            authority.header_event_seq = seq;
        }
        Ok(())
    }

    /// Records that the request is being sent, and returns the record's id.
    pub fn attempt(&mut self, db: &Db, limits: Limits, session: &Session, attempt: u32) -> Result<String> {
        let cut = db.next_seq(session.key)? - 1;
        let mut head = identified(self.head.clone(), session, self.turn, attempt);
        head.session_ref = Some(session_reference(session, cut));
        head.delivery.get_or_insert_default().log_cut_seq = cut;
        let audit = self.content.audit.get_or_insert_default();
        audit.id = format!("{}:{}:{attempt}", head.turn, head.step);
        (audit.capture_id, audit.session_id) = (head.id.clone(), session.id.clone());
        (audit.turn, audit.step, audit.attempt) = (head.turn, head.step, attempt);
        (audit.recorded_at, audit.updated_at) = (head.recorded_at, head.recorded_at);
        audit.authority.get_or_insert_default().header_reused = attempt > 1;

        let id = head.id.clone();
        let section_count = self.content.sections.len() as u32;
        let mut row = AssemblyRow { head: Some(head), section_count, legacy_capture_id: Some(id.clone()) };
        let fits = limits.admit(&row, &self.content);
        if !fits {
            let bare = AssemblyHead {
                id: id.clone(),
                status: self.head.status,
                content_status: ContentStatus::OmittedSizeLimit.into(),
                ..AssemblyHead::default()
            };
            row = AssemblyRow { head: Some(identified(bare, session, self.turn, attempt)), section_count: 0, ..row };
        }
        dispensable(db.add_record(&row, fits.then_some(&self.content), limits.total_bytes))?;
        Ok(id)
    }
}

/// Points a record at the event that tells why its attempt failed.
pub fn attempt_failed(db: &Db, session: &Session, record_id: &str, seq: i64, event: &impl ToJson) -> Result<()> {
    dispensable(db.record(&session.id, record_id).and_then(|record| {
        // A small limit may have evicted it already.
        let Some((mut row, _)) = record else { return Ok(()) };
        point_at_failure(row.head.get_or_insert_default(), session, ATTEMPT_EVENT, seq, event);
        db.update_record_row(&session.id, record_id, &row)
    }))
}

/// Records a turn that ended at `seq` before it had a request.
pub fn assembly_failed(
    db: &Db,
    limits: Limits,
    session: &Session,
    seq: i64,
    end: &tavernd::api::TurnEnd,
) -> Result<()> {
    let head = AssemblyHead {
        status: AssemblyStatus::Failed.into(),
        content_status: ContentStatus::AssemblyUnavailable.into(),
        ..AssemblyHead::default()
    };
    let mut head = identified(head, session, end.turn, 1);
    point_at_failure(&mut head, session, END_EVENT, seq, end);
    dispensable(db.add_record(&AssemblyRow { head: Some(head), ..AssemblyRow::default() }, None, limits.total_bytes))
}

/// A turn goes on without its record. It cannot on a full disk, which undoes its own writes as well.
fn dispensable(written: Result<()>) -> Result<()> {
    match written {
        Err(error) if error.code != Code::StorageFull => {
            tracing::warn!("an assembly record was not kept");
            Ok(())
        }
        other => other,
    }
}

pub fn prompt_hash(prompt: &Prompt) -> String {
    text::sha256(prompt.sections.concat())
}

fn identified(head: AssemblyHead, session: &Session, turn: u32, attempt: u32) -> AssemblyHead {
    AssemblyHead {
        schema_version: 4,
        id: if head.id.is_empty() { ids::uuid() } else { head.id },
        session_id: session.id.clone(),
        recorded_at: clock::now(),
        turn,
        step: 1,
        attempt,
        body_storage: "official-session".to_owned(),
        ..head
    }
}

fn point_at_failure(head: &mut AssemblyHead, session: &Session, event_type: &str, seq: i64, event: &impl ToJson) {
    head.set_failure_status(ContentStatus::ReferenceOnly);
    head.failure_ref = Some(FailureReference {
        event_seq: seq,
        event_type: event_type.to_owned(),
        event_hash: text::sha256(event.to_json()),
        session_ref: Some(session_reference(session, seq)),
    });
}

fn session_reference(session: &Session, cut: i64) -> SessionReference {
    SessionReference {
        session_id: session.id.clone(),
        session_format_version: FORMAT_VERSION,
        session_created_at: session.created_at,
        log_cut_seq: cut,
    }
}

/// Reads the sections back out of the bytes. A protocol that regroups messages, as Anthropic's does, fails this.
fn was_sent_as_assembled(assembly: &Assembly, call: &Call) -> bool {
    #[derive(Deserialize)]
    struct Body<'a> {
        #[serde(borrow)]
        messages: Vec<Sent<'a>>,
    }
    #[derive(Deserialize)]
    struct Sent<'a> {
        #[serde(borrow)]
        content: &'a RawValue,
    }
    let Ok(body) = serde_json::from_slice::<Body>(call.body()) else { return false };
    assembly.sections.chunk_by(|a, b| a.message == b.message).all(|group| {
        let sent = body.messages.get(group[0].message);
        let sent = sent.and_then(|sent| serde_json::from_str::<Cow<str>>(sent.content.get()).ok()).unwrap_or_default();
        group.iter().all(|section| sent.get(section.range.clone()) == Some(sections::text(assembly, section)))
    })
}
