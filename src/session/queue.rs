//! How turns enter and leave the log. A session has at most one open turn, and none waits while it has none.

use tavernd::api::{MessageRole, SendMessageRequest, SendMessageResponse, Trigger, TurnEnd, TurnStart};

use super::{Logged, Session, history, import_context, joined, text_block};
use crate::error::{Code, Result};
use crate::library::rp;
use crate::store::{Db, Receipt};
use crate::{ids, text};

const MAX_KEY_BYTES: usize = 200;
/// A session without a title takes this many words of its first message.
const TITLE_WORDS: usize = 5;
const TITLE_UNITS: usize = 60;

/// The answer that this request was given before, if its key has been used.
pub fn repeated(db: &Db, session: &Session, request: &SendMessageRequest) -> Result<Option<SendMessageResponse>> {
    let Some(key) = &request.idempotency_key else { return Ok(None) };
    if !(1..=MAX_KEY_BYTES).contains(&key.len()) {
        return Err(Code::InvalidRequest.error(format!("idempotencyKey must have 1 to {MAX_KEY_BYTES} bytes")));
    }
    match db.receipt(session.key, key)? {
        Some(receipt) if receipt.digest != digest(request) => {
            Err(Code::IdempotencyKeyReused.error("this idempotencyKey was used for another message; choose a new one"))
        }
        receipt => Ok(receipt.map(|receipt| answer(receipt.turn, receipt.seq, true))),
    }
}

pub fn check(db: &Db, session: &Session, request: &SendMessageRequest) -> Result<()> {
    let refusal = match (&request.text, request.trigger()) {
        (Some(text), _) if text::is_blank(text) => "a message must have some text",
        (Some(_), Trigger::Continue) => "the trigger `continue` takes no text",
        (None, Trigger::Continue) if session.open_turn.is_some() || !ends_with_reply(db, session)? => {
            "only a chat that is idle and ends with a reply that is not hidden can be continued"
        }
        _ => return Ok(()),
    };
    Err(Code::PlayHostBadRequest.error(refusal))
}

/// A hidden reply does not count, since whatever went on from it would be hidden too.
fn ends_with_reply(db: &Db, session: &Session) -> Result<bool> {
    Ok(joined(history(db, session)?).last().is_some_and(|last| last.is_reply() && !last.hidden))
}

pub fn push(db: &Db, session: &Session, request: &SendMessageRequest) -> Result<SendMessageResponse> {
    let (turn, seq) = (db.take_turn_number(session.key)?, db.next_seq(session.key)?);
    let start = TurnStart { turn, trigger: request.trigger.max(Trigger::Normal.into()) };
    db.push_turn(session.key, start, request.text.as_deref())?;
    if let Some(key) = &request.idempotency_key {
        db.put_receipt(session.key, key, &Receipt { digest: digest(request), turn, seq })?;
    }
    if session.open_turn.is_none() {
        open_next(db, session)?;
    }
    Ok(answer(turn, seq, false))
}

/// Opens the turn that has waited longest, if there is one. Its message is in the log from then on.
pub fn open_next(db: &Db, session: &Session) -> Result<()> {
    let Some((start, text)) = db.pop_turn(session.key)? else { return Ok(()) };
    db.set_open_turn(session.key, Some(start.turn))?;
    import_context::turn_started(db, session, db.append(session.key, &start)?)?;
    let Some(text) = text else { return Ok(()) };
    if session.title.is_none() {
        let words: Vec<_> = text.split_whitespace().take(TITLE_WORDS).collect();
        db.set_title(session.key, text::cut(&words.join(" "), TITLE_UNITS))?;
    }
    let content = vec![text_block("text", text)];
    let message = Logged { id: ids::uuid(), role: MessageRole::User.into(), content, ..Logged::default() };
    db.append(session.key, &message).map(drop)
}

/// Returns the seq of the turn's end.
pub fn close(db: &Db, session: &Session, end: &TurnEnd) -> Result<i64> {
    let seq = db.append(session.key, end)?;
    db.set_open_turn(session.key, None)?;
    import_context::turn_ended(db, session, seq, end)?;
    rp::turn_ended(db, &session.id)?;
    Ok(seq)
}

fn digest(request: &SendMessageRequest) -> String {
    text::sha256(request.text())
}

fn answer(turn: u32, seq: i64, repeated: bool) -> SendMessageResponse {
    SendMessageResponse { turn, repeated, watch_after: seq.to_string() }
}
