//! Searching the messages of all chats.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tavernd::api::SearchMessagesRequest;
use tavernd::api::play_client::PlayClient;

use super::*;
use crate::sessions::database;
use crate::support::wait_until;

fn route(query: &str, rest: &str) -> String {
    format!("/tavernd/v1/search?query={}{rest}", utf8_percent_encode(query, NON_ALPHANUMERIC))
}

/// The first page, once all is indexed.
async fn page(client: &Client, query: &str, rest: &str) -> Value {
    wait_for("the index", async || {
        Some(client.get(&route(query, rest)).await.ok()).filter(|page| page["indexing"] == false)
    })
    .await
}

/// The excerpt, with its matches in brackets.
fn marked(hit: &Value) -> String {
    let mut units: Vec<_> = text(&hit["excerpt"]["text"]).encode_utf16().collect();
    for range in list(&hit["excerpt"]["matches"]).iter().rev() {
        for (side, sign) in [("end", b']'), ("start", b'[')] {
            units.insert(range[side].as_u64().unwrap() as usize, sign.into());
        }
    }
    String::from_utf16(&units).unwrap()
}

async fn found(client: &Client, query: &str, rest: &str) -> Vec<String> {
    list(&page(client, query, rest).await["hits"]).iter().map(marked).collect()
}

impl Game {
    fn id(&self) -> &str {
        self.url.rsplit('/').next().unwrap()
    }

    async fn found(&self, client: &Client, query: &str) -> Vec<String> {
        found(client, query, &format!("&playthroughId={}", self.id())).await
    }

    async fn pending(&self, client: &Client) -> Value {
        client.get(&format!("{}/memory", self.url)).await.ok()["pending"].take()
    }

    /// A chat in which the player says the first of these, and the two take turns.
    async fn telling(client: &Client, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let lines = texts.into_iter().enumerate();
        let lines = lines.map(|(n, text)| json!({ "name": "Odo", "is_user": n % 2 == 0, "mes": text.as_ref() }));
        let card = client.import_card(odo()).await;
        Self::imported(client, &card, [json!({ "chat_metadata": {} })].into_iter().chain(lines)).await
    }
}

fn check_index(server: &Server) {
    database(server).execute("INSERT INTO search_index (search_index) VALUES ('integrity-check')", []).unwrap();
}

#[tokio::test]
async fn words_of_any_length_are_found_in_any_script_and_are_never_syntax() {
    let server = Server::start().await;
    let texts = [
        "I left the Lantern at the café, or NOT.",
        "我们在灯塔下见面，猫也来了。",
        "東京のガラス工房で、ねこを見た。",
        "𠮷野家 🔥 <b>near</b> & \"x\"",
        "台灯，塔楼。第3章Odo说",
        "고양이가 왔다 Straße",
    ];
    Game::telling(&server, texts).await;

    let cases: &[(&str, &[&str])] = &[
        ("CAFE lantern", &["I left the [Lantern] at the [café], or NOT."]),
        ("cafe\u{301} ｉ", &["[I] left the Lantern at the [café], or NOT."]),
        ("lantern cat", &[]),
        ("lant*", &[]),
        ("lantern OR 猫", &[]),
        ("-left NOT", &["I [left] the Lantern at the café, or [NOT]."]),
        ("猫", &["我们在灯塔下见面，[猫]也来了。"]),
        ("灯塔", &["我们在[灯塔]下见面，猫也来了。"]),
        ("塔 灯", &["台[灯]，[塔]楼。第3章Odo说", "我们在[灯塔]下见面，猫也来了。"]),
        ("在灯塔下见", &["我们[在灯塔下见]面，猫也来了。"]),
        ("3章odo", &["台灯，塔楼。第[3章Odo]说"]),
        ("ねこ 京", &["東[京]のガラス工房で、[ねこ]を見た。"]),
        ("ｶﾞﾗｽ", &["東京の[ガラス]工房で、ねこを見た。"]),
        ("カラス", &[]),
        ("𠮷 🔥 NEAR(\"x", &["[𠮷]野家 [🔥] <b>[near]</b> & \"[x]\""]),
        ("고양이 strasse", &["[고양이]가 왔다 [Straße]"]),
        ("words: ^\0\"", &[]),
        ("\"*()", &[]),
        ("", &[]),
    ];
    for (query, wanted) in cases {
        assert_eq!(found(&server, query, "").await, *wanted, "{query}");
    }
    server.get(&route(&"a".repeat(201), "")).await.refused(400, "INVALID_REQUEST");
    server.get(&route("a", "&pageToken=x")).await.refused(400, "INVALID_REQUEST");
    server.get(&route("a", "&playthroughId=none")).await.refused(404, "PLAYTHROUGH_NOT_FOUND");

    let request = SearchMessagesRequest { query: "猫".into(), ..Default::default() };
    let hits = PlayClient::new(server.channel().await).search_messages(request).await.unwrap().into_inner().hits;
    assert_eq!(hits[0].excerpt.as_ref().unwrap().text, texts[1]);
}

#[tokio::test]
async fn an_excerpt_is_cut_around_the_first_match() {
    let server = Server::start().await;
    let long = format!("{}anchor {} anchor", "𠮷 rope ".repeat(100), "𠮷".repeat(300));
    Game::telling(&server, [long.as_str(), "Yes."]).await;

    let hit = page(&server, "anchor", "").await["hits"][0].take();

    assert!(marked(&hit).contains("rope [anchor] 𠮷") && marked(&hit).chars().count() < 240, "{hit}");
    assert_eq!([&hit["excerpt"]["cutBefore"], &hit["excerpt"]["cutAfter"]], [true, true]);
}

#[tokio::test]
async fn a_hit_leads_to_its_message_in_any_branch() {
    let server = Server::start().await;
    let game = Game::start(&server).await;
    game.say(&server, &["a"]).await;
    game.answered(&server, "send", json!({ "text": "Which bird?" }), "A heron.").await;
    game.answered(&server, "send", json!({ "text": "b" }), "Then a plover.").await;
    game.swipe_at(&server, 1, "A grey cor").await;
    game.answered(&server, "continue", json!({}), "morant, grey as ash.").await;
    let continued = game.shown(&server).await.pop().unwrap();
    game.unanswered(&server, "send", json!({ "text": "And the gull?" })).await;

    for (query, turn) in [("bird", json!(1)), ("grey", json!(1)), ("a ash", json!(1)), ("gull", Value::Null)] {
        let hits = page(&server, query, "").await["hits"].take();
        let [hit] = list(&hits) else { panic!("{query}: {hits}") };
        assert_eq!([&hit["turnIndex"], &hit["variantId"]], [&turn, &Value::Null], "{query}");
        assert_eq!(hit["playthrough"]["id"], game.id());
        let url = game.message_url(&server, &text(&hit["excerpt"]["text"])).await;
        assert!(url.ends_with(&text(&hit["messageId"])), "{query}");
    }
    assert_eq!(game.found(&server, &continued).await.len(), 1);

    let hit = page(&server, "plover", "").await["hits"][0].take();
    game.return_to(&server, &hit).await;
    assert_eq!(hit["turnIndex"], 2);
    assert_eq!(game.turn_at(&server, 2).await["messages"][1]["id"], hit["messageId"]);
    assert_eq!(game.found(&server, "bird").await, ["Which [bird]?"]);
}

#[tokio::test]
async fn each_chat_is_searched_as_it_has_edited_hidden_and_deleted() {
    let server = Server::start().await;
    let game = Game::telling(&server, ["red kite", "red fox", "red deer", "red ant"]).await;
    let fork = game.forked(&server).await;
    Game::telling(&server, ["red herring", "No."]).await;
    game.answered(&server, "send", json!({ "text": "red admiral" }), "No.").await;
    assert_eq!(found(&server, "red", "").await.len(), 10);

    game.edit_text(&server, "red kite", "black kite").await;
    game.hide_text(&server, "red fox").await;
    game.delete_text(&server, "red deer").await;

    assert_eq!(game.found(&server, "red").await, ["[red] admiral", "[red] ant"]);
    assert_eq!(fork.found(&server, "red").await, ["[red] ant", "[red] deer", "[red] fox", "[red] kite"]);
    assert_eq!(found(&server, "black", "").await, ["[black] kite"]);
    let foxes = page(&server, "fox", "&includeHidden=true").await["hits"].take();
    assert_eq!([&foxes[0]["hidden"], &foxes[1]["hidden"]], [false, true]);

    server.delete(&game.url).await.ok();
    assert!(!data_dir_holds(&server, "black") && !data_dir_holds(&server, "admiral"));
    assert_eq!(found(&server, "kite", "").await, ["red [kite]"]);
    check_index(&server);
}

#[tokio::test]
async fn pages_give_each_hit_once_also_among_forks_and_after_many_misses() {
    let server = Server::start().await;
    // The index proposes the later ones too, since they have both pairs.
    let texts = (0..606).map(|n| if n < 4 { format!("灯塔下 {n}") } else { "灯塔，塔下".to_owned() });
    let game = Game::telling(&server, texts).await;
    game.forked(&server).await;

    let (mut token, mut hits) = (String::new(), Vec::new());
    loop {
        let page = page(&server, "灯塔下", &format!("&pageSize=3&pageToken={token}")).await;
        assert!(list(&page["hits"]).len() <= 3);
        hits.extend(list(&page["hits"]).iter().map(marked));
        token = text(&page["nextPageToken"]);
        if token.is_empty() {
            break;
        }
    }
    assert_eq!(hits, [3, 3, 2, 2, 1, 1, 0, 0].map(|n| format!("[灯塔下] {n}")));
}

/// The index has these words in lower case and the log does not, so each is looked for in the index alone.
#[tokio::test]
async fn deleted_words_leave_the_index_on_disk_whether_they_are_few_or_many() {
    let server = Server::start().await;
    let kept = Game::telling(&server, (0..2000).map(|n| format!("Line {n}."))).await;
    let doomed = Game::telling(&server, (0..200).map(|n| format!("QUINCE {n}"))).await;
    kept.answered(&server, "send", json!({ "text": "ZEPHYR" }), "No.").await;
    page(&server, "zephyr", "").await;
    kept.edit_text(&server, "ZEPHYR", "WOMBAT").await;
    assert_eq!(found(&server, "wombat", "").await, ["[WOMBAT]"]);
    let is_on_disk = |word: &str| data_dir_holds(&server, &format!("{:08x}", crc32fast::hash(word.as_bytes())));
    assert!(["zephyr", "wombat", "quince"].iter().all(|word| is_on_disk(word) && !data_dir_holds(&server, word)));

    kept.delete_text(&server, "WOMBAT").await;
    assert!(!is_on_disk("zephyr") && !is_on_disk("wombat"));
    server.delete(&doomed.url).await.ok();
    assert!(!is_on_disk("quince"));

    assert_eq!(found(&server, "line 1234", "").await, ["[Line] [1234]."]);
    check_index(&server);
}

#[tokio::test]
async fn messages_that_take_the_rows_of_deleted_ones_are_indexed() {
    let server = Server::start().await;
    let first = Game::telling(&server, ["old", "old", "old", "old"]).await;
    assert_eq!(first.found(&server, "old").await.len(), 4);
    let second = Game::telling(&server, ["newer", "newer"]).await;
    for game in [first, second] {
        server.delete(&game.url).await.ok();
    }

    Game::telling(&server, ["newest", "Yes."]).await;

    assert_eq!(found(&server, "newest", "").await, ["[newest]"]);
}

#[tokio::test]
async fn old_messages_are_pending_until_they_are_indexed_and_a_vacuum_loses_none() {
    let mut server = Server::start().await;
    let gap = Game::telling(&server, ["gone", "gone"]).await;
    let game = Game::telling(&server, ["one", "two"]).await;
    let fork = game.forked(&server).await;
    game.say(&server, &["three"]).await;
    server.delete(&gap.url).await.ok();
    server.stop().await;
    // As the upgrade leaves it, but unable to go on.
    let sql = "DELETE FROM search_index; UPDATE search_progress SET indexed_through = 0;
               CREATE TRIGGER held BEFORE UPDATE ON search_progress BEGIN SELECT raise(ABORT, 'held'); END";
    database(&server).execute_batch(sql).unwrap();
    server.restart().await;
    assert_eq!([game.pending(&server).await, fork.pending(&server).await], [4, 2]);

    server.stop().await;
    database(&server).execute_batch("DROP TRIGGER held").unwrap();
    server.restart().await;
    wait_until("the index", async || game.pending(&server).await == 0).await;
    server.stop().await;
    database(&server).execute_batch("VACUUM").unwrap();
    server.restart().await;

    assert_eq!(game.found(&server, "three").await, ["echo: [three]", "[three]"]);
    assert_eq!(fork.found(&server, "one").await, ["[one]"]);
}
