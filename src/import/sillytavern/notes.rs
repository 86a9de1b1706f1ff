//! The author's notes of cards, which `settings.json` holds so that no shared card has them.
//!
//! Each becomes a book that is linked to its card. An entry there can stand above or below a chat's own note, and is
//! due when that is; and a link, too, is in no export.

use std::collections::HashSet;

use serde_json::json;

use super::settings::{FILE, Settings};
use super::{Cards, put_book};
use crate::error::Result;
use crate::formats::{Fields, Json, Report, Value};
use crate::import::job::Job;
use crate::import::source::Source;
use crate::import::summary::{Remarks, Subject};
use crate::library::{Kind, links, world_books};
use crate::text;

/// A note's `position`. The third is above the chat's note.
const REPLACES: u32 = 0;
const BELOW: u32 = 2;

/// The ids of the cards whose note is sent in place of a chat's own.
pub type Replacing = HashSet<String>;

pub fn take(job: &mut Job, settings: &Settings, cards: &Cards) -> Result<Replacing> {
    let (mut sources, mut replacing, mut strays) = (Vec::new(), Replacing::new(), Vec::new());
    let report = Report::default();
    for note in settings.at(&["extension_settings", "note", "chara"]).into_iter().flat_map(Value::items) {
        let note = Fields::new(note, "", &report);
        let Some(content) = note.get("prompt").text().filter(|prompt| !text::is_blank(prompt)) else { continue };
        let name = note.get("name").text().unwrap_or_default();
        let Some(Some(card_id)) = cards.get(&name) else {
            strays.push(name);
            continue;
        };
        let is_on = note.get("useChara").flag().unwrap_or_default();
        let position = note.get("position").count().unwrap_or(REPLACES);
        if is_on && position == REPLACES {
            replacing.insert(card_id.clone());
        }
        let entry = json!({
            "uid": 0, "key": [], "comment": "Author's note", "content": content, "disable": !is_on,
            "constant": true, "position": if position == BELOW { 3 } else { 2 },
            "ignoreBudget": true, "preventRecursion": true,
        });
        let book = json!({ "name": format!("{name}: author's note"), "entries": { "0": entry } });
        sources.push(Source::part(format!("{FILE}, author's notes/{name}"), Json::from(&book)));
    }
    job.summary.left_behind("author's notes of no card", &strays);
    let read = |source: &Source, content: &[u8], _: &mut Remarks| {
        let book = world_books::read(content, &format!("{} - author's note.json", source.file_name()))?;
        Ok((book, cards.get(source.file_name()).cloned().flatten().unwrap_or_default()))
    };
    job.follow(Subject::Book, sources, read, |db, (book, card_id), earlier| {
        let id = put_book(db, book, earlier)?;
        links::add(db, Kind::Character, &card_id, vec![id.clone()]).map(|()| id)
    })?;
    Ok(replacing)
}
