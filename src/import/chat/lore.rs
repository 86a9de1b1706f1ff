//! The lore that a chat's file brings along: a book of its own, and the timers that were running.

use tavernd::api::WorldBookSummary;

use crate::error::Result;
use crate::formats::chat::LoreTimer;
use crate::formats::{BookName, Json};
use crate::library::{Kind, characters, selection, world_books};
use crate::prompt::{Card, ChatState};
use crate::store::{Db, Holder};
use crate::text;

/// Returns the id of the book. An export has the lore too, so one that is here already is not added again.
pub fn add_book(db: &Db, book: &Json, title: Option<&str>) -> Result<String> {
    let sha256 = text::sha256(book.as_str());
    let same = db.summaries_like::<WorldBookSummary>(Kind::WorldBook, "", &sha256)?;
    if let Some(known) = same.into_iter().find(|known| known.sha256 == sha256) {
        return Ok(known.id);
    }
    let name = title.unwrap_or("Chat").trim_end_matches(".json");
    Ok(world_books::put(db, &world_books::read(book.as_str().as_bytes(), &format!("{name} lore.json"))?)?.id)
}

/// Gives the timers to every book that goes by their book's name. The next turn drops those of books not in play.
pub fn set_timers(db: &Db, holder: &Holder, timers: &[LoreTimer], state: &mut ChatState) -> Result<()> {
    state.timers.clear();
    if timers.is_empty() {
        return Ok(());
    }
    let standalone = world_books::list(db)?.into_iter();
    let mut books: Vec<_> = standalone.map(|book| (BookName::of_file(&book.file_name), book.id)).collect();
    let members = db.scene(holder)?.cast.into_iter().flat_map(|cast| cast.members).map(|member| member.character_id);
    for card_id in members.chain(selection::of(db, holder)?.character_card_id) {
        if db.resource_name(Kind::Character, &card_id)?.is_some()
            && let Some(original) = characters::load(db, &card_id)?.document.linked_book()
        {
            books.push((BookName::new(&original), Card::book_id(&card_id)));
        }
    }
    for LoreTimer { book, uid, is_sticky, since } in timers {
        for (_, id) in books.iter().filter(|(name, _)| name == book) {
            state.timers.entry(id.clone()).or_default().entry(uid.clone()).or_default().resume(*is_sticky, *since);
        }
    }
    Ok(())
}
