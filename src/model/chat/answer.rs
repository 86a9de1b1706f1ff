//! What a Chat Completions service answers. Any member may be null or absent.

use serde::Deserialize;
use serde_json::Value;

use super::channel::Channel;
use crate::model::fragment::{Fragment, Joiner};
use crate::model::frames::is_keep_alive;
use crate::model::reply::{Reply, count};
use crate::model::{Failure, FailureKind, Usage, finish};

/// One chunk of a stream, or a whole answer: they differ only in what they call the message.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Value,
    error: Value,
    x_groq: Value,
    object: Value,
    r#type: Value,
    detail: Value,
    code: Value,
    /// MiniMax's status.
    base_resp: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    index: Value,
    delta: Option<Said>,
    message: Option<Said>,
    /// As in Text Completions. Some services copy the delta here.
    text: Fragment,
    finish_reason: Option<String>,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    content: Option<Fragment<Part>>,
    reasoning_content: Fragment,
    reasoning: Fragment,
    reasoning_details: Option<Vec<Detail>>,
    refusal: Fragment,
    tool_calls: Option<Vec<Call>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    r#type: Option<String>,
    text: Fragment,
    thinking: Fragment<Part>,
    refusal: Fragment,
}

/// An encrypted one has neither member.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Detail {
    text: Fragment,
    summary: Fragment<Part>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Call {
    index: Option<u64>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function {
    name: Option<String>,
    arguments: Fragment,
}

/// What earlier chunks have said, so that a service that says it again is not heard twice.
#[derive(Default)]
pub struct Heard {
    text: Channel,
    reasoning: Channel,
    /// Reasoning has come as plain text, of which `reasoning_details` is then a copy.
    plain_reasoning: bool,
}

impl Heard {
    /// Gives the reply what was held back until its end.
    pub fn finish(reply: &mut Reply) -> Result<(), Failure> {
        let (reasoning, text) = (reply.heard.reasoning.finish(), reply.heard.text.finish());
        reply.reasoning(&reasoning.unwrap_or_default());
        reply.text(&text.ok_or_else(disagreement)?);
        Ok(())
    }
}

fn disagreement() -> Failure {
    Failure::new(FailureKind::BadResponse, "the model service sent two versions of the reply that do not agree")
}

impl Chunk {
    /// The chunk is itself the error, with no `error` member around it.
    pub fn is_error(&self) -> bool {
        let is_named = self.object == "error" || self.r#type == "error" || !self.detail.is_null();
        let has_choices = self.choices.as_ref().is_some_and(|choices| !choices.is_empty());
        !has_choices && (is_named || count(&self.code) >= 400) || count(&self.base_resp["status_code"]) != 0
    }

    /// Nothing in it belongs to the protocol.
    pub fn is_foreign(&self) -> bool {
        let is_chunk = self.object.as_str().is_some_and(|object| object.starts_with("chat.completion"));
        let is_ping = self.r#type.as_str().is_some_and(|kind| is_keep_alive(kind.as_bytes()));
        self.choices.is_none() && self.usage.is_null() && self.x_groq.is_null() && !is_chunk && !is_ping
    }

    pub fn read(self, reply: &mut Reply) -> Result<(), Failure> {
        Failure::check(&self.error)?;
        Failure::check(&self.x_groq["error"])?;
        if let Some(reported) = [&self.usage, &self.x_groq["usage"]].into_iter().find(|usage| usage.is_object()) {
            reply.usage = Some(usage(reported));
        }
        reply.understood |= self.choices.is_some();
        // Of several choices the reply is the first. Asked for one, some servers count their chunks in its index.
        let several = reply.several_choices;
        let choices = self.choices.into_iter().flatten().filter(|choice| !several || count(&choice.index) == 0);
        for (position, choice) in choices.enumerate() {
            if position == 0 || choice.delta.is_some() {
                choice.read(reply)?;
            }
        }
        Ok(())
    }
}

impl Choice {
    fn read(self, reply: &mut Reply) -> Result<(), Failure> {
        Failure::check(&self.error)?;
        if !self.text.bytes.is_empty() && ![&self.delta, &self.message].into_iter().flatten().any(Said::has_words) {
            let message = "the model service sent words as Text Completions does; check the connection's URL";
            return Err(Failure::new(FailureKind::BadResponse, message).quoting(&Joiner::whole(&self.text.bytes)));
        }
        for (said, is_delta) in [(self.delta, true), (self.message, false)] {
            said.unwrap_or_default().read(is_delta, reply)?;
        }
        finish::read(&self.finish_reason.unwrap_or_default(), reply)
    }
}

impl Said {
    fn has_words(&self) -> bool {
        let thinks = !self.reasoning.bytes.is_empty() || !self.reasoning_content.bytes.is_empty();
        self.content.is_some() || thinks || self.tool_calls.is_some()
    }

    fn read(self, is_delta: bool, reply: &mut Reply) -> Result<(), Failure> {
        let content = self.content.unwrap_or_default();
        let (mut text, mut thought, mut refusal) = (content.bytes, Vec::new(), self.refusal.bytes);
        for part in content.parts {
            let is_thought = matches!(part.r#type.as_deref(), Some("thinking" | "reasoning" | "reasoning_text"));
            if is_thought { &mut thought } else { &mut text }.extend(part.text.bytes);
            thought.extend(words(part.thinking));
            refusal.extend(part.refusal.bytes);
        }
        // Some servers send the same reasoning under several names.
        let plain = [self.reasoning_content.bytes, self.reasoning.bytes, thought].into_iter().find(|it| !it.is_empty());
        reply.heard.plain_reasoning |= plain.is_some();
        let details = self.reasoning_details.filter(|_| !reply.heard.plain_reasoning).into_iter().flatten();
        let details = details.flat_map(|detail| [detail.text.bytes, words(detail.summary)]).flatten();
        let reasoning = plain.unwrap_or_else(|| details.collect());

        let news = if is_delta { Channel::delta } else { Channel::message };
        // Reasoning that is told again in other words, as a summary is, takes nothing from the reply.
        let reasoning = news(&mut reply.heard.reasoning, &reasoning).unwrap_or_default();
        reply.reasoning(&reasoning);
        let new = news(&mut reply.heard.text, &text).ok_or_else(|| disagreement().quoting(&Joiner::whole(&text)))?;
        reply.text(&new);
        reply.refuse(&refusal);
        let calls = self.tool_calls.filter(|_| is_delta || !reply.has_tool_calls());
        for (position, call) in (0..).zip(calls.into_iter().flatten()) {
            let Function { name, arguments } = call.function.unwrap_or_default();
            reply.tool_call(call.index.unwrap_or(position), call.id, name, &arguments.bytes);
        }
        Ok(())
    }
}

fn words(Fragment { mut bytes, parts }: Fragment<Part>) -> Vec<u8> {
    bytes.extend(parts.into_iter().flat_map(|part| part.text.bytes));
    bytes
}

fn usage(usage: &Value) -> Usage {
    let (input_tokens, details) = (count(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
    let cached = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["num_cached_tokens"]];
    // xAI and Gemini count the reasoning only in the total.
    let written = count(&usage["completion_tokens"]);
    let rest = usage["prompt_tokens"].as_u64().map(|input| count(&usage["total_tokens"]).saturating_sub(input));
    let output_tokens = written.max(rest.unwrap_or_default());
    let reasoning = usage["completion_tokens_details"]["reasoning_tokens"].as_u64();
    Usage {
        input_tokens,
        output_tokens,
        cached_tokens: cached.into_iter().find_map(Value::as_u64).unwrap_or_default(),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        reasoning_tokens: reasoning.unwrap_or(output_tokens - written),
    }
}
