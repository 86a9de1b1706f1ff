//! Importing a SillyTavern chat again after it was played on there.

use serde_json::{Value, json};

use super::{Home, card, counts, jsonl, list, newest, play, shown, story};

const IMPORT: &str = "import sillytavern st";

/// After a greeting, the user and Odo take turns.
fn chat(texts: &[&str]) -> Vec<Value> {
    let said = texts.iter().zip(0..).map(|(text, at)| json!({ "is_user": at % 2 == 0, "mes": text }));
    [json!({ "chat_metadata": {} }), json!({ "mes": "All aboard." })].into_iter().chain(said).collect()
}

async fn imported(lines: &[Value]) -> Home {
    let home = Home::new();
    home.write("st/characters/Odo.json", card("Odo").to_string());
    again(&home, lines).await;
    home
}

async fn again(home: &Home, lines: &[Value]) -> String {
    home.write("st/chats/Odo/Crossing.jsonl", jsonl(lines));
    home.run(IMPORT).await
}

#[tokio::test]
async fn a_chat_that_has_grown_is_extended_each_time_and_once() {
    let texts = ["a", "b", "c", "d", "e", "f"];
    let home = imported(&chat(&[])).await;
    for (length, gained) in [(1, 1), (3, 2)] {
        let summary = again(&home, &chat(&texts[..length])).await;
        assert!(summary.contains(&format!("messages gained: {gained}")), "{summary}");
    }
    let mut lines = chat(&texts);
    lines[0]["chat_metadata"] = json!({ "variables": { "fare": 3 }, "note_prompt": "It rains." });
    lines[2]["is_system"] = true.into();
    again(&home, &lines).await;
    assert_eq!(counts(&home.run(IMPORT).await, "chats"), [0, 0, 1, 0]);

    let server = home.serve().await;
    assert_eq!(server.get("/tavernd/v1/playthroughs").await.ok()["total"], 1);
    let id = newest(&server).await;
    assert_eq!(shown(&story(&server, &id).await), texts);
    let prompt = play(&server, &id, "{{getvar::fare}} coins").await;
    assert!(prompt.contains("It rains."), "{prompt}");
    assert!(prompt.replace("It rains.\n", "").ends_with("All aboard.\nb\nc\nd\ne\nf\n3 coins"), "{prompt}");
}

#[tokio::test]
async fn a_last_reply_that_was_swiped_or_continued_there_stays_as_an_alternative() {
    let home = imported(&chat(&["a", "b", "c", "d"])).await;
    again(&home, &chat(&["a", "b", "c", "d, and more", "e", "f"])).await;

    let server = home.serve().await;
    let story = story(&server, &newest(&server).await).await;
    assert_eq!(shown(&story), ["a", "b", "c", "d, and more", "e", "f"]);
    assert_eq!(list(&story["turns"][1]["alternatives"]).len(), 2, "{story}");
}

#[tokio::test]
async fn a_chat_that_was_played_in_both_places_keeps_both_branches() {
    let home = imported(&chat(&["a", "b"])).await;
    let mut server = home.serve().await;
    let id = newest(&server).await;
    play(&server, &id, "here").await;
    server.stop().await;

    assert!(again(&home, &chat(&["a", "b", "there", "d"])).await.contains("another branch"));
    again(&home, &chat(&["a", "b", "there", "d", "e", "f"])).await;

    let server = home.serve().await;
    let here = story(&server, &id).await;
    assert_eq!(shown(&here), ["a", "b", "here", "echo: here"]);
    let choice = json!({ "variantId": here["turns"][1]["alternatives"][1]["variantId"] });
    let there = server.post(&format!("/tavernd/v1/playthroughs/{id}/choose"), choice).await.ok();
    assert_eq!(shown(&there), ["a", "b", "there", "d", "e", "f"]);
    assert!(play(&server, &id, "g").await.ends_with("b\nthere\nd\ne\nf\ng"));
}

#[tokio::test]
async fn a_chat_whose_past_has_changed_goes_on_in_a_branch() {
    let old = ["a", "b", "c", "d", "e", "f"];
    let cases = [
        (&["edited", "b", "c", "d", "e", "f", "g", "h"][..], 0),
        (&["a", "b", "c", "edited", "e", "f", "g", "h"], 1),
        (&["a", "b", "e", "f"], 1),
    ];
    for (texts, turn) in cases {
        let home = imported(&chat(&old)).await;
        assert!(again(&home, &chat(texts)).await.contains("stays as another branch"));
        let server = home.serve().await;
        let id = newest(&server).await;
        let now = story(&server, &id).await;
        assert_eq!(shown(&now), texts);
        let choice = json!({ "variantId": now["turns"][turn]["alternatives"][0]["variantId"] });
        assert_eq!(shown(&server.post(&format!("/tavernd/v1/playthroughs/{id}/choose"), choice).await.ok()), old);
    }
}

#[tokio::test]
async fn an_edit_there_costs_nothing_that_was_played_here() {
    let home = imported(&chat(&["a", "b", "c", "d"])).await;
    let mut server = home.serve().await;
    let id = newest(&server).await;
    play(&server, &id, "here").await;
    server.stop().await;

    let texts = ["a", "edited", "c", "d", "e", "f"];
    let mut lines = chat(&texts);
    lines[1]["mes"] = "Mind the gap.".into();
    assert!(again(&home, &lines).await.contains("its greeting differs"));
    let server = home.serve().await;
    let here = story(&server, &id).await;
    assert_eq!(shown(&here), ["a", "b", "c", "d", "here", "echo: here"]);
    let choice = json!({ "variantId": here["turns"][0]["alternatives"][1]["variantId"] });
    assert_eq!(shown(&server.post(&format!("/tavernd/v1/playthroughs/{id}/choose"), choice).await.ok()), texts);
}

#[tokio::test]
async fn a_file_that_was_cut_short_takes_nothing_away() {
    let home = imported(&chat(&["a", "b", "c", "d"])).await;
    for texts in [&["a", "b"][..], &["edited"]] {
        assert!(again(&home, &chat(texts)).await.contains("it has lost messages"));
    }
    let server = home.serve().await;
    assert_eq!(shown(&story(&server, &newest(&server).await).await), ["a", "b", "c", "d"]);
}

#[tokio::test]
async fn a_session_without_a_card_grows_too() {
    let home = Home::new();
    again(&home, &chat(&["a", "b", "c"])).await;
    again(&home, &chat(&["a", "b", "c", "d"])).await;
    home.write("st/chats/Odo/Crossing.jsonl", jsonl(&chat(&["a", "edited", "c", "d"])));
    assert!(home.run_skipping(IMPORT).await.contains("rename the file"));
    let server = home.serve().await;
    let sessions = server.get("/tavernd/v1/sessions").await.ok()["sessions"].take();
    assert_eq!(list(&sessions).len(), 1);
    let said = server.transcript(sessions[0]["id"].as_str().unwrap()).await;
    assert_eq!(said, ["user: a", "assistant: b", "user: c", "assistant: d"]);
}

#[tokio::test]
async fn the_newest_summary_comes_in_follows_the_file_and_goes_out() {
    let summarized = |texts: &[&str], summaries: &[(usize, &str)]| {
        let mut lines = chat(texts);
        summaries.iter().for_each(|(at, text)| lines[*at]["extra"] = json!({ "memory": text }));
        lines
    };
    let texts = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let home = imported(&chat(&[])).await;
    let steps = [
        (4, &[(2, "Old."), (4, "Ashore."), (5, "")][..], "Ashore."),
        (4, &[(4, "Rewritten.")], "Rewritten."),
        (6, &[(4, "Rewritten."), (7, "At sea.")], "At sea."),
        (8, &[(4, "Rewritten."), (7, "At sea.")], "Mine."),
    ];
    for (length, summaries, expected) in steps {
        again(&home, &summarized(&texts[..length], summaries)).await;
        let mut server = home.serve().await;
        let url = format!("/tavernd/v1/playthroughs/{}/summary", newest(&server).await);
        assert_eq!(server.get(&url).await.ok()["text"], expected);
        server.put(&url, json!({ "text": "Mine." })).await.ok();
        server.stop().await;
    }

    let server = home.serve().await;
    let id = newest(&server).await;
    let file = server.get(&format!("/tavernd/v1/playthroughs/{id}/export")).await.text().to_string();
    assert!(!file.contains("tavernd_left_out"), "{file}");
    let card = server.get("/tavernd/v1/characters").await.string("/characters/0/id");
    let import = format!("/tavernd/v1/chats/import?characterId={card}");
    let copy = server.upload(&import, "application/octet-stream", file.into_bytes()).await.string("/playthroughId");
    let prompt = play(&server, &copy, "i").await;
    assert!(prompt.contains("Mine.") && !prompt.contains("At sea."), "{prompt}");
}
