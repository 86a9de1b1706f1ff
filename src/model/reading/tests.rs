use std::path::Path;

use futures_util::{FutureExt, TryStreamExt};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tavernd::api::ConnectionSettings;
use tokio::io::BufReader;

use super::*;
use crate::model::{Connection, Ending, Finish};
use crate::prompt::{Message, Request, Role};

#[derive(Debug)]
struct Read {
    /// The reasoning and the text, as a watcher saw them.
    streamed: [String; 2],
    ending: Box<Ending>,
}

impl Read {
    fn kept(&self) -> [&str; 2] {
        [&self.ending.reasoning, &self.ending.text]
    }
}

fn expected(service: &str, prefill: Option<&str>) -> Expected {
    let (service, url) = (Some(service.to_owned()), Some("http://localhost".to_owned()));
    let connection = Connection::new("a", ConnectionSettings { service, url, ..Default::default() }, None).unwrap();
    let message = |content: &str| Message { role: Role::Assistant, content: content.into(), ..Message::default() };
    let messages = prefill.map(message).into_iter().collect();
    Expected::new(&connection, &Request { messages, prefill: prefill.is_some(), ..Request::default() })
}

/// Reads `body` as it arrives `step` bytes at a time.
fn read(expected: &Expected, body: &[u8], step: usize) -> Result<Read, Failure> {
    let pieces = pieces(BufReader::with_capacity(step, body), ModelProtocol::ChatCompletions, expected, drop);
    let mut streamed = [String::new(), String::new()];
    for piece in pieces.try_collect::<Vec<_>>().now_or_never().unwrap()? {
        match piece {
            Piece::Reasoning(text) => streamed[0] += &text,
            Piece::Text(text) => streamed[1] += &text,
            Piece::End(ending) => return Ok(Read { streamed, ending }),
        }
    }
    panic!("a stream ends with its ending")
}

fn events(choices: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let events = choices.into_iter().map(|choice| format!("data: {}\n\n", json!({ "choices": [choice] })));
    (events.collect::<String>() + "data: [DONE]\n\n").into()
}

/// A stream of one character at a time.
fn spelt(text: &str, finish: &str) -> Vec<u8> {
    events(text.chars().map(|c| json!({ "delta": { "content": c } })).chain([json!({ "finish_reason": finish })]))
}

fn deltas(member: &str, texts: &[&str]) -> Vec<u8> {
    events(texts.iter().map(|text| json!({ "delta": { member: text } })))
}

#[test]
fn cumulative_deltas_are_kept_once_and_true_repeats_whole() {
    let ferry = "The ferry leaves on the ebb.";
    let rules = ["-", "--", "----", &"-".repeat(32), "\nEnd."];
    for (texts, kept) in [
        (&["The", "The ferry", "The ferry", "The ferry leaves", ferry, ferry][..], ferry),
        (&["Yes", "Yes."], "Yes."),
        (&["*", "*好", "*好*"], "*好*"),
        (&["The ferry", " leaves on", " the ebb.", ferry], ferry),
        (&["Ha", "Ha", "Ha!"], "HaHaHa!"),
        (&["Ha", "Ha!", " No."], "HaHa! No."),
        (&["*", "*Yes**"], "**Yes**"),
        (&[ferry, ferry], &ferry.repeat(2)),
        (&rules, &rules.concat()),
    ] {
        let read = read(&expected("custom", None), &deltas("content", texts), 7).unwrap();
        assert_eq!([&*read.streamed[1], read.kept()[1]], [kept; 2], "{texts:?}");
    }
    let thought = ["Tide", "Tide first."].map(|text| json!({ "delta": { "reasoning_content": text } }));
    let said = ["On", "On we go."].map(|text| json!({ "delta": { "content": text } }));
    let body = events(thought.into_iter().chain(said).chain([json!({ "message": { "content": "On we go." } })]));
    assert_eq!(read(&expected("custom", None), &body, 7).unwrap().kept(), ["Tide first.", "On we go."]);
}

#[test]
fn deltas_that_change_their_kind_fail() {
    let grown = ["The", "The ferry", "The ferry leaves", "The ferry leaves on the ebb."];
    for texts in [[&grown[..], &[" Run."]].concat(), [&["Well. "], &grown[..]].concat()] {
        let failure = read(&expected("custom", None), &deltas("content", &texts), 7).unwrap_err();
        assert!(failure.message.contains("do not agree"), "{texts:?}: {failure:?}");
    }
}

#[test]
fn only_a_leading_section_is_reasoning() {
    for (service, written, kept) in [
        ("vllm", "\n<think>\nHm. </th\n</think>\n\nAye. ", ["Hm. </th", "Aye. "]),
        ("vllm", "<think></think>Aye.</think>", ["", "Aye.</think>"]),
        ("vllm", "Hm.\n</think>\n\nAye.", ["Hm.", "Aye."]),
        ("vllm", "Aye.</think>", ["", "Aye.</think>"]),
        ("vllm", "Aye. <think>Hm.</think> No.", ["", "Aye. <think>Hm.</think> No."]),
        ("vllm", "<think>Hm. Aye.", ["", "<think>Hm. Aye."]),
        ("vllm", " <thinking>", ["", " <thinking>"]),
        ("vllm", "<thi", ["", "<thi"]),
        ("custom", "<think>Hm.</think>Aye.", ["", "<think>Hm.</think>Aye."]),
        ("custom", "<thought>Hm.</thought>Aye.", ["Hm.", "Aye."]),
        ("custom", "<|channel>thought\nHm.<channel|>Aye.", ["Hm.", "Aye."]),
    ] {
        assert_eq!(read(&expected(service, None), &spelt(written, "stop"), 64).unwrap().kept(), kept, "{written}");
    }
}

#[test]
fn reasoning_alone_is_no_reply() {
    let apart = |finish| events([json!({ "delta": { "reasoning": "Hm." }, "finish_reason": finish })]);
    for (body, code) in [
        (spelt("<think>Hm.", "length"), "TOKEN_LIMIT"),
        (spelt("<think>Hm.</think>\n", "stop"), "EMPTY_RESPONSE"),
        (apart("length"), "TOKEN_LIMIT"),
        (apart("stop"), "EMPTY_RESPONSE"),
    ] {
        assert_eq!(read(&expected("vllm", None), &body, 64).unwrap_err().kind.code(), code);
    }
}

#[test]
fn a_section_that_was_only_presumed_needs_its_closing_tag() {
    let settings = ConnectionSettings { service: Some("llama-cpp".to_owned()), ..Default::default() };
    let mut connection = Connection::new("a", settings, None).unwrap();
    connection.observed.starts_in_thought = true;
    let presuming = Expected::new(&connection, &Request::default());
    for (written, kept) in [("A plain reply that", ["", "A plain reply that"]), ("Hm.</think>Aye", ["Hm.", "Aye"])] {
        assert_eq!(read(&presuming, &spelt(written, "length"), 64).unwrap().kept(), kept);
    }
    for (expected, written) in [(presuming, "<think>Hm."), (expected("llama-cpp", Some("<think>")), "Hm.")] {
        assert_eq!(read(&expected, &spelt(written, "length"), 64).unwrap_err().kind.code(), "TOKEN_LIMIT");
    }
}

#[test]
fn a_prefill_is_no_part_of_the_reply() {
    let long = "The ferry leaves at ";
    for (service, prefill, written, kept) in [
        ("mistral", "Ha ", "Ha there", ["", "there"]),
        ("mistral", "Ha\n", " Ha, there", ["", ", there"]),
        ("mistral", "Hark", "Ha", ["", "Ha"]),
        ("llama-cpp", "Ha", "Ha!", ["", "Ha!"]),
        ("llama-cpp", &format!("{long}dawn"), &format!("{long}dawn."), ["", "."]),
        ("llama-cpp", &format!("{long}dawn"), " The ferry is", ["", " The ferry is"]),
        ("llama-cpp", "<think>So,", " be brief.</think>Aye.", ["be brief.", "Aye."]),
    ] {
        let read = read(&expected(service, Some(prefill)), &spelt(written, "stop"), 64).unwrap();
        assert_eq!((read.kept(), &read.streamed), (kept, &kept.map(str::to_owned)), "{written}");
    }
}

#[test]
fn nothing_is_heard_twice() {
    let whole = |text| json!({ "message": { "content": text, "reasoning": "Hm." } });
    let delta = |delta| json!({ "delta": delta });
    let both = |new, all| json!({ "delta": { "content": new }, "message": { "content": all, "reasoning": "Hm." } });
    for choices in [
        vec![whole("Rain "), whole("Rain by "), whole("Rain by noon.")],
        vec![whole("Rain "), whole("by "), whole("noon.")],
        vec![both("Rain ", "Rain "), both("by noon.", "Rain by noon.")],
        vec![both("", "Rain by noon.")],
        vec![delta(json!({ "reasoning": "Hm." })), whole("Rain by noon.")],
        vec![delta(json!({ "reasoning": "Hm.", "content": "<thought>Hm.</thought>Rain by noon." }))],
        vec![
            delta(json!({ "reasoning": "Hm." })),
            delta(json!({ "content": "Rain by noon.", "reasoning_details": [{ "text": "Hm." }] })),
        ],
        vec![delta(
            json!({ "content": "Rain by noon.", "reasoning_details": [{ "summary": "Hm." }, { "data": "eA" }] }),
        )],
    ] {
        let read = read(&Expected::default(), &events(choices.clone()), 64).unwrap();
        assert_eq!(read.kept(), ["Hm.", "Rain by noon."], "{choices:?}");
    }
}

#[test]
fn a_stream_that_goes_wrong_fails_with_its_cause() {
    for (wrong, code, words) in [
        ("event: error\ndata: {\"message\":\"Out of memory.\"}", "SERVER", "Out of memory."),
        ("error: {\"code\":400,\"message\":\"Bad grammar.\"}", "INVALID_REQUEST", "Bad grammar."),
        ("data: {\"object\":\"error\",\"message\":\"Engine died.\"}", "SERVER", "Engine died."),
        ("data: {\"detail\":\"Engine died.\"}", "SERVER", "Engine died."),
        ("{\n\"error\": \"Engine died.\"\n}", "SERVER", "Engine died."),
        ("data: {\"choices\":[],\"x_groq\":{\"error\":\"over_capacity\"}}", "SERVER", "over_capacity"),
        ("data: {\"error\":{\"message\":\"Context size has been exceeded.\"}}", "CONTEXT_WINDOW_EXCEEDED", "exceeded"),
        ("data: {\"choices\":[{\"delta\":{\"content\":7}}]}", "BAD_RESPONSE", "content"),
        ("data: {\"choices\":[{\"delta\"", "TRANSPORT", "broke off"),
        ("data: upstream gone", "BAD_RESPONSE", "upstream gone"),
        (r#"data: {"code":500,"message":"upstream crashed"}"#, "SERVER", "upstream crashed"),
        (r#"data: {"choices":[],"base_resp":{"status_code":1027,"status_msg":"unfit"}}"#, "SERVER", "unfit"),
        (r#"data: {"message":"upstream crashed"}"#, "BAD_RESPONSE", "upstream crashed"),
        (r#"data: {"response":" a loaf"}"#, "BAD_RESPONSE", "a loaf"),
        ("upstream connect error. reset reason: overflow", "TRANSPORT", "upstream connect error"),
        (r#"data: {"choices":[{"text":" a loaf"}]}"#, "BAD_RESPONSE", "Text Completions"),
        (r#"data: {"choices":[{"delta":{},"text":" a loaf"}]}"#, "BAD_RESPONSE", "a loaf"),
        (r#"data: {"choices":[{"message":{"content":" a loaf"}}]}"#, "BAD_RESPONSE", "do not agree"),
        (r#"data: {"choices":[{"finish_reason":"timeout"}]}"#, "SERVER", "timeout"),
        (r#"data: {"choices":[{"finish_reason":"OTHER"}]}"#, "SERVER", "OTHER"),
        (r#"data: {"choices":[{"finish_reason":"preempted"}]}"#, "BAD_RESPONSE", "preempted"),
    ] {
        let body =
            format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"Half\"}}}}]}}\n\n{wrong}\n\ndata: [DONE]\n\n");
        let failure = read(&Expected::default(), body.as_bytes(), 64).unwrap_err();
        assert!(failure.kind.code() == code && failure.message.contains(words), "{wrong}: {failure:?}");
    }
    for end in ["", "data: [DONE]"] {
        let body = format!("data: {{\"candidates\":[]}}\n\n{end}");
        assert_eq!(read(&Expected::default(), body.as_bytes(), 64).unwrap_err().kind.code(), "BAD_RESPONSE");
    }
}

#[test]
fn deltas_and_messages_make_one_reply() {
    let [delta, whole] = ["delta", "message"].map(|name| move |text: &str| json!({ name: { "content": text } }));
    for choices in [
        vec![delta("The"), whole("The door opens.")],
        vec![delta("The "), whole("\nThe door opens.")],
        vec![whole("The"), delta("The"), delta(" door opens.")],
        vec![whole("The door"), delta("The"), delta(" door opens.")],
        vec![whole("The"), delta(" door"), delta(" opens.")],
        vec![delta("The"), whole("The door"), delta(" door"), delta(" opens.")],
        vec![delta("<thought>Hm.</thought>The door opens."), whole("The door opens.\n")],
        vec![json!({ "delta": { "content": "The door opens." }, "text": "The door opens." })],
    ] {
        let read = read(&Expected::default(), &events(choices.clone()), 64).unwrap();
        assert_eq!([&read.ending.text, &read.streamed[1]], ["The door opens."; 2], "{choices:?}");
    }
    for choices in
        [[whole("The door"), delta("The"), delta(" gate")], [whole("The"), whole("The door"), whole("A gate")]]
    {
        assert!(read(&Expected::default(), &events(choices), 64).unwrap_err().message.contains("do not agree"));
    }
}

#[test]
fn only_a_finish_that_can_be_believed_excuses_a_break() {
    let said = |text: &str, finish: &str| {
        format!("data: {}\n\n", json!({ "choices": [{ "delta": { "content": text }, "finish_reason": finish }] }))
    };
    let torn = r#"data: {"choices":[{"delta":{"content":" ope"#;
    let fillers = "data: {}\n\ndata: {\"type\":\"ping\"}\n\nevent: ping\ndata: {\"at\":7}\n\n";
    for (body, outcome) in [
        (said("The", "stop") + &said(" door", "stop") + torn, Err("TRANSPORT")),
        (said("The", "stop") + &said(" door", "stop"), Err("TRANSPORT")),
        (said("The", "stop") + torn, Err("TRANSPORT")),
        (said("The", "stop") + &said(" door", "stop") + "data: [DONE]", Ok("The door")),
        (said("The", "") + fillers + &said(" door", "eos_token"), Ok("The door")),
        (said("The door", "") + &said("", "stop") + "data: {\"cost\":1}\n\ndata: {\"usage\":{", Ok("The door")),
    ] {
        let read = read(&Expected::default(), body.as_bytes(), 64);
        assert_eq!(read.as_ref().map(|read| read.kept()[1]).map_err(|failure| failure.kind.code()), outcome, "{body}");
    }
}

/// How a server might send `written`, cut after any of its bytes.
fn served(written: &str, cuts: &[Index], lead: &str, gap: &str, counts: bool) -> Vec<u8> {
    let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(written.len())).chain([0, written.len()]).collect();
    cuts.sort();
    let mut body = Vec::new();
    for (index, cut) in cuts.windows(2).enumerate() {
        body.extend(
            format!(r#"{lead}{{"choices":[{{"index":{},"delta":{{"content":""#, index * usize::from(counts)).bytes(),
        );
        for byte in &written.as_bytes()[cut[0]..cut[1]] {
            match byte {
                b'"' | b'\\' | ..0x20 => body.extend(format!("\\u{byte:04x}").bytes()),
                _ => body.push(*byte),
            }
        }
        body.extend(format!(r#""}}}}]}}{gap}"#).bytes());
    }
    [body, format!("{lead}[DONE]").into()].concat()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_reply_survives_any_split_of_its_text_and_of_its_bytes(
        thought in "(Hm|[ \n<é🔥\"]|</thin){0,12}",
        text in "[A-Z](\\PC|\n|</think>){0,20}",
        cuts in prop::collection::vec(any::<Index>(), 0..30),
        (lead, gap, counts) in ("data: ?", "\n\n|\r\n\r\n|\n|\r|\n\ndata: : ping\n\n|\n: ping\n|\n\nevent: ping\ndata: 2026-01-02 03:04\n\n|\nevent: ping\ndata: 7\n|\ndata: null\n", any::<bool>()),
        step in 1..80usize,
    ) {
        let body = served(&format!(" <think>{thought}</think>\n{text}"), &cuts, &lead, &gap, counts);
        let read = read(&expected("vllm", None), &body, step).unwrap();
        prop_assert_eq!(read.kept(), [thought.trim(), &text]);
        prop_assert_eq!(&read.streamed, &read.kept());
    }

    #[test]
    fn any_mix_of_tags_reads_the_same_in_any_split(
        written in "(</?think>|</?thought>|<th|[ \na門]){1,8}",
        prefill in prop::option::of("<think>|a門 "),
        cuts in prop::collection::vec(any::<Index>(), 0..30),
    ) {
        let expected = expected(if prefill.as_deref() == Some("a門 ") { "mistral" } else { "vllm" }, prefill.as_deref());
        let outcome = |cuts| {
            let read = read(&expected, &served(&written, cuts, "data: ", "\n\n", false), 64);
            read.map(|read| (read.kept().map(str::to_owned), read.streamed)).map_err(|failure| failure.kind)
        };
        prop_assert_eq!(outcome(&cuts), outcome(&[]));
    }

    #[test]
    fn a_stream_that_is_cut_gives_the_whole_reply_or_a_failure(cut in any::<Index>(), step in 1..80usize) {
        let body = spelt("Aye 🔥", "length");
        match read(&Expected::default(), &body[..cut.index(body.len())], step) {
            Ok(read) => prop_assert_eq!((read.kept(), read.ending.finish), (["", "Aye 🔥"], Finish::Length)),
            Err(failure) => prop_assert!(["TRANSPORT", "BAD_RESPONSE"].contains(&failure.kind.code())),
        }
    }
}

#[test]
fn the_recorded_streams_read_the_same_in_steps_of_any_size() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/streams");
    let cases: Value = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    for case in cases["inputs"].as_array().unwrap() {
        let body = std::fs::read(folder.join(case["file"].as_str().unwrap())).unwrap();
        let whole = read(&Expected::default(), &body, body.len()).unwrap();
        for step in 1..body.len() {
            assert_eq!(read(&Expected::default(), &body, step).unwrap().streamed, whole.kept(), "{}", case["file"]);
        }
    }
}
