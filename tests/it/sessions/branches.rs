//! What a branch inherits, and what is left when its parent goes.

use serde_json::{Value, json};

use super::{branch, info, opened, path, with_book, with_main_prompt};
use crate::support::Server;

async fn variables(server: &Server, session: &str) -> Value {
    server.get(&path(session, "/variables")).await.ok()["variables"].take()
}

#[tokio::test]
async fn a_swipe_sees_variables_and_timed_lore_as_they_were_before_the_turn() {
    let (server, session) = opened().await;
    with_main_prompt(&server, &session, "Turn {{incvar::turn}}, gold {{getvar::gold}}.").await;
    with_book(&server, &session, json!({ "0": { "key": ["storm"], "content": "It thunders.", "sticky": 20 } })).await;
    let first = server.turn(&session, "calm").await.pop().unwrap();
    server.put(&path(&session, "/variables"), json!({ "variables": { "turn": "1", "gold": "5" } })).await.ok();
    for text in ["a storm", "later", "much later"] {
        server.say(&session, text).await;
    }
    assert!(server.model.last_request().prompt().starts_with("Turn 4, gold 5.\nIt thunders."));

    let swipe = branch(&server, &session, &first).await;
    server.say(&swipe, "still calm").await;

    assert_eq!(server.model.last_request().prompt(), "Turn 2, gold 5.\ncalm\necho: calm\nstill calm");
    assert_eq!(variables(&server, &session).await, json!({ "gold": "5", "turn": "4" }));
    assert_eq!(variables(&server, &swipe).await, json!({ "gold": "5", "turn": "2" }));
}

#[tokio::test]
async fn a_branch_inherits_the_note_and_the_edits_within_its_cut() {
    let (server, session) = opened().await;
    with_main_prompt(&server, &session, "").await;
    server.say(&session, "one").await;
    let log = server.turn(&session, "two").await;
    let change = async |message: &Value, change: Value| {
        server.patch(&path(&session, &format!("/messages/{}", message["seq"])), change).await.ok()["message"].take()
    };
    let edited = change(&log[0], json!({ "text": "ONE" })).await;
    change(&log[1], json!({ "hidden": true })).await;
    change(&log[2], json!({ "text": "TWO" })).await;
    server.put(&path(&session, "/authors-note"), json!({ "text": "Be brief.", "depth": 0 })).await.ok();

    let swipe = branch(&server, &session, &log[1]).await;
    server.say(&swipe, "other").await;
    server.say(&swipe, "more").await;

    assert_eq!((&edited["text"], &edited["originalText"]), (&json!("ONE"), &json!("one")));
    assert_eq!(server.model.last_request().prompt(), "ONE\nother\necho: other\nmore\nBe brief.");
    assert_eq!(server.transcript(&swipe).await[..2], ["user: one", "assistant: echo: one"]);
    assert_eq!(change(&log[0], json!({ "text": null })).await["text"], "one");
    server.patch(&path(&session, "/messages/0"), json!({ "hidden": true })).await.refused(404, "MESSAGE_NOT_FOUND");
}

#[tokio::test]
async fn history_reads_the_same_through_a_chain_of_branches_and_in_pages() {
    let (server, mut session) = opened().await;
    let mut expected = Vec::new();
    for turn in 0..7 {
        let reply = server.turn(&session, &turn.to_string()).await.pop().unwrap();
        server.say(&session, "abandoned").await;
        session = branch(&server, &session, &reply).await;
        expected.extend([turn.to_string(), format!("echo: {turn}")]);
    }

    let (mut texts, mut before) = (Vec::new(), String::new());
    loop {
        let page = server.get(&path(&session, &format!("/messages?pageSize=4{before}"))).await.ok();
        let messages = page["messages"].as_array().unwrap();
        texts.splice(..0, messages.iter().map(|message| message["text"].as_str().unwrap().to_owned()));
        before = format!("&before={}", messages[0]["seq"]);
        if page["hasMore"] == false {
            break;
        }
    }

    assert_eq!(texts, expected);
    let early = branch(&server, &session, &server.messages(&session).await[2]).await;
    assert_eq!(server.transcript(&early).await, ["user: 0", "assistant: echo: 0", "user: 1", "assistant: echo: 1"]);
    server.say(&early, "again").await;
    assert_eq!(info(&server, &early).await["lastTurn"]["turn"], 3);
}

#[tokio::test]
async fn a_branch_outlives_its_parent_and_unreachable_text_leaves_the_disk() {
    let (server, parent) = opened().await;
    with_main_prompt(&server, &parent, "Last: {{lastUserMessage}}").await;
    let shared = server.turn(&parent, "shared-words").await.pop().unwrap();
    let private = server.turn(&parent, "private-words").await.pop().unwrap();
    server
        .patch(&path(&parent, &format!("/messages/{}", private["seq"])), json!({ "text": "edited-words" }))
        .await
        .ok();
    let child = branch(&server, &parent, &shared).await;
    let on_disk = |words: &str| {
        let files = std::fs::read_dir(server.data_dir()).unwrap().flat_map(|file| std::fs::read(file.unwrap().path()));
        files.into_iter().any(|bytes| bytes.windows(words.len()).any(|window| window == words.as_bytes()))
    };
    assert!(on_disk("private-words") && on_disk("edited-words"));

    server.delete(&path(&parent, "")).await.ok();

    assert!(!on_disk("private-words") && !on_disk("edited-words"));
    server.get(&path(&parent, "")).await.refused(404, "PLAY_SESSION_NOT_FOUND");
    server.say(&child, "goes on").await;
    assert_eq!(server.transcript(&child).await[..2], ["user: shared-words", "assistant: echo: shared-words"]);

    server.delete(&path(&child, "")).await.ok();

    assert!(!on_disk("shared-words"));
}

#[tokio::test]
async fn sessions_are_listed_in_pages_and_can_be_renamed() {
    let (server, first) = opened().await;
    let mut all = vec![first.clone()];
    for _ in 0..4 {
        all.push(server.new_session().await);
    }
    server.say(&first, "the first five words name it").await;
    assert_eq!(info(&server, &first).await["title"], "the first five words name");
    server.patch(&path(&first, ""), json!({ "title": " 港口 " })).await.ok();
    server.patch(&path(&first, ""), json!({ "title": " " })).await.refused(400, "INVALID_REQUEST");

    let one = server.get("/tavernd/v1/sessions?pageSize=3").await.ok();
    let token = one["nextPageToken"].as_str().unwrap();
    let two = server.get(&format!("/tavernd/v1/sessions?pageSize=3&pageToken={token}")).await.ok();

    assert_eq!((&one["sessions"][0]["title"], &two["nextPageToken"]), (&json!("港口"), &json!("")));
    let listed = [one, two].map(|page| page["sessions"].as_array().unwrap().clone()).concat();
    all[1..].reverse();
    assert_eq!(listed.iter().map(|session| session["id"].as_str().unwrap()).collect::<Vec<_>>(), all);
}
