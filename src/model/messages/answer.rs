//! What a Messages service answers. Unknown kinds of event and block are to be ignored.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::model::fragment::Fragment;
use crate::model::reply::{Reply, count};
use crate::model::{Failure, Finish, Usage, finish};

/// One event of a stream, or a whole answer.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    r#type: String,
    index: Option<u64>,
    message: Value,
    content_block: Option<Block>,
    delta: Option<Block>,
    content: Option<Vec<Block>>,
    stop_reason: Option<String>,
    stop_details: Value,
    usage: Value,
    error: Value,
}

/// A block of content, or a change to a block or to the message.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    r#type: String,
    text: Fragment,
    thinking: Fragment,
    id: Option<String>,
    name: Option<String>,
    input: Option<Map<String, Value>>,
    partial_json: Fragment,
    stop_reason: Option<String>,
    stop_details: Value,
}

impl Event {
    pub fn is_error(&self) -> bool {
        self.r#type == "error"
    }

    pub fn is_foreign(&self) -> bool {
        self.r#type.is_empty()
    }

    pub fn read(self, reply: &mut Reply) -> Result<(), Failure> {
        Failure::check(&self.error)?;
        let index = self.index.unwrap_or_default();
        match self.r#type.as_str() {
            "message_start" => read_usage(&self.message["usage"], reply),
            "content_block_start" => self.content_block.unwrap_or_default().read(index, reply),
            "content_block_delta" => self.delta.unwrap_or_default().read(index, reply),
            "message_delta" => {
                let delta = self.delta.unwrap_or_default();
                read_stop(delta.stop_reason, &delta.stop_details, reply)?;
            }
            "message_stop" => reply.close()?,
            "ping" => {}
            "message" => {
                (0..).zip(self.content.into_iter().flatten()).for_each(|(index, block)| block.read(index, reply));
                read_stop(self.stop_reason, &self.stop_details, reply)?;
            }
            _ => return Ok(()),
        }
        read_usage(&self.usage, reply);
        reply.understood = true;
        Ok(())
    }
}

impl Block {
    fn read(self, index: u64, reply: &mut Reply) {
        match self.r#type.as_str() {
            "text" | "text_delta" => reply.text(&self.text.bytes),
            "thinking" | "thinking_delta" => reply.reasoning(&self.thinking.bytes),
            "tool_use" => {
                // In a stream the input starts as `{}`, and its text follows.
                let input = self.input.filter(|input| !input.is_empty()).map(|input| Value::from(input).to_string());
                reply.tool_call(index, self.id, self.name, input.unwrap_or_default().as_bytes());
            }
            "input_json_delta" => reply.tool_call(index, None, None, &self.partial_json.bytes),
            _ => {}
        }
    }
}

fn read_stop(reason: Option<String>, details: &Value, reply: &mut Reply) -> Result<(), Failure> {
    if reason.as_deref() != Some("refusal") {
        return finish::read(&reason.unwrap_or_default(), reply);
    }
    reply.refuse(details["explanation"].as_str().unwrap_or_default().as_bytes());
    reply.finish = Some(Finish::ContentFilter);
    Ok(())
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
    total.cache_write_tokens = total.cache_write_tokens.max(count(&usage["cache_creation_input_tokens"]));
    total.reasoning_tokens = total.reasoning_tokens.max(count(&usage["output_tokens_details"]["thinking_tokens"]));
    total.output_tokens = total.output_tokens.max(count(&usage["output_tokens"]));
}
