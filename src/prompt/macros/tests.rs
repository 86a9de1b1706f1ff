use proptest::prelude::*;

use super::*;
use crate::prompt::tests::{Story, seeded};

fn resolve_in(story: &Story, text: &str) -> String {
    story.with(|chat| Macros::new(chat, Trigger::Normal).resolve(text).into_owned())
}

fn resolve(text: &str) -> String {
    resolve_in(&Story::new(), text)
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(resolve(text), *expected, "{text}");
    }
}

#[test]
fn a_macro_with_the_wrong_number_of_arguments_stays_as_written() {
    check(&[
        ("{{char::{{user}}}}", "{{char::Tomas}}"),
        ("{{setvar::a}} {{getvar}}", "{{setvar::a}} {{getvar}}"),
        ("{{if 1}}open", "{{if 1}}open"),
        ("{{setvar}}{{user}}{{/setvar}}", "{{setvar}}Tomas{{/setvar}}"),
        ("{{/if}}{{else}}", "{{/if}}{{else}}"),
    ]);
}

#[test]
fn arguments_end_at_their_own_separators() {
    check(&[
        ("{{setvar::a::{{odd::b}} {{名字}}}}{{.a}}", "{{odd::b}} {{名字}}"),
        ("{{setvar::a::{{if 1}}b::c{{/if}}}}{{.a}}", "b::c"),
        ("{{setvar::a:: {{space}}b }}[{{.a}}]", "[ b]"),
        ("{{setvar::a}}{{setvar::b::1}}x{{/setvar}}{{.a}}{{.b}}", "x1"),
        (r"{{random:a\,b}}", "a,b"),
    ]);
}

#[test]
fn numbers_are_read_as_javascript_reads_them() {
    let read = |value: &str| resolve(&format!("{{{{.n = {value}}}}}{{{{.n}}}}"));
    let cases = [("0x1F", "31"), (".5", "0.5"), ("-0", "0"), ("1e21", "1e+21"), ("+Infinity", "Infinity")];
    cases.into_iter().for_each(|(value, expected)| assert_eq!(read(value), expected));
    ["inf", "nan", "1_000", "0x", "1e", "-0x1"].into_iter().for_each(|text| assert_eq!(read(text), text));
}

#[test]
fn a_fallback_that_is_not_needed_has_no_side_effects() {
    check(&[("{{.a = 1}}{{.a ?? {{.b++}}}}{{.a || {{.b++}}}}[{{.b}}]", "11[]")]);
}

#[test]
fn a_variable_can_hold_an_object_or_an_array() {
    check(&[
        ("{{setvarkey::o::k::v}}{{getvarkey::o::k}}[{{getvarkey::o::x}}]{{.o}}", r#"v[]{"k":"v"}"#),
        ("{{setglobalvarkey::l::0::a}}{{addglobalvar::l::b}}{{getglobalvarkey::l::1}}{{$l}}", r#"b["a","b"]"#),
    ]);
}

#[test]
fn time_comes_from_the_clock_that_is_passed_in() {
    check(&[
        ("{{time}}|{{time::UTC+9}}|{{date}}|{{weekday}}", "3:04 PM|12:04 AM|March 3, 2026|Tuesday"),
        ("{{isodate}} {{isotime}}", "2026-03-03 15:04"),
        ("{{datetimeformat Do MMM YY [at] h:mm:ss a, 年 Z X}}", "3rd Mar 26 at 3:04:05 pm, 年 +00:00 1772550245"),
        ("{{timeDiff::2026-01-01 12:00::2026-01-01 15:00}}", "3 hours ago"),
        ("{{timeDiff::2027-01-01::2026-01-01T00:00Z}}", "in a year"),
        ("{{idle_duration}}", "just now"),
    ]);
}

#[test]
fn pick_keeps_its_choice_for_the_chat_and_random_does_not() {
    let mut story = Story::new();
    let mut outcomes = |text: &str| {
        let results = (0..64).map(|seed| {
            story.turn_seed = seed;
            resolve_in(&story, text)
        });
        results.collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>()
    };
    assert_eq!(outcomes("{{pick::a::b::c}}").len(), 1);
    assert_eq!(outcomes("{{random: a, b, c}}"), ["a", "b", "c"]);
    assert_eq!(outcomes("{{roll 2d2-1}}"), ["1", "2", "3"]);
    assert_eq!(outcomes("{{roll:0}}{{roll:99999d6}}{{roll:x}}"), [""]);
}

#[test]
fn a_text_past_a_limit_stays_as_written_and_changes_nothing() {
    let texts = [
        format!("{}a{}", "{{reverse::".repeat(10_000), "}}".repeat(10_000)),
        format!("{}a{}", "{{if 1}}".repeat(10_000), "{{/if}}".repeat(10_000)),
        format!("{{{{.a = x}}}}{}", "{{.a += {{.a}}}}".repeat(64)),
        "{{space::99999999999}}".into(),
        "{{noop}}".repeat(MAX_MARKS),
    ];
    for text in texts.map(|text| format!("{{{{.set = 1}}}}{text}")) {
        Story::new().with(|chat| {
            let mut macros = Macros::new(chat, Trigger::Normal);
            assert!(macros.resolve(&text) == text);
            assert!(macros.variables.chat.is_empty());
            assert_eq!(macros.diagnostics.into_vec()[0].kind, DiagnosticKind::MacroLimit);
        });
    }
}

#[test]
fn braces_that_never_close_are_no_nesting() {
    let strays = "{{ a ".repeat(10_000);
    assert!(resolve(&format!("{strays}{{{{user}}}}")) == format!("{strays}Tomas"));
}

/// Texts made of these pieces, in any order.
fn soup(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

const PIECES: &[&str] = &[
    "{{",
    "}}",
    "{{",
    "}}",
    "{",
    "}",
    "::",
    ":",
    " ",
    "\n",
    "\u{3000}",
    "/",
    "#",
    "!",
    ".",
    "$",
    "=",
    "++",
    "||",
    "\\",
    "if",
    "else",
    "trim",
    "//",
    "char",
    "setvar",
    "reverse",
    "random",
    "a",
    "1",
    "潮",
    "🌊",
    "<user>",
    "{{if a}}",
    "{{/if}}",
    "{{datetimeformat ",
    "[",
];

fn written(nodes: &[Node]) -> String {
    let pieces = nodes.iter().map(|node| match node {
        Node::Text(text) => (*text).to_owned(),
        Node::Separator => "::".to_owned(),
        Node::Tag(tag) => format!("{}{}}}}}", tag.opening, written(&tag.rest)),
    });
    pieces.collect()
}

/// A well-formed text, and what it must come to.
fn program() -> impl Strategy<Value = (String, String)> {
    let leaf = prop_oneof![
        "[x-z潮]{1,3}".prop_map(|text| (text.clone(), text)),
        prop::sample::select(vec!["{{char}}", "{{ CHAR }}", "<bot>"]).prop_map(|text| (text.into(), "Mira".into())),
    ];
    leaf.prop_recursive(5, 32, 2, |inner| {
        (inner.clone(), inner, 0..8).prop_map(|((a, value_a), (b, value_b), form)| match form {
            0 => (format!("{a}{b}"), value_a + &value_b),
            1 => (format!("{{{{reverse:: {a} }}}}"), value_a.chars().rev().collect()),
            2 => (format!("{{{{reverse}}}}\n {a}\n{{{{/reverse}}}}"), value_a.chars().rev().collect()),
            3 => (format!("{{{{if 1}}}}{a}{{{{else}}}}{b}{{{{/if}}}}"), value_a),
            4 => (format!("{{{{if !1}}}}{a}{{{{else}}}}{b}{{{{/if}}}}"), value_b),
            5 => (format!("{{{{setvar::v::{a}}}}}{{{{.v}}}}"), value_a),
            6 => (format!("{{{{// {a}}}}}{b}"), value_b),
            _ => (format!("{{{{odd::{a}::{b}}}}}"), format!("{{{{odd::{value_a}::{value_b}}}}}")),
        })
    })
}

proptest! {
    #![proptest_config(seeded(1024))]

    #[test]
    fn parsing_loses_nothing(text in soup(PIECES)) {
        prop_assert_eq!(written(&parse::parse(&text).unwrap()), text);
    }

    #[test]
    fn any_text_resolves_and_a_dry_pass_gives_the_same_without_its_side_effects(text in soup(PIECES)) {
        let story = Story::new();
        let (peeked, variables) = story.with(|chat| {
            let mut macros = Macros::new(chat, Trigger::Normal);
            (macros.peek(&text).into_owned(), macros.variables.chat)
        });
        prop_assert_eq!((peeked, variables.len()), (resolve_in(&story, &text), 0));
    }

    #[test]
    fn text_without_a_known_macro_is_left_alone(text in soup(&["{{", "}}", "{", "}", "::", " ", "#", "odd", "潮"])) {
        prop_assert_eq!(resolve(&text), text);
    }

    #[test]
    fn well_formed_macros_come_to_their_value((text, value) in program()) {
        prop_assert_eq!(resolve(&text), value);
    }
}
