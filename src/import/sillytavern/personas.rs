//! Personas, which `settings.json` lists by the names of their pictures' files.

use tavernd::api::{CreateUserRequest, User};

use super::Books;
use super::settings::{self, Settings, text};
use crate::error::Result;
use crate::formats::chat::Chat;
use crate::formats::{Fields, Json, Object, Report, Value, persona};
use crate::import::job::{Added, Job};
use crate::import::refusal;
use crate::import::source::Source;
use crate::import::summary::{Remarks, Subject};
use crate::library::{Kind, links, users, versions};
use crate::store::Db;
use crate::text::is_blank;

const PICTURES: &str = "User Avatars";

pub struct Personas {
    known: Vec<Persona>,
    /// The file of the default one.
    default: Option<String>,
}

struct Persona {
    file: String,
    name: String,
    id: String,
}

pub fn take(job: &mut Job, settings: &Settings, books: &Books) -> Result<Personas> {
    let descriptions = settings.at(&["power_user", "persona_descriptions"]).unwrap_or(Value::EMPTY_OBJECT);
    let names = settings.at(&["power_user", "personas"]).into_iter().flat_map(Value::members);
    let names: Vec<_> = names.map(|(file, name)| (file.into_owned(), text(Some(name)).unwrap_or_default())).collect();
    let source_name = |file: &str| format!("{}, persona {file}", settings::FILE);
    let sources = names.iter().map(|(file, name)| {
        let mut persona = Object::open(descriptions.get(file).unwrap_or(Value::EMPTY_OBJECT));
        persona.set("name", name);
        Source::part(source_name(file), persona)
    });
    let read = |_: &Source, content: &[u8], remarks: &mut Remarks| {
        let json = Json::decode(content).map_err(refusal)?;
        let member = |key| json.value().get(key);
        let report = Report::default();
        let placement = persona::placement(&Fields::new(json.value(), "", &report));
        remarks.warnings(&report.finish());
        let name = text(member("name")).filter(|name| !is_blank(name)).unwrap_or_else(|| {
            remarks.add("it has no name, so it is called User");
            "User".to_owned()
        });
        let description = text(member("description"));
        Ok((CreateUserRequest { id: None, name, description }, placement, books.ids(text(member("lorebook")), remarks)))
    };
    let ids = job.follow(Subject::Persona, sources.collect(), read, |db, (user, placement, book_ids), earlier| {
        let id = users::put(db, User { placement, ..users::create_or_replace(db, user, earlier)? })?.id;
        links::add(db, Kind::User, &id, book_ids)?;
        Ok(id)
    })?;
    let imported =
        |(file, name): (String, String)| Some(Persona { id: ids.get(&source_name(&file))?.clone(), file, name });
    let known: Vec<_> = names.into_iter().filter_map(imported).collect();
    // Without a default, SillyTavern goes on with the one that is selected.
    let mut chosen =
        [&["power_user", "default_persona"][..], &["user_avatar"]].into_iter().map(|path| settings.at(path));
    let default = chosen.find_map(|file| text(file).filter(|file| known.iter().any(|persona| persona.file == *file)));
    let personas = Personas { known, default };
    take_pictures(job, &personas)?;
    Ok(personas)
}

fn take_pictures(job: &mut Job, personas: &Personas) -> Result<()> {
    let owner = |picture: &Source| personas.with_file(Some(picture.file_name())).map(|persona| persona.id.clone());
    let files = job.list(Subject::Picture, &job.folder(PICTURES)).files;
    let (owned, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|picture| owner(picture).is_some());
    job.summary.left_behind("pictures of no persona", &Vec::from_iter(others.iter().map(Source::file_name)));
    let read = |source: &Source, content: &[u8], _: Option<&str>, _: &mut Remarks| {
        users::check_picture(content).map(|()| (owner(source).unwrap_or_default(), content.to_vec()))
    };
    job.take_changed(Subject::Picture, owned, read, |db, (id, picture)| set_picture(db, id, &picture)).map(drop)
}

/// The picture that it replaces may have been chosen here, and then stays with a copy of the persona.
fn set_picture(db: &Db, id: String, picture: &[u8]) -> Result<Added> {
    let (was_edited, mut remarks) = (versions::is_edited(db, Kind::User, &id)?, Remarks::default());
    if users::get(db, &id)?.has_picture() {
        versions::keep_edits(db, Kind::User, &id)?.into_iter().for_each(|told| remarks.add(told));
    }
    users::set_picture(db, &id, Some(picture))?;
    if !was_edited {
        versions::mark_unedited(db, Kind::User, &id)?;
    }
    Ok(Added { id, remarks })
}

impl Personas {
    pub fn default_id(&self) -> Option<String> {
        self.with_file(self.default.as_deref()).map(|persona| persona.id.clone())
    }

    /// The persona that is locked to the chat, else the one that wrote in it last, else the default one.
    pub fn of(&self, chat: &Chat) -> Option<String> {
        let default = self.with_file(self.default.as_deref());
        let player = chat.player();
        let by_name = || default.into_iter().chain(&self.known).find(|persona| Some(persona.name.as_str()) == player);
        self.with_file(chat.header.persona.as_deref()).or_else(by_name).or(default).map(|persona| persona.id.clone())
    }

    fn with_file(&self, file: Option<&str>) -> Option<&Persona> {
        self.known.iter().find(|persona| Some(persona.file.as_str()) == file)
    }
}
