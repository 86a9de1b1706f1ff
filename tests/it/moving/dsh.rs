//! `tavernd import dsh` and `tavernd migrate-coordinates`, against what DSH itself made of the sample logs.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{Home, counts, files, list};
use crate::support::{Client, Reply, Server, cases};

const TIMELINE: &str = "card/story/timeline.json";

fn expected(name: &str) -> Value {
    let all: Value = cases::json("samples/dsh/expected.json");
    list(&all["sessions"]).iter().find(|session| session["name"] == name).unwrap().clone()
}

fn id(session: &Value) -> &str {
    session["sessionId"].as_str().unwrap()
}

fn log_path(session: &Value, file: &str) -> String {
    format!("dsh/{}/{file}", session["directory"].as_str().unwrap())
}

async fn assert_messages(client: &Client, session: &str, derived: &Value) {
    let mut derived: Vec<_> = list(derived).iter().filter(|message| message["role"] != "system").cloned().collect();
    // These two describe the event, and are no part of a listed message.
    let is_listed = |key: &str| !["eventType", "interrupted"].contains(&key);
    derived.iter_mut().for_each(|message| message.as_object_mut().unwrap().retain(|key, _| is_listed(key)));
    assert_eq!(client.messages(session).await, derived, "{session}");
}

#[tokio::test]
async fn every_sample_reads_as_dsh_derived_it_and_goes_on() {
    let home = Home::new().with_sample("dsh");
    let source = files(&home.path("dsh"));
    assert_eq!(counts(&home.run("import dsh dsh").await, "sessions"), [10, 1, 0, 0]);
    assert_eq!(counts(&home.run("import dsh dsh/sessions").await, "sessions"), [0, 0, 10, 0]);
    assert_eq!(files(&home.path("dsh")), source);

    let server = home.serve().await;
    server.bind_workspace().await;
    let all: Value = cases::json("samples/dsh/expected.json");
    for session in list(&all["sessions"]) {
        assert_messages(&server, id(session), &session["messages"]).await;
        let coordinates = server.get(&format!("/v2/sessions/{}/coordinates", id(session))).await.ok();
        assert_eq!(coordinates["migratedFromV2"], session["migratedFromV2"]);
        let info = server.get(&format!("/tavernd/v1/sessions/{}", id(session))).await.ok()["session"].take();
        let last = list(&session["turnEnds"]).last().unwrap();
        let found = [&info["title"], &info["lastTurn"]["turn"], &info["lastTurn"]["reason"]];
        assert_eq!(found, [&session["title"], &last["turn"], &last["reason"]["kind"]]);

        let messages = server.turn(id(session), "And then?").await;
        assert!(messages[messages.len() - 2]["seq"].as_i64() > session["lastSeq"].as_i64());
        assert_eq!(messages[messages.len() - 1]["role"], "assistant");
        assert!(!server.model.last_request().prompt().contains("You narrate a quiet harbour story"));
    }
}

#[tokio::test]
async fn a_log_that_cannot_be_read_is_named_and_the_rest_is_taken() {
    let home = Home::new().with_sample("dsh");
    let change = |name, change: fn(&mut Vec<u8>)| {
        let path = log_path(&expected(name), "session.v3.jsonl.zstd");
        let mut log = fs::read(home.path(&path)).unwrap();
        change(&mut log);
        home.write(&path, log);
    };
    change("chat", |log| log[600] ^= 0x55);
    change("tools", |log| log.truncate(log.len() - 20));
    home.write(&log_path(&expected("replaced"), "session.v4.jsonl.zstd"), "unknown");
    let summary = home.run_skipping("import dsh dsh").await;
    assert_eq!(counts(&summary, "sessions"), [8, 2, 0, 2], "{summary}");
    for told in ["damaged before its end", "its end was cut off", "log format V4"] {
        assert!(summary.contains(told), "{told} is missing from {summary}");
    }
    // Its parent is missing, so it has its own copy of their first turn.
    let fork = expected("fork-mid");
    assert_messages(&*home.serve().await, id(&fork), &fork["messages"]).await;
}

#[tokio::test]
async fn an_old_log_keeps_its_seqs_unless_a_fork_of_it_was_renumbered() {
    let (migrated, fork) = (expected("migrated"), expected("migrated-fork"));
    let home = Home::new().with_sample("dsh");
    fs::remove_file(home.path(&log_path(&migrated, "session.v3.jsonl.zstd"))).unwrap();
    home.run("import dsh dsh").await;
    assert_messages(&*home.serve().await, id(&migrated), &json!(list(&migrated["messages"])[..5])).await;

    fs::remove_dir_all(home.path("store")).unwrap();
    fs::remove_dir_all(home.path(&log_path(&fork, ""))).unwrap();
    home.run("import dsh dsh").await;
    let server = home.serve().await;
    assert_messages(&server, id(&migrated), &migrated["v0"]["messages"]).await;
    server.bind_workspace().await;
    server.post(&format!("/v2/sessions/{}/branch", id(&migrated)), json!({ "atEventId": 23 })).await.ok();
}

/// Imports the samples, and a plugin's directory whose one timeline has variants with these seqs in the renumbered session.
async fn with_old_timeline(home: Home, seqs: [(u32, u32); 2]) -> Home {
    let session = expected("migrated")["sessionId"].clone();
    let node = |(start, end): (u32, u32)| {
        let variant =
            json!({ "id": format!("v{start}"), "sessionId": session, "startEventId": start, "endEventId": end });
        json!({ "id": format!("n{start}"), "kind": "qa", "adoptedVariantId": variant["id"], "variants": [variant] })
    };
    home.write(&format!("work/{TIMELINE}"), json!({ "nodes": seqs.map(node), "ext": { "other": 1 } }).to_string());
    home.write("work/catalog.json", json!({ "playthroughs": [{ "id": "story", "path": TIMELINE }] }).to_string());
    home.write("work/earlier.json", r#"{"schemaVersion":1,"qa":[]}"#);
    let binding = json!({
        "path": "earlier.json", "hash": "3def786f912171f88e3b8f9c52bbf7688cce5f9c072cf504a2f5f54000c8ecb5", "state": "consumed",
        "claim": { "eventSeqs": [28], "identity": "event-seqs:28" }, "terminal": { "endEventSeq": 46, "turn": 2 },
    });
    home.write("plugin/state.json", "{}");
    home.write(
        "plugin/import-context-bindings.json",
        json!({ "sessions": { session.as_str().unwrap(): binding } }).to_string(),
    );
    home.run("import dsh dsh").await;
    home.run("import tavern plugin --workspace work").await;
    home
}

async fn read_timeline(server: &Server) -> Reply {
    server.get(&format!("/v2/workspace/files?path={TIMELINE}")).await
}

#[tokio::test]
async fn old_seqs_are_refused_until_they_are_remapped() {
    let home = with_old_timeline(Home::new().with_sample("dsh"), [(7, 23), (30, 44)]).await;
    let before = files(&home.path("work"));
    assert!(home.run("migrate-coordinates").await.contains(&format!("{TIMELINE}: 2 to remap")));
    assert_eq!(files(&home.path("work")), before);
    let mut server = home.serve().await;
    read_timeline(&server).await.refused(409, "PLAY_COORDINATES_MIGRATION_REQUIRED");
    server.stop().await;

    home.run("migrate-coordinates --apply").await;
    let after = files(&home.path("work"));
    assert_eq!(
        fs::read(home.path(&format!("work/{TIMELINE}.pre-v3-coordinates"))).unwrap(),
        before[Path::new(TIMELINE)]
    );
    assert!(home.run("migrate-coordinates --apply").await.contains("Nothing has old seqs"));
    assert_eq!(files(&home.path("work")), after);

    server.restart().await;
    let timeline: Value = serde_json::from_str(&read_timeline(&server).await.string("/content")).unwrap();
    let seqs = |node: &Value| json!([node["variants"][0]["startEventId"], node["variants"][0]["endEventId"]]);
    assert_eq!(list(&timeline["nodes"]).iter().map(seqs).collect::<Vec<_>>(), [json!([8, 13]), json!([20, 23])]);
    assert_eq!(timeline["ext"], json!({ "other": 1 }));
    let binding =
        server.get(&format!("/v2/sessions/{}/import-context", id(&expected("migrated")))).await.ok()["binding"].take();
    assert_eq!(
        (&binding["claim"]["identity"], &binding["terminal"]["endEventSeq"]),
        (&json!("event-seqs:18"), &json!(25))
    );
}

#[tokio::test]
async fn a_timeline_with_a_seq_that_has_no_counterpart_is_left_whole() {
    let home = with_old_timeline(Home::new().with_sample("dsh"), [(7, 23), (30, 41)]).await;
    let before = files(&home.path("work"));
    let refusal = home.try_run("migrate-coordinates --apply").await.unwrap_err();
    assert!(refusal.contains("seq 41"), "{refusal}");
    assert_eq!(files(&home.path("work")), before);
}

#[tokio::test]
async fn a_second_copy_of_the_live_log_is_no_old_log() {
    let (home, session) = (Home::new().with_sample("dsh"), expected("migrated"));
    for name in ["session.jsonl", "session.v3.jsonl"] {
        let packed = home.path(&log_path(&session, &format!("{name}.zstd")));
        fs::copy(packed, home.path(&log_path(&session, name))).unwrap();
    }
    let home = with_old_timeline(home, [(7, 23), (30, 44)]).await;
    home.run("migrate-coordinates --apply").await;
    let variant = home.read_json(&format!("work/{TIMELINE}"))["nodes"][0]["variants"][0].take();
    assert_eq!([&variant["startEventId"], &variant["endEventId"]], [8, 13]);
}

#[tokio::test]
async fn a_log_that_a_tool_has_rewritten_is_read_or_refused_with_its_cause() {
    let (home, header) = (Home::new(), r#"{"type":"session","id":"a","version":3.0}"#);
    for (log, cause) in [
        (format!("```json\n{header}\n```\n"), "Markdown fence"),
        (
            format!("{header}\n{{\"type\":\"x\",\"seq\":0,}}\n"),
            "line 2 of the log is damaged: the text is not valid JSON",
        ),
        (format!("{header}\n{{\"type\":\"x\",\"seq\":0.5}}\n"), "its seq is no whole number"),
    ] {
        home.write("dsh/session.v3.jsonl", log);
        let summary = home.run_skipping("import dsh dsh").await;
        assert!(summary.contains(cause), "{summary}");
    }
    home.write("dsh/session.v3.jsonl", format!("{header}\n{{\"type\":\"x\",\"seq\":1.0}}\n"));
    assert_eq!(counts(&home.run("import dsh dsh").await, "sessions")[0], 1);
}
