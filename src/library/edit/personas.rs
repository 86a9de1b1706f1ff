//! A persona's name, description and place in the prompt.

use tavernd::api::{Attachment, CreatePersonaRequest, Persona, User};

use super::revision_of;
use crate::error::Result;
use crate::formats::persona;
use crate::ids;
use crate::library::documents::json_attachment;
use crate::library::{Kind, links, users};
use crate::store::Db;

pub fn form(user: User) -> Persona {
    Persona { revision: revision(&user), placement: Some(user.placement.unwrap_or_default()), user: Some(user) }
}

pub fn revision(user: &User) -> String {
    revision_of(&User { has_picture: None, ..user.clone() })
}

pub fn create(db: &Db, request: CreatePersonaRequest) -> Result<Persona> {
    let CreatePersonaRequest { copy_of, name, description, placement } = request;
    let original = if copy_of.is_empty() { User::default() } else { users::get(db, &copy_of)? };
    let user = User {
        id: format!("user-{}", ids::uuid()),
        name: name.unwrap_or(original.name),
        description: description.unwrap_or(original.description),
        placement: placement.or(original.placement),
        has_picture: original.has_picture,
    };
    let user = users::put(db, user)?;
    if !copy_of.is_empty() {
        db.put_picture(Kind::User, &user.id, db.picture(Kind::User, &copy_of)?.as_deref())?;
        links::copy(db, Kind::User, &copy_of, &user.id)?;
    }
    Ok(form(user))
}

pub fn export(db: &Db, id: &str) -> Result<Attachment> {
    let user = users::get(db, id)?;
    Ok(json_attachment(&format!("{}.json", user.name), &persona::backup(&user)))
}
