//! What recall adds to a turn in a chat of 20,000 messages.

use serde_json::json;

use crate::report::{self, median_ms, timed};
use crate::server::{Server, V1};
use crate::workload::{self, SMALL, Writer};

const MESSAGES: usize = 20_000;
const DIMENSIONS: usize = 384;
const RUNS: usize = 31;

pub async fn run() {
    let (model_url, mut requests) = crate::model::instant();
    let (server, mut writer) = (Server::new(model_url).await, Writer::new(&SMALL));
    let card = server.post(&format!("{V1}/characters/import"), json!({ "name": "Oda" })).await;
    // The names in it are rare, as those of a story are.
    let message = |index: usize| format!("{} Ward{}", writer.prose(250), index % 997);
    let file = workload::jsonl((0..MESSAGES).map(message));
    let import = format!("/tavernd/v1/chats/import?characterId={}", card["character"]["id"].as_str().unwrap());
    let chat =
        format!("/tavernd/v1/playthroughs/{}", server.post(&import, file).await["playthroughId"].as_str().unwrap());
    let prepared = async || {
        while server.get_json(&format!("{chat}/memory")).await["pending"] != 0 {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    prepared().await;
    let text = format!("{} Ward12", writer.prose(250));
    let send = async || server.post(&format!("{chat}/send"), json!({ "text": text, "wait": true })).await;
    let without = median_ms(RUNS, send).await;

    server.patch(&format!("{chat}/settings"), json!({ "memory": { "recall": true } })).await;
    let first = timed(send()).await;
    let with = median_ms(RUNS, send).await;
    let last = std::iter::from_fn(|| requests.try_recv().ok()).last().unwrap();
    assert!(String::from_utf8_lossy(&last.body).contains("From earlier in this story"), "nothing was recalled");
    report::print("first_ms", first, None);
    report::print("without_ms", without, None);
    report::print("added_ms", with - without, 5.0);

    let connection = json!({ "id": "embedder", "url": crate::model::embedder(DIMENSIONS), "model": "any" });
    server.post("/tavernd/v1/connections", connection).await;
    let memory = json!({ "recall": true, "embeddingConnectionId": "embedder" });
    server.patch(&format!("{chat}/settings"), json!({ "memory": memory })).await;
    prepared().await;
    report::print("added_with_vectors_ms", median_ms(RUNS, send).await - without, 5.0);
}
