//! A session's events as a stream that can be resumed.
//!
//! A watcher is only a position: in the log, and within the reply that is being written. It reads whatever lies beyond
//! that position when its client is ready for more, so nothing is buffered for it and it can hold nobody up.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use futures_util::Stream;
use tavernd::api::watch_session_response::{Event, Idle};
use tavernd::api::{FailedAttempt, TurnEnd, TurnStart, WatchSessionResponse};
use tokio::sync::watch;

use super::live::{Live, Progress};
use super::{Entry, Session, Turns, entries};
use crate::error::{Code, Result};
use crate::store::{Db, EventData};

/// How many seqs one read of the log covers.
const WINDOW: i64 = 256;

/// The next seq to deliver, and how many bytes of the reply that will stand there were delivered while it was written.
#[derive(Clone, Copy, Default)]
struct Position {
    seq: i64,
    reasoning: usize,
    text: usize,
}

impl Position {
    fn before(seq: i64) -> Self {
        Self { seq, ..Self::default() }
    }

    fn parse(id: &str) -> Option<Self> {
        let numbers: Vec<usize> = id.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        match numbers[..] {
            [seq] => Some(Self::before(seq.try_into().ok()?)),
            [seq, reasoning, text] => Some(Self { seq: seq.try_into().ok()?, reasoning, text }),
            _ => None,
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self { seq, reasoning: 0, text: 0 } => write!(f, "{seq}"),
            Self { seq, reasoning, text } => write!(f, "{seq}.{reasoning}.{text}"),
        }
    }
}

/// Events on their way to one client, and the position after the last of them.
#[derive(Default)]
struct Outbox {
    events: VecDeque<WatchSessionResponse>,
    position: Position,
}

impl Outbox {
    fn push(&mut self, event: Event) {
        self.events.push_back(WatchSessionResponse { id: self.position.to_string(), event: Some(event) });
    }

    /// Adds whatever part of a reply has not been delivered.
    fn catch_up(&mut self, reasoning: &str, text: &str) {
        let unseen = |whole: &str, seen: usize| whole.get(seen..).filter(|rest| !rest.is_empty()).map(str::to_owned);
        if let Some(rest) = unseen(reasoning, self.position.reasoning) {
            self.position.reasoning = reasoning.len();
            self.push(Event::Reasoning(rest));
        }
        if let Some(rest) = unseen(text, self.position.text) {
            self.position.text = text.len();
            self.push(Event::Text(rest));
        }
    }

    fn read_log(&mut self, db: &Db, session: &Session) -> Result<()> {
        while self.events.is_empty() && self.position.seq < session.next_seq {
            let end = session.next_seq.min(self.position.seq + WINDOW);
            for (seq, logged) in between(db, session, self.position.seq, end - 1)? {
                let event = match logged {
                    Logged::Message(entry) => {
                        if entry.is_reply() {
                            self.position.seq = seq;
                            self.catch_up(&entry.message.reasoning(), &entry.message.text());
                        }
                        Event::Message(entry.into_chat())
                    }
                    Logged::Other(event) => event,
                };
                self.position = Position::before(seq + 1);
                self.push(event);
            }
            self.position.seq = end;
        }
        Ok(())
    }
}

enum Logged {
    Message(Entry),
    Other(Event),
}

/// The events of the log that watchers are told of, in order.
fn between(db: &Db, session: &Session, first: i64, last: i64) -> Result<Vec<(i64, Logged)>> {
    fn all<T: EventData>(db: &Db, key: i64, seqs: [i64; 2], event: fn(T) -> Event) -> Result<Vec<(i64, Logged)>> {
        let found = db.events(key, seqs[0]..=seqs[1])?;
        Ok(found.into_iter().map(|found| (found.seq, Logged::Other(event(found.data)))).collect())
    }
    let mut events = all::<TurnStart>(db, session.key, [first, last], Event::TurnStarted)?;
    events.extend(all::<FailedAttempt>(db, session.key, [first, last], Event::AttemptFailed)?);
    events.extend(all::<TurnEnd>(db, session.key, [first, last], Event::TurnEnded)?);
    events.extend(entries(db, session, first..=last)?.into_iter().map(|entry| (entry.seq, Logged::Message(entry))));
    events.sort_by_key(|(seq, _)| *seq);
    Ok(events)
}

/// Where a watch begins.
fn open(db: &Db, session: &Session, after: Option<&str>) -> Result<Outbox> {
    let mut outbox = Outbox::default();
    // A client that has seen no event yet may send an empty id.
    if let Some(id) = after.filter(|id| !id.is_empty()) {
        let position = Position::parse(id).filter(|position| position.seq <= session.next_seq);
        outbox.position =
            position.ok_or_else(|| Code::InvalidRequest.error("`after` must be the id of an event of this session"))?;
        return Ok(outbox);
    }
    let start = db.last_event::<TurnStart>(session.key)?.map_or(0, |start| start.seq);
    if session.open_turn.is_some() {
        outbox.position = Position::before(start);
    } else {
        let reply = entries(db, session, start..=i64::MAX)?.pop().filter(Entry::is_reply);
        outbox.position = Position::before(session.next_seq);
        outbox
            .push(Event::Idle(Idle { last_turn: super::last_turn(db, session)?, reply: reply.map(Entry::into_chat) }));
    }
    Ok(outbox)
}

struct Watcher {
    turns: Arc<Turns>,
    live: Arc<Live>,
    progress: watch::Receiver<Progress>,
    /// The value of [`Progress::commits`] when the log last had nothing more.
    read_at: Option<u64>,
    outbox: Outbox,
}

impl Watcher {
    async fn next(&mut self) -> Result<WatchSessionResponse> {
        loop {
            if let Some(event) = self.outbox.events.pop_front() {
                return Ok(event);
            }
            let commits = {
                let progress = self.progress.borrow_and_update();
                if let Some(draft) = progress.draft.as_ref().filter(|draft| draft.at == self.outbox.position.seq) {
                    self.outbox.catch_up(&draft.reasoning, &draft.text);
                }
                progress.commits
            };
            if !self.outbox.events.is_empty() {
                continue;
            }
            if self.read_at == Some(commits) {
                // The sender lives as long as `self.live`.
                _ = self.progress.changed().await;
                continue;
            }
            let mut outbox = std::mem::take(&mut self.outbox);
            let read = move |db: &Db, session: Session| {
                outbox.read_log(db, &session)?;
                Ok((outbox.position.seq == session.next_seq, outbox))
            };
            let (complete, outbox) = self.turns.read(&self.live.session_id, read).await?;
            (self.read_at, self.outbox) = (complete.then_some(commits), outbox);
        }
    }
}

impl Turns {
    /// The stream ends only with an error, such as when the session is deleted.
    pub async fn watch(
        self: &Arc<Self>,
        session_id: &str,
        after: Option<String>,
    ) -> Result<impl Stream<Item = Result<WatchSessionResponse>> + Send + use<>> {
        let outbox = self.read(session_id, move |db, session| open(db, &session, after.as_deref())).await?;
        let live = self.lives.get(session_id);
        let progress = live.progress.subscribe();
        let watcher = Watcher { turns: Arc::clone(self), live, progress, read_at: None, outbox };
        Ok(futures_util::stream::try_unfold(watcher, async |mut watcher| Ok(Some((watcher.next().await?, watcher)))))
    }
}
