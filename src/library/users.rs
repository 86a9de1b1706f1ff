//! Users: the personas that people play as.

use std::collections::HashMap;

use tavernd::api::{Attachment, CreateUserRequest, UpdatePersonaRequest, UpdateUserRequest, User};

use super::{attachment, edit, links, names, world_books};
use crate::error::{Code, Result};
use crate::formats::persona::Persona;
use crate::formats::{self, BookName, Report};
use crate::store::{Db, Kind};
use crate::{ids, text};

const KIND: Kind = Kind::User;
const MAX_NAME: usize = 200;
const MAX_DESCRIPTION: usize = 100_000;
const MAX_PICTURE_MIB: usize = 32;
const DEFAULT: &str = "default-persona";

pub fn list(db: &Db) -> Result<Vec<User>> {
    let mut users: Vec<User> = db.summaries(KIND)?;
    names::sort(&mut users, |user| (&user.name, &user.id));
    Ok(users)
}

pub fn get(db: &Db, id: &str) -> Result<User> {
    KIND.summary(db, id)
}

pub fn create(db: &Db, request: CreateUserRequest) -> Result<User> {
    let id = request.id.unwrap_or_else(|| format!("user-{}", ids::uuid()));
    if db.resource_name(KIND, &id)?.is_some() {
        return Err(Code::UserIdExists.error(format!("the user id {id} is taken; choose another, or leave it out")));
    }
    put(db, User { id, name: request.name, description: request.description.unwrap_or_default(), ..User::default() })
}

/// The user for each persona of a backup. One with the same name and description is not added again.
pub fn restore(db: &Db, personas: &[Persona], report: &Report) -> Result<Vec<User>> {
    let mut known: HashMap<_, _> =
        list(db)?.into_iter().map(|user| ((user.name.clone(), user.description.clone()), user)).collect();
    let books = world_books::list(db)?.into_iter().rev();
    let books: HashMap<_, _> = books.map(|book| (BookName::of_file(&book.file_name), book.id)).collect();
    let mut users = Vec::new();
    for Persona { name, description, book, placement, .. } in personas {
        let key = (name.clone(), description.clone());
        let user = match known.get(&key) {
            Some(user) => user.clone(),
            None => {
                let new = CreateUserRequest { id: None, name: name.clone(), description: Some(description.clone()) };
                put(db, User { placement: *placement, ..create(db, new)? })?
            }
        };
        match book.as_deref().map(|book| (book, books.get(&BookName::new(book)))) {
            Some((_, Some(id))) => {
                drop(links::set(db, KIND, &user.id, [links::get(db, KIND, &user.id)?, vec![id.clone()]].concat())?)
            }
            Some((book, None)) => {
                let message = format!("the world book {book:.200} was not found; import it, then this file again");
                report.warn("missing-world-book", name, &message);
            }
            None => {}
        }
        known.insert(key, user.clone());
        users.push(user);
    }
    Ok(users)
}

/// With an id, that user takes the request's name and description.
pub fn create_or_replace(db: &Db, request: CreateUserRequest, id: Option<String>) -> Result<User> {
    let Some(id) = id else { return create(db, request) };
    put(db, User { name: request.name, description: request.description.unwrap_or_default(), ..get(db, &id)? })
}

pub fn update(db: &Db, request: UpdateUserRequest) -> Result<User> {
    let UpdateUserRequest { user_id, name, description } = request;
    update_persona(db, UpdatePersonaRequest { user_id, name, description, ..UpdatePersonaRequest::default() })
}

pub fn update_persona(db: &Db, request: UpdatePersonaRequest) -> Result<User> {
    let user = get(db, &request.user_id)?;
    if let Some(given) = &request.revision {
        edit::check_revision(given, &edit::personas::revision(&user))?;
    }
    let (name, description) = (request.name.unwrap_or(user.name), request.description.unwrap_or(user.description));
    put(db, User { name, description, placement: request.placement.or(user.placement), ..user })
}

/// The id of the persona that new chats start with.
pub fn default(db: &Db) -> Result<Option<String>> {
    db.setting(DEFAULT)
}

pub fn set_default(db: &Db, id: Option<&str>) -> Result<()> {
    let Some(id) = id else { return db.delete_setting(DEFAULT) };
    KIND.require(db, id)?;
    db.put_setting(DEFAULT, &id.to_owned())
}

/// The id of the persona of this name: the default one, else the oldest, else a new one. `None` if it cannot be a name.
pub fn named(db: &Db, name: &str) -> Result<Option<String>> {
    let (name, default) = (text::trim(name), default(db)?);
    if !is_name(name) {
        return Ok(None);
    }
    let namesakes = db.summaries::<User>(KIND)?.into_iter().filter(|user| user.name == name);
    let found = namesakes.min_by_key(|user| Some(&user.id) != default.as_ref());
    let new = || create(db, CreateUserRequest { name: name.to_owned(), ..CreateUserRequest::default() });
    Ok(Some(found.map_or_else(new, Ok)?.id))
}

pub fn picture(db: &Db, id: &str) -> Result<Attachment> {
    KIND.require(db, id)?;
    let picture = db.picture(KIND, id)?.ok_or_else(|| Code::NotFound.error("this persona has no picture"))?;
    Ok(attachment("", formats::picture_type(&picture), picture))
}

pub fn check_picture(picture: &[u8]) -> Result<()> {
    if picture.len() > MAX_PICTURE_MIB << 20 {
        return Err(Code::RequestTooLarge.error(format!("a picture may be at most {MAX_PICTURE_MIB} MiB")));
    }
    if !formats::is_picture(picture) {
        return Err(KIND.invalid("a persona's picture must be a PNG, JPEG, WebP or GIF"));
    }
    Ok(())
}

pub fn set_picture(db: &Db, id: &str, picture: Option<&[u8]>) -> Result<User> {
    picture.map(check_picture).transpose()?;
    let user = get(db, id)?;
    db.put_picture(KIND, id, picture)?;
    put(db, User { has_picture: picture.map(|_| true), ..user })
}

/// Stores a valid user under its id, in place of any that has it.
pub fn put(db: &Db, mut user: User) -> Result<User> {
    KIND.check_id(&user.id)?;
    user.name = text::trim(&user.name).to_owned();
    if !is_name(&user.name) {
        return Err(
            KIND.invalid(format!("a user's name must be 1 to {MAX_NAME} characters, with no control characters"))
        );
    }
    if text::units(&user.description) > MAX_DESCRIPTION {
        return Err(KIND.invalid(format!("a user's description may be at most {MAX_DESCRIPTION} characters")));
    }
    db.put_resource(KIND, &user.id, &user.name, &user)?;
    Ok(user)
}

pub fn delete(db: &Db, id: &str) -> Result<()> {
    KIND.require(db, id)?;
    if default(db)?.as_deref() == Some(id) {
        set_default(db, None)?;
    }
    super::remove(db, KIND, id)
}

fn is_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&text::units(name)) && !name.contains(char::is_control)
}
