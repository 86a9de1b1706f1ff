//! What edits do to the sessions that use a resource.

use serde_json::json;

use super::card;
use crate::support::Server;

#[tokio::test]
async fn a_session_keeps_its_card_when_its_greeting_is_removed() {
    let server = Server::start().await;
    let id = server.import_card(card(json!({ "name": "Odo", "alternate_greetings": ["One", "Two"] }))).await;
    for (session, greeting) in [("kept", 1), ("lost", 2)] {
        let body = json!({ "sessionId": session, "characterCardId": id, "character": { "greetingIndex": greeting } });
        server.post("/v1/character-selection", body).await.ok();
    }
    server.patch(&format!("/v1/characters/{id}"), json!({ "alternateGreetings": ["One"] })).await.ok();

    for (session, greeting) in [("kept", 1), ("lost", 0)] {
        let selection = &server.get(&format!("/v1/character-selection?sessionId={session}")).await.ok()["selection"];
        assert_eq!(
            (&selection["characterCardId"], &selection["character"]["greetingIndex"]),
            (&json!(id), &json!(greeting))
        );
    }
}

#[tokio::test]
async fn applying_a_configuration_cannot_take_a_session_from_its_playthrough() {
    let server = Server::with_workspace().await;
    let id = server.import_card(card(json!({ "name": "Odo" }))).await;
    server.select_character("member", &id).await;
    let ext = json!({ "pmpDshTavern": { "characterId": id, "rootSessionId": "member" } });
    let catalog = json!({ "playthroughs": [{ "id": "p1", "path": "p1/timeline.json", "ext": ext }] });
    for (path, document) in [("p1/timeline.json", json!({ "nodes": [] })), ("catalog.json", catalog)] {
        let body = json!({ "content": document.to_string(), "expectedRevision": null });
        server.put(&format!("/v2/workspace/files?path={path}"), body).await.ok();
    }

    let body = json!({ "targetSessionId": "member", "source": { "mode": "current", "sessionId": "blank" } });
    server.post("/v1/session-configurations/apply", body).await.refused(409, "CHARACTER_PLAYTHROUGH_DETACH_REQUIRED");
    assert_eq!(server.get("/v1/character-selection?sessionId=member").await.string("/character/id"), id);
}

#[tokio::test]
async fn prompts_are_switched_all_together_or_not_at_all() {
    let server = Server::start().await;
    let order = json!([{ "identifier": "main", "enabled": true }, { "identifier": "style", "enabled": false }]);
    let preset = json!({
        "prompts": [{ "identifier": "main", "content": "Narrate." }, { "identifier": "style", "content": "Be brief." }],
        "prompt_order": [{ "character_id": 100001, "order": order }],
    });
    let id = server.import_preset("Calm", preset).await;
    let path = format!("/tavernd/v1/presets/{id}/prompts");
    server.patch(&path, json!({ "enabled": { "style": true } })).await.ok();
    server.patch(&path, json!({ "enabled": { "main": false, "zero": true } })).await.refused(400, "INVALID_REQUEST");

    let exported = server.get(&format!("/v1/presets/{id}/export")).await.ok();
    let expected = json!([{ "identifier": "main", "enabled": true }, { "identifier": "style", "enabled": true }]);
    assert_eq!(exported["prompt_order"][0]["order"], expected);
    assert_eq!(server.get("/v1/presets").await.ok()["presets"][0]["enabledPromptCount"], 2);
}
