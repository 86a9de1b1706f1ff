use serde_json::json;
use tavernd::api::PromptRole;

use super::{assert_refused, codes, edit, preset, tree};
use crate::formats::{Document, Identity, Preset};

fn group(id: impl Into<serde_json::Value>, identifiers: &[&str]) -> serde_json::Value {
    let order: Vec<_> =
        identifiers.iter().map(|identifier| json!({ "identifier": identifier, "enabled": true })).collect();
    json!({ "character_id": id.into(), "order": order })
}

fn enabled(preset: &Preset, group: Option<&str>) -> Vec<String> {
    preset.order(group).into_iter().filter(|item| item.enabled).map(|item| item.identifier).collect()
}

#[test]
fn the_order_is_the_named_group_else_100001_else_the_stock_one() {
    let groups = [group(100_000, &["old"]), group("100001", &["a", "b", "a"]), group(100_001, &["c"]), group(7, &[])];
    let full = preset(json!({ "prompts": [], "prompt_order": groups }));
    assert_eq!(enabled(&full, Some("100000")), ["old"]);
    for name in [None, Some("7"), Some("unknown")] {
        assert_eq!(enabled(&full, name), ["a", "b"]);
    }
    for order in [json!(null), json!([]), json!([groups[0]]), json!([group(100_001, &[])])] {
        let stock = preset(json!({ "prompts": [], "prompt_order": order }));
        assert_eq!((stock.order(None).len(), enabled(&stock, None).len()), (12, 11));
        assert_eq!(codes(&stock.view(&Identity::default()).diagnostics), ["stock-order"]);
    }
}

#[test]
fn saving_or_exporting_the_prompts_changes_no_request() {
    // One marker is listed without a definition; the other is defined without being listed, and so is sent last.
    let prompts =
        json!([{ "identifier": "a", "x": 1 }, { "identifier": "chatHistory", "marker": true }, { "identifier": "b" }]);
    let mut saved = preset(json!({ "prompts": prompts, "prompt_order": [group(100_001, &["a", "scenario", "b"])] }));
    let before = saved.order(None);
    assert_eq!(preset(saved.export()).order(None), before);

    let list = json!([{ "identifier": "a" }, { "identifier": "b" }, { "identifier": "chatHistory", "enabled": false }]);
    saved.edit(&edit(json!({ "prompts": list }))).unwrap();
    assert_eq!(saved.order(None), before);
    assert_eq!(tree(saved.json())["prompts"][0], prompts[0]);
}

#[test]
fn a_switch_writes_the_stock_order_out() {
    let mut preset = preset(json!({ "prompts": [{ "identifier": "pace" }] }));
    preset.switch("nsfw", false).unwrap();
    preset.switch("pace", true).unwrap();
    assert_refused(preset.switch("ghost", true), "ghost");

    let group = &tree(preset.json())["prompt_order"][0];
    assert_eq!(group["character_id"], 100_001);
    assert_eq!(group["order"][7], json!({ "identifier": "nsfw", "enabled": false }));
    assert_eq!(group["order"][12], json!({ "identifier": "pace", "enabled": true }));
}

#[test]
fn a_sampling_edit_keeps_what_the_view_cannot_show() {
    let mut preset =
        preset(json!({ "prompts": [], "reasoning_effort": "auto", "max_tokens": 9, "top_k": 4, "seed": 1 }));
    let sampling = json!({ "temperature": "0.5", "maxTokens": null, "reasoningEffort": null, "st": { "seed": null, "prompts": 1 } });
    preset.edit(&edit(json!({ "sampling": sampling }))).unwrap();
    assert_eq!(preset.json().as_str(), r#"{"prompts":[],"reasoning_effort":"auto","top_k":4,"temperature":0.5}"#);
}

#[test]
fn a_refused_edit_changes_nothing() {
    let mut preset = Preset::blank("Calm");
    assert_refused(preset.edit(&edit(json!({ "name": "Loud", "prompts": [{ "st": 7 }] }))), "must be an object");
    assert_eq!(preset.export(), Preset::blank("Calm").export());
}

#[test]
fn a_proxy_is_reported_without_its_password() {
    let preset = preset(json!({ "prompts": [], "custom_url": "", "proxy_password": "hunter2" }));
    let found = &preset.view(&Identity::default()).diagnostics[0];
    assert_eq!((&*found.code, &*found.path, &found.value), ("connection-setting", "proxy_password", &None));
}

#[test]
fn the_extension_can_switch_scripts_off() {
    let extensions = json!({ "dsh-preset-enhance": { "promptRegex": { "enabled": false } } });
    assert!(!preset(json!({ "prompts": [], "extensions": extensions })).settings().run_scripts);
    assert!(Preset::blank("").settings().run_scripts);
}

#[test]
fn an_unknown_role_is_reported() {
    let prompts = json!([{ "role": "Model" }, { "role": null }, { "role": "narrator" }]);
    let view = preset(json!({ "prompts": prompts })).view(&Identity::default());
    let roles: Vec<_> = view.prompts.iter().map(|prompt| prompt.role()).collect();
    assert_eq!(roles, [PromptRole::Assistant, PromptRole::System, PromptRole::User]);
    assert_eq!(codes(&view.diagnostics), ["stock-order", "unknown-role"]);
}
