//! One turn from start to end: prepare the request, call the model until it answers or is given up on, store the reply.
//!
//! Whatever happens on the way, a panic included, the turn is closed and the next one begins.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use tavernd::api::{FailedAttempt, Failure, TurnReason, TurnStart};

use super::Turns;
use super::live::{Draft, Live};
use super::outcome::Outcome;
use crate::blocking;
use crate::error::{Code, Error, Result};
use crate::model::{self, Call, Ending, Piece};

/// How long to wait before the store is tried again, as when its disk is full.
const STORE_RETRY: Duration = Duration::from_secs(1);

/// Runs a session's turns until none is open.
pub async fn drain(turns: Arc<Turns>, live: Arc<Live>) {
    changed(&turns, &live);
    let _only_runner = live.runner.lock().await;
    while let Some(Some(start)) = persist(&turns, || open_turn(&turns, &live)).await {
        let mut outcome = Outcome::new(start);
        let mut cancelled = live.cancelled.subscribe();
        let stopped = tokio::select! {
            biased;
            _ = cancelled.wait_for(|turn| *turn >= start.turn) => Some(TurnReason::Aborted),
            () = turns.stopping.cancelled() => Some(TurnReason::Interrupted),
            played = AssertUnwindSafe(play(&turns, &live, &mut outcome)).catch_unwind() => {
                played.unwrap_or_else(|_| Err(Error::internal("a turn panicked"))).unwrap_or_else(|error| outcome.fail(error));
                None
            }
        };
        if let Some(reason) = stopped {
            outcome.stop(reason, live.draft());
        }
        let outcome = Arc::new(outcome);
        let store = || {
            let (turns, live, outcome) = (Arc::clone(&turns), Arc::clone(&live), Arc::clone(&outcome));
            blocking::run(move || outcome.store(&turns, &live.session_id))
        };
        if persist(&turns, store).await.is_none() {
            return;
        }
        live.set_draft(None);
        turns.touch(&live.session_id);
    }
}

fn changed(turns: &Turns, live: &Live) {
    live.committed();
    turns.touch(&live.session_id);
}

async fn open_turn(turns: &Arc<Turns>, live: &Live) -> Result<Option<TurnStart>> {
    let read = turns.read(&live.session_id, |db, session| match session.open_turn {
        Some(_) => Ok(db.last_event(session.key)?.map(|start| start.data)),
        None => Ok(None),
    });
    read.await.or_else(|error| if error.code == Code::PlaySessionNotFound { Ok(None) } else { Err(error) })
}

/// Repeats a step until it works, so that no reply is lost to a passing fault. It gives up when the server stops.
async fn persist<T, F: Future<Output = Result<T>>>(turns: &Turns, step: impl Fn() -> F) -> Option<T> {
    loop {
        if let Ok(done) = step().await {
            return Some(done);
        }
        turns.stopping.run_until_cancelled(tokio::time::sleep(STORE_RETRY)).await?;
    }
}

async fn play(turns: &Arc<Turns>, live: &Live, outcome: &mut Outcome) -> Result<()> {
    let this = Arc::clone(turns);
    let prepare = turns.read(&live.session_id, move |db, session| Ok((this.preparer.prepare(db, &session)?, session)));
    let ((call, model), session) = prepare.await?;
    outcome.model = Some(model);
    let mut at = session.next_seq;
    for number in 1.. {
        live.set_draft(Some(Draft { at, ..Draft::default() }));
        let failure = match attempt(&call, live).await {
            Ok(ending) => {
                outcome.finish(ending, live.draft());
                break;
            }
            Err(failure) => failure,
        };
        live.set_draft(None);
        let (code, status, delay) = (failure.kind.code(), failure.status, failure.retry_delay(number));
        // The message may quote the chat.
        tracing::warn!(session = session.id, attempt = number, code, status, "the model did not answer");
        let failure = Failure { code: code.to_owned(), message: failure.message, status: status.map(u32::from) };
        let retry_in_ms = delay.map(|delay| delay.as_millis() as u32);
        let failed =
            FailedAttempt { turn: outcome.end.turn, attempt: number, failure: Some(failure.clone()), retry_in_ms };
        let store = turns.store.clone();
        at = 1 + blocking::run(move || store.write(|db| db.append(session.key, &failed))).await?;
        live.committed();
        let Some(delay) = delay else {
            outcome.give_up(failure);
            break;
        };
        tokio::time::sleep(delay).await;
    }
    Ok(())
}

async fn attempt(call: &Call, live: &Live) -> Result<Ending, model::Failure> {
    let mut pieces = call.attempt();
    loop {
        match pieces.next().await.expect("an attempt yields its end or a failure last")? {
            Piece::Text(text) => live.extend_draft(|draft| draft.text += &text),
            Piece::Reasoning(text) => live.extend_draft(|draft| draft.reasoning += &text),
            Piece::End(ending) => return Ok(ending),
        }
    }
}
