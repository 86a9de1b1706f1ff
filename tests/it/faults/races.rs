//! Many writers at once. The race for a workspace file's revision is in `workspace.rs`.

use futures_util::future::join_all;
use serde_json::json;

use super::Game;
use crate::support::{Reply, Server};

const WRITERS: usize = 16;

/// The one success, and the refusals.
#[track_caller]
fn one_winner(replies: Vec<Reply>) -> (Reply, Vec<Reply>) {
    let (mut won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status < 300);
    assert_eq!(won.len(), 1, "{won:#?} {lost:#?}");
    (won.remove(0), lost)
}

#[tokio::test]
async fn of_many_saves_on_one_preset_revision_exactly_one_wins() {
    const API: &str = "/preset-enhance/api";
    let server = Server::start().await;
    for revision in 0..3 {
        let save = |writer| {
            let preset = json!({ "prompts": [{ "identifier": "main", "content": format!("writer {writer}") }] });
            server.post(API, json!({ "action": "save", "revision": revision, "name": "Mine", "preset": preset }))
        };
        let (won, lost) = one_winner(join_all((0..WRITERS).map(save)).await);
        assert!(lost.iter().all(|reply| reply.error_message().contains("changed since revision")), "{lost:#?}");
        let state = server.get(API).await.ok();
        assert_eq!((&state["revision"], &state["selectedPresetId"]), (&json!(revision + 1), &won.json["id"]));
    }
}

#[tokio::test]
async fn of_many_swipes_at_once_exactly_one_runs() {
    let server = Server::with_workspace().await;
    let game = Game::start(&server).await;
    let feed = server.model.feed();
    let (_, lost) = one_winner(join_all((0..WRITERS).map(|_| game.act(&server, "swipe", json!({})))).await);
    for reply in lost {
        reply.refused(409, "PLAYTHROUGH_BUSY");
    }
    feed.text("Again.");
    feed.finish();
    assert_eq!(game.shown(&server).await, ["one", "Again."]);
}

#[tokio::test]
async fn many_sends_with_one_key_are_one_turn() {
    let server = Server::with_workspace().await;
    let game = Game::start(&server).await;
    let send = |_| game.act(&server, "send", json!({ "text": "two", "idempotencyKey": "key", "wait": true }));
    let answers: Vec<_> = join_all((0..WRITERS).map(send)).await.into_iter().map(Reply::ok).collect();
    assert_eq!(answers.iter().filter(|answer| answer["repeated"] != true).count(), 1);
    assert!(answers.iter().all(|answer| answer["reply"]["text"] == "echo: two"), "{answers:#?}");
    assert_eq!(game.shown(&server).await, ["one", "echo: one", "two", "echo: two"]);
}
