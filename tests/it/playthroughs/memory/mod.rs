//! Chats that have outgrown their context: what comes back, and what stays the same from request to request.

mod embeddings;
mod service;
mod shared_start;
mod summaries;

use super::*;
use crate::support::wait_until;

const PLACES: [&str; 5] = ["bridge", "market", "orchard", "quay", "mill"];

/// 300 messages in a context of 1,500 tokens, with these texts at these indexes.
async fn long(server: &Server, filler: fn(usize) -> String, planted: &[(usize, &str)], memory: Value) -> Game {
    let card = server.import_card(odo()).await;
    let line = |index: usize| {
        let text =
            planted.iter().find(|(at, _)| *at == index).map_or_else(|| filler(index), |(_, text)| text.to_string());
        let (name, date) = (["Wren", "Odo"][index % 2], format!("2031-03-{:02}T12:00:00.000Z", 1 + index / 20));
        json!({ "name": name, "is_user": index.is_multiple_of(2), "mes": text, "send_date": date })
    };
    let game =
        Game::imported(server, &card, [json!({ "chat_metadata": {} })].into_iter().chain((0..300).map(line))).await;
    let preset = json!({ "prompts": [{ "identifier": "main", "content": "Play along." }], "openai_max_context": 1500 });
    game.configure(server, json!({ "presetId": server.import_preset("Small", preset).await, "memory": memory })).await;
    game
}

fn english(index: usize) -> String {
    format!("They walked on past the {}, mile {index}, and spoke of the weather.", PLACES[index % 5])
}

fn chinese(index: usize) -> String {
    format!("他们走过第{index}座桥，一路聊着天气，太阳慢慢落下去了。")
}

async fn request(server: &Server, game: &Game, draft: &str) -> String {
    game.post(server, "preview", json!({ "text": draft })).await.ok()["body"].as_str().unwrap().to_owned()
}

/// By way of the file of a whole chat.
async fn copy_of(server: &Server, game: &Game) -> Game {
    let file = server.get(&format!("{}/export?format=tavernd", game.url)).await.success().text();
    let id = server.upload("/tavernd/v1/chats/import", "application/octet-stream", file).await.string("/playthroughId");
    Game::of(&server.get(&format!("{PLAYTHROUGHS}/{id}")).await.ok())
}

/// The URL of the reply in the turn at this index.
async fn reply_url(server: &Server, game: &Game, turn: usize) -> String {
    let page = server.get(&format!("{}?before={}&limit=1", game.url, turn + 1)).await.ok();
    format!("{}/messages/{}", game.url, text(&page["turns"][0]["messages"][1]["id"]))
}

#[tokio::test]
async fn what_a_scene_touches_comes_back_in_order_with_speaker_and_date() {
    let server = Server::start().await;
    let planted =
        [(21, "Odo buries the silver compass under the elm."), (90, "I promised never to sell that compass.")];
    let game = long(&server, english, &planted, json!({ "recall": true, "recallShare": 0.3 })).await;
    let body = request(&server, &game, "*I dig under the elms, hoping for the compass.*").await;
    let at = |text: &str| body.find(text).unwrap_or_else(|| panic!("no {text:?} in {body}"));
    assert!(at("[2 March 2031]") < at("Odo: Odo buries") && at("Odo: Odo buries") < at("Wren: I promised"));
    assert!(at("Wren: I promised") < at("mile 299"));

    game.configure(&server, json!({ "memory": {} })).await;
    assert!(!request(&server, &game, "The compass?").await.contains("buries"));
    let wrong = json!({ "memory": { "recall": true, "recallShare": 2 } });
    server.patch(&format!("{}/settings", game.url), wrong).await.refused(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn chinese_is_recalled_without_spaces() {
    let server = Server::start().await;
    let game = long(&server, chinese, &[(33, "奥多把母亲留下的玉佩藏进了枯井。")], json!({ "recall": true })).await;
    assert!(request(&server, &game, "我摸了摸空空的口袋，又想起那块玉佩。").await.contains("藏进了枯井"));
}

#[tokio::test]
async fn only_the_active_branch_is_recalled_as_it_now_reads_and_a_deletion_reaches_the_records() {
    let server = Server::start().await;
    let game = long(&server, english, &[(21, "The password is marzipan.")], json!({ "recall": true })).await;
    let recalls = async |text: &str| request(&server, &game, "What was the password?").await.contains(text);
    let old = server.get(&format!("{}?before=11&limit=1", game.url)).await.ok()["turns"][0].take();
    let url = reply_url(&server, &game, 10).await;
    assert!(recalls("marzipan").await);
    server.patch(&url, json!({ "text": "The password is liquorice." })).await.ok();
    assert!(recalls("liquorice").await && !recalls("marzipan").await);
    server.patch(&url, json!({ "hidden": true })).await.ok();
    assert!(!recalls("liquorice").await);
    server.patch(&url, json!({ "hidden": false })).await.ok();

    game.answered(&server, "swipe", json!({ "nodeId": old["nodeId"] }), "No password here.").await;
    for index in 0..12 {
        game.answered(&server, "send", json!({ "text": "On." }), &english(index).repeat(8)).await;
    }
    assert!(recalls("No password here").await && !recalls("liquorice").await);
    game.return_to(&server, &old).await;
    assert!(recalls("liquorice").await && !recalls("No password here").await);

    game.answered(&server, "send", json!({ "text": "The password?" }), "I forget.").await;
    assert!(server.model.last_request().prompt().contains("liquorice"));
    server.delete(&url).await.ok();
    assert!(!recalls("liquorice").await && !data_dir_holds(&server, "liquorice"));
}

#[tokio::test]
async fn a_steady_request_starts_like_the_last_but_for_a_step_now_and_then() {
    let server = Server::start().await;
    server.put("/tavernd/v1/global/memory", json!({ "memory": { "steady": true } })).await.ok();
    assert_eq!(Game::start(&server).await.configure(&server, json!({})).await["memory"]["steady"], true);
    let game = long(&server, english, &[], json!({ "steady": true })).await;
    let entry = json!({ "uid": 0, "key": ["lantern"], "content": "Lanterns burn blue.", "position": 0 });
    let book =
        server.post("/v1/world-books/import", json!({ "entries": { "0": entry } })).await.string("/worldBook/id");
    game.configure(&server, json!({ "worldBookIds": [book] })).await;

    let mut starts = Vec::new();
    for index in 0..30 {
        let message = if index % 4 == 0 { "A lantern!" } else { "Onward." };
        game.answered(&server, "send", json!({ "text": message }), &english(index)).await;
        let prompt = server.model.last_request().prompt();
        assert_eq!(prompt.ends_with("Lanterns burn blue.\nA lantern!"), index % 4 == 0, "{prompt}");
        starts.push(prompt[..1000].to_owned());
    }
    starts.dedup();
    assert!((2..=4).contains(&starts.len()), "{} starts", starts.len());
}

#[tokio::test]
async fn a_long_message_comes_back_in_part_even_while_its_topic_fills_the_context() {
    let server = Server::start().await;
    let long_one =
        format!("{0} The amulet lies under the third stair. {0}", "Rain fell on the roofs all night. ".repeat(60));
    let talk = "The amulet, the amulet! Where is that amulet? We must have the amulet before the moon is up again.";
    let planted: Vec<_> = (270..300).map(|index| (index, talk)).chain([(7, &*long_one)]).collect();
    let game = long(&server, english, &planted, json!({ "recall": true })).await;
    let body = request(&server, &game, "The amulet?").await;
    assert!(body.contains("Odo: …") && body.contains("under the third stair"), "{body}");
}
