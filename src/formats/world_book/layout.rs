//! Where each kind of book keeps its entries.

use std::borrow::Cow;
use std::collections::HashSet;

use super::MAX_ENTRIES;
use super::names::Dialect;
use crate::formats::{Fields, Json, Object, Report, Value};

pub struct Layout<'a> {
    /// The object with the book's name and settings.
    pub body: Fields<'a>,
    /// An object or an array.
    pub entries: Value<'a>,
    /// The names to expect in an entry.
    pub dialect: Dialect,
    /// The body lies under `data`, as in a V3 lorebook.
    wrapped: bool,
}

/// An entry in its container.
pub struct Slot<'a> {
    /// Its key, or its index.
    pub key: Cow<'a, str>,
    pub index: usize,
    pub raw: Value<'a>,
}

impl<'a> Layout<'a> {
    pub fn of(book: Value<'a>, path: &str, report: &'a Report) -> Option<Self> {
        let root = Fields::new(book, path, report);
        let list =
            |fields: &Fields<'a>, key| fields.get(key).value().filter(|list| list.is_object() || list.is_array());
        let label = root.any(&["kind", "type"]).value().and_then(Value::as_text);
        if label.as_deref() == Some("risu") && !root.has("entries") {
            return Some(Self { entries: list(&root, "data")?, body: root, dialect: Dialect::Risu, wrapped: false });
        }
        let wrapped = !root.has("entries");
        let body = if wrapped { Fields::new(list(&root, "data")?, root.get("data").path(), report) } else { root };
        let entries = list(&body, "entries")?;
        let dialect = match label.as_deref() {
            Some("memory") => Dialect::Agnai,
            _ if body.has("lorebookVersion") => Dialect::NovelAi,
            _ if entries.is_array() => Dialect::CharacterBook,
            _ => Dialect::WorldInfo,
        };
        Some(Self { body, entries, dialect, wrapped })
    }

    /// In the order of the file.
    pub fn slots(&self) -> impl Iterator<Item = Slot<'a>> + use<'a> {
        let listed = self.entries.items().enumerate().map(|(index, raw)| (Cow::Owned(index.to_string()), raw));
        listed.chain(self.entries.members()).enumerate().map(|(index, (key, raw))| Slot { key, index, raw })
    }

    /// In the order that JavaScript sees: integer keys by value, then the others as they come. It stops at the first
    /// entry past the limit.
    pub fn sorted_slots(&self) -> Vec<Slot<'a>> {
        let mut slots: Vec<_> = self.slots().take(MAX_ENTRIES + 1).collect();
        slots.sort_by_cached_key(|slot| slot.key.parse::<u32>().map_or(u64::MAX, u64::from));
        slots
    }

    /// The path of an entry, for diagnostics.
    pub fn path(&self, slot: &Slot) -> String {
        let entries = self.body.get(self.entries_key()).path();
        if self.entries.is_array() {
            format!("{entries}[{}]", slot.key)
        } else {
            format!("{entries}.{:.100}", slot.key)
        }
    }

    /// `book` after a change to its body.
    pub fn edited(&self, book: Value, edit: impl FnOnce(&mut Object)) -> Json {
        let mut root = Object::open(book);
        if self.wrapped {
            root.update("data", edit)
        } else {
            edit(&mut root)
        }
        root.into()
    }

    /// Puts entries in a container of the book's kind. A repeated key would hide an entry, so it is changed.
    pub fn set_entries<'k>(&self, body: &mut Object, entries: impl Iterator<Item = (Cow<'k, str>, Json)>) {
        if self.entries.is_array() {
            return body.set(self.entries_key(), entries.map(|(_, entry)| entry).collect::<Json>());
        }
        let mut taken = HashSet::new();
        let entries = entries.enumerate().map(|(index, (mut key, entry))| {
            while !taken.insert(key.clone()) {
                key = format!("{key}-{index}").into();
            }
            (key, entry)
        });
        body.set(self.entries_key(), entries.collect::<Object>());
    }

    fn entries_key(&self) -> &'static str {
        if self.dialect == Dialect::Risu { "data" } else { "entries" }
    }
}
