//! What the V3 specification lets a book ask for, and prompts do not do because SillyTavern does not.

use indexmap::IndexMap;
use tavernd::api::FileDiagnostic;

use super::layout::Layout;
use super::read::Reader;
use crate::formats::Value;
use crate::formats::helper::TitleTag;
use crate::formats::lenient::diagnostic;
use crate::text;

/// Real books use a dozen decorators at most.
const MAX_FEATURES: usize = 100;
const SETTINGS: [&str; 3] = ["scan_depth", "token_budget", "recursive_scanning"];
const FOLLOWED_DECORATORS: [&str; 5] = ["activate", "dont_activate", "if", "preprocessing", "private"];

/// Each feature once, at the first entry that uses it.
pub fn features(layout: &Layout, is_embedded: bool) -> Vec<FileDiagnostic> {
    let settings = SETTINGS.iter().map(|key| layout.body.get(key)).filter(|setting| setting.value().is_some());
    let message = "the book's own setting has no effect; the world info settings apply to every book";
    let settings = settings.map(|setting| diagnostic("book-setting", &setting.path(), message));

    let mut found: IndexMap<(&str, String), (String, usize)> = IndexMap::new();
    for slot in layout.slots().filter(|slot| slot.raw.is_object()) {
        let reader = Reader::new(layout, &slot);
        for feature in of_entry(&if is_embedded { reader.embedded() } else { reader }) {
            if found.len() < MAX_FEATURES || found.contains_key(&feature) {
                found.entry(feature).or_insert_with(|| (layout.path(&slot), 0)).1 += 1;
            }
        }
    }
    let entries = found.into_iter().map(|((code, message), (path, count))| match count {
        1 => diagnostic(code, &path, &message),
        _ => diagnostic(code, &path, &format!("{message} ({count} entries)")),
    });
    settings.chain(entries).collect()
}

fn of_entry(reader: &Reader) -> Vec<(&'static str, String)> {
    let entry = reader.read();
    let is_on = |key| reader.entry.get(key).value().and_then(Value::as_bool) == Some(true);
    let plain_keys = || entry.keys.iter().chain(&entry.secondary_keys).filter(|key| !key.starts_with('/'));
    let is_pattern = |key: &String| !key.contains("{{") && key.contains(|c| r"\.*+?|^$()[]{}".contains(c));
    let has_case = |key: &String| key.contains(|c: char| c.is_lowercase() || c.is_uppercase());
    let script = reader.entry.get("activationScript").value().and_then(Value::as_text);
    let features = [
        (
            is_on("use_regex") && plain_keys().any(is_pattern),
            "use-regex",
            "use_regex has no effect; only a key written as /pattern/ is a pattern",
        ),
        (
            is_on("case_sensitive") && entry.case_sensitive.is_none() && plain_keys().any(has_case),
            "case-sensitive",
            "case_sensitive counts only under the entry's extensions",
        ),
        (
            script.is_some_and(|script| !text::is_blank(&script)),
            "activation-script",
            "JanitorAI's activation script is kept, but not run",
        ),
        (
            TitleTag::of(&entry.comment) == Some(TitleTag::Unsupported),
            "title-tag",
            "of the titles that place an entry, only [GENERATE:BEFORE] and [GENERATE:AFTER] do; any other is not sent",
        ),
    ];
    let features =
        features.into_iter().filter(|(applies, ..)| *applies).map(|(_, code, message)| (code, message.to_owned()));
    let decorators = entry.content.lines().map_while(|line| line.strip_prefix("@@"));
    let decorators = decorators.filter_map(|line| line.trim_start_matches('@').split_whitespace().next());
    let decorators = decorators.filter(|name| !FOLLOWED_DECORATORS.contains(name));
    let decorators = decorators.map(|name| ("decorator", format!("the decorator @@{name:.50} has no effect")));
    if entry.enabled { features.chain(decorators).collect() } else { Vec::new() }
}
