//! Tools and past calls, as Chat Completions spells them.

use serde_json::{Value, json};

use crate::model::Connection;
use crate::model::parameters::Members;
use crate::prompt::{Tool, ToolCall, ToolChoice, Tools};

/// What Gemini takes for the signature of a call that it did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

/// Nothing is said that is the default: an empty list may be refused, and so may a choice without a list.
pub fn offer(Tools { offered, choice, one_at_a_time }: &Tools, members: &mut Members) {
    if offered.is_empty() {
        return;
    }
    members.insert("tools".into(), offered.iter().map(definition).collect());
    let choice = match choice {
        ToolChoice::Auto => None,
        ToolChoice::None => Some(json!("none")),
        ToolChoice::Required => Some(json!("required")),
        ToolChoice::Named(name) => Some(json!({ "type": "function", "function": { "name": name } })),
    };
    members.extend(choice.map(|choice| ("tool_choice".into(), choice)));
    members.extend(one_at_a_time.then(|| ("parallel_tool_calls".into(), false.into())));
}

fn definition(tool: &Tool) -> Value {
    let mut function = json!(tool);
    function.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    json!({ "type": "function", "function": function })
}

/// The calls of one message.
pub fn calls(connection: &Connection, calls: &[ToolCall]) -> Vec<Value> {
    let spell = |(index, call): (usize, &ToolCall)| {
        let mut sent = json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": call.arguments } });
        for (key, value) in connection.replay_of(call).into_iter().flat_map(|replay| &replay.members) {
            sent[key] = value.clone();
        }
        if connection.service.signs_calls && index == 0 && sent.get("extra_content").is_none() {
            sent["extra_content"] = json!({ "google": { "thought_signature": UNSIGNED } });
        }
        sent
    };
    calls.iter().enumerate().map(spell).collect()
}
