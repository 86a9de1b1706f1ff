//! Replays the cases in `tests/cases/templates`, whose results come from the JavaScript plugin.

mod catalog;
mod requests;
mod selection;
mod typed;

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use futures_util::{FutureExt, future};
use serde_json::Value;
use tavernd::api::ProviderRegistration;

use super::Registry;
use super::link::Link;
use super::registry::Registration;

/// A case file, with its shorthands written out.
fn file(name: &str) -> Value {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cases/templates/{name}.json"));
    expand(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

fn expand(value: Value) -> Value {
    let count = |key: &str| value[key].as_u64().unwrap() as usize;
    if let Some(unit) = value["$repeat"].as_str() {
        return (value["prefix"].as_str().unwrap_or_default().to_owned() + &unit.repeat(count("times"))).into();
    }
    if let Some(item) = value.get("$series").map(Value::to_string) {
        let numbered = |i: usize| expand(serde_json::from_str(&item.replace("<i>", &i.to_string())).unwrap());
        return (0..count("count")).map(numbered).collect();
    }
    match value {
        Value::Array(items) => items.into_iter().map(expand).collect(),
        Value::Object(members) => members.into_iter().map(|(key, value)| (key, expand(value))).collect(),
        other => other,
    }
}

/// Checks all of a file's cases at once, and names each one that failed.
async fn check_all(file: &Value, check: impl AsyncFn(&Value)) {
    let verdicts = items(&file["cases"])
        .iter()
        .map(async |case| AssertUnwindSafe(check(case)).catch_unwind().await.is_err().then(|| string(&case["name"])));
    let verdicts = future::join_all(verdicts).await;
    assert!(!verdicts.is_empty());
    assert_eq!(Vec::from_iter(verdicts.into_iter().flatten()), [""; 0]);
}

/// Each provider of a case's catalog, declaring the resolvers that its templates name.
fn providers(catalog: &Value) -> impl Iterator<Item = ProviderRegistration> {
    items(catalog).iter().map(|provider| {
        let provider = typed::provider(provider).unwrap();
        let dynamics = provider.templates.iter().filter_map(|template| template.dynamic.clone());
        let resolver_ids = dynamics.map(|dynamic| dynamic.resolver_id).collect();
        ProviderRegistration { provider: Some(provider), resolver_ids }
    })
}

fn register(registry: &Arc<Registry>, request: ProviderRegistration) -> crate::error::Result<Registration> {
    registry.register(request, Link::open().0).map(|(registration, _)| registration)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Asserts that a refusal is the one that the case names, by a phrase of its message.
#[track_caller]
fn assert_reason(message: &str, reason: &Value, phrases: &[(&str, &str)]) {
    let mut fitting = phrases.iter().filter(|(label, _)| reason == label);
    assert!(fitting.any(|(_, phrase)| message.contains(phrase)), "expected {reason}, got: {message}");
}
