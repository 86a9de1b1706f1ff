//! The cases' JSON as protobuf messages. `None` means that no client could send such a thing: a null, a fraction, a
//! member that the message lacks.

use serde::de::DeserializeOwned;
use serde_json::Value;
use tavernd::api::history_patch::Operation;
use tavernd::api::resolver_answer::Result as Answer;
use tavernd::api::*;

use super::{items, string};

/// What a newer client might send for an enum.
const UNKNOWN: i32 = 99;

pub fn provider(json: &Value) -> Option<TemplateProvider> {
    Some(TemplateProvider {
        provider_id: member(json, "providerId")??,
        title: member(json, "title")??,
        templates: templates(&json["templates"])?,
    })
}

pub fn templates(json: &Value) -> Option<Vec<Template>> {
    items(json).iter().map(template).collect()
}

pub fn template(json: &Value) -> Option<Template> {
    let dynamic = json.get("dynamic").map(|dynamic| TemplateDynamic {
        resolver_id: string(&dynamic["resolverId"]).to_owned(),
        input: enumerated::<ResolverInput>(&dynamic["input"]),
        output: enumerated::<ResolverOutput>(&dynamic["output"]),
    });
    let defaults = match json.get("defaults") {
        Some(defaults) => Some(TemplateDefaults {
            placement: enumerated::<TemplatePlacement>(&defaults["placement"]),
            depth: member(defaults, "depth")?,
            order: member(defaults, "order")?,
        }),
        None => None,
    };
    Some(Template {
        id: member(json, "id")??,
        version: member(json, "version")??,
        title: member(json, "title")??,
        role: enumerated::<PromptRole>(&json["role"]),
        content: member(json, "content")??,
        description: member(json, "description")?,
        target_marker: member(json, "targetMarker")?,
        dynamic,
        defaults,
    })
}

pub fn answer(json: &Value) -> Option<Answer> {
    if let Some(text) = json.as_str() {
        return Some(Answer::Text(text.to_owned()));
    }
    has_only(json, &["patches"])?;
    Some(Answer::Patches(HistoryPatches { patches: items(&json["patches"]).iter().map(patch).collect::<Option<_>>()? }))
}

fn patch(json: &Value) -> Option<HistoryPatch> {
    let (depth, text) = (member(json, "depth")?, member(json, "text")?);
    let edit = |text| {
        has_only(json, &["operation", "depth", "text", "textIndex"])?;
        let text_index = member::<Option<u32>>(json, "textIndex")?.flatten().unwrap_or_default();
        Some(HistoryEdit { depth, text, text_index })
    };
    let operation = match string(&json["operation"]) {
        "insert" => {
            has_only(json, &["operation", "depth", "text", "role"])?;
            Some(Operation::Insert(HistoryInsert { depth, text, role: enumerated::<PromptRole>(&json["role"]) }))
        }
        "replace-text" => Some(Operation::ReplaceText(edit(text)?)),
        "append-text" => Some(Operation::AppendText(edit(text)?)),
        _ => None,
    };
    Some(HistoryPatch { operation })
}

/// The outer `None` is a value that does not fit; the inner, an absent one.
fn member<T: DeserializeOwned>(json: &Value, key: &str) -> Option<Option<T>> {
    json.get(key).map(T::deserialize).transpose().ok()
}

fn has_only(json: &Value, keys: &[&str]) -> Option<()> {
    json.as_object()?.keys().all(|key| keys.contains(&key.as_str())).then_some(())
}

fn enumerated<T: gateway::FromJson + Into<i32>>(name: &Value) -> i32 {
    let raw = serde_json::value::to_raw_value(name).unwrap();
    if name.is_null() { 0 } else { T::read(&raw).map_or(UNKNOWN, T::into) }
}
