//! Streamed answers.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::*;
use crate::support::model::{delta_frame, end_frames, text_frame};
use crate::support::{in_time, wait_until};

fn streamed(history: &[&str]) -> Value {
    with(body(history), json!({ "stream": true, "stream_options": { "include_usage": true } }))
}

fn data(reply: &Reply) -> Vec<Value> {
    let parse = |data: &str| serde_json::from_str(data).unwrap_or_else(|_| data.into());
    reply.text().lines().filter_map(|line| line.strip_prefix("data: ")).map(parse).collect()
}

fn joined(chunks: &[Value], member: &str) -> String {
    chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"][member].as_str()).collect()
}

#[tokio::test]
async fn a_stream_has_a_role_reasoning_text_a_finish_and_usage_and_stops_where_the_user_would_speak() {
    let server = start().await;
    let frames = [delta_frame(json!({ "reasoning_content": "Hm." })), text_frame("Ho"), text_frame(".\nUser: Hi")];
    server.model.script(Answer::frames(frames.into_iter().chain([end_frames("stop")])));
    let reply = post(&server, &streamed(&["Hi"])).send().await.success();
    let chunks = data(&reply);
    let [first, .., last, usage, done] = &chunks[..] else { panic!("{chunks:?}") };
    assert_eq!(
        (&first["object"], &first["choices"][0]["delta"]["role"]),
        (&json!("chat.completion.chunk"), &json!("assistant"))
    );
    assert_eq!([joined(&chunks, "reasoning_content"), joined(&chunks, "content")], ["Hm.", "Ho."]);
    assert_eq!((&last["choices"][0]["finish_reason"], &usage["usage"]["total_tokens"]), (&json!("stop"), &json!(18)));
    assert_eq!(done, "[DONE]");
    let chat = say(&server, &["Hi", "<think>Hm.</think>\nHo.", "So?"], "So.").await;
    assert_eq!(
        (reply.header("x-tavernd-chat"), seen(&server)),
        (Some(&*chat), ["Hi", "Ho.", "So?"].map(String::from).into())
    );
}

#[tokio::test]
async fn closing_the_stream_cancels_and_what_was_heard_is_what_the_model_sees() {
    let server = start().await;
    let feed = server.model.feed();
    feed.text("Once upon a tide");
    let mut events = post(&server, &streamed(&["Hi"])).events().await;
    while events.next().await.data["choices"][0]["delta"]["content"] != "Once upon a tide" {}
    drop(events);
    let chat = say(&server, &["Hi", "Once upon...", "Stop."], "Yes.").await;
    feed.hung_up().await;
    assert_eq!(seen(&server), ["Hi", "Once upon...", "Stop."]);
    assert_eq!(story(&server, &chat).await["turns"][0]["end"]["reason"], "aborted");
}

#[tokio::test]
async fn a_stream_stays_alive_while_the_model_is_silent() {
    let server = start().await;
    let (feed, body) = (server.model.feed(), streamed(&["Hi"]).to_string());
    let mut socket = TcpStream::connect(server.address).await.unwrap();
    let head =
        format!("POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n", body.len());
    socket.write_all((head + &body).as_bytes()).await.unwrap();
    let mut lines = BufReader::new(socket).lines();
    while !in_time("a comment", lines.next_line()).await.unwrap().unwrap().starts_with(':') {}
    drop(lines);
    feed.hung_up().await;
}

#[tokio::test]
async fn a_reply_that_breaks_off_is_an_error_and_is_never_told_twice() {
    let server = start().await;
    let feed = server.model.feed();
    server.model.script(Answer::stalling_after("Twice upon"));
    feed.text("Once upon");
    let mut events = post(&server, &streamed(&["Hi"])).events().await;
    while events.next().await.data["choices"][0]["delta"]["content"] != "Once upon" {}
    drop(feed);
    assert_eq!(events.next().await.data["error"]["code"], "model_service_failed");
    assert!(events.try_next().await.is_none());
    let chat = server.get(PLAYTHROUGHS).await.string("/playthroughs/0/id");
    wait_until("the turn to end", async || story(&server, &chat).await["unfinished"]["running"] != true).await;
}
