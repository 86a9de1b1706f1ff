//! What DSH does to a log in memory as it reads it. Timelines name the seqs that result, so these do the same.

use std::collections::HashMap;

use serde_json::json;

use super::{Event, Log, MIGRATION_MARK, VERSION};
use crate::formats::{Json, Object, Value};
use crate::text;

impl Log {
    /// Ends a turn that a crash left open, answering its tool calls. Says whether there was one.
    pub fn close_open_turn(&mut self) -> bool {
        let last_of = |kind| self.events.iter().rposition(|event| event.kind == kind);
        let Some(start) = last_of("turn/start").filter(|start| Some(*start) > last_of("turn/end")) else {
            return false;
        };
        let is_in_step = last_of("step/start") > last_of("step/end");
        let turn = self.events[start].integer(&["data", "turn"]);

        let blocks = self.events[start..].iter().filter_map(|event| event.message()?.get("content"));
        let ids = |key| blocks.clone().flat_map(Value::items).filter_map(move |block| block.text_at(&[key]));
        let unanswered = ids("id").filter(|call| ids("toolCallId").all(|answered| answered != *call));
        let mut closing: Vec<_> =
            unanswered.map(|call| ("tool/result", json!({ "message": lost_result(&call) }))).collect();
        closing.extend(is_in_step.then(|| ("step/end", json!({ "turn": turn }))));
        closing.push(("turn/end", json!({ "turn": turn, "reason": { "kind": "interrupted" } })));

        let &Event { seq, time, .. } = &self.events[self.events.len() - 1];
        self.events.extend(closing.into_iter().zip(seq + 1..).map(|((kind, data), seq)| made(seq, time, kind, &data)));
        true
    }

    /// An older log with the seqs of version 3: streamed pieces take none, and each change of the system prompt takes one.
    pub fn converted(&self) -> Self {
        let (mut events, mut seqs) = (Vec::new(), HashMap::new());
        let (mut prompt, mut is_streaming) = (None, false);
        for event in &self.events {
            let mut insert = |kind, data| events.push(made(events.len() as i64, event.time, kind, &data));
            is_streaming = (is_streaming || event.after_chunks) && event.kind != "assistant/message";
            if is_streaming && ["llm/retry", "step/end"].contains(&event.kind.as_str()) {
                is_streaming = false;
                insert("assistant/attempt", json!({}));
            }
            let sent = event.text(&["data", "header", "system"]).unwrap_or_default();
            if event.kind == "request/header" && prompt.replace(sent.clone()).is_none_or(|before| before != sent) {
                insert("system/message", self.system_message(event));
            }
            seqs.insert(event.seq, events.len() as i64);
            events.push(renumbered(event, &seqs));
            if event.kind == "step/start" && prompt.is_none() {
                prompt = Some(String::new());
                events.push(made(events.len() as i64, event.time, "system/message", &self.system_message(event)));
            }
        }
        Self { header: super::Header { version: VERSION, ..self.header.clone() }, events, ..*self }
    }

    /// It only holds a place: the prompt stays in the request's header, and is never sent again.
    fn system_message(&self, cause: &Event) -> serde_json::Value {
        let digest =
            text::sha256(json!(["session-format-v2-to-v3", self.header.id, cause.seq, cause.kind]).to_string());
        json!({ "message": { "id": format!("{MIGRATION_MARK}{digest}"), "role": "system", "content": [] } })
    }
}

fn renumbered(event: &Event, seqs: &HashMap<i64, i64>) -> Event {
    let (seq, mut line) = (seqs[&event.seq], Object::open(event.json.value()));
    line.set("seq", seq);
    if let Some((first, last)) = event.replaces().and_then(|(first, last)| seqs.get(&first).zip(seqs.get(&last))) {
        line.set("surfaceOp", &json!({ "op": "replace", "startSeq": first, "endSeq": last }));
    }
    Event { seq, json: line.into(), kind: event.kind.clone(), ..*event }
}

fn lost_result(call: &str) -> serde_json::Value {
    let text = json!({ "type": "text", "text": "The outcome of this call is unknown." });
    json!({
        "id": format!("interrupted-{call}"),
        "role": "user",
        "source": { "kind": "tool", "callId": call },
        "content": [{ "type": "tool-result", "toolCallId": call, "content": [text], "isError": true }],
    })
}

fn made(seq: i64, time: i64, kind: &str, data: &serde_json::Value) -> Event {
    let json = Json::from(&json!({ "type": kind, "seq": seq, "time": time, "data": data }));
    Event { seq, time, kind: kind.to_owned(), json, after_chunks: false }
}
