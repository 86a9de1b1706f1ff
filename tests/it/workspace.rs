//! The workspace's files under stress: racing writers, limits, odd entries and a root that goes away.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tavernd::api::play_client::PlayClient;
use tavernd::api::write_file_request::Precondition;
use tavernd::api::{ReadFileRequest, WriteFileRequest};
use tonic_types::StatusExt;

use crate::support::{Client, Reply, Server};

const CATALOG: &str = "/v2/workspace/files?path=catalog.json";
const NOTES: &str = "/v2/workspace/files?path=notes.txt";
const MIB: usize = 1 << 20;

async fn put_catalog(client: &Client, ext: Value, expected_revision: &Value) -> Reply {
    let content = json!({ "playthroughs": [], "ext": ext }).to_string();
    client.put(CATALOG, json!({ "content": content, "expectedRevision": expected_revision })).await
}

fn names_on_disk(server: &Server) -> Vec<String> {
    let entries = fs::read_dir(server.workspace()).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[tokio::test]
async fn of_many_writers_on_one_revision_exactly_one_wins() {
    let server = Server::with_workspace().await;
    let mut revision = Value::Null;
    for round in 0..3 {
        let writers =
            (0..16).map(|writer| put_catalog(&server, json!({ "round": round, "writer": writer }), &revision));
        let (won, lost): (Vec<_>, Vec<_>) = join_all(writers).await.into_iter().partition(|reply| reply.status == 200);
        assert_eq!(won.len(), 1);
        for reply in lost {
            reply.refused(409, "PLAY_FILE_REVISION_CONFLICT");
        }
        revision = won[0].json["revision"].clone();
        assert_eq!(server.get(CATALOG).await.ok()["revision"], revision);
    }
    assert_eq!(names_on_disk(&server), ["catalog.json"]);
}

#[tokio::test]
async fn a_reader_never_sees_half_a_write() {
    let server = Server::with_workspace().await;
    let versions = ["a", "b"].map(|letter| letter.repeat(MIB / 8));
    server.put(NOTES, json!({ "content": versions[0] })).await.ok();
    let write = async {
        for content in versions.iter().cycle().take(12) {
            server.put(NOTES, json!({ "content": content })).await.ok();
        }
    };
    let read = async {
        for _ in 0..12 {
            assert!(versions.contains(&server.get(NOTES).await.string("/content")));
        }
    };
    tokio::join!(write, read);
}

#[tokio::test]
async fn a_document_may_be_far_larger_than_a_plain_file() {
    let server = Server::with_workspace().await;
    let revision =
        put_catalog(&server, json!({ "notes": "x".repeat(2 * MIB) }), &Value::Null).await.ok()["revision"].take();

    let content = " ".repeat(32 * MIB + 1);
    let request = WriteFileRequest { path: "catalog.json".into(), content: Some(content), precondition: None };
    let status = PlayClient::new(server.channel().await).write_file(request).await.unwrap_err();
    assert_eq!(status.code(), tonic::Code::ResourceExhausted);
    assert_eq!(status.message(), "catalog.json is over its limit of 32 MiB");
    assert_eq!(server.get(CATALOG).await.ok()["revision"], revision);

    let file = fs::File::options().write(true).open(server.workspace().join("catalog.json")).unwrap();
    file.set_len(32 * MIB as u64 + 1).unwrap();
    server.get(CATALOG).await.refused(413, "PLAY_FILE_TOO_LARGE");
}

#[tokio::test]
async fn the_limit_counts_a_file_and_not_its_escaped_form() {
    let server = Server::with_workspace().await;
    let content = "\"\n".repeat(MIB / 2);
    server.put(NOTES, json!({ "content": content })).await.ok();
    assert!(fs::read_to_string(server.workspace().join("notes.txt")).unwrap() == content);
}

#[tokio::test]
async fn grpc_callers_meet_the_same_preconditions() {
    let server = Server::with_workspace().await;
    let mut play = PlayClient::new(server.channel().await);
    let mut write = async |precondition| {
        let content = Some(r#"{"nodes":[]}"#.to_owned());
        let answer = play.write_file(WriteFileRequest { path: "a/timeline.json".into(), content, precondition }).await;
        answer
            .map(|written| written.into_inner().revision)
            .map_err(|status| status.get_details_error_info().unwrap().reason)
    };
    assert_eq!(write(None).await.unwrap_err(), "PLAY_FILE_REVISION_REQUIRED");
    assert_eq!(write(Some(Precondition::CreateOnly(false))).await.unwrap_err(), "PLAY_FILE_REVISION_REQUIRED");
    let revision = write(Some(Precondition::CreateOnly(true))).await.unwrap();
    assert_eq!(write(Some(Precondition::CreateOnly(true))).await.unwrap_err(), "PLAY_FILE_REVISION_CONFLICT");
    let read = play.read_file(ReadFileRequest { path: "a/timeline.json".into() }).await.unwrap();
    assert_eq!(read.into_inner().revision, revision);
}

#[tokio::test]
async fn a_listing_shows_only_what_can_be_read() {
    let server = Server::with_workspace().await;
    let root = server.workspace();
    fs::write(root.join("notes.txt"), "").unwrap();
    fs::write(root.join(".0123456789abcdef.tavernd-staged"), "left by a crash").unwrap();
    symlink("notes.txt", root.join("link")).unwrap();
    UnixListener::bind(root.join("socket")).unwrap();

    assert_eq!(
        server.get("/v2/workspace/files?list=").await.ok()["list"],
        json!([{ "path": "notes.txt", "type": "file" }])
    );
    server.get("/v2/workspace/files?path=socket").await.refused(400, "PLAY_PATH_INVALID");
    server.put("/v2/workspace/files?path=socket", json!({ "content": "" })).await.refused(409, "PLAY_PATH_CONFLICT");
}

#[tokio::test]
async fn an_unreadable_path_is_refused_with_its_cause() {
    let server = Server::with_workspace().await;
    fs::write(server.workspace().join("notes.txt"), b"\xbe\xc6\xb9\xdd").unwrap();
    let message = server.get(NOTES).await.refused(400, "PLAY_FILE_INVALID");
    assert_eq!(message, "notes.txt is not UTF-8 text; save it as UTF-8");
    let message = server.get(&format!("{NOTES}/below")).await.refused(400, "PLAY_PATH_INVALID");
    assert_eq!(message, "notes.txt/below has a file where a directory is needed");
    let long_name = format!("/v2/workspace/files?path={}", "n".repeat(300));
    server.put(&long_name, json!({ "content": "" })).await.refused(400, "PLAY_PATH_INVALID");
}

#[tokio::test]
async fn a_replaced_file_keeps_its_permissions() {
    let server = Server::with_workspace().await;
    let notes = server.workspace().join("notes.txt");
    fs::write(&notes, "private").unwrap();
    fs::set_permissions(&notes, fs::Permissions::from_mode(0o600)).unwrap();
    server.put(NOTES, json!({ "content": "still private" })).await.ok();
    assert_eq!(fs::metadata(&notes).unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_root_that_goes_away_is_unbound_until_it_returns() {
    let mut server = Server::with_workspace().await;
    server.put(NOTES, json!({ "content": "kept" })).await.ok();
    let away = server.home().join("unplugged");
    fs::rename(server.workspace(), &away).unwrap();
    server.restart().await;

    server.get(NOTES).await.refused(409, "PLAY_WORKSPACE_UNBOUND");
    server.put(NOTES, json!({ "content": "lost" })).await.refused(409, "PLAY_WORKSPACE_UNBOUND");
    fs::rename(&away, server.workspace()).unwrap();
    assert_eq!(server.get(NOTES).await.ok()["content"], "kept");
}

#[tokio::test]
async fn a_root_has_one_id_however_it_is_spelt() {
    let server = Server::start().await;
    let bind = async |path: &str| server.put("/v2/workspace", json!({ "path": server.home().join(path) })).await;
    fs::create_dir(server.home().join("other")).unwrap();
    symlink("workspace", server.home().join("link")).unwrap();

    let first = bind("workspace").await.ok();
    assert_ne!(bind("other").await.ok()["workspaceId"], first["workspaceId"]);
    assert_eq!(bind("other/../workspace/.").await.ok(), first);
    bind("link/").await.refused(403, "PLAY_PATH_LINK");
    server.put("/v2/workspace", json!({ "path": "." })).await.refused(400, "PLAY_WORKSPACE_INVALID");
}

#[tokio::test]
async fn a_write_is_judged_by_its_path_then_its_content_then_its_revision() {
    let server = Server::with_workspace().await;
    server.put(NOTES, json!({ "content": "Plain files ignore it.", "expectedRevision": 0 })).await.ok();
    for (path, content, status, code) in [
        ("../catalog.json", json!(7), 400, "PLAY_PATH_ESCAPE"),
        ("notes.txt/catalog.json", json!(7), 409, "PLAY_PATH_CONFLICT"),
        ("catalog.json", json!(7), 400, "PLAY_FILE_INVALID"),
        ("catalog.json", json!("{"), 400, "PLAY_FILE_REVISION_INVALID"),
    ] {
        let body = json!({ "content": content, "expectedRevision": 0 });
        server.put(&format!("/v2/workspace/files?path={path}"), body).await.refused(status, code);
    }
    assert_eq!(names_on_disk(&server), ["notes.txt"]);
}

#[tokio::test]
async fn a_transcript_may_hold_half_an_emoji_but_no_list_for_an_object() {
    let server = Server::with_workspace().await;
    let session = server.new_session().await;
    let bind = async |content: &str| {
        server.put(NOTES, json!({ "content": content })).await.ok();
        server.put(&format!("/v2/sessions/{session}/import-context"), json!({ "reference": "notes.txt" })).await
    };
    for content in [r#"[1,null,[]]"#, r#"{"schemaVersion":1,"qa":[["Hello.","Welcome."]]}"#] {
        bind(content).await.refused(400, "PLAY_IMPORT_CONTEXT_INVALID");
    }
    let cut = r#"{"schemaVersion":1,"greeting":null,"qa":[{"user":"Hello \ud83d","assistant":"Welcome."}]}"#;
    assert_eq!(bind(cut).await.ok()["binding"]["qaCount"], 1);
}
