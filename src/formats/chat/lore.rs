//! The memory and the lore that KoboldAI and RisuAI keep with a chat, as one world book.

use serde_json::json;

use crate::formats::{Fields, Json, Report, Value};
use crate::text;

pub const KOBOLD_MEMBERS: [&str; 2] = ["memory", "worldinfo"];
pub const RISU_MEMBERS: [&str; 4] = ["localLore", "hypaV3Data", "hypaV2Data", "supaMemoryData"];
/// SillyTavern's numbers for what secondary keys do.
const AND_ANY: u32 = 0;
const NOT_ANY: u32 = 2;

/// `chat` has the members above. `None` if they hold nothing.
pub fn book(chat: Value) -> Option<Json> {
    // Both programs write keys with commas and numbers in quotes, which is no repair worth telling.
    let unheard = &Report::default();
    let entries = |key: &'static str| {
        let objects =
            chat.get(key).into_iter().flat_map(Value::items).enumerate().filter(|(_, entry)| entry.is_object());
        objects.map(move |(index, entry)| Fields::new(entry, format!("{key}[{index}]"), unheard))
    };
    let memory = chat.text_at(&["memory"]).map(
        |memory| json!({ "comment": "Memory", "content": memory, "constant": true, "ignoreBudget": true, "order": 0 }),
    );
    // They rank below all lore, and the oldest is the first to give way when the budget is spent.
    let summaries = summaries(chat);
    let summaries = summaries.iter().zip(-(summaries.len() as i64)..).map(|(summary, order)| {
        json!({ "comment": "Summary", "content": summary, "constant": true, "preventRecursion": true, "order": order })
    });
    let lore = entries("worldinfo").map(|entry| kobold(&entry)).chain(entries("localLore").map(|entry| risu(&entry)));
    let all = memory.into_iter().chain(summaries).chain(lore);
    let filled = all.filter(|entry| entry["content"].as_str().is_some_and(|content| !text::is_blank(content)));
    let numbered = filled.enumerate().map(|(uid, mut entry)| {
        entry["uid"] = uid.into();
        entry["position"] = 0.into();
        entry["key"] = entry["key"].as_array().cloned().unwrap_or_default().into();
        (uid.to_string(), entry)
    });
    let entries: serde_json::Map<_, _> = numbered.collect();
    (!entries.is_empty()).then(|| Json::from(&json!({ "entries": entries })))
}

/// Oldest first, from the newest of RisuAI's kinds of memory that the chat has used.
fn summaries(chat: Value) -> Vec<String> {
    let texts = |list: Option<Value>, key| -> Vec<String> {
        list.into_iter().flat_map(Value::items).filter_map(|item| item.text_at(&[key])).collect()
    };
    // Its first line names the message that it reaches, or says that a list follows, with the newest in front.
    let supa = match chat.text_at(&["supaMemoryData"]).unwrap_or_default().split_once('\n') {
        Some(("hypa:", list)) => {
            texts(Json::parse(list).ok().as_ref().map(Json::value), "supa").into_iter().take(1).collect()
        }
        other => Vec::from_iter(other.map(|(_, summary)| summary.to_owned())),
    };
    let hypa = [["hypaV3Data", "summaries"], ["hypaV2Data", "mainChunks"]].map(|path| texts(chat.at(&path), "text"));
    hypa.into_iter().find(|summaries| !summaries.is_empty()).unwrap_or(supa)
}

fn kobold(entry: &Fields) -> serde_json::Value {
    let (mut wanted, mut barred) = (entry.get("keysecondary").words(), entry.get("keyanti").words());
    // An entry has only one list of secondary keys, so the lack of those that are wanted joins those that bar it.
    if !wanted.is_empty() && !barred.is_empty() {
        let escape = |c: char| if c.is_ascii_punctuation() { format!("\\x{:02x}", c as u8) } else { c.to_string() };
        let words: Vec<String> = wanted.drain(..).map(|word| word.chars().map(escape).collect()).collect();
        barred.push(format!(r"/^(?![\s\S]*(?:{}))/i", words.join("|")));
    }
    let (secondary, logic) = if wanted.is_empty() { (barred, NOT_ANY) } else { (wanted, AND_ANY) };
    let mut converted = common(entry, "constant", "probability");
    converted["keysecondary"] = secondary.into();
    converted["selectiveLogic"] = logic.into();
    converted["disable"] = entry.get("widisabled").flag().unwrap_or_default().into();
    converted
}

fn risu(entry: &Fields) -> serde_json::Value {
    let mut converted = common(entry, "alwaysActive", "activationPercent");
    converted["keysecondary"] = entry.get("secondkey").words().into();
    converted["order"] = entry.get("insertorder").number().unwrap_or(100.0).into();
    converted["disable"] = (entry.get("mode").text().as_deref() == Some("folder")).into();
    converted
}

/// Both programs find a key anywhere, also within a word.
fn common(entry: &Fields, constant: &str, probability: &str) -> serde_json::Value {
    json!({
        "key": entry.get("key").words(),
        "comment": entry.get("comment").text(),
        "content": entry.get("content").text(),
        "constant": entry.get(constant).flag(),
        "selective": entry.get("selective").flag().unwrap_or_default(),
        "probability": entry.get(probability).number(),
        "useProbability": true,
        "matchWholeWords": false,
    })
}
