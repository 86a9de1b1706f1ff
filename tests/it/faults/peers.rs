//! Models and clients that misbehave, beyond the cases in `models/failures.rs` and `server/limits.rs`.

use std::fs::{self, File};
use std::time::Duration;

use axum::body::Body;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use super::{Game, MIB, assert_no_internal_fault, seeded};
use crate::support::model::{delta_frame, end_frames, text_frame};
use crate::support::{Answer, Server, in_time, pause, wait_until};

#[tokio::test]
async fn every_turn_ends_whatever_damage_its_stream_has() {
    const TURNS: usize = 32;
    const SPLINTERS: [&[u8]; 10] =
        [b"", b"\xff", b"\0", b"\n\n", b"null", b"[[[[", b"\"", b"\\ud83d", b"99999999999999999999", b"data:"];
    let (server, mut rng) = (Server::with_workspace().await, seeded());
    let call = json!({ "tool_calls": [{ "index": 0, "id": "c", "function": { "name": "roll", "arguments": "{}" } }] });
    let sound = [text_frame("你好, "), delta_frame(call), text_frame("traveller."), end_frames("stop")].concat();
    let mut sessions = Vec::new();
    for _ in 0..TURNS {
        let mut bytes = sound.clone().into_bytes();
        let at = rng.usize(..bytes.len());
        bytes.splice(at..rng.usize(at..=bytes.len().min(at + 12)), rng.choice(SPLINTERS).unwrap().iter().copied());
        server.model.script(Answer::frames([bytes]));
        sessions.push(server.new_session().await);
    }
    join_all(sessions.iter().map(|session| server.turn(session, "Hello."))).await;

    for session in &sessions {
        assert_eq!(server.say(session, "Still there?").await, "echo: Still there?");
    }
    assert_no_internal_fault(&server);
}

#[tokio::test]
async fn a_model_that_only_ever_pings_holds_up_no_other_session_and_can_be_cancelled() {
    let server = Server::with_workspace().await;
    let pings = stream::repeat(()).then(async |()| {
        pause().await;
        Ok(": ping\n\n".into())
    });
    server.model.script(Answer::stream(pings));
    let session = server.new_session().await;
    server.send(&session, "one").await;
    server.send(&session, "two").await;
    server.model.request(0).await;

    Game::start(&server).await;
    server.post(&format!("/tavernd/v1/sessions/{session}/cancel"), json!({})).await.ok();
    server.settled(&session, 3).await;
    assert_eq!(server.transcript(&session).await, ["user: one", "user: two", "assistant: echo: two"]);
}

#[tokio::test]
async fn an_upload_that_is_slow_but_steady_may_outlast_the_client_timeout() {
    let server = Server::setup().args(["--client-timeout", "3"]).start().await;
    let padding = stream::repeat(" ".repeat(1024)).take(40).then(async |piece| {
        tokio::time::sleep(Duration::from_millis(100)).await;
        piece
    });
    let card = padding.chain(stream::iter([json!({ "name": "Wren" }).to_string()])).map(std::io::Result::Ok);
    let imported = server.upload("/v1/characters/import", "application/json", Body::from_stream(card)).await;
    assert_eq!(imported.string("/character/name"), "Wren");
}

#[tokio::test]
async fn clients_that_stall_in_their_bodies_hold_up_nobody() {
    let server = Server::with_workspace().await;
    let mut stalled = Vec::new();
    for _ in 0..100 {
        let mut socket = TcpStream::connect(server.address).await.unwrap();
        let start = "PUT /pmp-dsh-tavern/api/v2/workspace/files?path=catalog.json HTTP/1.1\r\nHost: localhost\r\n\
            Origin: http://localhost\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{";
        socket.write_all(start.as_bytes()).await.unwrap();
        stalled.push(socket);
    }
    assert_eq!(Game::start(&server).await.shown(&server).await, ["one", "echo: one"]);
    for socket in stalled {
        assert!(socket.try_read(&mut [0]).is_err(), "the game had to wait until they were timed out");
    }
}

#[tokio::test]
async fn a_client_that_stops_reading_is_dropped() {
    let frontend = tempfile::tempdir().unwrap();
    fs::write(frontend.path().join("index.html"), "").unwrap();
    File::create(frontend.path().join("large.bin")).unwrap().set_len(256 * MIB as u64).unwrap();
    let server =
        Server::setup().args(["--client-timeout", "2"]).env("TAVERND_FRONTEND_DIR", frontend.path()).start().await;

    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut socket = socket.connect(server.address).await.unwrap();
    socket.write_all(b"GET /large.bin HTTP/1.1\r\nHost: localhost\r\n\r\n").await.unwrap();
    let mut status = [0; 12];
    in_time("the answer to begin", socket.read_exact(&mut status)).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");

    // Only a write can show that the other end has closed, without reading what it sent. HTTP allows blank lines.
    wait_until("the server to hang up", async || socket.write_all(b"\r\n").await.is_err()).await;
}
