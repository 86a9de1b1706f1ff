//! The running summary, by a model that keeps every word in capitals.

use regex::Regex;

use super::service::{Mood, Service};
use super::*;
use crate::support::model::Answer;

const PLANTED: [(usize, &str); 3] =
    [(21, "Odo hides the COMPASS."), (150, "Wren takes the 玉佩 JADE."), (298, "LATEST.")];

fn summarize(request: &Value) -> Option<Value> {
    let question = text(&request["messages"][0]["content"]);
    let kept: Vec<_> = Regex::new("[A-Z]{4,}").unwrap().find_iter(&question).map(|word| word.as_str()).collect();
    let content = format!("<think>Hm.</think>Facts: {}", kept.join(" "));
    Some(json!({ "choices": [{ "message": { "role": "assistant", "content": content }, "finish_reason": "stop" }] }))
}

async fn summary(server: &Server, game: &Game) -> Value {
    server.get(&format!("{}/summary", game.url)).await.ok()
}

async fn comes_to(server: &Server, game: &Game, wanted: &str) {
    wait_until(wanted, async || {
        let summary = summary(server, game).await;
        summary["text"] == wanted && summary["writing"] == false
    })
    .await;
}

async fn summarized(server: &Server) -> (Service, Game) {
    let service = Service::connect(server, summarize).await;
    let game = long(server, english, &PLANTED, json!({ "summaryConnectionId": "second" })).await;
    comes_to(server, &game, "Facts: COMPASS JADE").await;
    (service, game)
}

/// Says enough to push all that went before out of the context.
async fn play_on(server: &Server, game: &Game, first: &str) {
    for index in 0..10 {
        let message = if index == 0 { first } else { "On." };
        game.answered(server, "send", json!({ "text": message }), &english(index).repeat(10)).await;
    }
}

#[tokio::test]
async fn it_tells_what_has_left_the_context_and_follows_edits_and_branches() {
    let server = Server::start().await;
    let (service, game) = summarized(&server).await;
    let read: String = service.requests().iter().map(Value::to_string).collect();
    assert!(
        (0..200)
            .filter(|mile| ![21, 150].contains(mile))
            .all(|mile| read.matches(&format!("mile {mile},")).count() == 1)
    );
    assert!(request(&server, &game, "Well?").await.contains("[The story so far: Facts: COMPASS JADE]"));

    let url = reply_url(&server, &game, 10).await;
    service.mood.send_replace(Mood::Stalling);
    server.patch(&url, json!({ "text": "Odo hides the SEXTANT." })).await.ok();
    assert!(request(&server, &game, "Well?").await.contains("Facts: COMPASS JADE"));
    service.mood.send_replace(Mood::Working);
    comes_to(&server, &game, "Facts: SEXTANT JADE").await;

    let old = server.get(&format!("{}?before=71&limit=1", game.url)).await.ok()["turns"][0].take();
    game.answered(&server, "swipe", json!({ "nodeId": old["nodeId"] }), "Odo drops the ANCHOR.").await;
    assert!(!server.model.last_request().prompt().contains("JADE"));
    play_on(&server, &game, "On.").await;
    comes_to(&server, &game, "Facts: SEXTANT ANCHOR").await;
    let asked = service.requests().len();
    game.return_to(&server, &old).await;
    assert_eq!(summary(&server, &game).await["text"], "Facts: SEXTANT JADE");

    server.patch(&url, json!({ "text": "Odo hides the SEXTANT.", "hidden": false })).await.ok();
    let fork = Game::of(&game.post(&server, "fork", json!({})).await.ok());
    for copy in [fork, copy_of(&server, &game).await] {
        assert_eq!(summary(&server, &copy).await["text"], "Facts: SEXTANT JADE");
        server.delete(&copy.url).await.ok();
    }
    assert!(server.get(&format!("{}/export", game.url)).await.text().contains("Facts: SEXTANT JADE"));
    assert_eq!(service.requests().len(), asked);

    server.delete(&url).await.ok();
    assert!(!request(&server, &game, "Well?").await.contains("SEXTANT"));
    comes_to(&server, &game, "Facts: JADE").await;
    assert!(!data_dir_holds(&server, "SEXTANT"));
}

#[tokio::test]
async fn the_model_goes_on_from_a_players_text_and_leaves_a_pinned_one() {
    let server = Server::start().await;
    let (service, game) = summarized(&server).await;
    let route = format!("{}/summary", game.url);
    server.put(&route, json!({ "text": "Only MINE." })).await.ok();
    server.patch(&reply_url(&server, &game, 10).await, json!({ "hidden": true })).await.ok();
    game.answered(&server, "swipe", json!({}), "Again.").await;
    assert!(server.model.last_request().prompt().contains("Only MINE."));
    play_on(&server, &game, "A STORM comes.").await;
    comes_to(&server, &game, "Facts: MINE LATEST STORM").await;

    server.put(&route, json!({ "text": "Facts: MINE LATEST STORM", "pinned": true })).await.ok();
    comes_to(&server, &game, "Facts: MINE LATEST STORM").await;
    let asked = service.requests().len();
    play_on(&server, &game, "A WHALE sings.").await;
    assert_eq!(service.requests().len(), asked);
    server.put(&route, json!({ "text": "Facts: MINE LATEST STORM", "pinned": false })).await.ok();
    comes_to(&server, &game, "Facts: MINE LATEST STORM WHALE").await;

    server.put(&route, json!({ "text": "" })).await.ok();
    comes_to(&server, &game, "Facts: JADE LATEST STORM WHALE").await;
}

#[tokio::test]
async fn a_stalled_summary_delays_no_turn_and_is_dropped_if_its_passage_was_edited() {
    let server = Server::start().await;
    let service = Service::connect(&server, summarize).await;
    service.mood.send_replace(Mood::Stalling);
    let game = long(&server, chinese, &PLANTED, json!({ "summaryConnectionId": "second" })).await;
    wait_until("the question", async || !service.requests().is_empty()).await;
    game.answered(&server, "send", json!({ "text": "走吧。" }), "好。").await;
    server.patch(&reply_url(&server, &game, 10).await, json!({ "text": "奥多藏起了 SEXTANT。" })).await.ok();
    service.mood.send_replace(Mood::Working);
    comes_to(&server, &game, "Facts: SEXTANT JADE").await;
}

#[tokio::test]
async fn on_the_chats_own_local_server_it_gives_way_to_a_turn_and_a_cut_off_text_is_not_kept() {
    let server = Server::start().await;
    let game = long(&server, english, &[], json!({})).await;
    let first = server.model.feed();
    game.configure(&server, json!({ "memory": { "summaryConnectionId": "flags" } })).await;
    assert!(server.model.request(0).await.prompt().contains("<passage>"));

    let turn = server.model.feed();
    game.post(&server, "send", json!({ "text": "Hello?" })).await.success();
    first.hung_up().await;
    assert!(server.model.request(1).await.prompt().ends_with("Hello?"));
    server.model.script(Answer::text("Odo said {{{setglobalvar::a::b}} <% 1 %>"));
    let cut_off =
        || Answer::frames([crate::support::model::text_frame("Half"), crate::support::model::end_frames("length")]);
    (0..3).for_each(|_| server.model.script(cut_off()));
    turn.text("Hello.");
    turn.finish();
    let failed =
        wait_for("the problem", async || Some(summary(&server, &game).await).filter(|it| it["problem"].is_string()));
    let failed = failed.await;
    assert!(text(&failed["problem"]).contains("summaryWords"));
    let asked = server.model.requests().len();
    game.say(&server, &["One.", "Two."]).await;
    assert!(server.model.requests()[asked..].iter().all(|request| !request.prompt().contains("<passage>")));
    assert_eq!(failed["text"], "Odo said { { {setglobalvar::a::b}} < % 1 %>");
}

#[tokio::test]
async fn an_import_spends_nothing_and_the_model_reads_what_the_scripts_leave() {
    let server = Server::start().await;
    let service = Service::connect(&server, summarize).await;
    let memory = json!({ "summaryConnectionId": "second" });
    server.put("/tavernd/v1/global/memory", json!({ "memory": memory })).await.ok();
    let script = json!({ "id": "a", "findRegex": "/<ooc>.*<.ooc>/", "replaceString": "", "placement": [1, 2], "promptOnly": true });
    server.put("/tavernd/v1/global/regex-scripts", json!({ "regexScripts": [script] })).await.ok();
    let game = long(&server, english, &[(21, "An ANCHOR. <ooc>SECRET</ooc>")], memory).await;
    wait_until("the index", async || server.get(&format!("{}/memory", game.url)).await.ok()["pending"] == 0).await;
    assert!(service.requests().is_empty());
    game.say(&server, &["On."]).await;
    comes_to(&server, &game, "Facts: ANCHOR").await;
}

#[tokio::test]
async fn an_emptied_summary_does_not_come_back_by_way_of_an_export() {
    let server = Server::start().await;
    let card = server.import_card(odo()).await;
    let line =
        |index: usize| json!({ "name": "Odo", "is_user": index % 2 == 1, "mes": "Hm.", "extra": { "memory": "Old." } });
    let game =
        Game::imported(&server, &card, [json!({ "chat_metadata": {} })].into_iter().chain((0..5).map(line))).await;
    server.put(&format!("{}/summary", game.url), json!({ "text": "" })).await.ok();
    let file = server.get(&format!("{}/export", game.url)).await.text();
    let copy = Game::imported(&server, &card, file.lines().map(|line| serde_json::from_str(line).unwrap())).await;
    assert_eq!(summary(&server, &copy).await["text"], "");
    assert!(!request(&server, &copy, "Well?").await.contains("so far"));
}
