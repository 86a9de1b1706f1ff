//! Asking for a reply. The turn, any session that it needs and the note that it is awaited are one transaction.

use std::pin::pin;
use std::sync::Arc;

use futures_util::TryStreamExt;
use tavernd::api::watch_session_response::Event;
use tavernd::api::{
    ContinueTurnRequest, Generation, MessageRole, RetryTurnRequest, SendMessageRequest, SendTurnRequest,
    SwipeTurnRequest, Trigger, TurnStart,
};

use super::open::{self, Open, above};
use super::view::{self, Tail};
use crate::app::App;
use crate::blocking;
use crate::error::{Code, Result};
use crate::session::{self, Session};
use crate::store::{AwaitedReply, Db};

/// A turn that has been accepted.
pub struct Asked {
    playthrough_id: String,
    generation: Generation,
    /// Where to watch the session from, if the caller waits for the end.
    watch_after: Option<String>,
}

/// What to ask, and in which session.
struct Question {
    request: SendMessageRequest,
    /// The message is the copy of a hidden one.
    hidden: bool,
}

pub fn send(app: &App, request: SendTurnRequest) -> Result<Asked> {
    let mut open = Open::new(app, &request.playthrough_id)?;
    // A repeat goes to the session that remembers it, wherever the head has moved since.
    let earlier = request.idempotency_key.as_deref().map_or(Ok(None), |key| open.session_with_receipt(key))?;
    if earlier.is_none() {
        if open.swipe.as_ref().is_some_and(|swipe| swipe.running) {
            return Err(open::busy());
        }
        if open.leave_later_turns()? {
            open.save()?;
        }
    }
    open.ask(None, request.wait, |db| {
        let session = session::find(db, &earlier.unwrap_or_else(|| open.head_id()))?;
        let mut question = turn(session, Some(request.text), Trigger::Normal);
        question.request.idempotency_key = request.idempotency_key;
        Ok(question)
    })
}

pub fn swipe(app: &App, request: SwipeTurnRequest) -> Result<Asked> {
    let open = Open::idle(app, &request.playthrough_id)?;
    let path = open.path_through(request.node_id.as_deref())?;
    let (swiped, previous) = (path[path.len() - 1], path.iter().nth_back(1));
    open.ask(Some(&swiped.node.id), request.wait, |db| {
        let head = open.head(db)?;
        let trigger = if request.text.is_some() { Trigger::Regenerate } else { Trigger::Swipe };
        let seqs = swiped.variant.start_event_id.cast_signed()..=swiped.variant.end_event_id.cast_signed();
        let message = session::entries(db, &head, seqs)?.into_iter().find(|entry| entry.is_user());
        let hidden = request.text.is_none() && message.as_ref().is_some_and(|entry| entry.hidden);
        // As it was typed, since the new turn runs the scripts and macros again.
        let text = request
            .text
            .or_else(|| message.map(|entry| entry.edit.unwrap_or_else(|| entry.message.text().into_owned())));
        let branch = open.branch(db, &head, previous.map(|step| step.variant))?;
        Ok(Question { hidden, ..turn(branch, text, trigger) })
    })
}

pub fn continue_reply(app: &App, request: ContinueTurnRequest) -> Result<Asked> {
    let mut open = Open::idle(app, &request.playthrough_id)?;
    if open.leave_later_turns()? {
        open.save()?;
    }
    open.ask(None, request.wait, |db| {
        let head = open.head(db)?;
        let recorded = open.timeline.document.recorded_through(&head.id);
        if recorded.is_none() || session::entries(db, &head, above(recorded))?.iter().any(|entry| entry.is_user()) {
            return Err(Code::TurnNotFound.error("the story does not end with a reply; send a message, or retry"));
        }
        Ok(turn(head, None, Trigger::Continue))
    })
}

pub fn retry(app: &App, request: RetryTurnRequest) -> Result<Asked> {
    let open = Open::idle(app, &request.playthrough_id)?;
    open.ask(open.swipe.as_ref().map(|swipe| swipe.node_id.as_str()), request.wait, |db| {
        let head = open.head(db)?;
        let Some(Tail { session, .. }) = Tail::read(db, &head, &open.timeline.document, open.swipe.as_ref())? else {
            return Err(Code::TurnNotFound.error("no turn has failed; swipe to get another reply"));
        };
        if open.swipe.is_some() {
            // What mends a failure is often a change of connection or preset, and those are made on the head.
            open::carry(db, &head, &session, session.cut - 1)?;
        }
        let trigger = db.last_event::<TurnStart>(session.key)?.map_or(Trigger::Normal, |failed| failed.data.trigger());
        Ok(turn(session, None, trigger))
    })
}

/// The answer to the caller: at once, or when the turn has ended and the timeline has caught up.
pub async fn outcome(app: Arc<App>, asked: Asked) -> Result<Generation> {
    let Asked { playthrough_id, mut generation, watch_after } = asked;
    let Some(after) = watch_after else { return Ok(generation) };
    let mut events = pin!(app.turns.watch(&generation.session_id, Some(after)).await?);
    let mut reply_seq = None;
    while generation.end.is_none() {
        let next = app.stopping.run_until_cancelled(events.try_next()).await.transpose()?.flatten();
        match next.ok_or_else(|| Code::ShuttingDown.error("the server is stopping; the turn is kept"))?.event {
            Some(Event::TurnStarted(_)) => reply_seq = None,
            Some(Event::Message(message)) if message.role() == MessageRole::Assistant => reply_seq = Some(message.seq),
            Some(Event::TurnEnded(end)) if end.turn == generation.turn => generation.end = Some(end),
            _ => {}
        }
    }
    let app = Arc::clone(&app);
    blocking::run(move || {
        // The turn has happened, and an error would invite the caller to send it again. If the workspace is away or
        // full, the next call on the playthrough catches up.
        _ = Open::new(&app, &playthrough_id);
        generation.reply = reply_seq.map(|seq| view::message(&app, &generation.session_id, seq)).transpose()?.flatten();
        Ok(generation)
    })
    .await
}

impl Open<'_> {
    fn session_with_receipt(&self, key: &str) -> Result<Option<String>> {
        self.app.store.read(|db| {
            for id in open::sessions(db, &self.key, &self.row, &self.timeline.document)? {
                if db.has_receipt(&id, key)? {
                    return Ok(Some(id));
                }
            }
            Ok(None)
        })
    }

    fn ask(
        &self,
        swiped_node_id: Option<&str>,
        wait: bool,
        prepare: impl FnOnce(&Db) -> Result<Question>,
    ) -> Result<Asked> {
        let (session_id, accepted) = self.app.store.write(|db| {
            let Question { request, hidden } = prepare(db)?;
            let accepted = self.app.turns.enqueue(db, &request)?;
            if hidden {
                let branch = session::find(db, &request.session_id)?;
                for copy in session::entries(db, &branch, branch.cut..=i64::MAX)? {
                    session::overlay::hide(db, &branch, copy.seq, true)?;
                }
            }
            if !accepted.repeated {
                let swiped_node_id = swiped_node_id.map(str::to_owned);
                db.await_reply(&self.key, &AwaitedReply { session_id: request.session_id.clone(), swiped_node_id })?;
            }
            Ok((request.session_id, accepted))
        })?;
        self.app.turns.wake(&session_id);
        self.locked.announce(&self.row.path);
        Ok(Asked {
            playthrough_id: self.row.id.clone(),
            generation: Generation {
                session_id,
                turn: accepted.turn,
                repeated: accepted.repeated,
                end: None,
                reply: None,
            },
            watch_after: wait.then_some(accepted.watch_after),
        })
    }
}

fn turn(session: Session, text: Option<String>, trigger: Trigger) -> Question {
    let request = SendMessageRequest { session_id: session.id, text, trigger: trigger.into(), idempotency_key: None };
    Question { request, hidden: false }
}
