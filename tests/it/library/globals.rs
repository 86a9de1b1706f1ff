//! What every session shares.

use serde_json::json;

use crate::support::Server;

#[tokio::test]
async fn global_scripts_and_variables_outlive_a_restart_and_a_bad_request() {
    let mut server = Server::start().await;
    let scripts = json!([{ "scriptName": "Asides", "findRegex": "/\\(.*?\\)/g", "vendor": [1, null] }]);
    server.put("/tavernd/v1/global/regex-scripts", json!({ "regexScripts": scripts })).await.ok();
    server.put("/tavernd/v1/global/variables", json!({ "variables": { "潮": "high" } })).await.ok();

    server
        .put("/tavernd/v1/global/regex-scripts", json!({ "regexScripts": ["x"] }))
        .await
        .refused(400, "INVALID_REQUEST");
    server.put("/tavernd/v1/global/variables", json!({})).await.refused(400, "INVALID_REQUEST");
    server.restart().await;

    assert_eq!(server.get("/tavernd/v1/global/regex-scripts").await.ok()["regexScripts"], scripts);
    assert_eq!(server.get("/tavernd/v1/global/variables").await.ok()["variables"], json!({ "潮": "high" }));
}

#[tokio::test]
async fn a_deleted_book_leaves_the_global_books() {
    let server = Server::start().await;
    let path = "/tavernd/v1/global/world-books";
    let first = server.import_book("First", json!({ "entries": {} })).await;
    let second = server.import_book("Second", json!({ "entries": {} })).await;
    let set = server.put(path, json!({ "worldBookIds": [second, first, second] })).await.ok();
    assert_eq!(set["worldBookIds"], json!([second, first]));
    server.put(path, json!({ "worldBookIds": ["none"] })).await.refused(404, "WORLD_BOOK_NOT_FOUND");

    server.delete(&format!("/v1/world-books/{second}")).await.ok();
    assert_eq!(server.get(path).await.ok()["worldBookIds"], json!([first]));
}

#[tokio::test]
async fn world_info_settings_are_checked_and_replaced_whole() {
    let server = Server::start().await;
    let path = "/tavernd/v1/world-info-settings";
    let defaults = server.get(path).await.ok();
    let shown = ["depth", "budget", "budget_cap", "recursive"].map(|name| &defaults[format!("world_info_{name}")]);
    assert_eq!(json!(shown), json!([2, 25, 0, true]));
    server.put(path, json!({ "world_info_depth": 7, "world_info_recursive": false })).await.ok();
    for bad in [json!({ "world_info_budget": 101 }), json!({ "world_info_character_strategy": 3 })] {
        server.put(path, bad).await.refused(400, "INVALID_REQUEST");
    }
    let settings = server.get(path).await.ok();
    assert_eq!((&settings["world_info_depth"], &settings["world_info_recursive"]), (&json!(7), &json!(false)));
    assert_eq!(server.put(path, json!({})).await.ok(), defaults);
}
