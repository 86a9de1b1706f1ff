//! Other programs' chats. Each is turned into the lines that SillyTavern would have written, and read as those are.

use serde_json::json;

use super::header::IMPORTED;
use super::{kobold, lore};
use crate::formats::card::with_macros;
use crate::formats::{Json, Object, Value};
use crate::text;

/// What text-generation-webui puts in the user's place beside a greeting.
const TEXTGEN_OPENING: &str = "<|BEGIN-VISIBLE-CHAT|>";

/// One chat of several in a file, as JSONL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChatFile {
    pub title: Option<String>,
    pub content: String,
}

/// A chat's lines. They are made as they are read, so that a limit can stop them.
pub(super) struct Transcript<'a> {
    title: Option<String>,
    /// The header's `chat_metadata`.
    metadata: Object<'a>,
    messages: Box<dyn Iterator<Item = Json> + 'a>,
}

#[derive(Clone, Copy)]
pub(in crate::formats) enum Program {
    Agnai,
    Textgen,
    CaiTools,
    Kobold,
    Risu,
}

impl Program {
    pub fn of(file: Value) -> Option<Self> {
        let has = |key| file.get(key).is_some();
        let is_list = |key| file.get(key).is_some_and(Value::is_array);
        let said = || file.get("messages").and_then(|messages| messages.items().next()?.get("msg"));
        match file.text_at(&["type"]).as_deref() {
            _ if has("spec") || has("first_mes") => None,
            Some("risuChat" | "risuAllChats") => Some(Self::Risu),
            _ if is_list("messages") && (said().is_some() || has("sampleChat")) => Some(Self::Agnai),
            _ if is_list("internal") || is_list("data") && has("data_visible") => Some(Self::Textgen),
            _ if file.at(&["histories", "histories"]).is_some() => Some(Self::CaiTools),
            _ if has("savedsettings") || has("gamestarted") && has("actions") => Some(Self::Kobold),
            _ => None,
        }
    }

    pub(super) fn chats<'a>(self, file: Value<'a>) -> Box<dyn Iterator<Item = Transcript<'a>> + 'a> {
        let one = |chat| Box::new([chat].into_iter());
        match self {
            Self::Agnai => one(Transcript::new(list(file, "messages").map(agnai))),
            Self::Textgen => one(Transcript::new(list(file, "internal").chain(list(file, "data")).flat_map(textgen))),
            Self::Kobold => {
                let mut chat = Transcript::new(kobold::messages(file));
                chat.keep(file, "authorsnote", &lore::KOBOLD_MEMBERS);
                one(chat)
            }
            Self::CaiTools => {
                let histories = file.at(&["histories", "histories"]).into_iter().flat_map(Value::items);
                let played = histories.filter(|history| list(*history, "msgs").next().is_some());
                Box::new(played.map(|history| Transcript::new(list(history, "msgs").map(cai_tools))))
            }
            Self::Risu => match file.get("data").unwrap_or(Value::EMPTY_OBJECT) {
                all if all.is_array() => Box::new(all.items().map(risu_chat)),
                chat => one(risu_chat(chat)),
            },
        }
    }
}

impl<'a> Transcript<'a> {
    fn new(messages: impl Iterator<Item = Json> + 'a) -> Self {
        Self { title: None, metadata: Object::default(), messages: Box::new(messages) }
    }

    /// Takes the author's note, and the members that hold the chat's own memory and lore.
    fn keep(&mut self, chat: Value, note: &str, lore: &[&str]) {
        let filled = |key| chat.get(key).filter(|value| !["null", "[]", r#""""#].contains(&value.raw()));
        if let Some(note) = filled(note) {
            self.metadata.set("note_prompt", note);
        }
        for (key, value) in lore.iter().filter_map(|key| Some((key, filled(key)?))) {
            self.metadata.update(IMPORTED, |imported| imported.set(key, value));
        }
    }

    /// The header, then the messages.
    pub fn lines(self) -> impl Iterator<Item = Json> + 'a {
        let mut header = Object::default();
        header.set("chat_metadata", self.metadata);
        [header.into()].into_iter().chain(self.messages)
    }

    pub fn into_file(mut self) -> ChatFile {
        let title = self.title.take().filter(|title| !text::is_blank(title));
        // One line too many is enough for the chat to be refused.
        let lines = self.lines().take(super::MAX_LINES + 1);
        ChatFile { title, content: lines.map(|line| line.into_string() + "\n").collect() }
    }
}

/// The chat in a scenario of a BYAF archive, if anything was said in it.
pub fn of_scenario(scenario: Value, greeting: Option<&str>) -> Option<ChatFile> {
    list(scenario, "messages").next()?;
    let greeting = greeting.map(|text| Json::from(&json!({ "is_user": false, "mes": text })));
    let chat = Transcript::new(greeting.into_iter().chain(list(scenario, "messages").map(backyard)));
    Some(Transcript { title: scenario.text_at(&["title"]), ..chat }.into_file())
}

fn list<'a>(object: Value<'a>, key: &str) -> impl Iterator<Item = Value<'a>> + use<'a> {
    object.get(key).into_iter().flat_map(Value::items)
}

/// A message with those of `members` that have a value. One without `mes` is reported when it is read.
fn line<const N: usize>(is_user: bool, members: [(&str, Option<Value>); N]) -> Object<'static> {
    let mut line = Object::default();
    line.set("is_user", is_user);
    for (key, value) in members {
        value.filter(|value| !value.is_null()).into_iter().for_each(|value| line.set(key, value));
    }
    line
}

fn agnai(message: Value) -> Json {
    let is_user = message.get("userId").is_some_and(|id| !id.is_null() && id.raw() != r#""""#);
    let name = message.get(if is_user { "handle" } else { "name" });
    let (text, date, hidden) = (message.get("msg"), message.get("createdAt"), message.get("ooc"));
    let mut line = line(is_user, [("mes", text), ("name", name), ("send_date", date), ("is_system", hidden)]);
    if list(message, "retries").next().is_some() {
        line.set("swipes", text.into_iter().chain(list(message, "retries")).collect::<Json>());
    }
    line.into()
}

fn textgen(pair: Value) -> impl Iterator<Item = Json> {
    let is_said = |half: &Value| half.as_text().is_none_or(|text| !text.is_empty() && text != TEXTGEN_OPENING);
    let halves = pair.items().zip([true, false]).filter(move |(half, _)| !half.is_null() && is_said(half));
    let damaged = (!pair.is_array()).then(|| line(false, []));
    halves.map(|(text, is_user)| line(is_user, [("mes", Some(text))])).chain(damaged).map(Json::from)
}

fn cai_tools(message: Value) -> Json {
    let is_user = message.at(&["src", "is_human"]).and_then(Value::as_bool).unwrap_or_default();
    line(is_user, [("mes", message.get("text")), ("name", message.at(&["src", "name"]))]).into()
}

fn risu_chat(chat: Value<'_>) -> Transcript<'_> {
    let messages = list(chat, "message").map(|message| {
        let is_user = message.text_at(&["role"]).as_deref() == Some("user");
        let hidden = message.get("disabled").filter(|disabled| disabled.as_bool().is_some());
        let (text, name, date) = (message.get("data"), message.get("name"), message.get("time"));
        line(is_user, [("mes", text), ("name", name), ("send_date", date), ("is_system", hidden)]).into()
    });
    let mut transcript = Transcript { title: chat.text_at(&["name"]), ..Transcript::new(messages) };
    transcript.keep(chat, "note", &lore::RISU_MEMBERS);
    if let Some(state) = chat.get("scriptstate") {
        let variables =
            state.members().map(|(name, value)| (name.trim_start_matches('$').to_owned().into(), value.into()));
        transcript.metadata.set("variables", variables.collect::<Object>());
    }
    transcript
}

/// A reply has an output for each swipe. The one that was made active last is on the screen.
fn backyard(message: Value) -> Json {
    let outputs: Vec<_> = list(message, "outputs").collect();
    let shown = outputs.iter().copied().max_by_key(|output| output.text_at(&["activeTimestamp"])).unwrap_or(message);
    let text = |said: Value| said.text_at(&["text"]).map(|text| with_macros(&text));
    let is_user = message.text_at(&["type"]).as_deref() == Some("human");
    let mut line = line(is_user, [("send_date", shown.get("createdAt"))]);
    line.set("mes", text(shown).as_ref());
    if outputs.len() > 1 {
        line.set("swipes", &outputs.into_iter().filter_map(text).collect::<Vec<_>>());
    }
    line.into()
}
