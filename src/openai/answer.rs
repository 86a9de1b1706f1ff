//! A reply as one completion, or as a stream of chunks.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tavernd::api::Usage;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::CHAT_HEADER;
use super::play::{Event, Reply};
use crate::error::Error;
use crate::model::Finish;
use crate::prompt::ToolCall;
use crate::{clock, ids};

/// The longest silence of a stream. LiveKit gives up after five seconds.
const SILENCE: Duration = Duration::from_secs(2);

pub struct Form {
    pub is_streamed: bool,
    with_usage: bool,
    id: String,
    created: i64,
    model: String,
    /// What the stream has said so far.
    text: String,
    reasoning: String,
}

impl Form {
    pub fn new(model: String, is_streamed: bool, with_usage: bool) -> Self {
        let (id, created) = (format!("chatcmpl-{}", ids::uuid()), clock::now() / 1000);
        Self { is_streamed, with_usage, id, created, model, text: String::new(), reasoning: String::new() }
    }

    /// A stream holds back its status for a moment, so that an early failure is an HTTP error.
    pub async fn answer(mut self, mut events: UnboundedReceiver<Event>) -> Response {
        let mut chat = None;
        let news = async {
            loop {
                match events.recv().await {
                    Some(Event::Chat(id)) => chat = Some((CHAT_HEADER, id)),
                    Some(event) => return event,
                    None => return Event::End(Err(Error::internal("a completion panicked").into())),
                }
            }
        };
        let first = if self.is_streamed { tokio::time::timeout(SILENCE, news).await.ok() } else { Some(news.await) };
        let body = match first {
            Some(Event::End(Err(refusal))) => refusal.into_response(),
            Some(Event::End(Ok(reply))) if !self.is_streamed => Json(self.whole(reply)).into_response(),
            first => {
                let opening = self.chunk(json!({ "role": "assistant", "content": "" }), None);
                let events = stream::iter(first).chain(UnboundedReceiverStream::new(events));
                let lines =
                    stream::iter([opening]).chain(events.flat_map(move |event| stream::iter(self.lines(event))));
                let lines = lines.map(|line| Ok::<_, Infallible>(sse::Event::default().data(line)));
                let stream = Sse::new(lines).keep_alive(KeepAlive::new().interval(SILENCE));
                ([("x-accel-buffering", "no")], stream).into_response()
            }
        };
        (AppendHeaders(chat), body).into_response()
    }

    fn whole(&self, Reply { text, reasoning, calls, finish, usage }: Reply) -> Value {
        let content = Some(text).filter(|text| !text.is_empty() || calls.is_empty());
        let mut message = json!({ "role": "assistant", "content": content, "refusal": null });
        if !reasoning.is_empty() {
            message["reasoning_content"] = reasoning.into();
        }
        if !calls.is_empty() {
            message["tool_calls"] = calls.iter().map(call).collect();
        }
        let choice = json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": reason(finish) });
        self.object("chat.completion", vec![choice], usage)
    }

    /// The `data` of each event that tells of this.
    fn lines(&mut self, event: Event) -> Vec<String> {
        let Reply { text, reasoning, calls, finish, usage } = match event {
            Event::Chat(_) => return Vec::new(),
            Event::Reasoning(more) => {
                self.reasoning += &more;
                return vec![self.chunk(json!({ "reasoning_content": more }), None)];
            }
            Event::Text(more) => {
                self.text += &more;
                return vec![self.chunk(json!({ "content": more }), None)];
            }
            Event::End(Err(refusal)) => return vec![refusal.json().to_string()],
            Event::End(Ok(reply)) => reply,
        };
        let reasoning = reasoning.strip_prefix(&self.reasoning).unwrap_or_default();
        // Only the end of a reply may have shown that its start, which has gone out as text, was reasoning.
        let overlap = (0..=text.len()).rfind(|end| text.get(..*end).is_some_and(|start| self.text.ends_with(start)));
        let text = &text[overlap.unwrap_or_default()..];
        let rests =
            [("reasoning_content", reasoning), ("content", text)].into_iter().filter(|(_, rest)| !rest.is_empty());
        let calls = calls.iter().map(call).enumerate().map(|(index, mut call)| {
            call["index"] = index.into();
            json!({ "tool_calls": [call] })
        });
        let deltas = rests.map(|(key, rest)| json!({ key: rest })).chain(calls);
        let mut lines: Vec<_> = deltas.map(|delta| self.chunk(delta, None)).collect();
        lines.push(self.chunk(json!({}), Some(reason(finish))));
        if self.with_usage && usage.is_some() {
            lines.push(self.object("chat.completion.chunk", Vec::new(), usage).to_string());
        }
        lines.push("[DONE]".to_owned());
        lines
    }

    fn chunk(&self, delta: Value, finish: Option<&str>) -> String {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
        self.object("chat.completion.chunk", vec![choice], None).to_string()
    }

    fn object(&self, kind: &str, choices: Vec<Value>, usage: Option<Usage>) -> Value {
        let Self { id, created, model, .. } = self;
        let mut object = json!({ "id": id, "object": kind, "created": created, "model": model, "choices": choices });
        if let Some(Usage { input_tokens, output_tokens, cached_tokens, reasoning_tokens, .. }) = usage {
            object["usage"] = json!({
                "prompt_tokens": input_tokens,
                "completion_tokens": output_tokens,
                "total_tokens": input_tokens.saturating_add(output_tokens),
                "prompt_tokens_details": { "cached_tokens": cached_tokens },
                "completion_tokens_details": { "reasoning_tokens": reasoning_tokens },
            });
        }
        object
    }
}

fn call(ToolCall { id, name, arguments, .. }: &ToolCall) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}

fn reason(finish: Finish) -> &'static str {
    match finish {
        Finish::Stop => "stop",
        Finish::Length => "length",
        Finish::ToolCalls => "tool_calls",
        Finish::ContentFilter => "content_filter",
    }
}
