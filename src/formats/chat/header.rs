//! The first line of a chat: its variables, its author's note, and what it is bound to.

use std::collections::{BTreeMap, BTreeSet};

use gateway::{FromJson, ToJson};
use jiff::tz::TimeZone;
use tavernd::api::{AuthorsNote, CardOverrides, Cast, MessageRole, NotePosition};

use super::date;
use crate::formats::{Fields, Json, Object, Report, Value};

/// In the order of SillyTavern's numbers.
const POSITIONS: [(&str, NotePosition); 3] =
    [("after", NotePosition::AfterMain), ("chat", NotePosition::InChat), ("before", NotePosition::BeforeMain)];
const ROLES: [(&str, MessageRole); 3] =
    [("system", MessageRole::System), ("user", MessageRole::User), ("assistant", MessageRole::Assistant)];
/// Members of `chat_metadata` that stand in for fields of the card.
const OVERRIDES: [&str; 3] = ["scenario", "mes_example", "system_prompt"];
/// The member of `chat_metadata` for what another program would have sent with the chat.
pub(super) const IMPORTED: &str = "imported";
const LEFT_OUT: &str = "tavernd_left_out";
/// SillyTavern keeps a group apart from its chats, and so has no member for it.
const CAST: &str = "tavernd_cast";
const TIMERS: &str = "timedWorldInfo";
const UNUSED: &str = "unused";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub created_at: Option<i64>,
    pub variables: BTreeMap<String, String>,
    /// The names of those whose text is the JSON of something other than a string.
    pub typed: BTreeSet<String>,
    pub note: Option<AuthorsNote>,
    pub overrides: Option<CardOverrides>,
    /// Of a group that tavernd exported.
    pub cast: Option<Cast>,
    /// The name of the world book that is bound to this chat.
    pub book: Option<String>,
    /// The picture file of the persona that is locked to this chat.
    pub persona: Option<String>,
    /// The name of the user, in files from before SillyTavern stopped writing it.
    pub player: Option<String>,
    /// What an export could not hold. It is only written.
    pub left_out: Vec<&'static str>,
    /// The whole line, if there was one.
    pub rest: Option<Json>,
}

impl Header {
    pub(super) fn is_one(json: Value) -> bool {
        ["chat_metadata", "user_name", "character_name"].iter().any(|key| json.get(key).is_some())
    }

    pub(super) fn read(json: Value, zone: &TimeZone, report: &Report) -> Self {
        let header = Fields::new(json, "", report);
        let metadata = header.get("chat_metadata").object();
        let text = |key| metadata.get(key).text().filter(|text| !text.is_empty());
        let [scenario, examples, system_prompt] = OVERRIDES.map(|key| text(key).unwrap_or_default());
        let overrides =
            Some(CardOverrides { scenario, examples, system_prompt }).filter(|own| *own != Default::default());
        let cast = metadata.get(CAST).value().and_then(|cast| {
            let cast = serde_json::from_str(cast.raw()).ok().and_then(|raw| Cast::read(raw).ok());
            if cast.is_none() {
                metadata.get(CAST).warn("invalid-cast", "the group's settings are damaged, and were left out");
            }
            cast
        });
        for (key, _) in metadata.get(IMPORTED).value().into_iter().flat_map(Value::members) {
            let message = "kept for export, but not sent; put it in the card or in a world book";
            report.warn("unused-context", &format!("{key:.100}"), message);
        }
        for effect in ["sticky", "cooldown"] {
            let timers = json.at(&["chat_metadata", TIMERS, effect]).into_iter().flat_map(Value::members);
            let entries = Vec::from_iter(timers.map(|(entry, _)| entry)).join(", ");
            if !entries.is_empty() {
                let message = format!(
                    "these entries' timers do not run on, and start anew when they next activate: {entries:.1000}"
                );
                report.warn("lore-timers", &format!("chat_metadata.{TIMERS}.{effect}"), &message);
            }
        }
        let note = text("note_prompt").map(|text| AuthorsNote {
            text,
            depth: metadata.get("note_depth").count(),
            interval: metadata.get("note_interval").count(),
            role: metadata.get("note_role").choice(&ROLES, "unknown-role").unwrap_or_default().into(),
            position: metadata.get("note_position").choice(&POSITIONS, "unknown-position").unwrap_or_default().into(),
        });
        let given = metadata.get("variables").raw_object();
        Self {
            created_at: header.get("create_date").value().and_then(|created| date::read(created, zone)),
            variables: variables(given),
            typed: typed_variables(given),
            note,
            overrides,
            cast,
            book: text("world_info"),
            persona: text("persona"),
            player: json.text_at(&["user_name"]).filter(|name| name != UNUSED),
            left_out: Vec::new(),
            rest: Some(json.into()),
        }
    }

    /// The variables, the note, the overrides and the cast, written over `rest`.
    pub fn write(&self) -> Json {
        let mut header = Object::open(self.rest.as_ref().map_or(Value::EMPTY_OBJECT, Json::value));
        // SillyTavern no longer reads the names, but knows a chat file by them.
        for key in ["user_name", "character_name"] {
            if header.get(key).is_none() {
                header.set(key, UNUSED);
            }
        }
        header.update("chat_metadata", |metadata| {
            if variables(metadata.get("variables").unwrap_or(Value::EMPTY_OBJECT)) != self.variables {
                let members = self.variables.iter().map(|(name, text)| {
                    let typed = self.typed.contains(name).then(|| Json::parse(text).ok()).flatten();
                    (name.into(), typed.unwrap_or_else(|| text.into()))
                });
                metadata.set("variables", members.collect::<Object>());
            }
            match self.left_out.is_empty() {
                true => metadata.remove(LEFT_OUT),
                false => metadata.set(LEFT_OUT, self.left_out.join(", ").as_str()),
            }
            if let Some(CardOverrides { scenario, examples, system_prompt }) = &self.overrides {
                for (key, text) in OVERRIDES.into_iter().zip([scenario, examples, system_prompt]) {
                    if !text.is_empty() || metadata.get(key).is_some() {
                        metadata.set(key, text);
                    }
                }
            }
            match self.cast.as_ref().and_then(|cast| Json::decode(cast.to_json().as_ref()).ok()) {
                Some(cast) => metadata.set(CAST, cast),
                None => metadata.remove(CAST),
            }
            match &self.note {
                Some(note) => write_note(metadata, note),
                None => drop(metadata.replace("note_prompt", "")),
            }
        });
        header.into()
    }
}

/// Macros see every variable as text.
pub fn variables(object: Value) -> BTreeMap<String, String> {
    let text = |value: Value| value.as_text().unwrap_or(value.raw().into()).into_owned();
    object.members().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), text(value))).collect()
}

pub fn typed_variables(object: Value) -> BTreeSet<String> {
    object.members().filter(|(_, value)| value.as_text().is_none()).map(|(name, _)| name.into()).collect()
}

fn write_note(metadata: &mut Object, note: &AuthorsNote) {
    metadata.set("note_prompt", &note.text);
    let role = ROLES.iter().position(|(_, role)| *role == note.role());
    let position = POSITIONS.iter().position(|(_, position)| *position == note.position());
    let numbers = [
        ("note_depth", note.depth),
        ("note_interval", note.interval),
        ("note_role", role.map(|index| index as u32)),
        ("note_position", position.map(|index| index as u32)),
    ];
    for (key, number) in numbers {
        match number {
            Some(number) => metadata.set(key, number),
            None => metadata.remove(key),
        }
    }
}
