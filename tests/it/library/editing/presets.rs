//! Presets, and their drafts.

use serde_json::{Value, json};

use super::{API, new_card, request_for, start_chat};
use crate::support::{Server, column};

async fn open(server: &Server, id: &str) -> (String, Value) {
    let route = format!("{API}/presets/{id}");
    let form = server.get(&route).await.ok()["preset"].take();
    (route, form)
}

async fn stored(server: &Server, id: &str) -> Value {
    server.get(&format!("/v1/presets/{id}")).await.ok()["preset"]["source"]["raw"].take()
}

#[tokio::test]
async fn a_draft_previews_the_request_that_it_sends_once_it_is_saved() {
    let server = Server::start().await;
    let id = server.post(&format!("{API}/presets"), json!({ "name": "Poet" })).await.string("/preset/id");
    let card = new_card(&server, json!({ "name": "Odo", "scenario": "Fog." })).await;
    let chat = start_chat(&server, json!({ "characterId": card, "presetId": id })).await;
    let (route, mut form) = open(&server, &id).await;
    for (key, value) in [("maxTokens", json!(777)), ("minP", json!(0.1)), ("scenarioFormat", json!("<{{scenario}}>"))] {
        form["settings"][key] = value;
    }
    form["settings"]["newChatPrompt"] = "".into();
    let prompts = form["prompts"].as_array_mut().unwrap();
    prompts[0]["content"] = "Be brief.".into();
    prompts.insert(0, json!({ "identifier": "verse", "role": "user", "content": "In verse.", "enabled": true }));

    let (settings, prompts, chat_id) = (&form["settings"], &form["prompts"], chat.rsplit('/').next());
    let draft = json!({ "settings": settings, "prompts": prompts, "playthroughId": chat_id, "text": "Hi." });
    let preview = server.post(&format!("{route}/preview"), draft).await.string("/body");
    assert_eq!(open(&server, &id).await.1["revision"], form["revision"]);
    let edit = json!({ "revision": form["revision"], "settings": settings, "prompts": prompts });
    server.patch(&route, edit.clone()).await.ok();
    server.patch(&route, edit).await.refused(409, "REVISION_STALE");

    let request = request_for(&server, &chat, "Hi.").await;
    assert_eq!(request.prompt(), "In verse.\nBe brief.\n<Fog.>\nHi.");
    assert_eq!(request.json["max_tokens"], 777);
    assert_eq!(request.bytes, preview.as_bytes());
    assert_eq!(server.get("/v1/presets").await.ok()["selectedId"], Value::Null);
}

#[tokio::test]
async fn a_form_that_is_sent_back_changes_only_what_differs() {
    let server = Server::start().await;
    let prompts = json!([
        { "identifier": "idle", "content": "Unlisted." },
        { "identifier": "a", "content": "A", "colour": "red", "injection_depth": "2" },
        { "identifier": "a", "content": "Twin." },
        { "identifier": "b", "content": "B" },
    ]);
    let item = |identifier: &str| json!({ "identifier": identifier, "enabled": true });
    let order = [item("b"), item("main"), json!({ "identifier": "a", "enabled": true, "pin": 1 }), item("ghost")];
    let groups = json!([{ "character_id": 100_000, "order": [] }, { "character_id": 100_001, "order": order }]);
    let extensions = json!({ "dsh-preset-enhance": { "templateBindings": { "b": { "mode": "linked" } } } });
    let file = json!({
        "top_p": "0.9", "vendor": [1], "max_tokens": 50, "seed": u64::MAX, "prompts": prompts, "prompt_order": groups,
        "extensions": extensions,
    });
    let id = server.import_preset("Odd", file).await;
    let (route, mut form) = open(&server, &id).await;
    let listed = column(&form["prompts"], "identifier");
    assert_eq!(
        (&listed[..3], &listed[9..]),
        (&["b", "main", "a"].map(String::from)[..], &["chatHistory", "idle", "dialogueExamples"].map(String::from)[..])
    );

    form["prompts"].as_array_mut().unwrap().remove(0);
    form["prompts"][1]["content"] = "A!".into();
    form["settings"]["maxTokens"] = Value::Null;
    let edit = json!({ "revision": form["revision"], "settings": form["settings"], "prompts": form["prompts"] });
    let saved = server.patch(&route, edit).await.ok()["preset"].take();
    assert_eq!((&saved["prompts"], &saved["settings"]), (&form["prompts"], &form["settings"]));

    let raw = stored(&server, &id).await;
    let edited = json!({ "identifier": "a", "content": "A!", "colour": "red", "injection_depth": "2" });
    assert_eq!(raw["prompts"], json!([prompts[0], edited, prompts[2]]));
    assert_eq!((&raw["top_p"], &raw["vendor"], raw.get("max_tokens")), (&json!("0.9"), &json!([1]), None));
    assert_eq!(raw["seed"], u64::MAX);
    let written = &raw["prompt_order"][1]["order"];
    assert_eq!((&written[1], &written[9], written.get(10)), (&order[2], &order[3], None));
    assert_eq!(raw["extensions"]["dsh-preset-enhance"]["templateBindings"], json!({}));
}

#[tokio::test]
async fn a_draft_that_cannot_work_is_refused_whole() {
    let server = Server::start().await;
    let id = server.post(&format!("{API}/presets"), json!({ "name": "Poet" })).await.string("/preset/id");
    let (route, form) = open(&server, &id).await;
    for (key, value, cause) in [
        ("settings", json!({ "maxTokens": 9000, "maxContext": 8000 }), "less than the context"),
        ("settings", json!({ "temperature": -1 }), "negative"),
        ("settings", json!({ "min_p": 0.1 }), "min_p"),
        ("prompts", json!([{ "identifier": "a" }, { "identifier": "a" }]), "prompts[1]"),
        ("prompts", json!([{ "identifier": "a", "binding": 3 }]), "binding"),
    ] {
        let reply = server.patch(&route, json!({ "revision": form["revision"], "name": "Other", key: value })).await;
        let message = reply.refused(400, "INVALID_REQUEST");
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(open(&server, &id).await.1, form);
}

#[tokio::test]
async fn a_template_operation_changes_the_draft_and_obeys_its_locks() {
    let server = Server::start().await;
    let id = server.post(&format!("{API}/presets"), json!({ "name": "Poet" })).await.string("/preset/id");
    let (route, form) = open(&server, &id).await;
    let binding = json!({ "mode": "linked", "providerId": "p", "templateId": "t", "templateVersion": "1" });
    let prompts = |locked| json!([{ "identifier": "a", "content": "A", "binding": binding, "locked": locked }]);
    let detach = async |locked| {
        let body = json!({ "prompts": prompts(locked), "selection": { "operation": "detach", "identifier": "a" } });
        server.post(&format!("{route}/templates"), body).await
    };
    detach(true).await.refused(409, "PRESET_ENTRY_LOCKED");
    let revised = detach(false).await.ok()["prompts"][0].take();
    assert_eq!((&revised["content"], revised.get("binding")), (&json!("A"), None));
    assert_eq!(open(&server, &id).await.1, form);

    server.patch(&route, json!({ "revision": form["revision"], "prompts": prompts(true) })).await.ok();
    let workbench = server.get("/preset-enhance/api").await.success().json;
    assert_eq!(workbench["sPresetEditor"]["locks"][&id], json!(["a"]));
    assert_eq!(workbench["presets"][0]["preset"]["extensions"]["dsh-preset-enhance"]["templateBindings"]["a"], binding);
    let copy = server.post(&format!("{API}/presets"), json!({ "copyOf": id, "name": "Bard" })).await.ok();
    assert_eq!(copy["preset"]["prompts"], open(&server, &id).await.1["prompts"]);
}
