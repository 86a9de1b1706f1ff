//! A playthrough as a frontend draws it.
//!
//! The timeline says where the turns are, but their messages come from the head's session. So what is shown is what
//! the model will be sent, edits included, and only the page that was asked for is read.

use tavernd::api::{
    Alternative, ChatMessage, GetPlaythroughRequest, MessageRole, Story, StoryTurn, TurnEnd, TurnReason, UnfinishedTurn,
};

use super::listing;
use super::open::{Open, Swipe, above};
use crate::app::App;
use crate::error::Result;
use crate::play::document::tree::Step;
use crate::play::document::{Playthrough, Timeline};
use crate::session::{self, Display, Entry, Session};
use crate::store::Db;
use crate::{library, text};

const DEFAULT_PAGE: u32 = 30;
const PAGE_LIMIT: u32 = 500;
const EXCERPT_LENGTH: usize = 200;

#[derive(Clone, Copy)]
pub struct Page {
    before: Option<u32>,
    limit: u32,
}

impl Page {
    pub const LAST: Self = Self { before: None, limit: DEFAULT_PAGE };
}

/// What a running or failed turn has put in the log.
pub struct Tail {
    pub session: Session,
    pub entries: Vec<Entry>,
    /// `None` while it runs.
    pub end: Option<TurnEnd>,
}

impl Tail {
    pub fn read(db: &Db, head: &Session, timeline: &Timeline, swipe: Option<&Swipe>) -> Result<Option<Self>> {
        let (session, seqs) = match swipe {
            Some(swipe) => {
                session::find(db, &swipe.session_id).map(|session| (session.clone(), session.cut..=i64::MAX))?
            }
            None => (head.clone(), above(timeline.recorded_through(&head.id))),
        };
        let entries = session::entries(db, &session, seqs)?;
        // A reply that came just now counts as running until the timeline has it.
        if session.open_turn.is_some() || entries.iter().any(Entry::is_reply) {
            return Ok(Some(Self { session, entries, end: None }));
        }
        let end = session::last_turn(db, &session)?;
        // A continuation that fails leaves no message behind, only its end.
        let failed = end.as_ref().is_some_and(|end| end.reason() == TurnReason::Error);
        let is_unfinished = failed || swipe.is_some() || entries.iter().any(Entry::is_user);
        Ok(is_unfinished.then_some(Self { session, entries, end }))
    }
}

pub fn get(app: &App, request: GetPlaythroughRequest) -> Result<Story> {
    let limit = if request.limit == 0 { DEFAULT_PAGE } else { request.limit.min(PAGE_LIMIT) };
    Open::new(app, &request.playthrough_id)?.view(Page { before: request.before, limit })
}

/// One message, shown as the newest.
pub fn message(app: &App, session_id: &str, seq: i64) -> Result<Option<ChatMessage>> {
    app.store.read(|db| {
        let session = session::find(db, session_id)?;
        Ok(show(&app.turns.preparer.display(db, &session)?, session::entries(db, &session, seq..=seq)?, 0).pop())
    })
}

impl Open<'_> {
    /// Gives up the lock first, so that a slow display script holds up no other call.
    pub fn view(self, page: Page) -> Result<Story> {
        let head_id = self.head_id();
        let Self { app, locked, row, timeline, swipe, .. } = self;
        drop(locked);
        app.store.read(|db| {
            let head = session::find(db, &head_id)?;
            let display = app.turns.preparer.display(db, &head)?;
            View { db, display, head, timeline: &timeline.document, swipe: swipe.as_ref() }.story(&row, page)
        })
    }
}

struct View<'a> {
    db: &'a Db<'a>,
    display: Display<'a>,
    head: Session,
    timeline: &'a Timeline,
    swipe: Option<&'a Swipe>,
}

impl View<'_> {
    fn story(&self, row: &Playthrough, page: Page) -> Result<Story> {
        let (Self { db, display, head, .. }, path) = (self, self.timeline.active_path());
        let unfinished =
            Tail::read(db, head, self.timeline, self.swipe)?.map(|tail| self.unfinished(tail)).transpose()?;
        let following = unfinished.as_ref().filter(|turn| turn.swiped_node_id.is_none());
        let turns = self.turns(&path, page, following.map_or(0, |turn| turn.messages.len()))?;
        let rolled_back = path.last().map(|last| self.timeline.after(Some(&last.variant.id)));
        let options = library::selection::get(db, &head.id)?.character.unwrap_or_default();
        Ok(Story {
            playthrough: Some(listing::info(db, row)?),
            session_id: head.id.clone(),
            greeting: display.greeting(2 * path.len()),
            greetings: if path.is_empty() { display.greetings() } else { Vec::new() },
            greeting_index: options.greeting_index(),
            turns,
            turn_count: path.len() as u32,
            unfinished,
            rolled_back: rolled_back.into_iter().flatten().map(|step| alternative(db, step)).collect::<Result<_>>()?,
        })
    }

    fn unfinished(&self, tail: Tail) -> Result<UnfinishedTurn> {
        Ok(UnfinishedTurn {
            waiting: self.db.waiting_texts(tail.session.key)?,
            session_id: tail.session.id,
            running: tail.end.is_none(),
            swiped_node_id: self.swipe.map(|swipe| swipe.node_id.clone()),
            messages: show(&self.display, tail.entries, 0),
            end: tail.end,
        })
    }

    /// `following` is the number of messages after the path's end.
    fn turns(&self, path: &[Step], page: Page, following: usize) -> Result<Vec<StoryTurn>> {
        let end = page.before.map_or(path.len(), |before| path.len().min(before as usize));
        let start = end.saturating_sub(page.limit as usize);
        let Some(last) = path[start..end].last() else { return Ok(Vec::new()) };
        let first_seq = *above(path[..start].last().map(|step| step.variant.end_event_id)).start();
        let entries = session::entries(self.db, &self.head, first_seq..=last.variant.end_event_id.cast_signed())?;
        // Scripts may be limited by depth. Later pages are not read for that, but taken to have two messages a turn.
        let messages = show(&self.display, entries, following + 2 * (path.len() - end));

        let mut groups = vec![Vec::new(); end - start];
        for message in messages {
            let index =
                path[start..end - 1].partition_point(|step| step.variant.end_event_id.cast_signed() < message.seq);
            groups[index].push(message);
        }
        (start..end).zip(groups).map(|(index, messages)| self.turn(index, path[index], messages)).collect()
    }

    fn turn(&self, index: usize, step: Step, mut messages: Vec<ChatMessage>) -> Result<StoryTurn> {
        let is_reply = |message: &ChatMessage| message.role() == MessageRole::Assistant;
        let shown = messages.iter().find(|message| is_reply(message)).map(|reply| reply.text.as_str());
        let describe = |other: Step| match shown {
            Some(text) if other.variant.id == step.variant.id => Ok(with_excerpt(other, text)),
            _ => alternative(self.db, other),
        };
        let alternatives = self.timeline.after(step.node.parent_id());
        let alternatives = alternatives.into_iter().map(describe).collect::<Result<_>>()?;

        let display_override = step.node.display_override.clone().flatten();
        if let Some(text) = &display_override {
            // It stands for all that was said in reply, so it is shown once.
            let mut text = text.clone();
            for reply in messages.iter_mut().filter(|message| is_reply(message)) {
                reply.display_text = Some(std::mem::take(&mut text));
            }
        }
        Ok(StoryTurn {
            index: index as u32,
            node_id: step.node.id.clone(),
            variant_id: step.variant.id.clone(),
            messages,
            alternatives,
            display_override,
            session_id: step.variant.session_id.clone(),
            last_seq: step.variant.end_event_id.cast_signed(),
        })
    }
}

/// `following` is the number of messages after these.
fn show(display: &Display, entries: Vec<Entry>, following: usize) -> Vec<ChatMessage> {
    let entries = session::joined(entries);
    let depths = (following..following + entries.len()).rev();
    display.messages(entries.into_iter().zip(depths).collect())
}

fn alternative(db: &Db, step: Step) -> Result<Alternative> {
    let seqs = step.variant.start_event_id.cast_signed()..=step.variant.end_event_id.cast_signed();
    let session = db.session(&step.variant.session_id)?;
    let entries = session.map(|session| session::entries(db, &session, seqs)).transpose()?.unwrap_or_default();
    let reply = entries.iter().find(|entry| entry.is_reply());
    Ok(with_excerpt(step, &reply.map(Entry::text).unwrap_or_default()))
}

fn with_excerpt(step: Step, reply: &str) -> Alternative {
    let excerpt = text::cut(reply, EXCERPT_LENGTH).to_owned();
    Alternative { node_id: step.node.id.clone(), variant_id: step.variant.id.clone(), excerpt }
}
