//! Writing a session, or a playthrough's active path, as a file that SillyTavern opens.
//!
//! The format has no tree: the other variants of a turn become swipes, and what followed them is left out.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use tavernd::api::{Attachment, MessageRole, OriginKind};

use super::{GREETING_SEQ, HEADER_SEQ};
use crate::app::App;
use crate::error::Result;
use crate::formats::Json;
use crate::formats::chat::{self, Header, Line, Swipe};
use crate::library::{self, Kind, selection};
use crate::play::document::Variant;
use crate::play::document::tree::Step;
use crate::play::playthrough::Open;
use crate::session::{self, Entry, Session};
use crate::store::{ChatLine, Db, State};

pub fn export_session(app: &App, session_id: &str) -> Result<Attachment> {
    app.store.read(|db| {
        let session = session::find(db, session_id)?;
        file(app, db, &session, session.title.as_deref(), &[])
    })
}

pub fn export_playthrough(app: &App, playthrough_id: &str) -> Result<Attachment> {
    let open = Open::new(app, playthrough_id)?;
    let path = open.timeline.document.active_path();
    app.store.read(|db| file(app, db, &open.head(db)?, open.row.title.as_deref(), &path))
}

fn file(app: &App, db: &Db, session: &Session, title: Option<&str>, path: &[Step]) -> Result<Attachment> {
    let selection = selection::get(db, &session.id)?;
    let name = |kind, id: &Option<String>| id.as_deref().map_or(Ok(None), |id| db.resource_name(kind, id));
    let character = name(Kind::Character, &selection.character_card_id)?.unwrap_or_else(|| "Assistant".into());
    let user = name(Kind::User, &selection.user_id)?.unwrap_or_else(|| "User".into());

    let imported = db.events::<ChatLine>(session.key, 0..=i64::MAX)?.into_iter();
    let mut imported: HashMap<i64, ChatLine> = imported.map(|event| (event.seq, event.data)).collect();
    let mut content = header(db, session, imported.remove(&HEADER_SEQ))?.write().into_string();
    let mut add = |mut line: Line| {
        line.speaker.get_or_insert_with(|| match line.role {
            MessageRole::User => user.clone(),
            MessageRole::Assistant => character.clone(),
            MessageRole::System | MessageRole::Unspecified => "System".to_owned(),
        });
        content.extend(["\n", line.write().as_str()]);
    };
    if let Some(text) = app.turns.preparer.display(db, session)?.stored_greeting().filter(|text| !text.is_empty()) {
        let mut greeting = imported.get(&GREETING_SEQ).and_then(|line| Line::parse(&line.json)).unwrap_or_default();
        (greeting.role, greeting.shown.text) = (MessageRole::Assistant, text);
        greeting.shown.time.get_or_insert(session.created_at);
        add(greeting);
    }

    let entries = spoken(session::history(db, session)?);
    let replies: Vec<i64> = entries.iter().filter(|entry| entry.is_reply()).map(|entry| entry.seq).collect();
    let last_reply = |step: &Step| {
        let seqs = seqs(step.variant);
        replies[..replies.partition_point(|seq| seq <= seqs.end())].last().copied().filter(|seq| seqs.contains(seq))
    };
    let swiped = path.iter().filter(|step| step.node.variants.len() > 1);
    let swiped: HashMap<i64, &Step> = swiped.filter_map(|step| Some((last_reply(step)?, step))).collect();
    for entry in entries {
        let (step, imported) = (swiped.get(&entry.seq), imported.remove(&entry.seq));
        let mut line = line(entry, imported);
        step.map_or(Ok(()), |step| add_swipes(db, &mut line, step))?;
        add(line);
    }
    let file_name = format!("{}.jsonl", title.unwrap_or(&character));
    Ok(library::attachment(&file_name, "application/jsonl; charset=utf-8", content.into_bytes()))
}

fn header(db: &Db, session: &Session, imported: Option<ChatLine>) -> Result<Header> {
    let state = db.last_event::<State>(session.key)?.and_then(|state| Json::parse(&state.data.json).ok());
    Ok(Header {
        variables: state.and_then(|state| state.value().get("variables").map(chat::variables)).unwrap_or_default(),
        note: db.note(session.key)?,
        rest: imported.and_then(|line| Json::parse(&line.json).ok()),
        ..Header::default()
    })
}

/// Whole messages, without the results of tools, which have no text.
fn spoken(entries: Vec<Entry>) -> Vec<Entry> {
    let mut entries = session::joined(entries);
    entries.retain(|entry| entry.message.origin() != OriginKind::Context || !entry.text().is_empty());
    entries
}

/// `imported` is the rest of the line that the message came from.
fn line(entry: Entry, imported: Option<ChatLine>) -> Line {
    let Line { shown, others, position, .. } = imported.and_then(|line| Line::parse(&line.json)).unwrap_or_default();
    let is_context = entry.message.origin() == OriginKind::Context;
    let message = entry.into_chat();
    Line {
        role: if is_context { MessageRole::System } else { message.role() },
        speaker: message.speaker,
        hidden: message.hidden,
        shown: Swipe {
            text: message.text,
            reasoning: message.reasoning,
            model: message.model,
            time: Some(message.created_at),
            rest: shown.rest,
        },
        others,
        position,
    }
}

/// Adds the last reply of each of the turn's other variants.
fn add_swipes(db: &Db, shown: &mut Line, step: &Step) -> Result<()> {
    let mut is_before = true;
    for variant in &step.node.variants {
        if variant.id == step.variant.id {
            is_before = false;
        } else if let Some(session) = db.session(&variant.session_id)?
            && let Some(reply) =
                spoken(session::entries(db, &session, seqs(variant))?).into_iter().rfind(Entry::is_reply)
        {
            let imported = db.event(session.key, reply.seq)?.map(|event| event.data);
            let Line { shown: swipe, others, .. } = line(reply, imported);
            for swipe in others.into_iter().chain([swipe]) {
                shown.others.insert(if is_before { shown.position } else { shown.others.len() }, swipe);
                shown.position += usize::from(is_before);
            }
        }
    }
    Ok(())
}

fn seqs(variant: &Variant) -> RangeInclusive<i64> {
    variant.start_event_id.cast_signed()..=variant.end_event_id.cast_signed()
}
