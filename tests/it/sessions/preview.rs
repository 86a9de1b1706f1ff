//! The preview of a turn.

use serde_json::json;

use super::{opened, path, with_book, with_main_prompt};

#[tokio::test]
async fn a_preview_is_the_request_that_follows_dice_included_and_changes_nothing() {
    let (server, session) = opened().await;
    with_main_prompt(&server, &session, "{{incvar::n}} {{incglobalvar::g}} {{roll::1d1000000}}").await;
    let entries = json!({
        "0": { "key": ["mill"], "content": "The mill turns.", "position": 0 },
        "1": { "key": ["well"], "content": "The well is dry.", "position": 0 },
    });
    with_book(&server, &session, entries).await;
    server.say(&session, "hello").await;
    let preview = async || server.post(&path(&session, "/preview"), json!({ "text": "to the mill" })).await.ok();

    let first = preview().await;

    assert_eq!(preview().await, first);
    assert_eq!(server.get(&format!("/v3/sessions/{session}/assemblies")).await.ok()["records"][1], json!(null));
    server.say(&session, "to the mill").await;
    assert_eq!(first["body"].as_str().unwrap().as_bytes(), server.model.last_request().bytes);
    assert!(first["texts"][0].as_str().unwrap().starts_with("2 2 "));
    let reasons: Vec<_> =
        first["worldBooks"][0]["decisions"].as_array().unwrap().iter().map(|d| &d["reason"]).collect();
    assert_eq!(reasons, ["primary-key-match", "primary-key-miss"]);
    let lore = &first["sections"][1];
    assert_eq!((&lore["text"], &lore["sources"][0]["entryId"]), (&json!("The mill turns."), &json!("0")));
    assert!(lore["tokens"].as_u64().unwrap() > 0);
}

#[tokio::test]
async fn a_preview_says_what_was_trimmed() {
    let (server, session) = opened().await;
    let preset = json!({ "openai_max_context": 400, "openai_max_tokens": 100, "prompts": [] });
    server.select_preset(&session, &server.import_preset("small", preset).await).await;
    for _ in 0..3 {
        server.say(&session, &"word ".repeat(100)).await;
    }

    let preview = server.post(&path(&session, "/preview"), json!({})).await.ok();

    let slots = preview["slots"].as_array().unwrap();
    let sent = slots.iter().filter(|slot| slot["seqs"].is_array()).count();
    assert_eq!((sent, &preview["trimmed"]["messages"]), (2, &json!(4)));
    assert!(preview["tokens"].as_u64() <= preview["tokenRoom"].as_u64());
    server.say(&session, "short").await;
    assert_eq!(super::info(&server, &session).await["lastTurn"]["trimmedMessages"], 4);
}

#[tokio::test]
async fn a_decision_names_the_depth_and_the_entry_that_set_it_off() {
    let (server, session) = opened().await;
    let entries = json!({
        "0": { "comment": "Mill", "key": ["mill"], "content": "The Miller lives by the pond." },
        "1": { "comment": "Miller", "key": ["miller"], "content": "He hides a key.", "scanDepth": 7 },
        "2": { "comment": "Key", "key": ["key"], "content": "It opens the mill." },
        "3": { "comment": "Pond", "key": ["pond"], "content": "It is deep." },
    });
    with_book(&server, &session, entries).await;
    let preview = server.post(&path(&session, "/preview"), json!({ "text": "the mill pond" })).await.ok();
    server.say(&session, "the mill pond").await;
    let traces = server.get(&format!("/v1/traces?sessionId={session}")).await.ok();

    for book in [&preview["worldBooks"][0], &traces["records"][0]["worldBooks"][0]] {
        let told = book["decisions"].as_array().unwrap().iter().map(|it| json!([it["setOffBy"], it["scanDepth"]]));
        assert_eq!(json!(Vec::from_iter(told)), json!([[null, null], ["Mill", 7], ["Miller", null], [null, null]]));
        assert_eq!(book["scanDepth"], 2);
    }
}

#[tokio::test]
async fn a_record_lists_the_entries_that_came_close_before_the_rest_of_any_book() {
    let (server, session) = opened().await;
    let many = |key: &str| {
        let entry = json!({ "key": [key], "keysecondary": ["moon"], "selective": true, "content": "Text." });
        json!({ "entries": serde_json::Map::from_iter((0..200).map(|uid| (uid.to_string(), entry.clone()))) })
    };
    let small = json!({ "entries": { "0": many("mill")["entries"]["0"] } });
    let books = [server.import_book("large", many("well")).await, server.import_book("small", small).await];
    server.post("/v1/world-book-selection", json!({ "sessionId": session, "worldBookIds": books })).await.ok();
    server.say(&session, "the mill").await;
    server.say(&session, "the well").await;

    let traces = server.get(&format!("/v1/traces?sessionId={session}")).await.ok();
    let book = |turn: usize, book: usize| &traces["records"][turn]["worldBooks"][book];
    assert_eq!(book(0, 1)["decisions"][0]["reason"], "secondary-and_any-miss");
    assert_eq!((book(0, 0)["decisions"].as_array().unwrap().len(), &book(0, 0)["restUnmatched"]), (127, &json!(true)));
    assert_eq!(book(1, 0)["restUnmatched"], json!(null));
}
