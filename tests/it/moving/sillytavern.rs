//! `tavernd import sillytavern`.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use rusqlite::OpenFlags;
use serde_json::json;

use super::{Home, card, counts, files, jsonl, list, shown, story};
use crate::support::{cases, tavernd, wait_until};

const USER: &str = "st/data/default-user";
const IMPORT: &str = "import sillytavern st";

fn install() -> Home {
    let home = Home::new();
    let write = |path: &str, content: String| home.write(&format!("{USER}/{path}"), content);
    for name in ["Linked", "Extra", "Global", "Chat", "Persona", "Unused"] {
        let entry = json!({ "uid": 0, "key": [], "constant": true, "content": format!("{name} lore.") });
        write(&format!("worlds/{name}.json"), json!({ "entries": { "0": entry } }).to_string());
    }
    let mut odo = card("Odo");
    odo["data"]["extensions"] = json!({ "world": "Linked" });
    write("characters/Odo 2.json", odo.to_string());
    write("characters/broken.png", "not a picture".into());
    home.write(&format!("{USER}/characters/Maren.png"), cases::bytes("inputs/card-sillytavern-export.png"));
    let chat = [
        json!({ "chat_metadata": { "world_info": "Chat" } }),
        json!({ "name": "Odo", "mes": "All aboard." }),
        json!({ "name": "Tam", "is_user": true, "mes": "A pear, please." }),
        json!({ "name": "Odo", "mes": "Here." }),
    ];
    write("chats/Odo 2/Crossing.jsonl", jsonl(&chat) + "{\"mes\":\"cut");
    write("chats/Deleted card/Old.jsonl", jsonl(&chat));
    write("group chats/Picnic.jsonl", jsonl(&chat));
    let main = json!({ "identifier": "main", "system_prompt": true, "role": "system", "content": "Narrate calmly." });
    write("OpenAI Settings/Calm v1.2.json", json!({ "prompts": [main], "openai_max_context": 8000 }).to_string());
    let settings = json!({
        "user_avatar": "wren.png",
        "oai_settings": { "preset_settings_openai": "Calm v1.2" },
        "power_user": {
            "personas": { "tam.png": "Tam", "wren.png": "Wren" },
            "persona_descriptions": { "tam.png": { "description": "Sells lanterns.", "position": 0, "lorebook": "Persona" } },
        },
        "world_info_settings": {
            "world_info_depth": "7",
            "world_info": { "globalSelect": ["Global", "Lost"], "charLore": [{ "name": "Odo 2", "extraBooks": ["Extra"] }] },
        },
        "extension_settings": {
            "regex": [{ "findRegex": "/pear/g", "replaceString": "plum", "placement": [1], "promptOnly": true }],
            "variables": { "global": { "visits": 2 } },
        },
    });
    write("settings.json", settings.to_string());
    write("secrets.json", json!({ "api_key_openai": "sk-never-read" }).to_string());
    home
}

#[tokio::test]
async fn everything_applies_as_it_did_there() {
    let home = install();
    let source = files(&home.path("st"));
    let summary = home.run_skipping(IMPORT).await;
    assert_eq!(files(&home.path("st")), source);
    assert_eq!((counts(&summary, "cards")[0], counts(&summary, "cards")[3]), (2, 1), "{summary}");
    assert_eq!(counts(&summary, "chats"), [2, 2, 0, 0]);
    for told in [
        "characters/broken.png: ",
        "Crossing.jsonl: line 5",
        "chats of no group (1): Picnic.jsonl",
        "\"Lost\" is missing",
    ] {
        assert!(summary.contains(told), "{told} is missing from {summary}");
    }
    assert!(files(&home.path("store")).values().all(|file| !String::from_utf8_lossy(file).contains("sk-never-read")));

    let server = home.serve().await;
    assert_eq!(list(&server.get("/tavernd/v1/sessions").await.ok()["sessions"]).len(), 2);
    let settings = server.get("/tavernd/v1/world-info-settings").await.ok().to_string();
    assert!(settings.contains(r#""world_info_depth":7"#), "{settings}");
    let playthrough = server.get("/tavernd/v1/playthroughs").await.string("/playthroughs/0/id");
    assert_eq!(shown(&story(&server, &playthrough).await), ["A pear, please.", "Here."]);
    let send = format!("/tavernd/v1/playthroughs/{playthrough}/send");
    server.post(&send, json!({ "text": "Visit {{getglobalvar::visits}}.", "wait": true })).await.ok();
    let prompt = server.model.last_request().prompt();
    let lore = ["Linked lore.", "Extra lore.", "Global lore.", "Chat lore.", "Persona lore."];
    for sent in lore.into_iter().chain(["Narrate calmly.", "Sells lanterns.", "A plum, please.", "Visit 2."]) {
        assert!(prompt.contains(sent), "{sent} is missing from {prompt}");
    }
    assert!(!prompt.contains("Unused lore."));

    let refusal = home.try_run(IMPORT).await.unwrap_err();
    assert!(refusal.contains("another tavernd is using it"), "{refusal}");
}

#[tokio::test]
async fn a_book_that_is_linked_and_embedded_is_sent_once() {
    let (home, mut odo) = (Home::new(), card("Odo"));
    let entry = |content| json!({ "keys": [], "constant": true, "enabled": true, "content": content });
    odo["data"]["character_book"] = json!({ "entries": [entry("Embedded lore.")] });
    // A file's name cannot have the colon.
    odo["data"]["extensions"] = json!({ "world": "Odo: the Ferry" });
    home.write("st/characters/Odo.json", odo.to_string());
    home.write("st/worlds/Odo the ferry.json", json!({ "entries": [entry("Linked lore.")] }).to_string());
    home.write("st/chats/Odo/Crossing.jsonl", jsonl(&[json!({ "mes": "All aboard." })]));
    home.run(IMPORT).await;

    let server = home.serve().await;
    let playthrough = server.get("/tavernd/v1/playthroughs").await.string("/playthroughs/0/id");
    let lore = async || {
        let send = format!("/tavernd/v1/playthroughs/{playthrough}/send");
        server.post(&send, json!({ "text": "On.", "wait": true })).await.ok();
        ["Linked lore.", "Embedded lore."].map(|lore| server.model.last_request().prompt().contains(lore))
    };
    assert_eq!(lore().await, [true, false]);
    let card = server.get("/v1/characters").await.string("/characters/0/id");
    server.put(&format!("/v1/characters/{card}/world-books"), json!({ "worldBookIds": [] })).await.ok();
    assert_eq!(lore().await, [false, true]);
}

#[tokio::test]
async fn what_sillytavern_shows_is_taken_and_the_rest_is_named() {
    let (home, chat) = (Home::new(), jsonl(&[json!({ "mes": "Hi." })]));
    for card in [".hack.png", ".hack.png.2847561903", "._.hack.png"] {
        home.write(&format!("st/characters/{card}"), cases::bytes("inputs/card-sillytavern-export.png"));
    }
    for file in [".hack - 1.jsonl", ".hack - 1.jsonl.39481", "old/Kept.jsonl", ".DS_Store"] {
        home.write(&format!("st/chats/.hack/{file}"), &chat);
    }
    home.write("st/user/files/map.txt", "");
    let notes = json!({ "note": { "chara": [{ "name": "Gone", "prompt": "Be brief." }] } });
    let settings = json!({ "power_user": { "personas": { "a.png": "" } }, "extension_settings": notes });
    home.write("st/settings.json", settings.to_string());
    let summary = home.run_skipping(IMPORT).await;
    for (subject, row) in [("cards", [1, 0, 0, 1]), ("chats", [1, 0, 0, 2]), ("personas", [1, 1, 0, 0])] {
        assert_eq!(counts(&summary, subject), row, "{summary}");
    }
    for told in ["jsonl.39481: it is no .jsonl", ".hack/old: ", "files (1): map.txt", "notes of no card (1): Gone"] {
        assert!(summary.contains(told), "{told} is missing from {summary}");
    }
}

/// Other systems refuse such names.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn names_in_another_encoding_stay_apart() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let home = Home::new();
    fs::create_dir_all(home.path("st/characters")).unwrap();
    for (name, file_name) in [("Odo", b"\xb5\xb6"), ("Wren", b"\xb5\xb7")] {
        let path = |folder| home.path(folder).join(OsStr::from_bytes(file_name));
        fs::write(path("st/characters").with_extension("json"), card(name).to_string()).unwrap();
        fs::create_dir_all(path("st/chats")).unwrap();
        fs::write(path("st/chats").join("1.jsonl"), jsonl(&[json!({ "mes": name })])).unwrap();
    }
    let (first, second) = (home.run(IMPORT).await, home.run(IMPORT).await);
    for subject in ["cards", "chats"] {
        assert_eq!((counts(&first, subject), counts(&second, subject)), (vec![2, 0, 0, 0], vec![0, 0, 2, 0]));
    }
}

#[tokio::test]
async fn the_chats_of_a_damaged_card_wait_until_it_is_mended() {
    let home = Home::new();
    home.write("st/characters/Odo.json", r#"{"name":"Od"#);
    home.write("st/chats/Odo/Crossing.jsonl", jsonl(&[json!({ "mes": "All aboard." })]));
    let summary = home.run_skipping(IMPORT).await;
    assert!(summary.contains("Crossing.jsonl: its card was skipped"), "{summary}");
    home.write("st/characters/Odo.json", card("Odo").to_string());
    assert_eq!(counts(&home.run(IMPORT).await, "chats"), [1, 0, 0, 0]);
    assert_eq!(chats_in(&home), 1);
}

#[tokio::test]
async fn a_dry_run_reports_the_same_and_writes_nothing() {
    let home = install();
    let dry = home.run_skipping(&format!("{IMPORT} --dry-run")).await;
    assert!(!home.path("store").exists());
    let real = home.run_skipping(&format!("import sillytavern {USER}")).await;
    assert!(dry.replace("\nThis was a dry run; nothing was written.\n", "") == real && dry != real, "{dry}\n{real}");
}

#[tokio::test]
async fn another_run_takes_only_what_is_new() {
    let home = install();
    home.run_skipping(IMPORT).await;
    home.write(&format!("{USER}/chats/Odo 2/New.jsonl"), jsonl(&[json!({ "mes": "Hi." })]));
    home.write(&format!("{USER}/characters/Odo 2.json"), card("Odo, edited").to_string());
    let summary = home.run_skipping(IMPORT).await;
    assert_eq!((counts(&summary, "chats"), counts(&summary, "cards")), (vec![1, 0, 2, 0], vec![1, 1, 1, 1]));
    assert!(summary.contains("Odo 2.json: it has changed"), "{summary}");

    fs::rename(home.path("st"), home.path("moved")).unwrap();
    let summary = home.run_skipping("import sillytavern moved").await;
    for (subject, present) in [("chats", 3), ("world books", 6), ("personas", 2), ("presets", 1), ("settings", 1)] {
        assert_eq!(counts(&summary, subject), [0, 0, present, 0], "{subject}");
    }
    assert_eq!(chats_in(&home), 2);
}

#[tokio::test]
async fn an_import_that_was_killed_is_completed_by_the_next() {
    let (home, chats) = (install(), 230);
    for number in 0..chats {
        home.write(&format!("{USER}/chats/Maren/{number}.jsonl"), jsonl(&[json!({ "is_user": true, "mes": number })]));
    }
    let mut command = tavernd();
    command.current_dir(home.path("")).args(IMPORT.split(' ')).args(["--data-dir", "store"]).stdout(Stdio::null());
    let mut import = command.spawn().unwrap();
    wait_until("the first batch", async || chats_in(&home) > 0).await;
    import.kill().await.unwrap();

    let row = counts(&home.run_skipping(IMPORT).await, "chats");
    assert_eq!(row[0] + row[2], chats + 2);
    assert_eq!(home.serve().await.get("/tavernd/v1/playthroughs").await.ok()["total"], chats + 1);
}

#[tokio::test]
async fn a_wrong_directory_is_refused_before_anything_is_made() {
    let home = Home::new();
    home.write("other/notes.txt", "");
    home.write("plugin/character-state.json", "{}");
    for (command, cause) in [
        ("import sillytavern other", "install folder"),
        ("import sillytavern plugin", "import tavern"),
        ("import sillytavern missing", "cannot read the directory"),
        ("import sillytavern other/notes.txt", "neither a directory nor a whole zip"),
        ("import tavern other", "plugin's data directory"),
        ("import dsh other", "no session logs"),
        ("migrate-coordinates", "not a data directory"),
        ("backup copy", "not a data directory"),
    ] {
        let refusal = home.try_run(command).await.unwrap_err();
        assert!(refusal.contains(cause), "{command}: {refusal}");
    }
    assert!(!home.path("store").exists() && !home.path("copy").exists());
}

fn zip_up(home: &Home, folder: &str, name: &str, spell: impl Fn(&str) -> String) {
    let mut zip = zip::ZipWriter::new(fs::File::create(home.path(name)).unwrap());
    for (path, content) in files(&home.path(folder)) {
        zip.start_file(spell(path.to_str().unwrap()), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap();
}

#[tokio::test]
async fn a_zip_gives_what_its_folder_gives() {
    let home = install();
    zip_up(&home, USER, "backup.zip", str::to_owned);
    zip_up(&home, "st", "install.zip", |path| format!("SillyTavern/{path}").replace('/', "\\"));
    let of_folder = home.run_skipping(&format!("{IMPORT} --dry-run")).await;
    for zip in ["backup.zip", "install.zip"] {
        assert_eq!(home.run_skipping(&format!("import sillytavern {zip} --dry-run")).await, of_folder);
    }

    let whole = fs::read(home.path("backup.zip")).unwrap();
    home.write("cut.zip", &whole[..whole.len() / 2]);
    assert!(home.try_run("import sillytavern cut.zip").await.unwrap_err().contains("a whole zip"));
}

#[tokio::test]
async fn the_next_backup_of_an_account_goes_on_from_the_last() {
    let home = Home::new();
    let mut lines = vec![json!({ "mes": "All aboard." })];
    home.write("st/characters/Odo.json", card("Odo").to_string());
    for (day, text) in [("20261226", "Where to?"), ("20261227", "Hello?")] {
        lines.push(json!({ "is_user": true, "mes": text }));
        home.write("st/chats/Odo/Crossing.jsonl", jsonl(&lines));
        home.write("st/settings.json", json!({ "active_character": day, "world_info_depth": 3 }).to_string());
        zip_up(&home, "st", &format!("default-user-{day}-213857.zip"), str::to_owned);
        home.run(&format!("import sillytavern default-user-{day}-213857.zip")).await;
    }
    assert_eq!(chats_in(&home), 1);
    let server = home.serve().await;
    let prompt = super::play(&server, &super::newest(&server).await, "On.").await;
    assert!(prompt.ends_with("All aboard.\nWhere to?\nHello?\nOn."), "{prompt}");
}

/// Without a server, which would keep the next import out.
fn chats_in(home: &Home) -> i64 {
    let database =
        rusqlite::Connection::open_with_flags(home.path("store/tavernd.db"), OpenFlags::SQLITE_OPEN_READ_ONLY);
    let sql = "SELECT count(*) FROM chats WHERE state = 'listed'";
    database.and_then(|database| database.query_row(sql, [], |row| row.get(0))).unwrap_or(0)
}

#[tokio::test]
async fn what_has_no_effect_is_named_as_in_an_upload() {
    let card = json!({ "spec": "chara_card_v3", "data": { "name": "Odo", "nickname": "O" } });
    let book = json!({ "entries": { "0": { "key": ["bell"], "content": "@@activate_only_after 9\nLate.", "vectorized": true } } });
    let (home, files) = (Home::new(), [("characters/Odo.json", card), ("worlds/Bells.json", book)]);
    files.iter().for_each(|(name, json)| home.write(&format!("st/{name}"), json.to_string()));
    let summary = home.run("import sillytavern st").await;

    let server = home.serve().await;
    for (name, json) in files {
        let uploaded = server.post("/tavernd/v1/library/import", json).await.ok();
        let [path, message] = ["path", "message"].map(|key| uploaded["unsupportedFeatures"][0][key].as_str().unwrap());
        assert!(summary.contains(&format!("{name}: {path}: {message}")), "{summary}");
    }
}
