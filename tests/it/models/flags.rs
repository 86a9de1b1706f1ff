//! The connection that the command line describes.

use serde_json::json;

use super::{CONNECTIONS, KEY, choose, connect};
use crate::support::{Server, in_time, tavernd};

#[tokio::test]
async fn bad_flags_get_one_line_and_leave_nothing_behind() {
    let home = tempfile::tempdir().unwrap();
    let data = home.path().join("data");
    for (flags, key, words) in [
        ("--model m --model-url localhost:8080", "", "http:// or https://"),
        ("--model m --model-url http://me:hush@localhost/v1", "", "no credentials"),
        ("--model m --model-url http://localhost/v1", "hush hush", "TAVERND_API_KEY"),
        ("--model m --model-service nowhere", "", "deepseek, openai"),
        ("--model m", "", "--model-url"),
        ("--model-url http://localhost/v1", "", "--model"),
    ] {
        let mut command = tavernd();
        command.args(["serve", "--listen", "127.0.0.1:0", "--data-dir"]).arg(&data);
        let output = in_time("a refusal", command.args(flags.split(' ')).env("TAVERND_API_KEY", key).output()).await;
        let output = output.unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && !data.exists(), "{flags}");
        assert!(said.lines().count() == 1 && said.contains(words) && !said.contains("hush"), "{flags}: {said}");
    }
}

#[tokio::test]
async fn the_flags_are_a_connection_that_the_api_cannot_change() {
    let server = Server::setup().env("TAVERND_API_KEY", KEY).env("TAVERND_MODEL_CONTEXT_SIZE", "9000").start().await;
    let path = format!("{CONNECTIONS}/flags");
    let flags = &server.get(&path).await.ok()["connection"];
    assert_eq!(
        flags["settings"],
        json!({ "url": server.model.url(), "model": "fake", "contextSize": 9000, "stop": [] })
    );
    assert_eq!([&flags["hasKey"], &flags["isDefault"], &flags["readOnly"]], [true; 3]);

    server.put(&path, json!({ "url": server.model.url() })).await.refused(409, "CONNECTION_READ_ONLY");
    server.delete(&path).await.refused(409, "CONNECTION_READ_ONLY");
    server.post(CONNECTIONS, json!({ "id": "flags", "service": "ollama" })).await.refused(409, "CONNECTION_ID_EXISTS");

    // The environment's key is for the flags alone.
    let other = connect(&server, json!({ "url": server.model.url(), "model": "fake" })).await;
    assert_eq!(super::test(&server, &other).await["works"], true);
    assert_eq!(server.model.last_request().headers.get("authorization"), None);
}

#[tokio::test]
async fn a_session_that_chose_the_flags_is_not_sent_elsewhere_when_they_are_gone() {
    let mut first = Server::with_workspace().await;
    let session = first.new_session().await;
    choose(&first, &session, Some("flags")).await;
    first.stop().await;

    let server = Server::setup().data_dir(first.data_dir()).without_model().start().await;
    connect(&server, json!({ "url": server.model.url(), "model": "fake" })).await;
    let sent = server.post(&format!("/v2/sessions/{session}/user-message"), json!({ "text": "Hello." })).await;
    assert!(sent.refused(409, "MODEL_NOT_CONFIGURED").contains("command line"));
    choose(&server, &session, None).await;
    assert_eq!(server.say(&session, "Hello.").await, "echo: Hello.");
}
