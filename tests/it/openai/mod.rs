//! Characters as models, called as OpenAI's clients call them.

mod chats;
mod protocol;
mod requests;
mod strangers;
mod streams;

use serde_json::{Value, json};

use crate::support::model::text_of;
use crate::support::{Answer, Reply, Request, Server, column, list, text};

const PLAYTHROUGHS: &str = "/tavernd/v1/playthroughs";

/// Long enough to tell one chat from another.
const STORY: [&str; 8] = [
    "Which ferry goes to the lighthouse?",
    "The green one, if the tide allows it.",
    "And when does the tide allow it?",
    "Twice a day, and never on time.",
    "Then I shall wait on the pier.",
    "Mind the gulls, they take tolls.",
    "What do the gulls want of me?",
    "Bread, buttons, and your patience.",
];

async fn with_odo(server: Server) -> Server {
    let data = json!({ "name": "Odo", "description": "A ferryman.", "first_mes": "All aboard." });
    server.import_card(json!({ "spec": "chara_card_v2", "spec_version": "2.0", "data": data })).await;
    server
}

async fn start() -> Server {
    with_odo(Server::start().await).await
}

/// The user and Odo take turns.
fn body(texts: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    let messages: Vec<_> = roles.zip(texts).map(|(role, text)| json!({ "role": role, "content": text })).collect();
    json!({ "model": "Odo", "messages": messages })
}

fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

fn post(server: &Server, body: &Value) -> Request {
    Request::new(server.client(), "POST", "/v1/chat/completions").without_header("origin").json(body)
}

fn content(reply: &Reply) -> String {
    text(&reply.json["choices"][0]["message"]["content"])
}

/// Has the model answer the request so, and returns the id of its chat.
async fn answered(server: &Server, request: Request, reply: &str) -> String {
    server.model.script(Answer::text(reply));
    let answer = request.send().await.success();
    assert_eq!(content(&answer), reply);
    answer.header("x-tavernd-chat").unwrap().to_owned()
}

async fn say(server: &Server, history: &[&str], reply: &str) -> String {
    answered(server, post(server, &body(history)), reply).await
}

/// Plays a story turn by turn, and returns the id of its one chat.
async fn play(server: &Server, story: &[&str]) -> String {
    let chat = say(server, &story[..1], story[1]).await;
    for end in (3..story.len()).step_by(2) {
        assert_eq!(say(server, &story[..end], story[end]).await, chat);
    }
    chat
}

/// The history that the model was last sent.
fn seen(server: &Server) -> Vec<String> {
    server.model.last_request().messages().iter().filter(|message| message["role"] != "system").map(text_of).collect()
}

async fn story(server: &Server, chat: &str) -> Value {
    server.get(&format!("{PLAYTHROUGHS}/{chat}")).await.ok()
}

async fn shown(server: &Server, chat: &str) -> Vec<String> {
    list(&story(server, chat).await["turns"]).iter().flat_map(|turn| column(&turn["messages"], "text")).collect()
}

/// How many variants could stand at each turn.
async fn alternatives(server: &Server, chat: &str) -> Vec<usize> {
    list(&story(server, chat).await["turns"]).iter().map(|turn| list(&turn["alternatives"]).len()).collect()
}

async fn chat_count(server: &Server) -> u64 {
    server.get(PLAYTHROUGHS).await.ok()["total"].as_u64().unwrap()
}
