//! SillyTavern's Chat Completion presets.

mod arrange;
mod form;
mod order;
mod prompts;
mod secrets;
mod settings;

use std::collections::BTreeMap;

pub use order::{OrderItem, groups, is_stock_marker, order_in};
pub use secrets::without_secrets;
pub use settings::Settings;
use tavernd::api::{self, PresetFormat, PresetPrompt, SystemPromptMode};

use super::{Document, FileKind, Identity, Json, Object, Report, Result, Value, invalid, label, regex_script};

/// The member of `extensions` that holds template bindings and the switch for regex scripts.
pub const EXTENSION: &str = "dsh-preset-enhance";
/// The members of that extension.
pub const BINDINGS: &str = "templateBindings";
pub const OPTED_OUT: &str = "autoTemplateDisabled";
const UNNAMED: &str = "Untitled preset";
/// Even an empty prompt takes hundreds of bytes once it is read, so the size of the file alone is no bound.
const MAX_PROMPTS: usize = 100_000;
/// What a client may send back with a view that it has changed.
const READ_ONLY: [&str; 6] = ["schemaVersion", "id", "createdAt", "updatedAt", "source", "diagnostics"];

#[derive(Clone, Debug)]
pub struct Preset {
    json: Json,
    pub notes: PresetNotes,
}

/// What SillyTavern's format has no place for.
#[derive(Clone, PartialEq, prost::Message)]
pub struct PresetNotes {
    /// SillyTavern names a preset after its file.
    #[prost(string, tag = "1")]
    pub name: String,
    /// It was made here, not imported.
    #[prost(bool, tag = "2")]
    pub created: bool,
    #[prost(bool, tag = "3")]
    pub replaces_system_prompt: bool,
    /// A client's own members of each prompt, by identifier.
    #[prost(btree_map = "string, message", tag = "4")]
    pub annotations: BTreeMap<String, api::Json>,
}

impl Preset {
    pub fn read(bytes: &[u8], name: Option<&str>) -> Result<Self> {
        Self::from_json(FileKind::Preset.decode(bytes)?, name)
    }

    /// `name` wins over the one in the JSON.
    pub fn from_json(json: Json, name: Option<&str>) -> Result<Self> {
        check(json.value())?;
        let own = || label(&json.value().get("name")?.as_text()?);
        let name = name.and_then(label).or_else(own).unwrap_or_else(|| UNNAMED.into());
        Ok(Self { json, notes: PresetNotes { name, ..PresetNotes::default() } })
    }

    /// A preset with one empty prompt.
    pub fn blank(name: &str) -> Self {
        let json = serde_json::json!({
            "temperature": 1,
            "prompts": [{ "identifier": "main", "name": "Main Prompt", "role": "system", "content": "" }],
            "prompt_order": [{ "character_id": 100_001, "order": [{ "identifier": "main", "enabled": true }] }],
        });
        let name = label(name).unwrap_or_else(|| UNNAMED.into());
        Self { json: (&json).into(), notes: PresetNotes { name, created: true, ..PresetNotes::default() } }
    }

    pub fn name(&self) -> String {
        self.notes.name.clone()
    }

    pub fn format(&self) -> PresetFormat {
        if self.notes.created { PresetFormat::Created } else { PresetFormat::ChatCompletion }
    }

    pub fn settings(&self) -> Settings {
        Settings::read(self.json.value(), &Report::default())
    }

    /// See [`order_in`].
    pub fn order(&self, group: Option<&str>) -> Vec<OrderItem> {
        order_in(&self.root(), group).items
    }

    /// Every definition, without `st`: those that the order lists first, then the rest, which are off.
    pub fn prompts(&self, group: Option<&str>) -> Vec<PresetPrompt> {
        let root = self.root();
        prompts::read(&root, &order_in(&root, group), &Report::default())
            .into_iter()
            .map(|(prompt, _)| prompt)
            .collect()
    }

    pub fn extension(&self) -> Option<Object<'_>> {
        self.json.value().at(&["extensions", EXTENSION])?.as_object()
    }

    pub fn raw_scripts(&self) -> Vec<Json> {
        regex_script::within(self.json.value()).map(Json::from).collect()
    }

    pub fn scripts(&self) -> Vec<api::RegexScript> {
        regex_script::within(self.json.value()).map(regex_script::read).collect()
    }

    pub fn view(&self, identity: &Identity) -> api::Preset {
        let (root, report, is_created) = (self.root(), Report::default(), self.notes.created);
        let sampling = Settings::read(self.json.value(), &report).view(&root, is_created);
        let order = order::read(&root, None, &report);
        let prompts = prompts::read(&root, &order, &report).into_iter().map(|(prompt, raw)| {
            let mut st = Object::open(raw);
            if is_created {
                prompts::TYPED.iter().for_each(|key| st.remove(key));
            }
            let annotations = self.notes.annotations.get(&prompt.identifier).cloned();
            PresetPrompt { st: Some(Json::from(st).into()), annotations, ..prompt }
        });
        let group =
            order.group.filter(|_| !is_created).and_then(|index| order::groups(&root)[index].get("character_id"));
        let source = api::PresetSource {
            format: self.format().into(),
            created_at: is_created.then(|| identity.created_at.clone()),
            imported_at: (!is_created).then(|| identity.created_at.clone()),
            selected_order_character_id: group.map(Into::into),
            raw: (!is_created || root.get("extensions").is_some()).then(|| self.json.value().into()),
        };
        let mode = if self.notes.replaces_system_prompt { SystemPromptMode::Replace } else { SystemPromptMode::Append };
        api::Preset {
            schema_version: 1,
            id: identity.id.clone(),
            name: self.name(),
            created_at: identity.created_at.clone(),
            updated_at: identity.updated_at.clone(),
            source: Some(source),
            system_prompt_mode: mode.into(),
            sampling: Some(sampling),
            prompts: prompts.collect(),
            diagnostics: report.finish(),
        }
    }

    /// A refused edit changes nothing.
    pub fn edit(&mut self, edit: &api::PresetEdit) -> Result<()> {
        settings::refuse_unknown(edit.unknown.as_ref(), "", &READ_ONLY)?;
        let (mut root, mut notes) = (self.root(), self.notes.clone());
        if let Some(name) = edit.name.as_deref().and_then(label) {
            root.replace("name", &name);
            notes.name = name;
        }
        if edit.system_prompt_mode() != SystemPromptMode::Unspecified {
            notes.replaces_system_prompt = edit.system_prompt_mode() == SystemPromptMode::Replace;
        }
        if let Some(sampling) = &edit.sampling {
            settings::apply(&mut root, sampling)?;
        }
        if let Some(api::PresetPromptEdits { items }) = &edit.prompts {
            notes.annotations.clear();
            for (identifier, item) in prompts::replace(&mut root, items)?.into_iter().zip(items) {
                let annotations = object(item.annotations.as_ref(), "a prompt's annotations")?;
                notes.annotations.extend(annotations.map(|annotations| (identifier, annotations.into())));
            }
        }
        *self = Self { json: root.into(), notes };
        Ok(())
    }

    /// Switches one prompt on or off.
    pub fn switch(&mut self, identifier: &str, enabled: bool) -> Result<()> {
        let mut root = self.root();
        prompts::switch(&mut root, identifier, enabled)?;
        self.json = root.into();
        Ok(())
    }

    pub fn set_scripts(&mut self, scripts: &[api::Json]) -> Result<()> {
        self.json = regex_script::replaced(self.json.value(), regex_script::IN_EXTENSIONS, scripts)?;
        Ok(())
    }

    /// Takes other JSON, and keeps the notes.
    pub fn replace(&mut self, json: Json) -> Result<()> {
        check(json.value())?;
        self.json = json;
        Ok(())
    }

    /// The preset with its name, its prompts spelled out in their order, and that order as group 100001.
    pub fn export(&self) -> Json {
        let mut root = self.root();
        root.set("name", &self.notes.name);
        self.settings().complete(&mut root);
        prompts::complete(&mut root);
        root.into()
    }

    fn root(&self) -> Object<'_> {
        Object::open(self.json.value())
    }
}

impl Document for Preset {
    type Notes = PresetNotes;

    fn restore(json: String, notes: PresetNotes) -> Self {
        Self { json: Json::trusted(json), notes }
    }

    fn json(&self) -> &Json {
        &self.json
    }

    fn notes(&self) -> &PresetNotes {
        &self.notes
    }
}

fn check(preset: Value) -> Result<()> {
    let Some(prompts) = preset.get("prompts").filter(|prompts| prompts.is_array()) else {
        FileKind::Preset.expect(preset)?;
        return Err(invalid("a preset's prompts must be an array"));
    };
    if prompts.items().nth(MAX_PROMPTS).is_some() {
        return Err(invalid(format!("a preset may have at most {MAX_PROMPTS} prompts")));
    }
    // JavaScript writes a hole in an array as null.
    match prompts.items().position(|prompt| !prompt.is_object() && !prompt.is_null()) {
        Some(index) => Err(invalid(format!("prompts[{index}] is not an object"))),
        None => Ok(()),
    }
}

/// Checks free-form JSON from a caller, which must be an object or null.
fn object(given: Option<&api::Json>, what: &str) -> Result<Option<Json>> {
    match given.map(Json::try_from).transpose()?.filter(|json| !json.value().is_null()) {
        Some(json) if !json.value().is_object() => Err(invalid(format!("{what} must be an object"))),
        json => Ok(json),
    }
}
