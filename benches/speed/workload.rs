//! Seeded cards, presets, books and chats in SillyTavern's formats.

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub struct Size {
    /// Also the number of cards in the library.
    pub messages: usize,
    pub entries: usize,
    /// With the twelve that every preset has.
    pub prompts: usize,
    pub scripts: usize,
    pub context: usize,
}

pub const SMALL: Size = Size { messages: 20, entries: 50, prompts: 12, scripts: 0, context: 32_000 };
pub const HEAVY: Size = Size { messages: 1_000, entries: 2_000, prompts: 100, scripts: 20, context: 128_000 };
pub const HUGE: Size = Size { messages: 10_000, entries: 20_000, prompts: 1_000, scripts: 200, context: 1_280_000 };

/// Ends every reply of a chat. A script takes it out of all but the newest messages.
pub const STATUS_TAG: &str = "<status>";

const WORDS: &str = "the a and of to in with from under over near old new cold warm quiet bright grey long small \
    mill cart well gate field frost smoke barn orchard ledger cheese chimney meadow lane horn tavern ferry \
    rides rests leans gathers locks listens loses holds sews imagines answers weighs softly later tonight";
const MARKERS: &str = "worldInfoBefore personaDescription charDescription charPersonality scenario worldInfoAfter \
    dialogueExamples chatHistory";

pub struct Writer {
    size: &'static Size,
    rng: Rng,
    words: Vec<&'static str>,
}

impl Writer {
    pub fn new(size: &'static Size) -> Self {
        Self { size, rng: Rng::with_seed(1), words: WORDS.split(' ').collect() }
    }

    /// Sentences of about `length` bytes in all.
    pub fn prose(&mut self, length: usize) -> String {
        let mut text = String::new();
        while text.len() + 25 < length {
            text += if text.is_empty() { "So" } else { " So" };
            for _ in 0..self.rng.usize(5..12) {
                text.extend([" ", self.words[self.rng.usize(..self.words.len())]]);
            }
            text.push('.');
        }
        text
    }

    /// About 600 bytes that wake three entries of the book.
    pub fn message(&mut self) -> String {
        let [a, b, c] = [(); 3].map(|()| place(self.rng.usize(..self.size.entries)));
        format!("Word came from {a}. Word came from {b}. {} Word came from {c}.", self.prose(530))
    }

    pub fn card(&mut self) -> Value {
        let examples =
            [(); 3].map(|()| format!("<START>\n{{{{user}}}}: {}\n{{{{char}}}}: {}", self.prose(100), self.prose(250)));
        let data = json!({
            "name": "Oda",
            "description": format!("{{{{char}}}} runs the ferry. {}", self.prose(2000)),
            "personality": self.prose(200),
            "scenario": format!("{{{{user}}}} is crossing. {}", self.prose(300)),
            "first_mes": self.prose(600),
            "mes_example": examples.join("\n"),
            "extensions": { "depth_prompt": { "prompt": self.prose(150), "depth": 4, "role": "system" } },
        });
        json!({ "spec": "chara_card_v2", "spec_version": "2.0", "data": data })
    }

    /// One of the 10 KB cards that fill a library.
    pub fn library_card(&mut self, number: usize) -> String {
        let data = json!({ "name": format!("Card {number}"), "description": self.prose(10_000) });
        json!({ "spec": "chara_card_v2", "data": data }).to_string()
    }

    pub fn preset(&mut self) -> Value {
        let built_in = |name: &str, content| json!({ "identifier": name, "name": name, "role": "system", "system_prompt": true, "content": content });
        let mut prompts = Vec::new();
        for name in ["main", "nsfw", "enhanceDefinitions"] {
            prompts.push(built_in(name, format!("Play {{{{char}}}} for {{{{user}}}}. {}", self.prose(300))));
        }
        prompts.extend((0..self.size.prompts - 12).map(|number| self.custom_prompt(number)));
        let marker = |name| json!({ "identifier": name, "name": name, "system_prompt": true, "marker": true });
        prompts.extend(MARKERS.split(' ').map(marker));
        prompts.push(built_in("jailbreak", self.prose(200)));
        let order = prompts.iter().map(|prompt| json!({ "identifier": prompt["identifier"], "enabled": true }));
        json!({
            "temperature": 0.8,
            "openai_max_context": self.size.context,
            "openai_max_tokens": 1000,
            "max_context_unlocked": true,
            "prompt_order": [{ "character_id": 100001, "order": Vec::from_iter(order) }],
            "prompts": prompts,
            "extensions": { "regex_scripts": Vec::from_iter((0..self.size.scripts).map(|number| self.script(number))) },
        })
    }

    /// Three in four have macros, and one in ten is placed within the chat.
    fn custom_prompt(&mut self, number: usize) -> Value {
        let (name, variable) = (format!("custom-{number}"), number / 4);
        let content = match number % 4 {
            0 => format!("{{{{// a choice}}}}{{{{setvar::choice{variable}::{}}}}}{{{{trim}}}}", self.prose(80)),
            1 => format!("{{{{getvar::choice{variable}}}}} {}", self.prose(250)),
            2 => format!("{{{{char}}}} and {{{{user}}}}: {}", self.prose(300)),
            _ => self.prose(300),
        };
        json!({
            "identifier": name, "name": name, "role": "system", "system_prompt": false, "content": content,
            "injection_position": u8::from(number % 10 == 9), "injection_depth": number % 7,
        })
    }

    fn script(&self, number: usize) -> Value {
        let noun = self.words[20 + number % 17];
        let (find, replace, min_depth) = match number % 4 {
            0 => (r"/\s*<status>[\s\S]*?<\/status>/g".to_owned(), String::new(), Some(4)),
            1 => (format!(r"/\b{noun} (\w+)\./g"), format!("{noun}, $1."), None),
            2 => (format!(r"/(?<=\bold ){noun}\b/gi"), "{{match}} of {{char}}".to_owned(), None),
            _ => (format!(r"/<aside{number}>(?<body>.*?)<\/aside{number}>/gs"), "($<body>)".to_owned(), Some(2)),
        };
        json!({
            "scriptName": format!("Script {number}"), "findRegex": find, "replaceString": replace,
            "placement": [1, 2], "promptOnly": true, "minDepth": min_depth,
        })
    }

    /// Entries name one another in chains of five. One in 100 is constant, one in 20 has a regex key, and one in 10
    /// has secondary keys.
    pub fn book(&mut self) -> Value {
        let entries = self.size.entries;
        let entry = |uid: usize| {
            let name = place(uid);
            let people = if uid % 20 == 7 { format!("/{name}(ian|ers)/i") } else { format!("{name}folk") };
            let secondary: &[&str] = if uid % 10 == 3 { &["the", "and", "of"] } else { &[] };
            let next = if uid % 5 < 4 { format!(" It faces {}.", place(uid + 1)) } else { String::new() };
            let entry = json!({
                "uid": uid, "comment": name, "key": [name, format!("{name} lane"), people], "keysecondary": secondary,
                "content": format!("{name}, as {{{{char}}}} saw it: {}{next}", self.prose(300 - next.len())),
                "constant": uid.is_multiple_of(100), "selective": true, "selectiveLogic": 0, "disable": false,
                "order": self.rng.u32(1..=200), "position": self.rng.choice([0, 0, 1, 1, 4]),
                "depth": self.rng.u32(..7), "role": 0, "probability": 100, "useProbability": true,
            });
            (uid.to_string(), entry)
        };
        json!({ "entries": Map::from_iter((0..entries).map(entry)) })
    }

    /// The user speaks first, and the two take turns.
    pub fn chat(&mut self, messages: usize) -> String {
        jsonl((0..messages).map(|number| match number % 2 {
            0 => self.message(),
            _ => format!("{}\n{STATUS_TAG}day {number}</status>", self.message()),
        }))
    }
}

/// A chat file of these texts, the first being the user's.
pub fn jsonl(texts: impl IntoIterator<Item = String>) -> String {
    let header = json!({ "user_name": "Ren", "character_name": "Oda", "chat_metadata": {} });
    let speakers = [("Ren", true), ("Oda", false)].into_iter().cycle();
    let lines = texts.into_iter().zip(speakers).map(|(text, (name, is_user))| {
        json!({ "name": name, "is_user": is_user, "send_date": "2025-01-01T12:00:00.000Z", "mes": text, "extra": {} })
    });
    std::iter::once(header).chain(lines).map(|line| line.to_string() + "\n").collect()
}

/// An invented name, different for each entry.
fn place(mut uid: usize) -> String {
    let mut name = String::new();
    for _ in 0..3 {
        name.extend([b"bdfgklmnprstv"[uid % 13], b"aeiou"[uid / 13 % 5]].map(char::from));
        uid /= 65;
    }
    name[..1].make_ascii_uppercase();
    name + "sh"
}
