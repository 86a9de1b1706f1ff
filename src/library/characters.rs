//! Character cards, with their pictures and assets.

use tavernd::api::{
    self, Attachment, CardMatch, Character, CharacterCompatibility, CharacterEdit, CharacterSummary, MissingCharacter,
    RegexScript, SearchCharactersRequest,
};

use super::documents::{attachment, json_attachment, new_identity};
use super::{character_order, names, scripts, search, selection, tombstones};
use crate::error::{Code, Result};
use crate::formats::{self, Asset, Card, CardFile, Document, Identity, Pixels};
use crate::store::{Db, Kind, Stored};
use crate::{ids, prompt};

const KIND: Kind = Kind::Character;

impl Stored<Card> {
    pub fn view(&self) -> Character {
        self.document.view(&self.identity, prompt::is_macro)
    }

    /// The scripts as they are to be run.
    pub fn scripts(&self) -> Vec<RegexScript> {
        scripts::in_force(self.document.scripts(), &self.display_only)
    }
}

pub fn summary(db: &Db, id: &str) -> Result<CharacterSummary> {
    KIND.summary(db, id)
}

pub fn load(db: &Db, id: &str) -> Result<Stored<Card>> {
    KIND.load(db, id)
}

/// One page of the matching cards, and how many match.
pub fn search(db: &Db, request: SearchCharactersRequest) -> Result<(Vec<CharacterSummary>, u32)> {
    let mode = if request.sort.is_some() { request.sort() } else { character_order::mode(db)? };
    let mut cards = character_order::list(db, mode)?;
    let wanted = names::fold(&request.tag);
    if !wanted.is_empty() {
        cards.retain(|card| card.tags.iter().any(|tag| names::fold(tag) == wanted));
    }
    search::page(cards, request.search, |card| (&card.name, card.tags.iter().collect()))
}

/// Reads an upload. It needs no transaction, so a large file holds up nobody.
pub fn read(content: &[u8], file_name: &str) -> Result<CardFile> {
    KIND.check_size(content.len())?;
    CardFile::read(content, file_name).map_err(|error| KIND.refusal(error))
}

pub fn create(db: &Db, name: &str) -> Result<CharacterSummary> {
    Ok(add(db, Card::blank(name).into())?.0)
}

/// Stores a card under a new id.
pub fn add(db: &Db, file: CardFile) -> Result<(CharacterSummary, CharacterCompatibility)> {
    put(db, &Stored::new(new_identity(ids::uuid()), file.card), file.picture.as_deref(), &file.assets)
}

/// The cards that came from the same file as `card`, then those that have its name.
pub fn matches(db: &Db, card: &Card) -> Result<Vec<CardMatch>> {
    let Some(sha256) = &card.notes.sha256 else { return Ok(Vec::new()) };
    let found = db.summaries_like::<CharacterSummary>(KIND, &card.name(), sha256)?.into_iter();
    let mut matches: Vec<_> = found
        .map(|other| CardMatch { same_file: other.sha256.as_ref() == Some(sha256), character: Some(other) })
        .collect();
    matches.sort_by_key(|found| !found.same_file);
    Ok(matches)
}

/// Stores a new version under a card's id, so that its chats and linked books stay. So do its picture and assets, if
/// the new version brings none, its tags, and what was chosen for its scripts.
pub fn replace(db: &Db, id: &str, mut file: CardFile) -> Result<(CharacterSummary, CharacterCompatibility)> {
    let before = summary(db, id)?;
    let identity = Identity { created_at: before.created_at, ..new_identity(before.id) };
    let old = load(db, id)?;
    file.card.keep_choices(&old.document).map_err(|error| KIND.refusal(error))?;
    let mut card = Stored::new(identity, file.card);
    card.display_only = old.display_only;
    let saved = match file.picture {
        None if file.assets.is_empty() => save(db, &card, before.has_picture)?,
        None => put(db, &card, db.picture(KIND, id)?.as_deref(), &file.assets)?,
        Some(picture) => put(db, &card, Some(&picture), &file.assets)?,
    };
    if saved.0.alternate_greeting_count < before.alternate_greeting_count {
        selection::forget_lost_greetings(db, &saved.0)?;
    }
    Ok(saved)
}

/// Stores a card under its id, in place of any that has it or had it.
pub fn put(
    db: &Db,
    card: &Stored<Card>,
    picture: Option<&[u8]>,
    assets: &[Asset],
) -> Result<(CharacterSummary, CharacterCompatibility)> {
    let saved = save(db, card, picture.is_some())?;
    tombstones::clear(db, &card.identity.id)?;
    db.put_card_files(&card.identity.id, picture, assets)?;
    Ok(saved)
}

pub fn update(db: &Db, id: &str, edit: &CharacterEdit) -> Result<Stored<Card>> {
    change(db, id, |card| {
        card.document.edit(edit);
        Ok(())
    })
}

pub fn set_book(db: &Db, id: &str, book: &api::Json) -> Result<Stored<Card>> {
    let refusal = |error: formats::Error| match error {
        formats::Error::TooDeep(_) => Code::WorldBookDepthLimit.error(error.to_string()),
        formats::Error::TooManyEntries => Code::WorldBookEntryLimit.error(error.to_string()),
        formats::Error::TooLarge(message) => Code::CharacterWorldBookTooLarge.error(message),
        formats::Error::Invalid(message) => KIND.invalid(message),
    };
    change(db, id, |card| card.document.set_book(book).map_err(refusal))
}

pub fn set_scripts(db: &Db, id: &str, new: &[api::Json], as_imported: bool) -> Result<Stored<Card>> {
    change(db, id, |card| {
        let before = card.scripts();
        card.document.set_scripts(new).map_err(|error| KIND.refusal(error))?;
        card.display_only =
            if as_imported { Vec::new() } else { scripts::display_only(&before, &card.document.scripts()) };
        Ok(())
    })
}

pub fn delete(db: &Db, id: &str) -> Result<()> {
    let CharacterSummary { name, sha256, .. } = summary(db, id)?;
    tombstones::put(db, &MissingCharacter { id: id.to_owned(), name, sha256 })?;
    super::remove(db, KIND, id)
}

pub fn picture(db: &Db, id: &str) -> Result<Attachment> {
    KIND.require(db, id)?;
    let picture = db.picture(KIND, id)?.ok_or_else(|| Code::NotFound.error("this card has no picture"))?;
    Ok(attachment("", formats::picture_type(&picture), picture))
}

/// It needs no transaction, so a large file holds up nobody.
pub fn check_picture(picture: &[u8]) -> Result<()> {
    Pixels::read(picture).map(drop).map_err(|error| KIND.refusal(error))
}

/// `picture` has been through [`check_picture`].
pub fn set_picture(db: &Db, id: &str, picture: &[u8]) -> Result<CharacterSummary> {
    let card = KIND.changed::<Card>(db, id, |_| Ok(()))?;
    let picture =
        CardFile::next_picture(db.picture(KIND, id)?.as_deref(), picture).map_err(|error| KIND.refusal(error))?;
    Ok(put(db, &card, Some(&picture), &db.card_assets(id)?)?.0)
}

pub fn export_json(db: &Db, id: &str) -> Result<Attachment> {
    let card = load(db, id)?.document;
    Ok(json_attachment(&format!("{}.json", card.name()), card.json()))
}

pub fn export_png(db: &Db, id: &str) -> Result<Attachment> {
    let card = load(db, id)?.document;
    let png = card.to_png(db.picture(KIND, id)?.as_deref(), &db.card_assets(id)?);
    Ok(attachment(&format!("{}.png", card.name()), "image/png", png))
}

pub fn export_charx(db: &Db, id: &str) -> Result<Attachment> {
    let Stored { identity, document: card, .. } = load(db, id)?;
    let modified = identity.updated_at.parse().map_or(0, jiff::Timestamp::as_second);
    let archive = card.to_charx(db.picture(KIND, id)?.as_deref(), db.card_assets(id)?, modified);
    Ok(attachment(&format!("{}.charx", card.name()), "application/zip", archive.map_err(|error| KIND.refusal(error))?))
}

pub(super) fn change(db: &Db, id: &str, change: impl FnOnce(&mut Stored<Card>) -> Result<()>) -> Result<Stored<Card>> {
    let before = summary(db, id)?;
    let card = KIND.changed(db, id, change)?;
    let (after, _) = save(db, &card, before.has_picture)?;
    if after.alternate_greeting_count < before.alternate_greeting_count {
        selection::forget_lost_greetings(db, &after)?;
    }
    Ok(card)
}

fn save(db: &Db, stored: &Stored<Card>, has_picture: bool) -> Result<(CharacterSummary, CharacterCompatibility)> {
    let Stored { identity, document: card, .. } = stored;
    let (fields, compatibility) = (card.fields(), card.compatibility(prompt::is_macro));
    let summary = CharacterSummary {
        id: identity.id.clone(),
        name: card.name(),
        created_at: identity.created_at.clone(),
        updated_at: identity.updated_at.clone(),
        source_format: card.format().into(),
        source_container: card.notes.container().into(),
        spec_version: card.spec_version(),
        file_name: card.notes.file_name.clone(),
        byte_length: card.notes.byte_length,
        sha256: card.notes.sha256.clone(),
        tags: fields.tags,
        alternate_greeting_count: fields.alternate_greetings.len() as u32,
        has_embedded_character_book: card.has_book(),
        warning_count: compatibility.warnings.len() as u32,
        unsupported_feature_count: compatibility.unsupported_features.len() as u32,
        has_picture,
    };
    KIND.save(db, stored, &summary.name, &summary)?;
    Ok((summary, compatibility))
}
