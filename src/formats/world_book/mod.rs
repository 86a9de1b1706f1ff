//! World books: SillyTavern's world info, character books, and the lorebooks of Agnai, RisuAI, NovelAI and
//! JanitorAI.

mod edit;
pub(super) mod embedded;
mod entries;
mod layout;
mod names;
mod read;
mod unsupported;
mod write;

use std::collections::HashSet;

use tavernd::api::{self, WorldBookEntry, WorldBookFormat};

pub use self::entries::Entries;
use self::layout::Layout;
use self::names::Dialect;
use self::read::Reader;
use super::png::Png;
use super::unpack::Budget;
use super::{
    Document, Error, FileKind, Identity, Json, Object, Report, Result, Value, file_label, invalid, label,
    name_from_file,
};
use crate::text;

pub const MAX_ENTRIES: usize = 100_000;
pub const MAX_DEPTH: usize = 32;
/// The largest book that the import route takes.
const MAX_BYTES: usize = 32 << 20;
const UNNAMED: &str = "Untitled world book";

#[derive(Clone, Debug)]
pub struct WorldBook {
    json: Json,
    pub notes: BookNotes,
}

/// The file that a book came in.
#[derive(Clone, PartialEq, prost::Message)]
pub struct BookNotes {
    #[prost(string, tag = "1")]
    pub file_name: String,
    #[prost(string, tag = "2")]
    pub sha256: String,
    #[prost(uint64, tag = "3")]
    pub byte_length: u64,
}

impl BookNotes {
    pub fn of(bytes: &[u8], file_name: &str) -> Self {
        let file_name = file_label(file_name, "world-book.json");
        Self { file_name, sha256: text::sha256(bytes), byte_length: bytes.len() as u64 }
    }
}

/// How SillyTavern links to a book: by the name of its file, which lacks the characters that no file name may have, and
/// whose case most file systems ignore.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BookName(String);

impl BookName {
    pub fn new(name: &str) -> Self {
        Self(name.replace(|c: char| c.is_control() || r#"/\?<>:*|""#.contains(c), "").to_lowercase())
    }

    pub fn of_file(file_name: &str) -> Self {
        Self::new(&name_from_file(file_name).unwrap_or_default())
    }
}

impl WorldBook {
    pub fn read(bytes: &[u8], file_name: &str) -> Result<Self> {
        let in_picture = Png::parse(bytes).ok().and_then(|png| png.book(&mut Budget::for_upload(bytes)));
        Self::from_json(
            in_picture.unwrap_or_else(|| FileKind::WorldBook.decode(bytes))?,
            BookNotes::of(bytes, file_name),
        )
    }

    pub fn from_json(json: Json, notes: BookNotes) -> Result<Self> {
        if json.value().is_array() {
            FileKind::WorldBook.expect(json.value())?;
        }
        let json = wrap_list(json.value()).unwrap_or(json);
        json.value().check_size(MAX_DEPTH)?;
        let report = Report::default();
        let Some(layout) = Layout::of(json.value(), "$", &report) else {
            FileKind::WorldBook.expect(json.value())?;
            return Err(invalid("a world book's entries must be an object or an array"));
        };
        let slots = layout.sorted_slots();
        if slots.len() > MAX_ENTRIES {
            return Err(Error::TooManyEntries);
        }
        if let Some(slot) = slots.iter().find(|slot| !slot.raw.is_object()) {
            return Err(invalid(format!("the entry at {} is not an object", layout.path(slot))));
        }
        if slots.is_sorted_by_key(|slot| slot.index) {
            return Ok(Self { json, notes });
        }
        // From here on the stored order counts, which lets an edit reorder entries whatever their keys.
        let entries = slots.into_iter().map(|slot| (slot.key, slot.raw.into()));
        Ok(Self { json: layout.edited(json.value(), |body| layout.set_entries(body, entries)), notes })
    }

    /// An empty world info.
    pub fn blank(name: &str) -> Self {
        let name = label(name).unwrap_or_else(|| UNNAMED.into());
        let json = Json::from(&serde_json::json!({ "name": name, "entries": {} }));
        let file_name = format!("{}.json", name.replace(['/', '\\'], "_"));
        Self { notes: BookNotes::of(json.as_str().as_bytes(), &file_name), json }
    }

    /// The book without the members that repeat its JSON: `source.raw`, and each entry's `extensions` and `source`.
    pub fn lore(&self) -> api::WorldBook {
        self.read_book(|reader| reader.read())
    }

    /// As [`Self::lore`], with the defaults that prompts give to what an entry omits.
    pub fn lore_for_prompts(&self) -> api::WorldBook {
        self.read_book(|reader| reader.read_for_prompts())
    }

    /// What the book asks for, and has no effect.
    pub fn unsupported(&self) -> Vec<api::FileDiagnostic> {
        unsupported::features(&self.layout(&Report::default()), false)
    }

    pub fn view(&self, identity: &Identity) -> api::WorldBookDocument {
        let mut book = self.read_book(|reader| reader.read_with_source());
        let source = book.source.get_or_insert_default();
        source.raw = Some(self.json.value().into());
        let BookNotes { file_name, sha256, byte_length } = self.notes.clone();
        api::WorldBookDocument {
            schema_version: 1,
            kind: "world-book-document".into(),
            id: identity.id.clone(),
            source: Some(api::WorldBookFile { format: source.format, file_name, byte_length, sha256 }),
            name: book.name.clone(),
            created_at: identity.created_at.clone(),
            updated_at: identity.updated_at.clone(),
            book: Some(book),
        }
    }

    /// The book in its own format, with every field of every entry spelled out. A foreign book goes out as it is, and
    /// so does one that would then be too large to import again.
    pub fn export(&self) -> Json {
        let report = Report::default();
        let layout = self.layout(&report);
        if layout.dialect.is_foreign() {
            return self.json.clone();
        }
        let entries = layout.slots().map(|slot| {
            let reader = Reader::new(&layout, &slot);
            // SillyTavern reads only its own names from an object of entries.
            let dialect = if layout.dialect == Dialect::WorldInfo { layout.dialect } else { reader.dialect };
            let entry = write::complete(slot.raw, dialect, &reader.read());
            (slot.key, entry)
        });
        let json = layout.edited(self.json.value(), |body| {
            layout.set_entries(body, entries);
            if !layout.body.has("name") {
                body.set("name", &self.name_in(&layout));
            }
        });
        if json.as_str().len() > MAX_BYTES { self.json.clone() } else { json }
    }

    fn layout<'a>(&'a self, report: &'a Report) -> Layout<'a> {
        Layout::of(self.json.value(), "$", report).expect("a book's entries are checked when it is made")
    }

    /// The book's own name, else its file's.
    fn name_in(&self, layout: &Layout) -> String {
        let own = layout.body.get("name").text().as_deref().and_then(label);
        own.or_else(|| name_from_file(&self.notes.file_name)).unwrap_or_else(|| UNNAMED.into())
    }

    fn read_book(&self, read: impl Fn(&Reader) -> WorldBookEntry) -> api::WorldBook {
        let report = Report::default();
        let layout = self.layout(&report);
        let body = &layout.body;
        let (name, description) = (self.name_in(&layout), body.get("description").text().unwrap_or_default());
        if layout.dialect == Dialect::CharacterBook && !body.has("extensions") {
            body.get("extensions").warn("missing-required-field", "the field is missing, so the default applies");
        }
        let settings = api::WorldBookSettings {
            scan_depth: body.get("scan_depth").count(),
            token_budget: body.get("token_budget").count(),
            recursive_scanning: body.get("recursive_scanning").flag(),
            extensions: Some(body.get("extensions").raw_object().into()),
        };
        let entries = layout.slots().map(|slot| {
            let reader = Reader::new(&layout, &slot);
            reader.check_required();
            read(&reader)
        });
        let entries: Vec<_> = entries.collect();
        let mut seen = HashSet::with_capacity(entries.len());
        for (index, _) in entries.iter().enumerate().filter(|(_, entry)| !seen.insert(&entry.uid)) {
            report.warn(
                "duplicate-uid",
                &format!("$.entries[{index}]"),
                "an earlier entry has the same id; both are kept",
            );
        }
        let (format, container) = if layout.entries.is_array() {
            (WorldBookFormat::CharacterBook, "array")
        } else {
            (WorldBookFormat::WorldInfo, "object-map")
        };
        let source = api::WorldBookSource { format: format.into(), entry_container: container.into(), raw: None };
        api::WorldBook {
            schema_version: 1,
            kind: "world-book".into(),
            name,
            description,
            settings: Some(settings),
            entries,
            source: Some(source),
            diagnostics: report.finish(),
        }
    }
}

impl Document for WorldBook {
    type Notes = BookNotes;

    fn restore(json: String, notes: BookNotes) -> Self {
        Self { json: Json::trusted(json), notes }
    }

    fn json(&self) -> &Json {
        &self.json
    }

    fn notes(&self) -> &BookNotes {
        &self.notes
    }
}

/// Makes a book of a bare list of entries.
fn wrap_list(entries: Value) -> Option<Json> {
    is_list(entries).then(|| Object::from_iter([("entries".into(), entries.into())]).into())
}

fn is_list(value: Value) -> bool {
    value.items().next().is_some()
}

pub fn is_book(value: Value) -> bool {
    value.is_object() || is_list(value)
}

/// Holds an embedded book to the same number of entries as any other.
pub fn check_count(book: Value) -> Result<()> {
    let report = Report::default();
    let count = Layout::of(book, "", &report).map_or_else(|| book.items().count(), |layout| layout.slots().count());
    if count > MAX_ENTRIES { Err(Error::TooManyEntries) } else { Ok(()) }
}
