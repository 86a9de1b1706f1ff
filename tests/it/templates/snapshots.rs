//! The bytes that went to the model.

use super::*;
use crate::support::Answer;

const KEY: &str = "sk-only-the-service-may-see-this";

#[tokio::test]
async fn every_attempt_is_kept_byte_for_byte_and_without_the_key() {
    let server = Server::setup().env("TAVERND_API_KEY", KEY).start().await;
    server.bind_workspace().await.ok();
    let (session, _) = server.session_with(preset("规则 \"1.10\"")).await;
    assert_eq!(server.snapshot(&session).await, Value::Null);
    server.model.script(Answer::json(503, json!({ "error": { "message": KEY } })).header("retry-after", "0"));
    server.say(&session, "hi").await;

    let newest = server.snapshot(&session).await;
    let choices = newest["choices"].as_array().unwrap();
    let told = choices.iter().map(|choice| json!([choice["requestNo"], choice["attempt"], choice["status"]]));
    assert_eq!(Value::from_iter(told), json!([[1, 1, "HTTP 503"], [1, 2, "HTTP 200"]]));
    for (choice, request) in choices.iter().zip(server.model.requests()) {
        let answer = server.act("request-snapshot", json!({ "sessionId": session, "snapshotId": choice["id"] })).await;
        assert!(!answer.text().contains(KEY));
        assert_eq!(answer.string("/snapshot/raw").as_bytes(), request.bytes);
    }
    assert_eq!((&newest["source"], &newest["protocol"]), (&json!("wire"), &json!("chat-completions")));
    let said = json!({ "role": "user", "content": [{ "type": "text", "text": "hi" }], "previewHistory": true });
    assert_eq!(newest["messages"][1], said);

    let stranger = json!({ "sessionId": server.new_session().await, "snapshotId": newest["id"] });
    assert_eq!(server.act("request-snapshot", stranger).await.ok(), json!({ "snapshot": null }));
}

#[tokio::test]
async fn a_messages_body_shows_its_system_prompt_first() {
    let server = Server::with_workspace().await;
    let connection = json!({ "id": "m", "protocol": "messages", "url": server.model.url(), "model": "fake" });
    server.post("/tavernd/v1/connections", connection).await.ok();
    let (session, _) = server.session_with(preset("main")).await;
    server.put(&format!("/tavernd/v1/sessions/{session}/connection"), json!({ "connectionId": "m" })).await.ok();
    server
        .select_character(&session, &server.import_card(json!({ "name": "Mira", "first_mes": "Hello." })).await)
        .await;
    server.model.script(Answer::failure(400));
    server.turn(&session, "hi").await;

    let snapshot = server.snapshot(&session).await;
    assert_eq!((&snapshot["protocol"], &snapshot["status"]), (&json!("messages"), &json!("HTTP 400")));
    let messages = snapshot["messages"].as_array().unwrap();
    assert_eq!(lines(messages), ["system: main", "user: [Start]", "assistant: Hello.", "user: hi"]);
    assert_eq!(Vec::from_iter(messages.iter().map(|message| &message["previewHistory"])), [false, false, true, true]);
}

#[tokio::test]
async fn watchers_hear_of_each_new_snapshot_and_of_its_outcome() {
    let server = Server::with_workspace().await;
    let session = server.new_session().await;
    for query in ["", "?sessionId=nobody"] {
        assert_eq!(server.get(&format!("{API}/request-events{query}")).await.status, 400);
    }
    let mut events = server.events(&format!("{API}/request-events?sessionId={session}")).await;
    assert_eq!(events.next().await.data, json!({ "id": "" }));

    let reply = server.model.feed();
    server.send(&session, "hi").await;
    server.model.request(0).await;
    let sending = server.snapshot(&session).await;
    assert_eq!(sending["status"], "sending");
    assert_eq!(events.next().await.data, json!({ "id": sending["id"] }));

    let mut events = server.events(&format!("{API}/request-events?sessionId={session}")).await;
    events.next().await;
    reply.text("Hello.");
    assert_eq!(events.next().await.data, json!({ "id": sending["id"] }));
    assert_eq!(server.snapshot(&session).await["status"], "HTTP 200");
}

#[tokio::test]
async fn a_deleted_session_takes_its_snapshots_along() {
    let server = Server::with_workspace().await;
    let session = server.new_session().await;
    server.say(&session, "a secret").await;
    assert_mentions(&server.snapshot(&session).await, "a secret");
    server.delete(&format!("/tavernd/v1/sessions/{session}")).await.ok();
    assert_eq!(server.snapshot(&session).await, Value::Null);
}
