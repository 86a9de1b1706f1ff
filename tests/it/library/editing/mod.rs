//! The editors' RPCs: what they write reaches the model, and what they do not know stays.

mod books;
mod cards;
mod presets;
mod scripts;

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::model::ModelRequest;

const API: &str = "/tavernd/v1";

async fn start_chat(server: &Server, choice: Value) -> String {
    format!(
        "{API}/playthroughs/{}",
        server.post(&format!("{API}/playthroughs"), choice).await.string("/playthrough/id")
    )
}

async fn request_for(server: &Server, chat: &str, text: &str) -> ModelRequest {
    server.post(&format!("{chat}/send"), json!({ "text": text, "wait": true })).await.ok();
    server.model.last_request()
}

async fn new_card(server: &Server, fields: Value) -> String {
    server.post(&format!("{API}/characters"), fields).await.string("/card/summary/id")
}

async fn file(server: &Server, route: &str) -> Value {
    serde_json::from_slice(&server.get(route).await.success().bytes).unwrap()
}
