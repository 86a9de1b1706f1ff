//! What a user should know about a card: what was repaired, and what will have no effect.

use std::collections::BTreeSet;

use tavernd::api::{self, CardFormat};

use super::fields::Reader;
use super::{Card, scripts};
use crate::formats::helper::Helper;
use crate::formats::lenient::diagnostic;
use crate::formats::{Report, Value, world_book};
use crate::text;

/// Other programs' features, by their place under `extensions`.
const UNSUPPORTED: [(&[&str], &str, &str); 3] = [
    (&["risuai", "triggerscript"], "risu-triggers", "RisuAI triggers are kept, but not run"),
    (&["risuai", "customScripts"], "risu-scripts", "RisuAI's own scripts are kept, but not run"),
    (&["chub", "related_lorebooks"], "remote-books", "books on Chub are not fetched; import and link them"),
];

impl Card {
    /// `is_macro` says whether the compiler knows a macro, by its name in lower case.
    pub fn compatibility(&self, is_macro: fn(&str) -> bool) -> api::CharacterCompatibility {
        let report = Report::default();
        let card = Reader::new(self.json.value(), &report);
        let data = card.fields();
        if text::is_blank(&data.name) {
            report.warn("missing-name", if card.data.is_some() { "data.name" } else { "name" }, "the card has no name");
        }
        let version = card.spec_version().and_then(|version| version.parse::<f64>().ok());
        if card.format == CardFormat::V3 && version.is_some_and(|version| version > 3.0) {
            report.warn("newer-v3-version", "spec_version", "the card is newer than 3.0; unknown fields are kept");
        }
        if card.format != CardFormat::V1 && card.data.is_none() {
            report.warn("missing-data", "data", "the card has no data object, and was read as a flat card");
        }
        let extensions = card.extensions().raw_object();
        let lore = world_book::embedded::entries(card.book(), &report);
        let (scripts, not_run) = scripts::account(&Helper::of(extensions), &card.extensions().path(), &data, &lore);

        let is_used = |path| extensions.at(path).into_iter().flat_map(Value::items).next().is_some();
        let unsupported = UNSUPPORTED.into_iter().filter(|(path, ..)| is_used(path)).map(|(path, code, message)| {
            diagnostic(code, &format!("{}.{}", card.extensions().path(), path.join(".")), message)
        });
        let mut unsupported_features: Vec<_> = unsupported.chain(not_run).collect();
        if !data.group_only_greetings.is_empty() {
            let message = "as in SillyTavern, a group opens with the ordinary greetings, so these are only kept";
            unsupported_features.push(diagnostic("group-only-greetings", "data.group_only_greetings", message));
        }
        if !text::is_blank(&data.nickname) && data.nickname != data.name {
            let message = "{{char}} stands for the name, as in SillyTavern, and not for the nickname";
            unsupported_features.push(diagnostic("nickname", "data.nickname", message));
        }
        unsupported_features.extend(world_book::embedded::unsupported(card.book()));
        api::CharacterCompatibility {
            warnings: [self.notes.warnings.clone(), report.finish()].concat(),
            unsupported_features,
            scripts,
            unknown_macro_names: macro_names(&data).into_iter().filter(|name| !is_macro(name)).collect(),
        }
    }
}

/// The fields that reach the model.
pub(super) fn sent_texts(data: &api::CharacterData) -> impl Iterator<Item = &String> {
    let fields = [
        &data.description,
        &data.personality,
        &data.scenario,
        &data.first_message,
        &data.message_example,
        &data.system_prompt,
        &data.post_history_instructions,
    ];
    fields.into_iter().chain(&data.alternate_greetings)
}

/// The names that follow `{{` in them.
fn macro_names(data: &api::CharacterData) -> BTreeSet<String> {
    let openings = sent_texts(data).flat_map(|text| text.split("{{").skip(1));
    let names = openings.filter_map(|opening| {
        let opening = opening.trim_start();
        let (name, rest) = opening.split_at(opening.find(|c: char| !c.is_alphanumeric() && !"_-".contains(c))?);
        (name.starts_with(char::is_alphabetic) && rest.starts_with(['}', ':', ' '])).then(|| name.to_lowercase())
    });
    names.collect()
}
