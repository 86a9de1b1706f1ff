//! The syntax of identifiers that several modules accept.

pub const SESSION_ID_RULE: &str = "a letter or digit, then up to 199 letters, digits, '.', '_', ':' or '-'";

/// A session or session template: `[A-Za-z0-9][A-Za-z0-9._:-]{0,199}`.
pub fn is_session_id(id: &str) -> bool {
    id.len() <= 200
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "._:-".contains(c))
}

/// A playthrough, or one part of a catalog path: a session id without colons.
pub fn is_segment(id: &str) -> bool {
    is_session_id(id) && !id.contains(':')
}

/// The form of the ids that tavernd gives to playthroughs, and to nothing else.
pub fn is_playthrough_id(id: &str) -> bool {
    id.strip_prefix("playthrough-").is_some_and(|rest| uuid::Uuid::try_parse(rest).is_ok())
}

/// A preset, character, world book or user: `[A-Za-z0-9_-]{1,100}`.
pub fn is_resource_id(id: &str) -> bool {
    (1..=100).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

pub fn uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// The id of a card's own book.
pub fn embedded_book(card_id: &str) -> String {
    format!("character:{card_id}:embedded-world-book")
}

/// The card that [`embedded_book`] was given.
pub fn card_of_book(book_id: &str) -> Option<&str> {
    book_id.strip_prefix("character:")?.strip_suffix(":embedded-world-book")
}
