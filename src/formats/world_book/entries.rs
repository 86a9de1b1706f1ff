//! A book's entries one at a time, whether the book stands alone or lies in a card. The others keep their spelling.

use std::borrow::Cow;
use std::collections::HashSet;

use tavernd::api::{LoreUid, WorldBookEntry, WorldBookEntryEdit, lore_uid};

use super::edit::{applied, blank};
use super::layout::{Layout, Slot};
use super::read::Reader;
use super::{MAX_ENTRIES, WorldBook, wrap_list, write};
use crate::formats::{Error, Json, Object, Report, Result, Value, invalid};

/// A book, open for editing. A place is an index into [`Self::all`].
pub struct Entries {
    book: Json,
    is_embedded: bool,
}

type Row<'a> = (Cow<'a, str>, Json);

impl WorldBook {
    pub fn entries(&self) -> Entries {
        Entries { book: self.json.clone(), is_embedded: false }
    }

    pub fn set_entries(&mut self, entries: Entries) {
        self.json = entries.book;
    }
}

impl Entries {
    pub(in crate::formats) fn embedded(book: Option<Value>, card_name: &str) -> Self {
        let book = match book.and_then(|book| wrap_list(book).or_else(|| book.is_object().then(|| book.into()))) {
            Some(book) if Layout::of(book.value(), "", &Report::default()).is_some() => book,
            Some(book) => {
                let mut book = Object::open(book.value());
                book.set("entries", &Vec::<String>::new());
                book.into()
            }
            None => (&serde_json::json!({ "name": card_name, "extensions": {}, "entries": [] })).into(),
        };
        Self { book, is_embedded: true }
    }

    pub(in crate::formats) fn into_json(self) -> Json {
        self.book
    }

    /// As prompts take them, in the order of the file.
    pub fn all(&self) -> Vec<WorldBookEntry> {
        let report = Report::default();
        let layout = self.layout(&report);
        slots(&layout).map(|slot| self.read(&layout, &slot)).collect()
    }

    /// Adds an entry at the end, which begins as a copy of the one at `original` if that is given.
    pub fn add(&mut self, original: Option<usize>, edit: &WorldBookEntryEdit) -> Result<()> {
        refuse_uid(edit)?;
        let all = self.all();
        if all.len() >= MAX_ENTRIES {
            return Err(Error::TooManyEntries);
        }
        let number = next_uid(&all);
        let uid = Some(LoreUid { value: Some(lore_uid::Value::Number(number)) });
        let display_index = all.iter().map(|entry| entry.display_index.saturating_add(1)).max().unwrap_or_default();
        self.rewrite(|layout, rows| {
            let json = match original.and_then(|place| Some((slots(layout).nth(place)?, all.get(place)?))) {
                Some((slot, before)) => {
                    let after = applied(WorldBookEntry { uid, display_index, ..before.clone() }, edit)?;
                    let mut raw = Object::open(slot.raw);
                    ["uid", "id"].into_iter().for_each(|key| _ = raw.replace(key, number));
                    write::changed(Json::from(raw).value(), Reader::new(layout, &slot).dialect, before, &after)
                }
                None => {
                    let entry = applied(WorldBookEntry { uid, display_index, ..blank(layout) }, edit)?;
                    write::complete(Value::EMPTY_OBJECT, layout.dialect, &entry)
                }
            };
            rows.push((number.to_string().into(), json));
            Ok(())
        })
        .map(|book| self.book = book)
    }

    pub fn edit(&mut self, place: usize, edit: &WorldBookEntryEdit) -> Result<()> {
        refuse_uid(edit)?;
        self.book = self.rewrite(|layout, rows| {
            let slot = slots(layout).nth(place).ok_or_else(|| invalid("the book has no such entry"))?;
            let before = self.read(layout, &slot);
            let after = applied(before.clone(), edit)?;
            rows[slot.index].1 = write::changed(slot.raw, Reader::new(layout, &slot).dialect, &before, &after);
            Ok(())
        })?;
        Ok(())
    }

    pub fn remove(&mut self, place: usize) -> Result<()> {
        self.book = self.rewrite(|layout, rows| {
            let mut from_there = slots(layout).skip(place);
            let gone = from_there.next().ok_or_else(|| invalid("the book has no such entry"))?;
            // In a list, an entry with no uid is known by its place. That is written down before it moves up.
            for slot in from_there.filter(|_| layout.entries.is_array()) {
                let entry = self.read(layout, &slot);
                rows[slot.index].1 = write::changed(slot.raw, Reader::new(layout, &slot).dialect, &entry, &entry);
            }
            rows.remove(gone.index);
            Ok(())
        })?;
        Ok(())
    }

    /// The book after a change to its rows, which include whatever is not an entry.
    fn rewrite(&self, change: impl FnOnce(&Layout, &mut Vec<Row>) -> Result<()>) -> Result<Json> {
        let report = Report::default();
        let layout = self.layout(&report);
        let mut rows = layout.slots().map(|slot| (slot.key, slot.raw.into())).collect();
        change(&layout, &mut rows)?;
        Ok(layout.edited(self.book.value(), |body| layout.set_entries(body, rows.into_iter())))
    }

    fn layout<'a>(&'a self, report: &'a Report) -> Layout<'a> {
        Layout::of(self.book.value(), "$", report).expect("a book's entries are checked when it is opened")
    }

    fn read<'a>(&self, layout: &Layout<'a>, slot: &Slot<'a>) -> WorldBookEntry {
        let reader = Reader::new(layout, slot);
        if self.is_embedded { reader.embedded().read() } else { reader.read_for_prompts() }
    }
}

fn slots<'a>(layout: &Layout<'a>) -> impl Iterator<Item = Slot<'a>> + use<'a> {
    layout.slots().filter(|slot| slot.raw.is_object())
}

fn refuse_uid(edit: &WorldBookEntryEdit) -> Result<()> {
    if edit.uid.is_some() { Err(invalid("an entry's uid cannot be chosen; leave it out")) } else { Ok(()) }
}

/// One past the highest, so that the entry also comes last for programs that sort by it.
fn next_uid(entries: &[WorldBookEntry]) -> i64 {
    let number = |entry: &WorldBookEntry| match entry.uid.as_ref()?.value.as_ref()? {
        lore_uid::Value::Number(number) => Some(*number),
        lore_uid::Value::Text(text) => text.parse().ok(),
    };
    let taken: HashSet<i64> = entries.iter().filter_map(number).collect();
    let highest = taken.iter().copied().filter(|number| (0..i64::from(u32::MAX)).contains(number)).max();
    (highest.map_or(0, |highest| highest + 1)..).find(|number| !taken.contains(number)).unwrap_or_default()
}
