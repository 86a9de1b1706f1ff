//! Offering tools, and what each vendor gets back with its calls.

use super::*;
use crate::model::reply::Expected;
use crate::prompt::{Tool, ToolChoice, Tools};

fn connection(id: &str, service: &str, extra_body: Value) -> Connection {
    let settings = ConnectionSettings { service: Some(service.into()), ..Default::default() };
    let extra_body = extra_body.as_object().cloned().unwrap_or_default();
    Connection { extra_body, ..Connection::new(id, settings, None).unwrap() }
}

fn said(role: Role, content: &str) -> Message {
    Message { role, content: content.into(), ..Message::default() }
}

fn offering(choice: ToolChoice, one_at_a_time: bool) -> Request {
    let offered = vec![Tool { name: "roll".into(), description: Some("A die.".into()), ..Tool::default() }];
    let messages = vec![said(Role::Assistant, "Hello."), said(Role::User, "Roll.")];
    Request { messages, tools: Tools { offered, choice, one_at_a_time }, ..Request::default() }
}

fn body(connection: &Connection, request: &Request) -> Value {
    serde_json::from_slice(Models::new(None, Duration::MAX).prepare(connection, request, 0).body()).unwrap()
}

/// The request that follows once `connection` has answered with these chunks, and each call has failed.
fn next_step(connection: &Connection, chunks: &[Value]) -> Request {
    let mut request = offering(ToolChoice::Auto, false);
    let mut reply = Reply::new(&Expected::new(connection, &request));
    chunks.iter().for_each(|chunk| read(connection.protocol, chunk.clone(), &mut reply));
    let ending = reply.end().unwrap();
    assert_eq!(ending.finish, Finish::ToolCalls);
    request.messages.push(Message { tool_calls: ending.tool_calls.clone(), ..said(Role::Assistant, "") });
    let result = |call: ToolCall| Message { tool_call_id: Some(call.id), tool_failed: true, ..said(Role::Tool, "No.") };
    request.messages.extend(ending.tool_calls.into_iter().map(result));
    request
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

#[test]
fn tools_and_the_choice_among_them_are_spelt_for_each_protocol() {
    let (openai, anthropic) = (connection("a", "openai", json!({})), connection("a", "anthropic", json!({})));
    let plain = offering(ToolChoice::Auto, false);
    let function = json!({ "name": "roll", "description": "A die." });
    assert_eq!(body(&openai, &plain)["tools"], json!([{ "type": "function", "function": function }]));
    assert_eq!(
        body(&anthropic, &plain)["tools"],
        json!([{ "name": "roll", "description": "A die.", "input_schema": { "type": "object" } }])
    );
    for (choice, chat, messages) in [
        (ToolChoice::Auto, json!(null), json!({ "type": "auto", "disable_parallel_tool_use": true })),
        (ToolChoice::None, json!("none"), json!({ "type": "none" })),
        (ToolChoice::Required, json!("required"), json!({ "type": "any", "disable_parallel_tool_use": true })),
        (
            ToolChoice::Named("roll".into()),
            json!({ "type": "function", "function": { "name": "roll" } }),
            json!({ "type": "tool", "name": "roll", "disable_parallel_tool_use": true }),
        ),
    ] {
        let mut request = offering(choice, true);
        assert_eq!(body(&openai, &request)["tool_choice"], chat);
        assert_eq!(body(&openai, &request)["parallel_tool_calls"], false);
        assert_eq!(body(&anthropic, &request)["tool_choice"], messages);
        request.tools.offered.clear();
        assert!([&openai, &anthropic].iter().all(|to| !body(to, &request).to_string().contains("tool")));
    }
}

#[test]
fn gemini_gets_its_signature_back_and_nobody_else_does() {
    let gemini = connection("a", "gemini", json!({}));
    let signed = |signature| json!({ "google": { "thought_signature": signature } });
    let call =
        |id, arguments| json!({ "id": id, "type": "function", "function": { "name": "roll", "arguments": arguments } });
    let chunks = [call("x", "{\"x\":1}"), json!({ "extra_content": signed("S") }), call("y", "")];
    let mut chunks = Vec::from(chunks.map(|part| delta(json!({ "tool_calls": [part] }))));
    chunks.push(json!({ "choices": [{ "finish_reason": "stop" }] }));
    let request = next_step(&gemini, &chunks);

    let calls = |to: &Connection| body(to, &request)["messages"][2]["tool_calls"].take();
    assert_eq!(calls(&connection("a", "openai", json!({}))), json!([call("x", "{\"x\":1}"), call("y", "{}")]));
    assert_eq!(calls(&gemini)[0]["extra_content"], signed("S"));
    assert_eq!(calls(&gemini)[1], call("y", "{}"));
    let other = connection("b", "gemini", json!({}));
    assert_eq!(calls(&other)[0]["extra_content"], signed("skip_thought_signature_validator"));
}

#[test]
fn calls_are_told_apart_by_id_or_else_by_index_and_each_gets_an_id() {
    let part =
        |index, id| delta(json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": "roll" } }] }));
    for parts in [[(0, "x"), (0, "y")], [(0, "x"), (1, "x")], [(0, ""), (1, "")]] {
        let request = next_step(&connection("a", "openai", json!({})), &parts.map(|(index, id)| part(index, id)));
        let [first, second] = &request.messages[2].tool_calls[..] else { panic!("{parts:?}") };
        assert!(!first.id.is_empty() && !second.id.is_empty() && first.id != second.id, "{parts:?}");
    }
}

#[test]
fn deepseek_gets_the_reasoning_of_its_calls_back() {
    let deepseek = connection("a", "deepseek", json!({}));
    let call = json!({ "index": 0, "id": "x", "function": { "name": "roll" } });
    let request = next_step(&deepseek, &[delta(json!({ "reasoning_content": "Hm.", "tool_calls": [call] }))]);
    let reasoning =
        |to: &Connection| [0, 1, 2].map(|at| body(to, &request)["messages"][at]["reasoning_content"].take());
    assert_eq!(reasoning(&deepseek), [json!(""), json!(null), json!("Hm.")]);
    assert_eq!(reasoning(&connection("b", "deepseek", json!({})))[2], "");
    assert_eq!(reasoning(&connection("a", "groq", json!({})))[2], json!(null));
}

#[test]
fn signed_thinking_goes_back_with_its_own_prompt_and_otherwise_thinking_is_off() {
    let anthropic = connection("a", "anthropic", json!({ "thinking": { "type": "enabled", "budget_tokens": 1024 } }));
    let blocks = json!([
        { "type": "thinking", "thinking": "Hm.", "signature": "S" },
        { "type": "redacted_thinking", "data": "D" },
        { "type": "tool_use", "id": "x", "name": "roll", "input": {} },
    ]);
    let start = |index, block: &Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let more = |delta| json!({ "type": "content_block_delta", "index": 0, "delta": delta });
    let streamed = [
        start(0, &json!({ "type": "thinking", "thinking": "", "signature": "" })),
        more(json!({ "type": "thinking_delta", "thinking": "Hm." })),
        more(json!({ "type": "signature_delta", "signature": "S" })),
        start(1, &blocks[1]),
        start(2, &blocks[2]),
    ];
    let mut request = next_step(&anthropic, &streamed);
    assert_eq!(request, next_step(&anthropic, &[json!({ "type": "message", "content": blocks })]));
    let sent = body(&anthropic, &request);
    assert_eq!((&sent["messages"][3]["content"], &sent["thinking"]["type"]), (&blocks, &json!("enabled")));
    let result = json!({ "type": "tool_result", "tool_use_id": "x", "content": "No.", "is_error": true });
    assert_eq!(sent["messages"][4]["content"], json!([result]));

    request.messages[0].content.push('!');
    let sent = body(&anthropic, &request);
    assert_eq!((&sent["messages"][3]["content"], &sent["thinking"]), (&json!([blocks[2]]), &json!(null)));
    assert_eq!(body(&anthropic, &offering(ToolChoice::Required, false))["thinking"], json!(null));
}
