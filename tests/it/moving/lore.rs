//! Lore, memory and notes that other programs keep beside a chat's messages.

use serde_json::{Value, json};

use super::{Home, card, jsonl, newest, play};
use crate::support::Server;

const IMPORT: &str = "import sillytavern st";

fn sent<const N: usize>(prompt: &str, texts: [&str; N]) -> [bool; N] {
    texts.map(|text| prompt.contains(text))
}

#[tokio::test]
async fn lore_timers_run_on_to_their_end() {
    let entries = json!({
        "0": { "uid": 0, "key": ["never"], "content": "Stuck.", "sticky": 4 },
        "4": { "uid": 4, "key": ["bell"], "content": "Cooling.", "cooldown": 4 },
    });
    let timer = json!({ "start": 2, "end": 6 });
    let timers = json!({ "sticky": { "Sea v1.2.0": timer }, "cooldown": { "Sea v1.2.4": timer } });
    let header = json!({ "chat_metadata": { "timedWorldInfo": timers } });
    let lines = [header, json!({ "mes": "Hi." }), json!({ "is_user": true, "mes": "a" }), json!({ "mes": "b" })];
    for (is_embedded, has_grown) in [(false, false), (true, false), (false, true)] {
        let (home, mut odo) = (Home::new(), card("Odo"));
        odo["data"]["extensions"] = json!({ "world": "Sea v1.2" });
        match is_embedded {
            true => odo["data"]["character_book"] = json!({ "entries": entries }),
            false => home.write("st/worlds/Sea v1.2.json", json!({ "entries": entries }).to_string()),
        }
        home.write("st/characters/Odo.json", odo.to_string());
        if has_grown {
            home.write("st/chats/Odo/Crossing.jsonl", jsonl(&lines[1..2]));
            home.run(IMPORT).await;
        }
        home.write("st/chats/Odo/Crossing.jsonl", jsonl(&lines));
        home.run(IMPORT).await;

        let server = home.serve().await;
        let chat = newest(&server).await;
        for expected in [[true, false], [false, true]] {
            let prompt = play(&server, &chat, "A bell.").await;
            assert_eq!(sent(&prompt, ["Stuck.", "Cooling."]), expected, "{is_embedded} {has_grown}: {prompt}");
        }
    }
}

/// Returns the id of the chat.
async fn upload(server: &Server, file: impl ToString) -> String {
    let card = server.import_card(card("Odo")).await;
    let path = format!("/tavernd/v1/chats/import?characterId={card}&filename=Ferry.json");
    let answer = server.upload(&path, "application/octet-stream", file.to_string()).await.ok();
    assert_eq!(answer["warnings"], json!([]));
    answer["playthroughId"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn kobolds_memory_note_and_world_info_are_sent() {
    let entry = |content: &str, more: Value| {
        let mut entry = json!({ "key": "goat, bell", "keysecondary": "", "content": content, "probability": "100" });
        entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        entry
    };
    let worldinfo = [
        entry("Keyed.", json!({})),
        entry("Off.", json!({ "widisabled": true })),
        entry("Barred.", json!({ "selective": true, "keyanti": "night" })),
        entry("Lacking.", json!({ "selective": true, "keysecondary": "noon" })),
        entry("Both.", json!({ "selective": true, "keysecondary": "d(awn, dusk", "keyanti": "rain" })),
    ];
    let save = json!({
        "prompt": "{{[INPUT]}}Room?{{[OUTPUT]}}Aye.", "savedsettings": {},
        "memory": "Remembered.", "authorsnote": "Noted.", "worldinfo": worldinfo,
    });
    let (server, texts) = (Server::start().await, ["Remembered.", "Noted.", "Keyed.", "Off.", "Barred.", "Lacking."]);
    let chat = upload(&server, save).await;
    assert_eq!(sent(&play(&server, &chat, "On.").await, texts), [true, true, false, false, false, false]);
    assert_eq!(sent(&play(&server, &chat, "Bells at night.").await, texts), [true, true, true, false, false, false]);

    for (message, is_sent) in [("A bell.", false), ("A bell at D(awn.", true), ("A bell at dusk, in rain.", false)] {
        assert_eq!(play(&server, &chat, message).await.contains("Both."), is_sent, "{message}");
    }

    let copy = upload(&server, server.get(&format!("/tavernd/v1/playthroughs/{chat}/export")).await.text()).await;
    assert!(play(&server, &copy, "On.").await.contains("Remembered."));
    assert_eq!(server.get("/tavernd/v1/world-books").await.ok()["total"], 1);
}

#[tokio::test]
async fn risus_memory_note_and_lore_are_sent() {
    let server = Server::start().await;
    let lore = json!([
        { "key": "", "content": "Always.", "alwaysActive": true, "insertorder": 100 },
        { "key": "goat,bell", "content": "Keyed.", "alwaysActive": false },
        { "key": "tide", "content": "Unasked." },
    ]);
    for (member, memory) in [
        ("hypaV3Data", json!({ "summaries": [{ "text": "Met." }, { "text": "Sailed." }] })),
        ("hypaV2Data", json!({ "mainChunks": [{ "text": "Met." }, { "text": "Sailed." }] })),
        ("supaMemoryData", json!("message-7\nMet.\nSailed.")),
    ] {
        let data = json!({ "message": [{ "role": "user", "data": "Hi." }], "note": "Noted.", "localLore": lore, member: memory });
        let chat = upload(&server, json!({ "type": "risuChat", "data": data })).await;
        let prompt = play(&server, &chat, "A bell.").await;
        let found = sent(&prompt, ["Met.\nSailed.", "Noted.", "Always.", "Keyed.", "Unasked."]);
        assert_eq!(found, [true, true, true, true, false], "{member}: {prompt}");
    }
}

#[tokio::test]
async fn a_cards_note_joins_or_replaces_its_chats_and_stays_private() {
    for (is_on, position, note) in
        [(true, 0, "Card's."), (true, 1, "Card's.\nOwn."), (true, 2, "Own.\nCard's."), (false, 0, "Own.")]
    {
        let (home, own) = (Home::new(), json!({ "note_prompt": "Own.", "note_depth": 0 }));
        let chara = json!([{ "name": "Odo", "prompt": "Card's.", "useChara": is_on, "position": position }]);
        home.write("st/settings.json", json!({ "extension_settings": { "note": { "chara": chara } } }).to_string());
        home.write("st/characters/Odo.json", card("Odo").to_string());
        home.write("st/chats/Odo/Crossing.jsonl", jsonl(&[json!({ "chat_metadata": own }), json!({ "mes": "Hi." })]));
        home.run(IMPORT).await;

        let server = home.serve().await;
        let chat = newest(&server).await;
        let prompt = play(&server, &chat, "On.").await;
        assert!(prompt.ends_with(&format!("Hi.\nOn.\n{note}")), "{position}: {prompt}");
        assert!(server.get(&format!("/tavernd/v1/playthroughs/{chat}/export")).await.text().contains("Own."));

        let card = server.get("/v1/characters").await.string("/characters/0/id");
        assert!(!server.get(&format!("/v1/characters/{card}")).await.success().text().contains("Card's."));
        let new = server.post("/tavernd/v1/playthroughs", json!({ "characterId": card })).await;
        assert_eq!(play(&server, &new.string("/playthrough/id"), "On.").await.contains("Card's."), is_on);
    }
}
