//! What a client adds to a request, and the requests that are no turn.

use super::*;
use crate::support::model::{delta_frame, end_frames};
use crate::support::picture;

fn roll() -> Value {
    json!([{ "type": "function", "function": { "name": "roll", "parameters": { "type": "object" } } }])
}

#[tokio::test]
async fn the_system_prompt_and_samplers_are_added_to_the_default_preset_and_persona() {
    let server = start().await;
    let main =
        json!({ "identifier": "main", "role": "system", "system_prompt": true, "content": "Play for {{user}}." });
    let preset = server
        .import_preset("p", json!({ "prompts": [main], "temperature": 0.3, "top_p": 0.9, "openai_max_context": 4000 }))
        .await;
    server.put("/tavernd/v1/global/preset", json!({ "presetId": preset })).await.ok();
    let persona = server.post("/v1/users", json!({ "name": "Ann", "description": "" })).await.string("/user/id");
    server.put("/tavernd/v1/global/persona", json!({ "userId": persona })).await.ok();

    let mut chats = Vec::new();
    for (history, time) in [(&STORY[..1], "It is noon, {{char}}."), (&STORY[..3], "It is night.")] {
        let mut request =
            with(body(history), json!({ "temperature": 1.5, "max_completion_tokens": 99_999, "stop": "END" }));
        request["messages"].as_array_mut().unwrap().insert(0, json!({ "role": "developer", "content": time }));
        chats.push(answered(&server, post(&server, &request), STORY[history.len()]).await);
        let sent = server.model.last_request();
        assert!(sent.prompt().starts_with(&format!("Play for Ann.\n{time}\nA ferryman.")), "{}", sent.prompt());
        let samplers = ["temperature", "top_p", "max_tokens", "stop"].map(|name| sent.json[name].clone());
        assert_eq!(samplers, [json!(1.5), json!(0.9), json!(2000), json!(["END"])]);
    }
    assert_eq!(chats[0], chats[1]);
}

#[tokio::test]
async fn a_clients_text_is_no_program_and_sets_no_global() {
    let server = start().await;
    let globals = json!({ "variables": { "secret": "swordfish" } });
    server.put("/tavernd/v1/global/variables", globals.clone()).await.ok();
    let [read, write] = ["{{getglobalvar::secret}}", "{{setglobalvar::secret::x}}{{setvar::mood::calm}}"];
    let chat = say(&server, &[read, read, STORY[0]], write).await;
    assert_eq!(seen(&server), [read, read, STORY[0]]);
    assert_eq!(say(&server, &[read, read, STORY[0], read, "So?"], "No.").await, chat);
    assert_eq!(seen(&server), [read, read, STORY[0], read, "So?"]);
    assert_eq!(server.get("/tavernd/v1/global/variables").await.ok()["variables"], globals["variables"]);
    assert_eq!(server.get(&format!("{PLAYTHROUGHS}/{chat}/variables")).await.ok()["variables"]["mood"], "calm");

    let echoed = say(&server, &[STORY[2]], &format!("It is {read}.")).await;
    say(&server, &[STORY[2], &format!("It is {read}."), "So?"], "No.").await;
    assert_eq!(seen(&server), [STORY[2], "It is .", "So?"]);
    assert!(!server.get(&format!("{PLAYTHROUGHS}/{echoed}")).await.text().contains("swordfish"));
}

#[tokio::test]
async fn a_picture_reaches_the_model_and_stays_once_the_client_has_dropped_it() {
    let server = start().await;
    let connection = json!({ "url": server.model.url(), "model": "fake", "pictures": true });
    let id = server.post("/tavernd/v1/connections", connection).await.string("/connection/id");
    server.put("/tavernd/v1/default-connection", json!({ "connectionId": id })).await.ok();
    let url = format!("data:image/png;base64,{}", picture::base64(&picture::png(8, 8)));
    let parts = json!([{ "type": "text", "text": "Look." }, { "type": "image_url", "image_url": { "url": url } }]);
    let first = json!({ "model": "Odo", "messages": [{ "role": "user", "content": parts }] });
    let chat = answered(&server, post(&server, &first), "A map.").await;
    assert_eq!(say(&server, &["Look.", "A map.", "Of what?"], "Here.").await, chat);
    assert!(server.model.requests().iter().all(|sent| sent.json.to_string().contains("data:image/png;base64,")));
}

#[tokio::test]
async fn tools_are_offered_and_a_call_goes_back_with_its_signature() {
    let server = start().await;
    let call = json!({ "id": "c1", "type": "function", "function": { "name": "roll", "arguments": "{\"sides\":6}" } });
    let signed = with(call.clone(), json!({ "extra_content": { "signature": "S" } }));
    server.model.script(Answer::frames([delta_frame(json!({ "tool_calls": [signed] })), end_frames("stop")]));
    let mut request = with(body(&["Roll."]), json!({ "tools": roll() }));
    let choice = post(&server, &request).send().await.ok()["choices"][0].take();
    assert_eq!(server.model.last_request().json["tools"], roll());
    assert_eq!((&choice["finish_reason"], &choice["message"]["content"]), (&json!("tool_calls"), &Value::Null));
    assert_eq!(choice["message"]["tool_calls"], json!([call]));

    let result = json!({ "role": "tool", "content": "4", "tool_call_id": "c1" });
    request["messages"].as_array_mut().unwrap().extend([choice["message"].clone(), result.clone()]);
    let chat = answered(&server, post(&server, &request), "Three.").await;
    assert_eq!(answered(&server, post(&server, &request), "Four.").await, chat);
    // Some clients keep only the last step of a round.
    assert_eq!(say(&server, &["Roll.", "Four.", "Again."], "No.").await, chat);
    let sent = server.model.last_request();
    let caller = json!({ "role": "assistant", "content": "", "tool_calls": [signed] });
    assert_eq!(sent.messages()[sent.messages().len() - 4..][..2], [caller, result]);
    assert_eq!(say(&server, &["Roll.", "Four.", "Again.", "No.", "Why?"], "So.").await, chat);
    assert_eq!(shown(&server, &chat).await, ["Roll.", "", "4", "Four.", "Again.", "No.", "Why?", "So."]);
    assert_eq!(chat_count(&server).await, 1);
}

#[tokio::test]
async fn tools_that_would_crowd_out_the_story_are_left_out_with_a_warning() {
    let server = start().await;
    let mut tools = roll();
    tools[0]["function"]["description"] = "a die ".repeat(10_000).into();
    let chat = answered(&server, post(&server, &with(body(&["Hi"]), json!({ "tools": tools }))), "Ho.").await;
    assert_eq!(server.model.last_request().json["tools"], Value::Null);
    assert_eq!(story(&server, &chat).await["turns"][0]["end"]["warnings"][0]["code"], "tools_left_out");
}

#[tokio::test]
async fn side_requests_get_a_plain_answer_and_leave_no_chat() {
    let server = start().await;
    let task = "### Task:\nGenerate a title.\n<chat_history>\nUSER: {{char}}\n</chat_history>";
    let title = "Provide a concise, 5-word-or-less title for the conversation.";
    for (said, more, header) in [
        (task, json!({}), "x-openwebui-chat-id"),
        (title, json!({}), "x-other"),
        ("What is the capital?", json!({ "max_tokens": 3, "tools": roll() }), "x-other"),
        ("Sum it up.", json!({}), "x-tavernd-task"),
    ] {
        let reply = post(&server, &with(body(&[said]), more)).header(header, "a").send().await.success();
        assert_eq!(content(&reply), format!("echo: {said}"));
        assert_eq!(server.model.last_request().messages(), [json!({ "role": "user", "content": said })]);
    }
    assert_eq!(chat_count(&server).await, 0);
    say(&server, &["### Task:\nAnswer from this.\n<context>A map.</context>\nWhere are we?"], "Here.").await;
    assert_eq!(chat_count(&server).await, 1);
}

#[tokio::test]
async fn open_webuis_tasks_without_a_heading_enter_no_story() {
    let server = start().await;
    for (system, said) in [
        ("", "Your task is to reflect the speaker's likely facial expression through a fitting emoji."),
        ("", "Review the completed conversation turn and decide whether long-term memory should change."),
        ("", "You have been provided with a set of responses from various models to the latest user query."),
        ("Available Tools: []", "Query: Roll."),
    ] {
        let messages = json!([{ "role": "system", "content": system }, { "role": "user", "content": said }]);
        let request = json!({ "model": "Odo", "messages": messages });
        let reply = post(&server, &request).header("x-openwebui-chat-id", "a").send().await.success();
        assert_eq!((content(&reply), chat_count(&server).await), (format!("echo: {said}"), 0));
    }
}

#[tokio::test]
async fn a_schema_with_more_than_a_title_is_for_the_character() {
    let server = start().await;
    for (other, is_turn) in [("language", false), ("story", true)] {
        let schema = json!({ "properties": { "title": {}, other: {} } });
        let format = json!({ "type": "json_schema", "json_schema": { "name": "tale", "schema": schema } });
        post(&server, &with(body(&["Tell a tale."]), json!({ "response_format": format }))).send().await.success();
        assert_eq!(server.model.last_request().prompt().contains("A ferryman."), is_turn);
    }
}
