//! Regex scripts.

use serde_json::{Value, json};

use super::{API, file, new_card, request_for, start_chat};
use crate::support::{Server, column};

const SCRIPTS: &str = "/tavernd/v1/regex-scripts";

fn replacing(find: &str, with: &str) -> Value {
    json!({ "findRegex": find, "replaceString": with, "placement": [1], "promptOnly": true })
}

#[tokio::test]
async fn scripts_of_every_owner_are_added_moved_and_deleted() {
    let server = Server::start().await;
    let card = new_card(&server, json!({ "name": "Odo" })).await;
    let preset = server.post(&format!("{API}/presets"), json!({ "name": "Poet" })).await.string("/preset/id");
    let chat = start_chat(&server, json!({ "characterId": card, "presetId": preset })).await;
    for (key, owner) in [("presetId", ""), ("presetId", &preset), ("characterId", &card)] {
        let mut made = Vec::new();
        for script in [replacing("/cat/", "dog"), replacing("/dog/", "eel")] {
            made.push(server.post(SCRIPTS, json!({ key: owner, "script": script })).await.ok()["script"].take());
        }
        assert!(request_for(&server, &chat, "A cat.").await.prompt().ends_with("A eel."));
        let route = |form: &Value| format!("{SCRIPTS}/{}", form["id"].as_str().unwrap());
        server.patch(&route(&made[1]), json!({ key: owner, "revision": made[1]["revision"], "index": 0 })).await.ok();
        assert!(request_for(&server, &chat, "A cat.").await.prompt().ends_with("A dog."));

        for form in &made {
            let route = format!("{}?{key}={owner}&revision=", route(form));
            server.delete(&format!("{route}old")).await.refused(409, "REVISION_STALE");
            server.delete(&format!("{route}{}", form["revision"].as_str().unwrap())).await.ok();
        }
        assert!(request_for(&server, &chat, "A cat.").await.prompt().ends_with("A cat."));
    }
}

#[tokio::test]
async fn a_display_rule_of_the_legacy_panel_stays_one_and_keeps_its_members() {
    let server = Server::start().await;
    let card = new_card(&server, json!({ "name": "Odo" })).await;
    let rules =
        json!([{ "findRegex": "/a/", "placement": [1], "colour": "red" }, { "findRegex": "/b/", "placement": [1] }]);
    server.put(&format!("/v1/characters/{card}/regex-scripts"), json!({ "regexScripts": rules })).await.ok();
    let mut listed = server.get(&format!("{SCRIPTS}?characterId={card}")).await.ok()["scripts"].take();
    assert_eq!(column(&listed, "id"), ["~0", "~1"]);

    listed[0]["script"]["findRegex"] = "/c/".into();
    let edit = json!({ "characterId": card, "revision": listed[0]["revision"], "script": listed[0]["script"] });
    server.patch(&format!("{SCRIPTS}/~0"), edit).await.ok();
    let chat = start_chat(&server, json!({ "characterId": card })).await;
    assert!(request_for(&server, &chat, "abc").await.prompt().ends_with("abc"));
    let exported = file(&server, &format!("{SCRIPTS}/~0/export?characterId={card}")).await;
    assert_eq!([&exported["findRegex"], &exported["colour"]], ["/c/", "red"]);
}

#[tokio::test]
async fn a_script_is_tried_whatever_its_switches_and_says_why_it_cannot_run() {
    let server = Server::start().await;
    let tried = async |find: &str| {
        let script = json!({ "findRegex": find, "replaceString": "{{user}} $1", "disabled": true, "minDepth": 9 });
        server.post(&format!("{API}/regex-trial"), json!({ "script": script, "text": "I nod." })).await.ok()
    };
    assert_eq!(tried(r"/I (\w+)/").await, json!({ "ok": true, "text": "User nod." }));
    let broken = tried("/(/").await;
    assert_eq!(broken["text"], "I nod.");
    assert!(broken["problem"].as_str().unwrap().contains("not valid"));
}
