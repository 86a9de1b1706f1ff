//! `settings.json`: what applies to every chat, and what it says of cards and presets.

use std::collections::HashMap;

use tavernd::api::WorldInfoSettings;

use super::globals::Globals;
use super::personas::Personas;
use super::{Books, PRESETS};
use crate::error::Result;
use crate::formats::{Fields, Json, Object, Report, Value, chat, regex_script};
use crate::import::job::{Ids, Job};
use crate::import::source::Source;
use crate::import::summary::{Remarks, Subject};

pub const FILE: &str = "settings.json";
/// What `oai_settings` calls these members of a preset. The others keep their names, some with `_openai` after them.
const LIVE_NAMES: [(&str, &str); 3] =
    [("temperature", "temp_openai"), ("frequency_penalty", "freq_pen_openai"), ("presence_penalty", "pres_pen_openai")];

pub struct Settings {
    json: Option<Json>,
    /// By the name of a card's file, without the extension.
    extra_books: HashMap<String, Vec<String>>,
    /// By the name of a card's file.
    tags: HashMap<String, Vec<String>>,
    runs_scripts: bool,
    /// The files of the cards, and the names of the presets, whose regex scripts may run. Old versions have no such lists.
    trusted_cards: Option<Vec<String>>,
    trusted_presets: Option<Vec<String>>,
}

impl Settings {
    pub fn read(job: &mut Job) -> Self {
        let json = job.json(Subject::Settings, FILE);
        let root = json.as_ref().map_or(Value::EMPTY_OBJECT, Json::value);
        let cards = lore(root).at(&["world_info", "charLore"]).into_iter().flat_map(Value::items);
        let extra_books = cards.filter_map(|card| Some((text(card.get("name"))?, texts(card.get("extraBooks")))));
        let extension = |key| root.at(&["extension_settings", key]);
        let names = root.get("tags").into_iter().flat_map(Value::items);
        let names: HashMap<_, _> = names.filter_map(|tag| text(tag.get("id")).zip(text(tag.get("name")))).collect();
        let tags = root.get("tag_map").into_iter().flat_map(Value::members).map(|(file, ids)| {
            (file.into_owned(), texts(Some(ids)).iter().filter_map(|id| names.get(id).cloned()).collect())
        });
        // A damaged file cannot say which scripts were allowed.
        let is_damaged = json.is_none() && job.top.file(FILE).is_some();
        Self {
            extra_books: extra_books.collect(),
            tags: tags.collect(),
            runs_scripts: !is_damaged && !texts(extension("disabledExtensions")).iter().any(|name| name == "regex"),
            trusted_cards: extension("character_allowed_regex").map(|list| texts(Some(list))),
            trusted_presets: extension("preset_allowed_regex").map(|by_api| texts(by_api.get("openai"))),
            json,
        }
    }

    pub fn at(&self, path: &[&str]) -> Option<Value<'_>> {
        self.json.as_ref()?.value().at(path)
    }

    pub fn extra_books(&self, card: &str) -> Vec<String> {
        self.extra_books.get(card).cloned().unwrap_or_default()
    }

    pub fn forbids_card_scripts(&self, card_file: &str) -> bool {
        self.forbids_scripts(self.trusted_cards.as_deref(), card_file)
    }

    pub fn forbids_preset_scripts(&self, preset: &str) -> bool {
        self.forbids_scripts(self.trusted_presets.as_deref(), preset)
    }

    fn forbids_scripts(&self, trusted: Option<&[String]>, owner: &str) -> bool {
        !self.runs_scripts || trusted.is_some_and(|trusted| !trusted.iter().any(|name| name == owner))
    }

    pub fn selects_preset(&self, name: &str) -> bool {
        text(self.at(&["oai_settings", "preset_settings_openai"])).is_some_and(|selected| selected == name)
    }

    /// The selected preset as SillyTavern sends it, if that differs from its file, and the members in which it does.
    pub fn with_unsaved(&self, name: &str, saved: Value) -> Option<(Json, Vec<String>)> {
        let live = self.at(&["oai_settings"]).filter(|_| self.selects_preset(name))?;
        let (mut preset, mut changed) = (Object::open(saved), Vec::new());
        // Extensions write to the file themselves.
        for (key, value) in saved.members().filter(|(key, _)| key != "extensions") {
            let renamed = LIVE_NAMES.iter().find(|(saved, _)| *saved == key).and_then(|(_, name)| live.get(name));
            let now = renamed.or_else(|| live.get(&format!("{key}_openai"))).or_else(|| live.get(&key));
            if let Some(now) = now.filter(|now| now.raw() != value.raw()) {
                preset.set(&key, now);
                changed.push(key.into_owned());
            }
        }
        (!changed.is_empty()).then(|| (preset.into(), changed))
    }

    pub fn tags_of(&self, card_file: &str) -> &[String] {
        self.tags.get(card_file).map_or(&[], Vec::as_slice)
    }

    pub fn apply(&self, job: &mut Job, books: &Books, presets: &Ids, personas: &Personas) -> Result<()> {
        let Some(json) = &self.json else { return Ok(()) };
        let lore = lore(json.value());
        // Before books could be added to cards, this member was the list itself.
        let selected = lore.get("world_info").map(|all| all.get("globalSelect").unwrap_or(all));
        let scripts = self.at(&["extension_settings", "regex"]);
        let variables = self.at(&["extension_settings", "variables", "global"]);
        let preset = self.at(&["oai_settings", "preset_settings_openai"]);
        let read = |_: &Source, _: &[u8], _: Option<&str>, remarks: &mut Remarks| {
            let report = Report::default();
            let world_info = world_info(&Fields::new(lore, "", &report));
            remarks.warnings(&report.finish());
            let scripts = scripts.into_iter().flat_map(Value::items).filter(|script| script.is_object());
            Ok(Globals {
                world_info,
                book_ids: books.ids(texts(selected), remarks),
                scripts: match self.runs_scripts {
                    true => scripts.map(Into::into).collect(),
                    false => regex_script::switched_off(&Vec::from_iter(scripts.map(Json::from))),
                },
                variables: variables.map(chat::variables).unwrap_or_default(),
                preset_id: text(preset).and_then(|name| presets.get(&format!("{PRESETS}/{name}.json")).cloned()),
                user_id: personas.default_id(),
            })
        };
        // SillyTavern rewrites the file all the time. Only a change in what is taken from it counts as one.
        let scanning = lore.members().filter(|(key, _)| key.starts_with("world_info_")).map(|(_, value)| value);
        let others = [selected, scripts, variables, preset, self.at(&["power_user", "default_persona"])];
        let taken: Json = scanning.chain(others.into_iter().flatten()).collect();
        let (source, directory) = (Source::part(format!("{FILE}, for every chat"), taken), job.top.identity());
        job.take_changed(Subject::Settings, vec![source], read, |db, globals| globals.write(db, &directory)).map(drop)
    }
}

/// Older versions have the world-info settings at the top.
fn lore(root: Value) -> Value {
    root.get("world_info_settings").unwrap_or(root)
}

fn world_info(lore: &Fields) -> WorldInfoSettings {
    let count = |name: &str| lore.get(&format!("world_info_{name}")).count();
    let flag = |name: &str| lore.get(&format!("world_info_{name}")).flag();
    WorldInfoSettings {
        depth: count("depth"),
        include_names: flag("include_names"),
        recursive: flag("recursive"),
        match_whole_words: flag("match_whole_words"),
        case_sensitive: flag("case_sensitive"),
        use_group_scoring: flag("use_group_scoring"),
        // It once counted tokens. SillyTavern, too, goes back to the default from such a number.
        budget: count("budget").filter(|percent| *percent <= 100),
        budget_cap: count("budget_cap"),
        max_recursion_steps: count("max_recursion_steps"),
        min_activations: count("min_activations"),
        min_activations_depth_max: count("min_activations_depth_max"),
        character_strategy: count("character_strategy").filter(|strategy| *strategy <= 2),
    }
}

pub fn text(value: Option<Value>) -> Option<String> {
    Some(value?.as_text()?.into_owned())
}

pub fn texts(list: Option<Value>) -> Vec<String> {
    list.into_iter().flat_map(Value::items).filter_map(|item| text(Some(item))).collect()
}
