//! A world book, ready to be scanned.

use std::sync::{Arc, OnceLock};

use tavernd::api::{self, LoreLogic, LorePosition, WorldBookEntry, lore_delay, lore_uid};

use super::keys::{Index, IndexBuilder, Key};
use crate::formats::BookName;
use crate::formats::helper::TitleTag;
use crate::prompt::{Role, Source, SourceKind};
use crate::{script, text};

pub struct Book {
    id: String,
    entries: Vec<Entry>,
    pub(super) index: Index,
    /// The entries that can activate although the index finds none of their keys.
    pub(super) restless: Vec<usize>,
    /// The entries that are sticky or have a cooldown.
    pub(super) timed: Vec<usize>,
    /// The recursion levels that entries wait for.
    pub(super) delay_levels: Vec<u32>,
    /// The largest scan depth that an entry asks for.
    pub(super) scan_depth: usize,
    /// What templates may call it.
    names: Vec<BookName>,
    /// The entries with a tag in their title, a condition or `@@preprocessing`.
    special: Vec<usize>,
    has_scripts: bool,
}

pub struct Entry {
    /// The uid.
    pub id: String,
    /// The file has it as a number.
    numbered: bool,
    pub name: String,
    pub keys: Vec<String>,
    pub secondary_keys: Vec<String>,
    pub logic: LoreLogic,
    /// The names of its groups, separated by commas.
    pub group: String,
    pub group_weight: f64,
    pub group_override: bool,
    /// In percent.
    pub probability: f64,
    pub position: LorePosition,
    pub(in crate::prompt) depth: usize,
    pub(in crate::prompt) role: Role,
    pub(super) content: String,
    pub(super) outlet: String,
    pub(in crate::prompt) order: f64,
    pub(in crate::prompt) enabled: bool,
    pub(super) constant: bool,
    /// What `@@activate` or `@@dont_activate` says.
    pub(super) forced: Option<bool>,
    /// The JavaScript of `@@if`.
    pub(in crate::prompt) condition: Option<String>,
    pub(in crate::prompt) is_preprocessed: bool,
    pub(super) tag: Option<TitleTag>,
    /// The text in a scope of its own, for `@@private`.
    private: Option<String>,
    pub(super) triggers: Vec<String>,
    pub(super) characters: Vec<String>,
    pub(super) excludes_characters: bool,
    pub(super) primary: Vec<Key>,
    /// Empty unless they can count: for a selective entry, or towards its score in a group.
    pub(super) secondary: Vec<Key>,
    pub(super) selective: bool,
    pub scan_depth: Option<usize>,
    /// Which of [`SCANNED_FIELDS`](super::window::SCANNED_FIELDS) it searches too, a bit for each.
    pub(super) fields: u8,
    pub(super) case_sensitive: Option<bool>,
    pub(super) whole_words: Option<bool>,
    pub(super) group_scoring: Option<bool>,
    pub(super) uses_probability: bool,
    pub(super) ignores_budget: bool,
    pub(super) excludes_recursion: bool,
    pub(super) prevents_recursion: bool,
    /// The recursion level that it waits for; 0 for none.
    pub(super) delay_level: u32,
    pub(super) sticky: usize,
    pub(super) cooldown: usize,
    pub(super) delay: usize,
    /// Measured on first use, since most entries of a large book never activate.
    source: OnceLock<Arc<Source>>,
    /// Where the decorators of `content` end.
    text_start: usize,
}

impl Book {
    pub fn new(id: &str, mut entries: Vec<WorldBookEntry>) -> Self {
        // JavaScript lists an object's integer keys first and in ascending order, which settles ties of rank.
        entries.sort_by_key(|entry| match uid(entry) {
            Some(&lore_uid::Value::Number(number)) if number >= 0 => number,
            Some(lore_uid::Value::Text(text)) => text.parse::<u32>().map_or(i64::MAX, i64::from),
            _ => i64::MAX,
        });
        let mut index = IndexBuilder::default();
        let entries: Vec<_> =
            entries.into_iter().enumerate().map(|(at, entry)| Entry::new(at, entry, &mut index)).collect();
        let enabled = || entries.iter().enumerate().filter(|(_, entry)| entry.enabled);
        let places =
            |wanted: fn(&Entry) -> bool| enabled().filter(|(_, entry)| wanted(entry)).map(|(at, _)| at).collect();
        let mut delay_levels: Vec<_> =
            enabled().map(|(_, entry)| entry.delay_level).filter(|&level| level > 0).collect();
        delay_levels.sort_unstable();
        delay_levels.dedup();
        let is_special = |entry: &Entry| entry.tag.is_some() || entry.condition.is_some() || entry.is_preprocessed;
        let special: Vec<_> = (0..entries.len()).filter(|at| is_special(&entries[*at])).collect();
        Self {
            names: Vec::new(),
            has_scripts: !special.is_empty() || enabled().any(|(_, entry)| script::is_in(&entry.content)),
            special,
            id: id.into(),
            index: index.build(),
            restless: places(|entry| {
                entry.constant || entry.forced.is_some() || entry.primary.iter().any(Key::eludes_index)
            }),
            timed: places(|entry| entry.sticky > 0 || entry.cooldown > 0),
            delay_levels,
            scan_depth: enabled().filter_map(|(_, entry)| entry.scan_depth).max().unwrap_or(0),
            entries,
        }
    }

    pub fn named(self, names: Vec<BookName>) -> Self {
        Self { names, ..self }
    }

    pub(in crate::prompt) fn is_named(&self, name: &str) -> bool {
        self.names.contains(&BookName::new(name))
    }

    pub(in crate::prompt) fn has_scripts(&self) -> bool {
        self.has_scripts
    }

    /// Disabled ones too.
    pub(in crate::prompt) fn tagged(&self, tag: TitleTag) -> impl Iterator<Item = &Entry> {
        self.special.iter().map(|at| &self.entries[*at]).filter(move |entry| entry.tag == Some(tag))
    }

    /// Those of the scan that have `@@if` or `@@preprocessing`.
    pub(in crate::prompt) fn decorated(&self) -> impl Iterator<Item = &Entry> {
        let special = self.special.iter().map(|at| &self.entries[*at]).filter(|it| it.enabled && it.is_scanned());
        special.filter(|entry| entry.condition.is_some() || entry.is_preprocessed)
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// By ascending uid.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(in crate::prompt) fn source(&self, entry: &Entry) -> Arc<Source> {
        let measure = || Source {
            resource_id: Some(self.id.clone()),
            entry_id: Some(entry.id.clone()),
            ..Source::new(SourceKind::WorldBook, "content", &entry.content)
        };
        entry.source.get_or_init(|| Arc::new(measure())).clone()
    }
}

impl Entry {
    /// The id with the type that the file gives it.
    pub fn uid(&self) -> lore_uid::Value {
        let number = self.id.parse().ok().filter(|_| self.numbered);
        number.map_or_else(|| lore_uid::Value::Text(self.id.clone()), lore_uid::Value::Number)
    }

    fn new(place: usize, entry: WorldBookEntry, index: &mut IndexBuilder) -> Self {
        let id = match uid(&entry) {
            Some(lore_uid::Value::Number(number)) => number.to_string(),
            Some(lore_uid::Value::Text(text)) => text.clone(),
            None => place.to_string(),
        };
        let numbered = !matches!(uid(&entry), Some(lore_uid::Value::Text(_)));
        let (logic, position, role) = (entry.selective_logic(), entry.position(), entry.role().into());
        let (Decorators { forced, condition, is_preprocessed, is_private }, text) = decorators(&entry.content);
        let private =
            (is_private && script::has_tags(text)).then(|| format!("<% await (async () => {{ %>{text}<% }})() %>"));
        let text_start = entry.content.len() - text.len();
        let (group, recursion) = (entry.group.unwrap_or_default(), entry.recursion.unwrap_or_default());
        let (effects, filter) = (entry.effects.unwrap_or_default(), entry.character_filter.unwrap_or_default());
        let mut compile = |keys: &[String], is_used: bool, wakes: Option<usize>| match is_used {
            true => keys.iter().map(|key| index.add(key, wakes)).collect(),
            false => Vec::new(),
        };
        Self {
            id,
            numbered,
            primary: compile(&entry.keys, entry.enabled, Some(place)),
            secondary: compile(
                &entry.secondary_keys,
                entry.enabled && (entry.selective || !group.name.is_empty()),
                None,
            ),
            selective: entry.selective,
            condition,
            is_preprocessed,
            tag: TitleTag::of(&entry.comment),
            private,
            name: entry.comment,
            keys: entry.keys,
            secondary_keys: entry.secondary_keys,
            logic,
            group: group.name,
            group_weight: group.weight,
            group_override: group.r#override,
            probability: entry.probability,
            position,
            depth: entry.depth as usize,
            role,
            content: entry.content,
            outlet: entry.outlet_name,
            order: entry.insertion_order,
            enabled: entry.enabled,
            constant: entry.constant,
            forced,
            triggers: entry.triggers,
            characters: filter.names,
            excludes_characters: filter.is_exclude,
            scan_depth: entry.scan_depth.map(|depth| depth as usize),
            fields: field_bits(entry.match_sources.unwrap_or_default()),
            case_sensitive: entry.case_sensitive,
            whole_words: entry.match_whole_words,
            group_scoring: entry.use_group_scoring,
            uses_probability: entry.use_probability,
            ignores_budget: entry.ignore_budget,
            excludes_recursion: recursion.exclude,
            prevents_recursion: recursion.prevent,
            delay_level: match recursion.delay_until.and_then(|delay| delay.value) {
                Some(lore_delay::Value::On(on)) => on.into(),
                Some(lore_delay::Value::Level(level)) => level,
                None => 0,
            },
            sticky: effects.sticky() as usize,
            cooldown: effects.cooldown() as usize,
            delay: effects.delay() as usize,
            source: OnceLock::new(),
            text_start,
        }
    }

    /// The content without its decorators.
    pub(in crate::prompt) fn text(&self) -> &str {
        self.private.as_deref().unwrap_or(&self.content[self.text_start..])
    }

    pub(in crate::prompt) fn decorator_lines(&self) -> usize {
        self.content[..self.text_start].matches('\n').count()
    }

    /// Tells it from any other entry, for as long as its book is held.
    pub(in crate::prompt) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(super) fn is_scanned(&self) -> bool {
        self.tag.is_none_or(|tag| tag == TitleTag::InitVar)
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = &str> {
        self.group.split(',').map(text::trim).filter(|name| !name.is_empty())
    }
}

fn uid(entry: &WorldBookEntry) -> Option<&lore_uid::Value> {
    entry.uid.as_ref()?.value.as_ref()
}

fn field_bits(sources: api::LoreMatchSources) -> u8 {
    let wanted = [
        sources.persona_description,
        sources.character_description,
        sources.character_personality,
        sources.character_depth_prompt,
        sources.scenario,
        sources.creator_notes,
    ];
    wanted.into_iter().enumerate().map(|(bit, is_wanted)| u8::from(is_wanted) << bit).sum()
}

#[derive(Default)]
struct Decorators {
    forced: Option<bool>,
    condition: Option<String>,
    is_preprocessed: bool,
    is_private: bool,
}

/// What the leading `@@` lines say, and the text that follows them.
fn decorators(mut content: &str) -> (Decorators, &str) {
    let (mut found, mut after_unknown) = (Decorators::default(), false);
    while let Some(decorated) = content.strip_prefix("@@") {
        let (line, rest) = decorated.split_once('\n').unwrap_or((decorated, ""));
        content = rest;
        let name = match line.strip_prefix('@') {
            Some(fallback) if after_unknown => fallback,
            Some(_) => continue,
            None => line,
        };
        after_unknown = false;
        match text::trim(name) {
            "activate" => found.forced = Some(true),
            "dont_activate" => found.forced = found.forced.or(Some(false)),
            "preprocessing" => found.is_preprocessed = true,
            "private" => found.is_private = true,
            other => match other.strip_prefix("if ") {
                Some(condition) => found.condition = Some(condition.to_owned()),
                None => after_unknown = true,
            },
        }
    }
    (found, content)
}
