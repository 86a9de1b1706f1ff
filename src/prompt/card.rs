//! A character card, ready for prompts.

use std::sync::Arc;

use tavernd::api::RegexScript;

use super::source::Sourced;
use super::{Book, Role, Script, Setup, Source, SourceKind};
use crate::formats::{self, BookName};
use crate::text;

pub struct Card {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) version: String,
    /// The first message, then the alternates.
    pub(super) greetings: Vec<Sourced>,
    pub(super) note_depth: usize,
    pub(super) note_role: Role,
    pub(super) scripts: Vec<Script>,
    /// Trimmed, by [`Field`].
    fields: [Sourced; Field::ALL.len()],
    pub(super) book: Option<Arc<Book>>,
    /// The standalone book of which the embedded one is a copy.
    pub original_book: Option<BookName>,
}

impl Card {
    /// `display_only` is asked about each script, for [`Script::new`].
    pub fn new(id: &str, revision: &str, card: &formats::Card, display_only: impl Fn(&RegexScript) -> bool) -> Self {
        let (data, note, entries) = (card.fields(), card.depth_prompt(), card.lore());
        let sourced = |field: &str, text: &str| Sourced {
            text: text.into(),
            source: Arc::new(Source::new(SourceKind::Character, field, text::trim(text)).of(id, revision)),
        };
        let fields = Field::ALL.map(|field| {
            let (name, text) = match field {
                Field::SystemPrompt => ("systemPrompt", data.system_prompt.as_str()),
                Field::Examples => ("messageExample", &*data.message_example),
                Field::Description => ("description", &*data.description),
                Field::Personality => ("personality", &*data.personality),
                // The persona keeps its place among the fields, but is no part of a card.
                Field::Persona => ("", ""),
                Field::Scenario => ("scenario", &*data.scenario),
                Field::PostHistory => ("postHistoryInstructions", &*data.post_history_instructions),
                Field::DepthPrompt => ("depthPrompt", note.as_ref().map_or("", |note| &note.prompt)),
                Field::CreatorNotes => ("creatorNotes", &*data.creator_notes),
            };
            sourced(name, text::trim(text))
        });
        let greetings = [&data.first_message].into_iter().chain(&data.alternate_greetings);
        Self {
            id: id.into(),
            greetings: greetings.map(|greeting| sourced("greeting", greeting)).collect(),
            note_depth: note.as_ref().map_or(0, |note| note.depth as usize),
            note_role: note.map_or(Role::System, |note| note.role.into()),
            scripts: Script::all(&card.scripts(), display_only),
            fields,
            book: card.has_book().then(|| Arc::new(Book::new(&format!("character:{id}:embedded-world-book"), entries))),
            original_book: card.linked_book().map(|name| BookName::new(&name)),
            name: data.name,
            version: data.character_version,
        }
    }

    /// An index past the end stands for the first message, and an empty first message for the first alternate.
    pub(super) fn greeting(&self, index: usize) -> Option<&Sourced> {
        let chosen = self.greetings.get(index).filter(|_| index > 0);
        chosen.or_else(|| self.greetings.iter().take(2).find(|greeting| !greeting.text.is_empty()))
    }
}

/// The texts that are resolved at the start of a turn, in this order. The persona counts as one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Field {
    SystemPrompt,
    Examples,
    Description,
    Personality,
    Persona,
    Scenario,
    PostHistory,
    DepthPrompt,
    CreatorNotes,
}

impl Field {
    pub const ALL: [Self; 9] = [
        Self::SystemPrompt,
        Self::Examples,
        Self::Description,
        Self::Personality,
        Self::Persona,
        Self::Scenario,
        Self::PostHistory,
        Self::DepthPrompt,
        Self::CreatorNotes,
    ];

    /// As written, but trimmed.
    pub fn text(self, setup: &Setup) -> &str {
        match self {
            Self::Persona => setup.persona.as_ref().map_or("", |persona| text::trim(&persona.description)),
            Self::SystemPrompt if setup.ignore_system_prompt => "",
            Self::PostHistory if setup.ignore_post_history => "",
            _ => setup.card.as_ref().map_or("", |card| &card.fields[self as usize].text),
        }
    }

    pub fn source(self, setup: &Setup) -> Option<Arc<Source>> {
        match self {
            Self::Persona => setup.persona.as_ref().map(|persona| {
                let source = Source::new(SourceKind::User, "description", self.text(setup));
                Arc::new(source.of(&persona.id, &persona.revision))
            }),
            _ => setup.card.as_ref().map(|card| card.fields[self as usize].source.clone()),
        }
    }
}
