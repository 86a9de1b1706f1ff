//! What a history does to the chat that it is found to belong to.

use super::*;

#[tokio::test]
async fn a_history_that_goes_on_continues_its_chat_which_has_no_greeting() {
    let mut server = start().await;
    let chat = play(&server, &STORY[..4]).await;
    server.kill().await;
    server.restart().await;
    assert_eq!(say(&server, &STORY[..5], STORY[5]).await, chat);

    assert_eq!(seen(&server), STORY[..5]);
    assert!(server.model.last_request().prompt().contains("A ferryman."));
    assert_eq!(shown(&server, &chat).await, STORY[..6]);
    assert_eq!(story(&server, &chat).await["greeting"], Value::Null);
    assert_eq!(list(&server.get(&format!("{PLAYTHROUGHS}/{chat}/records")).await.ok()["records"]).len(), 3);
}

#[tokio::test]
async fn the_same_request_is_a_swipe_and_either_reply_can_be_answered() {
    let server = start().await;
    let chat = say(&server, &["Hi"], "One.").await;
    assert_eq!(say(&server, &["Hi"], "Two.").await, chat);
    assert_eq!(seen(&server), ["Hi"]);
    let swiped = story(&server, &chat).await;
    let nodes = column(&swiped["turns"][0]["alternatives"], "nodeId");
    assert!(nodes.len() == 2 && nodes[0] == nodes[1], "{swiped}");

    assert_eq!(say(&server, &["Hi", "One.", "So?"], "Three.").await, chat);
    assert_eq!(say(&server, &["Hi", "One.", "So?"], "Four.").await, chat);
    assert_eq!(shown(&server, &chat).await, ["Hi", "One.", "So?", "Four."]);
    assert_eq!(alternatives(&server, &chat).await, [2, 2]);
}

#[tokio::test]
async fn an_earlier_point_branches_and_the_old_branch_can_go_on() {
    let server = start().await;
    let chat = play(&server, &STORY[..6]).await;
    let branch = [STORY[0], STORY[1], "I would rather swim."];
    assert_eq!(say(&server, &branch, "Do.").await, chat);
    assert_eq!(seen(&server), branch);
    assert_eq!(alternatives(&server, &chat).await, [1, 2]);

    assert_eq!(say(&server, &STORY[..7], STORY[7]).await, chat);
    assert_eq!(seen(&server), STORY[..7]);
    assert_eq!(shown(&server, &chat).await, STORY);
}

#[tokio::test]
async fn the_model_sees_what_the_client_has_edited_cut_off_or_deleted() {
    let server = start().await;
    let chat = play(&server, &STORY[..6]).await;
    let [a, b, c, d, e, f, g, _] = STORY;
    for history in [
        &[a, b, c, d, e, "Mind the...", g][..],
        &[a, b, c, d, e, "Quite another reply.", g],
        &[a, "The red one.", c, d, e, f, g],
        &["Which boat goes there?", b, c, d, e, f, g],
        &[a, b, e, f, g],
        &STORY[..7],
    ] {
        assert_eq!(say(&server, history, "Well.").await, chat, "{history:?}");
        assert_eq!(seen(&server), history);
    }
    assert!(!story(&server, &chat).await.to_string().contains("\"edited\""));
}

#[tokio::test]
async fn a_first_reply_that_was_cut_off_finds_its_chat() {
    let server = start().await;
    let chat = say(&server, &["Hi"], "Once upon a tide.").await;
    say(&server, &["Ho"], "Once upon a tide.").await;
    assert_eq!(say(&server, &["Hi", "Once up...", "Stop."], "Yes.").await, chat);
    assert_eq!(seen(&server), ["Hi", "Once up...", "Stop."]);
}

#[tokio::test]
async fn an_owners_edit_holds_while_the_client_repeats_what_it_was_told() {
    let server = start().await;
    let chat = play(&server, &STORY[..2]).await;
    let reply = text(&story(&server, &chat).await["turns"][0]["messages"][1]["id"]);
    server.patch(&format!("{PLAYTHROUGHS}/{chat}/messages/{reply}"), json!({ "text": "None." })).await.ok();
    assert_eq!(say(&server, &STORY[..3], STORY[3]).await, chat);
    assert_eq!(seen(&server), [STORY[0], "None.", STORY[2]]);
}

#[tokio::test]
async fn a_history_cut_from_the_front_finds_its_chat_which_remembers_the_rest() {
    let server = start().await;
    let chat = play(&server, &STORY[..6]).await;
    assert_eq!(say(&server, &STORY[4..7], STORY[7]).await, chat);
    assert_eq!(seen(&server), STORY[..7]);

    let mut from_a_reply = body(&["", STORY[5], STORY[6], STORY[7], "Farewell."]);
    from_a_reply["messages"].as_array_mut().unwrap().remove(0);
    assert_eq!(answered(&server, post(&server, &from_a_reply), "Bye.").await, chat);
    assert_eq!(seen(&server).len(), 9);
}

#[tokio::test]
async fn an_unknown_history_begins_a_chat_with_all_its_turns() {
    let server = start().await;
    let chat = say(&server, &STORY[..5], STORY[5]).await;
    assert_eq!(seen(&server), STORY[..5]);
    assert_eq!(alternatives(&server, &chat).await, [1, 1, 1]);
    // Another model has answered in between.
    assert_eq!(say(&server, &[&STORY[..], &["Fine."]].concat(), "Good.").await, chat);
    assert_eq!(seen(&server).len(), 9);
    let elsewhere = [STORY[0], STORY[1], "Why?", "Because.", "Oh."];
    assert_eq!(say(&server, &elsewhere, "Yes.").await, chat);
    assert_eq!(seen(&server), elsewhere);
    assert_eq!(shown(&server, &chat).await, [&elsewhere[..], &["Yes."]].concat());
}

#[tokio::test]
async fn a_last_reply_is_continued() {
    let server = start().await;
    let chat = say(&server, &["Hi"], "Once upon").await;
    assert_eq!(say(&server, &["Hi", "Once upon"], " a tide.").await, chat);
    assert_eq!(say(&server, &["Hi", "Once upon a tide.", "And?"], "No more.").await, chat);
    assert_eq!(seen(&server), ["Hi", "Once upon a tide.", "And?"]);
    assert!(!story(&server, &chat).await.to_string().contains("\"edited\""));
}

#[tokio::test]
async fn a_retry_gets_the_answer_that_was_lost_and_a_failed_turn_is_not_doubled() {
    let server = start().await;
    let retry = |history| post(&server, &body(history)).header("x-stainless-retry-count", "1");
    let mut chats = Vec::new();
    for end in [1, 3] {
        server.model.script(Answer::failure(400));
        assert_eq!(post(&server, &body(&STORY[..end])).send().await.status, 400);
        chats.push(answered(&server, retry(&STORY[..end]), STORY[end]).await);
        let asked = server.model.requests().len();
        assert_eq!(content(&retry(&STORY[..end]).send().await), STORY[end]);
        assert_eq!(server.model.requests().len(), asked);
    }
    assert_eq!(shown(&server, &chats[0]).await, STORY[..4]);
    assert_eq!((alternatives(&server, &chats[1]).await, chat_count(&server).await), (vec![1, 1], 1));
}

#[tokio::test]
async fn a_retry_waits_for_the_turn_that_its_first_attempt_began() {
    let server = start().await;
    let feed = server.model.feed();
    let first = tokio::spawn(post(&server, &body(&["Hi"])).send());
    server.model.request(0).await;
    first.abort();
    let retry = tokio::spawn(post(&server, &body(&["Hi"])).header("x-stainless-retry-count", "1").send());
    feed.text("At last.");
    feed.finish();
    assert_eq!(content(&retry.await.unwrap()), "At last.");
    assert_eq!((server.model.requests().len(), chat_count(&server).await), (1, 1));
}

#[tokio::test]
async fn a_header_settles_the_chat_whatever_the_history() {
    let server = start().await;
    for header in ["x-openwebui-chat-id", "x-tavernd-chat"] {
        let named = |name: &str, history| post(&server, &body(history)).header(header, &format!("{header} {name}"));
        let chat = answered(&server, named("a", &["Hi"]), "Ho.").await;
        assert_ne!(answered(&server, named("b", &["Hi"]), "Ho.").await, chat);
        for history in [&["Hi", "Hm.", "So?"][..], &["Hey"], &["x", "y", "z"], &["Hi"]] {
            assert_eq!(answered(&server, named("a", history), "Well.").await, chat);
            assert_eq!(seen(&server), history);
        }
    }
}

#[tokio::test]
async fn a_named_chat_remembers_what_lies_before_the_shortest_window() {
    let server = start().await;
    let named = |history: &[&str]| post(&server, &body(history)).header("x-tavernd-chat", "a");
    let [a, b, c, d, e, f, g, h] = STORY;
    answered(&server, named(&[a, b, c]), d).await;
    answered(&server, named(&["", d, e]), f).await;
    assert_eq!(seen(&server), [a, b, c, d, e]);
    answered(&server, named(&[e, "Mind the...", g]), h).await;
    assert_eq!(seen(&server), [a, b, c, d, e, "Mind the...", g]);
}

#[tokio::test]
async fn a_chat_as_the_model_is_joined_where_it_stands() {
    let server = start().await;
    let card = server.get("/tavernd/v1/characters").await.string("/characters/0/id");
    let chat = server.post(PLAYTHROUGHS, json!({ "characterId": card })).await.string("/playthrough/id");
    let send = async |said: &str| {
        server.post(&format!("{PLAYTHROUGHS}/{chat}/send"), json!({ "text": said, "wait": true })).await.ok()
    };
    let request = |history| post(&server, &with(body(history), json!({ "model": chat })));
    send("a").await;
    answered(&server, request(&["b"]), "B").await;
    send("c").await;
    answered(&server, request(&["b", "B", "d"]), "D").await;
    answered(&server, request(&["b", "B", "d"]), "D2").await;
    answered(&server, post(&server, &body(&["b"])).header("x-tavernd-chat", &chat), "B2").await;
    assert_eq!(seen(&server), ["All aboard.", "a", "echo: a", "b", "B", "c", "echo: c", "d", "D2", "b"]);
    assert_eq!(alternatives(&server, &chat).await, [1, 1, 1, 2, 1]);
}

#[tokio::test]
async fn a_groups_round_is_one_reply() {
    let server = start().await;
    server.import_card(json!({ "name": "Wren" })).await;
    let cards = column(&server.get("/tavernd/v1/characters?sort=name").await.ok()["characters"], "id");
    let cast = json!({ "members": [{ "characterId": cards[0] }, { "characterId": cards[1] }], "order": "list" });
    let chat = server.post(PLAYTHROUGHS, json!({ "cast": cast })).await.string("/playthrough/id");
    for history in [&["Hi"][..], &["Hi", "Odo: A.\n\nWren: B.", "So?"]] {
        ["A.", "B."].into_iter().for_each(|reply| server.model.script(Answer::text(reply)));
        let reply = post(&server, &with(body(history), json!({ "model": chat }))).send().await;
        assert_eq!(content(&reply), "Odo: A.\n\nWren: B.");
    }
    assert_eq!(shown(&server, &chat).await, ["All aboard.", "Hi", "A.", "B.", "So?", "A.", "B."]);
}

#[tokio::test]
async fn a_deleted_chat_is_begun_anew() {
    let server = start().await;
    let chat = play(&server, &STORY[..4]).await;
    server.delete(&format!("{PLAYTHROUGHS}/{chat}")).await.ok();
    assert_ne!(say(&server, &STORY[..5], STORY[5]).await, chat);
    assert_eq!(seen(&server), STORY[..5]);
}

/// The client edits, swipes, goes back and goes on at random, with and without a name for its chat.
#[tokio::test]
async fn whatever_a_client_does_the_model_sees_its_history_in_one_chat() {
    let server = start().await;
    for seed in 0..4 {
        let (mut rng, mut count) = (fastrand::Rng::with_seed(seed), 0);
        let mut fresh = || {
            count += 1;
            format!("Line {count} of story {seed}, which no other chat has.")
        };
        let (mut branches, mut chats) = (vec![vec![fresh(), fresh(), fresh(), fresh()]], Vec::new());
        for step in 0..25 {
            let mut history = branches[rng.usize(branches.len().saturating_sub(3)..branches.len())].clone();
            match if step == 0 { 5 } else { rng.u8(..6) } {
                0 => drop(history.pop()),
                1 => history.truncate(rng.usize(2..=history.len() / 2) * 2),
                2 => {
                    let at = rng.usize(3..history.len());
                    history[at] = fresh();
                }
                _ => {}
            }
            if history.len().is_multiple_of(2) {
                history.push(fresh());
            }
            let (texts, reply) = (Vec::from_iter(history.iter().map(String::as_str)), fresh());
            let name = if seed < 2 { String::new() } else { format!("chat {seed}") };
            chats.push(answered(&server, post(&server, &body(&texts)).header("x-tavernd-chat", &name), &reply).await);
            assert_eq!(seen(&server), history, "seed {seed}, step {step}");
            history.push(reply);
            assert_eq!(shown(&server, &chats[0]).await, history, "seed {seed}, step {step}");
            branches.push(history);
        }
    }
}
