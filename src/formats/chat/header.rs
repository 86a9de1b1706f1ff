//! The first line of a chat: its variables, its author's note, and what it is bound to.

use std::collections::BTreeMap;

use gateway::{FromJson, ToJson};
use jiff::tz::TimeZone;
use tavernd::api::{AuthorsNote, CardOverrides, Cast, MessageRole, NotePosition};

use super::{date, lore};
use crate::formats::{BookName, Fields, Json, Object, Report, Value};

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
const NOTE_SET_ASIDE: &str = "tavernd_replaced_note";
const UNUSED: &str = "unused";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub created_at: Option<i64>,
    pub variables: BTreeMap<String, String>,
    pub note: Option<AuthorsNote>,
    /// Another program's memory and lore for this chat, as a world book. It is only read.
    pub lore: Option<Json>,
    /// It is only read.
    pub timers: Vec<LoreTimer>,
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

/// A sticky entry or a cooldown that was running.
#[derive(Clone, Debug, PartialEq)]
pub struct LoreTimer {
    pub book: BookName,
    pub uid: String,
    pub is_sticky: bool,
    /// How many messages the chat had when it began.
    pub since: usize,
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
        let note = AuthorsNote {
            text: text("note_prompt").unwrap_or_default(),
            depth: metadata.get("note_depth").count(),
            interval: metadata.get("note_interval").count(),
            role: metadata.get("note_role").choice(&ROLES, "unknown-role").unwrap_or_default().into(),
            position: metadata.get("note_position").choice(&POSITIONS, "unknown-position").unwrap_or_default().into(),
        };
        Self {
            created_at: header.get("create_date").value().and_then(|created| date::read(created, zone)),
            variables: variables(metadata.get("variables").raw_object()),
            note: Some(note).filter(has_effect),
            lore: metadata.get(IMPORTED).value().and_then(lore::book),
            timers: timers(&metadata.get(TIMERS).object()),
            overrides,
            cast,
            book: text("world_info"),
            persona: text("persona"),
            player: json.text_at(&["user_name"]).filter(|name| name != UNUSED),
            left_out: Vec::new(),
            rest: Some(json.into()),
        }
    }

    /// Leaves the note's text only in `rest`. Returns whether it had any.
    pub fn set_note_aside(&mut self) -> bool {
        let Some((note, rest)) = self.note.as_mut().filter(|note| !note.text.is_empty()).zip(self.rest.as_mut()) else {
            return false;
        };
        let mut header = Object::open(rest.value());
        header.update("chat_metadata", |metadata| {
            metadata.set(NOTE_SET_ASIDE, &std::mem::take(&mut note.text));
            metadata.set("note_prompt", "");
        });
        *rest = header.into();
        self.note.take_if(|note| !has_effect(note));
        true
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
                let members = self.variables.iter().map(|(name, value)| (name.into(), value.into()));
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

/// Without a text, a note still says where the lore around it goes.
fn has_effect(note: &AuthorsNote) -> bool {
    let is_usual = (note.depth.unwrap_or(4), note.interval.unwrap_or(1)) == (4, 1)
        && matches!(note.role(), MessageRole::Unspecified | MessageRole::System)
        && matches!(note.position(), NotePosition::Unspecified | NotePosition::InChat);
    !note.text.is_empty() || !is_usual
}

/// Each is listed under `Book.uid`.
fn timers(effects: &Fields) -> Vec<LoreTimer> {
    let of_effect = |effect| {
        effects.get(effect).raw_object().members().filter_map(move |(entry, timer)| {
            let (book, uid) = entry.rsplit_once('.')?;
            let since = timer.get("start")?.as_f64()? as u32 as usize;
            Some(LoreTimer { book: BookName::new(book), uid: uid.to_owned(), is_sticky: effect == "sticky", since })
        })
    };
    ["sticky", "cooldown"].into_iter().flat_map(of_effect).collect()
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
