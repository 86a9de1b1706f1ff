//! Presets, bindings, locks and packages, as seen through both APIs.

use super::*;

async fn state(server: &Server, session: &str) -> Value {
    server.get(&format!("{API}?sessionId={session}")).await.ok()
}

#[tokio::test]
async fn a_new_store_has_nothing() {
    let expected = json!({
        "revision": 0, "presets": [], "selectedPresetId": null, "binding": { "enabled": false },
        "sPresetEditor": { "locks": {} }, "startupError": null,
    });
    assert_eq!(Server::start().await.get(API).await.ok(), expected);
}

#[tokio::test]
async fn both_apis_see_each_others_writes_and_one_revision_guards_them() {
    let server = Server::with_workspace().await;
    let session = server.new_session().await;
    let save = json!({ "revision": 0, "name": "Mine", "preset": preset("one"), "sessionId": session });
    let saved = server.act("save", save.clone()).await.ok();
    let id = saved["id"].as_str().unwrap();
    assert_eq!((&saved["revision"], &saved["binding"]["presetId"]), (&json!(1), &json!(id)));
    assert_eq!(server.get(&format!("/v1/presets/{id}")).await.string("/preset/prompts/0/content"), "one");
    assert_eq!(server.get(&format!("/v1/presets?sessionId={session}")).await.string("/selectedId"), id);

    let stale = server.act("save", save).await;
    assert_eq!(stale.status, 400);
    assert!(stale.error_message().contains("changed since revision 0"), "{stale:?}");

    server.put(&format!("/v1/presets/{id}"), json!({ "name": "Renamed" })).await.ok();
    let other = server.import_preset("Other", preset("two")).await;
    server.select_preset(&session, &other).await;
    let now = state(&server, &session).await;
    assert_eq!((&now["revision"], &now["binding"]["presetId"]), (&json!(4), &json!(other)));
    assert_eq!(now["presets"][0], json!({ "id": id, "name": "Renamed", "preset": preset("one") }));

    let chosen = server.write("select-preset", json!({ "id": other })).await.ok();
    assert_eq!(chosen, json!({ "id": other, "revision": 5 }));
    assert_eq!(server.write("delete-preset", json!({ "id": other })).await.string("/id"), id);
    assert_eq!(state(&server, &session).await["binding"], json!({ "enabled": false }));
}

#[tokio::test]
async fn a_refused_write_changes_nothing() {
    let server = Server::with_workspace().await;
    let twice = json!({ "prompts": [{ "identifier": "a" }, { "identifier": "a" }] });
    let refusals = [
        ("save", json!({ "preset": preset(""), "sessionId": "nobody" }), "sessionId must name"),
        ("save", json!({ "preset": twice }), "have the identifier a"),
        ("save", json!({ "preset": { "prompts": 1 } }), "prompts"),
        ("import", json!({ "document": { "format": "dsh-preset-enhance", "version": 2, "prompts": [] } }), "version 1"),
        ("import", json!({ "document": { "entries": {} } }), "must be a preset"),
        ("select-preset", json!({ "id": "missing" }), "no preset"),
        ("delete-preset", json!({ "id": "missing" }), "no preset"),
        (
            "bind",
            json!({ "sessionId": server.new_session().await, "binding": { "enabled": true } }),
            "needs a presetId",
        ),
    ];
    let before = server.get(API).await.ok();
    for (action, body, cause) in refusals {
        let refused = server.write(action, body).await;
        assert!(refused.status == 400 && refused.error_message().contains(cause), "{action}: {refused:?}");
    }
    assert_eq!(server.get(API).await.ok(), before);
}

#[tokio::test]
async fn a_binding_chooses_the_order_and_the_values_and_follows_a_branch() {
    let server = Server::with_workspace().await;
    let mut two_orders = preset("for {{user}} in {{place}}");
    let backwards = ["chatHistory", "main"].map(|id| json!({ "identifier": id, "enabled": true }));
    two_orders["prompt_order"].as_array_mut().unwrap().push(json!({ "character_id": 7, "order": backwards }));
    let (session, id) = server.session_with(two_orders).await;
    let mut binding = json!({
        "enabled": true, "presetId": id, "characterId": "7", "values": { "place": "Ys", "user": "Ode" }, "markers": {},
    });
    let bound = server.write("bind", json!({ "sessionId": session, "binding": binding })).await.ok();
    assert_eq!(bound["ok"], true);
    server.send(&session, "hi").await;
    assert_eq!(sent(&server, &session).await, ["user: hi", "system: for Ode in Ys"]);

    let last = server.messages(&session).await.pop().unwrap();
    let branch = server.post(&format!("/v2/sessions/{session}/branch"), json!({ "atEventId": last["seq"] })).await;
    assert_eq!(state(&server, &branch.string("/sessionId")).await["binding"], binding);

    binding["enabled"] = false.into();
    server.write("bind", json!({ "sessionId": session, "binding": binding })).await.ok();
    assert_eq!(state(&server, &session).await["binding"], binding);
    assert_eq!(server.get(&format!("/v1/presets?sessionId={session}")).await.ok()["selectedId"], Value::Null);
}

#[tokio::test]
async fn a_lock_outlives_a_restart_but_not_its_entry_or_its_preset() {
    let mut server = Server::with_workspace().await;
    let (_, id) = server.session_with(preset("main")).await;
    for identifier in ["worldInfoBefore", "gone"] {
        server.write("s-preset-lock", json!({ "presetId": id, "identifier": identifier, "locked": true })).await.ok();
    }
    server.write("save", json!({ "id": id, "preset": preset("saved again") })).await.ok();
    server.restart().await;
    assert_eq!(server.get(API).await.ok()["sPresetEditor"]["locks"], json!({ &id: ["worldInfoBefore"] }));

    let selection = json!({ "operation": "restore-auto", "identifier": "worldInfoBefore" });
    let mut edit = json!({ "preset": preset("main"), "selection": selection });
    server.act("template-select", edit.clone()).await.ok();
    edit["presetId"] = json!(id);
    assert_eq!(server.act("template-select", edit).await.error_message(), "the entry is locked; unlock it first");

    server.delete(&format!("/v1/presets/{id}")).await.ok();
    assert_eq!(server.get(API).await.ok()["sPresetEditor"]["locks"], json!({}));
}

#[tokio::test]
async fn a_package_comes_back_with_everything_that_tavernd_does_not_read() {
    let server = Server::start().await;
    let package = r#"{"format":"dsh-preset-enhance","version":1,"metadata":{"name":"Shared","author":"M"},"preset":{"format":"sillytavern","data":{"prompts":[],"seed":123456789012345678901234567890},"x":1.10},"prefill":{"enabled":true},"later":[]}"#;
    let body = format!(r#"{{"action":"import","revision":0,"name":"ignored","document":{package}}}"#);
    let imported = server.request("POST", API).body(body).send().await.ok();
    assert_eq!((&imported["revision"], &imported["prefillApplied"]), (&json!(1), &json!(false)));
    assert_eq!(server.get(API).await.ok()["presets"][0]["sharePackage"]["metadata"]["author"], "M");
    assert_eq!(server.write("export-package", json!({ "id": imported["id"] })).await.text(), package);

    let fresh = server.write("export-package", json!({ "name": "Draft", "preset": preset("main") })).await.ok();
    assert_eq!((&fresh["metadata"]["name"], &fresh["preset"]["data"]), (&json!("Draft"), &preset("main")));
    let id = server.write("import", json!({ "document": fresh })).await.string("/id");
    assert_eq!(server.get(&format!("/v1/presets/{id}")).await.string("/preset/name"), "Draft");
}

#[tokio::test]
async fn an_edit_that_changes_nothing_says_so_however_the_preset_is_spelled() {
    let server = Server::start().await;
    let selection = json!({ "operation": "restore-auto", "identifier": "chatHistory" });
    let mut draft = preset("main");
    draft["café"] = true.into();
    let first = server.act("template-select", json!({ "preset": draft, "selection": selection })).await.ok();
    assert_eq!(first["changed"], true);

    let again = json!({ "action": "template-select", "preset": first["preset"], "selection": selection });
    let spelled = format!("{again:#}").replace('é', "\\u00e9");
    let second = server.upload("/preset-enhance/api", "application/json", spelled).await.ok();
    assert_eq!((&second["changed"], &second["preset"]), (&json!(false), &first["preset"]));
}
