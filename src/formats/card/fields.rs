//! Where each kind of card keeps each field, for reading and for writing.

use tavernd::api::{self, CardFormat};

use crate::formats::kind::CARD_MEMBERS;
use crate::formats::lenient::Member;
use crate::formats::{Fields, Json, Object, Report, Result, Value, invalid};

/// A field's name in the specifications, then the names that flat cards have for it.
pub type Name = &'static [&'static str];

const NAME: Name = &["name", "char_name"];
const NICKNAME: Name = &["nickname"];
const DESCRIPTION: Name = &["description", "char_persona", "desc", "context"];
const PERSONALITY: Name = &["personality"];
const SCENARIO: Name = &["scenario", "world_scenario"];
const FIRST_MESSAGE: Name = &["first_mes", "char_greeting", "greeting", "firstMessage"];
const EXAMPLES: Name = &["mes_example", "example_dialogue", "sampleChat", "exampleMessage"];
const CREATOR_NOTES: Name = &["creator_notes", "creatorcomment", "creatorNotes"];
const SYSTEM_PROMPT: Name = &["system_prompt", "systemPrompt"];
const POST_HISTORY: Name = &["post_history_instructions", "postHistoryInstructions"];
const GREETINGS: Name = &["alternate_greetings", "alternateGreetings"];
const GROUP_GREETINGS: Name = &["group_only_greetings"];
const TAGS: Name = &["tags"];
const CREATOR: Name = &["creator"];
const VERSION: Name = &["character_version", "characterVersion"];
pub const BOOK: Name = &["character_book", "characterBook"];

pub struct Reader<'a> {
    pub format: CardFormat,
    pub root: Fields<'a>,
    /// Absent from a flat card.
    pub data: Option<Fields<'a>>,
}

impl<'a> Reader<'a> {
    pub fn new(card: Value<'a>, report: &'a Report) -> Self {
        let root = Fields::new(card, "", report);
        let says = |spec: &str, major: char| {
            root.get("spec").value().and_then(Value::as_text).is_some_and(|given| given.eq_ignore_ascii_case(spec))
                || root
                    .get("spec_version")
                    .value()
                    .is_some_and(|given| given.raw().trim_matches('"').starts_with(major))
        };
        let data = root.get("data").value().filter(|data| data.is_object());
        let is_body = |data: Value| data.get(FIRST_MESSAGE[0]).is_some() || !root.has(NAME[0]) && !root.has(NAME[1]);
        let format = if says("chara_card_v3", '3') {
            CardFormat::V3
        } else if says("chara_card_v2", '2') || data.is_some_and(is_body) {
            CardFormat::V2
        } else {
            CardFormat::V1
        };
        let data = data.filter(|_| format != CardFormat::V1).map(|data| Fields::new(data, "data", report));
        Self { format, root, data }
    }

    /// A card that claims a `data` object may do without one only if it is plainly a flat card.
    pub fn check(&self) -> Result<()> {
        if self.format == CardFormat::V1 || self.data.is_some() || CARD_MEMBERS.iter().any(|key| self.root.has(key)) {
            return Ok(());
        }
        Err(invalid("a V2 or V3 card needs a `data` object"))
    }

    /// Whether programs that know only the specifications would miss the card's fields.
    pub fn is_foreign(&self) -> bool {
        let renamed = |name: &Name| !self.root.has(name[0]) && self.member(name).value().is_some();
        self.data.is_none() && (self.is_agnai() || [NAME, DESCRIPTION, FIRST_MESSAGE].iter().any(renamed))
    }

    pub fn spec_version(&self) -> Option<String> {
        let default = match self.format {
            CardFormat::V3 => "3.0",
            CardFormat::V2 => "2.0",
            CardFormat::V1 | CardFormat::Unspecified => return None,
        };
        self.root.get("spec_version").text().or_else(|| Some(default.into()))
    }

    pub fn name(&self) -> String {
        self.text(NAME)
    }

    pub fn book(&self) -> Member<'_, 'a> {
        self.member(BOOK)
    }

    pub fn extensions(&self) -> Member<'_, 'a> {
        self.member(&["extensions"])
    }

    pub fn assets(&self) -> impl Iterator<Item = Value<'a>> + use<'a> {
        self.member(&["assets"]).value().into_iter().flat_map(Value::items)
    }

    pub fn fields(&self) -> api::CharacterData {
        let name = self.name();
        let (description, creator_notes) = if self.is_agnai() {
            (self.agnai_persona(), self.text(&["description"]))
        } else {
            (self.text(DESCRIPTION), self.text(CREATOR_NOTES))
        };
        api::CharacterData {
            name,
            nickname: self.text(NICKNAME),
            description,
            personality: self.text(PERSONALITY),
            scenario: self.text(SCENARIO),
            first_message: self.text(FIRST_MESSAGE),
            message_example: self.text(EXAMPLES),
            creator_notes,
            system_prompt: self.text(SYSTEM_PROMPT),
            post_history_instructions: self.text(POST_HISTORY),
            alternate_greetings: self.member(GREETINGS).texts(),
            group_only_greetings: self.member(GROUP_GREETINGS).texts(),
            tags: self.member(TAGS).words(),
            creator: self.text(CREATOR),
            character_version: self.text(VERSION),
            ..api::CharacterData::default()
        }
    }

    /// Writes each field where the card keeps it, and over every copy, so that no program reads a stale one.
    pub fn write(&self, root: &mut Object, changes: &[(Name, Json)]) {
        if self.data.is_some() {
            root.update("data", |data| changes.iter().for_each(|(name, value)| data.set(name[0], value)));
        }
        for (name, value) in changes {
            match *name {
                DESCRIPTION if self.is_agnai() => root.update("persona", |persona| {
                    persona.set("kind", "text");
                    persona.remove("attributes");
                    persona.update("attributes", |attributes| attributes.set("text", Json::from_iter([value])));
                }),
                CREATOR_NOTES if self.is_agnai() => root.set("description", value),
                // SillyTavern reads only `creatorcomment` from a flat card, and other programs only `creator_notes`.
                CREATOR_NOTES if self.data.is_none() => {
                    name[..2].iter().for_each(|key| root.set(key, value));
                    root.replace(name[2], value);
                }
                _ => {
                    // Beside a `data` object, a word such as `context` is a copy only if it says the same.
                    let is_copy = |key: &str| {
                        self.data.is_none() || key == name[0] || self.root.get(key).value() == self.member(name).value()
                    };
                    let copies = name.iter().filter(|key| is_copy(key) && root.replace(key, value)).count();
                    if copies == 0 && self.data.is_none() {
                        root.set(name[0], value);
                    }
                }
            }
        }
    }

    /// `data` wins over the root. Editors that write several sets of names leave the unused ones empty.
    fn member(&self, name: Name) -> Member<'_, 'a> {
        let flat = || {
            let mut members = name.iter().map(|key| self.root.get(key));
            let filled = members.find(|member| member.value().is_some_and(|value| value.raw() != r#""""#));
            filled.unwrap_or_else(|| self.root.any(name))
        };
        self.data.as_ref().map_or_else(flat, |data| data.get(name[0]).or(flat))
    }

    fn text(&self, name: Name) -> String {
        self.member(name).text().unwrap_or_default()
    }

    /// Agnai keeps the definition in `persona`; its `description` is a blurb.
    fn is_agnai(&self) -> bool {
        self.data.is_none()
            && self.root.get("persona").value().is_some_and(|persona| persona.get("attributes").is_some())
    }

    fn agnai_persona(&self) -> String {
        let attributes = self.root.get("persona").object().get("attributes").object();
        let lines = attributes.iter().map(|(key, values)| match key {
            "text" => values.texts().join("\n"),
            _ => format!("{key}: {}", values.texts().join(", ")),
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// The fields that an edit sets.
pub fn changes(edit: &api::CharacterEdit) -> Vec<(Name, Json)> {
    let texts = [
        (NAME, &edit.name),
        (NICKNAME, &edit.nickname),
        (DESCRIPTION, &edit.description),
        (PERSONALITY, &edit.personality),
        (SCENARIO, &edit.scenario),
        (FIRST_MESSAGE, &edit.first_message),
        (EXAMPLES, &edit.message_example),
        (CREATOR_NOTES, &edit.creator_notes),
        (SYSTEM_PROMPT, &edit.system_prompt),
        (POST_HISTORY, &edit.post_history_instructions),
        (CREATOR, &edit.creator),
        (VERSION, &edit.character_version),
    ];
    let lists =
        [(GREETINGS, &edit.alternate_greetings), (GROUP_GREETINGS, &edit.group_only_greetings), (TAGS, &edit.tags)];
    let texts = texts.into_iter().filter_map(|(name, text)| Some((name, Json::from(text.as_ref()?))));
    texts.chain(lists.into_iter().filter_map(|(name, list)| Some((name, Json::from(&list.as_ref()?.items))))).collect()
}

/// Every field, under its name in the V3 specification.
pub fn standard(data: &api::CharacterData) -> [(&'static str, Json); 14] {
    [
        (NAME[0], (&data.name).into()),
        (DESCRIPTION[0], (&data.description).into()),
        (PERSONALITY[0], (&data.personality).into()),
        (SCENARIO[0], (&data.scenario).into()),
        (FIRST_MESSAGE[0], (&data.first_message).into()),
        (EXAMPLES[0], (&data.message_example).into()),
        (CREATOR_NOTES[0], (&data.creator_notes).into()),
        (SYSTEM_PROMPT[0], (&data.system_prompt).into()),
        (POST_HISTORY[0], (&data.post_history_instructions).into()),
        (GREETINGS[0], (&data.alternate_greetings).into()),
        (GROUP_GREETINGS[0], (&data.group_only_greetings).into()),
        (TAGS[0], (&data.tags).into()),
        (CREATOR[0], (&data.creator).into()),
        (VERSION[0], (&data.character_version).into()),
    ]
}
