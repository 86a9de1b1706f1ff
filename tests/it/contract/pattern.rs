//! The values and patterns of contract cases. A mistake in a case panics; it never passes for a match.
//!
//! | Value | Stands for |
//! | --- | --- |
//! | `"${name}"` | a variable; alone in a string it keeps its JSON type |
//! | `{"$stringify": V}` | V as compact JSON text |
//! | `{"$repeat": [V, N]}` | a string or an array, N times over |
//! | `{"$sha256": S}` | the hex digest of a string |
//!
//! | Pattern | Matches |
//! | --- | --- |
//! | an object | one with at least these members; with `"$exact": true`, no others |
//! | an array | one of that length, item by item |
//! | `"<string>"`, `"<id @name>"` | a value of a kind in [`is_of_kind`], which `@name` keeps as a variable |
//! | `{"$eq": V}`, `{"$gt": N}`, `{"$re": R}` | exactly V; a greater number; a string in which R is found |
//! | `{"$not": P}`, `{"$all": [P]}`, `{"$oneOf": [P]}` | what logic says |
//! | `{"$json": P}` | JSON text whose value matches |
//! | `{"$contains": P}` | an array with a matching item, or a string with this substring |
//! | `{"$where": P, "$items": Q}` | an array whose items that match P, as an array, match Q |

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::support::same_json;

macro_rules! regex {
    ($source:literal) => {{
        static REGEX: LazyLock<Regex> = LazyLock::new(|| Regex::new($source).unwrap());
        &REGEX
    }};
}

#[derive(Default)]
pub struct Variables(HashMap<String, Value>);

impl Variables {
    pub fn set(&mut self, name: &str, value: Value) {
        self.0.insert(name.to_owned(), value);
    }

    fn get(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or_else(|| panic!("the variable {name} is not defined"))
    }

    pub fn interpolate(&self, text: &str) -> String {
        let variable = |found: &Captures| match self.get(&found[1]) {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        regex!(r"\$\{([A-Za-z0-9_]+)\}").replace_all(text, variable).into_owned()
    }

    /// Expands a value that must come out as a string.
    pub fn text(&self, value: &Value) -> String {
        serde_json::from_value(self.expand(value)).expect("a string")
    }

    pub fn expand(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => match regex!(r"^\$\{([A-Za-z0-9_]+)\}$").captures(text) {
                Some(alone) => self.get(&alone[1]).clone(),
                None => self.interpolate(text).into(),
            },
            Value::Array(items) => items.iter().map(|item| self.expand(item)).collect(),
            Value::Object(members) => self
                .computed(members)
                .unwrap_or_else(|| members.iter().map(|(key, member)| (key, self.expand(member))).collect()),
            other => other.clone(),
        }
    }

    /// The result of an object that is one of the value operators.
    fn computed(&self, members: &Map<String, Value>) -> Option<Value> {
        let (operator, operand) = members.iter().next()?;
        Some(match operator.as_str() {
            "$stringify" => self.expand(operand).to_string().into(),
            "$sha256" => hex::encode(Sha256::digest(self.text(operand))).into(),
            "$repeat" => match (self.expand(&operand[0]), operand[1].as_u64().expect("a count") as usize) {
                (Value::String(text), times) => text.repeat(times).into(),
                (Value::Array(items), times) => std::iter::repeat_n(items, times).flatten().collect(),
                (other, _) => panic!("cannot repeat {other}"),
            },
            _ => return None,
        })
    }

    /// One line for each place where `found`, which is called `path`, departs from `pattern`.
    pub fn differences(&mut self, path: &str, pattern: &Value, found: &Value) -> Vec<String> {
        self.compare(path, pattern, Some(found))
    }

    fn matches(&mut self, pattern: &Value, found: Option<&Value>) -> bool {
        self.compare("", pattern, found).is_empty()
    }

    /// `found` is `None` for a member that is absent.
    fn compare(&mut self, path: &str, pattern: &Value, found: Option<&Value>) -> Vec<String> {
        match (pattern, found) {
            (Value::String(text), _)
                if let Some(parts) = regex!(r"^<([a-z0-9]+)(?: @(.+))?>$").captures(text)
                    && let Some(holds) = is_of_kind(&parts[1], found) =>
            {
                if let (true, Some(name), Some(found)) = (holds, parts.get(2), found) {
                    self.set(name.as_str(), found.clone());
                }
                verdict(holds, path, pattern, found)
            }
            (Value::Array(patterns), Some(Value::Array(items))) if patterns.len() == items.len() => {
                let pairs = patterns.iter().zip(items).enumerate();
                pairs
                    .flat_map(|(i, (pattern, item))| self.differences(&format!("{path}[{i}]"), pattern, item))
                    .collect()
            }
            (Value::Array(_), _) => verdict(false, path, pattern, found),
            (Value::Object(members), _) => match self.computed(members) {
                Some(value) => equality(path, &value, found),
                None => match members.iter().find(|(key, _)| key.starts_with('$') && *key != "$exact") {
                    Some((operator, _)) => self.apply(path, operator, pattern, found),
                    None => self.compare_members(path, members, found),
                },
            },
            _ => equality(path, &self.expand(pattern), found),
        }
    }

    fn compare_members(&mut self, path: &str, patterns: &Map<String, Value>, found: Option<&Value>) -> Vec<String> {
        let Some(Value::Object(members)) = found else { return verdict(false, path, &json!(patterns), found) };
        let absent = json!("<absent>");
        let exact = patterns.get("$exact") == Some(&Value::Bool(true));
        let wanted = patterns.iter().filter(|(key, _)| *key != "$exact");
        let unwanted = members.keys().filter(|key| exact && !patterns.contains_key(*key)).map(|key| (key, &absent));
        let compare = |(key, pattern)| self.compare(&format!("{path}.{key}"), pattern, members.get::<String>(key));
        wanted.chain(unwanted).flat_map(compare).collect()
    }

    fn apply(&mut self, path: &str, operator: &str, pattern: &Value, found: Option<&Value>) -> Vec<String> {
        let operand = &pattern[operator];
        let operands = || operand.as_array().expect("a list of patterns").iter();
        let holds = match (operator, found) {
            ("$eq", _) => return equality(path, &self.expand(operand), found),
            ("$all", _) => return operands().flat_map(|part| self.compare(path, part, found)).collect(),
            ("$json", Some(Value::String(text))) => {
                return self.differences(&format!("{path}(json)"), operand, &json_or_text(text.as_bytes()));
            }
            ("$where" | "$items", Some(Value::Array(items))) => {
                let kept = items.iter().filter(|item| self.matches(&pattern["$where"], Some(item))).cloned().collect();
                return self.differences(&format!("{path}(where)"), &pattern["$items"], &kept);
            }
            ("$not", _) => !self.matches(operand, found),
            ("$oneOf", _) => operands().any(|option| self.matches(option, found)),
            ("$gt", Some(Value::Number(n))) => n.as_f64() > Some(self.expand(operand).as_f64().expect("a number")),
            ("$re", Some(Value::String(text))) => Regex::new(operand.as_str().unwrap()).unwrap().is_match(text),
            ("$contains", Some(Value::String(text))) => text.contains(&self.text(operand)),
            ("$contains", Some(Value::Array(items))) => items.iter().any(|item| self.matches(operand, Some(item))),
            ("$json" | "$where" | "$items" | "$gt" | "$re" | "$contains", _) => false,
            _ => panic!("{operator} is not an operator"),
        };
        verdict(holds, path, pattern, found)
    }
}

/// `None` if there is no such kind, as in the literal `<b>`.
fn is_of_kind(kind: &str, found: Option<&Value>) -> Option<bool> {
    let shaped = |shape: &Regex| found.and_then(Value::as_str).is_some_and(|text| shape.is_match(text));
    Some(match kind {
        "any" => found.is_some(),
        "absent" => found.is_none(),
        "string" => found.is_some_and(Value::is_string),
        "int" => found.is_some_and(|value| value.is_i64() || value.is_u64()),
        "number" => found.is_some_and(Value::is_number),
        "bool" => found.is_some_and(Value::is_boolean),
        "array" => found.is_some_and(Value::is_array),
        "object" => found.is_some_and(Value::is_object),
        "time" => shaped(regex!(r"(?-u)^\d{4}-\d{2}-\d{2}T\d{2}:\d{2}:\d{2}\.\d{3}Z$")),
        "sha256" => shaped(regex!("^[0-9a-f]{64}$")),
        "id" => shaped(regex!("^[A-Za-z0-9][A-Za-z0-9._:-]{0,199}$")),
        _ => return None,
    })
}

fn equality(path: &str, expected: &Value, found: Option<&Value>) -> Vec<String> {
    verdict(found.is_some_and(|found| same_json(expected, found)), path, expected, found)
}

fn verdict(holds: bool, path: &str, expected: &Value, found: Option<&Value>) -> Vec<String> {
    if holds {
        return Vec::new();
    }
    let found = found.map_or("nothing".to_owned(), Value::to_string);
    vec![format!("{path}: expected {:.400}, found {found:.400}", expected.to_string())]
}

pub fn json_or_text(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
}
