//! What the library does to a turn, and a turn to the library.

use serde_json::{Value, json};

use super::card;
use crate::support::Server;

fn script(from: &str, to: &str) -> Value {
    json!({ "findRegex": format!("/{from}/g"), "replaceString": to, "placement": [1] })
}

#[tokio::test]
async fn a_script_saved_by_a_legacy_client_stays_out_of_the_prompt() {
    let mut server = Server::with_workspace().await;
    let (imported, added) = (script("oar", "paddle"), script("boat", "ferry"));
    let id = server.import_card(card(json!({ "name": "Odo", "extensions": { "regex_scripts": [imported] } }))).await;
    let session = server.new_session().await;
    server.select_character(&session, &id).await;
    let path = format!("/v1/characters/{id}/regex-scripts");

    server.put(&path, json!({ "regexScripts": [added, imported] })).await.ok();
    server.restart().await;
    assert_eq!(server.say(&session, "boat and oar").await, "echo: boat and paddle");
    assert_eq!(server.get(&path).await.ok()["regexScripts"], json!([added, imported]));

    server.put(&path, json!({ "regexScripts": [added, imported], "asImported": true })).await.ok();
    assert_eq!(server.say(&session, "boat and oar").await, "echo: ferry and paddle");
}

#[tokio::test]
async fn global_books_scripts_and_variables_reach_every_session() {
    let server = Server::with_workspace().await;
    let entry = json!({ "uid": 0, "key": ["ferry"], "content": "The tide is {{getglobalvar::tide}}." });
    let book = server.import_book("River", json!({ "entries": { "0": entry } })).await;
    server.put("/tavernd/v1/global/world-books", json!({ "worldBookIds": [book] })).await.ok();
    server.put("/tavernd/v1/global/regex-scripts", json!({ "regexScripts": [script("boat", "ferry")] })).await.ok();
    server.put("/tavernd/v1/global/variables", json!({ "variables": { "tide": "high" } })).await.ok();

    let session = server.new_session().await;
    assert_eq!(server.say(&session, "a boat").await, "echo: a ferry");
    assert!(server.model.last_request().prompt().contains("The tide is high."));
}

#[tokio::test]
async fn a_configuration_waits_for_the_open_turn() {
    let server = Server::with_workspace().await;
    let session = server.new_session().await;
    let body = json!({ "targetSessionId": session, "source": { "mode": "current", "sessionId": "blank" } });
    let reply = server.model.feed();
    server.send(&session, "Hello.").await;
    server.model.request(0).await;
    server.post("/v1/session-configurations/apply", body.clone()).await.refused(409, "CHARACTER_AGENT_RUNNING");

    reply.text("Hello yourself.");
    reply.finish();
    server.settled(&session, 2).await;
    server.post("/v1/session-configurations/apply", body).await.ok();
}
