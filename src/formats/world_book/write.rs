//! One entry, from the typed view back into its JSON, under its dialect's names.

use gateway::ToJson;
use tavernd::api::{self, LorePosition, WorldBookEntry};

use super::names::{self, Dialect, Name};
use crate::formats::lenient::ROLES;
use crate::formats::{Json, Object, Value};

/// `raw` with every field spelled out, as programs that assume no defaults need it.
pub fn complete(raw: Value, dialect: Dialect, entry: &WorldBookEntry) -> Json {
    Writer::new(raw, dialect, false).write(None, entry)
}

/// `raw` with the fields that differ between `before` and `after`.
pub fn changed(raw: Value, dialect: Dialect, before: &WorldBookEntry, after: &WorldBookEntry) -> Json {
    Writer::new(raw, dialect, true).write(Some(before), after)
}

struct Writer<'a> {
    dialect: Dialect,
    entry: Object<'a>,
    extensions: Object<'a>,
    /// An edit also goes over the copies that an entry has under other names.
    is_edit: bool,
}

impl<'a> Writer<'a> {
    fn new(raw: Value<'a>, dialect: Dialect, is_edit: bool) -> Self {
        let extensions = Object::open(raw.get("extensions").unwrap_or(Value::EMPTY_OBJECT));
        Self { dialect, entry: Object::open(raw), extensions, is_edit }
    }

    fn write(mut self, before: Option<&WorldBookEntry>, after: &WorldBookEntry) -> Json {
        // An entry known only by its place would lose its identity when others move.
        let uid = if self.dialect == Dialect::WorldInfo { names::UID.world_info } else { names::UID.character_book };
        if self.entry.get(uid).is_none_or(Value::is_null) {
            self.entry.set(uid, Json::trusted(after.uid.to_json()));
        }
        let old = before.map(|before| values(before, self.dialect));
        for (index, (name, value)) in values(after, self.dialect).into_iter().enumerate() {
            if old.as_ref().is_none_or(|old| old[index].1 != value) {
                self.field(name, &value);
            }
        }
        // Prompts take these switches for off while they are missing, which would undo the edit.
        if let Some(before) = before.filter(|_| self.dialect == Dialect::WorldInfo) {
            if (&before.secondary_keys, before.selective_logic) != (&after.secondary_keys, after.selective_logic) {
                self.field(names::SELECTIVE, &after.selective.into());
            }
            if before.probability != after.probability {
                self.field(names::USE_PROBABILITY, &after.use_probability.into());
            }
        }
        if before.is_none_or(|before| before.enabled != after.enabled) {
            self.top("disable", &(!after.enabled).into(), self.dialect == Dialect::WorldInfo);
            self.top("enabled", &after.enabled.into(), self.dialect != Dialect::WorldInfo);
        }
        if before.is_none_or(|before| before.position != after.position) {
            self.position(after.position());
        }
        if !self.extensions.is_empty() {
            self.entry.set("extensions", self.extensions);
        }
        self.entry.into()
    }

    fn field(&mut self, name: Name, value: &Json) {
        let is_world_info = self.dialect == Dialect::WorldInfo;
        let foreign = name.foreign(self.dialect);
        if let Some(key) = foreign {
            self.top(key, value, true);
        }
        self.top(name.world_info, value, is_world_info);
        self.top(name.character_book, value, !is_world_info && !name.moved && foreign.is_none());
        if name.moved {
            put(&mut self.extensions, name.character_book, value, !is_world_info, self.is_edit);
        }
    }

    fn position(&mut self, position: LorePosition) {
        let number = number(&names::POSITIONS, position);
        let is_world_info = self.dialect == Dialect::WorldInfo;
        let word = if position == LorePosition::BeforeCharacterDefinition { "before_char" } else { "after_char" };
        self.top("position", &if is_world_info { number.clone() } else { word.into() }, true);
        put(&mut self.extensions, "position", &number, !is_world_info, self.is_edit);
    }

    fn top(&mut self, key: &str, value: &Json, is_home: bool) {
        put(&mut self.entry, key, value, is_home, self.is_edit);
    }
}

/// `is_home` tells the place where the dialect keeps a field from the places that may hold a copy.
fn put(object: &mut Object, key: &str, value: &Json, is_home: bool, is_edit: bool) {
    match (is_home, is_edit) {
        (true, true) => object.set(key, value),
        (true, false) => object.normalize(key, value),
        (false, true) => _ = object.replace(key, value),
        (false, false) => {}
    }
}

fn number<T: PartialEq + Copy>(choices: &[(&str, T)], choice: T) -> Json {
    (choices.iter().position(|(_, known)| *known == choice).unwrap_or_default() as u32).into()
}

fn values(entry: &WorldBookEntry, dialect: Dialect) -> [(Name, Json); 37] {
    let keys = |keys: &Vec<String>| if dialect == Dialect::Risu { Json::from(&keys.join(", ")) } else { keys.into() };
    let group = entry.group.clone().unwrap_or_default();
    let recursion = entry.recursion.unwrap_or_default();
    let (effects, sources) = (entry.effects.unwrap_or_default(), entry.match_sources.unwrap_or_default());
    let delay_until = match recursion.delay_until.and_then(|delay| delay.value) {
        Some(api::lore_delay::Value::Level(level)) => Json::from(level),
        other => Json::from(other == Some(api::lore_delay::Value::On(true))),
    };
    [
        (names::KEYS, keys(&entry.keys)),
        (names::SECONDARY_KEYS, keys(&entry.secondary_keys)),
        (names::COMMENT, (&entry.comment).into()),
        (names::CONTENT, (&entry.content).into()),
        (names::CONSTANT, entry.constant.into()),
        (names::SELECTIVE, entry.selective.into()),
        (names::ORDER, entry.insertion_order.into()),
        (names::VECTORIZED, entry.vectorized.into()),
        (names::DEPTH, entry.depth.into()),
        (names::ROLE, number(&ROLES, entry.role())),
        (names::LOGIC, number(&names::LOGICS, entry.selective_logic())),
        (names::PROBABILITY, entry.probability.into()),
        (names::USE_PROBABILITY, entry.use_probability.into()),
        (names::SCAN_DEPTH, entry.scan_depth.into()),
        (names::CASE_SENSITIVE, entry.case_sensitive.into()),
        (names::WHOLE_WORDS, entry.match_whole_words.into()),
        (names::GROUP_SCORING, entry.use_group_scoring.into()),
        (names::DISPLAY_INDEX, entry.display_index.into()),
        (names::OUTLET, (&entry.outlet_name).into()),
        (names::GROUP, (&group.name).into()),
        (names::GROUP_OVERRIDE, group.r#override.into()),
        (names::GROUP_WEIGHT, group.weight.into()),
        (names::EXCLUDE_RECURSION, recursion.exclude.into()),
        (names::PREVENT_RECURSION, recursion.prevent.into()),
        (names::DELAY_RECURSION, delay_until),
        (names::STICKY, effects.sticky.into()),
        (names::COOLDOWN, effects.cooldown.into()),
        (names::DELAY, effects.delay.into()),
        (names::AUTOMATION, (&entry.automation_id).into()),
        (names::IGNORE_BUDGET, entry.ignore_budget.into()),
        (names::MATCH_PERSONA, sources.persona_description.into()),
        (names::MATCH_DESCRIPTION, sources.character_description.into()),
        (names::MATCH_PERSONALITY, sources.character_personality.into()),
        (names::MATCH_DEPTH_PROMPT, sources.character_depth_prompt.into()),
        (names::MATCH_SCENARIO, sources.scenario.into()),
        (names::MATCH_CREATOR_NOTES, sources.creator_notes.into()),
        (names::TRIGGERS, (&entry.triggers).into()),
    ]
}
