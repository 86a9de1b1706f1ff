//! Cards that carry scripts: what runs when. `script` has the sandbox, and `docs/card-scripts.md` the rules.
//!
//! Nothing here is reached unless something that the chat has selected holds a script, so to any other chat `<%` is text.

mod host;
mod lore;
mod messages;
mod mvu;
mod render;
mod request;
mod variables;

use std::borrow::Cow;

use serde_json::Value;
use tavernd::api::WorldInfoSettings;

pub(super) use self::lore::Prepared;
pub use self::mvu::{Past, corrected, opened_state, replay};
pub use self::request::Rendering;
pub(super) use self::variables::shown;
use super::{Book, Card, Chat, Setup};
use crate::formats::helper::{Helper, ScriptKind};
use crate::script::{self, Sandbox, State};

/// What a card or a preset brings.
#[derive(Default)]
pub(super) struct Carried {
    /// It has a template, one of Tavern Helper's macros, or MVU.
    pub any: bool,
    uses_mvu: bool,
    /// The name and the code of each.
    schemas: Vec<(String, String)>,
    variables: Value,
}

impl Carried {
    pub fn new<'t>(helper: Helper, texts: impl IntoIterator<Item = &'t String>) -> Self {
        let uses_mvu = helper.uses_mvu();
        let schemas = helper.scripts.into_iter().filter(|script| script.kind == ScriptKind::Schema);
        Self {
            any: uses_mvu || texts.into_iter().any(|text| script::is_in(text)),
            uses_mvu,
            schemas: schemas.map(|script| (script.name, script.content)).collect(),
            variables: helper.variables.and_then(|json| serde_json::from_str(json.as_str()).ok()).unwrap_or_default(),
        }
    }
}

/// The scripts of one call of the compiler.
pub(super) struct CardScripts<'a> {
    sandbox: Sandbox<'a>,
    pub state: Cow<'a, State>,
    /// The sandbox has the variables as they are now, so the next template need not be given them.
    is_open: bool,
}

impl<'a> CardScripts<'a> {
    pub fn new(chat: Chat<'a>) -> Self {
        // A reply's tags would otherwise roll what the prompt's have.
        let seed = chat.turn_seed.wrapping_add((chat.earlier.messages + chat.history.len()) as u64);
        let sandbox = Sandbox::new(&chat.memo.sandbox, chat.now.timestamp().as_millisecond(), seed, chat.cancelled);
        Self { sandbox, state: Cow::Borrowed(&chat.state.script), is_open: false }
    }
}

impl Setup {
    pub fn has_scripts(&self) -> bool {
        let overrides = &self.overrides;
        let own = [&overrides.scenario, &overrides.examples, &overrides.system_prompt].into_iter();
        let mut own =
            own.chain(self.persona.iter().map(|it| &it.description)).chain(self.note.iter().map(|it| &it.text));
        self.all_cards().any(|card| card.carried.any)
            || self.preset().carried.any
            || self.standalone_books().any(Book::has_scripts)
            || own.any(|text| script::is_in(text))
    }

    pub fn uses_mvu(&self) -> bool {
        self.mvu_card().is_some()
    }

    /// A group has one state, which is that of its first member to keep any.
    fn mvu_card(&self) -> Option<&Card> {
        self.all_cards().find(|card| card.carried.uses_mvu)
    }

    fn all_cards(&self) -> impl Iterator<Item = &Card> {
        self.members().iter().map(|member| &*member.card).chain(self.card.as_deref())
    }

    fn standalone_books(&self) -> impl Iterator<Item = &Book> {
        let books = &self.books;
        let tiers = [&books.session, &books.persona, &books.preset, &books.character, &books.global];
        tiers.into_iter().flatten().map(|book| &**book)
    }

    /// The embedded book of `card`, and those that are linked to the speaker.
    fn books_of<'a>(&'a self, card: Option<&'a Card>) -> impl Iterator<Item = &'a Book> {
        let embedded = card.and_then(|card| card.book.as_ref()).filter(|_| !self.books.has_original);
        embedded.into_iter().chain(&self.books.character).map(|book| &**book)
    }

    /// Each once, the card's first.
    fn all_books(&self) -> Vec<&Book> {
        let mut books: Vec<&Book> = Vec::new();
        for book in self.books_of(self.card.as_deref()).chain(self.standalone_books()) {
            if books.iter().all(|known| known.id() != book.id()) {
                books.push(book);
            }
        }
        books
    }

    /// MVU sets these in SillyTavern, and its cards are written for them.
    pub(super) fn world_info(&self) -> WorldInfoSettings {
        if !self.uses_mvu() {
            return self.world_info;
        }
        WorldInfoSettings {
            budget: Some(100),
            budget_cap: Some(0),
            depth: Some(2),
            recursive: Some(true),
            match_whole_words: Some(false),
            include_names: Some(false),
            case_sensitive: Some(false),
            min_activations: Some(0),
            character_strategy: Some(1),
            ..self.world_info
        }
    }
}
