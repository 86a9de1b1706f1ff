//! A card's regex that never finishes costs its own turn a deadline, and nobody else anything.

use serde_json::json;

use crate::support::Server;

#[tokio::test]
async fn a_catastrophic_script_is_reported_and_skipped_while_another_session_plays() {
    let server = Server::with_workspace().await;
    let script = |name: &str, find: &str| json!({ "scriptName": name, "findRegex": find, "replaceString": "calm", "placement": [1], "promptOnly": true });
    // Enough of them to use up a turn's whole allowance, which is ample time for the other session's turn.
    let mut scripts = vec![script("Runaway", "/^(a+)+$/"); 40];
    scripts.push(script("Sound", "/storm/"));
    let data = json!({ "name": "Mira", "extensions": { "regex_scripts": scripts } });
    let card = server.import_card(json!({ "spec": "chara_card_v2", "spec_version": "2.0", "data": data })).await;
    let (slow, other) = (server.new_session().await, server.new_session().await);
    server.select_character(&slow, &card).await;

    let run = "a".repeat(64);
    server.send(&slow, &format!("{run} storm")).await;
    assert_eq!(server.say(&other, "Hello.").await, "echo: Hello.");
    server.settled(&slow, 2).await;

    let prompts: Vec<_> = server.model.requests().iter().map(|request| request.prompt()).collect();
    assert_eq!(prompts, ["Hello.".to_owned(), format!("{run} calm")]);
    let traces = server.get(&format!("/v1/traces?sessionId={slow}")).await.ok();
    let diagnostic = &traces["records"][0]["diagnostics"][0];
    assert_eq!((&diagnostic["code"], &diagnostic["resourceId"]), (&json!("script_skipped"), &json!(card)));
    assert!(
        diagnostic["message"].as_str().unwrap().contains("\"Runaway\" was skipped, because it missed its deadline")
    );
}
