//! Lore decisions and diagnostics, in the API's terms.

use tavernd::api::book_decisions::Budget;
use tavernd::api::{
    AssemblyDiagnostic, BookDecisions, BookSelection, EntryDecision, LoreActivation, LorePosition, LoreUid,
    TracedResource,
};

use super::{BookStamp, Subject};
use crate::library::links::BooksInPlay;
use crate::prompt::{Assembly, BookReport, Decision, Diagnostic};

/// The books with their reports, in the order in which the legacy APIs list them.
pub fn books<'a>(
    subject: &'a Subject,
    assembly: &'a Assembly,
) -> impl Iterator<Item = (&'a BookStamp, &'a BookReport)> {
    let report = |id: &str| assembly.lore.books.iter().find(|report| report.book.id() == id);
    subject.books.iter().filter_map(move |book| Some((book, report(&book.stamp.id)?)))
}

pub fn resource(book: &BookStamp, report: &BookReport) -> TracedResource {
    TracedResource {
        id: book.stamp.id.clone(),
        name: book.stamp.name.clone(),
        kind: Some(book.kind.into()),
        format: Some(book.format.into()),
        entry_count: Some(report.book.entries().len() as u32),
        matched_entry_count: Some(report.included() as u32),
    }
}

/// The first `limit` decisions of a book.
pub fn decisions(assembly: &Assembly, book: &BookStamp, report: &BookReport, limit: usize) -> BookDecisions {
    let lore = &assembly.lore;
    BookDecisions {
        resource: Some(resource(book, report)),
        budget: Some(Budget {
            limit: lore.budget,
            used: report.used(),
            remaining: lore.budget.saturating_sub(lore.used),
        }),
        decisions: report.decisions().take(limit).map(|found| decision(&book.stamp.id, &found)).collect(),
        scan_depth: Some(lore.scan_depth as u32),
        rest_unmatched: false,
    }
}

pub fn all_decisions(subject: &Subject, assembly: &Assembly) -> Vec<BookDecisions> {
    books(subject, assembly).map(|(book, report)| decisions(assembly, book, report, usize::MAX)).collect()
}

fn decision(book_id: &str, decision: &Decision) -> EntryDecision {
    let (entry, included) = (decision.entry, decision.reason.included());
    let owned = |keys: &[&str]| keys.iter().map(|&key| key.to_owned()).collect();
    let applied = match entry.position {
        LorePosition::BeforeCharacterDefinition => "before".to_owned(),
        LorePosition::AfterCharacterDefinition => "after".to_owned(),
        other => other.as_str_name().trim_start_matches("LORE_POSITION_").to_lowercase(),
    };
    EntryDecision {
        resource_id: book_id.to_owned(),
        entry_id: Some(LoreUid { value: Some(entry.uid()) }),
        entry_name: entry.name.clone(),
        decision: if included { "included" } else { "rejected" }.to_owned(),
        reason: decision.reason.code().to_owned(),
        primary_keys: entry.keys.clone(),
        secondary_keys: entry.secondary_keys.clone(),
        primary_matches: owned(&decision.primary_matches),
        secondary_matches: owned(&decision.secondary_matches),
        secondary_logic: entry.logic.into(),
        group_name: Some(entry.group.clone()).filter(|group| !group.is_empty()),
        group_weight: entry.group_weight,
        group_override: entry.group_override,
        probability: entry.probability,
        probability_roll: decision.roll,
        token_cost: decision.tokens,
        requested_position: entry.position.into(),
        applied_position: included.then_some(applied),
        approximate_position: false,
        scan_depth: entry.scan_depth.map(|depth| depth as u32),
        set_off_by: decision.set_off_by.clone(),
    }
}

pub fn selection(books: &BooksInPlay) -> BookSelection {
    BookSelection {
        explicit_ids: books.session.clone(),
        user_bound_ids: books.user.clone(),
        preset_bound_ids: books.preset.clone(),
        character_bound_ids: books.character.clone(),
        global_ids: books.global.clone(),
        effective_ids: books.effective(),
        duplicate_ids: books.duplicates(),
        order: "session-explicit-then-user-then-preset-then-character".to_owned(),
    }
}

/// `history` counts the messages before the turn's own.
pub fn activation(assembly: &Assembly, history: usize, start_seq: Option<i64>) -> LoreActivation {
    let pending = u32::from(assembly.typed.is_some());
    LoreActivation {
        kind: if pending > 0 { "durable-plus-pending-input" } else { "durable-history-only" }.to_owned(),
        durable_message_count: history as u32,
        pending_message_count: pending,
        included_pending_message_count: pending,
        scanned_message_count: assembly.lore.scanned_messages as u32,
        scanned_characters: assembly.lore.scanned_characters as u32,
        claim_event_seqs: start_seq.into_iter().collect(),
        ..LoreActivation::default()
    }
}

pub fn diagnostics(assembly: &Assembly) -> Vec<AssemblyDiagnostic> {
    assembly.diagnostics.iter().map(diagnostic).collect()
}

pub fn diagnostic(diagnostic: &Diagnostic) -> AssemblyDiagnostic {
    AssemblyDiagnostic {
        code: diagnostic.kind.code().to_owned(),
        severity: diagnostic.kind.severity().to_owned(),
        message: diagnostic.message.clone(),
        resource_id: diagnostic.resource_id.clone(),
        entry_id: diagnostic.subject.clone(),
    }
}
