use super::*;

fn script(find: &str, replacement: &str, more: Value) -> Value {
    let mut script = json!({
        "scriptName": find, "findRegex": find, "replaceString": replacement, "placement": [1, 2], "promptOnly": true,
    });
    script.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    script
}

fn story(scripts: &[Value]) -> Story {
    Story::new().card(json!({ "extensions": { "regex_scripts": scripts } }))
}

#[test]
fn a_group_that_does_not_exist_is_empty() {
    let story = story(&[script("/(b)/", "[$1|$2|$3|$<toString>]", json!({}))]);
    assert_eq!(sent(&story.ask("abc")), ["user: a[b|||]c"]);
}

#[test]
fn a_match_may_split_a_surrogate_pair() {
    assert_eq!(sent(&story(&[script("/(.)$/", "$1!", json!({}))]).ask("tide 🌊")), ["user: tide 🌊!"]);
    assert_eq!(sent(&story(&[script("/.$/", "", json!({}))]).ask("🌊")), ["user: \u{fffd}"]);
}

#[test]
fn a_script_that_misses_its_deadline_is_skipped_for_the_turn_and_the_others_go_on() {
    let mut story = story(&[script("/^(a+)+$/", "", json!({})), script("/b/", "c", json!({}))]);
    story.log = vec![(Role::User, "aaa".into())];
    let hard = "a".repeat(60);
    let assembly = story.ask(&format!("{hard}b"));
    assert_eq!(sent(&assembly), ["user: aaa".to_owned(), format!("user: {hard}c")]);
    assert_eq!(warnings(&assembly), [DiagnosticKind::ScriptSkipped]);
    assert_eq!(assembly.diagnostics[0].resource_id.as_deref(), Some("card"));

    // Nothing of that turn is remembered as if the script had run.
    assert_eq!(sent(&story.ask("b")), ["user: c"]);
}

#[test]
fn a_script_cannot_grow_a_text_without_bound() {
    let grow = script("/[^]+/", &"$0".repeat(300), json!({}));
    let story = story(&[grow.clone(), grow.clone(), grow]).preset(json!({ "openai_max_context": 1_000_000 }));
    let assembly = story.ask("a");
    assert_eq!(assembly.request.messages[0].content.len(), 300 * 300);
    assert_eq!(warnings(&assembly), [DiagnosticKind::ScriptSkipped]);
}

#[test]
fn an_invalid_pattern_is_reported_on_every_turn() {
    let story = story(&[script("/(open/", "", json!({}))]);
    for _ in 0..2 {
        assert_eq!(warnings(&story.ask("Hi.")), [DiagnosticKind::ScriptInvalid]);
    }
}

#[test]
fn the_memo_follows_every_input_of_a_script() {
    let mut story = story(&[script("/x/", "{{user}}", json!({})), script("/y/", "{{.v}}", json!({ "minDepth": 1 }))]);
    story.state.variables.insert("v".into(), "1".into());
    story.log = vec![(Role::User, "x".into()), (Role::User, "y".into())];
    assert_eq!(sent(&story.ask("y")), ["user: Tomas", "user: 1", "user: y"]);

    story.setup.persona.as_mut().unwrap().name = "Odo".into();
    story.state.variables.insert("v".into(), "2".into());
    assert_eq!(sent(&story.ask("y")), ["user: Odo", "user: 2", "user: y"]);

    let edited = story.card(json!({ "extensions": { "regex_scripts": [script("/x/", "z", json!({}))] } }));
    for _ in 0..2 {
        let assembly = edited.ask("y");
        assert_eq!(sent(&assembly), ["user: z", "user: y", "user: y"]);
        assert_eq!(assembly.scripts_applied, ["/x/"]);
    }
}

#[test]
fn a_prompt_script_that_sets_a_variable_sees_the_chat_oldest_first_and_before_the_prompts() {
    let mut story = story(&[script(r"/\[(\w+)\]/", "{{addvar::seen::$1}}", json!({}))]).main("{{.seen}}");
    story.log = vec![(Role::User, "[a]".into()), (Role::Assistant, "[b]".into())];
    assert_eq!(sent(&story.ask("[c]")), ["system: abc"]);
}

#[test]
fn messages_that_trimming_drops_never_reach_a_script() {
    let mut story = story(&[script("/^(a+)+$/", "", json!({}))]).preset(json!({ "openai_max_context": 403 }));
    story.log = vec![(Role::User, format!("{}b", "a".repeat(60))), (Role::Assistant, "word ".repeat(200))];
    let assembly = story.ask("Hi.");
    assert_eq!((warnings(&assembly), assembly.trimmed.messages), (vec![], 2));
}

#[test]
fn the_presets_switch_turns_off_imported_scripts_but_not_global_ones() {
    let switch = json!({ "extensions": { "dsh-preset-enhance": { "promptRegex": { "enabled": false } } } });
    let mut story = story(&[script("/a/", "card", json!({}))]).preset(switch);
    let global = formats::Json::from(&script("/b/", "global", json!({})));
    story.setup.scripts = [Script::new(&formats::regex_script::read(global.value()), false)].into();
    assert_eq!(sent(&story.ask("a b")), ["user: a global"]);
}

#[test]
fn display_scripts_and_edit_scripts_run_only_where_they_belong() {
    let story = story(&[
        script("/a/", "shown", json!({ "promptOnly": false, "markdownOnly": true, "maxDepth": 0 })),
        script("/b/", "edited", json!({ "promptOnly": false, "runOnEdit": true })),
        script("/c/", "stored", json!({ "promptOnly": false, "runOnEdit": false })),
    ]);
    let messages = [(Role::Assistant, "a b {{user}}", 0), (Role::Assistant, "a", 1)];
    assert_eq!(story.with(|chat| display_texts(chat, messages)), ["shown b Tomas", "a"]);
    assert_eq!(story.with(|chat| stored_edit(chat, Role::User, "a b c")), "a edited c");
    assert_eq!(story.with(|chat| stored_input(chat, "a b c")).text, "a edited stored");
}

#[test]
fn a_prompt_script_that_copies_old_replies_does_not_repeat_their_side_effects() {
    let mut story = story(&[script("/[^]+/", "<said>$0</said>", json!({ "placement": [2] }))]).main("{{.health}}");
    story.play("1", "{{setvar::health::9}}Grazed.");
    story.play("2", "{{setvar::health::4}}Hurt.");
    story.play("3", "Resting.");
    assert_eq!(sent(&story.ask("4"))[..3], ["system: 4", "user: 1", "assistant: <said>Grazed.</said>"]);
}
