//! The plugin's cards, presets, books and users, and the books that are linked to them.

use tavernd::api::{CardContainer, CreateUserRequest, PresetEdit, WorldBookEdit};

use super::{member, message};
use crate::error::Result;
use crate::formats::{BookNotes, Card, CardNotes, Document, Identity, Json, Object, Preset, Value, WorldBook};
use crate::import::job::{Added, Job};
use crate::import::refusal;
use crate::import::source::Source;
use crate::import::summary::{Remarks, Subject};
use crate::library::{self, Kind, Stored, characters, links, presets, scripts, users, world_books};
use crate::store::Db;

pub fn take(job: &mut Job) -> Result<()> {
    let (by_owner, by_user) = (
        job.json(Subject::Settings, "resource-world-book-bindings.json"),
        job.json(Subject::Settings, "user-world-book-bindings.json"),
    );
    let (by_owner, by_user) = (by_owner.as_ref().map(Json::value), by_user.as_ref().map(Json::value));
    let pictures = job.list(Subject::Card, &job.folder("character-artifacts")).files;

    take_folder(job, Subject::Book, "world-books", None, book, |db, book| world_books::put(db, &book).map(drop))?;
    let links = by_owner.and_then(|all| all.at(&["bindings", "preset"]));
    take_folder(job, Subject::Preset, "presets", links, preset, |db, preset| presets::put(db, &preset).map(drop))?;
    let links = by_owner.and_then(|all| all.at(&["bindings", "character"]));
    take_folder(job, Subject::Card, "characters", links, card, |db, card| {
        // Read only now, so that a batch does not hold every picture.
        let name = format!("{}.bin", card.identity.id);
        let found = pictures.binary_search_by(|picture| picture.file_name().cmp(&name)).ok();
        let picture = found.map(|index| pictures[index].content()).transpose()?;
        characters::put(db, &card, picture.as_deref(), &[]).map(drop)
    })?;
    let links = by_user.and_then(|all| all.get("bindings"));
    let user = |json: Value, Identity { id, .. }, _: &mut Remarks| {
        let (name, description) = (json.text_at(&["name"]).unwrap_or_default(), json.text_at(&["description"]));
        Ok(CreateUserRequest { id: Some(id), name, description })
    };
    take_folder(job, Subject::Persona, "users", links, user, |db, user| {
        let earlier = user.id.clone().filter(|id| users::get(db, id).is_ok());
        users::create_or_replace(db, user, earlier).map(drop)
    })
}

/// `links` has the books of each owner, by its id.
fn take_folder<T>(
    job: &mut Job,
    subject: Subject,
    folder: &str,
    links: Option<Value>,
    read: impl Fn(Value, Identity, &mut Remarks) -> Result<T>,
    put: impl Fn(&Db, T) -> Result<()>,
) -> Result<()> {
    let (files, links) = (job.list(subject, &job.folder(folder)).files, links.map(Object::open).unwrap_or_default());
    let kind = kind(subject);
    let read = |_: &Source, content: &[u8], remarks: &mut Remarks| {
        let json = Json::decode(content).map_err(refusal)?;
        let text = |key| json.value().text_at(&[key]);
        let new = library::new_identity(text("id").ok_or_else(|| refusal("it has no id"))?);
        let (created_at, updated_at) =
            (text("createdAt").unwrap_or(new.created_at), text("updatedAt").unwrap_or(new.updated_at));
        Ok((new.id.clone(), read(json.value(), Identity { id: new.id, created_at, updated_at }, remarks)?))
    };
    let write = |db: &Db, (id, document): (String, T), earlier: Option<String>| {
        if earlier.as_ref() != Some(&id) && db.resource_name(kind, &id)?.is_some() {
            return Err(refusal("something with its id is here already"));
        }
        put(db, document)?;
        let mut remarks = Remarks::default();
        if let Some(book_ids) = links.get(&id).and_then(|link| link.get("worldBookIds")) {
            links::add(db, kind, &id, existing(db, Subject::Book, message::<Vec<String>>(book_ids)?, &mut remarks)?)?;
        }
        Ok(Added { id, remarks })
    };
    job.follow(subject, files, read, write).map(drop)
}

fn kind(subject: Subject) -> Kind {
    subject.kind().expect("only the kinds of the library have documents")
}

/// Links and selections name only what exists. The rest has been skipped, or was missing there too.
pub fn existing(
    db: &Db,
    subject: Subject,
    ids: impl IntoIterator<Item = String>,
    remarks: &mut Remarks,
) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for id in ids {
        match db.resource_name(kind(subject), &id)? {
            Some(_) => found.push(id),
            None => remarks.add(format!("{id} is not among the {}, so it is left out", subject.plural())),
        }
    }
    Ok(found)
}

fn card(json: Value, identity: Identity, _: &mut Remarks) -> Result<Stored<Card>> {
    let source = member(json, &["source"])?;
    let text = |key| source.text_at(&[key]);
    let container = if text("container").as_deref() == Some("png") { CardContainer::Png } else { CardContainer::Json };
    let notes = CardNotes {
        container: container.into(),
        file_name: text("fileName").unwrap_or_default(),
        sha256: text("sha256"),
        byte_length: byte_length(source),
        png_keyword: text("pngKeyword"),
        warnings: Vec::new(),
    };
    let card = Card::from_json(member(json, &["source", "raw"])?.into(), notes).map_err(refusal)?;
    Ok(Stored { display_only: scripts::display_only(&[], &card.scripts()), identity, document: card })
}

/// The plugin keeps a preset's file as it came, and the edits beside it. Only what was edited is written into the file.
fn preset(json: Value, identity: Identity, _: &mut Remarks) -> Result<Stored<Preset>> {
    let PresetEdit { name, system_prompt_mode, sampling, mut prompts, .. } = message(json)?;
    let raw = json.at(&["source", "raw"]).unwrap_or(Value::EMPTY_OBJECT);
    let mut preset = if json.text_at(&["source", "format"]).as_deref() == Some("dsh-tavern") {
        let mut blank = Preset::blank(name.as_deref().unwrap_or_default());
        let mut root = Object::open(blank.json().value());
        raw.members().for_each(|(key, value)| root.set(&key, value));
        let root = Json::from(root);
        blank.replace(root).map(|()| blank)
    } else {
        Preset::from_json(raw.into(), name.as_deref())
    }
    .map_err(refusal)?;
    preset.edit(&PresetEdit { system_prompt_mode, ..PresetEdit::default() }).map_err(refusal)?;

    // The plugin shows a marker that has no role as the user's. Written down, that would change the prompt.
    let stored = json.get("prompts").into_iter().flat_map(Value::items);
    for (edit, stored) in prompts.iter_mut().flat_map(|list| &mut list.items).zip(stored) {
        if stored.get("marker").and_then(Value::as_bool) == Some(true) && stored.at(&["st", "role"]).is_none() {
            edit.role = None;
        }
    }
    for edit in [PresetEdit { sampling, ..PresetEdit::default() }, PresetEdit { prompts, ..PresetEdit::default() }] {
        let mut edited = preset.clone();
        edited.edit(&edit).map_err(refusal)?;
        if (edited.settings(), edited.prompts(None)) != (preset.settings(), preset.prompts(None)) {
            preset = edited;
        }
    }
    Ok(Stored { display_only: scripts::display_only(&[], &preset.scripts()), identity, document: preset })
}

fn book(json: Value, identity: Identity, remarks: &mut Remarks) -> Result<Stored<WorldBook>> {
    let source = member(json, &["source"])?;
    let text = |key| source.text_at(&[key]).unwrap_or_default();
    let notes = BookNotes {
        file_name: text("fileName"),
        sha256: text("sha256"),
        byte_length: byte_length(source).unwrap_or(0),
    };
    let mut book = WorldBook::from_json(member(json, &["book", "source", "raw"])?.into(), notes).map_err(refusal)?;
    let edit = message::<WorldBookEdit>(member(json, &["book"])?);
    if let Err(error) = edit.and_then(|edit| book.edit(&edit).map_err(refusal)) {
        remarks.add(format!("taken from its file, without later edits: {error}"));
    }
    Ok(Stored::new(identity, book))
}

fn byte_length(source: Value) -> Option<u64> {
    source.get("byteLength")?.raw().parse().ok()
}
