//! `settings.json`: the personas, and what applies to every chat.

use std::collections::{BTreeMap, HashMap};

use tavernd::api::{self, CreateUserRequest, MessageRole, WorldInfoSettings};

use super::{Books, PRESETS};
use crate::error::Result;
use crate::formats::chat::{self, Chat};
use crate::formats::{Fields, Json, Object, Report, Value};
use crate::import::job::{Ids, Job};
use crate::import::refusal;
use crate::import::source::Source;
use crate::import::summary::{Remarks, Subject};
use crate::library::{Kind, globals, links, selection, settings, users};
use crate::store::Db;
use crate::text::is_blank;

const FILE: &str = "settings.json";

pub struct Settings {
    json: Option<Json>,
    /// By the name of a card's file, without the extension.
    extra_books: HashMap<String, Vec<String>>,
    /// The files of the cards whose regex scripts may run. Old versions have no such list.
    trusted_cards: Option<Vec<String>>,
}

/// The imported personas, by the names of their picture files.
pub struct Personas {
    /// Each with its name and its id here.
    known: Vec<(String, String, String)>,
    current: Option<String>,
}

/// What applies to every chat.
struct Globals {
    world_info: WorldInfoSettings,
    book_ids: Vec<String>,
    scripts: Vec<api::Json>,
    variables: BTreeMap<String, String>,
    preset_id: Option<String>,
}

impl Settings {
    pub fn read(job: &mut Job) -> Self {
        let json = job.json(Subject::Settings, FILE);
        let root = json.as_ref().map_or(Value::EMPTY_OBJECT, Json::value);
        let cards = lore(root).at(&["world_info", "charLore"]).into_iter().flat_map(Value::items);
        let extra_books = cards.filter_map(|card| Some((text(card.get("name"))?, texts(card.get("extraBooks")))));
        let trusted = root.at(&["extension_settings", "character_allowed_regex"]);
        Self { extra_books: extra_books.collect(), trusted_cards: trusted.map(|list| texts(Some(list))), json }
    }

    fn at(&self, path: &[&str]) -> Option<Value<'_>> {
        self.json.as_ref()?.value().at(path)
    }

    pub fn extra_books(&self, card: &str) -> Vec<String> {
        self.extra_books.get(card).cloned().unwrap_or_default()
    }

    pub fn forbids_scripts(&self, card_file: &str) -> bool {
        self.trusted_cards.as_ref().is_some_and(|trusted| !trusted.iter().any(|file| file == card_file))
    }

    pub fn tags(&self) -> Vec<String> {
        self.at(&["tags"]).into_iter().flat_map(Value::items).filter_map(|tag| text(tag.get("name"))).collect()
    }

    pub fn cards_with_notes(&self) -> Vec<String> {
        let notes = self.at(&["extension_settings", "note", "chara"]).into_iter().flat_map(Value::items);
        let written = notes.filter(|note| text(note.get("prompt")).is_some_and(|prompt| !prompt.is_empty()));
        written.filter_map(|note| text(note.get("name"))).collect()
    }

    pub fn personas(&self, job: &mut Job, books: &Books) -> Result<Personas> {
        let descriptions = self.at(&["power_user", "persona_descriptions"]).unwrap_or(Value::EMPTY_OBJECT);
        let names = self.at(&["power_user", "personas"]).into_iter().flat_map(Value::members);
        let names: Vec<_> =
            names.map(|(file, name)| (file.into_owned(), text(Some(name)).unwrap_or_default())).collect();
        let source_name = |file: &str| format!("{FILE}, persona {file}");
        let sources = names.iter().map(|(file, name)| {
            let mut persona = Object::open(descriptions.get(file).unwrap_or(Value::EMPTY_OBJECT));
            persona.set("name", name);
            Source::part(source_name(file), persona)
        });
        let read = |_: &Source, content: &[u8], remarks: &mut Remarks| {
            let json = Json::decode(content).map_err(refusal)?;
            let member = |key| json.value().get(key);
            if member("position").and_then(Value::as_f64).is_some_and(|position| position != 0.0) {
                remarks.add("its description has a position of its own; here it goes where the preset puts it");
            }
            let name = text(member("name")).filter(|name| !is_blank(name)).unwrap_or_else(|| {
                remarks.add("it has no name, so it is called User");
                "User".to_owned()
            });
            let description = text(member("description"));
            Ok((CreateUserRequest { id: None, name, description }, books.ids(text(member("lorebook")), remarks)))
        };
        let ids = job.take(Subject::Persona, sources.collect(), read, |db, (user, book_ids)| {
            let id = users::create(db, user)?.id;
            links::set(db, Kind::User, &id, book_ids)?;
            Ok(id)
        })?;
        let known = names.into_iter().filter_map(|(file, name)| {
            let id = ids.get(&source_name(&file))?.clone();
            Some((file, name, id))
        });
        let current = text(self.at(&["power_user", "default_persona"])).or_else(|| text(self.at(&["user_avatar"])));
        Ok(Personas { known: known.collect(), current })
    }

    pub fn apply(&self, job: &mut Job, books: &Books, presets: &Ids) -> Result<()> {
        let Some(json) = &self.json else { return Ok(()) };
        let read = |_: &Source, _: &[u8], remarks: &mut Remarks| {
            let report = Report::default();
            let world_info = world_info(&Fields::new(lore(json.value()), "", &report));
            remarks.warnings(&report.finish());
            // Before books could be added to cards, this member was the list itself.
            let selected = lore(json.value()).get("world_info").map(|all| all.get("globalSelect").unwrap_or(all));
            let extension = |key| self.at(&["extension_settings", key]);
            let is_off = texts(extension("disabledExtensions")).iter().any(|name| name == "regex");
            let scripts = extension("regex").into_iter().flat_map(Value::items).filter(|script| script.is_object());
            let preset = text(self.at(&["oai_settings", "preset_settings_openai"]));
            Ok(Globals {
                world_info,
                book_ids: books.ids(texts(selected), remarks),
                scripts: scripts.map(|script| if is_off { switched_off(script) } else { script.into() }).collect(),
                variables: extension("variables")
                    .and_then(|all| all.get("global"))
                    .map(chat::variables)
                    .unwrap_or_default(),
                preset_id: preset.and_then(|name| presets.get(&format!("{PRESETS}/{name}.json")).cloned()),
            })
        };
        job.take(Subject::Settings, vec![Source::part(FILE.to_owned(), json)], read, write_globals).map(drop)
    }
}

impl Personas {
    /// The persona that is locked to the chat, else the one that wrote in it last, else the current one.
    pub fn of(&self, chat: &Chat) -> Option<String> {
        let by_file = |wanted: &Option<String>| self.known.iter().find(|(file, ..)| Some(file) == wanted.as_ref());
        let current = by_file(&self.current);
        let speaker =
            chat.lines.iter().rfind(|line| line.role == MessageRole::User).and_then(|line| line.speaker.as_ref());
        let by_name = || current.into_iter().chain(&self.known).find(|(_, name, _)| Some(name) == speaker);
        by_file(&chat.header.persona).or_else(by_name).or(current).map(|(.., id)| id.clone())
    }
}

/// Lists are added to, so that nothing which was set up here is lost.
fn write_globals(db: &Db, mut new: Globals) -> Result<()> {
    settings::set_world_info(db, new.world_info)?;
    links::set_global(db, [links::global(db)?, new.book_ids].concat())?;
    let scripts = globals::regex_scripts(db)?;
    new.scripts.retain(|script| !scripts.contains(script));
    globals::set_regex_scripts(db, [scripts, new.scripts].concat())?;
    new.variables.extend(globals::variables(db)?);
    globals::set_variables(db, new.variables)?;
    new.preset_id.map_or(Ok(()), |id| selection::select_preset(db, None, Some(&id)).map(drop))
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

fn switched_off(script: Value) -> api::Json {
    let mut script = Object::open(script);
    script.set("disabled", true);
    Json::from(script).into()
}

fn text(value: Option<Value>) -> Option<String> {
    Some(value?.as_text()?.into_owned())
}

fn texts(list: Option<Value>) -> Vec<String> {
    list.into_iter().flat_map(Value::items).filter_map(|item| text(Some(item))).collect()
}
