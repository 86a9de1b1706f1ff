//! What a file is, judged by its content alone. A file sent to the wrong place is told what it looks like.

use super::{Error, Fields, Json, Report, Result, Value, charx, invalid, png};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Card,
    Preset,
    WorldBook,
    RegexScripts,
    Chat,
    /// Nothing that tavernd reads, in words.
    Other(&'static str),
}

/// Members that only a card has. `name` and `description` say little: nearly every kind of file has them.
pub(super) const CARD_MEMBERS: [&str; 9] = [
    "first_mes",
    "mes_example",
    "personality",
    "char_name",
    "char_persona",
    "char_greeting",
    "greeting",
    "sampleChat",
    "firstMessage",
];

/// Other kinds of JSON object, each with the members that give it away. The first to fit decides.
const TELLS: [(FileKind, &[&str]); 11] = [
    (FileKind::WorldBook, &["entries", "lorebookVersion"]),
    (FileKind::Preset, &["prompts"]),
    (FileKind::RegexScripts, &["findRegex"]),
    (FileKind::Chat, &["chat_metadata", "mes", "character_name"]),
    (FileKind::Other("a Text Completion preset"), &["temp", "rep_pen", "sampler_order"]),
    (FileKind::Other("a Text Completion template"), &["input_sequence", "story_string", "post_history"]),
    (FileKind::Other("sampler settings without prompts"), &["temperature", "openai_max_context", "prompt_order"]),
    (FileKind::Other("SillyTavern settings or a theme"), &["power_user", "personas", "main_text_color"]),
    (FileKind::Other("a set of quick replies"), &["qrList", "quickReplySlots"]),
    (FileKind::Other("a group of characters"), &["members"]),
    (FileKind::Other("a lone prompt or lore entry"), &["content"]),
];

const PICTURES: [(&[u8], &str, &str); 4] = [
    (png::SIGNATURE, "image/png", "a PNG picture"),
    (b"\xff\xd8\xff", "image/jpeg", "a JPEG picture"),
    (b"GIF8", "image/gif", "a GIF picture"),
    (b"RIFF", "image/webp", "a WebP picture"),
];

impl FileKind {
    pub fn description(self) -> &'static str {
        match self {
            Self::Card => "a character card",
            Self::Preset => "a Chat Completion preset",
            Self::WorldBook => "a world book",
            Self::RegexScripts => "a regex script",
            Self::Chat => "a chat log",
            Self::Other(description) => description,
        }
    }

    pub(super) fn of(json: Value) -> Self {
        let report = Report::default();
        if json.is_array() {
            let first = Fields::new(json.items().next().unwrap_or(json), "", &report);
            return match () {
                () if first.has("findRegex") => Self::RegexScripts,
                () if first.has("mes") || first.has("chat_metadata") => Self::Chat,
                () if first.has("content") && (first.has("key") || first.has("keys")) => Self::WorldBook,
                () => Self::Other("a JSON array"),
            };
        }
        let root = Fields::new(json, "", &report);
        // A member gives a file away even when it is null.
        let has_any = |fields: &Fields, keys: &[&str]| keys.iter().any(|key| fields.get(key).is_present());
        let label = root.any(&["spec", "kind", "type"]).text().unwrap_or_default();
        if label.starts_with("chara") || has_any(&root, &CARD_MEMBERS) {
            return Self::Card;
        }
        if let Some((kind, _)) = TELLS.iter().find(|(_, keys)| has_any(&root, keys)) {
            return *kind;
        }
        let data = root.get("data").object();
        if label == "risu" || data.has("entries") {
            Self::WorldBook
        } else if data.has("prompts") {
            Self::Other("a list of prompts without its preset")
        } else if has_any(&root, &["name", "description", "spec_version"]) || has_any(&data, &CARD_MEMBERS) {
            Self::Card
        } else {
            Self::Other("JSON of an unknown kind")
        }
    }

    /// Refuses JSON of another kind.
    pub(super) fn expect(self, json: Value) -> Result<()> {
        let found = Self::of(json);
        if found == self { Ok(()) } else { Err(self.refusal(found)) }
    }

    /// Reads a file that should be JSON of this kind.
    pub(super) fn decode(self, bytes: &[u8]) -> Result<Json> {
        Json::decode(bytes).map_err(|error| match not_json(bytes) {
            Some(found) if found != self => self.refusal(found),
            _ => error,
        })
    }

    fn refusal(self, found: Self) -> Error {
        let needs = match self {
            Self::Card => "a PNG with card data, a CHARX or card JSON",
            Self::Preset => "JSON with a `prompts` array",
            Self::WorldBook => "JSON with `entries`",
            Self::RegexScripts | Self::Chat | Self::Other(_) => "another file",
        };
        invalid(format!("this looks like {}, not {}; send {needs}", found.description(), self.description()))
    }
}

/// Says which importer a file is for, which may still refuse it. Damaged JSON is for none, and the error says why.
pub fn sniff(bytes: &[u8]) -> Result<FileKind> {
    if bytes.starts_with(png::SIGNATURE) || charx::is_archive(bytes) {
        return Ok(FileKind::Card);
    }
    Json::decode(bytes).map(|json| FileKind::of(json.value())).or_else(|error| not_json(bytes).ok_or(error))
}

/// The media type to serve a card's picture with. It is never one that a browser would run.
pub fn picture_type(bytes: &[u8]) -> &'static str {
    picture(bytes).map_or("application/octet-stream", |(media_type, _)| media_type)
}

pub(super) fn picture(bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    PICTURES
        .iter()
        .find(|(signature, ..)| bytes.starts_with(signature))
        .map(|&(_, media_type, name)| (media_type, name))
}

/// Recognises a file that is not one JSON value.
fn not_json(bytes: &[u8]) -> Option<FileKind> {
    let other = match bytes.trim_ascii_start() {
        [b'<', ..] => Some("an HTML page"),
        [b'P', b'K', 3, 4, ..] => Some("a zip archive"),
        [0x1f, 0x8b, ..] => Some("a gzip archive"),
        _ => picture(bytes).map(|(_, name)| name),
    };
    other.map(FileKind::Other).or_else(|| {
        let first_line = Json::decode(bytes.split(|byte| *byte == b'\n').next()?).ok()?;
        Some(FileKind::of(first_line.value())).filter(|kind| *kind == FileKind::Chat)
    })
}
