use super::*;

impl Game {
    async fn export(&self, server: &Server, query: &str) -> String {
        server.get(&format!("{}/export{query}", self.url)).await.success().text()
    }

    async fn import(&self, server: &Server, file: String) -> Self {
        let route = format!("/tavernd/v1/chats/import?characterId={}", self.card);
        let id = server.upload(&route, "application/octet-stream", file).await.string("/playthroughId");
        Self::of(&server.get(&format!("{PLAYTHROUGHS}/{id}")).await.ok())
    }
}

#[tokio::test]
async fn an_import_says_which_scripts_will_run() {
    let server = Server::start().await;
    let mut extensions =
        helper(&[MVU, "registerMvuSchema(z.object({}))", "eventOn('mag_variable_update_ended', f)", "off"]);
    extensions["tavern_helper"]["scripts"][3]["enabled"] = json!(false);
    let card = card(&[("a", "<%= 1 %>"), ("b", "@@if true\n<%= 2 %>"), ("@INJECT pos=1", "c")], extensions);
    let answer = server.post("/tavernd/v1/library/import?filename=card.json", card).await.ok();
    assert_eq!(column(&answer["scripts"], "kind"), ["templates", "mvu", "schema"]);
    assert_eq!(answer["scripts"][0]["count"], 2);
    assert_eq!(column(&answer["unsupportedFeatures"], "code"), ["helper-scripts", "title-tag"]);
    assert!(text(&answer["unsupportedFeatures"][0]["message"]).contains("\"script 2\" is kept, but not run"));

    let folder = json!({ "type": "folder", "value": [{ "name": "MVU", "content": MVU, "enabled": true }] });
    let older = json!({ "TavernHelper_scripts": [folder, { "type": "script", "value": { "name": "bar", "content": "draw()" } }] });
    let answer = server.post("/tavernd/v1/library/import?filename=card.json", super::card(&[], older)).await.ok();
    assert_eq!(column(&answer["scripts"], "name"), ["MVU"]);
    assert_eq!(column(&answer["unsupportedFeatures"], "code"), ["helper-scripts"]);
}

#[tokio::test]
async fn the_state_of_each_swipe_comes_along_in_both_kinds_of_file() {
    let server = Server::start().await;
    let game = Game::with_card(&server, lighthouse()).await;
    let first = game.play(&server, "Light it.<% setLocalVar('crew', [1]) %>", "_.add('oil', -3);").await;
    game.rewrite(&server, &first, json!({ "text": "_.add('oil', -4);" })).await;
    server.put(&format!("{}/state", game.url), json!({ "state": { "oil": 6, "lamp": "lit" } })).await.ok();
    game.play(&server, "Again.", "_.add('oil', -1);").await;
    server.model.script(Answer::text("_.add('oil', -2);//wind"));
    game.generate(&server, "swipe", json!({})).await;

    let file = game.export(&server, "").await;
    let lines: Vec<Value> = file.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let oil =
        |line: &Value| list(&line["variables"]).iter().map(|it| it["stat_data"]["oil"].clone()).collect::<Value>();
    assert_eq!(lines[1..].iter().map(oil).collect::<Value>(), json!([[10], [10], [6], [6], [5, 4]]));
    assert_eq!(lines[5]["variables"][1]["display_data"], json!({ "oil": "6->4 (wind)", "lamp": "lit" }));
    assert_eq!(lines[0]["chat_metadata"]["variables"], json!({ "crew": [1] }));

    for file in [file, game.export(&server, "?format=tavernd").await] {
        let copy = game.import(&server, file).await;
        assert_eq!(copy.state(&server).await, json!({ "oil": 4, "lamp": "lit" }));
        let other = text(&copy.story(&server).await["turns"][1]["alternatives"][0]["variantId"]);
        copy.post(&server, "choose", json!({ "variantId": other })).await.ok();
        let turn = copy.play(&server, "<%= getvar('crew')[0] + 1 %>", "_.add('oil', -1); _.remove('lamp');").await;
        assert_eq!(server.model.last_request().messages().last().unwrap()["content"], "2");
        assert_eq!(copy.state(&server).await, json!({ "oil": 4, "lamp": "lit" }));
        copy.rewrite(&server, &turn, json!({ "text": "_.add('oil', -5);" })).await;
        assert_eq!(copy.state(&server).await, json!({ "oil": 0, "lamp": "lit" }));
    }
}

#[tokio::test]
async fn an_early_edit_counts_in_the_states_that_an_exported_chat_goes_on_from() {
    let server = Server::start().await;
    let game = Game::with_card(&server, lighthouse()).await;
    let first = game.play(&server, "Light it.", "_.add('oil', -1);").await;
    game.play(&server, "Again.", "_.add('oil', -1);").await;
    game.play(&server, "Once more.", "_.add('oil', -1);").await;
    server.model.script(Answer::text("_.add('oil', -2);"));
    game.generate(&server, "swipe", json!({})).await;
    game.rewrite(&server, &first, json!({ "text": "_.add('oil', -5);" })).await;

    let file = game.export(&server, "").await;
    let lines: Vec<Value> = file.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let oil =
        |line: &Value| list(&line["variables"]).iter().map(|it| it["stat_data"]["oil"].clone()).collect::<Value>();
    assert_eq!(lines[5..].iter().map(oil).collect::<Value>(), json!([[4], [4], [3, 2]]));
}
