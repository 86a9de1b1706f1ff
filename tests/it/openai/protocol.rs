//! Models, errors and the guard, in OpenAI's forms.

use super::*;
use crate::support::model::{end_frames, text_frame};

fn get(server: &Server, path: &str) -> Request {
    Request::new(server.client(), "GET", path)
}

#[track_caller]
fn refusal(reply: &Reply) -> (u16, String) {
    assert!(reply.json["error"]["message"].is_string() && reply.json["error"]["type"].is_string(), "{reply:?}");
    (reply.status, text(&reply.json["error"]["code"]))
}

#[tokio::test]
async fn cards_are_listed_by_names_that_do_not_repeat() {
    let server = start().await;
    let twin = server.import_card(json!({ "name": "odo", "description": "The twin." })).await;
    server.import_card(json!({ "name": "莉莉 / Lily" })).await;
    let tagged = format!("odo ({})", &twin[..8]);
    let listed = get(&server, "/v1/models").send().await.ok();
    assert_eq!(column(&listed["data"], "id"), ["Odo", &tagged, "莉莉 / Lily"]);
    for path in ["莉莉 / Lily", "莉莉 %2F Lily"] {
        assert_eq!(get(&server, &format!("/v1/models/{path}")).send().await.ok(), listed["data"][2]);
    }
    for (model, description) in [("ODO", "A ferryman."), (&tagged, "The twin."), (&twin, "The twin.")] {
        let reply = post(&server, &with(body(&["Hi"]), json!({ "model": model }))).send().await.ok();
        assert_eq!(reply["model"], model);
        assert!(server.model.last_request().prompt().contains(description));
    }
    assert_eq!(refusal(&get(&server, "/v1/models/Nobody").send().await), (404, "model_not_found".into()));
}

#[tokio::test]
async fn a_whole_answer_has_its_finish_reason_and_usage() {
    let server = start().await;
    for finish in ["stop", "length", "content_filter"] {
        server.model.script(Answer::frames([text_frame("Ho."), end_frames(finish)]));
        let reply = post(&server, &body(&["Hi"])).send().await.ok();
        assert_eq!(
            (&reply["object"], &reply["choices"][0]["finish_reason"]),
            (&json!("chat.completion"), &json!(finish))
        );
        assert_eq!(
            ["prompt_tokens", "completion_tokens", "total_tokens"].map(|name| reply["usage"][name].clone()),
            [11, 7, 18]
        );
    }
}

#[tokio::test]
async fn a_bad_request_names_its_fault_and_leaves_no_chat() {
    let server = start().await;
    let said = |content: Value| json!({ "messages": [{ "role": "user", "content": content }] });
    let picture = |url: &str| said(json!([{ "type": "image_url", "image_url": { "url": url } }]));
    for (more, fault) in [
        (json!({ "messages": [] }), "some text"),
        (json!({ "messages": [{ "role": "bard", "content": "La" }] }), "messages[0].role"),
        (json!({ "messages": [{ "role": "tool", "content": "4" }] }), "tool_call_id"),
        (json!({ "messages": [{ "role": "user", "content": "Hi", "name": "a\nb" }] }), "on one line"),
        (json!({ "temperature": "hot" }), "temperature"),
        (json!({ "n": 2 }), "n must be 1"),
        (json!({ "tool_choice": "often" }), "tool_choice"),
        (said(json!(7)), "content"),
        (said(json!([{ "type": "input_audio" }])), "text or image_url"),
        (picture(server.model.url()), "data: URL"),
        (picture("data:image/png;base64,AAAA"), "pictures[0]"),
    ] {
        let reply = post(&server, &with(body(&["Hi"]), more)).send().await;
        assert!(refusal(&reply).0 == 400 && text(&reply.json["error"]["message"]).contains(fault), "{reply:?}");
    }
    assert_eq!(refusal(&post(&server, &json!({})).body("{").send().await).0, 400);
    assert_eq!(refusal(&get(&server, "/v1/responses").send().await).0, 404);
    assert_eq!(refusal(&get(&server, "/v1/chat/completions").send().await).0, 405);
    assert_eq!((chat_count(&server).await, server.model.requests().len()), (0, 0));

    let server = with_odo(Server::setup().without_model().start().await).await;
    assert_eq!(refusal(&post(&server, &body(&["Hi"])).send().await), (409, "model_not_configured".into()));
    assert_eq!(chat_count(&server).await, 0);
}

#[tokio::test]
async fn the_model_services_refusal_is_a_bad_gateway_that_no_sdk_repeats() {
    let server = start().await;
    server.model.script(Answer::failure(401));
    let reply = post(&server, &body(&["Hi"])).send().await;
    assert_eq!(
        (refusal(&reply), reply.header("x-should-retry")),
        ((502, "model_service_failed".into()), Some("false"))
    );
}

#[tokio::test]
async fn the_guard_stands_before_it_and_the_token_is_the_key() {
    const TOKEN: &str = "0123456789abcdef";
    let server = Server::setup().env("TAVERND_ACCESS_TOKEN", TOKEN).start().await;
    let with_key = |key: &str| get(&server, "/v1/models").header("authorization", &format!("Bearer {key}"));
    assert_eq!(refusal(&with_key("wrong").send().await), (401, "invalid_api_key".into()));
    assert_eq!(with_key(TOKEN).send().await.ok()["object"], "list");
    assert_eq!(refusal(&with_key(TOKEN).header("origin", "http://other.example").send().await).0, 403);
}
