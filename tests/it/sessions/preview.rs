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
}
