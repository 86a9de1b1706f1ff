use jiff::tz::{Offset, TimeZone};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tavernd::api::{MessageRole, NotePosition};

use super::*;

fn read(file: impl AsRef<[u8]>) -> Result<Chat> {
    Chat::read(file.as_ref(), &TimeZone::UTC)
}

fn texts(chat: &Chat) -> Vec<&str> {
    chat.lines.iter().map(|line| line.shown.text.as_str()).collect()
}

#[test]
fn every_form_of_date_is_read() {
    let zone = TimeZone::fixed(Offset::constant(2));
    let cases = [
        (json!(1_690_000_020_000_i64), Some(0)),
        (json!("1690000020000"), Some(0)),
        (json!(1_690_000_020), Some(0)),
        (json!("2023-07-22T04:27:00.000Z"), Some(0)),
        (json!("2023-07-22 06:27:00"), Some(0)),
        (json!("2023-7-22 @06h 27m 00s 5ms"), Some(5)),
        (json!("2023-07-22@06h27m01s"), Some(1000)),
        (json!("July 22, 2023 6:27am"), Some(0)),
        (json!("July 22, 2023 6:27\u{202f}PM"), Some(12 * 3_600_000)),
        (json!("July 2, 2023 6:27am"), Some(-20 * 86_400_000)),
        (json!("07/02/2023"), None),
        (json!("NaN"), None),
        (json!(1e30), None),
    ];
    for (date, offset) in cases {
        let expected = offset.map(|offset: i64| 1_690_000_020_000 + offset);
        assert_eq!(date::read(Json::from(&date).value(), &zone), expected, "{date}");
    }
}

#[test]
fn the_text_on_the_screen_wins_over_the_swipe_id() {
    let cases = [
        (json!({ "mes": "b", "swipes": ["a", "b", "b"], "swipe_id": 2 }), "b", vec!["a", "b"], 2),
        (json!({ "mes": "b", "swipes": ["a", "b"], "swipe_id": 0 }), "b", vec!["a"], 1),
        (json!({ "mes": "edited", "swipes": ["a", "b"], "swipe_id": 0 }), "edited", vec!["b"], 0),
        (json!({ "mes": "c", "swipes": [null, "a"], "swipe_id": 7 }), "c", vec!["a"], 1),
        (json!({ "swipes": [{ "message": "a" }, { "message": "b" }], "swipe_id": "1" }), "b", vec!["a"], 1),
    ];
    for (json, shown, others, position) in cases {
        let line = Line::parse(&json.to_string()).unwrap();
        let found: Vec<_> = line.others.iter().map(|swipe| swipe.text.as_str()).collect();
        assert_eq!((line.shown.text.as_str(), found, line.position), (shown, others, position), "{json}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let (first, second) = (r#"{"mes":"café"}"#, "{\"mes\":\"a\u{2028}b\"}");
    let utf16 = format!("\u{feff}{first}\r\n{second}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 6] = [
        format!("{first},\n{second},\n").into(),
        format!("\u{feff}{first}\r\n\r\n{second}\r\n").into(),
        format!("{first}\r{second}").into(),
        format!("{first}\n\0\0\0{second}").into(),
        format!("[\n  {first},\n  {second}\n]").into(),
        utf16,
    ];
    for file in files {
        let chat = read(file).unwrap();
        assert_eq!((texts(&chat), chat.skipped), (vec!["café", "a\u{2028}b"], 0));
    }
}

#[test]
fn a_damaged_line_is_skipped_and_named() {
    let chat = read(b"{\"mes\":\"a\"}\n{\"mes\":\"\xff\"}\n[1]\n{\"mes\":\"b\"}\n{\"mes\":\"c").unwrap();
    let places: Vec<_> = chat.warnings.iter().map(|warning| warning.path.as_str()).collect();
    assert_eq!((texts(&chat), places), (vec!["a", "b"], vec!["line 2", "line 3", "line 5"]));
}

#[test]
fn a_replacement_character_that_a_model_wrote_is_no_damage() {
    let file = "{\"mes\":\"a\u{fffd}\"}\n{\"mes\":\"b\u{fffd}\"}\n{\"mes\":\"灯".as_bytes();
    let chat = read(&file[..file.len() - 1]).unwrap();
    assert_eq!((texts(&chat), chat.skipped), (vec!["a\u{fffd}", "b\u{fffd}"], 1));
}

#[test]
fn a_file_with_nothing_to_read_is_refused_with_its_cause() {
    let cases: [(&[u8], &str); 5] = [
        (b" \n", "empty"),
        (b"\0\0\0", "NUL"),
        (b"{\"chat_metadata\":{}}\n{\"mes\":", "no messages"),
        (b"{\n  \"entries\": {}\n}", "world book"),
        (b"{\"mes\":\"ok\"}\n{\"mes\":\"caf\xe9\"}\n{\"mes\":\"th\xe9\"}", "UTF-8"),
    ];
    for (file, cause) in cases {
        let message = read(file).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_header_is_written_back_as_it_was() {
    let line = r#"{"user_name":"Tam","character_name":"Odo","chat_metadata":{"integrity":"x","variables":{"n":3,"list":[1]},"note_prompt":"Rain.","note_position":2,"note_role":1,"note_depth":0}}"#;
    let header = read(line).unwrap().header;
    let note = header.note.as_ref().unwrap();
    assert_eq!((note.position(), note.role(), note.depth), (NotePosition::BeforeMain, MessageRole::User, Some(0)));
    assert_eq!((header.variables["n"].as_str(), header.variables["list"].as_str()), ("3", "[1]"));
    assert_eq!(header.write().as_str(), line);
}

/// Each line as its role's initial, its speaker and its text.
fn spoken(file: serde_json::Value) -> Vec<String> {
    let lines = read(format!("{file:#}")).unwrap().lines.into_iter();
    lines
        .map(|line| {
            format!("{:.1} {}: {}", format!("{:?}", line.role), line.speaker.unwrap_or_default(), line.shown.text)
        })
        .collect()
}

#[test]
fn a_kobold_story_is_cut_at_its_turns_in_every_mode() {
    let save = |mode: u8, prompt: &str, actions: &[&str]| {
        let settings = json!({ "opmode": mode, "chatname": "Wren", "chatopponent": "Odo||$||Tam" });
        spoken(json!({ "prompt": prompt, "actions": actions, "savedsettings": settings }))
    };
    assert_eq!(
        save(4, "{{[SYSTEM]}}Rain.{{[INPUT]}}Wren: Hi.{{[INPUT_END]}}\n{{[OUTPUT]}}", &["Hel", "lo.\nWren: No."]),
        ["S : Rain.", "U Wren: Hi.", "A : Hello.\nWren: No."]
    );
    assert_eq!(
        save(3, "Odo: Fares.", &["\nWren: Here.", "\nTam: Fog."]),
        ["A Odo: Fares.", "U Wren: Here.", "A Tam: Fog."]
    );
    assert_eq!(save(2, "A quay.", &["\n\n> Look.\n\n", "Fog."]), ["A : A quay.", "U : Look.", "A : Fog."]);
    assert_eq!(save(1, "Once", &[" upon a time."]), ["A : Once upon a time."]);
}

#[test]
fn other_programs_chats_keep_what_they_say_of_a_message() {
    let pairs = json!([["", "Fares."], ["a &amp; b", ""], ["", "Well?"]]);
    assert_eq!(spoken(json!({ "data": pairs, "data_visible": [] })), ["A : Fares.", "U : a &amp; b", "A : Well?"]);

    let messages =
        json!([{ "msg": "a", "userId": "u", "handle": "Wren", "ooc": true }, { "msg": "b", "retries": ["c"] }, {}]);
    let agnai = read(json!({ "messages": messages }).to_string()).unwrap();
    let (user, reply) = (&agnai.lines[0], &agnai.lines[1]);
    assert_eq!(
        (user.speaker.as_deref(), user.hidden, &*reply.others[0].text, agnai.skipped),
        (Some("Wren"), true, "c", 1)
    );

    let message = json!({ "role": "char", "data": "Ebb.", "time": 1_714_557_600_000_i64 });
    let data = json!({ "message": [message], "note": "Rain.", "localLore": [{ "content": "Fog." }], "scriptstate": { "$hp": "3" } });
    let risu = read(json!({ "type": "risuChat", "data": data }).to_string()).unwrap();
    assert_eq!((risu.lines[0].shown.time, risu.warnings.len()), (Some(1_714_557_600_000), 0));
    assert!(risu.header.variables.contains_key("hp") && risu.header.note.unwrap().text == "Rain.");

    let all = json!({ "type": "risuAllChats", "data": [data, data] }).to_string();
    let second = read(split(all.as_bytes()).unwrap().remove(1).content).unwrap();
    assert_eq!(second.header.lore.unwrap().value().text_at(&["entries", "0", "content"]).unwrap(), "Fog.");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_line_survives_writing(
        swipes in prop::collection::vec(("[ab\\n\"]{0,2}", ".{0,4}", 200_000_000_000_i64..2_000_000_000_000), 1..5),
        position: prop::sample::Index,
        role in prop::sample::select(vec![MessageRole::User, MessageRole::Assistant, MessageRole::System]),
        hidden: bool,
        literal: bool,
    ) {
        let swipe = |(text, reasoning, time)| Swipe { text, reasoning, time: Some(time), ..Swipe::default() };
        let mut others: Vec<_> = swipes.into_iter().map(swipe).collect();
        let position = position.index(others.len());
        let shown = others.remove(position);
        let line = Line { role, speaker: Some("Odo".into()), hidden, literal, shown, others, position };
        let mut again = Line::parse(line.write().as_str()).unwrap();
        prop_assert_eq!(again.write(), line.write());
        again.others.iter_mut().chain([&mut again.shown]).for_each(|swipe| swipe.rest = None);
        prop_assert_eq!(again, line);
    }
}
