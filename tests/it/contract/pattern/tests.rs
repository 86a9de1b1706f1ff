use serde_json::{Value, json};

use super::Variables;

const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn variables() -> Variables {
    let mut variables = Variables::default();
    variables.set("n", json!(3));
    variables.set("s", json!("abc"));
    variables
}

#[test]
fn every_pattern_tells_a_match_from_its_near_misses() {
    // A pattern, a value that matches it, and then values that do not.
    let rows = json!([
        [1, 1.0, 2, true, "1"],
        [18446744073709551615u64, 18446744073709551615u64, 18446744073709551614u64, 18446744073709551615.0],
        [null, null, false, 0, ""],
        ["<b>", "<b>", "b"],
        ["${n}", 3, "3"],
        ["n=${n} ${s}", "n=3 abc", "n=${n} ${s}"],
        ["<string>", "", null, 1],
        ["<int>", -4, 1.5, 1.0, true],
        ["<number>", 1.5, "1.5"],
        ["<bool>", false, 0],
        ["<array>", [], {}],
        ["<object>", {}, [], null],
        ["<time>", "2024-05-06T07:08:09.010Z", "2024-05-06T07:08:09Z", "2024-05-06T07:08:09.010+00:00"],
        ["<sha256>", SHA256_OF_ABC, SHA256_OF_ABC.to_uppercase(), "ba78"],
        ["<id>", "a.b:c-1", "", "-a", "a/b", "a".repeat(201)],
        [{ "a": "<any>" }, { "a": null }, {}, []],
        [{ "a": "<absent>" }, { "b": 1 }, { "a": null }, null],
        [{ "a": null }, { "a": null, "b": 1 }, {}],
        [{ "$exact": true, "a": 1 }, { "a": 1 }, { "a": 1, "b": null }, {}],
        [[1, { "a": 2 }], [1, { "a": 2, "b": 3 }], [1], [{ "a": 2 }, 1], [1, { "a": 2 }, 3], "x"],
        [{ "$eq": { "a": "<int>" } }, { "a": "<int>" }, { "a": 1 }, { "a": "<int>", "b": 1 }],
        [{ "$gt": "${n}" }, 4, 3, "4"],
        [{ "$re": "^a.c" }, "abcd", "xabc", 1],
        [{ "$not": "${s}" }, "abd", "abc"],
        [{ "$all": ["<int>", { "$gt": 1 }] }, 2, 1, 2.5],
        [{ "$oneOf": [1, "<string>"] }, "x", 2],
        [{ "$json": { "a": 1 } }, "{\"a\":1}", "{\"a\":2}", "{", { "a": 1 }],
        [{ "$contains": "${s}" }, "xabcx", "ab", null],
        [{ "$contains": { "a": 1 } }, [0, { "a": 1 }], [], [{ "a": 2 }]],
        [{ "$where": "<int>", "$items": [1, 2] }, [1, "x", 2], [1, 2, 3], [2, 1], 1],
        [{ "$stringify": { "b": "${n}", "a": [] } }, "{\"b\":3,\"a\":[]}", "{\"a\":[],\"b\":3}"],
        [{ "$repeat": ["ab", 2] }, "abab", "ab"],
        [{ "$repeat": [[1, 2], 2] }, [1, 2, 1, 2], [[1, 2], [1, 2]]],
        [{ "$sha256": "${s}" }, SHA256_OF_ABC, "abc"],
    ]);
    for row in serde_json::from_value::<Vec<Vec<Value>>>(rows).unwrap() {
        let [pattern, hit, misses @ ..] = &row[..] else { panic!("a short row") };
        assert_eq!(variables().differences("$", pattern, hit), [""; 0]);
        for miss in misses {
            assert!(!variables().differences("$", pattern, miss).is_empty(), "{pattern} matched {miss}");
        }
    }
}

#[test]
fn a_capture_is_a_variable_for_what_follows() {
    let pattern = json!(["<int @first>", "${first}"]);
    assert!(variables().differences("$", &pattern, &json!([7, 7])).is_empty());
    assert_eq!(variables().differences("$", &pattern, &json!([7, 8])), ["$[1]: expected 7, found 8"]);
}

#[test]
fn every_difference_is_reported_with_its_path() {
    let pattern = json!({ "$exact": true, "a": [{ "b": 1 }], "c": "<bool>" });
    assert_eq!(
        variables().differences("body", &pattern, &json!({ "a": [{ "b": 2 }], "d": 0 })),
        [
            "body.a[0].b: expected 1, found 2",
            "body.c: expected \"<bool>\", found nothing",
            "body.d: expected \"<absent>\", found 0",
        ]
    );
}

#[test]
#[should_panic(expected = "the variable typo is not defined")]
fn an_undefined_variable_cannot_pass_under_a_negation() {
    variables().differences("$", &json!({ "$not": "${typo}" }), &json!(1));
}

#[test]
#[should_panic(expected = "$regex is not an operator")]
fn an_unknown_operator_cannot_pass_under_a_negation() {
    variables().differences("$", &json!({ "$not": { "$regex": "a" } }), &json!("a"));
}
