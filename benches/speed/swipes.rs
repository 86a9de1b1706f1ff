//! Reading a chat whose every turn was played in a branch of the turn before, against the same text in one session.

use serde_json::{Value, json};

use crate::model::{self, REPLY};
use crate::report::{self, percentile, timed};
use crate::server::{Server, V2};
use crate::workload::{self, SMALL, Writer};

const SWIPES: usize = 5_000;
const READS: usize = 31;

pub async fn run() {
    let (server, mut writer) = (Server::new(model::instant().0).await, Writer::new(&SMALL));
    // Short messages, so that the ancestry is as large a part of the reading as it can be.
    let texts: Vec<_> = (0..=SWIPES).map(|_| writer.prose(60)).collect();

    // A swipe leaves a branch that goes on from the turn before. The reply that it turned down is never read again,
    // so it is not played here.
    let (mut swiped, mut last_reply) = (server.open(&format!("{V2}/sessions"), json!({})).await, None);
    for text in &texts {
        if let Some(seq) = last_reply {
            swiped = server.open(&format!("{V2}/sessions/{swiped}/branch"), json!({ "atEventId": seq })).await;
        }
        let mut watch = server.watch(&swiped).await;
        server.send(&swiped, text).await;
        last_reply = Some(watch.turn(|_| {}).await);
    }
    let chat = workload::jsonl(texts.into_iter().flat_map(|text| [text, REPLY.to_owned()]));
    let straight = server.open("/tavernd/v1/chats/import", chat).await;

    let [straight, swiped] = [straight, swiped].map(|session| format!("{V2}/sessions/{session}/messages"));
    assert!(said(&server, &straight).await == said(&server, &swiped).await, "the two chats differ");
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..READS {
        times[0].push(timed(server.get(&straight)).await);
        times[1].push(timed(server.get(&swiped)).await);
    }
    let [straight_ms, swiped_ms] = times.map(|mut times| percentile(&mut times, 50));
    report::print("straight_ms", straight_ms, None);
    report::print("swiped_ms", swiped_ms, None);
    report::print("ratio", swiped_ms / straight_ms, 2.0);
}

async fn said(server: &Server, path: &str) -> Vec<Value> {
    server.get_json(path).await["messages"].as_array().unwrap().iter().map(|message| message["text"].clone()).collect()
}
