//! Rendering one text as a template, and saying where it went wrong.

use std::ops::Range;

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::host::{Fetched, Host, Written};
use crate::formats::helper::TitleTag;
use crate::prompt::draft::Traced;
use crate::prompt::stored::Run;
use crate::prompt::{ChatMessage, Diagnostic, DiagnosticKind, Entry, Role, Source, Variables};
use crate::script::{self, Cause, Chunk, Fault, Members, Output, Template};

const OPEN: (&str, &str) = ("templates/index.js", "open");
const RENDER: (&str, &str) = ("templates/index.js", "render");
const WRITTEN: (&str, &str) = ("templates/index.js", "written");
/// The most that one message may come to.
const MAX_OUTPUT: usize = 4 << 20;

/// What a pass starts from.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Opening<'o> {
    global: &'o Variables,
    initial: Vec<Value>,
    local: &'o Variables,
    /// As JSON, since the sandbox reads it once for the cache, and again only if it is written to.
    message: String,
    user_name: &'o str,
    char_name: &'o str,
    last_message_id: usize,
}

impl<'a> Run<'a> {
    /// The place in the chat of its last message, which may be one that is being stored.
    pub(super) fn last_index(&self, newest: Option<ChatMessage>) -> usize {
        let (macros, chat) = (&self.macros, self.macros.chat);
        let others = [macros.greeting.is_some(), macros.typed.is_some(), newest.is_some()].map(usize::from);
        (chat.earlier.messages + chat.history.len() + others.iter().sum::<usize>()).saturating_sub(1)
    }

    /// `None` if it stays as it is, because it has no tags or failed. A failure is reported.
    pub(super) fn render(&mut self, text: &Traced, newest: Option<ChatMessage>) -> Option<Traced> {
        if !script::has_tags(&text.text) {
            return None;
        }
        let template = match Template::compile(&text.text) {
            Ok(template) => template,
            // In the chat's own messages that is only text.
            Err(at) if text.part_at(at).is_some_and(|part| part.history.is_some()) => return None,
            Err(at) => return self.fail(self.place_in(text, at), &"a tag is never closed"),
        };
        if let Err(fault) = self.open_pass(newest) {
            return self.fail(self.place_in(text, template.after(None)), &fault);
        }
        let Run { macros, scripts, card, .. } = self;
        let mut host =
            Host { macros, scripts, state: &card.state, newest, text, template: &template, fetched: Vec::new() };
        let output = card.sandbox.call::<Vec<Output>>(RENDER, &template.code, &mut |question| host.answer(question));
        let fetched = host.fetched;
        // What a template has set before it threw stays set.
        let kept = self.keep_written(newest);
        match output.and_then(|output| kept.map(|()| result(text, &template, &output))) {
            Ok(Ok(rendered)) => Some(rendered),
            Ok(Err(at)) => {
                self.fail(self.place_in(text, at), &format!("it comes to more than {} MiB", MAX_OUTPUT >> 20))
            }
            Err(fault) => self.fail(self.place_of(&fault, text, &template, &fetched), &fault),
        }
    }

    /// The next template starts a pass of its own, with a fresh cache.
    pub(super) fn end_pass(&mut self) {
        self.card.is_open = false;
    }

    fn open_pass(&mut self, newest: Option<ChatMessage>) -> Result<(), Fault> {
        if self.card.is_open && self.card.sandbox.is_running() {
            return Ok(());
        }
        let (setup, initial) = (self.macros.chat.setup, self.initial_variables());
        let opening = Opening {
            global: &self.macros.variables.global,
            initial,
            local: &self.macros.variables.chat,
            message: serde_json::to_string(&self.card.state.variables).unwrap_or_default(),
            user_name: setup.user_name(),
            char_name: setup.character_name(),
            last_message_id: self.last_index(newest),
        };
        self.card.sandbox.call::<IgnoredAny>(OPEN, &opening, &mut no_answer)?;
        self.card.is_open = true;
        Ok(())
    }

    fn initial_variables(&mut self) -> Vec<Value> {
        let mut found = Vec::new();
        for book in self.macros.chat.setup.all_books() {
            for entry in book.tagged(TitleTag::InitialVariables) {
                let text = self.macros.peek(entry.text());
                match serde_json::from_str(&text).or_else(|_| script::parse_yaml(&text)) {
                    Ok(members @ Value::Object(_)) => found.push(members),
                    _ => {
                        let message =
                            format!("the lore entry \"{}\" was skipped, because it is no JSON object", entry.name);
                        let remark = DiagnosticKind::CardScriptFailed.says(message).about(Some(book.id()), &entry.id);
                        self.macros.diagnostics.add(remark);
                    }
                }
            }
        }
        found
    }

    fn keep_written(&mut self, newest: Option<ChatMessage>) -> Result<(), Fault> {
        if !self.card.sandbox.is_running() {
            return Ok(());
        }
        let written = self.card.sandbox.call::<Written>(WRITTEN, &json!(null), &mut no_answer);
        let message: Result<Option<Members>, _> =
            written.and_then(|written| written.take_in(&mut self.macros).map_err(Fault::Refused));
        // The sandbox must not go on from what has been refused.
        self.card.is_open = message.is_ok();
        if let Some(variables) = message? {
            let at = self.last_index(newest);
            self.card.state.to_mut().write(variables, Cause::Template, at, "");
        }
        Ok(())
    }

    /// The innermost template that the backtrace names.
    fn place_of(&self, fault: &Fault, text: &Traced, template: &Template, fetched: &[Fetched]) -> Place {
        let frame = fault.stack().split("template-").skip(1).find_map(|frame| {
            let mut numbers = frame.split(|c: char| !c.is_ascii_digit()).map(str::parse::<usize>);
            numbers.next()?.ok().zip(numbers.next()?.ok())
        });
        match frame.map(|(number, line)| (number.checked_sub(1).and_then(|at| fetched.get(at)), line)) {
            Some((Some(Fetched { book, entry, template }), line)) => {
                Place::of_entry(book.id(), entry, &template.source[..template.at_line(line)])
            }
            Some((None, line)) => self.place_in(text, template.at_line(line)),
            None => self.place_in(text, template.after(None)),
        }
    }

    fn place_in(&self, text: &Traced, at: usize) -> Place {
        let before = &text.text[text.part_at(at).map_or(0, |part| part.range.start.min(at))..at];
        let Some(Source { resource_id, entry_id, kind, field, identifier, .. }) = text.source_at(at) else {
            return Place { name: "a message of the chat".into(), line: line(before), resource: None, subject: None };
        };
        let books = self.macros.chat.setup.all_books();
        let book = books.into_iter().find(|book| Some(book.id()) == resource_id.as_deref());
        let entry = book.and_then(|book| book.entries().iter().find(|entry| Some(&entry.id) == entry_id.as_ref()));
        if let Some((book, entry)) = book.zip(entry) {
            return Place::of_entry(book.id(), entry, before);
        }
        let subject = identifier.as_ref().unwrap_or(field);
        let name = format!("the {}'s \"{subject}\"", kind.as_str());
        Place { name, line: line(before), resource: resource_id.clone(), subject: Some(subject.clone()) }
    }

    fn fail(&mut self, Place { name, line, resource, subject }: Place, why: &dyn std::fmt::Display) -> Option<Traced> {
        let message = format!("the template in {name} failed at line {line}, so its message stays as written: {why}");
        let kind = DiagnosticKind::CardScriptFailed;
        self.macros.diagnostics.add(Diagnostic { resource_id: resource, subject, ..kind.says(message) });
        None
    }

    /// Renders a message of the chat, or a greeting, in a pass of its own.
    pub(super) fn render_message(&mut self, role: Role, text: &str) -> Option<String> {
        self.end_pass();
        let rendered = self.render(&Traced::new(text, []), Some(ChatMessage::new(role, text)));
        self.end_pass();
        rendered.map(|rendered| rendered.text)
    }
}

/// Where a template failed.
struct Place {
    name: String,
    line: usize,
    resource: Option<String>,
    subject: Option<String>,
}

impl Place {
    /// `before` is the entry's text up to there.
    fn of_entry(book: &str, entry: &Entry, before: &str) -> Self {
        let title = if entry.name.is_empty() { &entry.id } else { &entry.name };
        Self {
            name: format!("the lore entry \"{title:.80}\""),
            line: entry.decorator_lines() + line(before),
            resource: Some(book.to_owned()),
            subject: Some(entry.id.clone()),
        }
    }
}

fn line(before: &str) -> usize {
    before.matches('\n').count() + 1
}

pub(super) fn no_answer(_: &str) -> Result<String, String> {
    Err("the chat can only be read while a template is rendered".into())
}

/// Each stretch of the result stays a piece of the part that it came from. The error is where in the text it
/// grew too large.
fn result(text: &Traced, template: &Template, output: &[Output]) -> Result<Traced, usize> {
    let mut rendered = Traced::default();
    for chunk in template.chunks(output) {
        let (Chunk::Copied(Range { start: at, .. }) | Chunk::Printed(at, _)) = chunk;
        match chunk {
            Chunk::Copied(range) => rendered.push_copy(text, range),
            Chunk::Printed(_, printed) => rendered.push_as(text.part_at(at), printed),
        }
        if rendered.text.len() > MAX_OUTPUT {
            return Err(at);
        }
    }
    Ok(rendered)
}
