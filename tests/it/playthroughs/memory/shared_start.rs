//! What a preview says of the start that it shares with the last request.

use super::*;

async fn shared(server: &Server, game: &Game, draft: &str) -> Value {
    game.post(server, "preview", json!({ "text": draft })).await.ok()["sharedStart"].take()
}

fn cause(shared: &Value) -> (&str, &str) {
    (shared["endedBy"].as_str().unwrap(), shared["source"]["kind"].as_str().unwrap_or_default())
}

#[tokio::test]
async fn it_names_the_place_and_the_cause() {
    let server = Server::start().await;
    let game = Game::start(&server).await;
    let entry =
        json!({ "uid": 0, "key": ["lantern"], "content": "Lanterns burn blue.", "position": 0, "scanDepth": 1 });
    let book = server.import_book("Lights", json!({ "entries": { "0": entry } })).await;
    game.configure(&server, json!({ "worldBookIds": [book] })).await;
    assert!(shared(&server, &game, "One.").await.is_null());
    game.say(&server, &["天亮了 and so on."]).await;
    let grown = shared(&server, &game, "Two.").await;
    assert_eq!(cause(&grown), ("nothing", ""));
    assert_eq!(grown["messageIndex"], server.model.last_request().messages().len());
    assert_eq!(cause(&shared(&server, &game, "A lantern.").await), ("added", "worldbook"));

    let typed = game.story(&server).await["turns"][0]["messages"][0].take();
    server.patch(&format!("{}/messages/{}", game.url, text(&typed["id"])), json!({ "text": "天亮了!" })).await.ok();
    let edited = shared(&server, &game, "Two.").await;
    assert_eq!((cause(&edited), &edited["seq"], &edited["offsetUtf16"]), (("changed", ""), &typed["seq"], &json!(3)));

    game.say(&server, &["A lantern."]).await;
    assert_eq!(cause(&shared(&server, &game, "Two.").await), ("removed", "worldbook"));
    game.configure(&server, json!({ "authorsNote": { "text": "Be brief.", "depth": 0 } })).await;
    game.say(&server, &["Three."]).await;
    assert_eq!(cause(&shared(&server, &game, "Four.").await), ("moved", "note"));
}

#[tokio::test]
async fn a_full_context_ends_it_early_unless_the_layout_is_steady() {
    let server = Server::start().await;
    let game = long(&server, english, &[(21, "Odo buries the compass.")], json!({})).await;
    game.answered(&server, "send", json!({ "text": "On." }), &english(0).repeat(3)).await;
    let trimmed = shared(&server, &game, "On.").await;
    assert_eq!(cause(&trimmed), ("trimmed", ""));
    assert!(trimmed["tokens"].as_u64().unwrap() < 50, "{trimmed}");

    game.configure(&server, json!({ "memory": { "steady": true, "recall": true } })).await;
    game.answered(&server, "send", json!({ "text": "The compass?" }), "Gone.").await;
    let steady = shared(&server, &game, "The compass?").await;
    assert_eq!((&steady["endedBy"], &steady["source"]["field"]), (&json!("moved"), &json!("recall")));
    assert!(steady["tokens"].as_u64().unwrap() > 500, "{steady}");
}
