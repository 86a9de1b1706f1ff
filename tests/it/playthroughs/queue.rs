//! Turns that are running or waiting: stopping them, taking them back, and how they end.

use super::*;
use crate::sessions::database;
use crate::support::model::{end_frames, text_frame};
use crate::support::{Answer, wait_until};

impl Game {
    /// Starts a reply that stalls after this text, and waits until the server has that.
    pub async fn stalled(&self, server: &Server, action: &str, body: Value, so_far: &str) {
        let mut events = server.events(&format!("{}/events", self.url)).await;
        server.model.script(Answer::stalling_after(so_far));
        self.post(server, action, body).await.ok();
        while events.next().await.data["event"]["text"] != so_far {}
    }

    /// The story, once no reply is being written.
    pub async fn at_rest(&self, client: &Client) -> Value {
        let is_idle = |story: &Value| story["unfinished"]["running"] != true;
        wait_for("the last turn to end", async || Some(self.story(client).await).filter(is_idle)).await
    }
}

#[tokio::test]
async fn a_cancel_keeps_what_has_arrived_and_the_queue_goes_on() {
    let server = Server::start().await;
    let game = Game::start(&server).await;
    let cancel = async || game.post(&server, "cancel", json!({})).await.ok()["cancelled"].take();
    assert_eq!(cancel().await, false);

    game.stalled(&server, "send", json!({ "text": "one" }), "Half").await;
    game.post(&server, "send", json!({ "text": "two" })).await.ok();
    assert_eq!(cancel().await, true);
    let story = game.at_rest(&server).await;
    assert_eq!(shown(&story), ["one", "Half", "two", "echo: two"]);
    assert_eq!(story["turns"][0]["end"]["reason"], "aborted");

    game.stalled(&server, "swipe", json!({}), "Other").await;
    assert_eq!(cancel().await, true);
    assert_eq!(game.shown(&server).await, ["one", "Half", "two", "Other"]);
}

#[tokio::test]
async fn only_a_waiting_message_can_be_withdrawn_and_its_sender_is_told() {
    let server = Server::start().await;
    let game = Game::start(&server).await;
    game.stalled(&server, "send", json!({ "text": "one" }), "Half").await;
    let withdraw = async |turn: &Value| server.delete(&format!("{}/queue/{turn}", game.url)).await;

    let (sent, turn) = tokio::join!(game.generate(&server, "send", json!({ "text": "regretted" })), async {
        let queued = async || game.story(&server).await.pointer("/unfinished/queue/0/turn").cloned();
        let turn = wait_for("the message to wait", queued).await;
        game.post(&server, "send", json!({ "text": "three" })).await.ok();
        assert_eq!(withdraw(&turn).await.string("/text"), "regretted");
        turn
    });

    assert_eq!((&sent["turn"], &sent["end"]["reason"]), (&turn, &json!("aborted")));
    withdraw(&turn).await.refused(404, "TURN_NOT_FOUND");
    withdraw(&json!(1)).await.refused(404, "TURN_NOT_FOUND");
    assert_eq!(game.story(&server).await["unfinished"]["waiting"], json!(["three"]));
    game.post(&server, "cancel", json!({})).await.ok();
    assert_eq!(shown(&game.at_rest(&server).await), ["one", "Half", "three", "echo: three"]);
}

#[tokio::test]
async fn a_streaming_reply_survives_a_kill() {
    let mut server = Server::start().await;
    let mut games = Vec::new();
    for (action, body) in [("send", json!({ "text": "two" })), ("swipe", json!({})), ("continue", json!({}))] {
        let game = Game::start(&server).await;
        game.say(&server, &["one"]).await;
        game.stalled(&server, action, body, "so far").await;
        games.push(game);
    }
    let drafts = || database(&server).query_row("SELECT count(draft) FROM turns", [], |row| row.get::<_, i64>(0));
    wait_until("the drafts to be saved", async || drafts().unwrap() == 3).await;

    server.kill().await;
    server.restart().await;

    let kept: [&[&str]; 3] = [&["one", "echo: one", "two", "so far"], &["one", "so far"], &["one", "echo: one so far"]];
    for (game, kept) in games.iter().zip(kept) {
        let story = game.story(&server).await;
        assert_eq!(shown(&story), kept);
        let last = list(&story["turns"]).last().unwrap();
        assert_eq!(
            (&last["end"]["reason"], &last["messages"][1]["interrupted"]),
            (&json!("interrupted"), &json!(true))
        );
    }
}

#[tokio::test]
async fn each_turn_tells_its_usage_its_end_and_its_warnings() {
    let server = Server::start().await;
    let game = Game::start(&server).await;
    for reason in ["stop", "length", "content_filter"] {
        server.model.script(Answer::frames([text_frame("Well"), end_frames(reason)]));
        game.say(&server, &[reason]).await;
    }
    let broken = json!({ "scriptName": "Broken", "findRegex": "/(/", "placement": [1], "promptOnly": true });
    let preset = json!({ "prompts": [], "extensions": { "regex_scripts": [broken] } });
    game.configure(&server, json!({ "presetId": server.import_preset("broken", preset).await })).await;
    game.say(&server, &["warned"]).await;
    game.unanswered(&server, "send", json!({ "text": "refused" })).await;

    let story = game.story(&server).await;
    let ends: Value = list(&story["turns"]).iter().map(|turn| turn["end"].clone()).collect();
    assert_eq!(column(&ends, "reason"), ["completed", "max-tokens", "blocked", "completed"]);
    assert_eq!([&ends[1]["usage"]["inputTokens"], &ends[1]["usage"]["outputTokens"]], [11, 7]);
    assert_eq!(ends[2].get("warnings"), None);
    assert_eq!(column(&ends[3]["warnings"], "code"), ["script_invalid"]);
    assert_eq!(story["unfinished"]["end"]["failure"]["status"], 400);
    let page = server.get(&format!("{}?before=2&limit=1", game.url)).await.ok();
    assert_eq!(page["turns"][0]["end"], ends[1]);
}

#[tokio::test]
async fn a_running_turn_says_when_it_began() {
    let server = Server::start().await;
    let game = Game::start(&server).await;
    game.say(&server, &["one"]).await;
    let replied = game.turn_at(&server, 0).await["messages"][1]["createdAt"].as_i64().unwrap();
    game.stalled(&server, "swipe", json!({}), "Half").await;
    assert!(game.story(&server).await["unfinished"]["startedAt"].as_i64().unwrap() >= replied);
}
