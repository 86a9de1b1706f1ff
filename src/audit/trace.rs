//! The v1 view of a record, cut to the sizes that its clients expect.

use gateway::ToJson;
use tavernd::api::lore_uid::Value;
use tavernd::api::trace::{self, Bindings, Resources};
use tavernd::api::{BookDecisions, EntryDecision, LoreActivation, Trace, TracedResource};

use super::{Subject, lore};
use crate::prompt::Assembly;
use crate::text;

pub const PROFILE_SECTION: &str = "pmp-dsh-tavern:profile";
pub const PROFILE_ORDER: u32 = 10;

const MAX_LISTED_BOOKS: usize = 32;
const MAX_BOOKS: usize = 16;
const MAX_DECISIONS: usize = 128;
const MAX_KEYS: usize = 16;
const MAX_DIAGNOSTICS: usize = 64;

/// `profile` is all the injected text.
pub fn summary(subject: &Subject, profile: &str) -> trace::Assembly {
    let system_fingerprint = text::sha256(profile);
    trace::Assembly {
        fingerprint: text::sha256(format!("{system_fingerprint}{}", subject.call_config.to_json())),
        profile_section: PROFILE_SECTION.to_owned(),
        profile_order: PROFILE_ORDER,
        system_prompt_mode: subject.system_prompt_mode.into(),
        system_characters: text::units(profile) as u32,
        system_fingerprint,
        call_config: Some(subject.call_config.clone()),
    }
}

/// All that is the same for every attempt.
pub fn describe(subject: &Subject, assembly: &Assembly, summary: trace::Assembly, activation: LoreActivation) -> Trace {
    let named = |id: &str, name: &str| {
        clipped_resource(TracedResource { id: id.to_owned(), name: name.to_owned(), ..TracedResource::default() })
    };
    let books = lore::books(subject, assembly).map(|(book, report)| clipped_resource(lore::resource(book, report)));
    let mut diagnostics = lore::diagnostics(assembly);
    // Warnings first, so that remarks cannot crowd them out.
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity == "info");
    diagnostics.truncate(MAX_DIAGNOSTICS);
    for diagnostic in &mut diagnostics {
        clip(&mut diagnostic.message, 320);
        diagnostic.entry_id.iter_mut().for_each(|id| clip(id, 120));
    }
    Trace {
        schema_version: 1,
        assembly: Some(summary),
        selection: Some(Bindings {
            preset_id: subject.selection.preset_id.clone(),
            character_card_id: subject.selection.character_card_id.clone(),
            user_profile_id: subject.selection.user_id.clone(),
            world_book_ids: subject.books_in_play.effective(),
        }),
        world_book_selection: Some(lore::selection(&subject.books_in_play)),
        resources: Some(Resources {
            preset: subject.preset.as_ref().map(|preset| named(&preset.id, &preset.name)),
            character_card: subject.card.as_ref().map(|card| named(&card.id, &card.name)),
            user_profile: subject.user.as_ref().map(|user| named(&user.id, &user.name)),
            world_books: books.take(MAX_LISTED_BOOKS).collect(),
        }),
        world_books: decisions(subject, assembly),
        activation: Some(activation),
        diagnostics,
        ..Trace::default()
    }
}

/// The included entries of every book are served before the rejected ones of any.
fn decisions(subject: &Subject, assembly: &Assembly) -> Vec<BookDecisions> {
    let books: Vec<_> = lore::books(subject, assembly).take(MAX_BOOKS).collect();
    let mut room = MAX_DECISIONS;
    let mut spare = room.saturating_sub(books.iter().map(|(_, report)| report.included()).sum());
    let mut decided = Vec::new();
    for (book, report) in books {
        let mut book = lore::decisions(assembly, book, report, room.min(report.included() + spare));
        room -= book.decisions.len();
        spare -= book.decisions.len().saturating_sub(report.included());
        book.resource = book.resource.map(clipped_resource);
        book.decisions.iter_mut().for_each(clip_decision);
        decided.push(book);
    }
    decided
}

fn clipped_resource(mut resource: TracedResource) -> TracedResource {
    clip(&mut resource.name, 200);
    resource
}

fn clip_decision(decision: &mut EntryDecision) {
    if let Some(uid) = decision.entry_id.as_mut().and_then(|uid| uid.value.as_mut()) {
        match uid {
            Value::Number(number) => *uid = Value::Text(number.to_string()),
            Value::Text(text) => clip(text, 120),
        }
    }
    clip(&mut decision.entry_name, 160);
    decision.group_name.iter_mut().for_each(|name| clip(name, 160));
    let EntryDecision { primary_keys, secondary_keys, primary_matches, secondary_matches, .. } = decision;
    for keys in [primary_keys, secondary_keys, primary_matches, secondary_matches] {
        keys.truncate(MAX_KEYS);
        keys.iter_mut().for_each(|key| clip(key, 160));
    }
}

fn clip(value: &mut String, units: usize) {
    let kept = text::cut(value, units).len();
    if kept < value.len() {
        value.replace_range(kept.., "…");
    }
}
