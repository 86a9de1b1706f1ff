//! A disk with no room, made by a limit on the size of the server's files: that needs no root, and can be lifted from
//! outside. The server's log is one of those files.

use std::fs;

use rustix::process::{Resource, Rlimit, getrlimit, prlimit};
use serde_json::json;

use super::input::{World, call_every_route};
use super::{Game, MIB, PLAYTHROUGHS, assert_no_internal_fault, list, seeded, text};
use crate::support::model::end_frames;
use crate::support::{Server, wait_until};

/// No file can be written beyond `bytes`.
fn limit_files(server: &Server, bytes: usize) {
    let limit = Rlimit { current: Some(bytes as u64), ..getrlimit(Resource::Fsize) };
    prlimit(Some(server.pid()), Resource::Fsize, limit).unwrap();
}

fn make_room(server: &Server) {
    prlimit(Some(server.pid()), Resource::Fsize, getrlimit(Resource::Fsize)).unwrap();
}

#[tokio::test]
async fn writes_are_refused_whole_reads_go_on_and_room_is_all_that_it_takes() {
    let mut server = Server::with_workspace().await;
    let game = Game::start(&server).await;
    let before = game.story(&server).await;

    limit_files(&server, 0);
    for refused in [
        game.act(&server, "send", json!({ "text": "lost" })).await,
        game.act(&server, "swipe", json!({})).await,
        game.act(&server, "fork", json!({})).await,
        server.delete(&game.url).await,
        server.post("/v1/characters/import", json!({ "name": "Wren" })).await,
        server.put("/v2/workspace/files?path=notes.txt", json!({ "content": "lost" })).await,
    ] {
        assert!(refused.refused(507, "STORAGE_FULL").starts_with("the disk that holds the"));
    }
    assert_eq!(game.story(&server).await, before);

    make_room(&server);
    game.act(&server, "send", json!({ "text": "two", "wait": true })).await.ok();
    server.kill().await;
    server.restart().await;
    assert_eq!(game.shown(&server).await, ["one", "echo: one", "two", "echo: two"]);
    assert_eq!(server.get(PLAYTHROUGHS).await.ok()["total"], 1);
    assert_eq!(list(&server.get("/v1/characters").await.ok()["characters"]).len(), 1);
    assert!(!server.workspace().join("notes.txt").exists());
}

#[tokio::test]
async fn a_reply_that_ends_meanwhile_waits_for_room_and_so_does_the_queue() {
    let server = Server::with_workspace().await;
    let game = Game::start(&server).await;
    let feed = server.model.feed();
    game.act(&server, "send", json!({ "text": "two" })).await.ok();
    game.act(&server, "send", json!({ "text": "three" })).await.ok();
    server.model.request(1).await;

    limit_files(&server, 0);
    feed.text("Kept.");
    feed.raw(end_frames("stop"));
    feed.hung_up().await;
    for _ in 0..10 {
        assert_eq!(server.get(&game.url).await.ok()["unfinished"]["running"], true);
    }

    make_room(&server);
    assert_eq!(game.shown(&server).await[2..], ["two", "Kept.", "three", "echo: three"]);
}

/// The write-ahead log is past the limit, and so takes nothing more.
#[tokio::test]
async fn a_reply_that_waits_for_room_outlasts_a_stop_and_a_crash() {
    for (is_killed, has_ended) in [(false, true), (true, true), (false, false)] {
        let mut server = Server::with_workspace().await;
        let game = Game::start(&server).await;
        let (feed, mut events) = (server.model.feed(), server.events(&format!("{}/events", game.url)).await);
        game.act(&server, "send", json!({ "text": "two" })).await.ok();
        game.act(&server, "send", json!({ "text": "three" })).await.ok();
        server.model.request(1).await;

        limit_files(&server, 16 << 10);
        feed.text("Kept whole.");
        while events.next().await.data["event"]["text"] != "Kept whole." {}
        let reserve = server.data_dir().join("tavernd.reserve");
        let is_held = || fs::read(&reserve).unwrap()[..4096].windows(11).any(|bytes| bytes == b"Kept whole.");
        if has_ended {
            feed.raw(end_frames("stop"));
            wait_until("the reply to be held", async || is_held()).await;
        }
        game.act(&server, "send", json!({ "text": "no room" })).await.refused(507, "STORAGE_FULL");
        if is_killed {
            server.kill().await;
        }
        server.restart().await;

        assert_eq!(game.shown(&server).await[2..], ["two", "Kept whole.", "three", "echo: three"]);
        let end = game.story(&server).await["turns"][1]["end"].take();
        assert_eq!(end["reason"], if has_ended { "completed" } else { "interrupted" });
        assert!(!is_held());
    }
}

#[tokio::test]
async fn a_file_that_fits_only_in_part_leaves_the_old_one_and_no_litter() {
    const NOTES: &str = "/v2/workspace/files?path=notes.txt";
    let server = Server::with_workspace().await;
    server.put(NOTES, json!({ "content": "old" })).await.ok();

    limit_files(&server, MIB / 8);
    let message = server.put(NOTES, json!({ "content": "x".repeat(MIB / 4) })).await.refused(507, "STORAGE_FULL");
    assert!(message.contains("no room for notes.txt"), "{message}");
    assert_eq!(server.get(NOTES).await.ok()["content"], "old");
    assert_eq!(fs::read_dir(server.workspace()).unwrap().count(), 1);
}

/// Room runs out at each page of the two transactions in turn.
#[tokio::test]
async fn a_relink_that_runs_out_of_room_at_any_point_is_undone() {
    let server = Server::with_workspace().await;
    let game = Game::start(&server).await;
    let sessions = game.sessions(&server).await;
    let other = server.import_card(json!({ "name": "Wren" })).await;
    let mut undone = 0;
    for pages in 0.. {
        // Deleting a session empties the write-ahead log, so that it has to grow.
        server.delete(&format!("/tavernd/v1/sessions/{}", server.new_session().await)).await.ok();
        let current = game.agreed_card(&server, &sessions).await;
        let next = if current == other { &game.card } else { &other };

        limit_files(&server, pages * 4096);
        let reply = server.post(&game.relink_url(), json!({ "characterId": next })).await;
        make_room(&server);
        if reply.status == 200 {
            assert_eq!(&game.agreed_card(&server, &sessions).await, next);
            break;
        }
        reply.refused(507, "STORAGE_FULL");
        undone += 1;
        assert_eq!(game.agreed_card(&server, &sessions).await, current);
    }
    assert!(undone > 0);
}

/// The write-ahead log has room for the deletion, but the database has none for the checkpoint that follows it.
#[tokio::test]
async fn a_deletion_that_was_committed_is_not_reported_as_failed() {
    let server = Server::with_workspace().await;
    let [first, second] = [server.new_session().await, server.new_session().await];
    server.import_card(json!({ "name": "Odo", "description": "x".repeat(MIB) })).await;
    server.delete(&format!("/tavernd/v1/sessions/{first}")).await.ok();
    let card = server.import_card(json!({ "name": "Wren", "description": "x".repeat(MIB / 8) })).await;

    limit_files(&server, MIB);
    server.delete(&format!("/tavernd/v1/sessions/{second}")).await.ok();
    assert!(server.log().contains("stays in the write-ahead log"));
    assert_eq!(text(&server.get(&format!("/v1/characters/{card}")).await.ok()["character"]["name"]), "Wren");
    assert_no_internal_fault(&server);
}

#[tokio::test]
async fn no_route_takes_it_for_an_internal_fault() {
    let server = Server::with_workspace().await;
    let world = World::build(&server, seeded()).await;
    limit_files(&server, 0);
    call_every_route(&server, &mut world.polite()).await;
}
