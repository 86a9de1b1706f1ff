//! Plays the conversations of `tests/cases/assembly` over HTTP, and compares each request that reaches the model with
//! the one recorded from SillyTavern.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::support::model::ModelRequest;
use crate::support::{Answer, Server, cases, same_json};

cases::by_subject!(cases::names("assembly"), check, {
    world_info: ["lore-", "book-"],
    macros: ["macro-", "if-", "var-"],
    regex_scripts: ["regex-"],
    cards: ["card-", "greeting-", "examples-", "override-"],
    order_and_depth: ["order-", "depth-"],
    _ => other_subjects,
});

/// Request members that change what a model says, and so may be sent only where SillyTavern sent them.
const SAMPLERS: [&str; 15] = [
    "frequency_penalty",
    "logit_bias",
    "max_completion_tokens",
    "max_tokens",
    "min_p",
    "n",
    "presence_penalty",
    "repetition_penalty",
    "seed",
    "stop",
    "temperature",
    "tools",
    "top_a",
    "top_k",
    "top_p",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    card: Value,
    preset: Value,
    persona: Value,
    world_books: Vec<Book>,
    world_info_settings: Option<Value>,
    greeting_index: u32,
    turns: Vec<Turn>,
    expect: Vec<Recorded>,
}

#[derive(Deserialize)]
struct Book {
    name: String,
    bind: Vec<Owner>,
    book: Value,
}

#[derive(Deserialize, Clone, Copy, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
enum Owner {
    Chat,
    Global,
    Persona,
    Character,
}

#[derive(Deserialize)]
struct Turn {
    user: String,
    reply: String,
}

#[derive(Deserialize)]
struct Recorded {
    messages: Vec<Value>,
    sampler: Map<String, Value>,
}

/// A conversation that has been played to its end, with its server still running.
pub struct Played {
    pub server: Server,
    pub session: String,
    /// One for each turn.
    pub requests: Vec<ModelRequest>,
}

/// Plays the case of this name, one of `cases::names("assembly")`, without judging its requests.
pub async fn play(name: &str) -> Played {
    let case = load(name);
    let server = Server::with_workspace().await;
    let session = server.new_session().await;
    furnish(&server, &session, &case).await;
    for turn in &case.turns {
        server.model.script(Answer::text(&turn.reply));
        server.say(&session, &turn.user).await;
    }
    let requests = server.model.requests();
    assert_eq!(requests.len(), case.turns.len(), "each turn asks the model once");
    Played { server, session, requests }
}

async fn check(name: &str) {
    let Played { server, session, requests } = play(name).await;
    let recorded = load(name).expect;
    assert_eq!(requests.len(), recorded.len(), "the case records every turn");
    for (turn, (recorded, sent)) in (1..).zip(recorded.iter().zip(&requests)) {
        let differences = recorded.differences(sent);
        assert!(differences.is_empty(), "turn {turn}: {}", differences.join("\n    "));
    }
    crate::sessions::assert_records_rebuild(&server, &session, &requests).await;
}

fn load(name: &str) -> Case {
    cases::json(&format!("assembly/{name}.json"))
}

/// Imports all that the case names and binds it to the session.
async fn furnish(server: &Server, session: &str, case: &Case) {
    server.put("/v1/rp-policy", json!({ "section": "" })).await.ok();
    if let Some(settings) = &case.world_info_settings {
        server.put("/tavernd/v1/world-info-settings", settings.clone()).await.ok();
    }
    let preset = server.import_preset("case", document(&case.preset)).await;
    let card = server.import_card(document(&case.card)).await;
    let user = server.post("/v1/users", case.persona.clone()).await.string("/user/id");

    let mut bound: HashMap<Owner, Vec<String>> = HashMap::new();
    for book in &case.world_books {
        let id = server.import_book(&book.name, book.book.clone()).await;
        book.bind.iter().for_each(|&owner| bound.entry(owner).or_default().push(id.clone()));
    }
    let books = |owner: Owner| bound.get(&owner).cloned().unwrap_or_default();
    server.put("/tavernd/v1/global/world-books", json!({ "worldBookIds": books(Owner::Global) })).await.ok();
    for (route, owner) in [(format!("users/{user}"), Owner::Persona), (format!("characters/{card}"), Owner::Character)]
    {
        server.put(&format!("/v1/{route}/world-books"), json!({ "worldBookIds": books(owner) })).await.ok();
    }

    server.select_preset(session, &preset).await;
    let character = json!({ "characterCardId": card, "character": { "greetingIndex": case.greeting_index } });
    for (route, mut selection) in [
        ("/v1/user-selection", json!({ "userId": user })),
        ("/v1/world-book-selection", json!({ "worldBookIds": books(Owner::Chat) })),
        ("/v1/character-selection", character),
    ] {
        selection["sessionId"] = session.into();
        server.post(route, selection).await.ok();
    }
}

/// A card or preset: the file itself, or `{"base": NAME, "patch": ..}` for a patched file of `assembly/base`.
fn document(given: &Value) -> Value {
    let Some(base) = given["base"].as_str() else { return given.clone() };
    let mut document = cases::json(&format!("assembly/base/{base}.json"));
    if let Some(patch) = given.get("patch") {
        merge_patch(&mut document, patch);
    }
    document
}

/// RFC 7386.
pub fn merge_patch(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(members), Value::Object(changes)) => {
            for (key, change) in changes {
                match change {
                    Value::Null => drop(members.shift_remove(key)),
                    change => merge_patch(members.entry(key).or_insert(Value::Null), change),
                }
            }
        }
        (target, Value::Object(_)) => {
            *target = json!({});
            merge_patch(target, patch);
        }
        (target, _) => *target = patch.clone(),
    }
}

impl Recorded {
    /// The first message that differs, since the rest usually only shift, and every sampler that does.
    fn differences(&self, sent: &ModelRequest) -> Vec<String> {
        let count = self.messages.len().max(sent.messages().len());
        let message = (0..count).find(|&i| self.messages.get(i) != sent.messages().get(i));
        let message = message.map(|i| {
            let (recorded, sent) = (json!(self.messages.get(i)), json!(sent.messages().get(i)));
            format!("message {i}\n    recorded {recorded}\n    sent     {sent}")
        });

        let unrecorded = SAMPLERS.into_iter().filter(|name| !self.sampler.contains_key(*name));
        let samplers = self.sampler.iter().map(|(name, value)| (name.as_str(), value));
        let samplers = samplers
            .chain(unrecorded.map(|name| (name, &Value::Null)))
            .filter(|(name, value)| !same_json(value, &sent.json[name]))
            .map(|(name, value)| format!("{name}: recorded {value}, sent {}", sent.json[name]));
        message.into_iter().chain(samplers).collect()
    }
}
