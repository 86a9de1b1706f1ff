//! Chats. One with a single card lies in the folder that is named after that card's file.

use super::groups::{self, Groups};
use super::notes::Replacing;
use super::personas::Personas;
use super::{Books, CHATS, Cards, files_in, without_strays};
use crate::error::Result;
use crate::formats::chat::Chat;
use crate::import::chat::{self, Cast, Growth};
use crate::import::job::Job;
use crate::import::refusal;
use crate::import::source::Source;
use crate::import::summary::{Remarks, Subject};
use crate::store::Db;

const NO_BRANCH: &str = "it has changed since it was imported, and the session here has no card and cannot branch; \
    rename the file to take it as a new one";

enum Read {
    New { chat: Chat, file_name: String, cast: Cast },
    Grown(Growth),
}

pub fn take(job: &mut Job, cards: &Cards, notes: &Replacing, personas: &Personas, books: &Books) -> Result<()> {
    let top = job.list(Subject::Chat, &job.folder(CHATS));
    let mut files: Vec<_> = top.folders.iter().flat_map(|of| files_in(job, Subject::Chat, of, &["jsonl"])).collect();
    files.extend(without_strays(job, Subject::Chat, top.files, &["jsonl"]));
    let (groups, of_groups) = Groups::read(job);
    files.extend(of_groups);
    let store = job.store.clone();
    let read = |source: &Source, content: &[u8], earlier: Option<&str>, remarks: &mut Remarks| {
        let (mut chat, group) = (chat::read(content)?, groups.of(source));
        if let Some(header) =
            group.and_then(|group| group.header_of(source.stem())).filter(|_| chat.header.rest.is_none())
        {
            chat.header = chat::read(header.as_str().as_bytes())?.header;
        }
        if group.is_none()
            && card_of(source, cards).is_ok_and(|card| card.is_some_and(|id| notes.contains(&id)))
            && chat.header.set_note_aside()
        {
            remarks.add("its card's note takes the place of its own, which is kept for an export");
        }
        if let Some(session_id) = earlier {
            remarks.warnings(&chat.warnings);
            let growth = store.read(|db| Growth::of(db, session_id, chat))?.ok_or_else(|| refusal(NO_BRANCH))?;
            remarks.add(growth.to_string());
            return Ok(Read::Grown(growth));
        }
        let members = group.map_or(Ok(None), |group| groups::cast(group, cards, remarks))?;
        let character_id = match group {
            Some(_) => members.as_ref().map(|cast| cast.members[0].character_id.clone()),
            None => card_of(source, cards)?,
        };
        if character_id.is_none() {
            remarks.add("its card is missing, so it is a session without a playthrough");
        }
        let cast = Cast {
            character_id,
            group: members,
            user_id: personas.of(&chat),
            book_id: chat.header.book.as_deref().and_then(|name| books.id(name)),
        };
        remarks.warnings(&[chat.warnings.clone(), chat::missing_book(&chat, &cast)].concat());
        let file_name = group.map_or_else(|| source.file_name().to_owned(), |group| groups::title(group, source));
        Ok(Read::New { chat, file_name, cast })
    };
    let write = |db: &Db, read: Read| match read {
        Read::New { chat, file_name, cast } => Ok(chat::write(db, chat, &file_name, &cast)?.session_id),
        Read::Grown(growth) => growth.write(db),
    };
    job.take_changed(Subject::Chat, files, read, write).map(drop)
}

fn card_of(chat: &Source, cards: &Cards) -> Result<Option<String>> {
    match chat.name.split('/').nth(1).and_then(|folder| cards.get(folder)) {
        // Once it is a session alone, no later run could give it its card.
        Some(None) => Err(refusal("its card was skipped; mend or remove that file, and run this again")),
        card => Ok(card.cloned().flatten()),
    }
}
