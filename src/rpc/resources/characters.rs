//! Requests about character cards.

use tavernd::api::*;

use crate::app::App;
use crate::error::{Code, Result};
use crate::formats::{CardFile, Report};
use crate::legacy::{binding, relink};
use crate::library::{self, Kind, character_order, characters, links, tombstones, versions};
use crate::store::Db;

pub fn list(db: &Db, _: ListCharactersRequest) -> Result<ListCharactersResponse> {
    let mode = character_order::mode(db)?;
    Ok(ListCharactersResponse {
        characters: character_order::list(db, mode)?,
        sorting: Some(CharacterSorting { mode: mode.into() }),
        missing_characters: tombstones::list(db)?,
    })
}

pub fn search(db: &Db, request: SearchCharactersRequest) -> Result<SearchCharactersResponse> {
    let (characters, total) = characters::search(db, request)?;
    Ok(SearchCharactersResponse { characters, total })
}

pub fn create(db: &Db, request: CreateCharacterRequest) -> Result<CreateCharacterResponse> {
    Ok(CreateCharacterResponse { character: Some(characters::create(db, &request.name)?) })
}

pub fn import(app: &App, request: ImportCharacterRequest) -> Result<ImportCharacterResponse> {
    let mut file = characters::read(&request.content, &request.filename)?;
    // SQLite makes copies of its own.
    drop(request);
    let report = Report::default();
    if !std::mem::take(&mut file.chats).is_empty() {
        report.warn("chats-not-imported", "scenarios", "only /tavernd/v1/library/import takes the archive's chats too");
    }
    let mut answer = store(app, file, None)?;
    answer.compatibility.get_or_insert_default().warnings.extend(report.finish());
    Ok(answer)
}

/// Stores a card under a new id, or as a new version of the card that has `replace_id`.
pub fn store(app: &App, file: CardFile, replace_id: Option<&str>) -> Result<ImportCharacterResponse> {
    let ((card, compatibility), matches, deleted) = app.store.write(|db| {
        let matches = characters::matches(db, &file.card)?;
        if let Some(id) = replace_id {
            let report = Report::default();
            versions::keep_edits(db, Kind::Character, id)?.iter().for_each(|told| report.warn("edits-kept", "$", told));
            let (card, mut compatibility) = characters::replace(db, id, file)?;
            versions::mark_unedited(db, Kind::Character, id)?;
            compatibility.warnings.extend(report.finish());
            return Ok(((card, compatibility), matches, None));
        }
        let added = characters::add(db, file)?;
        let deleted = tombstones::find_match(db, &added.0)?;
        Ok((added, matches, deleted))
    })?;
    if replace_id.is_some() {
        app.store.scrub()
    } else {
        app.store.scrub_if_due()
    }
    let recovery = deleted.map(|(missing, how)| recover(app, missing.id, &card.id, how));
    Ok(ImportCharacterResponse { character: Some(card), compatibility: Some(compatibility), recovery, matches })
}

/// The card is stored by now, so a relink that fails is reported, and fails nothing.
fn recover(app: &App, previous_id: String, character_id: &str, how: TombstoneMatch) -> CharacterRecovery {
    let relinked = relink::character(&app.workspace, &previous_id, character_id);
    let counts = relinked.as_ref().ok();
    CharacterRecovery {
        previous_id,
        character_id: character_id.to_owned(),
        r#match: how.into(),
        restored: counts.is_some(),
        relinked_playthrough_count: counts.map(|counts| counts.playthroughs),
        relinked_session_count: counts.map(|counts| counts.sessions),
        error: relinked.err().map(|error| error.message),
    }
}

pub fn get(db: &Db, request: GetCharacterRequest) -> Result<GetCharacterResponse> {
    Ok(GetCharacterResponse { character: Some(characters::load(db, &request.character_id)?.view()) })
}

pub fn update(db: &Db, request: UpdateCharacterRequest) -> Result<UpdateCharacterResponse> {
    let card = characters::update(db, &request.character_id, &request.edit.unwrap_or_default())?;
    Ok(UpdateCharacterResponse { character: Some(card.view()) })
}

pub fn delete(db: &Db, request: DeleteCharacterRequest) -> Result<DeleteCharacterResponse> {
    characters::delete(db, &request.character_id).map(|()| DeleteCharacterResponse {})
}

pub fn export_json(db: &Db, request: ExportCharacterJsonRequest) -> Result<ExportCharacterJsonResponse> {
    Ok(ExportCharacterJsonResponse { file: Some(characters::export_json(db, &request.character_id)?) })
}

pub fn export_png(db: &Db, request: ExportCharacterPngRequest) -> Result<ExportCharacterPngResponse> {
    Ok(ExportCharacterPngResponse { file: Some(characters::export_png(db, &request.character_id)?) })
}

pub fn export_charx(db: &Db, request: ExportCharacterCharxRequest) -> Result<ExportCharacterCharxResponse> {
    Ok(ExportCharacterCharxResponse { file: Some(characters::export_charx(db, &request.character_id)?) })
}

pub fn picture(db: &Db, request: GetCharacterPictureRequest) -> Result<GetCharacterPictureResponse> {
    Ok(GetCharacterPictureResponse { file: Some(characters::picture(db, &request.character_id)?) })
}

pub fn set_picture(app: &App, request: SetCharacterPictureRequest) -> Result<SetCharacterPictureResponse> {
    characters::check_picture(&request.content)?;
    let card = app.store.write(|db| characters::set_picture(db, &request.character_id, &request.content))?;
    Ok(SetCharacterPictureResponse { character: Some(card) })
}

pub fn set_book(db: &Db, request: SetCharacterBookRequest) -> Result<SetCharacterBookResponse> {
    let card = characters::set_book(db, &request.character_id, &request.character_book.unwrap_or_default())?;
    Ok(SetCharacterBookResponse { character: Some(card.view()) })
}

pub fn regex_scripts(db: &Db, request: GetCharacterRegexScriptsRequest) -> Result<GetCharacterRegexScriptsResponse> {
    let scripts = characters::load(db, &request.character_id)?.document.raw_scripts();
    Ok(GetCharacterRegexScriptsResponse { regex_scripts: scripts.into_iter().map(Into::into).collect() })
}

pub fn set_regex_scripts(
    db: &Db,
    request: SetCharacterRegexScriptsRequest,
) -> Result<SetCharacterRegexScriptsResponse> {
    characters::set_scripts(db, &request.character_id, &request.regex_scripts, request.as_imported)?;
    Ok(SetCharacterRegexScriptsResponse { regex_scripts: request.regex_scripts })
}

pub fn books(db: &Db, request: GetCharacterWorldBooksRequest) -> Result<GetCharacterWorldBooksResponse> {
    let world_book_ids = links::get(db, Kind::Character, &request.character_id)?;
    let binding = CharacterWorldBooks { character_card_id: request.character_id, world_book_ids };
    Ok(GetCharacterWorldBooksResponse { binding: Some(binding) })
}

pub fn set_books(db: &Db, request: SetCharacterWorldBooksRequest) -> Result<SetCharacterWorldBooksResponse> {
    let world_book_ids = links::set(db, Kind::Character, &request.character_id, request.world_book_ids)?;
    let binding = CharacterWorldBooks { character_card_id: request.character_id, world_book_ids };
    Ok(SetCharacterWorldBooksResponse { binding: Some(binding) })
}

pub fn set_order(db: &Db, request: SetCharacterOrderRequest) -> Result<SetCharacterOrderResponse> {
    let mode = request.mode();
    character_order::set(db, mode, request.character_ids.map(|order| order.ids))?;
    let sorting = Some(CharacterSorting { mode: mode.into() });
    Ok(SetCharacterOrderResponse { characters: character_order::list(db, mode)?, sorting })
}

pub fn relink(app: &App, request: RelinkCharacterRequest) -> Result<RelinkCharacterResponse> {
    // The previous id comes from a catalog, which allows more in one than the library does.
    if request.previous_character_id.is_empty() {
        return Err(Code::InvalidCharacterRequest.error("previousCharacterId must name a card"));
    }
    app.store.read(|db| characters::summary(db, &request.character_id))?;
    let relinked = relink::character(&app.workspace, &request.previous_character_id, &request.character_id)?;
    Ok(RelinkCharacterResponse {
        relinked_playthrough_count: relinked.playthroughs,
        relinked_session_count: relinked.sessions,
    })
}

pub fn selection(db: &Db, request: GetCharacterSelectionRequest) -> Result<GetCharacterSelectionResponse> {
    let (selection, character) = selected(db, request.session_id.as_deref())?.unzip();
    Ok(GetCharacterSelectionResponse { selection, character })
}

pub fn select(app: &App, request: SelectCharacterRequest) -> Result<SelectCharacterResponse> {
    let (session_id, card_id) = (&request.session_id, request.character_card_id.as_deref());
    binding::change_character(&app.workspace, session_id, card_id, |db| {
        library::selection::select_character(db, session_id, card_id, request.character.unwrap_or_default())?;
        let (selection, character) = selected(db, Some(session_id))?.unzip();
        Ok(SelectCharacterResponse { selection, character })
    })
}

fn selected(db: &Db, session_id: Option<&str>) -> Result<Option<(CharacterSelection, SelectedCharacter)>> {
    let Selection { character_card_id, character, .. } =
        library::selection::requested(db, Kind::Character, session_id)?;
    let Some(character_card_id) = character_card_id else { return Ok(None) };
    let card = db.summary(Kind::Character, &character_card_id)?;
    Ok(card.map(|CharacterSummary { id, name, source_format, spec_version, .. }| {
        (
            CharacterSelection { character_card_id, character },
            SelectedCharacter { id, name, source_format, spec_version },
        )
    }))
}
