//! Replays the HTTP conversations of `tests/cases/contract`, each against a server of its own.
//!
//! A case is `{"about": .., "steps": [..]}` and stops at its first failing [`Step`]. Its values and expectations are
//! written in the little language of [`pattern`].

mod pattern;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::pattern::Variables;
use crate::support::{Events, PATIENCE, Reply, Request, Server, cases, pause, png};

cases::by_subject!(cases::names("contract"), replay, {
    characters: ["characters-"],
    presets_users_and_books: ["presets-", "users-", "world-books-"],
    settings_and_session_templates: ["settings-", "rp-", "templates-"],
    sessions: ["sessions-", "coordinates-", "import-context-", "flows-"],
    workspace_and_playthroughs: ["workspace-", "documents-", "focus-", "playthroughs-"],
    guards_and_routing: ["guards-", "routing-"],
    _ => other_subjects,
});

/// One step. Any of them may also carry a `note` for the reader.
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Step {
    Call(Box<Call>),
    /// The next event of a stream that a call opened, as `{"event": .., "data": ..}`.
    Event {
        event: String,
        expect: Value,
    },
    /// All the requests to the model so far, each with the text of its messages added as `prompt`.
    Model {
        model: Value,
    },
    Restart {
        restart: bool,
    },
    Write {
        write: String,
        text: Value,
    },
    MakeDirectory {
        mkdir: String,
    },
    Link {
        symlink: String,
        target: String,
    },
    Let {
        r#let: Map<String, Value>,
    },
    /// Seconds; only to keep timestamps apart.
    Sleep {
        sleep: f64,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Call {
    /// `METHOD /path`, the path being below `root`.
    send: String,
    root: Option<String>,
    /// Null removes a header.
    #[serde(default)]
    headers: Map<String, Value>,
    #[serde(default, deserialize_with = "present")]
    json: Option<Value>,
    text: Option<Value>,
    base64: Option<Value>,
    status: Value,
    expect_headers: Option<Value>,
    #[serde(default, deserialize_with = "present")]
    expect: Option<Value>,
    /// The variable that gets the body, in base64.
    save_body: Option<String>,
    /// Repeat the call until it matches.
    #[serde(default)]
    poll: bool,
    /// Keep the answer open as an event stream of this name.
    stream: Option<String>,
}

/// Tells a member that is null from one that is missing.
fn present<'de, D: serde::Deserializer<'de>>(member: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(member).map(Some)
}

/// The steps of a case, each with a label for messages. All are read before the first is run.
fn steps(name: &str) -> Vec<(String, Step)> {
    let mut case: Value = cases::json(&format!("contract/{name}.json"));
    let steps: Vec<Map<String, Value>> = serde_json::from_value(case["steps"].take()).unwrap();
    let read = |(number, mut step): (u32, Map<String, Value>)| {
        step.shift_remove("note");
        let label = format!("step {number} ({})", step.get("send").and_then(Value::as_str).unwrap_or("no call"));
        let step = serde_json::from_value(step.into()).unwrap_or_else(|error| panic!("{label} is malformed: {error}"));
        (label, step)
    };
    (1..).zip(steps).map(read).collect()
}

async fn replay(name: &str) {
    let mut run = Run::start().await;
    for (label, step) in steps(name) {
        let differences = run.perform(step).await;
        assert!(differences.is_empty(), "{label}: {}", differences.join("\n    "));
    }
}

struct Run {
    server: Server,
    variables: Variables,
    streams: HashMap<String, Events>,
}

impl Run {
    async fn start() -> Self {
        let server = Server::start().await;
        let outside = server.home().join("outside");
        fs::create_dir(&outside).unwrap();
        let mut variables = Variables::default();
        variables.set("workspace", json!(server.workspace()));
        variables.set("outside", json!(outside));
        variables.set("port", json!(server.address.port()));
        Self { server, variables, streams: HashMap::new() }
    }

    /// Returns how the outcome differs from what the step expects.
    async fn perform(&mut self, step: Step) -> Vec<String> {
        match step {
            Step::Call(call) => return self.call_until_it_matches(&call).await,
            Step::Event { event, expect } => {
                let next = self.streams.get_mut(&event).expect("an open stream").next().await;
                return self.variables.differences("event", &expect, &json!({ "event": next.name, "data": next.data }));
            }
            Step::Model { model } => {
                let requests = self.server.model.requests().into_iter().map(|mut request| {
                    request.json["prompt"] = request.prompt().into();
                    request.json
                });
                return self.variables.differences("model", &model, &requests.collect());
            }
            Step::Restart { restart } => {
                assert!(restart, "`restart` can only be true");
                self.streams.clear();
                self.server.restart().await;
                self.variables.set("port", json!(self.server.address.port()));
            }
            Step::Write { write, text } => fs::write(self.place(&write), self.variables.text(&text)).unwrap(),
            Step::MakeDirectory { mkdir } => fs::create_dir(self.place(&mkdir)).unwrap(),
            Step::Link { symlink, target } => {
                std::os::unix::fs::symlink(self.variables.interpolate(&target), self.place(&symlink)).unwrap();
            }
            Step::Let { r#let } => {
                for (name, value) in r#let {
                    self.variables.set(&name, self.variables.expand(&value));
                }
            }
            Step::Sleep { sleep } => tokio::time::sleep(Duration::from_secs_f64(sleep)).await,
        }
        Vec::new()
    }

    /// A path from the workspace, with its parent made.
    fn place(&self, relative: &str) -> PathBuf {
        let path = self.server.workspace().join(self.variables.interpolate(relative));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    async fn call_until_it_matches(&mut self, call: &Call) -> Vec<String> {
        let started = Instant::now();
        loop {
            let differences = self.call(call).await;
            if differences.is_empty() || !call.poll || started.elapsed() > PATIENCE {
                return differences;
            }
            pause().await;
        }
    }

    async fn call(&mut self, call: &Call) -> Vec<String> {
        let request = self.request(call);
        if let Some(name) = &call.stream {
            let events = request.events().await;
            let differences = self.check_headers(call, &events.headers);
            self.streams.insert(name.clone(), events);
            return differences;
        }
        let reply = request.send().await;
        if !self.variables.differences("status", &call.status, &reply.status.into()).is_empty() {
            return vec![format!("expected {}, but {reply:?}", call.status)];
        }
        if let Some(name) = &call.save_body {
            self.variables.set(name, BASE64_STANDARD.encode(&reply.bytes).into());
        }
        let mut differences = self.check_headers(call, &reply.headers);
        if let Some(expected) = &call.expect {
            differences.extend(self.variables.differences("body", expected, &body_of(&reply)));
        }
        differences
    }

    fn request(&self, call: &Call) -> Request {
        let line = self.variables.interpolate(&call.send);
        let (method, path) = line.split_once(' ').expect("a method and a path");
        let root = call.root.as_deref().unwrap_or("/pmp-dsh-tavern/api");
        let mut request = Request::new(self.server.client(), method, &format!("{root}{path}"));
        for (name, value) in &call.headers {
            request = match value {
                Value::Null => request.without_header(name),
                value => request.header(name, &self.variables.text(value)),
            };
        }
        match call {
            Call { json: Some(json), .. } => request.json(&self.variables.expand(json)),
            Call { text: Some(text), .. } => request.body(self.variables.text(text)),
            Call { base64: Some(data), .. } => request.body(BASE64_STANDARD.decode(self.variables.text(data)).unwrap()),
            _ => request,
        }
    }

    fn check_headers(&mut self, call: &Call, headers: &HeaderMap) -> Vec<String> {
        let Some(expected) = &call.expect_headers else { return Vec::new() };
        let headers = headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
        self.variables.differences("headers", expected, &headers)
    }
}

/// A body as patterns see it: JSON, text, or a PNG as `{"chunks": {TYPE: base64}, "cards": {KEYWORD: JSON}}`.
fn body_of(reply: &Reply) -> Value {
    if !reply.bytes.starts_with(png::SIGNATURE) {
        return pattern::json_or_text(&reply.bytes);
    }
    let mut view = json!({ "chunks": {}, "cards": {} });
    for chunk in png::chunks(&reply.bytes) {
        match chunk.text() {
            Some((keyword, card)) if chunk.kind == "tEXt" && ["chara", "ccv3"].contains(&&*keyword) => {
                view["cards"][keyword] = pattern::json_or_text(&BASE64_STANDARD.decode(card).unwrap());
            }
            _ => view["chunks"][chunk.kind] = BASE64_STANDARD.encode(chunk.data).into(),
        }
    }
    view
}
