use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::*;

static SPARE: LazyLock<Spare> = LazyLock::new(Spare::default);
const NOW: i64 = 1_936_000_000_000;

fn call<T: serde::de::DeserializeOwned>(
    sandbox: &mut Sandbox,
    to: (&'static str, &'static str),
    input: Value,
) -> Result<T, Fault> {
    sandbox.call(to, &input, &mut |_| Err("no chat".into()))
}

fn render_in(mut sandbox: Sandbox, source: &str) -> Result<String, Fault> {
    let scopes = json!({ "global": {}, "initial": [], "local": {}, "message": "{}" });
    call::<Value>(&mut sandbox, ("templates/index.js", "open"), scopes)?;
    let template = Template::compile(source).unwrap();
    let output: Vec<Output> = call(&mut sandbox, ("templates/index.js", "render"), template.code.as_str().into())?;
    let text = |chunk| match chunk {
        Chunk::Copied(range) => &source[range],
        Chunk::Printed(_, text) => text,
    };
    Ok(template.chunks(&output).map(text).collect())
}

fn render(source: &str) -> Result<String, Fault> {
    render_in(Sandbox::new(&SPARE, NOW, 1, None), source)
}

/// The state after a message, and why each command that failed did.
fn update(start: &str, schema: Option<&str>, text: &str) -> (Value, Vec<String>) {
    let mut sandbox = Sandbox::new(&SPARE, NOW, 1, None);
    let schema = schema.map(|it| {
        format!("import {{ registerMvuSchema }} from 'https://x.invalid/mvu_zod.js'; registerMvuSchema({it})")
    });
    let schemas = Vec::from_iter(schema.map(|code| json!(["schema", code])));
    let input = json!({ "schemas": schemas, "text": text, "global": [], "own": [[["start", start]]] });
    let started: Value = call(&mut sandbox, ("mvu/start.js", "start"), input).unwrap();
    assert_eq!(started["problems"], json!([]));
    let problems = started["changes"].as_array().unwrap().iter().filter_map(|change| change["problem"].as_str());
    (started["writes"][0][1].clone(), problems.map(String::from).collect())
}

#[test]
fn the_sandbox_has_no_way_out() {
    let names = "require process fetch XMLHttpRequest std os host performance setTimeout WeakRef".split(' ');
    let kinds: String = names.map(|name| format!("<%= typeof {name} !== 'undefined' ? '{name}' : '' %>")).collect();
    assert_eq!(render(&kinds).unwrap(), "");
    for address in ["fs", "/etc/hostname", "https://example.invalid/a.js", "../../Cargo.toml"] {
        let fault = render(&format!("<% await import('{address}') %>")).unwrap_err();
        assert!(fault.to_string().contains("nothing is fetched"), "{fault}");
    }
}

#[test]
fn nothing_passes_from_one_sandbox_to_the_next() {
    for _ in 0..3 {
        assert_eq!(
            render("<%= typeof leak %> <%= [].leak %><% leak = Array.prototype.leak = 1 %>").unwrap(),
            "undefined "
        );
    }
}

#[test]
fn the_clock_stands_still_and_the_dice_follow_the_seed() {
    assert_eq!(render("<%= Date.now() %> <%= +new Date() %> <%= +new Date(5) %>").unwrap(), format!("{NOW} {NOW} 5"));
    let roll =
        |seed| render_in(Sandbox::new(&SPARE, NOW, seed, None), "<%= Math.random() %> <%= _.random(1e9) %>").unwrap();
    assert_eq!(roll(1), roll(1));
    assert_ne!(roll(1), roll(2));
}

#[test]
fn each_limit_ends_a_template() {
    let fault = |source| render(source).unwrap_err();
    assert!(matches!(fault("<% try { for (;;); } catch {} %>"), Fault::Deadline { .. }));
    assert!(matches!(fault("<% const all = []; for (;;) all.push(new ArrayBuffer(1 << 26)) %>"), Fault::Memory { .. }));
    assert!(fault("<% (function again() { again() })() %>").to_string().contains("stack"));
    assert!(fault("<% await new Promise(() => {}) %>").to_string().contains("never comes"));
    let cancelled = CancellationToken::new();
    cancelled.cancel();
    assert!(matches!(
        render_in(Sandbox::new(&SPARE, NOW, 1, Some(&cancelled)), "<% for (;;); %>"),
        Err(Fault::Cancelled)
    ));
}

#[test]
fn numbers_are_grouped_and_values_cloned_as_in_a_browser() {
    let numbers = "<%= [-1234567.8912, 100, 0.5].map(it => it.toLocaleString()).join(' ') %>";
    assert_eq!(render(numbers).unwrap(), "-1,234,567.891 100 0.5");
    assert_eq!(render("<%= (1e3).toLocaleString('zh-CN', { minimumFractionDigits: 2 }) %>").unwrap(), "1,000.00");
    assert_eq!(render("<% const a = [[1]]; structuredClone(a)[0].pop() %><%= a %>").unwrap(), "1");
}

#[test]
fn half_a_character_is_replaced() {
    assert_eq!(render(r"<%= '😀'[0] %>|<%= '\\ud800' %>").unwrap(), "\u{fffd}|\\ud800");
}

#[test]
fn sealed_text_is_only_ever_a_string() {
    let guest = "'); print('ran'); ('<%= 1 %>`${2}`\\";
    let source = format!("{0}|<% const said = '{0}' %><%= said %>", seal::seal(guest));
    assert_eq!(seal::unseal(&render(&source).unwrap()), format!("{guest}|{guest}"));
}

#[test]
fn a_value_is_read_as_the_first_kind_that_it_can_be() {
    for (written, value) in [
        (r#""a\nb""#, json!("a\nb")),
        (r"'it\'s'", json!("it's")),
        ("'7'", json!("7")),
        ("`灯, 塔`", json!("灯, 塔")),
        ("{a: [1, 'x'], b: {},}", json!({ "a": [1, "x"], "b": {} })),
        ("2 ^ 3 ^ 2 - -1 + 10 % 4", json!(515)),
        ("Math.max(1, 0.1 + 0.2) / 4", json!(0.25)),
        ("2031-05-01T06:00:00Z", json!("2031-05-01T06:00:00.000Z")),
        ("lit", json!("lit")),
        ("门口", json!("门口")),
        ("undefined", Value::Null),
    ] {
        assert_eq!(
            update("x: none", None, &format!("_.set('x', {written});")),
            (json!({ "x": value }), vec![]),
            "{written}"
        );
    }
}

#[test]
fn json_is_repaired() {
    let wanted = json!({ "a": [1, 2], "b": "say \"hi\" now", "c": null });
    for start in [
        "{\"a\": [1, 2], \"b\": \"say \"hi\" now\", \"c\": None}",
        "```json\n// note\n{a: [1\n2,], “b”: 'say \"hi\" now' \"c\": null\n```",
    ] {
        assert_eq!(update(start, None, "").0, wanted, "{start}");
    }
}

#[test]
fn a_command_that_fails_is_skipped_and_says_why() {
    let text = "_.set('n', 'many'); _.set('__proto__.x', 1); _.insert('n', 1); _.set('list[5]', 1); \
                <JSONPatch>[{op: 'test'}]</JSONPatch> _.add('n', 1);";
    let (state, problems) = update("n: 1\nlist: [1]", None, text);
    assert_eq!((state, problems.len()), (json!({ "n": 2, "list": [1] }), 5), "{problems:?}");
}

#[test]
fn an_apostrophe_does_not_swallow_the_commands_after_it() {
    let text =
        "_.set('a', 'Tom's hat');//it's new\n_.add('n', 1);\n_.set('b', Ann's inn); _.set('c', 'the boys' den');";
    let wanted = json!({ "a": "Tom's hat", "b": "Ann's inn", "c": "the boys' den", "n": 2 });
    assert_eq!(update("{a: x, b: x, c: x, n: 1}", None, text), (wanted, vec![]));
    assert_eq!(update("{a: x, n: 1}", None, "_.set('a', 'open);\n_.add('n', 1);").0["n"], 2);
}

#[test]
fn a_code_fence_may_have_windows_line_ends() {
    let text = "<JSONPatch>\r\n```json\r\n[{\"op\": \"delta\", \"path\": \"/n\", \"value\": 1}]\r\n```\r\n</JSONPatch>";
    assert_eq!(update("```yaml\r\nn: 1\r\n```\r\n", None, text), (json!({ "n": 2 }), vec![]));
}

#[test]
fn a_patch_without_its_brackets_runs_whole() {
    let text = "<JSONPatch>\n{op: 'delta', path: '/n', value: 1},\n{op: 'delta', path: '/n', value: 5}\n</JSONPatch>";
    assert_eq!(update("n: 1", None, text), (json!({ "n": 7 }), vec![]));
}

#[test]
fn markers_open_shapes() {
    let start = "$meta: { strictSet: true }\npair: [1, note]\nbag: [[$__META_EXTENSIBLE__$], things]\n\
                 map: { $meta: { recursiveExtensible: true }, list: [], shut: { $meta: { extensible: false } } }";
    let text = "_.set('pair', [2, 'new']); _.insert('bag[0]', 'rope'); _.insert('map.list', 1); \
                _.insert('map.shut', 'a', 1); _.insert('map', 'camp', { $meta: { required: ['fire'] }, fire: 1 }); \
                _.remove('map.camp.fire');";
    let (state, problems) = update(start, None, text);
    let map = json!({ "list": [1], "shut": {}, "camp": { "fire": 1 } });
    assert_eq!((state, problems.len()), (json!({ "pair": [2, "new"], "bag": [["rope"], "things"], "map": map }), 2));
}

#[test]
fn under_a_schema_a_command_may_make_its_place() {
    let schema = "z.object({ list: z.array(z.string()).optional(), map: z.record(z.string(), z.any()).optional() })";
    let text = "_.insert('list', 'a'); _.insert('map', { k: 1 }); _.set('stat_data.new.deep', 1); _.set('_kept', 2);";
    let (state, problems) = update("_kept: 1", Some(schema), text);
    assert_eq!(state, json!({ "_kept": 1, "list": ["a"], "map": { "k": 1 }, "new": { "deep": 1 } }));
    assert_eq!(problems, ["a name that starts with _ is read-only"]);
}

#[test]
fn a_helper_macro_takes_a_lodash_path() {
    let found: Vec<_> = helper::macros(
        r#"a::b {{get_chat_variable::灯.b[0]["x.y"]}} {{get_no_variable::a}} {{Format_chat_variable::}}"#,
    )
    .collect();
    assert_eq!(found.iter().map(|it| it.path.join("/")).collect::<Vec<_>>(), ["灯/b/0/x.y", ""]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(18), cases: 3000, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_written_as_yaml_that_reads_back(text in "([a灯 :#'\"\\\\\n\t-]|word |null|1){0,60}", name in "[a 灯:#-]{0,4}") {
        let value = json!({ "list": [{ name: text }], "text": text });
        prop_assert_eq!(parse_yaml(&yaml::write(&value)), Ok(value.clone()), "{}", yaml::write(&value));
    }

    #[test]
    fn no_text_upsets_the_readers(text in "(<%|%>|[-_=#% 灯\n\\[\\].'\"]|\\{\\{get_chat_variable::|\\}\\}){0,24}") {
        if let Ok(template) = Template::compile(&text) {
            prop_assert!(template.texts().concat().len() <= text.len());
        }
        prop_assert!(helper::macros(&text).all(|found| text[found.range].ends_with("}}")));
    }
}
