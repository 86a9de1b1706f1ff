//! What people say during a swipe that then gets no reply.

use super::*;
use crate::support::model::frame;

/// Every message of the story, answered or not.
async fn said(server: &Server, game: &Game) -> Vec<String> {
    let story = game.at_rest(server).await;
    let unanswered = story.get("unfinished").into_iter().flat_map(|turn| column(&turn["messages"], "text"));
    shown(&story).into_iter().chain(unanswered).collect()
}

/// A turn with two replies, and a failed try for a third, during which two people wrote.
async fn interrupted(server: &Server) -> (Game, Value) {
    let game = Game::start(server).await;
    game.say(server, &["one"]).await;
    game.answered(server, "swipe", json!({}), "Second.").await;
    let (turn, feed) = (game.turn_at(server, 0).await, server.model.feed());
    game.post(server, "swipe", json!({})).await.ok();
    game.post(server, "send", json!({ "name": "Ann", "text": "Wait for me!", "reply": false })).await.ok();
    game.post(server, "send", json!({ "text": "And me.", "reply": false })).await.ok();
    feed.raw(frame(json!({ "error": { "code": 400, "message": "Refused." } })));
    assert_eq!(said(server, &game).await, ["one", "Second.", "one", "Wait for me!", "And me."]);
    (game, turn)
}

#[tokio::test]
async fn it_stays_in_the_story_wherever_that_goes_on() {
    let server = Server::start().await;
    for (action, reply) in [("choose", "echo: one"), ("roll-back", "Second."), ("swipe", "echo: User: one")] {
        let (game, turn) = interrupted(&server).await;
        let body = match action {
            "choose" => json!({ "variantId": turn["alternatives"][0]["variantId"] }),
            _ => json!({ "nodeId": turn["nodeId"] }),
        };
        game.post(&server, action, body).await.ok();
        assert_eq!(said(&server, &game).await, ["one", reply, "Wait for me!", "And me."], "{action}");
        game.say(&server, &[""]).await;
        let prompt = server.model.last_request().prompt();
        assert!(prompt.ends_with(&format!("{reply}\nAnn: Wait for me!\nUser: And me.")), "{action}: {prompt}");
    }
}

#[tokio::test]
async fn it_outlasts_further_failures_and_leaves_no_copy_behind() {
    let mut server = Server::start().await;
    let (game, turn) = interrupted(&server).await;
    game.unanswered(&server, "swipe", json!({})).await;
    game.at_rest(&server).await;
    game.post(&server, "choose", json!({ "variantId": turn["variantId"] })).await.ok();
    assert_eq!(said(&server, &game).await, ["one", "Second.", "Wait for me!", "And me."]);

    let id = text(&game.story(&server).await["unfinished"]["messages"][0]["id"]);
    server.delete(&format!("{}/messages/{id}", game.url)).await.ok();
    server.stop().await;
    assert!(!data_dir_holds(&server, "Wait for me!"));
}

#[tokio::test]
async fn it_is_in_the_file_of_the_whole_chat() {
    let server = Server::start().await;
    let (game, _) = interrupted(&server).await;
    let file = server.get(&format!("{}/export?format=tavernd", game.url)).await.ok();
    assert_eq!(column(&file["unanswered"], "text"), ["Wait for me!", "And me."]);
}
