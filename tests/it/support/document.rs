//! Holds every JSON answer that a test gets against the OpenAPI document, so that generated types can be trusted.

use std::sync::LazyLock;

use serde_json::Value;

static DOCUMENT: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/openapi.json"))).unwrap());

/// `call` is a method and a target. An answer that the document has no JSON schema for passes.
pub fn check(call: &str, status: u16, json: &Value) -> Result<(), String> {
    let (method, target) = call.split_once(' ').unwrap();
    let segments: Vec<_> = target.split('?').next().unwrap().split('/').collect();
    let fits = |template: &str| {
        template.split('/').count() == segments.len()
            && template.split('/').zip(&segments).all(|(own, given)| own == *given || own.starts_with('{'))
    };
    let paths = DOCUMENT["paths"].as_object().unwrap().iter().filter(|(template, _)| fits(template));
    let operations = paths.filter_map(|(template, item)| Some((template, item.get(method.to_lowercase())?)));
    let Some((_, operation)) = operations.min_by_key(|(template, _)| template.matches('{').count()) else {
        return Ok(());
    };
    fit(&operation["responses"][status.to_string()]["content"]["application/json"]["schema"], json)
}

fn fit(schema: &Value, json: &Value) -> Result<(), String> {
    if let Some(reference) = schema["$ref"].as_str() {
        return fit(DOCUMENT.pointer(&reference[1..]).unwrap(), json)
            .map_err(|fault| format!("{fault}, in {reference}"));
    }
    if let Some(choices) = schema["anyOf"].as_array() {
        let faults: Option<Vec<_>> = choices.iter().map(|choice| fit(choice, json).err()).collect();
        return faults.map_or(Ok(()), |faults| Err(faults.join("; or ")));
    }
    let inside = |key: &str, schema: &Value, json: &Value| fit(schema, json).map_err(|fault| format!("/{key}{fault}"));
    match (schema["type"].as_str(), json) {
        (Some("object"), Value::Object(members)) => {
            let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            if let Some(key) = required.find(|key| !members.contains_key(*key)) {
                return Err(format!("/{key} is missing"));
            }
            let of = |key: &str| schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            members.iter().try_for_each(|(key, value)| inside(key, of(key), value))
        }
        (Some("array"), Value::Array(items)) => items.iter().try_for_each(|item| inside("*", &schema["items"], item)),
        (None, _)
        | (Some("string"), Value::String(_))
        | (Some("integer" | "number"), Value::Number(_))
        | (Some("boolean"), Value::Bool(_))
        | (Some("null"), Value::Null) => Ok(()),
        (Some(kind), _) => Err(format!(" is no {kind}")),
    }
}

#[test]
fn a_missing_member_and_a_wrong_type_are_found() {
    let check = |json| check("GET /tavernd/v1/global/preset", 200, &json);
    assert_eq!(check(serde_json::json!({ "ok": true, "presetId": null })), Ok(()));
    assert_eq!(check(serde_json::json!({ "ok": true })), Err("/presetId is missing".into()));
    assert!(check(serde_json::json!({ "ok": true, "presetId": 1 })).is_err());
}
