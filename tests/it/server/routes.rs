//! What the gateway does with each odd kind of route, tried on a real route of that kind.

use serde_json::json;
use tavernd::api::resources_client::ResourcesClient;
use tavernd::api::{ImportCharacterRequest, ImportWorldBookRequest};
use tonic::Code;

use super::legacy_code;
use crate::support::Server;

#[tokio::test]
async fn a_query_key_chooses_between_rpcs_on_one_path() {
    let server = Server::with_workspace().await;
    server.put("/v2/workspace/files?path=a+b%26.txt", json!({ "content": "text" })).await.ok();

    assert_eq!(server.get("/v2/workspace/files?path=a%20b%26.txt").await.ok()["content"], "text");
    let both = server.get("/v2/workspace/files?path=a%20b%26.txt&list=").await.ok();
    assert_eq!(both, json!({ "ok": true, "list": [{ "path": "a b&.txt", "type": "file" }] }));
}

#[tokio::test]
async fn a_body_member_chooses_the_rpc_in_an_api_without_ok() {
    let server = Server::start().await;
    assert_eq!(server.get("/preset-enhance/api/templates").await.ok().get("ok"), None);

    let unknown = server.post("/preset-enhance/api", json!({ "action": "juggle" })).await;
    assert_eq!((unknown.status, unknown.json.as_object().unwrap().len()), (400, 1));
    assert!(unknown.error_message().contains(r#"action "save""#), "{unknown:?}");
    let known = server.post("/preset-enhance/api", json!({ "action": "save" })).await;
    assert!(known.status == 400 && !known.error_message().contains("action"), "{known:?}");
}

#[tokio::test]
async fn a_literal_segment_hides_its_variable_sibling_for_its_own_method_alone() {
    let server = Server::start().await;
    server.post("/v1/characters/import", json!({ "name": "Wren" })).await.success();
    server.get("/v1/characters/import").await.refused(404, "CHARACTER_NOT_FOUND");
    server.put("/v1/characters/import", json!({})).await.refused(404, "NOT_FOUND");
    server.get("/v1/characters/%zz").await.refused(400, "INVALID_CHARACTER_REQUEST");
}

#[tokio::test]
async fn a_body_may_be_bare_or_wrapped_and_start_with_a_byte_order_mark() {
    let server = Server::start().await;
    let path = format!("/v1/world-books/{}", server.import_book("Atlas", json!({ "entries": {} })).await);
    for (body, name) in [
        (r#"{"name":"Bare"}"#, "Bare"),
        (r#"{"book":{"name":"Wrapped"}}"#, "Wrapped"),
        ("\u{feff}{\"name\":\"Marked\"}\r\n", "Marked"),
    ] {
        assert_eq!(server.request("PATCH", &path).body(body).send().await.string("/worldBook/name"), name);
    }
}

#[tokio::test]
async fn an_upload_comes_back_as_an_attachment_whose_name_stays_text() {
    let server = Server::start().await;
    let card = json!({ "name": "莉莉's; x=y" }).to_string();
    let id = server.upload("/v1/characters/import", "application/octet-stream", card).await.string("/character/id");

    let file = server.get(&format!("/v1/characters/{id}/json")).await.success();
    let name = file.header("content-disposition").unwrap().strip_prefix("attachment; filename*=UTF-8''").unwrap();
    assert!(name.starts_with("%E8%8E%89%E8%8E%89") && !name.contains(['\'', ';', ' ']), "{name}");
    assert!(file.header("content-security-policy").unwrap().contains("sandbox"));
    assert_eq!(file.json.get("ok"), None);
}

#[tokio::test]
async fn grpc_takes_an_upload_up_to_its_routes_limit() {
    let server = Server::start().await;
    let mut resources = ResourcesClient::new(server.channel().await);
    let padded = |json: &str, length: usize| (json.to_owned() + &" ".repeat(length - json.len())).into();

    let card = ImportCharacterRequest { content: padded(r#"{"name":"Wren"}"#, 6 << 20), ..Default::default() };
    assert_eq!(resources.import_character(card).await.unwrap().into_inner().character.unwrap().name, "Wren");

    let book =
        |length| ImportWorldBookRequest { content: padded(r#"{"entries":{}}"#, length), filename: "a.json".into() };
    resources.import_world_book(book(32 << 20)).await.unwrap();
    let status = resources.import_world_book(book(33 << 20)).await.unwrap_err();
    assert_eq!((status.code(), &*legacy_code(&status)), (Code::ResourceExhausted, "WORLD_BOOK_ARTIFACT_TOO_LARGE"));
    assert!(status.message().ends_with("the limit is 32 MiB"), "{status:?}");
}
