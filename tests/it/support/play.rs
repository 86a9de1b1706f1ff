//! The steps that most tests take on the way to their subject, over the legacy JSON API.

use serde_json::{Value, json};

use super::model::text_of;
use super::{Client, wait_for};

impl Client {
    /// Opens a session in the bound workspace and returns its id.
    pub async fn new_session(&self) -> String {
        self.post("/v2/sessions", json!({})).await.string("/sessionId")
    }

    /// Imports a JSON card and returns its id.
    pub async fn import_card(&self, card: Value) -> String {
        self.post("/v1/characters/import?filename=card.json", card).await.string("/character/id")
    }

    /// Imports a preset and returns its id.
    pub async fn import_preset(&self, name: &str, preset: Value) -> String {
        self.post("/v1/import", json!({ "name": name, "content": preset.to_string() })).await.string("/preset/id")
    }

    /// Imports a world book and returns its id.
    pub async fn import_book(&self, name: &str, book: Value) -> String {
        self.post(&format!("/v1/world-books/import?filename={name}.json"), book).await.string("/worldBook/id")
    }

    pub async fn select_character(&self, session: &str, card: &str) {
        self.post("/v1/character-selection", json!({ "sessionId": session, "characterCardId": card })).await.ok();
    }

    pub async fn select_preset(&self, session: &str, preset: &str) {
        self.post("/v1/select", json!({ "sessionId": session, "id": preset })).await.ok();
    }

    /// Sends a user message and returns as soon as it is accepted.
    pub async fn send(&self, session: &str, text: &str) {
        self.post(&format!("/v2/sessions/{session}/user-message"), json!({ "text": text })).await.ok();
    }

    /// Plays one turn in an idle session and returns the reply's text.
    pub async fn say(&self, session: &str, text: &str) -> String {
        let messages = self.turn(session, text).await;
        let last = messages.last().unwrap();
        assert_eq!(last["role"], "assistant", "the turn ended without a reply");
        text_of(last)
    }

    /// Plays one turn in an idle session to its end, good or bad, and returns all the messages.
    pub async fn turn(&self, session: &str, text: &str) -> Vec<Value> {
        let before = self.messages(session).await.len();
        self.send(session, text).await;
        self.settled(session, before + 1).await
    }

    /// The session's messages, once it has at least `count` and no turn is open.
    pub async fn settled(&self, session: &str, count: usize) -> Vec<Value> {
        wait_for("the turn to end", async || {
            let (messages, open) = self.history(session).await;
            (!open && messages.len() >= count).then_some(messages)
        })
        .await
    }

    pub async fn messages(&self, session: &str) -> Vec<Value> {
        self.history(session).await.0
    }

    /// The session's messages as `role: text`.
    pub async fn transcript(&self, session: &str) -> Vec<String> {
        let line = |message: &Value| format!("{}: {}", message["role"].as_str().unwrap(), text_of(message));
        self.messages(session).await.iter().map(line).collect()
    }

    async fn history(&self, session: &str) -> (Vec<Value>, bool) {
        let mut body = self.get(&format!("/v2/sessions/{session}/messages")).await.ok();
        (serde_json::from_value(body["messages"].take()).unwrap(), body["incompleteTurn"].as_bool().unwrap())
    }
}
