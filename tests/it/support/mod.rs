//! What every integration test stands on: the real binary, clients for it, and a scripted model.
//!
//! Helpers panic when something goes wrong, so a test reads as the story it tells. Nothing here waits for a fixed
//! time: a wait ends when its condition holds, and [`PATIENCE`] only bounds a test that has already failed.

pub mod cases;
mod client;
mod document;
mod events;
pub mod model;
pub mod picture;
mod play;
pub mod png;
mod server;

use std::time::Duration;

use serde_json::Value;

pub use client::{Client, Reply, Request};
pub use events::{Event, Events};
pub use model::{Answer, Model};
pub use server::{Server, tavernd};

/// How long anything may take on a slow, busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Awaits `future`, and fails the test instead of hanging.
pub async fn in_time<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("timed out waiting for {what}"))
}

/// Asks `probe` again and again until it has a value.
pub async fn wait_for<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    in_time(what, async {
        loop {
            match probe().await {
                Some(value) => return value,
                None => pause().await,
            }
        }
    })
    .await
}

/// Asks `holds` again and again until it says yes.
pub async fn wait_until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    wait_for(what, async || holds().await.then_some(())).await;
}

/// The rest between two polls.
pub async fn pause() {
    tokio::time::sleep(Duration::from_millis(15)).await;
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).to_owned()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

pub fn column(rows: &Value, key: &str) -> Vec<String> {
    list(rows).iter().map(|row| text(&row[key])).collect()
}

/// Equality as JavaScript sees JSON: `1` is `1.0`, and the order of keys is nothing. Integers stay exact.
pub fn same_json(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            // Past 2^53 a float stands for many integers, and so has lost the one that was meant.
            a.as_f64() == b.as_f64() && (a == b || a.as_f64().is_some_and(|n| n.abs() <= 2f64.powi(53)))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_json(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same_json(a, b)))
        }
        _ => left == right,
    }
}
