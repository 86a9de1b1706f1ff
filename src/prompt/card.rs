//! A character card, ready for prompts.

use std::sync::Arc;

use tavernd::api::RegexScript;

use super::source::Sourced;
use super::{Book, Cards, Cast, Persona, Role, Script, Setup, Source, SourceKind};
use crate::formats::{self, BookName};
use crate::{ids, text};

pub struct Card {
    pub id: String,
    pub name: String,
    pub(super) version: String,
    /// The first message, then the alternates.
    pub(super) greetings: Vec<Sourced>,
    pub(super) note_depth: usize,
    pub(super) note_role: Role,
    /// The chance that it speaks unasked in a group.
    pub(super) talkativeness: f64,
    pub(super) scripts: Vec<Script>,
    /// Trimmed, by [`Field`].
    fields: [Sourced; Field::ALL.len()],
    pub(super) book: Option<Arc<Book>>,
    /// The standalone book of which the embedded one is a copy.
    pub original_book: Option<BookName>,
}

impl Card {
    /// The id of the book that is embedded in the card with this id.
    pub fn book_id(card_id: &str) -> String {
        ids::embedded_book(card_id)
    }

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
            talkativeness: card.talkativeness().unwrap_or(0.5),
            scripts: Script::all(&card.scripts(), display_only),
            fields,
            book: card.has_book().then(|| Arc::new(Book::new(&Self::book_id(id), entries))),
            original_book: card.linked_book().map(|name| BookName::new(&name)),
            name: data.name,
            version: data.character_version,
        }
    }

    pub(super) fn field(&self, field: Field) -> &Sourced {
        &self.fields[field as usize]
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

    /// Where its text comes from when `speaker` speaks.
    pub fn origin<'a>(self, setup: &'a Setup, speaker: Option<&'a Card>) -> Origin<'a> {
        let chats_own = match self {
            Self::Scenario => Some(("overrides/scenario", &setup.overrides.scenario)),
            Self::Examples => Some(("overrides/examples", &setup.overrides.examples)),
            Self::SystemPrompt => Some(("overrides/systemPrompt", &setup.overrides.system_prompt)),
            _ => None,
        };
        if let Some((name, text)) = chats_own.filter(|(_, text)| !text::is_blank(text)) {
            return Origin::Chat { name, text: text::trim(text) };
        }
        match (self, self.joined_name(), &setup.cast) {
            (Self::Persona, ..) => setup.persona.as_ref().map_or(Origin::Nowhere, Origin::Persona),
            (Self::SystemPrompt, ..) if setup.ignore_system_prompt => Origin::Nowhere,
            (Self::PostHistory, ..) if setup.ignore_post_history => Origin::Nowhere,
            (_, Some(name), Some(cast)) if cast.cards != Cards::Swap => {
                let mut cards = setup.cards_sent(cast.cards);
                cards.retain(|card| !card.field(self).text.is_empty());
                Origin::Joined { name, cast, cards }
            }
            _ => speaker.map_or(Origin::Nowhere, |card| Origin::Card(card.field(self))),
        }
    }

    pub fn sources(self, setup: &Setup) -> Vec<Arc<Source>> {
        match self.origin(setup, setup.card.as_deref()) {
            Origin::Nowhere => Vec::new(),
            Origin::Card(own) => vec![own.source.clone()],
            Origin::Persona(persona) => {
                let source = Source::new(SourceKind::User, "description", text::trim(&persona.description));
                vec![Arc::new(source.of(&persona.id, &persona.revision))]
            }
            Origin::Chat { name, text } => vec![Arc::new(Source::new(SourceKind::Server, name, text))],
            Origin::Joined { cards, .. } => cards.iter().map(|card| card.field(self).source.clone()).collect(),
        }
    }

    /// What `<FIELDNAME>` stands for, if a group can join this field.
    fn joined_name(self) -> Option<&'static str> {
        match self {
            Self::Description => Some("Description"),
            Self::Personality => Some("Personality"),
            Self::Scenario => Some("Scenario"),
            Self::Examples => Some("Example Messages"),
            _ => None,
        }
    }
}

pub(super) enum Origin<'a> {
    Nowhere,
    Card(&'a Sourced),
    Persona(&'a Persona),
    /// The chat's override, and the name of its source.
    Chat {
        name: &'static str,
        text: &'a str,
    },
    /// The members who have something in the field.
    Joined {
        name: &'static str,
        cast: &'a Cast,
        cards: Vec<&'a Card>,
    },
}
