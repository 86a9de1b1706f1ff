//! Edits of a preset, read from JSON as the gateway reads them.

use std::sync::Arc;

use gateway::{FromJson, ToJson};
use serde_json::{Value, json};
use tavernd::api::SelectTemplateRequest;

use super::{assert_reason, check_all, file, providers, register, string};
use crate::templates::{Registry, select};

const REASONS: &[(&str, &str)] = &[
    ("bad_preset", "have the identifier"),
    ("bad_preset", "must be an object"),
    ("bad_operation", "operation must be"),
    ("add_with_identifier", "makes its own identifier"),
    ("add_with_identifier", "identifier must be a string"),
    ("template_unavailable", "not in the catalog"),
    ("fingerprint_mismatch", "another fingerprint"),
    ("wrong_marker", "can only fill the marker"),
    ("history_needs_patches", "takes only a template"),
    ("history_disabled", "switch chatHistory on"),
    ("order_not_found", "no prompt_order"),
    ("not_a_marker", "one of the preset's markers"),
    ("locked", "is locked"),
    ("already_bound", "already pinned"),
    ("not_bound", "an entry that has a template"),
    ("different_template", "changes only the version"),
    ("not_dynamic", "dynamic template"),
    ("bad_config", "config must be"),
    ("bad_config", "failurePolicy must be"),
];

/// The answer, with `$NEW` for the UUID of an entry that was added.
fn select(catalog: &Value, locks: &[String], preset: &Value, selection: &Value) -> Result<Value, String> {
    let registry = Arc::<Registry>::default();
    let _connected: Vec<_> = providers(catalog).map(|provider| register(&registry, provider).unwrap()).collect();
    let request = serde_json::value::to_raw_value(&json!({ "preset": preset, "selection": selection })).unwrap();
    let request = SelectTemplateRequest::read(&request).map_err(|mismatch| mismatch.to_string())?;
    let answer = select::apply(&registry.catalog(), locks, request).map_err(|error| error.message)?;
    let added = answer.identifier.strip_prefix("plugin-template:").filter(|id| id.parse::<uuid::Uuid>().is_ok());
    Ok(serde_json::from_str(&answer.to_json().replace(added.unwrap_or("$NEW"), "$NEW")).unwrap())
}

/// One of the cases, to vary.
fn case(name: &str) -> (Value, Value) {
    let file = file("select");
    let case = super::items(&file["cases"]).iter().find(|case| case["name"] == name).unwrap();
    (file["catalogs"][string(&case["catalog"])].clone(), case.clone())
}

#[tokio::test]
async fn edits_come_out_as_the_plugins_do() {
    let file = file("select");
    check_all(&file, async |case| {
        let locks: Vec<String> = serde_json::from_value(case["locks"].clone()).unwrap_or_default();
        let (catalog, expected) = (&file["catalogs"][string(&case["catalog"])], &case["expect"]);
        match select(catalog, &locks, &case["preset"], &case["selection"]) {
            Err(message) => assert_reason(&message, &expected["reason"], REASONS),
            Ok(mut answer) => {
                answer["ok"] = true.into();
                expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&answer[key], value, "{key}"));
            }
        }
    })
    .await;
}

#[test]
fn switching_a_marker_to_another_template_drops_its_settings() {
    let (catalog, pinning) = case("bind_pins_automatic_keeps_config");
    let mut selection = case("bind_history_with_dynamic_text").1["selection"].take();
    selection["identifier"] = "worldInfoBefore".into();
    let answer = select(&catalog, &[], &pinning["preset"], &selection).unwrap();
    let binding = &answer["preset"]["extensions"]["dsh-preset-enhance"]["templateBindings"]["worldInfoBefore"];
    assert_eq!(binding["templateId"], "any");
    assert_eq!((binding.get("config"), binding.get("failurePolicy")), (None, None));
}

#[test]
fn adding_to_the_stock_order_writes_it_out_and_leaves_other_orders_alone() {
    let (catalog, case) = case("add_before");
    let leftover = json!({ "character_id": 100_000, "order": [{ "identifier": "main", "enabled": false }] });
    let preset = json!({ "prompts": [], "prompt_order": [leftover] });
    let groups = select(&catalog, &[], &preset, &case["selection"]).unwrap()["preset"]["prompt_order"].take();
    assert_eq!((&groups[0], &groups[1]["character_id"]), (&leftover, &json!(100_001)));
    let order: Vec<_> = super::items(&groups[1]["order"]).iter().map(|item| string(&item["identifier"])).collect();
    assert_eq!(order[..2], ["main", "worldInfoBefore"]);
    assert_eq!(order[9..], ["dialogueExamples", "plugin-template:$NEW", "chatHistory", "jailbreak"]);
}

#[test]
fn a_built_in_marker_needs_no_definition_to_be_opted_out() {
    let (catalog, case) = case("detach_automatic");
    let answer = select(&catalog, &[], &json!({ "prompts": [] }), &case["selection"]).unwrap();
    assert_eq!(
        answer["preset"]["extensions"]["dsh-preset-enhance"]["autoTemplateDisabled"],
        json!(["charDescription"])
    );
}
