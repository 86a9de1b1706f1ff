//! Messages that have left the context and come back, as one message in story order.

use std::ops::RangeInclusive;
use std::sync::Arc;

use jiff::Timestamp;

use super::draft::{Draft, Part, Traced};
use super::history::resolved;
use super::macros::Macros;
use super::scripts::{Scripts, Target};
use super::stored::Run;
use super::{Chat, ChatMessage, Role, Source, SourceKind, Trigger, Turn};
use crate::text;

const HEADING: &str = "[From earlier in this story, in order and with gaps. It may bear on what is said now.]";

/// In tokens: what is told of a message that is too long to come back whole, and the least that is worth telling.
const EXCERPT: RangeInclusive<u64> = 50..=160;
/// About what a speaker, a date and the marks of an excerpt take.
const TRIMMINGS: u64 = 20;

/// What the chat does once it has outgrown its context.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Memory {
    /// The most of the history's room that recalled messages take. 0 for no recall.
    pub recall_share: f64,
    /// Requests are laid out to keep a provider's cache.
    pub steady: bool,
}

#[derive(Clone, Copy)]
pub struct Recalled<'a> {
    pub message: ChatMessage<'a>,
    /// For scripts that are limited by depth.
    pub depth: usize,
}

/// The messages that were chosen, and what they cost.
#[derive(Default)]
pub(super) struct Recollection {
    lines: Vec<Line>,
    pub tokens: u64,
}

struct Line {
    seq: i64,
    date: String,
    said: Traced,
}

impl Recollection {
    /// Takes the best that lie below a seq and fit. `first_index` is what [`Part::history`] calls the first candidate.
    pub fn choose(
        macros: &mut Macros,
        scripts: &mut Scripts,
        (turn, first_index): (&Turn, usize),
        below: i64,
        budget: u64,
    ) -> Self {
        let chat = macros.chat;
        let tokens = |text: &str| u64::from(chat.memo.tokens(text)) + 1;
        let mut chosen = Self { lines: Vec::new(), tokens: Draft::new(Role::System, heading(HEADING)).cost(chat.memo) };
        for (recalled @ Recalled { message, .. }, index) in turn.recalled.iter().zip(first_index..) {
            if message.seq >= below || message.role == Role::Tool || chosen.tokens >= budget {
                continue;
            }
            let mut text = as_sent(macros, scripts, recalled);
            let (length, left) = (tokens(&text), (budget - chosen.tokens).saturating_sub(TRIMMINGS));
            let room = left.min(*EXCERPT.end());
            if length > left.min(budget / 2).max(*EXCERPT.end())
                && room >= *EXCERPT.start()
                && let Some(focus) = turn.focus
            {
                text = excerpt(&text, focus(&text), text.len() * room as usize / length as usize * 7 / 8);
            }
            if text.is_empty() {
                continue;
            }
            let mut said =
                Traced { parts: vec![Part { range: 0..text.len(), sources: Vec::new(), history: Some(index) }], text };
            said.label(speaker(chat, message));
            let time = Timestamp::from_millisecond(message.time).unwrap_or_default();
            let date = time.to_zoned_datetime(chat.now.time_zone().clone()).strftime("[%-d %B %Y]").to_string();
            let is_new_day = chosen.lines.iter().all(|line| line.date != date);
            let cost = tokens(&said.text) + if is_new_day { tokens(&date) } else { 0 };
            if chosen.tokens + cost <= budget {
                chosen.tokens += cost;
                chosen.lines.push(Line { seq: message.seq, date, said });
            }
        }
        if chosen.lines.is_empty() { Self::default() } else { chosen }
    }

    pub fn holds(&self, seq: i64) -> bool {
        self.lines.iter().any(|line| line.seq == seq)
    }

    pub fn into_draft(mut self) -> Option<Draft> {
        self.lines.sort_by_key(|line| line.seq);
        let (mut content, mut day) = (heading(HEADING), None);
        for Line { date, said, .. } in self.lines {
            if day.as_ref() != Some(&date) {
                content.join(1, heading(day.insert(date)));
            }
            content.join(1, said);
        }
        day.map(|_| Draft { moves: true, ..Draft::apart(content) })
    }
}

/// Each message after its speaker's name, or nothing where the scripts leave nothing. The greeting may open the first.
pub fn retold(chat: Chat, messages: &[Recalled], with_greeting: bool) -> Vec<String> {
    let (Run { mut macros, mut scripts, .. }, greeting) = Run::open(chat, Trigger::Normal);
    let mut tell = |recalled: &Recalled| match as_sent(&mut macros, &mut scripts, recalled) {
        text if text.is_empty() => text,
        text => format!("{}: {text}", speaker(chat, &recalled.message)),
    };
    let mut told: Vec<String> = messages.iter().map(&mut tell).collect();
    if let Some((greeting, first)) = greeting.filter(|_| with_greeting).zip(messages.first()) {
        let message =
            ChatMessage { name: chat.setup.greeter.as_deref(), ..ChatMessage::new(Role::Assistant, &greeting.text) };
        told[0] = format!("{}\n\n{}", tell(&Recalled { message, depth: first.depth + 1 }), told[0]);
    }
    told
}

fn as_sent(macros: &mut Macros, scripts: &mut Scripts, Recalled { message, depth }: &Recalled) -> String {
    let rewrite = scripts.rewrite(macros, Target::of(message).at(*depth as i64), message.text);
    text::trim(&resolved(macros, message, rewrite.text(message.text))).to_owned()
}

fn speaker<'a>(chat: Chat<'a>, message: &ChatMessage<'a>) -> &'a str {
    message.name.unwrap_or_else(|| match message.role {
        Role::User => chat.setup.user_name(),
        Role::Assistant => chat.setup.character_name(),
        Role::System | Role::Tool => "Narrator",
    })
}

/// About so many bytes, a third of them before `focus`.
fn excerpt(text: &str, focus: usize, bytes: usize) -> String {
    let start = focus.saturating_sub(bytes / 3).min(text.len().saturating_sub(bytes));
    let (start, end) = (text.floor_char_boundary(start), text.floor_char_boundary(start + bytes));
    let (before, after) = (if start > 0 { "…" } else { "" }, if end < text.len() { "…" } else { "" });
    format!("{before}{}{after}", &text[start..end])
}

fn heading(text: &str) -> Traced {
    Traced::new(text, [Arc::new(Source::new(SourceKind::Server, "recall", text))])
}
