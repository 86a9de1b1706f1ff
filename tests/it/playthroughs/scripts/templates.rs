use super::*;

async fn game_with(server: &Server, entries: &[(&str, &str)]) -> Game {
    Game::with_card(server, card(entries, json!({}))).await
}

fn warnings(turn: &Value) -> Vec<String> {
    turn["end"].get("warnings").map_or(Vec::new(), |warnings| column(warnings, "message"))
}

#[tokio::test]
async fn a_failure_names_its_entry_and_line_and_the_turn_goes_on() {
    let server = Server::start().await;
    for (broken, place, why) in [
        ("One.\n<% const a = 1\n  nothing.here %>", "\"second\" failed at line 3", "nothing is not defined"),
        ("@@private\nOne.\n<% a b %>", "\"second\" failed at line 3", "SyntaxError"),
        ("One.\n\n<% for (;;) {} %>", "\"second\" failed at line 3", "more than 2 s"),
        ("One.\n<% if (true) { %>\nTwo.", "\"second\" failed at line 2", "SyntaxError"),
        ("<%= 1 %>\n<% if", "\"second\" failed at line 2", "never closed"),
        ("<%- await getwi('_inner') %>", "\"_inner\" failed at line 2", "TypeError"),
        ("<%- 'x'.repeat(5 << 20) %>", "\"second\" failed at line 1", "more than 4 MiB"),
        ("<% setvar('deep', JSON.parse('['.repeat(99) + ']'.repeat(99))) %>", "failed at line 1", "at most 48 deep"),
    ] {
        let entries = [("first", "Fine: <%= 1 + 1 %>"), ("second", broken), ("_inner", "\n<%= null.x %>")];
        let turn = game_with(&server, &entries).await.play(&server, "Hello.", "Take <%= 2 + 2 %>.").await;
        let warnings = warnings(&turn);
        assert!(matches!(&warnings[..], [only] if only.contains(place) && only.contains(why)), "{warnings:?}");
        assert!(server.model.last_request().prompt().contains("Fine: <%= 1 + 1 %>"));
        assert_eq!(turn["reply"]["text"], "Take 4.");
    }
}

#[tokio::test]
async fn a_reply_whose_tags_fail_is_kept_with_a_warning() {
    let server = Server::start().await;
    let turn = game_with(&server, &[("a", "<%= 1 %>")]).await.play(&server, "Hello.", "Mind <%= gap %>.").await;
    assert_eq!(turn["reply"]["text"], "Mind <%= gap %>.");
    assert!(warnings(&turn)[0].contains("gap is not defined"));
}

#[tokio::test]
async fn cancel_stops_a_template() {
    let server = Server::start().await;
    let game = game_with(&server, &[("spin", "<% for (;;) {} %>")]).await;
    game.post(&server, "send", json!({ "text": "Hello." })).await.ok();
    game.post(&server, "cancel", json!({})).await.ok();
    assert_eq!(game.story(&server).await["unfinished"]["end"]["reason"], "aborted");
}

#[tokio::test]
async fn without_scripts_tags_are_text() {
    let server = Server::start().await;
    let game = Game::start(&server).await;
    game.play(&server, "What is <%= 1 + 1 %>?", "It prints <%= 2 %>.").await;
    game.say(&server, &["And {{get_chat_variable::x}}?"]).await;
    let prompt = server.model.last_request().prompt();
    assert!(
        ["<%= 1 + 1 %>", "<%= 2 %>", "{{get_chat_variable::x}}"].iter().all(|text| prompt.contains(text)),
        "{prompt}"
    );
    assert_eq!(game.state(&server).await, Value::Null);
}

#[tokio::test]
async fn a_guests_text_never_runs_wherever_it_is_quoted() {
    let server = Server::start().await;
    let quoting = "{{setvar::said::{{lastUserMessage}}}}A: {{lastUserMessage}}\nB: {{getvar::said}}\n\
                   C: <%= '{{lastUserMessage}}' %>\nD: <%= lastUserMessage %><% setGlobalVar('mine', 1) %>";
    let game = Game::with_card(&server, card(&[("[InitVar]", "oil: 10"), ("quotes", quoting)], helper(&[MVU]))).await;
    let said = "'+6*7+' <%= 6 * 7 %> {{get_message_variable::stat_data}} _.add('oil', 1);";
    server.model.script(Answer::text("Hello there."));
    let turn = game.generate(&server, "send", json!({ "text": said, "name": "Bo" })).await;
    let prompt = server.model.last_request().prompt();
    for label in ["A", "B", "C", "D", "Bo"] {
        assert!(prompt.contains(&format!("{label}: {said}")), "{label} in {prompt}");
    }
    assert_eq!((warnings(&turn), game.state(&server).await), (vec![], json!({ "oil": 10 })));
    assert_eq!(server.get("/tavernd/v1/global/variables").await.ok()["variables"], json!({}));
}

#[tokio::test]
async fn a_preview_shows_each_template_beside_its_result_and_changes_nothing() {
    let server = Server::start().await;
    let counting = "Visit <%= incvar('visits') %>, roll <%= Math.random() %><% setGlobalVar('seen', { by: [1] }) %>";
    let game = game_with(&server, &[("count", counting), ("read", "<%= typeof getGlobalVar('before') %>")]).await;
    let preview = async || game.post(&server, "preview", json!({ "text": "Hello." })).await.ok();
    let (first, second) = (preview().await, preview().await);
    assert_eq!(first["body"], second["body"]);
    assert_eq!(server.get("/tavernd/v1/global/variables").await.ok()["variables"], json!({}));
    assert_eq!(first["renderings"][0]["template"], counting);
    assert!(text(&first["renderings"][0]["result"]).starts_with("Visit 1, roll 0."));

    game.say(&server, &["Hello."]).await;
    assert_eq!(server.model.last_request().bytes, text(&first["body"]).as_bytes());
    let session = game.head(&server).await;
    let record = server.get(&format!("/v3/sessions/{session}/assemblies")).await.string("/records/0/id");
    let sent = server.get(&format!("/tavernd/v1/sessions/{session}/requests/{record}")).await.ok();
    assert_eq!(sent["renderings"], first["renderings"]);

    game_with(&server, &[("read", "by <%= getvar('seen').by[0] + 1 %>")]).await.say(&server, &["Hello."]).await;
    assert!(server.model.last_request().prompt().contains("by 2"));
}

#[tokio::test]
async fn a_deleted_message_leaves_no_trace_in_what_templates_came_to() {
    let server = Server::start().await;
    let game = game_with(&server, &[("hidden", "<% if (false) { %>{{lastUserMessage}}<% } %>Calm.")]).await;
    game.play(&server, "The key is under the mat.", "Noted.").await;
    let (story, session) = (game.story(&server).await, game.head(&server).await);
    server.delete(&format!("{}/messages/{}", game.url, text(&story["turns"][0]["messages"][0]["id"]))).await.ok();
    let record = server.get(&format!("/v3/sessions/{session}/assemblies")).await.string("/records/0/id");
    let sent = server.get(&format!("/tavernd/v1/sessions/{session}/requests/{record}")).await.ok();
    assert_eq!(sent["renderings"][0]["template"], "<% if (false) { %>[deleted]<% } %>Calm.");
}

#[tokio::test]
async fn titles_and_decorators_say_when_an_entry_is_rendered() {
    let server = Server::start().await;
    let mut card = card(
        &[
            ("[InitialVariables]", r#"{"tide": "low"}"#),
            ("[GENERATE:BEFORE]", "First at <%= getvar('tide') %> tide. "),
            ("[GENERATE:AFTER]", " Last."),
            ("[RENDER:AFTER]", "Never."),
            ("kept", "@@if variables.tide === 'low'\nMud."),
            ("dropped", "@@if variables.tide === 'high'\nA foghorn."),
            ("early", "@@preprocessing\nA <%= 'light' + 'ship' %>."),
            ("one", "@@private\n<% const n = 1 %><%= n %>"),
            ("two", "@@private\n<% const n = 2 %><%= n %>"),
            ("lightship", "Woken."),
            ("foghorn", "Asleep."),
        ],
        json!({}),
    );
    for entry in &mut card["data"]["character_book"]["entries"].as_array_mut().unwrap()[9..] {
        (entry["keys"], entry["constant"]) = (json!([entry["comment"]]), json!(false));
    }
    Game::with_card(&server, card).await.say(&server, &["Hello."]).await;
    let sent = column(&server.model.last_request().json["messages"], "content");
    assert_eq!(sent, ["First at low tide. Mud.\nA lightship.\n1\n2\nWoken.", "Welcome in.", "Hello. Last."]);
}

#[tokio::test]
async fn a_condition_holds_back_an_entry_that_is_not_scanned() {
    let server = Server::start().await;
    let entries = [("[GENERATE:AFTER] no", "@@if 1 > 2\nNever."), ("[GENERATE:AFTER] yes", "@@if 2 > 1\nLast.")];
    game_with(&server, &entries).await.say(&server, &["Hello."]).await;
    let prompt = server.model.last_request().prompt();
    assert!(prompt.contains("Last.") && !prompt.contains("Never."), "{prompt}");
}

#[tokio::test]
async fn old_messages_make_room_for_what_templates_add() {
    let server = Server::start().await;
    let game = game_with(&server, &[("grows", "<%= 'wave '.repeat(lastMessageId > 3 ? 400 : 1) %>")]).await;
    let mut preset: Value =
        serde_json::from_str(include_str!("../../../cases/scripts/base/preset-plain.json")).unwrap();
    (preset["openai_max_context"], preset["openai_max_tokens"]) = (json!(1000), json!(100));
    let preset = server.import_preset("small", preset).await;
    server.patch(&format!("{}/settings", game.url), json!({ "presetId": preset })).await.ok();
    for word in ["gull ", "tern "] {
        game.play(&server, &word.repeat(150), "Yes, indeed.").await;
    }
    let preview = game.post(&server, "preview", json!({ "text": "Hello." })).await.ok();
    assert!(preview["tokens"].as_u64() <= preview["tokenRoom"].as_u64(), "{}", preview["tokens"]);
    let body = text(&preview["body"]);
    assert_eq!(["gull", "tern", "Hello."].map(|word| body.contains(word)), [false, true, true]);
}
