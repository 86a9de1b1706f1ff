//! A SillyTavern chat as history here, and history here as a SillyTavern chat.
//!
//! The log takes what a prompt needs. The rest of each line is stored beside its message, where only an export reads
//! it, so that a chat leaves as it came.

mod export;
mod group;
mod growth;
mod lines;
mod log;
mod lore;
pub mod whole;
mod write;

use jiff::tz::TimeZone;
use tavernd::api::{FileDiagnostic, ImportChatRequest, ImportChatResponse};

pub use self::export::{export_playthrough, export_session};
pub use self::growth::Growth;
use self::write::Written;
pub use self::write::{Cast, write};
use crate::error::{Code, Error, Result};
use crate::formats::chat::Chat;
use crate::formats::{BookName, Report};
use crate::library::{characters, users, world_books};
use crate::store::Db;
use crate::turn::Turns;

const MAX_MIB: usize = 256;
/// What programs call a user who has given no name.
const NAMELESS: [&str; 2] = ["User", "You"];
/// Where the two lines that are no message of the log are stored.
const HEADER_SEQ: i64 = 0;
const GREETING_SEQ: i64 = 1;

pub fn import(turns: &Turns, request: ImportChatRequest) -> Result<ImportChatResponse> {
    let ImportChatRequest { content, filename, character_id } = request;
    let (store, character_id) = (&turns.store, Some(character_id).filter(|id| !id.is_empty()));
    // Asked first, since reading a big file takes a while.
    character_id.as_deref().map(|id| store.read(|db| characters::summary(db, id))).transpose()?;
    if let Some(file) = whole::read(&content)? {
        drop(content);
        return whole::import(turns, file, character_id.as_deref());
    }
    let mut chat = read(&content)?;
    drop(content);

    let book_id = chat.header.book.as_deref().map(|name| store.read(|db| book_named(db, name))).transpose()?;
    let report = Report::default();
    let group = store.read(|db| group::cast_of(db, &chat, &report))?;
    let character_id = group.as_ref().map(|group| group.members[0].character_id.clone()).or(character_id);
    let user_id = store.write(|db| player(db, &chat))?;
    let cast = Cast { character_id, group, user_id, book_id: book_id.flatten() };
    let mut warnings = [std::mem::take(&mut chat.warnings), report.finish()].concat();
    warnings.extend(missing_book(&chat, &cast));
    let skipped_line_count = chat.skipped;
    let Written { session_id, message_count, playthrough_id } = write::write_in_slices(store, chat, &filename, &cast)?;
    Ok(ImportChatResponse { session_id, playthrough_id, message_count, skipped_line_count, warnings })
}

pub fn read(content: &[u8]) -> Result<Chat> {
    if content.len() > MAX_MIB << 20 {
        return Err(Code::RequestTooLarge.error(format!("a chat may be at most {MAX_MIB} MiB")));
    }
    Chat::read(content, &TimeZone::system()).map_err(Error::from)
}

pub fn missing_book(chat: &Chat, cast: &Cast) -> Vec<FileDiagnostic> {
    let report = Report::default();
    if chat.header.book.is_some() && cast.book_id.is_none() {
        report.warn("missing-world-book", "chat_metadata.world_info", "the chat's own world book was not found");
    }
    report.finish()
}

/// `{{user}}` must go on meaning whoever wrote the chat.
fn player(db: &Db, chat: &Chat) -> Result<Option<String>> {
    let name = chat.player().filter(|name| !NAMELESS.contains(name));
    Ok(name.map_or(Ok(None), |name| users::named(db, name))?.or(users::default(db)?))
}

fn book_named(db: &Db, name: &str) -> Result<Option<String>> {
    let (name, mut books) = (BookName::new(name), world_books::list(db)?.into_iter());
    Ok(books.find(|book| BookName::of_file(&book.file_name) == name).map(|book| book.id))
}
