//! Anthropic Messages. Any prompt is put into the one shape that all of its models accept: the opening system text
//! apart, then turns that alternate, begin with the user and hold no blank text.

mod answer;
mod tools;

use std::ops::Range;

use reqwest::Url;
use serde::Serialize;
use serde_json::{Map, Value, json};

pub use self::answer::Event;
use super::Connection;
use super::parameters::{self, Members};
use super::protocol::CLOSING;
use super::services::CacheMark;
use crate::prompt::{Message, PictureData, Request, Role, Sampler};
use crate::text;

/// The later version has no samplers at all.
pub const VERSION: &str = "2023-06-01";
/// The protocol requires a limit.
const DEFAULT_MAX_TOKENS: u32 = 4096;
/// What the user says where the chat would open with the assistant.
const OPENING: &str = "[Start]";

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<System<'a>>,
    messages: Vec<Turn<'a>>,
    #[serde(flatten)]
    members: Members,
}

/// Only a block can carry a mark.
#[derive(Serialize)]
#[serde(untagged)]
enum System<'a> {
    Plain(String),
    Marked([Block<'a>; 1]),
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: String,
        /// The cache's mark, or nothing.
        #[serde(flatten)]
        mark: Members,
        /// How many messages of the prompt have gone into this block or before it.
        #[serde(skip)]
        end: usize,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: String,
        name: &'a str,
        input: Map<String, Value>,
    },
    ToolResult {
        tool_use_id: String,
        content: &'a str,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    /// As the service gave it.
    #[serde(untagged)]
    Thought(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

impl Block<'_> {
    fn text(text: String, end: usize) -> Self {
        Self::Text { text, mark: Members::new(), end }
    }
}

/// Vendors give the base both with and without its version.
fn url(connection: &Connection, path: &str) -> Url {
    connection.url.without("/v1").join(&format!("/v1{path}"))
}

pub fn models_url(connection: &Connection) -> Url {
    let mut url = url(connection, "/models");
    // Otherwise it lists 20.
    url.set_query(Some("limit=1000"));
    url
}

pub fn write(connection: &Connection, request: &Request, out: &mut Vec<u8>) -> Url {
    let opening = opening(&request.messages);
    let system = request.messages[..opening].iter().filter_map(spoken).collect::<Vec<_>>().join("\n\n");
    let thoughts = tools::thoughts(connection, request);
    let mut messages = turns(request, &thoughts, opening, connection.supports_prefill());
    let mark = connection.rules.cache_mark;
    let stable = request.stable.min(request.messages.len() - usize::from(connection.prefill_of(request).is_some()));
    mark_last(messages.iter_mut().flat_map(|turn| &mut turn.content), stable, mark);
    // The system text has a mark of its own, which outlasts a trimming of the chat.
    let system = (!system.is_empty()).then(|| match mark.filter(|_| stable >= opening) {
        Some(_) => {
            let mut blocks = [Block::text(system, opening)];
            mark_last(blocks.iter_mut(), stable, mark);
            System::Marked(blocks)
        }
        None => System::Plain(system),
    });
    let mut members = members(connection, &request.sampler);
    tools::offer(&request.tools, &mut members);
    let mut members = parameters::finish(members, connection);
    let has_budget = members.get("thinking").is_some_and(|thinking| thinking["type"] == "enabled");
    if has_budget && tools::rules_out_thinking(request, &thoughts) {
        members.shift_remove("thinking");
    }
    let body = Body { model: &connection.model, system, messages, members };
    serde_json::to_writer(out, &body).expect("a request has only string keys");
    url(connection, "/messages")
}

/// Marks the last block of text that holds only `stable` messages.
fn mark_last<'a, 'b: 'a>(blocks: impl Iterator<Item = &'a mut Block<'b>>, stable: usize, with: Option<CacheMark>) {
    let marks = blocks.filter_map(|block| match block {
        Block::Text { mark, end, .. } if *end <= stable => Some(mark),
        _ => None,
    });
    if let Some((mark, (name, value))) = marks.last().zip(with.map(CacheMark::member)) {
        mark.insert(name.into(), value);
    }
}

/// How many system messages open the prompt.
fn opening(prompt: &[Message]) -> usize {
    prompt.iter().take_while(|message| message.role == Role::System).count()
}

/// One row for each run of one side, beginning with the user's.
pub fn rows(prompt: &[Message]) -> Vec<Range<usize>> {
    let is_assistant = |message: &Message| message.role == Role::Assistant;
    let mut end = opening(prompt);
    let opener = prompt.get(end).is_some_and(is_assistant).then_some(end..end);
    let runs = prompt[end..].chunk_by(|a, b| is_assistant(a) == is_assistant(b)).map(|run| {
        end += run.len();
        end - run.len()..end
    });
    opener.into_iter().chain(runs).collect()
}

/// A message's text, with its speaker, for whom the protocol has no member.
fn spoken(message: &Message) -> Option<String> {
    (!text::is_blank(&message.content)).then(|| match &message.name {
        Some(name) => format!("{name}: {}", message.content),
        None => message.content.clone(),
    })
}

fn turns<'a>(request: &'a Request, thoughts: &[&'a [Value]], opening: usize, may_prefill: bool) -> Vec<Turn<'a>> {
    let mut turns = Vec::new();
    for (end, message) in (1..).zip(&request.messages).skip(opening) {
        let role = if message.role == Role::Assistant { Role::Assistant } else { Role::User };
        thoughts[end - 1].iter().for_each(|thought| add(&mut turns, role, Block::Thought(thought)));
        if let Some(id) = &message.tool_call_id {
            let (content, is_error) = (&message.content, message.tool_failed);
            add(&mut turns, role, Block::ToolResult { tool_use_id: tool_id(id), content, is_error });
        } else if let Some(text) = spoken(message) {
            add(&mut turns, role, Block::text(text, end));
        }
        for PictureData { media_type, base64 } in request.files_of(message) {
            add(&mut turns, role, Block::Image { source: Source { media_type, data: base64 } });
        }
        for call in &message.tool_calls {
            // A model may have written arguments that are not JSON, and here they must be an object.
            let input = serde_json::from_str(&call.arguments).unwrap_or_default();
            add(&mut turns, role, Block::ToolUse { id: tool_id(&call.id), name: &call.name, input });
        }
    }
    let user_says = |text: &str| Turn { role: Role::User, content: vec![Block::text(text.to_owned(), usize::MAX)] };
    if turns.first().is_none_or(|first| first.role != Role::User) {
        turns.insert(0, user_says(OPENING));
    }
    if let Some(last) = turns.last_mut().filter(|last| last.role == Role::Assistant) {
        match last.content.last_mut() {
            // A prefill must not end in white space.
            Some(Block::Text { text, .. }) if may_prefill => text.truncate(text.trim_end().len()),
            _ => turns.push(user_says(CLOSING)),
        }
    }
    turns
}

fn add<'a>(turns: &mut Vec<Turn<'a>>, role: Role, block: Block<'a>) {
    let Some(Turn { content, .. }) = turns.last_mut().filter(|last| last.role == role) else {
        return turns.push(Turn { role, content: vec![block] });
    };
    match (content.last_mut(), block) {
        (Some(Block::Text { text, end, .. }), Block::Text { text: more, end: later, .. }) => {
            text.extend(["\n\n", &more]);
            *end = later;
        }
        // Results must come before any text of their turn.
        (_, result @ Block::ToolResult { .. }) => {
            content.insert(content.partition_point(|block| matches!(block, Block::ToolResult { .. })), result);
        }
        (_, block) => content.push(block),
    }
}

/// Other vendors' ids may hold characters that this one refuses.
fn tool_id(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn members(connection: &Connection, sampler: &Sampler) -> Members {
    let taken = parameters::taken(connection, sampler);
    let mut members = Members::new();
    let limit = connection.token_limit(sampler.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS));
    members.insert("max_tokens".into(), limit.into());
    if let Some(effort) = taken.get("reasoning_effort") {
        members.insert("output_config".into(), json!({ "effort": effort }));
    }

    let stops = taken.get("stop").and_then(Value::as_array).into_iter().flatten();
    let stops: Vec<_> = stops.filter(|stop| !text::is_blank(stop.as_str().unwrap_or_default())).cloned().collect();
    if !stops.is_empty() {
        members.insert("stop_sequences".into(), stops.into());
    }

    // A thinking model takes no samplers, and the others take only one of temperature and top_p.
    if connection.thinking() != Some(true) {
        let value = |name: &str| taken.get(name).and_then(Value::as_f64);
        let temperature = value("temperature").filter(|value| *value < 1.0).map(|value| ("temperature", value));
        let top_p = value("top_p").filter(|value| *value < 1.0).map(|value| ("top_p", value));
        let top_k = value("top_k").filter(|value| *value >= 1.0).map(|value| ("top_k", value));
        for (name, value) in temperature.or(top_p).into_iter().chain(top_k) {
            members.insert(name.into(), parameters::number(value));
        }
    }
    members
}
