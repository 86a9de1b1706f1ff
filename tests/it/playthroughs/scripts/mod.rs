//! Cards that carry scripts.

mod files;
mod recorded;
mod state;
mod templates;

use super::*;
use crate::support::Answer;

const MVU: &str = "import 'https://example.invalid/MagVarUpdate/bundle.js';";

/// A card whose entries, given by title and text, are always sent.
fn card(entries: &[(&str, &str)], extensions: Value) -> Value {
    let entry = |(id, (title, text)): (usize, &(&str, &str))| {
        let enabled = !title.contains("[InitVar]") && !title.starts_with('_');
        json!({ "id": id, "comment": title, "content": text, "constant": true, "enabled": enabled, "insertion_order": id })
    };
    let book = json!({ "entries": entries.iter().enumerate().map(entry).collect::<Value>() });
    let data = json!({ "name": "Mira", "first_mes": "Welcome in.", "character_book": book, "extensions": extensions });
    json!({ "spec": "chara_card_v2", "spec_version": "2.0", "data": data })
}

fn helper(scripts: &[&str]) -> Value {
    let scripts =
        scripts.iter().enumerate().map(|(at, code)| json!({ "name": format!("script {at}"), "content": code }));
    json!({ "tavern_helper": { "scripts": scripts.collect::<Value>() } })
}

fn lighthouse() -> Value {
    let entries = [("[InitVar]", "oil: 10\nlamp: dark"), ("state", "{{get_message_variable::stat_data}}")];
    let mut extensions = helper(&[MVU]);
    let bar = "[{{get_message_variable::stat_data.oil}} {{get_message_variable::delta_data.oil}}]";
    extensions["regex_scripts"] = json!([
        { "findRegex": "/[^]*<StatusPlaceHolderImpl\\/>/", "replaceString": bar, "placement": [2], "markdownOnly": true }
    ]);
    card(&entries, extensions)
}

impl Game {
    /// Plays one turn, and returns how it went.
    async fn play(&self, server: &Server, message: &str, reply: &str) -> Value {
        server.model.script(Answer::text(reply));
        self.generate(server, "send", json!({ "text": message })).await
    }

    async fn state(&self, client: &Client) -> Value {
        client.get(&format!("{}/state", self.url)).await.ok()["state"].take()
    }

    async fn rewrite(&self, client: &Client, turn: &Value, change: Value) {
        client.patch(&format!("{}/messages/{}", self.url, text(&turn["reply"]["id"])), change).await.ok();
    }
}
