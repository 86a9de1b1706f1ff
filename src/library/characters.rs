//! Character cards.

use tavernd::api::CharacterSummary;

use crate::error::Result;
use crate::store::{Db, Kind};

const KIND: Kind = Kind::Character;

pub fn summary(db: &Db, id: &str) -> Result<CharacterSummary> {
    KIND.summary(db, id)
}
