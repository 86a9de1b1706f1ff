//! Likenesses that must not open another's chat.

use super::*;

#[tokio::test]
async fn different_keys_users_and_cards_never_share_a_chat() {
    let server = start().await;
    server.import_card(json!({ "name": "Wren" })).await;
    let chat = play(&server, &STORY[..6]).await;
    let cut = body(&STORY[2..7]);
    for request in [
        post(&server, &cut).header("authorization", "Bearer another"),
        post(&server, &cut).header("x-openwebui-user-id", "another"),
        post(&server, &with(cut.clone(), json!({ "user": "another" }))),
        post(&server, &with(cut.clone(), json!({ "model": "Wren" }))),
    ] {
        assert_ne!(answered(&server, request, "Who?").await, chat);
        assert_eq!(seen(&server), STORY[2..7]);
    }
    let named = |user| post(&server, &with(body(&["Hi"]), json!({ "user": user }))).header("x-tavernd-chat", "one");
    assert_ne!(answered(&server, named("a"), "Ho.").await, answered(&server, named("b"), "Ho.").await);
}

#[tokio::test]
async fn a_short_likeness_begins_a_chat_and_leaves_the_other_alone() {
    let server = start().await;
    let secret = ["Where is the key to the boathouse?", "Under the third stone.", "ok", "Good.", "yes", "Indeed."];
    let chat = play(&server, &secret).await;
    for history in [
        &["ok", "Good.", "What did I ask?"][..],
        &["yes"],
        &[secret[0]],
        &[secret[0], "Some other model said this.", "Did it?"],
        &["Hello", "Hello.", "ok", "Good.", "yes"],
    ] {
        assert_ne!(answered(&server, post(&server, &body(history)), "Nothing.").await, chat, "{history:?}");
        assert_eq!(seen(&server), history);
    }
    assert_eq!(shown(&server, &chat).await, secret);
}

#[tokio::test]
async fn a_likeness_to_two_chats_opens_neither() {
    let server = start().await;
    let mut chats = Vec::new();
    for first in ["I am Ann.", "I am Bob."] {
        chats.push(play(&server, &[first, "Welcome.", "Well.", "Yes?", "A", STORY[1], "B", STORY[3]]).await);
    }
    assert_ne!(chats[0], chats[1]);
    let window = ["A", STORY[1], "B", STORY[3], "Who am I?"];
    assert!(!chats.contains(&say(&server, &window, "Nobody.").await));
    assert_eq!(seen(&server), window);
}

#[tokio::test]
async fn two_who_begin_alike_end_in_two_chats() {
    let server = start().await;
    say(&server, &["Hi"], "One.").await;
    say(&server, &["Hi"], "Two.").await;
    let first = say(&server, &["Hi", "One.", "I am Ann."], "Ann.").await;
    let second = say(&server, &["Hi", "Two.", "I am Bob."], "Bob.").await;
    assert_eq!(shown(&server, &first).await, ["Hi", "One.", "I am Ann.", "Ann."]);
    assert_eq!(shown(&server, &second).await, ["Hi", "Two.", "I am Bob.", "Bob."]);
}

#[tokio::test]
async fn an_old_chat_is_found_among_many_that_began_alike() {
    let server = start().await;
    let mut chats = Vec::new();
    for number in 0..12 {
        chats.push(play(&server, &["Hi", &format!("Guest {number}."), "Go on", &format!("Room {number}.")]).await);
    }
    assert_eq!(say(&server, &["Hi", "Guest 0.", "Go on", "Room 0.", "Go on"], "No.").await, chats[0]);
    assert_eq!(chat_count(&server).await, 12);
}

#[tokio::test]
async fn a_common_opening_does_not_branch_a_chat_that_has_gone_on() {
    let server = start().await;
    for [first, reply] in [["Hi", "Hello."], ["", "Welcome! This program greets everyone with these very words."]] {
        let ann = say(&server, &[first, reply, "I am Ann."], "Ann.").await;
        assert_ne!(say(&server, &[first, reply, "I am Bob."], "Bob.").await, ann);
        assert_eq!(say(&server, &[first, reply, "I am Ann.", "Ann.", "So?"], "So.").await, ann);
    }
}

#[tokio::test]
async fn a_common_question_with_another_answer_is_another_chat() {
    let server = start().await;
    let first = say(&server, &["你好，你是谁？"], "我是奥多。").await;
    assert_ne!(say(&server, &["你好，你是谁？", "一个助手。", "好。"], "嗯。").await, first);
}
