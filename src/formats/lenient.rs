//! The readers that every format uses. Each takes what is unambiguous, reports what it had to repair, and gives `None`
//! for the rest, so that the caller's default applies. Null reads as absent.

use std::borrow::Cow;
use std::cell::RefCell;

use serde_json::from_str;
use tavernd::api::{FileDiagnostic, PromptRole};

use super::Value;
use crate::text;

/// A generated file can repeat one fault in every entry; the first thousand say enough.
const MAX_DIAGNOSTICS: usize = 1000;
/// The longest value that a diagnostic quotes, in bytes.
const MAX_QUOTE: usize = 200;

/// In the order of SillyTavern's numbers.
pub(super) const ROLES: [(&str, PromptRole); 3] =
    [("system", PromptRole::System), ("user", PromptRole::User), ("assistant", PromptRole::Assistant)];

/// The repairs made while reading one file.
#[derive(Default)]
pub struct Report(RefCell<Vec<FileDiagnostic>>);

impl Report {
    pub fn warn(&self, code: &str, path: &str, message: &str) {
        self.add(|| diagnostic(code, path, message));
    }

    pub fn finish(self) -> Vec<FileDiagnostic> {
        self.0.into_inner()
    }

    fn add(&self, make: impl FnOnce() -> FileDiagnostic) {
        let mut list = self.0.borrow_mut();
        match list.len() {
            ..MAX_DIAGNOSTICS => list.push(make()),
            MAX_DIAGNOSTICS => list.push(diagnostic("more-warnings", "$", "further warnings are left out")),
            _ => {}
        }
    }
}

pub(super) fn diagnostic(code: &str, path: &str, message: &str) -> FileDiagnostic {
    let (code, path, message) = (code.to_owned(), path.to_owned(), message.to_owned());
    FileDiagnostic { severity: "warning".into(), code, path, message, value: None }
}

/// An object opened for reading.
pub struct Fields<'a> {
    members: Vec<(Cow<'a, str>, Value<'a>)>,
    path: String,
    report: &'a Report,
}

impl<'a> Fields<'a> {
    /// Anything but an object has no members. `path` names the object in diagnostics.
    pub fn new(value: Value<'a>, path: impl Into<String>, report: &'a Report) -> Self {
        Self { members: value.members().collect(), path: path.into(), report }
    }

    pub fn get<'f>(&'f self, key: &'f str) -> Member<'f, 'a> {
        let value = self.members.iter().rfind(|(name, _)| name == key).map(|(_, value)| *value);
        Member { owner: self, key, value, quiet: false }
    }

    /// The first of several names that has a value.
    pub fn any<'f>(&'f self, keys: &[&'f str]) -> Member<'f, 'a> {
        let absent = Member { owner: self, key: "", value: None, quiet: false };
        keys.iter().fold(absent, |found, key| found.or(|| self.get(key)))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, Member<'_, 'a>)> {
        self.members.iter().map(|(key, value)| (&**key, Member { owner: self, key, value: Some(*value), quiet: false }))
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).value().is_some()
    }

    pub(super) fn report(&self) -> &'a Report {
        self.report
    }
}

/// A member of an object, which may be absent.
#[derive(Clone, Copy)]
pub struct Member<'f, 'a> {
    owner: &'f Fields<'a>,
    key: &'f str,
    value: Option<Value<'a>>,
    quiet: bool,
}

impl<'a> Member<'_, 'a> {
    pub fn value(self) -> Option<Value<'a>> {
        self.value.filter(|value| !value.is_null())
    }

    /// Whether the key is there, even with null.
    pub fn is_present(self) -> bool {
        self.value.is_some()
    }

    /// This member if it has a value, else the other.
    pub fn or(self, other: impl FnOnce() -> Self) -> Self {
        if self.value().is_some() { self } else { Some(other()).filter(|other| other.is_present()).unwrap_or(self) }
    }

    pub fn path(self) -> String {
        let dot = if self.owner.path.is_empty() { "" } else { "." };
        format!("{}{dot}{}", self.owner.path, self.key)
    }

    pub fn warn(self, code: &str, message: &str) {
        if self.quiet {
            return;
        }
        let value = self.value.filter(|value| value.raw().len() <= MAX_QUOTE);
        self.owner
            .report
            .add(|| FileDiagnostic { value: value.map(Into::into), ..diagnostic(code, &self.path(), message) });
    }

    /// A string, a number as it is written, or a list of lines.
    pub fn text(self) -> Option<String> {
        let value = self.value?;
        if let Some(text) = value.as_text() {
            if text.contains('\u{fffd}') && from_str::<String>(value.raw()).is_err() {
                self.warn("lone-surrogate", "half of a character was read as U+FFFD");
            }
            return Some(text.into_owned());
        }
        let lines = || Some(value.as_array()?.into_iter().map(Value::as_text).collect::<Option<Vec<_>>>()?.join("\n"));
        let text = value.as_f64().map(|_| value.raw().to_owned()).or_else(lines);
        self.repaired(text, "string", "text")
    }

    /// `true` or `false`, also in quotes or as 1 and 0.
    pub fn flag(self) -> Option<bool> {
        let value = self.scalar()?;
        value.as_bool().or_else(|| {
            let word = value.as_text().unwrap_or(value.raw().into());
            let flag = match text::trim(&word).to_ascii_lowercase().as_str() {
                "true" | "1" => Some(true),
                "false" | "0" => Some(false),
                _ => None,
            };
            self.repaired(flag, "boolean", "true or false")
        })
    }

    /// A number, also in quotes.
    pub fn number(self) -> Option<f64> {
        let value = self.scalar()?;
        value.as_f64().or_else(|| self.repaired(unquoted(value), "number", "a number"))
    }

    /// A whole number, 0 or more.
    pub fn count(self) -> Option<u32> {
        let number = self.number()?;
        if number < 0.0 {
            self.warn("invalid-number", "the number is negative, so the default applies");
            return None;
        }
        if number.fract() != 0.0 {
            self.warn("coerced-number", "the number was rounded down");
        }
        Some(number as u32)
    }

    /// One of `choices`, by its index or its word. `code` reports anything else.
    pub fn choice<T: Copy>(self, choices: &[(&str, T)], code: &str) -> Option<T> {
        let value = self.scalar()?;
        let index = value.as_f64().or_else(|| unquoted(value)).filter(|index| *index >= 0.0 && index.fract() == 0.0);
        let by_word = || {
            let word = value.as_text()?;
            choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text::trim(&word)))
        };
        let chosen = index.and_then(|index| choices.get(index as usize)).or_else(by_word);
        match chosen {
            None => self.warn(code, "the value is not known, so the default applies"),
            Some(_) if index.is_some() && value.as_f64().is_none() => self.warn("coerced-number", "read as a number"),
            Some(_) => {}
        }
        chosen.map(|(_, choice)| *choice)
    }

    /// A list of strings. One string alone is a list of one.
    pub fn texts(self) -> Vec<String> {
        self.list(|text| vec![text.to_owned()])
    }

    /// A list of keys or tags. One string alone is split at its commas.
    pub fn words(self) -> Vec<String> {
        self.list(split_words)
    }

    /// The members of an object, or none.
    pub fn object(self) -> Fields<'a> {
        Fields::new(self.raw_object(), self.path(), self.owner.report)
    }

    /// An object, or an empty one.
    pub fn raw_object(self) -> Value<'a> {
        // PHP and Lua write an empty object as `[]`.
        if self.value().is_some_and(|value| !value.is_object() && value.raw() != "[]") {
            self.warn("invalid-object", "the value is not an object, so it is not used");
        }
        self.value.filter(|value| value.is_object()).unwrap_or(Value::EMPTY_OBJECT)
    }

    /// Reads without a report, where the form is a format's own or only one of several to try.
    pub(super) fn quietly<T>(self, read: impl FnOnce(Self) -> T) -> T {
        read(Self { quiet: true, ..self })
    }

    /// Editors write `""` for a number or a switch that was left blank.
    fn scalar(self) -> Option<Value<'a>> {
        self.value().filter(|value| value.raw() != r#""""#)
    }

    fn repaired<T>(self, read: Option<T>, kind: &str, expected: &str) -> Option<T> {
        match read {
            Some(_) => self.warn(&format!("coerced-{kind}"), &format!("read as {expected}")),
            None => {
                self.warn(&format!("invalid-{kind}"), &format!("the value is not {expected}, so the default applies"))
            }
        }
        read
    }

    fn list(self, split: fn(&str) -> Vec<String>) -> Vec<String> {
        let Some(value) = self.value else { return Vec::new() };
        let text =
            |item: Value| item.as_text().map(Cow::into_owned).or_else(|| item.as_f64().map(|_| item.raw().into()));
        // A list that went through a JavaScript object comes back keyed by index.
        let is_keyed = value.is_object() && value.members().all(|(key, _)| key.parse::<u32>().is_ok());
        if !value.is_array() && !is_keyed {
            let list = text(value).map(|text| if text::is_blank(&text) { Vec::new() } else { split(&text) });
            return self.repaired(list, "string-array", "a list of strings").unwrap_or_default();
        }
        let mut clean = !is_keyed;
        let items = value.items().chain(value.members().map(|(_, item)| item));
        let list = items.inspect(|item| clean &= item.raw().starts_with('"')).filter_map(text).collect();
        if !clean {
            self.warn("invalid-string-array-item", "only the strings and numbers of the list are used");
        }
        list
    }
}

fn unquoted(value: Value) -> Option<f64> {
    text::trim(&value.as_text()?).parse().ok().filter(|number: &f64| number.is_finite())
}

/// Splits at commas, except inside a `/pattern/flags`.
fn split_words(mut rest: &str) -> Vec<String> {
    let mut words = Vec::new();
    while !rest.is_empty() {
        rest = rest.trim_start_matches(text::is_space);
        let from = pattern_length(rest).unwrap_or(0);
        let end = rest[from..].find(',').map_or(rest.len(), |comma| from + comma);
        words.extend(Some(text::trim(&rest[..end])).filter(|word| !word.is_empty()).map(str::to_owned));
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    words
}

/// The length of the `/pattern/` that `text` opens with, if only flags stand between it and the next comma.
fn pattern_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    let length = 2 + text.strip_prefix('/')?.find(|c| {
        let closes = c == '/' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    })?;
    let flags = text[length..].split(',').next()?;
    text::trim(flags).chars().all(|flag| "gimsuy".contains(flag)).then_some(length)
}
