//! Tavern Helper's macros: `{{get_SCOPE_variable::path}}` and `{{format_SCOPE_variable::path}}`.

use std::ops::Range;

use serde_json::Value;

use super::yaml;
use crate::text;

const SCOPES: [(&str, Scope); 5] = [
    ("message", Scope::Message),
    ("chat", Scope::Chat),
    ("character", Scope::Character),
    ("preset", Scope::Preset),
    ("global", Scope::Global),
];

#[derive(Clone, Copy)]
pub enum Scope {
    Message,
    Chat,
    Character,
    Preset,
    Global,
}

pub struct Macro {
    pub range: Range<usize>,
    pub scope: Scope,
    pub path: Vec<String>,
    as_yaml: bool,
}

/// Whether this is the name of one, in any case.
pub fn is_macro(name: &str) -> bool {
    named(name).is_some()
}

pub fn has_macros(text: &str) -> bool {
    macros(text).next().is_some()
}

pub fn macros(text: &str) -> impl Iterator<Item = Macro> {
    let mut end = 0;
    text.match_indices("::").filter_map(move |(at, _)| {
        let before = text.get(end..at)?;
        let name = &before[before.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '_').len()..];
        let start = before.strip_suffix(name)?.strip_suffix("{{").map(|before| end + before.len())?;
        let (scope, as_yaml) = named(name)?;
        let rest = &text[at + 2..];
        let path = &rest[..rest.find(['}', '\n']).filter(|stop| rest[*stop..].starts_with("}}"))?];
        end = at + 2 + path.len() + 2;
        Some(Macro { range: start..end, scope, path: segments(text::trim(path)), as_yaml })
    })
}

fn named(name: &str) -> Option<(Scope, bool)> {
    let name = name.to_ascii_lowercase();
    let (verb, scope) = name.strip_suffix("_variable")?.split_once('_')?;
    let scope = SCOPES.iter().find(|(known, _)| *known == scope)?.1;
    matches!(verb, "get" | "format").then_some((scope, verb == "format"))
}

/// A lodash path, such as `a.b[0]["x y"]`.
fn segments(mut path: &str) -> Vec<String> {
    let mut segments = Vec::new();
    while !path.is_empty() {
        let quoted = [("[\"", "\"]"), ("['", "']"), ("[", "]")];
        let bracketed = quoted.iter().find_map(|(open, close)| path.strip_prefix(open)?.split_once(close));
        let stop = || path.char_indices().skip(1).find(|(_, c)| matches!(c, '.' | '[')).map_or(path.len(), |it| it.0);
        let (segment, rest) = bracketed.unwrap_or_else(|| path.split_at(stop()));
        segments.push(segment.to_owned());
        path = rest.strip_prefix('.').unwrap_or(rest);
    }
    segments
}

pub fn at<'a>(value: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, key| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?)))
}

impl Macro {
    /// What it stands for, given the value at its path and the text before it.
    pub fn print(&self, value: Option<&Value>, before: &str) -> String {
        let printed = match value.map_or(Value::Null, public) {
            Value::String(text) => text,
            value if self.as_yaml => yaml::write(&value).trim_end().to_owned(),
            value => value.to_string(),
        };
        if !self.as_yaml {
            return printed;
        }
        let column = text::units(before.rsplit('\n').next().unwrap_or(before));
        printed.replace('\n', &format!("\n{}", " ".repeat(column.min(MAX_COLUMN))))
    }
}

/// Or a long line could multiply a long value.
const MAX_COLUMN: usize = 200;

/// Without the members whose names start with `$`.
fn public(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(public).collect(),
        Value::Object(members) => {
            let members = members.iter().filter(|(name, _)| !name.starts_with('$'));
            members.map(|(name, value)| (name.clone(), public(value))).collect()
        }
        other => other.clone(),
    }
}
