//! Recall by meaning, with a service that knows a few words to be alike.

use super::service::{Mood, Service};
use super::*;

const ALIKE: [&[&str]; 2] = [&["hound", "dog", "猎犬", "狗"], &["blade", "sword"]];

fn embed(request: &Value) -> Option<Value> {
    let row = |(index, input): (usize, &Value)| {
        let input = text(input);
        let topics = ALIKE.iter().map(|words| f32::from(words.iter().any(|word| input.contains(word))));
        let embedding: Vec<f32> = topics.chain([0.2]).collect();
        (input.len() <= 1200 && !input.contains("poison")).then(|| json!({ "index": index, "embedding": embedding }))
    };
    let rows: Option<Vec<Value>> = list(&request["input"]).iter().enumerate().rev().map(row).collect();
    Some(json!({ "data": rows? }))
}

fn settings() -> Value {
    json!({ "recall": true, "embeddingConnectionId": "second" })
}

async fn progress(server: &Server, game: &Game) -> Value {
    server.get(&format!("{}/memory", game.url)).await.ok()
}

async fn embedded(server: &Server, game: &Game) {
    wait_until("the vectors", async || progress(server, game).await == json!({ "ok": true, "pending": 0 })).await;
}

fn stored_vectors(server: &Server) -> i64 {
    let database = rusqlite::Connection::open(server.data_dir().join("tavernd.db")).unwrap();
    database.query_row("SELECT count(*) FROM vectors", [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn other_words_are_recalled_and_vectors_follow_edits_restarts_and_deletions() {
    let mut server = Server::start().await;
    let service = Service::connect(&server, embed).await;
    let rambling = format!("{} 我的猎犬叫阿黄。", "雨一直下。".repeat(90));
    let planted = [(21, "Biscuit, my hound, waits at home."), (40, "A poison for any service."), (60, &*rambling)];
    let game = long(&server, english, &planted[..2], settings()).await;
    embedded(&server, &game).await;
    assert!(request(&server, &game, "Any dog?").await.contains("Biscuit"));
    assert!(!request(&server, &game, "Any sword?").await.contains("Biscuit"));

    let url = reply_url(&server, &game, 10).await;
    server.patch(&url, json!({ "text": "Biscuit, my blade, waits at home." })).await.ok();
    embedded(&server, &game).await;
    server.restart().await;
    let asked = service.requests().len();
    assert!(request(&server, &game, "Any sword?").await.contains("Biscuit"));
    assert!(!request(&server, &game, "Any dog?").await.contains("Biscuit"));
    assert_eq!(service.requests().len(), asked + 2, "only the two questions are embedded");

    let before = stored_vectors(&server);
    server.delete(&url).await.ok();
    assert_eq!(stored_vectors(&server), before - 1);
    server.delete(&game.url).await.ok();
    assert_eq!(stored_vectors(&server), 0);

    let roomy = json!({ "recall": true, "recallShare": 0.8, "embeddingConnectionId": "second" });
    let game = long(&server, chinese, &planted[2..], roomy).await;
    embedded(&server, &game).await;
    assert!(request(&server, &game, "狗呢？").await.contains("阿黄"));
}

#[tokio::test]
async fn a_turn_goes_on_without_a_service_that_stalls_and_the_backlog_outlasts_one_that_refuses() {
    let server = Server::start().await;
    let service = Service::connect(&server, embed).await;
    service.mood.send_replace(Mood::Stalling);
    let game = long(&server, english, &[(21, "Biscuit, my hound, waits at home.")], settings()).await;
    game.answered(&server, "send", json!({ "text": "And Biscuit?" }), "At home.").await;
    assert!(server.model.last_request().prompt().contains("my hound"));
    let preview = game.post(&server, "preview", json!({ "text": "Hm." })).await.ok();
    assert!(column(&preview["diagnostics"], "code").contains(&"embedding_skipped".to_owned()));

    service.mood.send_replace(Mood::Refusing);
    let problem =
        wait_for("the problem", async || progress(&server, &game).await["problem"].as_str().map(String::from));
    assert!(problem.await.contains("not today"));
    assert_eq!(stored_vectors(&server), 0);
    service.mood.send_replace(Mood::Working);
    embedded(&server, &game).await;
    assert_eq!(stored_vectors(&server), 302);
}

#[tokio::test]
async fn neither_a_file_nor_a_deleted_connection_decides_where_a_chat_goes() {
    let server = Server::start().await;
    let _service = Service::connect(&server, embed).await;
    let game = Game::start(&server).await;
    let unknown = json!({ "memory": { "summaryConnectionId": "third" } });
    server.patch(&format!("{}/settings", game.url), unknown).await.refused(404, "CONNECTION_NOT_FOUND");
    let both =
        json!({ "memory": { "recall": true, "embeddingConnectionId": "second", "summaryConnectionId": "second" } });
    game.configure(&server, both.clone()).await;
    let local = json!({ "recall": true, "steady": false });
    assert_eq!(copy_of(&server, &game).await.configure(&server, json!({})).await["memory"], local);

    server.put("/tavernd/v1/global/memory", both).await.ok();
    server.delete("/tavernd/v1/connections/second").await.ok();
    assert_eq!(game.configure(&server, json!({})).await["memory"], local);
    assert_eq!(server.get("/tavernd/v1/global/memory").await.ok()["memory"], local);
}
