//! Searching, paging and ordering.

use serde_json::json;

use super::{card, names};
use crate::support::Server;

#[tokio::test]
async fn cards_are_found_by_name_or_tag_a_page_at_a_time() {
    let server = Server::start().await;
    for (name, tags) in [("Odo 10", ["River", "calm"]), ("odo 9", ["Riverside", "loud"]), ("芮恩", ["river", "地图"])]
    {
        server.import_card(card(json!({ "name": name, "tags": tags }))).await;
    }
    for (query, expected, total) in [
        ("", vec!["芮恩", "odo 9", "Odo 10"], 3),
        ("query=ODO", vec!["odo 9", "Odo 10"], 2),
        ("query=odo+calm", vec!["Odo 10"], 1),
        ("query=地", vec!["芮恩"], 1),
        ("query=%25", vec![], 0),
        ("tag=RIVER", vec!["芮恩", "Odo 10"], 2),
        ("offset=1&limit=1", vec!["odo 9"], 3),
        ("offset=9", vec![], 3),
    ] {
        let page = server.get(&format!("/tavernd/v1/characters?sort=name&{query}")).await.ok();
        assert_eq!((names(&page["characters"]), &page["total"]), (expected, &json!(total)), "{query}");
    }
    for query in ["limit=0", "limit=1001", "offset=-1", "sort=size"] {
        server.get(&format!("/tavernd/v1/characters?{query}")).await.refused(400, "INVALID_REQUEST");
    }
}

#[tokio::test]
async fn the_card_of_that_very_name_comes_first_whatever_its_accents() {
    let server = Server::start().await;
    for (name, tag) in [("Zoë", ""), ("Zoey", ""), ("Aunt Zoe", ""), ("Abe", "zoe's friend"), ("Bram", "")] {
        server.import_card(card(json!({ "name": name, "tags": [tag] }))).await;
    }
    for query in ["zoe", "ZO%C3%8B", "zoe%CC%88"] {
        let page = server.get(&format!("/tavernd/v1/characters?sort=name&query={query}")).await.ok();
        assert_eq!(names(&page["characters"]), ["Zoë", "Zoey", "Aunt Zoe", "Abe"]);
    }
}

#[tokio::test]
async fn presets_and_books_are_found_by_name() {
    let server = Server::start().await;
    for (path, member) in [("presets", "presets"), ("world-books", "worldBooks")] {
        for name in ["Harbour Nights", "Market"] {
            server.post(&format!("/v1/{path}"), json!({ "name": name })).await.ok();
        }
        let page = server.get(&format!("/tavernd/v1/{path}?query=night")).await.ok();
        assert_eq!((names(&page[member]), &page["total"]), (vec!["Harbour Nights"], &json!(1)));
    }
}

#[tokio::test]
async fn cards_added_to_a_custom_order_keep_their_places_through_other_modes() {
    let server = Server::start().await;
    let order = async |mode: &str| server.put("/v1/characters/order", json!({ "mode": mode })).await.ok();
    server.import_card(card(json!({ "name": "Cleo" }))).await;
    order("custom").await;
    server.import_card(card(json!({ "name": "Bram" }))).await;
    server.import_card(card(json!({ "name": "Ada" }))).await;

    assert_eq!(names(&order("name").await["characters"]), ["Ada", "Bram", "Cleo"]);
    assert_eq!(names(&order("custom").await["characters"]), ["Cleo", "Bram", "Ada"]);
}
