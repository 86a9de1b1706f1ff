//! Input past a limit: where the limit lies exactly, and what refusing it costs.

use bytes::Bytes;
use tavernd::api::play_client::PlayClient;
use tavernd::api::resources_client::ResourcesClient;
use tavernd::api::write_file_request::Precondition;
use tavernd::api::{
    ImportCharacterRequest, ImportChatRequest, ImportFileRequest, ImportPresetRequest, ImportWorldBookRequest,
    WriteFileRequest,
};
use tonic::{Code, Status};

use super::MIB;
use crate::support::Server;

fn padded(json: &str, length: usize) -> String {
    json.to_owned() + &" ".repeat(length - json.len())
}

#[track_caller]
fn assert_over<T>(answer: Result<T, Status>, limit: &str) {
    let status = answer.err().expect("a refusal");
    assert!(status.code() == Code::ResourceExhausted && status.message().contains(limit), "{status:?}");
}

/// The transport leaves room for the fields beside a file, so each operation must hold the line itself.
#[tokio::test]
async fn grpc_refuses_an_upload_that_is_one_byte_over_its_limit() {
    let server = Server::with_workspace().await;
    let (mut resources, mut play) =
        (ResourcesClient::new(server.channel().await), PlayClient::new(server.channel().await));

    let content = Bytes::from(vec![0; 256 * MIB + 1]);
    let card = ImportCharacterRequest { content: content.clone(), ..Default::default() };
    assert_over(resources.import_character(card).await, "256 MiB");
    let file = ImportFileRequest { content: content.clone(), ..Default::default() };
    assert_over(resources.import_file(file).await, "256 MiB");
    let chat = ImportChatRequest { content: content.clone(), ..Default::default() };
    assert_over(play.import_chat(chat).await, "256 MiB");
    let book = ImportWorldBookRequest { content: content.slice(..=32 * MIB), filename: "a.json".into() };
    assert_over(resources.import_world_book(book).await, "32 MiB");
    let preset = ImportPresetRequest { content: padded(r#"{"prompts":[]}"#, 32 * MIB + 1), name: None };
    assert_over(resources.import_preset(preset).await, "32 MiB");

    let write = |path: &str, length| WriteFileRequest {
        path: path.to_owned(),
        content: Some(padded(r#"{"playthroughs":[]}"#, length)),
        precondition: Some(Precondition::CreateOnly(true)),
    };
    assert_over(play.write_file(write("catalog.json", 32 * MIB + 1)).await, "32 MiB");
    assert_over(play.write_file(write("notes.txt", MIB + 1)).await, "1 MiB");
    play.write_file(write("notes.txt", MIB)).await.unwrap();
}

#[cfg(target_os = "linux")]
mod memory {
    use std::io::Write;

    use axum::body::Body;
    use flate2::Compression;
    use flate2::write::ZlibEncoder;
    use futures_util::{StreamExt, stream};
    use serde_json::json;

    use super::*;
    use crate::support::png;

    /// Each input here would take several times this if it were taken at its word.
    const CAP: usize = 200 * MIB;

    #[track_caller]
    fn assert_under_cap(server: &Server) {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid().as_raw_nonzero())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
        assert!(peak.trim().parse::<usize>().unwrap() << 10 < CAP, "the server's memory peaked at {peak}kB");
    }

    #[tokio::test]
    async fn a_body_without_end_is_refused_under_a_cap() {
        let server = Server::start().await;
        let endless = stream::repeat(Bytes::from(vec![b' '; MIB])).map(std::io::Result::Ok);
        let refused = server.upload("/v1/world-books/import", "application/json", Body::from_stream(endless)).await;
        refused.refused(413, "WORLD_BOOK_ARTIFACT_TOO_LARGE");
        assert_under_cap(&server);
    }

    #[tokio::test]
    async fn a_million_empty_entries_are_refused_under_a_cap() {
        let server = Server::start().await;
        let book = server.import_book("Atlas", json!({ "entries": {} })).await;
        let preset = server.import_preset("Plain", json!({ "prompts": [] })).await;
        let million = "{},".repeat(1_000_000) + "{}";
        for (method, path, key) in [
            ("POST", "/v1/world-books/import?filename=a.json".to_owned(), "entries"),
            ("PATCH", format!("/v1/world-books/{book}"), "entries"),
            ("POST", "/tavernd/v1/library/import".to_owned(), "prompts"),
            ("PUT", format!("/v1/presets/{preset}"), "prompts"),
        ] {
            let refused = server.request(method, &path).body(format!(r#"{{"{key}":[{million}]}}"#)).send().await;
            assert!(refused.error_message().contains("at most"), "{refused:?}");
            assert_under_cap(&server);
        }
    }

    #[tokio::test]
    async fn a_card_that_unpacks_to_a_gigabyte_is_refused_under_a_cap() {
        // After a flush, the blocks of a second mebibyte can be repeated at will.
        let mut packer = ZlibEncoder::new(b"chara\0\0".to_vec(), Compression::default());
        let [_, second] = [(); 2].map(|()| {
            let start = packer.get_ref().len();
            packer.write_all(&vec![b'A'; MIB]).and_then(|()| packer.flush()).unwrap();
            packer.get_ref()[start..].to_vec()
        });
        let chunk = |kind: &[u8], data: &[u8]| {
            let summed = [kind, data].concat();
            [&(data.len() as u32).to_be_bytes()[..], &summed, &crc32fast::hash(&summed).to_be_bytes()].concat()
        };
        let packed = [packer.get_ref().clone(), second.repeat(1022)].concat();
        let card = [png::SIGNATURE.to_vec(), chunk(b"IHDR", &[1; 13]), chunk(b"zTXt", &packed), chunk(b"IEND", &[])];

        let server = Server::start().await;
        let refused = server.upload("/v1/characters/import", "image/png", card.concat()).await;
        assert!(refused.status == 413 && refused.error_message().contains("unpacks to more than"), "{refused:?}");
        assert_under_cap(&server);
    }
}
