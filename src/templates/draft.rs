//! A preset as an editor sends it, and edits to its JSON that leave everything else as it was written.

use std::collections::HashSet;

use serde_json::json;
use tavernd::api;

use super::CHAT_HISTORY;
use crate::error::{Code, Error, Result};
use crate::formats::preset::{self, BINDINGS, EXTENSION, OPTED_OUT, order_in};
use crate::formats::{Document, Fields, Json, Object, Preset, Report, Value};
use crate::library::presets;

/// The `character_id` of the order that SillyTavern uses.
const DEFAULT_GROUP: u32 = 100_001;

/// Takes any preset that the library would, unless an identifier could mean two entries or a binding could be lost.
pub fn parse(json: Option<&api::Json>, name: Option<&str>) -> Result<Preset> {
    let text = json.map(|json| json.text.as_str()).filter(|text| !text.is_empty());
    let preset = presets::read(text.ok_or_else(|| refused("preset is required"))?.as_bytes(), name)?.document;
    let mut seen = HashSet::new();
    if let Some(twice) = preset.prompts(None).into_iter().find(|entry| !seen.insert(entry.identifier.clone())) {
        return Err(refused(format!("two of the preset's prompts have the identifier {:.128}", twice.identifier)));
    }
    for path in [&["extensions", EXTENSION][..], &["extensions", EXTENSION, BINDINGS]] {
        if preset.json().value().at(path).is_some_and(|value| !value.is_object()) {
            return Err(refused(format!("the preset's {} must be an object", path.join("."))));
        }
    }
    Ok(preset)
}

pub fn refused(message: impl Into<String>) -> Error {
    Code::TemplateRefused.error(message)
}

/// A preset's JSON, open for editing.
pub struct Draft<'a>(Object<'a>);

/// Where an entry joins an order.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    BeforeHistory,
    AfterHistory,
}

impl<'a> Draft<'a> {
    pub fn open(preset: &'a Preset) -> Self {
        let mut draft = Self(Object::open(preset.json().value()));
        draft.edit_bindings(|_| ());
        draft
    }

    pub fn finish(self) -> Json {
        self.0.into()
    }

    pub fn edit_bindings(&mut self, edit: impl FnOnce(&mut Object)) {
        self.edit_extension(|extension| extension.update(BINDINGS, edit));
    }

    pub fn edit_binding(&mut self, identifier: &str, edit: impl FnOnce(&mut Object)) {
        self.edit_bindings(|bindings| bindings.update(identifier, edit));
    }

    pub fn set_opted_out(&mut self, marker: &str, opted_out: bool) {
        self.edit_extension(|extension| {
            let listed = extension.get(OPTED_OUT).into_iter().flat_map(Value::items);
            let others = listed.filter(|item| item.as_text().as_deref() != Some(marker)).map(Json::from);
            let list: Json = others.chain(opted_out.then(|| marker.into())).collect();
            extension.set(OPTED_OUT, list);
        });
    }

    fn edit_extension(&mut self, edit: impl FnOnce(&mut Object)) {
        self.0.update("extensions", |extensions| extensions.update(EXTENSION, edit));
    }

    pub fn edit_entry(&mut self, identifier: &str, edit: impl FnOnce(&mut Object)) {
        let mut entries = list(self.0.get("prompts"));
        if let Some(entry) = entries.iter_mut().find(|entry| is_named(entry, identifier)) {
            *entry = edited(entry, edit);
        }
        self.0.set("prompts", Json::from_iter(entries));
    }

    pub fn push_entry(&mut self, entry: &serde_json::Value) {
        let entries = list(self.0.get("prompts"));
        self.0.set("prompts", entries.into_iter().chain([entry.into()]).collect::<Json>());
    }

    /// Lists an entry, switched on, in the order named `group`, unless it is there. An order that is only implied is
    /// written out first, so that the rest of the request stays as it was.
    pub fn enlist(&mut self, identifier: &str, side: Side, group: Option<Json>) -> Result<()> {
        let (mut groups, index) = self.groups_with(group)?;
        let mut order = list(groups[index].value().get("order"));
        if order.iter().any(|item| is_named(item, identifier)) {
            return Ok(());
        }
        let history = order.iter().position(|item| is_named(item, CHAT_HISTORY));
        if side == Side::AfterHistory {
            let is_on = |item: &Json| Fields::new(item.value(), "", &Report::default()).get("enabled").flag();
            match history {
                Some(at) if is_on(&order[at]) == Some(true) => {}
                Some(_) => return Err(refused("this template goes after the chat, so switch chatHistory on first")),
                None => order.push(self.history_item()),
            }
        }
        let place = history.filter(|_| side == Side::BeforeHistory).unwrap_or(order.len());
        order.insert(place, order_item(identifier, true));
        groups[index] = edited(&groups[index], |group| group.set("order", Json::from_iter(order)));
        self.0.set("prompt_order", Json::from_iter(groups));
        Ok(())
    }

    /// The preset's orders, and which of them is `wanted`, holding the items that are in force for it.
    fn groups_with(&self, wanted: Option<Json>) -> Result<(Vec<Json>, usize)> {
        let wanted = wanted.unwrap_or_else(|| DEFAULT_GROUP.into());
        let name = group_name(wanted.value());
        let mut groups: Vec<_> = preset::groups(&self.0).into_iter().map(Json::from).collect();
        let found =
            groups.iter().position(|group| group.value().get("character_id").map(group_name).as_ref() == Some(&name));
        let index = match found {
            Some(index) => index,
            None if groups.is_empty() || name == DEFAULT_GROUP.to_string() => {
                let mut group = Object::default();
                group.set("character_id", wanted);
                groups.push(group.into());
                groups.len() - 1
            }
            None => return Err(refused(format!("the preset has no prompt_order whose character_id is {name:.128}"))),
        };
        let in_force = order_in(&self.0, Some(&name));
        if in_force.group != Some(index) {
            let items = in_force.items.iter().map(|item| order_item(&item.identifier, item.enabled));
            groups[index] = edited(&groups[index], |group| group.set("order", items.collect::<Json>()));
        }
        Ok((groups, index))
    }

    /// The order's item for the chat. The marker is defined too, if it was not.
    fn history_item(&mut self) -> Json {
        if !list(self.0.get("prompts")).iter().any(|entry| is_named(entry, CHAT_HISTORY)) {
            self.push_entry(
                &json!({ "identifier": CHAT_HISTORY, "name": "Chat History", "marker": true, "role": "user" }),
            );
        }
        order_item(CHAT_HISTORY, true)
    }
}

fn list(array: Option<Value>) -> Vec<Json> {
    array.into_iter().flat_map(Value::items).map(Json::from).collect()
}

fn edited(object: &Json, edit: impl FnOnce(&mut Object)) -> Json {
    let mut object = Object::open(object.value());
    edit(&mut object);
    object.into()
}

fn is_named(item: &Json, identifier: &str) -> bool {
    item.value().get("identifier").and_then(Value::as_text).is_some_and(|own| own == identifier)
}

/// A number names the same group as its digits do.
fn group_name(id: Value) -> String {
    id.as_text().map_or_else(|| id.raw().to_owned(), String::from)
}

fn order_item(identifier: &str, enabled: bool) -> Json {
    (&json!({ "identifier": identifier, "enabled": enabled })).into()
}
