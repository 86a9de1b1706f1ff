//! JSON held as its own compact text, and opened one level at a time.
//!
//! A tree of values would round big integers, refuse half an emoji and cost many times the size of the file. Here a
//! value is a slice of the text, so whatever is not edited is written back character for character. serde_json checks
//! the syntax once; after that, finding where a value ends takes only counting brackets.

use std::borrow::Cow;
use std::{fmt, iter};

use gateway::{FromJson, ToJson};
use memchr::memchr2;
use serde::de::IgnoredAny;
use tavernd::api;

use super::{Error, Result, invalid};
use crate::text;

/// Far above any real file, and within what other programs' recursive parsers accept.
const MAX_DEPTH: usize = 100;
/// Bounds the memory that reading takes. No file of 32 MiB can hold so many, so only a card or a chat can pass it.
const MAX_VALUES: usize = 1 << 24;
/// Of one array or object. An item of two bytes may take a hundred once it is read.
const MAX_ITEMS: usize = 1_000_000;

/// One valid JSON value, with no white space between its tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json(String);

impl Json {
    /// Reads a file: UTF-8, or whatever its byte order mark says.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        match encoding_rs::UTF_8.decode(bytes) {
            (text, _, false) => Self::parse(&text),
            (_, encoding, true) => Err(encoding_error(encoding)),
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        if text::is_blank(text) {
            return Err(invalid("the file is empty"));
        }
        serde_json::from_str::<IgnoredAny>(text).map_err(|error| syntax_error(text, &error))?;
        let json = Self(compact(text));
        json.value().check_size(MAX_DEPTH)?;
        Ok(json)
    }

    /// Takes back the text of a `Json`.
    pub(super) fn trusted(text: String) -> Self {
        Self(text)
    }

    pub fn value(&self) -> Value<'_> {
        Value(&self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

/// A value inside a [`Json`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value<'a>(&'a str);

impl<'a> Value<'a> {
    pub const EMPTY_OBJECT: Self = Self("{}");

    /// The value as JSON text.
    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn as_bool(self) -> Option<bool> {
        self.0.parse().ok()
    }

    pub fn as_f64(self) -> Option<f64> {
        self.0.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// A string's content. Each lone surrogate becomes U+FFFD.
    pub fn as_text(self) -> Option<Cow<'a, str>> {
        let content = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !content.contains('\\') {
            return Some(content.into());
        }
        let lossy = || String::read(serde_json::from_str(self.0).ok()?).ok();
        serde_json::from_str::<String>(self.0).ok().or_else(lossy).map(Cow::Owned)
    }

    pub fn as_array(self) -> Option<Vec<Self>> {
        self.is_array().then(|| self.items().collect())
    }

    pub fn as_object(self) -> Option<Object<'a>> {
        self.is_object().then(|| Object(self.members().map(|(key, value)| (key, value.0.into())).collect()))
    }

    /// An array's items; none for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.inside('[', ']')
    }

    /// An object's members; none for any other value.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let mut parts = self.inside('{', '}');
        iter::from_fn(move || Some((parts.next()?.as_text()?, parts.next()?)))
    }

    /// Where a key repeats, the last counts, as in JavaScript.
    pub fn get(self, key: &str) -> Option<Self> {
        self.members().filter(|(name, _)| name == key).last().map(|(_, value)| value)
    }

    /// Follows a path of keys.
    pub fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |value, key| value.get(key))
    }

    /// The string at a path of keys.
    pub fn text_at(self, path: &[&str]) -> Option<String> {
        Some(self.at(path)?.as_text()?.into_owned())
    }

    /// The value with each string that `change` has a new text for replaced. Nesting is limited, so this may recurse.
    pub(super) fn map_texts(self, change: &impl Fn(&str) -> Option<String>) -> Json {
        if self.is_array() {
            self.items().map(|item| item.map_texts(change)).collect()
        } else if self.is_object() {
            self.members().map(|(key, value)| (key, value.map_texts(change))).collect::<Object>().into()
        } else {
            self.as_text().and_then(|text| change(&text)).map_or_else(|| self.into(), |text| Json::from(&text))
        }
    }

    /// Refuses nesting past `limit`, and more values than any file needs.
    pub(super) fn check_size(self, limit: usize) -> Result<()> {
        // The commas so far in each open bracket.
        let (mut open, mut values) = (Vec::new(), 0);
        for (_, byte) in outside_strings(self.0) {
            match (byte, open.last_mut()) {
                (b'[' | b'{', _) => open.push(0),
                (b']' | b'}', _) => drop(open.pop()),
                (b',', Some(commas)) => {
                    (*commas, values) = (*commas + 1, values + 1);
                    if *commas == MAX_ITEMS {
                        return Err(Error::TooLarge(format!("a list in the JSON may have at most {MAX_ITEMS} items")));
                    }
                    if values > MAX_VALUES {
                        return Err(Error::TooLarge(format!("the JSON may have at most {MAX_VALUES} values")));
                    }
                }
                _ => {}
            }
            if open.len() > limit {
                return Err(Error::TooDeep(limit));
            }
        }
        Ok(())
    }

    /// The keys and values between a pair of brackets.
    fn inside(self, open: char, close: char) -> impl Iterator<Item = Self> {
        let mut rest = self.0.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).unwrap_or_default();
        iter::from_fn(move || {
            let (first, tail) = (!rest.is_empty()).then(|| rest.split_at(first_length(rest)))?;
            rest = tail.get(1..).unwrap_or_default();
            Some(Self(first))
        })
    }
}

/// An object opened for editing. Members keep their order, and a new one goes last.
#[derive(Clone, Debug, Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Object<'a> {
    /// Opens `value`, or starts an empty object in place of anything else.
    pub fn open(value: Value<'a>) -> Self {
        value.as_object().unwrap_or_default()
    }

    pub fn get(&self, key: &str) -> Option<Value<'_>> {
        self.0.iter().rfind(|(name, _)| name == key).map(|(_, value)| Value(value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.0.iter().map(|(key, value)| (&**key, Value(value)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        let value = Cow::Owned(value.into().0);
        match self.0.iter_mut().rfind(|(name, _)| name == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.to_owned().into(), value)),
        }
    }

    /// Sets a member that exists already, and says whether it does.
    pub fn replace(&mut self, key: &str, value: impl Into<Json>) -> bool {
        self.get(key).is_some().then(|| self.set(key, value)).is_some()
    }

    /// Writes the value that a member was read as. One that says the same keeps its spelling, and an array or object
    /// that could not be read is kept too.
    pub(super) fn normalize(&mut self, key: &str, value: impl Into<Json>) {
        let json = value.into();
        let new = json.value();
        let stays = self.get(key).is_some_and(|old| {
            (old.is_object() || old.is_array() && !new.is_array())
                || old == new
                || old.as_f64().is_some_and(|number| new.as_f64() == Some(number))
                || old.as_text().is_some_and(|text| new.as_text() == Some(text))
                || old.is_array() && old.items().map(Value::as_text).eq(new.items().map(Value::as_text))
        });
        if !stays {
            self.set(key, json);
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(name, _)| name != key);
    }

    /// Writes the members that differ between two listings of the same keys. Null removes one.
    pub(super) fn write_changes<const N: usize>(&mut self, before: [(&str, Json); N], after: [(&str, Json); N]) {
        for ((key, new), _) in after.into_iter().zip(before).filter(|(new, old)| new != old) {
            if new.value().is_null() { self.remove(key) } else { self.set(key, new) }
        }
    }

    /// Edits the object under `key`, which is created if need be.
    pub fn update<T>(&mut self, key: &str, edit: impl FnOnce(&mut Object) -> T) -> T {
        let mut inner = Object::open(self.get(key).unwrap_or(Value::EMPTY_OBJECT));
        let result = edit(&mut inner);
        let inner = Json::from(inner);
        self.set(key, inner);
        result
    }
}

impl<'a> FromIterator<(Cow<'a, str>, Json)> for Object<'a> {
    fn from_iter<I: IntoIterator<Item = (Cow<'a, str>, Json)>>(members: I) -> Self {
        Self(members.into_iter().map(|(key, value)| (key, value.0.into())).collect())
    }
}

pub(super) fn encoding_error(encoding: &'static encoding_rs::Encoding) -> Error {
    invalid(format!("the text is not valid {}; save the file with the UTF-8 encoding", encoding.name()))
}

/// Names the slips of people who edit JSON by hand, where the parser would only say what it expected.
fn syntax_error(text: &str, error: &serde_json::Error) -> Error {
    if error.is_eof() {
        return invalid(format!("the JSON is cut short: {error}"));
    }
    let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let (before, rest) = text.split_at(text.floor_char_boundary(line + error.column().saturating_sub(1)));
    let opens = |starts: &[&str]| starts.iter().any(|start| rest.starts_with(start));
    let slip = match () {
        () if opens(&["}", "]"]) && before.trim_end().ends_with(',') => "remove the trailing comma before",
        () if opens(&["//", "/*", "#"]) => "remove the comment at",
        () if opens(&["NaN", "Infinity", "undefined"]) => {
            "write a number or null for the NaN, Infinity or undefined at"
        }
        () if opens(&["```"]) => "remove the Markdown fence at",
        () if opens(&["'", "“", "”"]) => "use straight double quotes at",
        () => return invalid(format!("the text is not valid JSON: {error}")),
    };
    invalid(format!("the text is not valid JSON: {slip} line {} column {}", error.line(), error.column()))
}

/// The bytes that are not part of a string, with their offsets.
fn outside_strings(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    iter::from_fn(move || {
        while *bytes.get(at)? == b'"' {
            at += 1;
            loop {
                at += memchr2(b'"', b'\\', bytes.get(at..)?)? + 1;
                if bytes[at - 1] == b'"' {
                    break;
                }
                at += 1;
            }
        }
        at += 1;
        Some((at - 1, bytes[at - 1]))
    })
}

/// The length of the first of several keys and values.
fn first_length(text: &str) -> usize {
    let mut depth = 0;
    for (at, byte) in outside_strings(text) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b',' | b':' if depth == 0 => return at,
            _ => {}
        }
    }
    text.len()
}

fn compact(text: &str) -> String {
    let (mut out, mut kept) = (String::with_capacity(text.len()), 0);
    for (at, _) in outside_strings(text).filter(|(_, byte)| byte.is_ascii_whitespace()) {
        out.push_str(&text[kept..at]);
        kept = at + 1;
    }
    out + &text[kept..]
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

macro_rules! scalars {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Json {
            fn from(value: $kind) -> Self {
                Self(value.to_json())
            }
        }
    )*};
}

scalars!(&str, &String, &Vec<String>, bool, f64, u32, i64);

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| Self("null".into()), Into::into)
    }
}

impl From<Value<'_>> for Json {
    fn from(value: Value) -> Self {
        Self(value.0.to_owned())
    }
}

impl From<&Json> for Json {
    fn from(json: &Json) -> Self {
        json.clone()
    }
}

impl From<&serde_json::Value> for Json {
    fn from(value: &serde_json::Value) -> Self {
        Self(value.to_string())
    }
}

impl From<Object<'_>> for Json {
    fn from(object: Object) -> Self {
        let size: usize = object.0.iter().map(|(key, value)| key.len() + value.len() + 4).sum();
        let mut out = String::with_capacity(size + 2) + "{";
        for (index, (key, value)) in object.0.iter().enumerate() {
            out.extend([if index == 0 { "" } else { "," }, &key.to_json(), ":", value]);
        }
        Self(out + "}")
    }
}

/// Makes an array.
impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut out = String::from("[");
        for (index, item) in items.into_iter().enumerate() {
            out.extend([if index == 0 { "" } else { "," }, item.into().as_str()]);
        }
        Self(out + "]")
    }
}

/// Strict parsers refuse a whole answer for one lone surrogate, so views show U+FFFD. Exports keep the original.
impl From<Json> for api::Json {
    fn from(Json(mut text): Json) -> Self {
        let unit = |text: &str, at| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
        let mut at = 0;
        while let Some(skipped) = text[at..].find('\\') {
            at += skipped;
            match unit(&text, at) {
                Some(0xd800..=0xdbff) if matches!(unit(&text, at + 6), Some(0xdc00..=0xdfff)) => at += 6,
                Some(0xd800..=0xdfff) => text.replace_range(at..at + 6, "\\ufffd"),
                _ => {}
            }
            at += 2;
        }
        Self { text }
    }
}

impl From<Value<'_>> for api::Json {
    fn from(value: Value) -> Self {
        Json::from(value).into()
    }
}

/// The text may come from a gRPC caller, so it is checked.
impl TryFrom<&api::Json> for Json {
    type Error = Error;

    fn try_from(json: &api::Json) -> Result<Self> {
        Self::parse(if json.text.is_empty() { "null" } else { &json.text })
    }
}
