//! A request's messages, as a system prompt and a history.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::Value;

use super::Refusal;
use crate::chat::follow::{Part, Said};
use crate::prompt::ToolCall;
use crate::text;

/// An unknown history is stored in one transaction.
const MAX_MESSAGES: usize = 10_000;

#[derive(Deserialize)]
pub struct Message {
    role: Role,
    #[serde(default)]
    content: Value,
    name: Option<String>,
    tool_calls: Option<Vec<Call>>,
    tool_call_id: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

#[derive(Deserialize)]
struct Call {
    id: String,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: Option<String>,
}

pub struct Conversation {
    /// Every system message, wherever it stood. Clients put the time in it, so it is no part of the history.
    pub system: String,
    pub history: Vec<Said>,
}

pub fn read(messages: &[Message]) -> Result<Conversation, Refusal> {
    if messages.len() > MAX_MESSAGES {
        return Err(Refusal::invalid("messages", format!("send at most the last {MAX_MESSAGES} messages")));
    }
    let (mut system, mut history) = (IndexSet::new(), Vec::new());
    for (index, message) in messages.iter().enumerate() {
        let place = format!("messages[{index}]");
        let invalid = |why: &str| Refusal::invalid(&place, format!("{place}: {why}"));
        let (text, pictures) = content(&message.content).map_err(invalid)?;
        let said = match message.role {
            Role::System | Role::Developer => {
                system.extend(Some(text).filter(|text| !text::is_blank(text)));
                continue;
            }
            Role::User => {
                let name = message.name.clone().filter(|name| !text::is_blank(name));
                Said { part: Part::User, text, pictures, name, ..Said::default() }
            }
            Role::Assistant => Said::reply(&text, message.tool_calls.iter().flatten().map(Call::read).collect()),
            Role::Tool => {
                let call_id =
                    message.tool_call_id.clone().ok_or_else(|| invalid("a tool's result needs a tool_call_id"))?;
                Said { part: Part::Result, text, call_id, ..Said::default() }
            }
        };
        // Clients keep an empty message for a reply that failed.
        if !text::is_blank(&said.text) || !said.pictures.is_empty() || said.part.is_tool_traffic() {
            history.push(said);
        }
    }
    if history.is_empty() && system.is_empty() {
        return Err(Refusal::invalid("messages", "messages must hold some text or a picture"));
    }
    Ok(Conversation { system: Vec::from_iter(system).join("\n\n"), history })
}

impl Call {
    fn read(&self) -> ToolCall {
        let arguments = self.function.arguments.clone().filter(|arguments| !text::is_blank(arguments));
        let (id, name) = (self.id.clone(), self.function.name.clone());
        ToolCall { id, name, arguments: arguments.unwrap_or_else(|| "{}".to_owned()), replay: None }
    }
}

fn content(content: &Value) -> Result<(String, Vec<Bytes>), &'static str> {
    let parts = match content {
        Value::Null => return Ok(Default::default()),
        Value::String(text) => return Ok((text.clone(), Vec::new())),
        Value::Array(parts) => parts,
        _ => return Err("content must be a string or a list of parts"),
    };
    let (mut texts, mut pictures) = (Vec::new(), Vec::new());
    for part in parts {
        match part["type"].as_str() {
            Some(kind @ ("text" | "refusal")) => texts.push(part[kind].as_str().ok_or("a text part needs its text")?),
            Some("image_url") => pictures.push(picture(&part["image_url"])?),
            // Reasoning that a client sends back is no part of what was said.
            Some("thinking" | "reasoning") => {}
            _ => return Err("a part must be of the type text or image_url"),
        }
    }
    Ok((texts.join("\n"), pictures))
}

/// tavernd fetches nothing that a caller names.
fn picture(image: &Value) -> Result<Bytes, &'static str> {
    let data =
        image["url"].as_str().or(image.as_str()).and_then(|url| url.strip_prefix("data:")?.split_once(";base64,"));
    let (_, base64) = data.ok_or("a picture must be a data: URL in base64; tavernd fetches no address")?;
    BASE64_STANDARD.decode(base64).map(Bytes::from).map_err(|_| "the picture is not valid base64")
}
