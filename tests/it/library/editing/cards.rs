//! Cards and personas.

use serde_json::json;
use tavernd::api::resources_client::ResourcesClient;
use tavernd::api::{CardEdit, CharacterEdit, CreateCardRequest, EditCardRequest};
use tonic_types::StatusExt;

use super::{API, file, new_card, request_for, start_chat};
use crate::library::card;
use crate::support::{Server, cases};

#[tokio::test]
async fn an_edit_is_sent_to_the_model_and_leaves_the_rest_of_the_file() {
    let server = Server::start().await;
    let extensions = json!({ "vendor": [1], "depth_prompt": { "prompt": "", "depth": 1, "colour": "red" } });
    let id = server.import_card(card(json!({ "name": "Odo", "odd": true, "extensions": extensions }))).await;
    let route = format!("{API}/characters/{id}");
    let read = server.get(&route).await.ok()["card"].take();
    assert_eq!(read["note"], json!({ "text": "", "depth": 1, "role": "system" }));

    let note = json!({ "text": "Odo limps.", "depth": 0, "role": "user" });
    let edit = json!({ "revision": read["revision"], "description": "A ferryman.", "note": note, "talkativeness": 1 });
    server.patch(&route, edit).await.ok();

    let request = request_for(&server, &start_chat(&server, json!({ "characterId": id })).await, "Hi.").await;
    assert!(request.prompt().contains("A ferryman."));
    assert_eq!(request.messages().last().unwrap(), &json!({ "role": "user", "content": "Odo limps." }));
    let data = file(&server, &format!("/v1/characters/{id}/json")).await["data"].take();
    let note = json!({ "prompt": "Odo limps.", "depth": 0, "colour": "red", "role": "user" });
    assert_eq!(data["extensions"], json!({ "vendor": [1], "depth_prompt": note, "talkativeness": 1 }));
    assert_eq!(data["odd"], true);
}

#[tokio::test]
async fn a_revision_notices_an_edit_through_any_api_but_not_a_new_picture() {
    let server = Server::start().await;
    let id = new_card(&server, json!({ "name": "Odo" })).await;
    let route = format!("{API}/characters/{id}");
    let first = server.get(&route).await.string("/card/revision");
    let picture = server.request("PUT", &format!("{route}/picture")).header("content-type", "application/octet-stream");
    picture.body(cases::bytes("inputs/card-v1.png")).send().await.ok();
    let second = server.patch(&route, json!({ "revision": first, "scenario": "Fog." })).await.string("/card/revision");

    server.patch(&format!("/v1/characters/{id}"), json!({ "scenario": "Rain." })).await.ok();
    server.patch(&route, json!({ "revision": second, "scenario": "Sun." })).await.refused(409, "REVISION_STALE");
    server.patch(&route, json!({ "scenario": "Sun." })).await.refused(400, "INVALID_REQUEST");
    let now = server.get(&route).await.ok()["card"].take();
    assert_eq!(now["data"]["scenario"], "Rain.");
    for (key, value) in [("first_mes", json!("Hi")), ("name", json!(" ")), ("talkativeness", json!(2))] {
        assert_eq!(server.patch(&route, json!({ "revision": now["revision"], key: value })).await.status, 400);
    }

    let copy = server.post(&format!("{API}/characters"), json!({ "copyOf": id, "name": "Odo II" })).await.ok();
    assert_eq!(
        (&copy["card"]["data"]["scenario"], &copy["card"]["summary"]["hasPicture"]),
        (&json!("Rain."), &json!(true))
    );
    assert_eq!(server.get(&route).await.ok()["card"], now);
}

#[tokio::test]
async fn over_grpc_a_stale_edit_is_aborted() {
    let server = Server::start().await;
    let mut client = ResourcesClient::new(server.channel().await);
    let named = |name: &str| {
        let data = Some(CharacterEdit { name: Some(name.into()), ..Default::default() });
        Some(CardEdit { data, ..Default::default() })
    };
    let made = client.create_card(CreateCardRequest { edit: named("Odo"), ..Default::default() }).await;
    let card = made.unwrap().into_inner().card.unwrap();
    let request =
        EditCardRequest { character_id: card.summary.unwrap().id, revision: card.revision, edit: named("Ada") };
    assert_eq!(client.edit_card(request.clone()).await.unwrap().into_inner().card.unwrap().data.unwrap().name, "Ada");
    let refusal = client.edit_card(request).await.unwrap_err();
    assert_eq!(refusal.code(), tonic::Code::Aborted);
    assert_eq!(refusal.get_details_error_info().unwrap().reason, "REVISION_STALE");
}

#[tokio::test]
async fn a_persona_is_guarded_copied_and_exported_as_a_backup() {
    let server = Server::start().await;
    let placement = json!({ "position": "in-chat", "depth": 3, "role": "user" });
    let made = json!({ "name": "Tam", "description": "Tall.", "placement": placement });
    let made = server.post(&format!("{API}/personas"), made).await.ok()["persona"].take();
    let route = format!("{API}/personas/{}", made["id"].as_str().unwrap());
    let edit = json!({ "revision": made["revision"], "description": "Short." });
    server.patch(&route, edit.clone()).await.ok();
    server.patch(&route, edit).await.refused(409, "REVISION_STALE");
    let copy = server.post(&format!("{API}/personas"), json!({ "copyOf": made["id"], "name": "Tom" })).await.ok();
    assert_eq!(copy["persona"]["description"], "Short.");

    let elsewhere = Server::start().await;
    let backup = file(&server, &format!("{route}/export")).await;
    let id = elsewhere.post(&format!("{API}/library/import"), backup).await.string("/users/0/id");
    let moved = elsewhere.get(&format!("{API}/personas/{id}")).await.ok()["persona"].take();
    assert_eq!(
        [&moved["name"], &moved["description"], &moved["placement"]],
        [&json!("Tam"), &json!("Short."), &placement]
    );
}

#[tokio::test]
async fn texts_are_counted_in_tokens() {
    let server = Server::start().await;
    let counted = server.post(&format!("{API}/token-counts"), json!({ "texts": ["", "hello world"] })).await.ok();
    assert_eq!(counted["counts"], json!([0, 2]));
}
