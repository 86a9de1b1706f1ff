//! Accounts of an assembly that is not sent: a preview, and the v1 summary of a selection.

use tavernd::api::get_active_response::{Audit, Books, Composition, Profile};
use tavernd::api::{
    ActiveBook, ActiveResource, ActiveSetup, AssemblySection, BookKind, ContentStatus, GetActiveResponse,
    PreviewTurnResponse, Selection, active_setup,
};

use super::trace::{PROFILE_ORDER, PROFILE_SECTION};
use super::{BookStamp, Subject, lore, sections, trace};
use crate::library::Stamp;
use crate::model::Call;
use crate::prompt::{Assembly, BookReport};

pub fn preview(subject: &Subject, assembly: Assembly, call: Option<&Call>) -> PreviewTurnResponse {
    let with_text = sections::describe(&assembly).into_iter().zip(&assembly.sections).map(|(view, section)| {
        let text = Some(sections::text(&assembly, section).to_owned());
        AssemblySection { content_status: Some(ContentStatus::Available.into()), text, ..view }
    });
    PreviewTurnResponse {
        body: call.map(|call| String::from_utf8_lossy(call.body()).into_owned()),
        sections: with_text.collect(),
        layout: Some(sections::layout(&assembly, None)),
        world_books: lore::all_decisions(subject, &assembly),
        diagnostics: lore::diagnostics(&assembly),
        prefill: assembly.request.prefill,
        texts: assembly.request.messages.into_iter().map(|message| message.content).collect(),
    }
}

pub fn active(session_id: Option<String>, subject: &Subject, assembly: &Assembly) -> GetActiveResponse {
    let resource = |stamp: &Stamp| ActiveResource {
        id: stamp.id.clone(),
        name: stamp.name.clone(),
        updated_at: stamp.updated_at.clone(),
    };
    let books: Vec<_> =
        lore::books(subject, assembly).map(|(book, report)| active_book(subject, book, report)).collect();
    let active_lore_entries = books.iter().flat_map(|book| book.active_entry_ids.clone()).collect();
    let setup = ActiveSetup {
        session_selection: Some(subject.selection.clone()),
        selection: Some(Selection { world_book_ids: subject.books_in_play.effective(), ..subject.selection.clone() }),
        world_book_selection: Some(lore::selection(&subject.books_in_play)),
        resources: Some(active_setup::Resources {
            preset: subject.preset.as_ref().map(resource),
            character_card: subject.card.as_ref().map(resource),
            user: subject.user.clone(),
            world_books: books,
        }),
        diagnostics: lore::diagnostics(assembly),
    };
    let (config, summary) = (&subject.call_config, trace::summary(subject, &sections::profile(assembly)));
    let fields = [
        ("temperature", config.temperature.is_some()),
        ("maxTokens", config.max_tokens.is_some()),
        ("reasoningEffort", config.reasoning_effort.is_some()),
        ("stop", !config.stop.is_empty()),
    ];
    let audit = Audit {
        schema_version: 1,
        session_id,
        setup: Some(setup.clone()),
        active_lore_entries,
        world_books: Some(Books { resources: lore::all_decisions(subject, assembly) }),
        activation: Some(lore::activation(assembly, 0, None)),
        composition: Some(Composition {
            section: Some(Profile { name: PROFILE_SECTION.to_owned(), order: PROFILE_ORDER }),
            system_prompt_mode: summary.system_prompt_mode,
            profile_characters: summary.system_characters,
            call_config_fields: fields.iter().filter(|(_, set)| *set).map(|(name, _)| (*name).to_owned()).collect(),
        }),
        fingerprint: summary.fingerprint,
    };
    GetActiveResponse {
        selected: subject.preset.as_ref().map(resource),
        setup: Some(setup),
        call_config: Some(config.clone()),
        audit: Some(audit),
    }
}

fn active_book(subject: &Subject, book: &BookStamp, report: &BookReport) -> ActiveBook {
    let (id, embedded) = (&book.stamp.id, book.kind == BookKind::Embedded);
    let included = report.decisions().take(report.included());
    ActiveBook {
        resource: Some(lore::resource(book, report)),
        active_entry_ids: included.map(|decision| format!("{id}:{}", decision.entry.id)).collect(),
        updated_at: (!embedded).then(|| book.stamp.updated_at.clone()),
        binding_sources: subject.books_in_play.sources(id).into_iter().map(Into::into).collect(),
        owner_character_id: subject.selection.character_card_id.clone().filter(|_| embedded),
    }
}
