//! Writing a chat into the log.
//!
//! Every user message opens a turn and every reply ends one, so a chat can be branched at any reply, whether or not
//! its turns alternate. The chat as it was shown is one session. Each other swipe is a branch that holds that one reply.

use tavernd::api::{MessageRole, TurnEnd, TurnReason, TurnStart};

use super::{GREETING_SEQ, HEADER_SEQ};
use crate::error::Result;
use crate::formats::chat::{Chat, Header, Line, Swipe};
use crate::library::selection;
use crate::play::document::timeline::{Node, Parent};
use crate::play::document::{Timeline, Variant};
use crate::play::playthrough::Draft;
use crate::session::{self, FORMAT_VERSION, Logged, Session, text_block};
use crate::store::{ChatLine, Db, EventData, State};
use crate::{clock, ids, text};

// These two keep a timeline within its 32 MiB, with room to play on. The newest turns are served first.
/// Older turns are shown as part of the first.
const MAX_NODES: usize = 50_000;
/// Older swipes are only kept for export.
const MAX_SWIPES: usize = 20_000;
const MAX_TITLE: usize = 120;

/// What in the library a chat was played with.
pub struct Cast {
    pub character_id: Option<String>,
    pub user_id: Option<String>,
    pub book_id: Option<String>,
}

pub struct Written {
    pub session_id: String,
    pub message_count: u32,
    /// If the character is known. It must be created in the same transaction.
    pub playthrough: Option<Draft>,
}

pub fn write(db: &Db, chat: Chat, file_name: &str, cast: &Cast) -> Result<Written> {
    let Chat { header, mut lines, .. } = chat;
    let began = header.created_at.or_else(|| lines.iter().find_map(|line| line.shown.time)).unwrap_or_else(clock::now);
    let title = title(file_name);
    let session = open_session(db, began, title, cast)?;
    let mut log = Log { db, key: session.key, seq: GREETING_SEQ, time: began, turn: 0, open: None };
    let opens_with_greeting = lines.first().is_some_and(|line| line.role == MessageRole::Assistant && !line.hidden);
    log.opening(&session, header, opens_with_greeting.then(|| lines.remove(0)))?;

    let message_count = lines.len() as u32;
    let first_node = newest(&lines, MAX_NODES, |_| 1);
    let first_swipe = match cast.character_id {
        Some(_) => newest(&lines, MAX_SWIPES, |line| line.others.len()).max(first_node),
        None => lines.len(),
    };
    let mut timeline = Timeline::default();
    for (index, mut line) in lines.into_iter().enumerate() {
        if line.role == MessageRole::User {
            log.end_turn()?;
        }
        let start = log.ensure_turn()?;
        if line.role != MessageRole::Assistant {
            log.message(line)?;
            continue;
        }
        let (mut variants, mut position) = (Vec::new(), 0);
        if index >= first_swipe {
            position = std::mem::take(&mut line.position);
            for shown in std::mem::take(&mut line.others) {
                let other = Line { shown, speaker: line.speaker.clone(), others: Vec::new(), ..line };
                variants.push(log.branch(&session, other)?);
            }
        }
        variants.insert(position, session.id.clone());
        let end = log.message(line)?;
        log.end_turn()?;
        if index >= first_node && cast.character_id.is_some() {
            add_node(&mut timeline, &variants, position, start, end);
        }
    }
    log.end_turn()?;
    db.set_next_turn(session.key, log.turn + 1)?;
    timeline.make_tree();

    let playthrough = cast.character_id.clone().map(|character_id| Draft {
        character_id,
        title: title.map(str::to_owned),
        root_session_id: session.id.clone(),
        timeline,
        played_at: log.time,
    });
    Ok(Written { session_id: session.id, message_count, playthrough })
}

fn title(file_name: &str) -> Option<&str> {
    let name = file_name.rsplit(['/', '\\']).next()?;
    let name = text::trim(text::cut(name.strip_suffix(".jsonl").unwrap_or(name), MAX_TITLE));
    (!name.is_empty()).then_some(name)
}

fn open_session(db: &Db, began: i64, title: Option<&str>, cast: &Cast) -> Result<Session> {
    let id = session::new_id();
    db.add_session(&id, began, fastrand::i64(..), false)?;
    let session = session::find(db, &id)?;
    title.map_or(Ok(()), |title| db.set_title(session.key, title))?;
    selection::start(db, &id, None)?;
    selection::select_character(db, &id, cast.character_id.as_deref(), Default::default())?;
    selection::select_user(db, &id, cast.user_id.as_deref())?;
    selection::select_world_books(db, &id, Vec::from_iter(cast.book_id.clone()))?;
    Ok(session)
}

/// The index from which the costs of the replies add up to no more than `budget`.
fn newest(lines: &[Line], budget: usize, cost: impl Fn(&Line) -> usize) -> usize {
    let mut spent = 0;
    let last_over = lines.iter().rposition(|line| {
        spent += if line.role == MessageRole::Assistant { cost(line) } else { 0 };
        spent > budget
    });
    last_over.map_or(0, |index| index + 1)
}

/// Ids need to be unique only within the timeline, and short ones make a long chat's file half the size.
fn add_node(timeline: &mut Timeline, sessions: &[String], adopted: usize, start: i64, end: i64) {
    let variant = |(index, session_id): (usize, &String)| Variant {
        id: format!("variant-{end}-{index}"),
        ..Variant::new(session_id, FORMAT_VERSION, start.cast_unsigned(), end.cast_unsigned())
    };
    let variants: Vec<_> = sessions.iter().enumerate().map(variant).collect();
    timeline.nodes.push(Node {
        id: format!("qa-{end}"),
        parent: Parent::Previous,
        adopted_variant_id: variants[adopted].id.clone(),
        variants,
        ..Node::default()
    });
}

/// The end of a session's log, as it is being written.
#[derive(Clone, Copy)]
struct Log<'a, 'db> {
    db: &'a Db<'db>,
    key: i64,
    /// Of the last event.
    seq: i64,
    /// Of the last message that had a date.
    time: i64,
    turn: u32,
    /// The seq of the open turn's first message.
    open: Option<i64>,
}

impl Log<'_, '_> {
    /// A file has only the variables' last values. They go before the first turn, so that every swipe has them.
    fn opening(&mut self, session: &Session, header: Header, greeting: Option<Line>) -> Result<()> {
        let db = self.db;
        if let Some(rest) = header.rest {
            db.append_at(self.key, HEADER_SEQ, self.time, &ChatLine { json: rest.into_string() })?;
        }
        // A chat that began without a greeting must not gain the card's.
        session::set_greeting(db, session, Some(greeting.as_ref().map_or("", |line| &line.shown.text)))?;
        if let Some(line) = greeting {
            db.append_at(self.key, GREETING_SEQ, self.time, &ChatLine { json: line.write().into_string() })?;
        }
        header.note.map_or(Ok(()), |note| session::overlay::set_note(db, session, &note))?;
        self.append(&State { json: serde_json::json!({ "variables": header.variables }).to_string() })
    }

    fn append(&mut self, data: &impl EventData) -> Result<()> {
        self.seq += 1;
        self.db.append_at(self.key, self.seq, self.time, data)
    }

    /// Returns the seq of the turn's first message.
    fn ensure_turn(&mut self) -> Result<i64> {
        if self.open.is_none() {
            self.turn += 1;
            self.append(&TurnStart { turn: self.turn, ..TurnStart::default() })?;
        }
        Ok(*self.open.get_or_insert(self.seq + 1))
    }

    fn end_turn(&mut self) -> Result<()> {
        match self.open.take() {
            Some(_) => {
                self.append(&TurnEnd { turn: self.turn, reason: TurnReason::Completed.into(), ..Default::default() })
            }
            None => Ok(()),
        }
    }

    /// Returns the message's seq.
    fn message(&mut self, mut line: Line) -> Result<i64> {
        let Swipe { text, reasoning, model, time, .. } = &mut line.shown;
        let (text, reasoning) = (std::mem::take(text), std::mem::take(reasoning));
        let reasoning = (!reasoning.is_empty()).then(|| text_block("reasoning", reasoning));
        self.time = time.unwrap_or(self.time);
        self.append(&Logged {
            id: ids::uuid(),
            role: line.role.into(),
            content: reasoning.into_iter().chain([text_block("text", text)]).collect(),
            speaker: line.speaker.clone(),
            model: model.clone(),
            hidden: line.hidden,
            ..Logged::default()
        })?;
        self.db.append_at(self.key, self.seq, self.time, &ChatLine { json: line.write().into_string() })?;
        Ok(self.seq)
    }

    /// Ends the open turn with another reply, in a new session that shares all that came before. Returns its id.
    fn branch(&self, source: &Session, reply: Line) -> Result<String> {
        let id = session::new_id();
        self.db.add_fork(&id, source.key, self.seq + 1, self.turn + 1, self.time)?;
        selection::start(self.db, &id, Some(&source.id))?;
        let mut branch = Self { key: session::find(self.db, &id)?.key, ..*self };
        branch.message(reply)?;
        branch.end_turn()?;
        Ok(id)
    }
}
