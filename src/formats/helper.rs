//! What Tavern Helper keeps in a card or a preset, and the marks by which lore entries speak to the other extensions.

use super::{Json, Value};

/// Folders nest no deeper in any real card.
const MAX_FOLDERS: usize = 8;

#[derive(Default)]
pub struct Helper {
    /// Those that are switched on.
    pub scripts: Vec<HelperScript>,
    pub variables: Option<Json>,
}

pub struct HelperScript {
    pub name: String,
    pub content: String,
    /// Below `extensions`.
    pub path: String,
    pub kind: ScriptKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ScriptKind {
    /// It imports MVU, which is built in.
    Mvu,
    /// It gives MVU a Zod schema.
    Schema,
    /// Anything else draws in SillyTavern's page or listens to it.
    Browser,
}

impl Helper {
    pub fn of(extensions: Value) -> Self {
        let own = extensions.get("tavern_helper");
        // It may be a list of pairs, as a JavaScript `Map` is saved.
        let member = |name: &str| {
            let pair =
                || own?.items().find(|pair| pair.items().next().and_then(Value::as_text).as_deref() == Some(name));
            own?.get(name).or_else(|| pair()?.items().nth(1))
        };
        let variables = member("variables").or_else(|| extensions.get("TavernHelper_characterScriptVariables"));
        let mut helper = Self { scripts: Vec::new(), variables: variables.map(Json::from) };
        // A card that has been saved in the newer form may still hold a copy in the older.
        match member("scripts").filter(|scripts| scripts.items().next().is_some()) {
            Some(scripts) => helper.add(scripts, "tavern_helper.scripts", 0),
            None => helper.add(
                extensions.get("TavernHelper_scripts").unwrap_or(Value::EMPTY_OBJECT),
                "TavernHelper_scripts",
                0,
            ),
        }
        helper
    }

    pub fn uses_mvu(&self) -> bool {
        self.scripts.iter().any(|script| script.kind != ScriptKind::Browser && script.content.contains("MagVarUpdate"))
    }

    fn add(&mut self, list: Value, path: &str, depth: usize) {
        for (index, item) in list.items().enumerate() {
            let (path, inner) = (format!("{path}[{index}]"), item.get("value").or_else(|| item.get("scripts")));
            let script = inner.filter(|inner| inner.is_object()).unwrap_or(item);
            if script.get("enabled").and_then(Value::as_bool) == Some(false) {
                continue;
            }
            if let Some(folder) = inner.filter(|inner| inner.is_array() && depth < MAX_FOLDERS) {
                self.add(folder, &path, depth + 1);
            } else if let Some(content) = script.text_at(&["content"]) {
                let name = script.text_at(&["name"]).unwrap_or_default();
                self.scripts.push(HelperScript { name, kind: ScriptKind::of(&content), content, path });
            }
        }
    }
}

impl ScriptKind {
    fn of(content: &str) -> Self {
        let imports_mvu = |line: &str| {
            !line.trim_start().starts_with("//")
                && line.split_once("import").is_some_and(|it| it.1.contains("MagVarUpdate"))
        };
        if content.contains("registerMvuSchema") {
            Self::Schema
        } else if content.lines().any(imports_mvu) {
            Self::Mvu
        } else {
            Self::Browser
        }
    }
}

/// What a tag in a lore entry's title makes of the entry.
#[derive(Clone, Copy, PartialEq)]
pub enum TitleTag {
    /// MVU's start values. The entry is ordinary lore as well.
    InitVar,
    InitialVariables,
    GenerateBefore,
    GenerateAfter,
    /// One that keeps the entry out of the scan, and does nothing more here.
    Unsupported,
}

impl TitleTag {
    pub fn of(title: &str) -> Option<Self> {
        const TAGS: [(&str, TitleTag); 6] = [
            ("[InitialVariables]", TitleTag::InitialVariables),
            ("[GENERATE:BEFORE]", TitleTag::GenerateBefore),
            ("[GENERATE:AFTER]", TitleTag::GenerateAfter),
            ("[GENERATE:", TitleTag::Unsupported),
            ("[RENDER:", TitleTag::Unsupported),
            ("@INJECT", TitleTag::Unsupported),
        ];
        if !title.contains(['[', '@']) {
            return None;
        }
        let found = TAGS.iter().find(|(tag, _)| title.contains(tag)).map(|(_, kind)| *kind);
        found.or_else(|| title.to_ascii_lowercase().contains("[initvar]").then_some(Self::InitVar))
    }
}
