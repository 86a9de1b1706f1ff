//! What a frontend needs beside playing, with no session id and no legacy prefix.

use super::*;

/// Every item of a list, read one to a page. `between` runs after the first page.
async fn one_by_one(server: &Server, url: &str, member: &str, between: impl Future<Output = ()>) -> Vec<Value> {
    let (mut items, mut token, mut between) = (Vec::new(), String::new(), Some(between));
    loop {
        let page = server.get(&format!("{url}&pageToken={token}")).await.ok();
        assert_eq!(list(&page[member]).len(), 1);
        items.push(page[member][0].clone());
        if let Some(between) = between.take() {
            between.await;
        }
        token = page["nextPageToken"].as_str().unwrap_or_default().to_owned();
        if token.is_empty() {
            return items;
        }
    }
}

#[tokio::test]
async fn records_are_read_through_their_chat_in_every_branch() {
    let server = Server::start().await;
    let (game, other) = (Game::start(&server).await, Game::start(&server).await);
    game.say(&server, &["one", "two"]).await;
    let reply = game.generate(&server, "swipe", json!({ "text": "three" })).await["reply"].take();
    let url = format!("{}/records", game.url);
    let records = one_by_one(&server, &format!("{url}?pageSize=1"), "records", game.say(&server, &["four"])).await;
    let mut asked = Vec::new();
    for id in column(&records.clone().into(), "id") {
        let record = server.get(&format!("{url}/{id}")).await.ok();
        assert_eq!(record["record"]["id"], id);
        asked.extend(column(&record["messages"], "text").pop());
        server.get(&format!("{}/records/{id}", other.url)).await.refused(404, "ASSEMBLY_NOT_FOUND");
    }
    assert_eq!(asked, ["three", "two", "one"]);
    assert_eq!(
        server.get(&format!("{url}?messageId={}", text(&reply["id"]))).await.ok()["records"],
        json!([records[0]])
    );
    server.get(&format!("{url}?pageToken=x")).await.refused(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn a_token_holds_while_its_list_changes() {
    let server = Server::start().await;
    for query in ["", "odo"] {
        for _ in 0..3 {
            Game::start(&server).await;
        }
        let all = server.get(PLAYTHROUGHS).await.ok()["playthroughs"].take();
        let url = format!("{PLAYTHROUGHS}?limit=1&query={query}");
        assert_eq!(
            one_by_one(&server, &url, "playthroughs", async { drop(Game::start(&server).await) }).await,
            list(&all)
        );
    }
    let mut ids = Vec::new();
    for name in ["Ann", "Bob", "Cy"] {
        ids.push(server.post("/v1/users", json!({ "name": name, "description": "" })).await.string("/user/id"));
    }
    let delete = async { drop(server.delete(&format!("/tavernd/v1/personas/{}", ids[0])).await.ok()) };
    assert_eq!(
        column(&one_by_one(&server, "/tavernd/v1/personas?pageSize=1", "personas", delete).await.into(), "id"),
        ids
    );
}

#[tokio::test]
async fn preset_options_and_rp_mode_are_settings() {
    let server = Server::start().await;
    server.put("/tavernd/v1/rp-policy", json!({ "section": "Stay in the story." })).await.ok();
    let game = Game::with_card(&server, json!({ "name": "Odo", "description": "It is {{sky}}." })).await;
    let url = format!("{}/settings", game.url);
    for (options, rp_mode, sky) in
        [(json!({ "values": { "sky": "grey" } }), false, "grey"), (Value::Null, true, "{{sky}}")]
    {
        let settings =
            server.patch(&url, json!({ "presetOptions": options, "rpMode": rp_mode })).await.ok()["settings"].take();
        assert_eq!((&settings["rpMode"], &settings["presetOptions"]["values"]), (&json!(rp_mode), &options["values"]));
        game.say(&server, &["Hi"]).await;
        let prompt = server.model.last_request().prompt();
        assert!(
            prompt.contains(&format!("It is {sky}.")) && prompt.contains("Stay in the story.") == rp_mode,
            "{prompt}"
        );
    }
}

#[tokio::test]
async fn a_second_route_answers_in_the_native_envelope() {
    let server = Server::start().await;
    let card = format!("/tavernd/v1/characters/{}", server.import_card(odo()).await);
    assert_eq!(server.get(&format!("{card}/json")).await.ok()["data"]["name"], "Odo");
    server.request("DELETE", &card).without_header("origin").without_header("content-type").send().await.ok();
    assert_eq!(server.delete(&card).await.json["code"], "CHARACTER_NOT_FOUND");
}
