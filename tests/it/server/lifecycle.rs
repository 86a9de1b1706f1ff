use std::process::Stdio;

use rustix::process::Signal;
use tavernd::api::WatchChromeRequest;
use tavernd::api::play_client::PlayClient;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::{complaint, serve};
use crate::support::{Server, in_time, tavernd};

#[tokio::test]
async fn bare_tavernd_serves_from_the_platforms_data_directory_and_says_what_to_do_next() {
    let home = TempDir::new().unwrap();
    let mut command = tavernd();
    command.env("HOME", home.path()).env_remove("XDG_DATA_HOME").env("TAVERND_LISTEN", "127.0.0.1:0");
    let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let mut line = async || in_time("a line", lines.next_line()).await.unwrap().unwrap();

    let origin = line().await.strip_prefix("tavernd is listening on ").unwrap().to_owned();
    assert!(line().await.starts_with(&format!("Open {origin}/ ")));
    let data = std::path::PathBuf::from(line().await.strip_prefix("Data is kept in ").unwrap());
    assert!(data.starts_with(home.path()) && data.join("tavernd.db").is_file(), "{data:?}");
}

#[tokio::test]
async fn a_signal_stops_the_server_cleanly_with_streams_open() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut server = Server::start().await;
        let mut events = server.events("/v2/chrome/events").await;
        events.next().await;
        let mut play = PlayClient::new(server.channel().await);
        let mut stream = play.watch_chrome(WatchChromeRequest {}).await.unwrap().into_inner();
        stream.message().await.unwrap().unwrap();
        let mut unfinished = TcpStream::connect(server.address).await.unwrap();
        unfinished.write_all(b"GET /openapi.json HTTP/1.1\r\n").await.unwrap();

        assert!(server.end_with(signal).await.success());
        assert_eq!(events.try_next().await, None);
        assert!(!matches!(in_time("the stream to end", stream.message()).await, Ok(Some(_))));
    }
}

#[tokio::test]
async fn a_busy_port_or_a_bad_address_gets_one_line_and_leaves_nothing_behind() {
    let server = Server::start().await;
    let data = server.home().join("other");
    for (address, cause) in [(&*server.address.to_string(), "in use"), ("8731", "invalid socket address")] {
        let said = complaint(serve(&data).args(["--listen", address])).await;
        assert!(said.contains(address) && said.contains(cause) && said.contains("--listen"), "{said}");
    }
    assert!(!data.exists());
}

#[tokio::test]
async fn a_data_directory_in_use_gets_one_line() {
    let server = Server::start().await;
    let said = complaint(&mut serve(&server.data_dir())).await;
    assert!(said.contains("another tavernd is using it"), "{said}");
    server.get("/v2/chrome").await.ok();
}

#[tokio::test]
async fn a_newer_data_directory_gets_one_line_and_keeps_its_version() {
    let mut server = Server::start().await;
    server.stop().await;
    let database = rusqlite::Connection::open(server.data_dir().join("tavernd.db")).unwrap();
    database.pragma_update(None, "user_version", 9999).unwrap();

    let said = complaint(&mut serve(&server.data_dir())).await;
    assert!(said.contains("format 9999") && said.contains("upgrade tavernd"), "{said}");
    assert_eq!(database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap(), 9999);
}
