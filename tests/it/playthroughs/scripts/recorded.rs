//! Plays `tests/cases/scripts`, which were recorded from SillyTavern with its three extensions.

use super::*;
use crate::assembly::merge_patch;
use crate::support::{cases, same_json};

cases::by_subject!(cases::names("scripts"), check, {
    ejs: ["ejs-"],
    _ => mvu_and_macros,
});

fn document(given: &Value) -> Value {
    let mut document = cases::json(&format!("scripts/base/{}.json", text(&given["base"])));
    given.get("patch").into_iter().for_each(|patch| merge_patch(&mut document, patch));
    document
}

async fn check(name: &str) {
    let (case, server): (Value, _) = (cases::json(&format!("scripts/{name}.json")), Server::start().await);
    let mut books = Vec::new();
    for book in list(&case["worldBooks"]) {
        assert_eq!(book["bind"], json!(["global"]));
        books.push(server.import_book(&text(&book["name"]), book["book"].clone()).await);
    }
    server.put("/tavernd/v1/global/world-books", json!({ "worldBookIds": books })).await.ok();
    let start = json!({
        "characterId": server.import_card(document(&case["card"])).await,
        "presetId": server.import_preset("case", document(&case["preset"])).await,
        "userId": server.post("/v1/users", case["persona"].clone()).await.string("/user/id"),
        "greetingIndex": case["greetingIndex"],
    });
    let game = Game::of(&server.post(PLAYTHROUGHS, start).await.ok());
    assert_eq!(list(&case["turns"]).len(), list(&case["expect"]).len());
    for (number, (turn, expected)) in (1..).zip(list(&case["turns"]).iter().zip(list(&case["expect"]))) {
        server.model.script(Answer::text(&text(&turn["reply"])));
        let body = turn.get("user").map_or(json!({}), |user| json!({ "text": user }));
        game.generate(&server, turn["action"].as_str().unwrap_or("send"), body).await;
        assert_eq!(server.model.last_request().json["messages"], expected["messages"], "turn {number}");
        if let Some(stored) = expected.get("stored") {
            assert_eq!(game.shown(&server).await.last(), Some(&text(stored)), "turn {number}");
        }
        let state = game.state(&server).await;
        assert!(same_json(&state, &expected["variables"]), "turn {number}: {state}");
    }
    if list(&case["turns"]).iter().all(|turn| turn["action"].is_null()) {
        crate::sessions::assert_records_rebuild(&server, &game.head(&server).await, &server.model.requests()).await;
    }
}
