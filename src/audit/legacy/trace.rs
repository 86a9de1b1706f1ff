//! The v1 shape of a record.

use gateway::ToJson;
use tavernd::api::book_decisions::Budget;
use tavernd::api::trace::{self, Authority, Bindings, Resources};
use tavernd::api::{BookDecisions, CallConfig, EntryDecision, Trace, TracedResource};

use crate::audit::findings::MAX_DECIDED_BOOKS;
use crate::audit::parts::Part;
use crate::audit::stored::{Content, LoreUse, Record};
use crate::store::Session;
use crate::text;

pub const PROFILE_SECTION: &str = "pmp-dsh-tavern:profile";
pub const PROFILE_ORDER: u32 = 10;

/// All the injected text, which the legacy APIs hash as one.
pub fn profile(parts: &[Part]) -> String {
    parts.iter().filter(|part| part.is_section()).map(|part| part.text).collect::<Vec<_>>().join("\n\n")
}

pub fn summary(system_prompt_mode: i32, call_config: &CallConfig, parts: &[Part]) -> trace::Assembly {
    let profile = profile(parts);
    let system_fingerprint = text::sha256(&profile);
    trace::Assembly {
        fingerprint: text::sha256(format!("{system_fingerprint}{}", call_config.to_json())),
        profile_section: PROFILE_SECTION.to_owned(),
        profile_order: PROFILE_ORDER,
        system_prompt_mode,
        system_characters: text::units(&profile) as u32,
        system_fingerprint,
        call_config: Some(call_config.clone()),
    }
}

pub fn status(failed: bool) -> String {
    if failed { "request-error" } else { "header-observed" }.to_owned()
}

pub fn describe(session: &Session, record: &Record, content: &Content) -> Option<Trace> {
    let (head, setup, parts) = (&record.head, content.setup(), content.parts());
    let request = head.request.as_ref()?;
    let (lore, selection, call_config) = (request.lore.as_ref()?, setup.selection?, setup.call_config?);
    let summary = summary(setup.system_prompt_mode, &call_config, &parts);
    let authority = Authority {
        kind: "dsh-request-header".to_owned(),
        header_event_seq: request.prompt_seq,
        header_reason: None,
        header_reused: head.attempt > 1,
        header_fingerprint: hex::encode(&request.prompt_digest),
        system_fingerprint: summary.system_fingerprint.clone(),
        config_fingerprint: text::sha256(call_config.to_json()),
        tavern_profile_present: parts.iter().any(Part::is_section),
        tavern_call_config_applied: setup.preset.is_some(),
    };
    let mut books = setup.books;
    books.iter_mut().zip(&lore.books).for_each(|(book, used)| book.matched_entry_count = Some(used.included));
    Some(Trace {
        schema_version: 1,
        id: format!("{}:{}:{}", head.turn, head.step, head.attempt),
        capture_id: record.id.clone(),
        session_id: session.id.clone(),
        turn: head.turn,
        step: head.step,
        attempt: head.attempt,
        recorded_at: head.recorded_at,
        updated_at: head.recorded_at,
        status: status(head.failure.is_some()),
        assembly: Some(summary),
        selection: Some(Bindings {
            preset_id: selection.preset_id,
            character_card_id: selection.character_card_id,
            user_profile_id: selection.user_id,
            world_book_ids: setup.books_in_play.as_ref()?.effective_ids.clone(),
        }),
        world_book_selection: setup.books_in_play,
        world_books: by_book(&books, lore, content.decisions()),
        resources: Some(Resources {
            preset: setup.preset,
            character_card: setup.card,
            user_profile: setup.persona,
            world_books: books,
        }),
        activation: request.activation.clone(),
        diagnostics: content.diagnostics(),
        authority: Some(authority),
        ..Trace::default()
    })
}

fn by_book(books: &[TracedResource], lore: &LoreUse, mut decisions: Vec<EntryDecision>) -> Vec<BookDecisions> {
    let rolled = decisions.iter_mut().filter_map(|decision| decision.probability_roll.as_mut());
    rolled.zip(&lore.rolls).for_each(|(roll, kept)| *roll = *kept);
    let mut decisions = decisions.into_iter();
    let books = books.iter().zip(&lore.books).take(MAX_DECIDED_BOOKS).map(|(book, used)| BookDecisions {
        resource: Some(book.clone()),
        budget: Some(Budget {
            limit: lore.budget,
            used: used.tokens,
            remaining: lore.budget.saturating_sub(lore.tokens),
        }),
        decisions: decisions.by_ref().take(used.decisions as usize).collect(),
        scan_depth: lore.scan_depth,
        rest_unmatched: used.rest_unmatched,
    });
    books.collect()
}
