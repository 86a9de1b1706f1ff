//! The Resources service, where the contract cases do not reach: its typed side, and the routes under `/tavernd/v1`.

mod any_file;
mod editing;
mod files;
mod globals;
mod lists;
mod personas;
mod pictures;
mod room;
mod selections;
mod turns;
mod typed;

use serde_json::{Value, json};

fn card(data: Value) -> Value {
    json!({ "spec": "chara_card_v2", "spec_version": "2.0", "data": data })
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}
