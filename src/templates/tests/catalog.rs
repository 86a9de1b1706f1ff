//! Fingerprints, registrations and change notices.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::{FutureExt, StreamExt};
use gateway::ToJson;
use serde_json::{Value, json};
use tavernd::api::{ProviderRegistration, TemplateProvider};

use super::{assert_reason, check_all, file, items, register, string, typed};
use crate::templates::Registry;
use crate::templates::definition::Definition;
use crate::templates::registry::Registration;

const UNSENDABLE: [&str; 3] = ["description_null", "content_missing", "depth_fraction"];
/// A registration that has ended no longer exists, so nothing can be said through it.
const RELEASED: &str = "the stream has ended";

const REASONS: &[(&str, &str)] = &[
    ("bad_provider_id", "provider_id must"),
    ("bad_provider_title", "title must"),
    ("bad_template_list", "at most 256 templates"),
    ("bad_template_id", ": id must"),
    ("bad_version", ": version must"),
    ("bad_title", ": title must"),
    ("bad_description", ": description must"),
    ("bad_content", ": content must"),
    ("bad_role", ": role must"),
    ("duplicate_template", "same id and version"),
    ("slot_missing", "must hold {{dynamic::body}}"),
    ("bad_dynamic", "dynamic.input must"),
    ("resolver_missing", "among the resolver_ids"),
    ("bad_resolver_id", "resolver_id must be 1 to 128"),
    ("bad_resolver_id", "resolver_ids must be 1 to 128"),
    ("bad_history_template", "history patches need"),
    ("bad_history_template", "go only with each other"),
    ("reserved_marker", "go only with each other"),
    ("bad_target_marker", "target_marker must"),
    ("bad_defaults", "defaults."),
    ("provider_active", "p is already connected"),
    ("version_content_changed", "a new version"),
    ("too_many_providers", "64 providers"),
    ("catalog_too_large", "at most 4000000"),
    ("too_many_versions", "at most 8192"),
    ("registration_released", RELEASED),
];

fn provider(provider_id: &str, templates: Vec<tavernd::api::Template>) -> TemplateProvider {
    TemplateProvider { provider_id: provider_id.into(), title: "P".into(), templates }
}

#[tokio::test]
async fn fingerprints_are_the_plugins() {
    check_all(&file("fingerprints"), async |case| {
        let resolver_ids = HashSet::from(["r".to_owned(), "a/b".to_owned()]);
        let template = typed::template(&case["template"]).unwrap();
        let definition = Definition::check(provider("p", vec![template]), &resolver_ids).unwrap();
        assert_eq!(definition.provider.templates[0].to_json(), case["expect"]["canonical"]);
        assert_eq!(definition.fingerprints[0], case["expect"]["fingerprint"]);
    })
    .await;
}

#[tokio::test]
async fn the_registry_accepts_and_refuses_what_the_plugin_does() {
    check_all(&file("registration"), async |case| {
        let (registry, mut handles) = (Arc::<Registry>::default(), HashMap::new());
        for (step, expected) in items(&case["steps"]).iter().zip(items(&case["expect"]["steps"])) {
            let series = step.as_array().map_or(std::slice::from_ref(step), Vec::as_slice);
            let outcomes: Option<Vec<_>> = series.iter().map(|step| take(step, &registry, &mut handles)).collect();
            assert_eq!(outcomes.is_none(), UNSENDABLE.contains(&string(&case["name"])));
            match outcomes.map(Result::<(), _>::from_iter) {
                Some(Ok(())) => assert_eq!(expected["ok"], true),
                Some(Err(message)) => assert_reason(&message, &expected["reason"], REASONS),
                None => assert_eq!(expected["ok"], false),
            }
            assert_eq!(registry.catalog().revision, expected["revision"]);
        }
        let listed = registry.catalog().view().providers;
        let listed = listed.iter().map(|provider| json!([provider.provider_id, provider.templates.len()]));
        assert_eq!(Value::from_iter(listed), case["expect"]["providers"]);
    })
    .await;
}

/// `None` for a step that protobuf cannot carry.
fn take(
    step: &Value,
    registry: &Arc<Registry>,
    handles: &mut HashMap<String, Registration>,
) -> Option<Result<(), String>> {
    let handle = string(&step["handle"]);
    let outcome = match string(&step["op"]) {
        "register" => {
            let resolver_ids = serde_json::from_value(step["resolvers"].clone()).unwrap();
            let request = ProviderRegistration { provider: Some(typed::provider(&step["provider"])?), resolver_ids };
            register(registry, request).map(|registration| drop(handles.insert(handle.to_owned(), registration)))
        }
        "update" => match handles.get(handle) {
            Some(registration) => registration.update(typed::templates(&step["templates"])?).map(drop),
            None => return Some(Err(RELEASED.to_owned())),
        },
        _ => {
            handles.remove(handle);
            Ok(())
        }
    };
    Some(outcome.map_err(|error| error.message))
}

#[tokio::test]
async fn a_watcher_hears_several_changes_as_one() {
    let registry = Arc::<Registry>::default();
    let mut revisions = Box::pin(registry.watch().unwrap());
    assert_eq!(revisions.next().await, Some(0));
    let request = ProviderRegistration { provider: Some(provider("p", Vec::new())), resolver_ids: Vec::new() };
    drop(register(&registry, request).unwrap());
    assert_eq!(revisions.next().await, Some(2));
    assert_eq!(revisions.next().now_or_never(), None);
}

#[test]
fn a_watcher_that_leaves_makes_room_for_another() {
    let registry = Registry::default();
    let mut watchers: Vec<_> = (0..1024).map(|_| registry.watch().unwrap()).collect();
    assert_eq!(registry.watch().err().unwrap().message, "the catalog already has 1024 watchers");
    watchers.pop();
    assert!(registry.watch().is_ok());
}
