//! Side requests: what clients ask a chat's model for themselves, such as a title. They mark none as such, so each is
//! known by its wording.

use axum::http::HeaderMap;

use super::caller::header;
use crate::chat::follow::{Part, Said};
use crate::prompt::{Message, Request, Role, Wishes};

/// Any value makes a side request.
const TASK_HEADER: &str = "x-tavernd-task";
/// How Open WebUI's prompts begin that have no `### Task:`: for an emoji, its memory and a merge of replies.
const TASK_OPENINGS: [&str; 3] = [
    "Your task is to reflect the speaker's likely facial expression",
    "Review the completed conversation turn and decide whether long-term memory",
    "You have been provided with a set of responses from various models",
];
/// LibreChat's two prompts for a title.
const TITLE_RULES: [&str; 2] = ["5 words or less", "5-word-or-less"];
/// Home Assistant tries a connection with a tool and a limit of this many tokens.
const PROBE_TOKENS: u32 = 3;

pub fn is_side_request(headers: &HeaderMap, history: &[Said], wishes: &Wishes, is_streamed: bool) -> bool {
    if !header(headers, TASK_HEADER).is_empty() {
        return true;
    }
    let [Said { part: Part::User, text, .. }] = history else { return false };
    // Open WebUI also begins a real turn so, when it has put documents before the question.
    let is_task = text.trim_start().starts_with("### Task:")
        && (text.contains("<chat_history>") || !(is_streamed || text.contains("<context>")));
    let is_other_task = TASK_OPENINGS.iter().any(|opening| text.starts_with(*opening));
    // Open WebUI asks this before a turn where it does not leave tools to the model.
    let is_tool_choice = wishes.system.starts_with("Available Tools:") && text.contains("Query: ");
    let is_title =
        (text.contains("title") && text.contains("onversation") && TITLE_RULES.iter().any(|rule| text.contains(rule)))
            || wishes.format.as_ref().is_some_and(asks_only_for_a_title);
    let is_probe = wishes.sampler.max_tokens == Some(PROBE_TOKENS) && wishes.tools.offered.len() == 1;
    is_task || is_other_task || is_tool_choice || is_title || is_probe
}

/// LibreChat may ask for the language too. A schema with more is one for the character to fill in.
fn asks_only_for_a_title(format: &serde_json::Value) -> bool {
    let Some(members) = format["json_schema"]["schema"]["properties"].as_object() else { return false };
    members.contains_key("title") && members.keys().all(|name| name == "title" || name == "language")
}

/// The client's own words, with no card or preset around them.
pub fn request(history: Vec<Said>, Wishes { system, sampler, tools, format }: Wishes) -> Request {
    let message = |said: Said| Message {
        role: match said.part {
            Part::User => Role::User,
            Part::Reply | Part::Calls => Role::Assistant,
            Part::Result => Role::Tool,
        },
        content: said.text,
        tool_calls: said.calls,
        tool_call_id: (said.part == Part::Result).then_some(said.call_id),
        ..Message::default()
    };
    let system = (!system.is_empty()).then(|| Message { content: system, ..Message::default() });
    let messages = system.into_iter().chain(history.into_iter().map(message)).collect();
    Request { messages, sampler, tools, format, ..Request::default() }
}
