//! Requests about users.

use tavernd::api::*;

use crate::error::Result;
use crate::library::edit::personas;
use crate::library::{self, Kind, links, users};
use crate::paging;
use crate::store::Db;

pub fn list(db: &Db, _: ListUsersRequest) -> Result<ListUsersResponse> {
    Ok(ListUsersResponse { users: users::list(db)? })
}

pub fn create(db: &Db, request: CreateUserRequest) -> Result<CreateUserResponse> {
    Ok(CreateUserResponse { user: Some(users::create(db, request)?) })
}

pub fn get(db: &Db, request: GetUserRequest) -> Result<GetUserResponse> {
    Ok(GetUserResponse { user: Some(users::get(db, &request.user_id)?) })
}

pub fn update(db: &Db, request: UpdateUserRequest) -> Result<UpdateUserResponse> {
    Ok(UpdateUserResponse { user: Some(users::update(db, request)?) })
}

pub fn delete(db: &Db, request: DeleteUserRequest) -> Result<DeleteUserResponse> {
    users::delete(db, &request.user_id).map(|()| DeleteUserResponse {})
}

pub fn picture(db: &Db, request: GetPersonaPictureRequest) -> Result<GetPersonaPictureResponse> {
    Ok(GetPersonaPictureResponse { file: Some(users::picture(db, &request.user_id)?) })
}

pub fn set_picture(db: &Db, request: SetPersonaPictureRequest) -> Result<SetPersonaPictureResponse> {
    Ok(SetPersonaPictureResponse { user: Some(users::set_picture(db, &request.user_id, Some(&request.content))?) })
}

pub fn delete_picture(db: &Db, request: DeletePersonaPictureRequest) -> Result<DeletePersonaPictureResponse> {
    Ok(DeletePersonaPictureResponse { user: Some(users::set_picture(db, &request.user_id, None)?) })
}

pub fn personas(db: &Db, request: ListPersonasRequest) -> Result<ListPersonasResponse> {
    let (size, after) = (paging::size(request.page_size), paging::position(&request.page_token)?);
    let found = db.summaries_after(Kind::User, after.unwrap_or(0), size + 1)?;
    let (page, next_page_token) = paging::cut(found, size, |(key, _)| *key);
    Ok(ListPersonasResponse {
        personas: page.into_iter().map(|(_, user)| personas::form(user)).collect(),
        next_page_token,
    })
}

pub fn default(db: &Db, _: GetDefaultPersonaRequest) -> Result<GetDefaultPersonaResponse> {
    Ok(GetDefaultPersonaResponse { user_id: users::default(db)? })
}

pub fn set_default(db: &Db, request: SetDefaultPersonaRequest) -> Result<SetDefaultPersonaResponse> {
    users::set_default(db, request.user_id.as_deref())?;
    Ok(SetDefaultPersonaResponse { user_id: request.user_id })
}

pub fn books(db: &Db, request: GetUserWorldBooksRequest) -> Result<GetUserWorldBooksResponse> {
    let world_book_ids = links::get(db, Kind::User, &request.user_id)?;
    Ok(GetUserWorldBooksResponse { binding: Some(UserWorldBooks { user_id: request.user_id, world_book_ids }) })
}

pub fn set_books(db: &Db, request: SetUserWorldBooksRequest) -> Result<SetUserWorldBooksResponse> {
    let world_book_ids = links::set(db, Kind::User, &request.user_id, request.world_book_ids)?;
    Ok(SetUserWorldBooksResponse { binding: Some(UserWorldBooks { user_id: request.user_id, world_book_ids }) })
}

pub fn selection(db: &Db, request: GetUserSelectionRequest) -> Result<GetUserSelectionResponse> {
    let user_id = library::selection::requested(db, Kind::User, request.session_id.as_deref())?.user_id;
    let user: Option<User> = user_id.map_or(Ok(None), |id| db.summary(Kind::User, &id))?;
    Ok(GetUserSelectionResponse {
        selection: user.as_ref().map(|user| UserSelection { user_id: user.id.clone() }),
        user,
    })
}

pub fn select(db: &Db, request: SelectUserRequest) -> Result<SelectUserResponse> {
    let user = library::selection::select_user(db, &request.session_id, request.user_id.as_deref())?;
    Ok(SelectUserResponse { selection: request.user_id.map(|user_id| UserSelection { user_id }), user })
}

pub fn persona(db: &Db, request: GetPersonaRequest) -> Result<GetPersonaResponse> {
    Ok(GetPersonaResponse { persona: Some(personas::form(users::get(db, &request.user_id)?)) })
}

pub fn update_persona(db: &Db, request: UpdatePersonaRequest) -> Result<UpdatePersonaResponse> {
    Ok(UpdatePersonaResponse { persona: Some(personas::form(users::update_persona(db, request)?)) })
}
