//! A preview prepares what a turn would, and leaves nothing behind.

use super::*;

#[tokio::test]
async fn a_preview_is_the_request_that_a_turn_sends_and_commits_nothing() {
    let server = Server::with_workspace().await;
    let draft = preset("request {{incvar::n}}{{setglobalvar::seen::yes}}");
    let (session, id) = server.session_with(draft.clone()).await;
    let mut provider = Provider::connect(&server, "p", vec![lore()]).await;

    let request = json!({ "preset": draft, "presetId": id, "sessionId": session, "input": "hi" });
    let (preview, call) = tokio::join!(server.act("preview", request), provider.fill("tides"));
    let preview = preview.ok();
    assert_eq!((call.purpose(), call.preset_id), (ResolvePurpose::Preview, Some(id)));
    assert_eq!(call.latest_user.unwrap().id, "preview-user");
    for shown in ["messages", "displayMessages"] {
        assert_eq!(lines(preview[shown].as_array().unwrap()), ["system: request 1", "system: <tides>", "user: hi"]);
    }
    assert_eq!(
        preview["entries"][1],
        json!({ "identifier": "worldInfoBefore", "name": "Lore", "role": "system", "text": "<tides>" })
    );
    assert_eq!((&preview["local"], &preview["global"]), (&json!({ "n": "1" }), &json!({ "seen": "yes" })));
    assert_eq!((&preview["previewHistoryIds"], &preview["source"]), (&json!(["preview-user"]), &json!("draft-wire")));

    assert_eq!(server.snapshot(&session).await, Value::Null);
    assert_eq!(server.get("/tavernd/v1/global/variables").await.ok()["variables"], json!({}));
    server.send(&session, "hi").await;
    provider.fill("tides").await;
    sent(&server, &session).await;
    assert_eq!(preview["raw"].as_str().unwrap().as_bytes(), server.model.last_request().bytes);
}

#[tokio::test]
async fn a_preview_needs_no_session_and_no_model() {
    let server = Server::setup().without_model().start().await;
    let mut draft = preset("for {{user}}");
    draft["prompts"][0]["injection_trigger"] = json!(["swipe"]);
    let options = json!({ "values": { "user": "Ode" }, "markers": { "worldInfoBefore": "tides" }, "trigger": "swipe" });
    let preview =
        server.act("preview", json!({ "preset": draft, "sessionId": "nobody", "options": options })).await.ok();
    assert_eq!(lines(preview["messages"].as_array().unwrap()), ["system: for Ode", "system: tides"]);
    assert_eq!(preview["source"], "adapter-input");
    assert_mentions(&preview["raw"], "for Ode");

    let unknown = server.act("preview", json!({ "preset": draft, "options": { "trigger": "often" } })).await;
    assert!(unknown.status == 400 && unknown.error_message().contains("trigger must be"), "{unknown:?}");
}

#[tokio::test]
async fn a_failing_resolver_fails_the_preview_and_hanging_up_cancels_a_slow_one() {
    let server = Server::start().await;
    let mut provider = Provider::connect(&server, "p", vec![lore()]).await;
    let preview = || server.act("preview", json!({ "preset": preset("main") }));
    let (refused, ()) = tokio::join!(preview(), async {
        let call = provider.call().await;
        provider.answer(&call, Resolution::Patches(HistoryPatches::default()));
    });
    assert!(refused.status == 400 && refused.error_message().ends_with("it must be text"), "{refused:?}");

    let call = tokio::select! {
        answer = preview() => panic!("{answer:?}"),
        call = provider.call() => call,
    };
    provider.expect_cancellation(&call).await;
}

#[tokio::test]
async fn inspecting_a_prefill_agrees_with_the_preview_and_calls_nobody() {
    let server = Server::start().await;
    let verdicts = async |preset: &Value| {
        let inspected = server.act("prefill-inspect", json!({ "preset": preset })).await.ok();
        let mut preview = server.act("preview", json!({ "preset": preset, "input": "hi" })).await.ok();
        assert_eq!(
            inspected,
            json!({ "pending": false, "assistantPrefix": { "active": preview["assistantPrefix"]["active"] } })
        );
        preview["assistantPrefix"]["kind"].take()
    };
    let mut with_setting = preset("main");
    with_setting["assistant_prefill"] = "Well,".into();
    let mut with_entry = preset("Well,");
    with_entry["prompts"][0]["role"] = "model".into();
    with_entry["prompt_order"][0]["order"].as_array_mut().unwrap().reverse();
    assert_eq!(verdicts(&with_setting).await, Value::Null);
    assert_eq!(verdicts(&with_entry).await, "ordered-prompt");

    let ending_with = |entries: &[Value]| {
        let mut prompts = vec![json!({ "identifier": "chatHistory", "marker": true })];
        prompts.extend_from_slice(entries);
        let order = prompts.iter().map(|entry| json!({ "identifier": entry["identifier"], "enabled": true }));
        let group = json!({ "character_id": 100001, "order": Vec::from_iter(order) });
        json!({ "prompts": prompts, "prompt_order": [group] })
    };
    let says = |content: &str| json!({ "identifier": "tail", "role": "assistant", "content": content });
    let mut in_chat = says("Well,");
    (in_chat["injection_position"], in_chat["injection_depth"]) = (1.into(), 2.into());
    let blank = json!({ "identifier": "blank", "role": "system", "content": "" });
    assert_eq!(verdicts(&ending_with(&[says("Well,"), blank])).await, "ordered-prompt");
    assert_eq!(verdicts(&ending_with(&[says("{{// nothing}}")])).await, Value::Null);
    assert_eq!(verdicts(&ending_with(&[in_chat])).await, Value::Null);

    let connection = json!({ "id": "c", "url": server.model.url(), "model": "fake", "prefill": "plain" });
    server.post("/tavernd/v1/connections", connection).await.ok();
    server.put("/tavernd/v1/default-connection", json!({ "connectionId": "c" })).await.ok();
    assert_eq!(verdicts(&with_setting).await, "assistant_prefill");
    assert_eq!(verdicts(&preset("main")).await, Value::Null);

    let mut provider = Provider::connect(&server, "p", vec![lore()]).await;
    assert_eq!(server.act("prefill-inspect", json!({ "preset": preset("main") })).await.ok()["pending"], true);
    let filled = ending_with(&[json!({ "identifier": "worldInfoBefore", "marker": true, "role": "assistant" })]);
    assert_eq!(
        server.act("prefill-inspect", json!({ "preset": filled })).await.ok(),
        json!({ "pending": true, "assistantPrefix": { "active": true } })
    );
    assert_eq!(provider.update(vec![lore()]).await, Ok(1));
}
