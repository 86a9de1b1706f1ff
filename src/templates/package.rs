//! Share packages: one JSON file around a preset, whose template bindings travel inside it.
//!
//! tavernd reads only the preset and its name. The rest, such as prefill settings and tool switches, is kept for the
//! next export and never applied: a file must not change how requests reach a service.

use serde_json::json;

use super::draft::refused;
use crate::error::Result;
use crate::formats::{Json, Object, Value};
use crate::text;

const FORMAT: &str = "dsh-preset-enhance";
const PRESET_FORMAT: &str = "sillytavern";

pub struct Contents<'a> {
    pub preset: Value<'a>,
    pub name: Option<String>,
}

/// What a package holds, or `None` if the document is a bare preset.
pub fn open(document: Value<'_>) -> Result<Option<Contents<'_>>> {
    let text_at = |path: &[&str]| document.at(path).and_then(Value::as_text);
    if text_at(&["format"]).as_deref() != Some(FORMAT) {
        let is_preset = document.get("prompts").is_some_and(Value::is_array);
        let neither = || refused(format!("document must be a preset with prompts, or a package of format {FORMAT}"));
        return if is_preset { Ok(None) } else { Err(neither()) };
    }
    if document.get("version").and_then(Value::as_f64) != Some(1.0) {
        return Err(refused("tavernd reads only version 1 of the package format"));
    }
    if document.get("metadata").is_some_and(|metadata| !metadata.is_object()) {
        return Err(refused("a package's metadata must be an object"));
    }
    let preset = document.at(&["preset", "data"]);
    let preset = preset.filter(|_| text_at(&["preset", "format"]).as_deref() == Some(PRESET_FORMAT));
    let preset =
        preset.ok_or_else(|| refused(format!("a package's preset needs the format {PRESET_FORMAT} and data")))?;
    let name = text_at(&["metadata", "name"]).filter(|name| !text::is_blank(name)).map(String::from);
    Ok(Some(Contents { preset, name }))
}

/// Puts a preset and its name into the package that it came in, or a new one.
pub fn wrap(original: Option<Json>, name: &str, preset: &Json) -> Json {
    let original = original.unwrap_or_else(|| {
        Json::from(&json!({
            "format": FORMAT,
            "version": 1,
            "metadata": {},
            "preset": { "format": PRESET_FORMAT },
            "prefill": null,
            "tools": { "version": 1, "activePresetId": null, "presets": [], "groups": [] },
        }))
    });
    let mut package = Object::open(original.value());
    package.update("metadata", |metadata| metadata.set("name", name));
    package.update("preset", |wrapper| wrapper.set("data", preset));
    package.into()
}
