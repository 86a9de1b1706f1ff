//! The one route that takes any file.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use super::files::import;
use super::{card, names};
use crate::support::{Server, cases, column, list, text};

const IMPORT: &str = "/tavernd/v1/library/import";
const BYTES: &str = "application/octet-stream";

async fn playthroughs(server: &Server, card: &str) -> Value {
    server.get(&format!("/tavernd/v1/playthroughs?characterId={card}")).await.ok()["playthroughs"].take()
}

#[tokio::test]
async fn any_file_is_imported_as_what_it_is() {
    let server = Server::start().await;
    for (name, member) in [
        ("card-v1.png", "character"),
        ("card.charx", "character"),
        ("card.byaf", "character"),
        ("card-exif.webp", "character"),
        ("card-textgen.yaml", "character"),
        ("book-novelai.png", "worldBook"),
        ("book-is-preset.json", "preset"),
        ("card-is-world-book.json", "worldBook"),
    ] {
        assert!(import(&server, name).await.ok()[member]["id"].is_string(), "{name}");
    }
    for name in ["card-greetings-string.json", "book-numbers-as-strings.json"] {
        assert!(import(&server, name).await.ok()["warnings"][0]["message"].is_string(), "{name}");
    }
}

#[tokio::test]
async fn any_other_file_is_refused_and_stores_nothing() {
    let server = Server::start().await;
    for (name, cause) in [
        ("preset-risu.json", "RisuAI preset"),
        ("card-is-risu-module.risum", "RisuAI module"),
        ("card-is-account-backup.zip", "tavernd import sillytavern"),
        ("card-no-manifest.charx", "card.json"),
    ] {
        assert!(import(&server, name).await.refused(400, "INVALID_REQUEST").contains(cause), "{name}");
    }
    let scrambled = server.upload(&format!("{IMPORT}?filename=Calm.risup"), BYTES, vec![0xc4, 0x0d, 0x1e]).await;
    assert!(scrambled.refused(400, "INVALID_REQUEST").contains("RisuAI preset"));
    for name in ["card-html-page.png", "card-no-chunk.png", "book-truncated.json", "preset-text-completion.json"] {
        assert_eq!(import(&server, name).await.status, 400, "{name}");
    }
    for list in ["characters", "presets", "world-books"] {
        assert_eq!(server.get(&format!("/tavernd/v1/{list}")).await.ok()["total"], 0);
    }
}

#[tokio::test]
async fn a_card_that_is_there_is_named_and_its_new_version_keeps_the_chats_and_the_picture() {
    let server = Server::start().await;
    let first = import(&server, "card-v1.png").await.ok();
    let (id, name) = (text(&first["character"]["id"]), &first["character"]["name"]);
    assert_eq!(first.get("matches"), None);
    server.post("/tavernd/v1/playthroughs", json!({ "characterId": id })).await.ok();
    server.patch(&format!("/v1/characters/{id}"), json!({ "name": "Renamed" })).await.ok();

    let asked = server.upload(&format!("{IMPORT}?ask=true"), BYTES, cases::bytes("inputs/card-v1.png")).await.ok();
    let found = &asked["matches"][0];
    assert_eq!(json!([asked["question"], found["character"]["id"], found["sameFile"]]), json!(["replace", id, true]));

    let newer = card(json!({ "name": name, "description": "Older and wiser." }));
    let replaced = server.post(&format!("{IMPORT}?replaceId={id}"), newer).await.ok()["character"].take();
    assert_eq!(json!([replaced["id"], replaced["hasPicture"]]), json!([id, true]));
    let stored = server.get(&format!("/v1/characters/{id}")).await.ok();
    assert_eq!(stored["character"]["data"]["description"], "Older and wiser.");
    assert_eq!(list(&playthroughs(&server, &id).await).len(), 1);
    assert_eq!(server.get("/tavernd/v1/characters").await.ok()["total"], 2, "the renamed version is kept");

    let namesake = server.post("/v1/characters/import", card(json!({ "name": name }))).await.ok();
    assert_eq!(
        json!([namesake["matches"][0]["character"]["id"], namesake["matches"][0]["sameFile"]]),
        json!([id, false])
    );
    let lost = server.post(&format!("{IMPORT}?replaceId=gone"), card(json!({ "name": "Odo" }))).await;
    lost.refused(404, "CHARACTER_NOT_FOUND");
    server.post(&format!("{IMPORT}?replaceId={id}"), json!({ "prompts": [] })).await.refused(400, "INVALID_REQUEST");
}

#[tokio::test]
async fn every_chat_of_a_file_goes_to_the_card_that_is_named() {
    let server = Server::start().await;
    let id = server.import_card(card(json!({ "name": "Odo" }))).await;
    let history = |text: &str| json!({ "msgs": [{ "src": { "is_human": true }, "text": text }] });
    let dump = json!({ "histories": { "histories": [history("One."), { "msgs": [] }, history("Two.")] } });
    assert_eq!(server.post(&format!("{IMPORT}?ask=true"), dump.clone()).await.ok()["question"], "character");
    let alone = server.post("/tavernd/v1/chats/import", dump.clone()).await;
    assert!(alone.refused(400, "INVALID_REQUEST").contains("several chats"));

    let chats = server.post(&format!("{IMPORT}?filename=Odo.json&characterId={id}"), dump).await.ok()["chats"].take();
    assert_eq!(list(&chats).len(), 2);
    for (session, said) in column(&chats, "sessionId").iter().zip(["One.", "Two."]) {
        assert_eq!(server.messages(session).await[0]["text"], said);
    }
    let jsonl = cases::bytes("inputs/chat-basic.jsonl");
    server.upload(&format!("{IMPORT}?characterId={id}"), BYTES, jsonl).await.ok();
    assert_eq!(list(&playthroughs(&server, &id).await).len(), 3);
}

#[tokio::test]
async fn a_backyard_archive_brings_its_chats_once_and_keeps_them_out_of_the_card() {
    let output =
        |text: &str, day: u8| json!({ "text": text, "activeTimestamp": format!("2024-05-0{day}T10:00:00.000Z") });
    let messages = json!([{ "type": "human", "text": "A secret." }, { "type": "ai", "outputs": [output("Kept.", 2), output("Other.", 1)] }]);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, json) in [
        ("manifest.json", json!({ "characters": ["c.json"], "scenarios": ["a.json", "b.json"] })),
        ("c.json", json!({ "name": "Wyn" })),
        ("a.json", json!({ "firstMessages": [{ "text": "Dusk." }], "messages": [] })),
        ("b.json", json!({ "title": "Ebb", "firstMessages": [{ "text": "Dawn, {user}." }], "messages": messages })),
    ] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(json.to_string().as_bytes()).unwrap();
    }
    let archive = archive.finish().unwrap().into_inner();

    let server = Server::start().await;
    let answer = server.upload(IMPORT, BYTES, archive.clone()).await.ok();
    let id = text(&answer["character"]["id"]);
    assert_eq!(
        column(&json!(server.messages(&text(&answer["chats"][0]["sessionId"])).await), "text"),
        ["A secret.", "Kept."]
    );
    let export = server.get(&format!("/v1/characters/{id}/json")).await.success();
    assert_eq!(export.json["data"]["alternate_greetings"], json!(["Dawn, {{user}}."]));
    assert!(!export.text().contains("secret"));

    server.upload(&format!("{IMPORT}?replaceId={id}"), BYTES, archive).await.ok();
    assert_eq!(column(&playthroughs(&server, &id).await, "title"), ["Ebb"]);
}

#[tokio::test]
async fn scripts_and_personas_are_added_once() {
    let server = Server::start().await;
    let book =
        server.post(&format!("{IMPORT}?filename=Quay.json"), json!({ "entries": {} })).await.string("/worldBook/id");
    let backup = json!({
        "personas": { "a.png": "Wren", "b.png": "Tam" },
        "persona_descriptions": { "b.png": { "description": "A ringer.", "lorebook": "Quay", "position": 9 } },
        "default_persona": "b.png",
    });
    let scripts = json!([{ "id": "s1", "scriptName": "Other", "findRegex": "/a/" }]);
    for _ in 0..2 {
        import(&server, "card-is-regex-script.json").await.ok();
        server.post(IMPORT, scripts.clone()).await.ok();
        let default = server.post(IMPORT, backup.clone()).await.string("/defaultUserId");
        assert_eq!(server.get(&format!("/v1/users/{default}")).await.ok()["user"]["description"], "A ringer.");
        assert_eq!(server.get("/tavernd/v1/global/persona").await.string("/userId"), default);
        let persona = server.get(&format!("/tavernd/v1/personas/{default}")).await;
        assert_eq!(persona.string("/persona/placement/position"), "nowhere");
        let linked = server.get(&format!("/v1/users/{default}/world-books")).await.ok();
        assert_eq!(linked["binding"]["worldBookIds"], json!([book]));
    }
    assert_eq!(names(&server.get("/v1/users").await.ok()["users"]), ["Tam", "Wren"]);
    let stored = server.get("/tavernd/v1/global/regex-scripts").await.ok()["regexScripts"].take();
    assert_eq!(column(&stored, "scriptName"), ["Plain dashes", "Other"]);
    assert_ne!(stored[0]["id"], stored[1]["id"]);
}

#[tokio::test]
async fn millions_of_empty_items_are_refused_by_their_number() {
    let server = Server::start().await;
    let many = |item: &str, count| vec![item; count].join(",");
    for (file, limit) in [
        ("{\"mes\":\"\"}\n".repeat(250_001), "250000 lines"),
        (format!(r#"{{"mes":"","swipes":[{}]}}"#, many("0", 500_001)), "500000 swipes"),
        (format!(r#"{{"mes":"","x":"{}","swipes":[{}]}}"#, "x".repeat(1 << 20), many("0", 300)), "256 MiB"),
        (format!(r#"{{"first_mes":"","tags":[{}]}}"#, many("0", 1_000_001)), "1000000 items"),
    ] {
        assert!(server.upload(IMPORT, BYTES, file).await.refused(413, "REQUEST_TOO_LARGE").contains(limit), "{limit}");
    }
}

#[tokio::test]
async fn a_whole_chat_is_taken_too() {
    let server = Server::start().await;
    let id = server.import_card(card(json!({ "name": "Odo" }))).await;
    let chat = server.post("/tavernd/v1/playthroughs", json!({ "characterId": id })).await.string("/playthrough/id");
    server.post(&format!("/tavernd/v1/playthroughs/{chat}/send"), json!({ "text": "On.", "wait": true })).await.ok();
    let file = server.get(&format!("/tavernd/v1/playthroughs/{chat}/export?format=tavernd")).await.success().bytes;

    let copy = server.upload(IMPORT, BYTES, file).await.string("/chats/0/sessionId");

    assert_eq!(server.transcript(&copy).await, ["user: On.", "assistant: echo: On."]);
    assert_eq!(list(&playthroughs(&server, &id).await).len(), 2);
}

#[tokio::test]
async fn a_new_version_keeps_the_tags_and_which_scripts_are_off() {
    let server = Server::start().await;
    let version = |tags: &[&str], scripts: &[(&str, &str, bool)]| {
        let script = |&(id, name, off): &(&str, &str, bool)| json!({ "id": id, "scriptName": name, "findRegex": "a", "disabled": off });
        let scripts = Vec::from_iter(scripts.iter().map(script));
        card(json!({ "name": "Odo", "tags": tags, "extensions": { "regex_scripts": scripts } }))
    };
    let new = [("1", "renamed", false), ("renewed", "two", false), ("3", "three", true), ("", "", false)];
    let cases = [
        (
            &[("1", "one", true), ("2", "two", true), ("3", "three", false), ("", "", true)][..],
            [true, true, false, false],
        ),
        (&[("1", "one", true)], [true; 4]),
        (&[], [false, false, true, false]),
    ];
    for (old, expected) in cases {
        let id = server.post(IMPORT, version(&["Fav", "sea"], old)).await.string("/character/id");
        server.post(&format!("{IMPORT}?replaceId={id}"), version(&["Sea", "New"], &new)).await.ok();
        let data = server.get(&format!("/v1/characters/{id}")).await.ok()["character"]["data"].take();
        assert_eq!(data["tags"], json!(["Sea", "New", "Fav"]));
        let off =
            Vec::from_iter(list(&data["extensions"]["regex_scripts"]).iter().map(|script| script["disabled"] == true));
        assert_eq!(off, expected, "{old:?}");
    }
}
