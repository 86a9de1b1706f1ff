//! Anthropic Messages. Any prompt is put into the one shape that all of its models accept: the opening system text
//! apart, then turns that alternate, begin with the user and hold no blank text.

use reqwest::Url;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::parameters::{self, Members};
use super::reply::{Reply, count, string};
use super::{Connection, Finish, Usage};
use crate::prompt::{Message, Request, Role, Sampler};
use crate::text;

/// The later version has no samplers at all.
pub const VERSION: &str = "2023-06-01";
/// The protocol requires a limit.
const DEFAULT_MAX_TOKENS: u32 = 4096;
/// What the user says where the protocol wants a user turn and the prompt has none.
const OPENING: &str = "[Start]";
const CLOSING: &str = "[Continue]";

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "String::is_empty")]
    system: String,
    messages: Vec<Turn<'a>>,
    #[serde(flatten)]
    members: Members,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: String },
    ToolUse { id: String, name: &'a str, input: Map<String, Value> },
    ToolResult { tool_use_id: String, content: &'a str },
}

/// Vendors give the base both with and without its version.
pub fn url(connection: &Connection, path: &str) -> Url {
    connection.url.without("/v1").join(&format!("/v1{path}"))
}

pub fn request<'a>(connection: &'a Connection, request: &'a Request) -> (Url, Body<'a>) {
    let opening = request.messages.iter().take_while(|message| message.role == Role::System).count();
    let (system, chat) = request.messages.split_at(opening);
    let body = Body {
        model: &connection.model,
        system: system.iter().filter_map(spoken).collect::<Vec<_>>().join("\n\n"),
        messages: turns(chat, connection.supports_prefill()),
        members: parameters::finish(members(connection, &request.sampler), connection),
    };
    (url(connection, "/messages"), body)
}

/// A message's text, with its speaker, for whom the protocol has no member.
fn spoken(message: &Message) -> Option<String> {
    (!text::is_blank(&message.content)).then(|| match &message.name {
        Some(name) => format!("{name}: {}", message.content),
        None => message.content.clone(),
    })
}

fn turns(chat: &[Message], may_prefill: bool) -> Vec<Turn<'_>> {
    let mut turns = Vec::new();
    for message in chat {
        let role = if message.role == Role::Assistant { Role::Assistant } else { Role::User };
        if let Some(id) = &message.tool_call_id {
            add(&mut turns, role, Block::ToolResult { tool_use_id: tool_id(id), content: &message.content });
        } else if let Some(text) = spoken(message) {
            add(&mut turns, role, Block::Text { text });
        }
        for call in &message.tool_calls {
            // A model may have written arguments that are not JSON, and here they must be an object.
            let input = serde_json::from_str(&call.arguments).unwrap_or_default();
            add(&mut turns, role, Block::ToolUse { id: tool_id(&call.id), name: &call.name, input });
        }
    }
    let user_says = |text: &str| Turn { role: Role::User, content: vec![Block::Text { text: text.to_owned() }] };
    if turns.first().is_none_or(|first| first.role != Role::User) {
        turns.insert(0, user_says(OPENING));
    }
    if let Some(last) = turns.last_mut().filter(|last| last.role == Role::Assistant) {
        match last.content.last_mut() {
            // A prefill must not end in white space.
            Some(Block::Text { text }) if may_prefill => text.truncate(text.trim_end().len()),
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
        (Some(Block::Text { text }), Block::Text { text: more }) => text.extend(["\n\n", &more]),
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
    // Thinking counts towards the limit, so its budget comes on top of the preset's reply length.
    let budget = connection.extra_body.get("thinking").map_or(0, |thinking| count(&thinking["budget_tokens"]));
    let limit = budget.saturating_add(sampler.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS).into());
    members.insert("max_tokens".into(), limit.into());

    let stops = taken.get("stop").and_then(Value::as_array).into_iter().flatten();
    let stops: Vec<_> = stops.filter(|stop| !text::is_blank(string(stop))).cloned().collect();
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

/// Reads one event of a stream, or a whole answer. Unknown kinds are to be ignored.
pub fn read(event: &Value, reply: &mut Reply) {
    let index = count(&event["index"]);
    match string(&event["type"]) {
        "message_start" => read_usage(&event["message"]["usage"], reply),
        "content_block_start" => read_block(index, &event["content_block"], reply),
        "content_block_delta" => read_block(index, &event["delta"], reply),
        "message_delta" => {
            read_usage(&event["usage"], reply);
            reply.finish = finish(&event["delta"]).or(reply.finish);
        }
        "message_stop" => reply.close(),
        "message" => {
            for (index, block) in (0..).zip(event["content"].as_array().into_iter().flatten()) {
                read_block(index, block, reply);
            }
            read_usage(&event["usage"], reply);
            reply.finish = finish(event);
        }
        _ => {}
    }
}

fn read_block(index: u64, block: &Value, reply: &mut Reply) {
    match string(&block["type"]) {
        "text" | "text_delta" => reply.text(string(&block["text"])),
        "thinking" | "thinking_delta" => reply.reasoning(string(&block["thinking"])),
        "tool_use" => {
            // In a stream the input starts as `{}`, and its text follows.
            let input = Some(&block["input"]).filter(|input| input.is_object() && **input != json!({}));
            let arguments = input.map(Value::to_string).unwrap_or_default();
            reply.tool_call(index, string(&block["id"]), string(&block["name"]), &arguments);
        }
        "input_json_delta" => reply.tool_call(index, "", "", string(&block["partial_json"])),
        _ => {}
    }
}

fn finish(message: &Value) -> Option<Finish> {
    message["stop_reason"].as_str().map(|reason| match reason {
        "max_tokens" | "model_context_window_exceeded" => Finish::Length,
        "tool_use" => Finish::ToolCalls,
        "refusal" => Finish::ContentFilter,
        _ => Finish::Stop,
    })
}

/// Counts are running totals, and an event may leave out those that it does not change.
fn read_usage(usage: &Value, reply: &mut Reply) {
    if !usage.is_object() {
        return;
    }
    let total: &mut Usage = reply.usage.get_or_insert_default();
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let input = inputs.into_iter().map(|name| count(&usage[name])).fold(0, u64::saturating_add);
    total.input_tokens = total.input_tokens.max(input);
    total.cached_tokens = total.cached_tokens.max(count(&usage["cache_read_input_tokens"]));
    total.output_tokens = total.output_tokens.max(count(&usage["output_tokens"]));
}
