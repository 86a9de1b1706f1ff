use tavernd::api::play_client::PlayClient;
use tavernd::api::{GetPlaythroughStateRequest, Json, SetPlaythroughStateRequest, StateCause};

use super::*;

#[tokio::test]
async fn the_state_says_what_changed_it_and_why_and_each_status_bar_shows_its_own() {
    let mut server = Server::start().await;
    let game = Game::with_card(&server, lighthouse()).await;
    assert_eq!(game.state(&server).await, json!({ "oil": 10, "lamp": "dark" }));
    let first = game.play(&server, "Light it.", "_.add('oil', -3);//burnt\n_.set('fog', 1);").await;
    game.play(&server, "Again.", "_.add('oil', -1);").await;
    game.play(&server, "Rest.", "Nothing happens.").await;
    server.restart().await;

    let earlier = server.get(&format!("{}/state?messageId={}", game.url, text(&first["reply"]["id"]))).await.ok();
    let changes = json!([
        { "path": ["oil"], "before": 10, "after": 7, "reason": "burnt" },
        { "path": ["fog"], "reason": "", "skipped": "there is no such variable" },
    ]);
    assert_eq!(earlier["state"]["oil"], 7);
    assert_eq!(earlier["steps"], json!([{ "cause": "reply", "messageIndex": 2, "changes": changes }]));
    let story = game.story(&server).await;
    let bars: Vec<_> = list(&story["turns"]).iter().map(|turn| text(&turn["messages"][1]["displayText"])).collect();
    assert_eq!(bars, ["[7 10->7 (burnt)]", "[6 7->6]", "[6 null]"]);
}

#[tokio::test]
async fn an_edit_has_the_state_worked_out_again_in_every_branch() {
    let server = Server::start().await;
    let game = Game::with_card(&server, lighthouse()).await;
    let first = game.play(&server, "Light it.", "_.add('oil', -3);").await;
    server.put(&format!("{}/state", game.url), json!({ "state": { "oil": 7, "lamp": "lit" } })).await.ok();
    game.play(&server, "I add some. _.add('oil', 20);", "_.add('oil', -1);").await;
    let left = text(&game.story(&server).await["turns"][1]["variantId"]);
    server.model.script(Answer::text("_.add('oil', -2);"));
    let swiped = game.generate(&server, "swipe", json!({})).await;
    assert_eq!(game.state(&server).await, json!({ "oil": 25, "lamp": "lit" }));

    game.rewrite(&server, &first, json!({ "text": "_.add('oil', -5);" })).await;
    assert_eq!(game.state(&server).await, json!({ "oil": 23, "lamp": "lit" }));
    game.rewrite(&server, &swiped, json!({ "text": "_.set('lamp', 'out');" })).await;
    assert_eq!(game.state(&server).await, json!({ "oil": 25, "lamp": "out" }));
    game.post(&server, "choose", json!({ "variantId": left })).await.ok();
    assert_eq!(game.state(&server).await, json!({ "oil": 24, "lamp": "lit" }));

    server.model.script(Answer::text("Nothing happens."));
    game.generate(&server, "swipe", json!({})).await;
    assert!(server.model.last_request().prompt().contains(r#"{"oil":25,"lamp":"lit"}"#));
    game.rewrite(&server, &first, json!({ "text": null })).await;
    assert_eq!(game.state(&server).await["oil"], 27);
    // The correction did not name the oil.
    server.delete(&format!("{}/messages/{}", game.url, text(&first["reply"]["id"]))).await.ok();
    assert_eq!(game.state(&server).await, json!({ "oil": 30, "lamp": "lit" }));
}

#[tokio::test]
async fn a_command_that_was_cut_off_runs_when_the_reply_is_continued() {
    let server = Server::start().await;
    let game = Game::with_card(&server, lighthouse()).await;
    game.play(&server, "Light it.", "_.add('oil', -3); <JSONPatch>[{\"op\": \"delta\",").await;
    server.model.script(Answer::text("\"path\": \"/oil\", \"value\": -1}]</JSONPatch>"));
    game.generate(&server, "continue", json!({})).await;
    assert_eq!(game.state(&server).await["oil"], 6);
}

#[tokio::test]
async fn a_correction_goes_through_the_schema_and_is_heard_of() {
    let server = Server::start().await;
    let schema = "const { registerMvuSchema } = await import('https://example.invalid/mvu_zod.js');\n\
                  registerMvuSchema(z.object({ oil: z.coerce.number().transform(it => _.clamp(it, 0, 40)).prefault(1) }))";
    let entries = [("state", "oil={{get_message_variable::stat_data.oil}}")];
    let game = Game::with_card(&server, card(&entries, helper(&[MVU, schema]))).await;
    let (route, mut events) = (format!("{}/state", game.url), server.events(&format!("{}/events", game.url)).await);
    events.next().await;
    let refusal = server.put(&route, json!({ "state": { "oil": "plenty" } })).await.refused(400, "INVALID_REQUEST");
    assert!(refusal.contains("oil"), "{refusal}");
    server.put(&route, json!({ "state": [1] })).await.refused(400, "INVALID_REQUEST");

    let (mut play, playthrough_id) =
        (PlayClient::new(server.channel().await), game.url.rsplit('/').next().unwrap().to_owned());
    let state = Some(Json { text: r#"{"oil": "99"}"#.into() });
    let request =
        SetPlaythroughStateRequest { playthrough_id: playthrough_id.clone(), state, reason: "refilled".into() };
    assert_eq!(play.set_playthrough_state(request).await.unwrap().into_inner().state.unwrap().text, r#"{"oil":40}"#);
    while events.next().await.data.get("changed").is_none() {}
    let read = play.get_playthrough_state(GetPlaythroughStateRequest { playthrough_id, message_id: None }).await;
    let step = read.unwrap().into_inner().steps.remove(0);
    assert_eq!((step.cause(), step.changes[0].reason.as_str()), (StateCause::Correction, "refilled"));

    for action in ["send", "swipe"] {
        game.generate(&server, action, if action == "send" { json!({ "text": "Hello." }) } else { json!({}) }).await;
        assert!(server.model.last_request().prompt().contains("oil=40"));
    }
}

#[tokio::test]
async fn a_state_is_stored_as_its_changes() {
    let server = Server::start().await;
    let start: String =
        (0..1000).map(|at| format!("item{at}: {{ count: 0, note: a note of some length }}\n")).collect();
    let game = Game::with_card(&server, card(&[("[InitVar]", &start)], helper(&[MVU]))).await;
    for at in 0..15 {
        game.play(&server, "More.", &format!("_.add('item{at}.count', 1); _.add('item999.count', 1);")).await;
    }
    assert_eq!(game.state(&server).await["item999"]["count"], 15);
    let db = rusqlite::Connection::open(server.data_dir().join("tavernd.db")).unwrap();
    let sql = "SELECT count(*) FROM events WHERE kind = 'state' AND length(data) > 1000";
    assert_eq!(db.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap(), 1);
}

#[tokio::test]
async fn a_group_keeps_one_state() {
    let server = Server::start().await;
    let members = [server.import_card(odo()).await, server.import_card(lighthouse()).await];
    let cast = json!({ "members": members.each_ref().map(|id| json!({ "characterId": id })), "order": "list" });
    let game = Game::of(&server.post(PLAYTHROUGHS, json!({ "cast": cast })).await.ok());
    server.model.script(Answer::text("_.add('oil', -3);"));
    game.play(&server, "Light it.", "_.add('oil', -1);").await;
    assert!(server.model.last_request().prompt().contains(r#"{"oil":7,"lamp":"dark"}"#));
    assert_eq!(game.state(&server).await["oil"], 6);
}

#[tokio::test]
async fn an_edit_rolls_no_later_dice_again() {
    let server = Server::start().await;
    let game = Game::with_card(&server, lighthouse()).await;
    let first = game.play(&server, "Light it.", "A tpyo. _.add('oil', -3);").await;
    game.play(&server, "Again.", "_.add('oil', {{roll:d100000}});").await;
    let rolled = game.state(&server).await;
    game.rewrite(&server, &first, json!({ "text": "A typo. _.add('oil', -3);" })).await;
    assert!(rolled["oil"].as_i64() > Some(7));
    assert_eq!(game.state(&server).await, rolled);
}
