//! DSH's events as events of the log here. Those that mean nothing here are kept as their JSON.

use tavernd::api::{ContentBlock, ContextOrigin, Failure, MessageRole, TurnEnd, TurnReason, TurnStart};

use crate::error::Result;
use crate::formats::host_log::{Event, Log};
use crate::formats::{Json, Object, Value};
use crate::session::{Logged, Session};
use crate::store::{Db, Foreign, Run};
use crate::text;

pub fn write(db: &Db, session: &Session, log: &Log) -> Result<()> {
    let parent = log.header.parent.as_deref().map_or(Ok(None), |id| db.session(id))?;
    let cut = parent.as_ref().map_or(Ok(0), |parent| shared_with(db, parent, log))?;
    let shared = parent.as_ref().filter(|_| cut > 0).map(|parent| (parent, cut));
    db.start_log(session.key, log.header.created_at, log.is_migrated(), shared)?;

    let mut turn = 0;
    for event in &log.events {
        let &Event { seq, time, .. } = event;
        if event.kind == "turn/start" {
            turn = event.integer(&["data", "turn"]).map_or(turn + 1, |turn| turn.min(i32::MAX.into()) as u32);
        }
        match (event.kind.as_str(), message(event)) {
            _ if seq < cut => {}
            (_, Some(message)) => db.append_message_at(session.key, seq, time, message)?,
            ("turn/start", _) => db.append_at(session.key, seq, time, &TurnStart { turn, ..TurnStart::default() })?,
            ("turn/end", _) => db.append_at(session.key, seq, time, &turn_end(turn, event))?,
            _ => db.append_at(session.key, seq, time, &Foreign { json: event.json.to_string() })?,
        }
    }
    db.set_next_turn(session.key, turn + 1)?;
    log.title().map_or(Ok(()), |title| db.set_title(session.key, &title))
}

/// A fork's file repeats its parent's. Returns the seq below which the two have the same turns, and can share them.
fn shared_with(db: &Db, parent: &Session, log: &Log) -> Result<i64> {
    let theirs = db.events::<Logged>(parent.key, 0..=i64::MAX)?;
    let mut theirs = theirs
        .into_iter()
        .filter(|event| !event.data.unlisted)
        .map(|event| (event.seq, Logged { before: None, ..event.data }));
    let ends = db.events::<TurnEnd>(parent.key, 0..=i64::MAX)?;
    let (mut ends, mut cut) = (ends.iter().map(|end| (end.seq, end.time)), 0);
    for event in &log.events {
        if event.kind == "turn/end" {
            if ends.next() != Some((event.seq, event.time)) {
                break;
            }
            cut = event.seq + 1;
        } else if let Some(ours) = message(event).filter(|message| !message.unlisted)
            && theirs.next() != Some((event.seq, ours))
        {
            break;
        }
    }
    Ok(cut)
}

fn message(event: &Event) -> Option<Logged> {
    let message = event.message()?;
    let role = match message.text_at(&["role"]).as_deref() {
        Some("assistant") => MessageRole::Assistant,
        Some("system") => MessageRole::System,
        _ => MessageRole::User,
    };
    let content = blocks(message);
    let source = |key, limit| message.text_at(&["source", key]).map(|text| text::cut(&text, limit).to_owned());
    let producer = source("kind", 200).filter(|kind| role == MessageRole::User && kind != "user");
    let context = |producer| ContextOrigin {
        producer: Some(producer),
        form: source("form", 64),
        summary: source("summary", 1000),
    };
    Some(Logged {
        id: message.text_at(&["id"]).unwrap_or_else(|| format!("message-{}", event.seq)),
        role: role.into(),
        // The system messages are DSH's assembled prompts.
        unlisted: role == MessageRole::System || (role == MessageRole::Assistant && content.is_empty()),
        content,
        context: producer.map(context).map(Box::new),
        model: message.text_at(&["source", "model"]),
        interrupted: event.json.value().at(&["data", "interrupted"]).and_then(Value::as_bool).unwrap_or(false),
        replaces: event.replaces().map(|(first_seq, last_seq)| Run { first_seq, last_seq }),
        ..Logged::default()
    })
}

fn blocks(holder: Value) -> Vec<ContentBlock> {
    holder.get("content").into_iter().flat_map(Value::items).map(block).collect()
}

fn block(json: Value) -> ContentBlock {
    let mut rest = Object::open(json);
    let mut take = |key| json.text_at(&[key]).inspect(|_| rest.remove(key));
    let mut block = ContentBlock {
        replay: None,
        r#type: take("type").unwrap_or_default(),
        text: take("text"),
        id: take("id"),
        name: take("name"),
        arguments: take("arguments"),
        tool_call_id: take("toolCallId"),
        content: blocks(json),
        is_error: json.get("isError").and_then(Value::as_bool).inspect(|_| rest.remove("isError")),
        rest: None,
    };
    if !block.content.is_empty() {
        rest.remove("content");
    }
    block.rest = (!rest.is_empty()).then(|| Json::from(rest).into());
    block
}

fn turn_end(turn: u32, event: &Event) -> TurnEnd {
    let reason = match event.text(&["data", "reason", "kind"]).as_deref() {
        Some("max-tokens") => TurnReason::MaxTokens,
        Some("error") => TurnReason::Error,
        Some("aborted") => TurnReason::Aborted,
        Some("interrupted") => TurnReason::Interrupted,
        Some("blocked") => TurnReason::Blocked,
        _ => TurnReason::Completed,
    };
    let error = |key| ["data", "reason", "error", key];
    let failure = (reason == TurnReason::Error).then(|| Failure {
        code: event.text(&error("code")).unwrap_or_default(),
        message: event.text(&error("message")).unwrap_or_default(),
        status: event.integer(&error("status")).and_then(|status| status.try_into().ok()),
    });
    TurnEnd { turn, reason: reason.into(), failure, ..TurnEnd::default() }
}
