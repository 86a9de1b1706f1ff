//! What only some requests hold: tool calls, cache marks and a routing key.

mod tools;

use serde_json::{Value, json};
use tavernd::api::{ConnectionSettings, ModelProtocol};

use super::protocol::Chunk;
use super::reply::Reply;
use super::*;
use crate::prompt::{Message, Role, ToolCall};

fn roll(id: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: "roll".into(), arguments: arguments.into(), replay: None }
}

/// The messages that `service` is sent for a chat with a tool round in it.
fn sent_to(service: &str) -> Value {
    let said = |role, content: &str| Message { role, content: content.into(), ..Message::default() };
    let messages = vec![
        said(Role::User, "Roll."),
        Message { tool_calls: vec![roll("call:1", "{\"sides\":")], ..said(Role::Assistant, "") },
        said(Role::System, "Be fair."),
        Message { tool_call_id: Some("call:1".into()), ..said(Role::Tool, "4") },
        said(Role::User, " "),
        said(Role::Assistant, "Four."),
    ];
    let settings = ConnectionSettings { service: Some(service.into()), ..Default::default() };
    let connection = Connection::new("a", settings, None).unwrap();
    let call = Models::new(None, Duration::MAX).prepare(&connection, &Request { messages, ..Request::default() }, 0);
    serde_json::from_slice::<Value>(call.body()).unwrap()["messages"].take()
}

#[test]
fn chat_completions_replays_a_call_and_its_result() {
    let call =
        json!({ "id": "call:1", "type": "function", "function": { "name": "roll", "arguments": "{\"sides\":" } });
    let sent = sent_to("openai");
    assert_eq!(sent[1], json!({ "role": "assistant", "content": "", "tool_calls": [call] }));
    assert_eq!(sent[3], json!({ "role": "tool", "content": "4", "tool_call_id": "call:1" }));
    assert_eq!(sent_to("deepseek")[1]["reasoning_content"], "");
}

#[test]
fn an_emptied_message_gets_a_text_only_where_it_must() {
    for (service, content) in [("mistral", "…"), ("openai", "")] {
        let settings = ConnectionSettings { service: Some(service.into()), ..Default::default() };
        let request =
            Request { messages: vec![Message { role: Role::Assistant, ..Message::default() }], ..Request::default() };
        let call =
            Models::new(None, Duration::MAX).prepare(&Connection::new("a", settings, None).unwrap(), &request, 0);
        assert_eq!(serde_json::from_slice::<Value>(call.body()).unwrap()["messages"][0]["content"], content);
    }
    assert_eq!(sent_to("mistral")[1]["content"], "");
}

#[test]
fn messages_replays_them_as_blocks_and_ends_with_the_user() {
    let text = |text| json!({ "type": "text", "text": text });
    let result = json!({ "type": "tool_result", "tool_use_id": "call_1", "content": "4" });
    let expected = json!([
        { "role": "user", "content": [text("Roll.")] },
        { "role": "assistant", "content": [{ "type": "tool_use", "id": "call_1", "name": "roll", "input": {} }] },
        { "role": "user", "content": [result, text("Be fair.")] },
        { "role": "assistant", "content": [text("Four.")] },
        { "role": "user", "content": [text("[Continue]")] },
    ]);
    assert_eq!(sent_to("anthropic"), expected);
}

fn read(protocol: ModelProtocol, chunk: Value, reply: &mut Reply) {
    Chunk::parse(protocol, chunk.to_string().as_bytes()).unwrap().read(reply).unwrap();
}

#[test]
fn the_fragments_of_a_call_are_joined_in_both_protocols() {
    let mut reply = Reply::default();
    for fragment in [
        json!({ "index": 0, "id": "a", "function": { "name": "roll", "arguments": "{\"sides\"" } }),
        json!({ "index": 1, "id": "b", "function": { "name": "roll" } }),
        json!({ "index": 0, "id": null, "function": { "arguments": ":6}" } }),
    ] {
        read(
            ModelProtocol::ChatCompletions,
            json!({ "choices": [{ "delta": { "tool_calls": [fragment] } }] }),
            &mut reply,
        );
    }
    assert_eq!(reply.end().unwrap().tool_calls, [roll("a", "{\"sides\":6}"), roll("b", "{}")]);

    let mut reply = Reply::default();
    let block = json!({ "type": "tool_use", "id": "a", "name": "roll", "input": {} });
    read(
        ModelProtocol::Messages,
        json!({ "type": "content_block_start", "index": 1, "content_block": block }),
        &mut reply,
    );
    for part in ["{\"sides\"", ":6}"] {
        let delta = json!({ "type": "input_json_delta", "partial_json": part });
        read(ModelProtocol::Messages, json!({ "type": "content_block_delta", "index": 1, "delta": delta }), &mut reply);
    }
    assert_eq!(reply.end().unwrap().tool_calls, [roll("a", "{\"sides\":6}")]);
}

/// The call for a chat whose first `stable` messages of five are expected again.
fn cached(service: &str, model: &str, stable: usize) -> Value {
    let chat =
        [(Role::System, "Card"), (Role::User, "A"), (Role::Assistant, "B"), (Role::System, "Note"), (Role::User, "C")];
    let messages = chat.map(|(role, content)| Message { role, content: content.into(), ..Message::default() }).into();
    let request = Request { messages, stable, routing_key: Some("chat-1".into()), ..Request::default() };
    let (service, model, url) = (Some(service.into()), Some(model.into()), Some("http://localhost".into()));
    let connection = Connection::new("a", ConnectionSettings { service, model, url, ..Default::default() }, None);
    serde_json::from_slice(Models::new(None, Duration::MAX).prepare(&connection.unwrap(), &request, 0).body()).unwrap()
}

/// The texts of the blocks that have `mark`.
fn marked<'a>(body: &'a Value, mark: &str) -> Vec<&'a str> {
    let contents = body["messages"].as_array().unwrap().iter().map(|message| &message["content"]);
    let blocks = [&body["system"]].into_iter().chain(contents).filter_map(Value::as_array).flatten();
    blocks.filter(|block| block[mark].is_object()).map(|block| block["text"].as_str().unwrap()).collect()
}

#[test]
fn a_cache_mark_follows_nothing_that_may_change() {
    for (service, model, stable, mark, texts) in [
        ("anthropic", "claude-sonnet-5", 3, "cache_control", &["Card", "B"][..]),
        // The note shares its block with the new message.
        ("anthropic", "claude-haiku-4-5", 4, "cache_control", &["Card", "B"]),
        ("anthropic", "claude-sonnet-5", 1, "cache_control", &["Card"]),
        ("anthropic", "claude-sonnet-5", 0, "cache_control", &[]),
        ("openrouter", "anthropic/claude-sonnet-5", 4, "cache_control", &["Card", "Note"]),
        ("openrouter", "deepseek/deepseek-v4-flash", 4, "cache_control", &[]),
        ("openai", "gpt-6-sol", 99, "prompt_cache_breakpoint", &["Card", "C"]),
        ("openai", "gpt-5.5", 3, "prompt_cache_breakpoint", &[]),
    ] {
        assert_eq!(marked(&cached(service, model, stable), mark), texts, "{model} {stable}");
    }
}

#[test]
fn the_routing_key_goes_only_where_it_is_known() {
    let key = crate::text::sha256("chat-1");
    for (service, member) in
        [("openai", "prompt_cache_key"), ("mistral", "prompt_cache_key"), ("openrouter", "session_id")]
    {
        assert_eq!(cached(service, "m", 3)[member], key, "{service}");
    }
    for service in ["custom", "gemini", "groq", "deepseek", "vllm"] {
        let body = cached(service, "anthropic/claude-sonnet-5", 3).to_string();
        assert!(!body.contains(&key) && !body.contains("cache"), "{body}");
    }
}

#[tokio::test]
async fn xai_gets_the_routing_key_as_a_header() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = Some(format!("http://{}", listener.local_addr().unwrap()));
    let echo = async |headers: axum::http::HeaderMap| {
        json!({ "choices": [{ "message": { "content": headers["x-grok-conv-id"].to_str().unwrap() } }] }).to_string()
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(echo)).into_future());
    let settings = ConnectionSettings { service: Some("xai".into()), url, ..Default::default() };
    let request = Request { routing_key: Some("chat\n1".into()), ..Request::default() };
    let call =
        Models::new(None, Duration::from_secs(60)).prepare(&Connection::new("a", settings, None).unwrap(), &request, 0);
    let piece = futures_util::StreamExt::next(&mut call.attempt()).await;
    assert!(matches!(&piece, Some(Ok(Piece::Text(text))) if *text == crate::text::sha256("chat\n1")), "{piece:?}");
}
