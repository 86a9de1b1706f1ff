//! Cards, books, presets, scripts and personas as editors read and write them.
//!
//! A revision is the hash of a form, not a count of writes. So it notices a change made through any API, and none to a
//! part that has its own editor: two people can work on different entries of one book.

pub mod books;
pub mod cards;
pub mod personas;
pub mod presets;
pub mod scripts;

use std::collections::HashSet;

use crate::error::{Code, Result};
use crate::text;

fn revision_of(form: &impl prost::Message) -> String {
    text::sha256(form.encode_to_vec())[..16].to_owned()
}

pub(super) fn check_revision(given: &str, current: &str) -> Result<()> {
    if given.is_empty() {
        Err(Code::InvalidRequest.error("revision is required; send the one that was read"))
    } else if given == current {
        Ok(())
    } else {
        Err(Code::RevisionStale.error("it has been changed elsewhere since this revision; read it again"))
    }
}

/// Ids that differ and can stand in a path, for items whose own may be empty or repeat.
fn distinct_ids(own: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken = HashSet::new();
    let ids = own.enumerate().map(|(index, mut id)| {
        while id.trim_matches('.').is_empty() || !taken.insert(id.clone()) {
            id = format!("{id}~{index}");
        }
        id
    });
    ids.collect()
}
