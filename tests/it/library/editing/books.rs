//! Books, their entries, and the sets that they are chosen in.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{API, file, new_card, request_for, start_chat};
use crate::library::card;
use crate::support::{Server, column};

async fn new_book(server: &Server, name: &str) -> String {
    server.post(&format!("{API}/world-books"), json!({ "name": name })).await.string("/book/id")
}

async fn entries(server: &Server, route: &str) -> Value {
    server.get(route).await.ok()["entries"].take()
}

#[tokio::test]
async fn an_entry_written_from_nothing_fires_in_a_book_and_in_a_card() {
    let server = Server::start().await;
    let (card, book) = (new_card(&server, json!({ "name": "Odo" })).await, new_book(&server, "River").await);
    let own = server.get(&format!("{API}/characters/{card}")).await.string("/card/bookId");
    for (book, content) in [(&book, "The toll is a coin."), (&own, "The toll is waived.")] {
        let route = format!("{API}/world-books/{book}");
        let entry = json!({ "keys": ["toll"], "content": content, "position": "at_depth", "advanced": { "depth": 0 } });
        assert_eq!(server.post(&format!("{route}/entries"), entry).await.string("/entry/id"), "0");
        let other = json!({ "copyOf": "0", "selective": true, "secondaryKeys": ["night"] });
        assert_eq!(server.post(&format!("{route}/entries"), other).await.string("/entry/id"), "1");
        server.post(&format!("{route}/entries"), json!({ "keys": ["moon"], "content": "Unsent." })).await.ok();

        let tried = server.post(&format!("{route}/try"), json!({ "text": "What toll?" })).await.ok();
        assert_eq!(column(&tried["decisions"], "reason"), ["primary-key-match", "secondary-and_any-miss"]);
    }
    let chat = start_chat(&server, json!({ "characterId": card })).await;
    server.patch(&format!("{chat}/world-books"), json!({ "add": [book] })).await.ok();
    let request = request_for(&server, &chat, "What toll?").await;
    let last = request.messages().last().unwrap()["content"].as_str().unwrap();
    assert!(last.contains("a coin") && last.contains("waived") && !request.prompt().contains("Unsent"), "{last}");
}

#[tokio::test]
async fn two_editors_meet_only_in_the_same_entry() {
    let server = Server::start().await;
    let (odd, plain) =
        (json!({ "uid": 4, "key": ["a"], "odd": [1] }), json!({ "uid": 9, "key": "b, c", "order": "5" }));
    let id = server.import_book("Moon", json!({ "vendor": 1, "entries": { "4": odd, "9": plain } })).await;
    let route = format!("{API}/world-books/{id}/entries");
    let read = entries(&server, &route).await;
    let edit = |at: usize, content: &str| json!({ "revision": read[at]["revision"], "content": content });
    server.patch(&format!("{route}/4"), edit(0, "Mine.")).await.ok();
    server.patch(&format!("{route}/9"), edit(1, "Yours.")).await.ok();
    server.patch(&format!("{route}/4"), edit(0, "Late.")).await.refused(409, "REVISION_STALE");
    let stale = read[0]["revision"].as_str().unwrap();
    server.delete(&format!("{route}/4?revision={stale}")).await.refused(409, "REVISION_STALE");
    server.post(&route, json!({ "depth": 3 })).await.refused(400, "INVALID_REQUEST");
    server.post(&route, json!({ "uid": 3 })).await.refused(400, "INVALID_WORLD_BOOK_REQUEST");

    let raw = server.get(&format!("/v1/world-books/{id}")).await.ok()["worldBook"]["book"]["source"]["raw"].take();
    let odd = json!({ "uid": 4, "key": ["a"], "odd": [1], "content": "Mine." });
    let plain = json!({ "uid": 9, "key": "b, c", "order": "5", "content": "Yours." });
    assert_eq!(raw, json!({ "vendor": 1, "entries": { "4": odd, "9": plain } }));
}

#[tokio::test]
async fn entries_with_no_uid_or_the_same_one_are_told_apart_through_a_deletion() {
    let server = Server::start().await;
    let entry = |content: &str| json!({ "keys": ["k"], "content": content, "enabled": true });
    let twin = |content: &str| json!({ "id": 7, "keys": ["k"], "content": content, "enabled": true });
    let book = json!({ "entries": [entry("a"), "junk", entry("b"), twin("c"), twin("d")] });
    let id = server.import_card(card(json!({ "name": "Odo", "character_book": book }))).await;
    let route = format!("{API}/world-books/character:{id}:embedded-world-book/entries");
    let read = entries(&server, &route).await;
    assert_eq!(column(&read, "id"), ["0", "2", "7", "7~3"]);
    let revisions = column(&read, "revision");
    server.delete(&format!("{route}/7~3?revision={}", revisions[3])).await.ok();
    server.delete(&format!("{route}/0?revision={}", revisions[0])).await.ok();
    server.patch(&format!("{route}/2"), json!({ "revision": revisions[1], "content": "B" })).await.ok();

    let kept = file(&server, &format!("/v1/characters/{id}/json")).await["data"]["character_book"]["entries"].take();
    assert_eq!(kept, json!(["junk", { "keys": ["k"], "content": "B", "enabled": true, "id": 2 }, twin("c")]));
}

#[tokio::test]
async fn a_large_book_is_searched_a_page_at_a_time_and_copied() {
    let server = Server::start().await;
    let entry = |n: u32| {
        (n.to_string(), json!({ "key": [format!("k{n}")], "comment": format!("Town {n}"), "content": "Café" }))
    };
    let id = server.import_book("Atlas", json!({ "entries": (0..2600).map(entry).collect::<Value>() })).await;
    let copy = server.post(&format!("{API}/world-books"), json!({ "name": "Globe", "copyOf": id })).await.ok();
    assert_eq!(copy["book"]["name"], "Globe");
    let route = format!("{API}/world-books/{}", copy["book"]["id"].as_str().unwrap());
    for (query, first, total) in [("query=cafe&offset=2599", "2599", 2600), ("query=k2599", "2599", 1)] {
        let page = server.get(&format!("{route}/entries?{query}")).await.ok();
        assert_eq!((column(&page["entries"], "id"), &page["total"]), (vec![first.to_owned()], &json!(total)));
    }
    let rename = json!({ "revision": copy["book"]["revision"], "name": "Orb" });
    assert_eq!(server.patch(&route, rename.clone()).await.string("/book/name"), "Orb");
    server.patch(&route, rename).await.refused(409, "REVISION_STALE");
}

#[tokio::test]
async fn books_that_are_added_at_once_all_stay() {
    let server = Server::start().await;
    let card = new_card(&server, json!({ "name": "Odo" })).await;
    let chat = start_chat(&server, json!({ "characterId": card })).await;
    let mut books = join_all(["A", "B", "C", "D"].map(|name| new_book(&server, name))).await;
    books.sort();
    for (route, owner) in [
        (format!("{chat}/world-books"), json!({})),
        (format!("{API}/global/world-books"), json!({})),
        (format!("{API}/linked-books"), json!({ "characterId": card })),
    ] {
        let change = async |key: &str, id: &str| {
            let mut body = owner.clone();
            body[key] = json!([id]);
            server.patch(&route, body).await
        };
        for added in join_all(books.iter().map(|id| change("add", id))).await {
            added.ok();
        }
        change("add", "nothing").await.refused(404, "WORLD_BOOK_NOT_FOUND");
        let mut left: Vec<String> =
            serde_json::from_value(change("remove", &books[0]).await.ok()["worldBookIds"].take()).unwrap();
        left.sort();
        assert_eq!(left, books[1..], "{route}");
    }
}

#[tokio::test]
async fn a_cards_book_says_when_its_original_is_sent_instead() {
    let server = Server::start().await;
    let data = json!({ "name": "Odo", "extensions": { "world": "River" }, "character_book": { "entries": [] } });
    let (id, book) = (server.import_card(card(data)).await, new_book(&server, "River").await);
    let route = format!("{API}/world-books/character:{id}:embedded-world-book");
    assert_eq!(server.get(&route).await.ok()["book"].get("replacedBy"), None);
    server.patch(&format!("{API}/linked-books"), json!({ "characterId": id, "add": [book] })).await.ok();
    assert_eq!(server.get(&route).await.string("/book/replacedBy"), book);
}
