//! New versions of cards, presets, books and personas.

use serde_json::json;

use super::{Home, card, counts, jsonl, newest, play};
use crate::support::{Server, cases, column, list};

const IMPORT: &str = "import sillytavern st";

fn write_version(home: &Home, version: u32) {
    let mut odo = card("Odo");
    odo["data"]["description"] = format!("Card {version}.").into();
    odo["data"]["extensions"] = json!({ "world": "Sea" });
    let entry = json!({ "uid": 0, "key": [], "constant": true, "content": format!("Book {version}.") });
    let main = json!({ "identifier": "main", "system_prompt": true, "content": format!("Preset {version}.") });
    let described = json!({ "tam.png": { "description": format!("Persona {version}.") } });
    let personas = json!({ "personas": { "tam.png": "Tam" }, "persona_descriptions": described });
    let live = json!({ "preset_settings_openai": "Calm", "prompts": [main] });
    home.write("st/characters/Odo.json", odo.to_string());
    home.write("st/worlds/Sea.json", json!({ "entries": { "0": entry } }).to_string());
    home.write("st/OpenAI Settings/Calm.json", json!({ "prompts": [] }).to_string());
    home.write(
        "st/settings.json",
        json!({ "user_avatar": "tam.png", "power_user": personas, "oai_settings": live }).to_string(),
    );
    home.write("st/chats/Odo/Crossing.jsonl", jsonl(&[json!({ "mes": "All aboard." })]));
}

async fn assert_plays(server: &Server, version: u32) {
    let prompt = play(server, &newest(server).await, "On.").await;
    for kind in ["Card", "Book", "Preset", "Persona"] {
        assert!(prompt.contains(&format!("{kind} {version}.")), "{kind}: {prompt}");
    }
}

#[tokio::test]
async fn each_follows_its_source_and_one_that_was_edited_here_is_kept_as_a_copy() {
    let home = Home::new();
    for version in 1..=3 {
        write_version(&home, version);
        assert!(!home.run(IMPORT).await.contains("kept as a copy"));
    }
    let mut server = home.serve().await;
    assert_plays(&server, 3).await;
    let kinds =
        [("characters", "characters"), ("world-books", "worldBooks"), ("presets", "presets"), ("users", "users")];
    for (route, member) in kinds {
        let ids = column(&server.get(&format!("/v1/{route}")).await.ok()[member], "id");
        let ([id], method) = (&ids[..], if route == "presets" { "PUT" } else { "PATCH" }) else { panic!("{ids:?}") };
        let edit = if route == "presets" { json!({ "name": "Mine." }) } else { json!({ "description": "Mine." }) };
        server.request(method, &format!("/v1/{route}/{id}")).json(&edit).send().await.ok();
    }
    server.stop().await;

    assert_eq!(counts(&home.run(IMPORT).await, "cards"), [0, 0, 1, 0]);
    write_version(&home, 4);
    assert_eq!(home.run(IMPORT).await.matches("kept as a copy").count(), 4);
    let server = home.serve().await;
    assert_plays(&server, 4).await;
    for (route, member) in kinds {
        let mut mine = Vec::new();
        for id in column(&server.get(&format!("/v1/{route}")).await.ok()[member], "id") {
            mine.push(server.get(&format!("/v1/{route}/{id}")).await.success().text().contains("Mine."));
        }
        mine.sort();
        assert_eq!(mine, [false, true], "{route}");
    }
}

#[tokio::test]
async fn a_card_that_is_replaced_leaves_a_copy_only_if_it_was_edited() {
    let server = Server::start().await;
    let id = server.import_card(card("Odo")).await;
    let replace = async || server.post(&format!("/tavernd/v1/library/import?replaceId={id}"), card("Odo")).await.ok();
    replace().await;
    server.patch(&format!("/v1/characters/{id}"), json!({ "description": "Mine." })).await.ok();
    assert!(column(&replace().await["warnings"], "code").contains(&"edits-kept".to_owned()));
    replace().await;

    assert_eq!(list(&server.get("/tavernd/v1/characters").await.ok()["characters"]).len(), 2);
    let copy = server.get("/tavernd/v1/characters?tag=Edited copy").await.string("/characters/0/id");
    for (id, description) in [(copy, "Mine."), (id, "")] {
        assert_eq!(
            server.get(&format!("/v1/characters/{id}")).await.string("/character/data/description"),
            description
        );
    }
}

#[tokio::test]
async fn only_the_settings_that_have_changed_there_are_applied_again() {
    let home = Home::new();
    let import = async |fruit: &str, picture: &str| {
        let script = json!({ "findRegex": "pear", "replaceString": fruit, "placement": [1], "promptOnly": true });
        let extensions = json!({ "regex": [script], "variables": { "global": { "theirs": fruit, "both": fruit } } });
        let personas = json!({ "personas": { "tam.png": "Tam" }, "default_persona": "tam.png" });
        let settings = json!({ "world_info_depth": 3, "extension_settings": extensions, "power_user": personas });
        home.write("st/settings.json", settings.to_string());
        home.write("st/User Avatars/tam.png", cases::bytes(picture));
        home.write("st/characters/Odo.json", card("Odo").to_string());
        home.write("st/chats/Odo/Crossing.jsonl", jsonl(&[json!({ "mes": "All aboard." })]));
        home.run(IMPORT).await;
        home.serve().await
    };
    let mut server = import("plum", "inputs/card-v1.png").await;
    server.put("/tavernd/v1/world-info-settings", json!({ "world_info_depth": 9 })).await.ok();
    play(&server, &newest(&server).await, "Mine.{{setglobalvar::both::mine}}").await;
    server.stop().await;

    let server = import("fig", "inputs/card-no-chunk.png").await;
    assert!(play(&server, &newest(&server).await, "A pear.").await.ends_with("A fig."));
    assert_eq!(
        server.get("/tavernd/v1/global/variables").await.ok()["variables"],
        json!({ "theirs": "fig", "both": "mine" })
    );
    assert!(server.get("/tavernd/v1/world-info-settings").await.ok().to_string().contains(r#""world_info_depth":9"#));
    let [persona] = &column(&server.get("/v1/users").await.ok()["users"], "id")[..] else { panic!("a copy was made") };
    let picture = server.get(&format!("/tavernd/v1/personas/{persona}/picture")).await.success();
    assert_eq!(picture.bytes, cases::bytes("inputs/card-no-chunk.png"));
}
