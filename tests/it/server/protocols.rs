use prost::Message;
use serde_json::json;
use tavernd::api::play_client::PlayClient;
use tavernd::api::{ChromeMode, CreateDirectoryRequest, SetChromeRequest, SetChromeResponse};
use tonic::Code;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::{all_rpcs, file_of, legacy_code, web_call};
use crate::support::Server;

#[tokio::test]
async fn reflection_has_every_routed_rpc_the_comments_and_the_type_of_an_errors_details() {
    let server = Server::start().await;
    let rpcs: Vec<_> = all_rpcs(&server).await.iter().map(|path| path[1..].replace('/', ".")).collect();
    let document = server.get("/openapi.json").await.ok();
    let operations =
        document["paths"].as_object().unwrap().values().flat_map(|path| path.as_object().unwrap().values());
    for rpc in operations.flat_map(|operation| operation["x-rpcs"].as_array().unwrap()) {
        assert!(rpcs.iter().any(|known| known == rpc), "{rpc}");
    }

    let places = file_of(&server, "tavern.v1.Play").await.source_code_info.unwrap().location;
    assert!(places.iter().any(|place| place.leading_comments.is_some()));
    assert_eq!(file_of(&server, "google.rpc.ErrorInfo").await.package(), "google.rpc");
}

#[tokio::test]
async fn health_knows_the_server_and_its_four_services() {
    let server = Server::start().await;
    let mut health = HealthClient::new(server.channel().await);
    for service in ["", "tavern.v1.Play", "tavern.v1.Resources", "tavern.v1.Assemblies", "tavern.v1.Templates"] {
        let answer = health.check(HealthCheckRequest { service: service.into() }).await.unwrap();
        assert_eq!(answer.into_inner().status(), ServingStatus::Serving);
    }
    let unknown = health.check(HealthCheckRequest { service: "tavern.v1.Kitchen".into() }).await;
    assert_eq!(unknown.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn grpc_web_and_json_reach_the_same_service() {
    let server = Server::start().await;
    let request = SetChromeRequest { mode: ChromeMode::Play.into(), revision: None };
    let reply = web_call(&server, "/tavern.v1.Play/SetChrome", &request).send().await.success();

    let length = u32::from_be_bytes(reply.bytes[1..5].try_into().unwrap());
    let (message, trailers) = reply.bytes[5..].split_at(length as usize);
    assert!(String::from_utf8_lossy(trailers).contains("grpc-status:0"));
    let revision = SetChromeResponse::decode(message).unwrap().chrome.unwrap().revision;
    assert_eq!(server.get("/v2/chrome").await.ok(), json!({ "ok": true, "mode": "play", "revision": revision }));
}

#[tokio::test]
async fn a_grpc_error_carries_the_code_and_message_of_the_json_one() {
    let server = Server::start().await;
    let mut play = PlayClient::new(server.channel().await);
    let status = play.create_directory(CreateDirectoryRequest { path: "a".into() }).await.unwrap_err();

    assert_eq!((status.code(), &*legacy_code(&status)), (Code::FailedPrecondition, "PLAY_WORKSPACE_UNBOUND"));
    let reply = server.post("/v2/workspace/dirs", json!({ "path": "a" })).await;
    assert_eq!(reply.refused(409, "PLAY_WORKSPACE_UNBOUND"), status.message());
}

#[tokio::test]
async fn an_unknown_path_is_refused_in_the_callers_protocol() {
    let server = Server::start().await;
    assert_eq!(web_call(&server, "/tavern.v1.Play/Juggle", &()).send().await.header("grpc-status"), Some("12"));
    server.get("/tavern.v1.Play/GetChrome").await.refused(404, "NOT_FOUND");
    web_call(&server, "/v2/workspace/dirs", &()).send().await.refused(415, "TAVERN_API_CONTENT_TYPE_REQUIRED");
}
