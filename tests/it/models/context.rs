//! How much of a chat a connection is sent, and which part of it is marked for the service's cache.

use serde_json::{Value, json};

use super::vendor::Vendor;
use super::{KEY, last_turn, session_with};
use crate::support::model::{end_frames, frame, text_frame, text_of};
use crate::support::{Answer, Server, list};

#[tokio::test]
async fn the_services_own_count_corrects_the_next_prompt() {
    let server = Server::with_workspace().await;
    let words = |count| " rain".repeat(count);
    // The first prompt has about 1,000 tokens by our vocabulary.
    for (model, reported, is_kept) in [("agrees", 1000, true), ("denser", 2000, false), ("absurd", 90_000, true)] {
        let session =
            session_with(&server, json!({ "url": server.model.url(), "model": model, "contextSize": 2500 })).await;
        let usage = frame(json!({ "choices": [], "usage": { "prompt_tokens": reported } }));
        server.model.script(Answer::frames([text_frame("Aye."), usage, "data: [DONE]\n\n".into()]));
        server.turn(&session, &format!("First.{}", words(950))).await;
        server.turn(&session, &words(500)).await;
        assert_eq!(last_turn(&server, &session).await["reason"], "completed");
        assert_eq!(server.model.last_request().prompt().contains("First."), is_kept, "{model}");
    }
}

#[tokio::test]
async fn the_correction_outlasts_a_crash() {
    let mut server = Server::with_workspace().await;
    let session = session_with(&server, json!({ "url": server.model.url(), "model": "m", "contextSize": 2500 })).await;
    let usage = frame(json!({ "choices": [], "usage": { "prompt_tokens": 2000 } }));
    server.model.script(Answer::frames([text_frame("Aye."), usage, "data: [DONE]\n\n".into()]));
    server.turn(&session, &format!("First.{}", " rain".repeat(950))).await;
    server.kill().await;
    server.restart().await;
    server.say(&session, &" rain".repeat(500)).await;
    assert!(!server.model.last_request().prompt().contains("First."));
}

#[tokio::test]
async fn the_smaller_context_applies_and_the_presets_reply_length() {
    let server = Server::with_workspace().await;
    let settings = json!({ "url": server.model.url(), "model": "m", "contextSize": 1024, "replyTokens": 77 });
    let session = session_with(&server, settings).await;
    let say = async |text: &str| {
        server.model.script(Answer::frames([text_frame("Aye."), end_frames("stop")]));
        server.turn(&session, &format!("{text}{}", " rain".repeat(600))).await;
        server.model.last_request()
    };
    assert_eq!(say("First.").await.json["max_tokens"], 77);
    let preset = json!({ "prompts": [], "openai_max_context": 200_000, "openai_max_tokens": 120 });
    server.select_preset(&session, &server.import_preset("Wide", preset).await).await;
    let request = say("Second.").await;
    assert_eq!(request.json["max_tokens"], 120);
    assert!(request.prompt().contains("Second.") && !request.prompt().contains("First."));
}

/// The request's text, up to the end of the last block that has `mark`.
fn cached_text(body: &Value, mark: &str) -> String {
    let system = json!({ "content": body["system"] });
    let messages: Vec<_> = [&system].into_iter().chain(list(&body["messages"])).collect();
    let last = messages.iter().rposition(|message| message["content"][0][mark].is_object());
    messages[..last.map_or(0, |last| last + 1)].iter().map(|message| text_of(message)).collect()
}

#[tokio::test]
async fn what_one_turn_marks_for_the_cache_opens_the_next() {
    let server = Server::with_workspace().await;
    let card = server.import_card(json!({ "name": "Wren", "description": "A pilot.", "first_mes": "Board." })).await;
    for (service, model, mark, routing) in [
        ("anthropic", "claude-sonnet-5", "cache_control", None),
        ("openrouter", "anthropic/claude-sonnet-5", "cache_control", Some("session_id")),
        ("openai", "gpt-6-sol", "prompt_cache_breakpoint", Some("prompt_cache_key")),
    ] {
        let vendor = Vendor::start(service).await;
        let settings = json!({ "service": service, "url": vendor.url, "model": model, "apiKey": KEY });
        let session = session_with(&server, settings).await;
        server.select_character(&session, &card).await;
        let mut bodies = Vec::new();
        for text in ["One.", "Two.", "Three."] {
            assert_eq!(server.say(&session, text).await, "Well met.");
            bodies.push(vendor.last_request().json);
        }
        let [earlier, later] = [1, 2].map(|turn| cached_text(&bodies[turn], mark));
        assert!(earlier.contains("A pilot.") && earlier.ends_with("One.Well met."), "{service}: {earlier}");
        assert_eq!(later, earlier + "Two.Well met.", "{service}");
        if let Some(member) = routing {
            assert!(bodies[0][member].is_string() && bodies[0][member] == bodies[2][member], "{service}");
        }
    }
}

#[tokio::test]
async fn a_prompt_that_is_too_long_is_trimmed_once_and_its_macros_run_once() {
    let server = Server::with_workspace().await;
    let main = json!({ "identifier": "main", "name": "Main", "role": "system", "content": "Turn {{incvar::n}}." });
    let preset = server.import_preset("Counts", json!({ "prompts": [main], "openai_max_context": 30_000 })).await;
    let refusal = || Answer::json(400, json!({ "error": "prompt is too long: 3000 tokens > 2048 maximum" }));
    for (second, reason) in [(Answer::text("Aye."), "completed"), (refusal(), "error")] {
        let session = server.new_session().await;
        server.select_preset(&session, &preset).await;
        server.model.script(Answer::text("Aye."));
        server.turn(&session, &format!("First.{}", " rain".repeat(3000))).await;
        let asked = server.model.requests().len();
        server.model.script(refusal());
        server.model.script(second);
        server.turn(&session, "Second.").await;
        let prompts: Vec<_> = server.model.requests()[asked..].iter().map(|request| request.prompt()).collect();
        assert!(prompts.iter().all(|prompt| prompt.contains("Turn 2.") && prompt.contains("Second.")));
        assert_eq!(prompts.iter().map(|prompt| prompt.contains("First.")).collect::<Vec<_>>(), [true, false]);
        assert_eq!(last_turn(&server, &session).await["reason"], reason);
    }
}
