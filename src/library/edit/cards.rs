//! A card's texts, note and talkativeness.

use std::collections::HashSet;

use tavernd::api::{CardEdit, CardForm};

use super::{check_revision, revision_of};
use crate::error::Result;
use crate::formats::Card;
use crate::library::{Kind, Stored, characters, links, new_identity};
use crate::store::{Chat, Db};
use crate::{ids, prompt};

const KIND: Kind = Kind::Character;

pub fn get(db: &Db, id: &str) -> Result<CardForm> {
    form(db, &characters::load(db, id)?)
}

pub fn create(db: &Db, copy_of: &str, edit: &CardEdit) -> Result<CardForm> {
    let identity = new_identity(ids::uuid());
    let mut card = match copy_of {
        "" => Stored::new(identity, Card::blank("")),
        original => Stored { identity, ..characters::load(db, original)? },
    };
    // A copy came from no file, so importing that file again is not about it.
    (card.document.notes.sha256, card.document.notes.byte_length) = (None, None);
    card.document.apply(edit).map_err(|error| KIND.refusal(error))?;
    characters::put(db, &card, db.picture(KIND, copy_of)?.as_deref(), &db.card_assets(copy_of)?)?;
    if !copy_of.is_empty() {
        links::copy(db, KIND, copy_of, &card.identity.id)?;
    }
    form(db, &card)
}

pub fn edit(db: &Db, id: &str, revision: &str, edit: &CardEdit) -> Result<CardForm> {
    let card = characters::change(db, id, |card| {
        check_revision(revision, &editable(&card.document).revision)?;
        card.document.apply(edit).map_err(|error| KIND.refusal(error))
    })?;
    form(db, &card)
}

fn form(db: &Db, Stored { identity, document: card, .. }: &Stored<Card>) -> Result<CardForm> {
    let own = db.chats_of_character(&identity.id)?;
    let chats: HashSet<_> = own.iter().map(Chat::holder).chain(db.scenes_mentioning(&identity.id)?).collect();
    Ok(CardForm {
        playthrough_count: chats.len() as u32,
        summary: Some(characters::summary(db, &identity.id)?),
        book_id: ids::embedded_book(&identity.id),
        compatibility: Some(card.compatibility(prompt::is_macro)),
        ..editable(card)
    })
}

fn editable(card: &Card) -> CardForm {
    let (data, note, talkativeness) = (Some(card.fields()), Some(card.note()), card.talkativeness());
    let form = CardForm { data, note, talkativeness, ..CardForm::default() };
    CardForm { revision: revision_of(&form), ..form }
}
