//! Character cards: V1, V2 and V3, the flat cards of Pygmalion, Agnai and RisuAI, and Backyard's.

mod backyard;
mod choices;
mod compatibility;
mod edit;
mod export;
mod fields;
mod file;
mod scripts;

pub(super) use backyard::{MANIFEST as BYAF_MANIFEST, is_export as is_backyard_export, with_macros};
pub use file::CardFile;
use tavernd::api::{self, CardContainer, CardFormat, PromptRole};

use self::fields::Reader;
use super::helper::Helper;
use super::lenient::ROLES;
use super::{
    Document, FileKind, Identity, Json, Object, Report, Result, Value, invalid, label, regex_script, world_book,
};

const UNNAMED: &str = "Unnamed character";

#[derive(Clone, Debug)]
pub struct Card {
    json: Json,
    pub notes: CardNotes,
}

/// The file that a card came in.
#[derive(Clone, PartialEq, prost::Message)]
pub struct CardNotes {
    #[prost(enumeration = "CardContainer", tag = "1")]
    pub container: i32,
    #[prost(string, tag = "2")]
    pub file_name: String,
    #[prost(string, optional, tag = "3")]
    pub sha256: Option<String>,
    #[prost(uint64, optional, tag = "4")]
    pub byte_length: Option<u64>,
    #[prost(string, optional, tag = "5")]
    pub png_keyword: Option<String>,
    /// What was odd about the container. Warnings about the JSON are derived, so that an edit clears them.
    #[prost(message, repeated, tag = "6")]
    pub warnings: Vec<api::FileDiagnostic>,
}

/// The card's own note, which goes inside the chat.
#[derive(Clone, Debug, PartialEq)]
pub struct DepthPrompt {
    pub prompt: String,
    pub depth: u32,
    pub role: PromptRole,
}

impl Card {
    pub fn from_json(json: Json, notes: CardNotes) -> Result<Self> {
        FileKind::Card.expect(json.value())?;
        let report = Report::default();
        let reader = Reader::new(json.value(), &report);
        reader.check()?;
        reader.book().value().map(world_book::check_count).transpose()?;
        Ok(Self { json, notes })
    }

    /// An empty V2 card.
    pub fn blank(name: &str) -> Self {
        let json = serde_json::json!({
            "spec": "chara_card_v2",
            "spec_version": "2.0",
            "data": {
                "name": label(name).as_deref().unwrap_or(UNNAMED),
                "description": "", "personality": "", "scenario": "", "first_mes": "", "mes_example": "",
                "creator_notes": "", "system_prompt": "", "post_history_instructions": "", "alternate_greetings": [],
                "tags": [], "creator": "", "character_version": "", "extensions": {},
            },
        });
        let (container, file_name) = (CardContainer::Json.into(), "character.json".into());
        Self { json: (&json).into(), notes: CardNotes { container, file_name, ..CardNotes::default() } }
    }

    /// The name for lists, which is never blank.
    pub fn name(&self) -> String {
        self.read(|card| label(&card.name())).unwrap_or_else(|| UNNAMED.into())
    }

    pub fn format(&self) -> CardFormat {
        self.read(|card| card.format)
    }

    pub fn spec_version(&self) -> Option<String> {
        self.read(|card| card.spec_version())
    }

    pub fn has_book(&self) -> bool {
        self.read(|card| card.book().value().is_some_and(world_book::is_book))
    }

    /// The texts and lists, without the book, assets and extensions, which can be large.
    pub fn fields(&self) -> api::CharacterData {
        self.read(|card| card.fields())
    }

    pub fn depth_prompt(&self) -> Option<DepthPrompt> {
        let note = self.note();
        (!note.text.is_empty()).then(|| DepthPrompt { role: note.role(), depth: note.depth, prompt: note.text })
    }

    /// How likely the character is to speak unasked in a group.
    pub fn talkativeness(&self) -> Option<f64> {
        self.read(|card| card.extensions().object().get("talkativeness").or(|| card.root.get("talkativeness")).number())
    }

    /// The entries of the embedded book.
    pub fn lore(&self) -> Vec<api::WorldBookEntry> {
        self.read(|card| world_book::embedded::entries(card.book(), card.root.report()))
    }

    /// The name of the book that SillyTavern links to the card.
    pub fn linked_book(&self) -> Option<String> {
        self.read(|card| card.extensions().object().get("world").text()).filter(|name| !name.is_empty())
    }

    /// The name that the embedded book gives itself.
    pub fn book_name(&self) -> Option<String> {
        self.read(|card| card.book().value()?.text_at(&["name"]))
    }

    pub fn helper(&self) -> Helper {
        self.read(|card| Helper::of(card.extensions().raw_object()))
    }

    pub fn raw_scripts(&self) -> Vec<Json> {
        regex_script::within(self.json.value()).map(Json::from).collect()
    }

    pub fn scripts(&self) -> Vec<api::RegexScript> {
        regex_script::within(self.json.value()).map(regex_script::read).collect()
    }

    /// `is_macro` says whether the compiler knows a macro, by its name in lower case.
    pub fn view(&self, identity: &Identity, is_macro: fn(&str) -> bool) -> api::Character {
        let data = self.read(|card| api::CharacterData {
            character_book: card.book().value().and_then(world_book::embedded::view).map(Into::into),
            assets: card.assets().map(Into::into).collect(),
            extensions: Some(card.extensions().raw_object().into()),
            ..card.fields()
        });
        let source = api::CharacterSource {
            format: self.format().into(),
            container: self.notes.container,
            spec_version: self.spec_version(),
            imported_at: identity.created_at.clone(),
            file_name: self.notes.file_name.clone(),
            sha256: self.notes.sha256.clone(),
            byte_length: self.notes.byte_length,
            png_keyword: self.notes.png_keyword.clone(),
            raw: Some(self.json.value().into()),
        };
        api::Character {
            schema_version: 1,
            id: identity.id.clone(),
            name: self.name(),
            created_at: identity.created_at.clone(),
            updated_at: identity.updated_at.clone(),
            source: Some(source),
            data: Some(data),
            compatibility: Some(self.compatibility(is_macro)),
        }
    }

    pub fn edit(&mut self, edit: &api::CharacterEdit) {
        self.write(fields::changes(edit));
    }

    /// Replaces the embedded book with one whose `entries` is an array of objects.
    pub fn set_book(&mut self, book: &api::Json) -> Result<()> {
        let book = Json::try_from(book)?;
        book.value().check_size(world_book::MAX_DEPTH)?;
        let entries = book.value().get("entries").filter(|entries| entries.is_array());
        if !entries.is_some_and(|entries| entries.items().all(Value::is_object)) {
            return Err(invalid("characterBook must be an object whose entries is an array of objects"));
        }
        world_book::check_count(book.value())?;
        self.write(vec![(fields::BOOK, book)]);
        Ok(())
    }

    pub fn set_scripts(&mut self, scripts: &[api::Json]) -> Result<()> {
        let is_flat = self.read(|card| card.data.is_none());
        let default = if is_flat { regex_script::IN_EXTENSIONS } else { regex_script::IN_CARD_DATA };
        self.json = regex_script::replaced(self.json.value(), default, scripts)?;
        Ok(())
    }

    fn read<T>(&self, read: impl FnOnce(&Reader) -> T) -> T {
        read(&Reader::new(self.json.value(), &Report::default()))
    }

    fn write(&mut self, changes: Vec<(fields::Name, Json)>) {
        let mut root = Object::open(self.json.value());
        self.read(|card| card.write(&mut root, &changes));
        self.json = root.into();
    }
}

impl Document for Card {
    type Notes = CardNotes;

    fn restore(json: String, notes: CardNotes) -> Self {
        Self { json: Json::trusted(json), notes }
    }

    fn json(&self) -> &Json {
        &self.json
    }

    fn notes(&self) -> &CardNotes {
        &self.notes
    }
}
