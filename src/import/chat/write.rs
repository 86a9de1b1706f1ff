//! Making a new chat of a file.

use tavernd::api::{self, Scene};

use super::lines::Lines;
use super::log::Log;
use super::lore;
use crate::chat::{self, listing};
use crate::error::Result;
use crate::formats::Json;
use crate::formats::chat::{Chat as File, Header, Line, summary};
use crate::library::{characters, selection};
use crate::prompt::ChatState;
use crate::session::{self, Session, state};
use crate::store::{Chat, Db, Greeting, Listing, State, Store};
use crate::{clock, text};

const MAX_TITLE: usize = 120;

/// What in the library a chat was played with.
pub struct Cast {
    /// In a group, the first member.
    pub character_id: Option<String>,
    pub group: Option<api::Cast>,
    pub user_id: Option<String>,
    pub book_id: Option<String>,
}

pub struct Written {
    pub session_id: String,
    pub message_count: u32,
    /// If the character is known.
    pub playthrough_id: Option<String>,
}

/// In one transaction.
pub fn write(db: &Db, file: File, file_name: &str, cast: &Cast) -> Result<Written> {
    let mut chat = db.add_chat()?;
    let mut import = Import::begin(db, &mut chat, file, file_name, cast)?;
    while !import.step(db, &mut chat)? {}
    Ok(import.written(&chat))
}

/// Other chats play on meanwhile, and nobody sees this one before it is whole.
pub fn write_in_slices(store: &Store, file: File, file_name: &str, cast: &Cast) -> Result<Written> {
    chat::build(store, |chat| {
        let mut import = store.write(|db| Import::begin(db, chat, file, file_name, cast))?;
        store.write_in_slices(|db| import.step(db, chat))?;
        Ok(import.written(chat))
    })
}

struct Import<'a> {
    cast: &'a Cast,
    title: Option<&'a str>,
    session: Session,
    written: Lines,
    waiting: std::vec::IntoIter<Line>,
    message_count: u32,
}

impl<'a> Import<'a> {
    fn begin(db: &Db, chat: &mut Chat, mut file: File, file_name: &'a str, cast: &'a Cast) -> Result<Self> {
        let began = file.header.created_at.or_else(|| file.lines.iter().find_map(|line| line.shown.time));
        let session = db.add_session(&session::new_id(), Some(chat.key), began.unwrap_or_else(clock::now))?;
        let title = title(file_name);
        title.map_or(Ok(()), |title| db.set_title(session.key, title))?;
        let own_book = file.header.lore.as_ref().map(|book| lore::add_book(db, book, title)).transpose()?;
        selection::change(db, &chat.holder(), |chosen| {
            selection::choose_character(db, chosen, cast.character_id.as_deref(), Default::default())?;
            selection::choose_persona(db, chosen, cast.user_id.as_deref())?;
            selection::choose_books(db, chosen, cast.book_id.clone().into_iter().chain(own_book).collect())
        })?;
        db.set_scene(&chat.holder(), &Scene { overrides: file.header.overrides.take(), ..Scene::default() })?;
        chat::scene::set_cast(db, chat, cast.group.clone())?;
        let summary = summary(&file.lines);
        // In a group, each member's greeting is a turn.
        let greeting = if cast.group.is_none() { file.take_greeting() } else { None };
        let log = open(db, chat, &session, file.header, greeting)?;
        let written = Lines::new(db, log, &session)?.with_summary(db, summary, &file.lines)?;
        Ok(Self {
            cast,
            title,
            session,
            written,
            message_count: file.lines.len() as u32,
            waiting: file.lines.into_iter(),
        })
    }

    /// Writes one line. Returns true once the chat is whole.
    fn step(&mut self, db: &Db, chat: &mut Chat) -> Result<bool> {
        let Some(line) = self.waiting.next() else { return self.finish(db, chat).map(|()| true) };
        self.written.add(db, self.cast.character_id.is_some().then_some(chat), line).map(|()| false)
    }

    fn finish(&mut self, db: &Db, chat: &mut Chat) -> Result<()> {
        self.written.log.end_turn(db)?;
        let Some(character_id) = &self.cast.character_id else {
            session::release(db, &self.session)?;
            return db.delete_chat(chat.key);
        };
        let (title, root) = (self.title.map(str::to_owned), Some(self.session.id.clone()));
        let listing =
            listing::with_card(Listing { title, root, ..Listing::default() }, &characters::summary(db, character_id)?);
        chat::publish(db, chat, listing, self.written.log.time)
    }

    fn written(self, chat: &Chat) -> Written {
        let playthrough_id = self.cast.character_id.is_some().then(|| chat.id.clone());
        Written { session_id: self.session.id, message_count: self.message_count, playthrough_id }
    }
}

fn title(file_name: &str) -> Option<&str> {
    let name = file_name.rsplit(['/', '\\']).next()?;
    let name = text::trim(text::cut(name.strip_suffix(".jsonl").unwrap_or(name), MAX_TITLE));
    (!name.is_empty()).then_some(name)
}

/// A file has only the last variables and timers. They go before the first turn, so that every swipe has them.
fn open(db: &Db, chat: &Chat, session: &Session, header: Header, greeting: Option<Line>) -> Result<Log> {
    let mut first = ChatState::default();
    first.variables = state::from_texts(header.variables);
    lore::set_timers(db, &chat.holder(), &header.timers, &mut first)?;
    let json = state::to_json(&first)?;
    // A chat that began without a greeting must not gain the card's.
    let text = greeting.as_ref().map(|line| line.shown.text.clone()).unwrap_or_default();
    db.set_greeting(
        &chat.holder(),
        Some(&Greeting {
            text,
            state: Some(json.clone()),
            speaker: greeting.as_ref().and_then(|line| line.speaker.clone()),
        }),
    )?;
    header.note.map_or(Ok(()), |note| session::edits::set_note(db, &chat.holder(), &note))?;
    let greeting = greeting.map(|line| line.write().into_string());
    let mut log = Log::begin(db, session, header.rest.map(Json::into_string), greeting)?;
    log.append(db, &State { json, since: None })?;
    Ok(log)
}
