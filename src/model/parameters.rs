//! The members of a request besides its messages: of the preset's settings, those that the connection takes.

use serde_json::{Map, Value, json};

use super::Connection;
use crate::prompt::Sampler;

pub type Members = Map<String, Value>;

/// A member's name, and its value if it has one.
type Parameter = (&'static str, fn(&Sampler, &Connection) -> Option<Value>);

const PARAMETERS: [Parameter; 16] = [
    ("temperature", |sampler, _| sampler.temperature.map(number)),
    ("top_p", |sampler, _| sampler.top_p.map(number)),
    ("top_k", |sampler, _| sampler.top_k.map(f64::round).map(number)),
    ("top_a", |sampler, _| sampler.top_a.map(number)),
    ("min_p", |sampler, _| sampler.min_p.map(number)),
    ("frequency_penalty", |sampler, _| sampler.frequency_penalty.map(number)),
    ("presence_penalty", |sampler, _| sampler.presence_penalty.map(number)),
    ("repetition_penalty", |sampler, _| sampler.repetition_penalty.map(number)),
    ("repeat_penalty", |sampler, _| sampler.repetition_penalty.map(number)),
    ("max_tokens", |sampler, _| sampler.max_tokens.map(Value::from)),
    ("max_completion_tokens", |sampler, _| sampler.max_tokens.map(Value::from)),
    ("seed", |sampler, _| sampler.seed.filter(|seed| *seed >= 0).map(Value::from)),
    ("n", |sampler, _| sampler.n.filter(|n| *n > 1).map(Value::from)),
    ("reasoning_effort", effort),
    ("stop", stops),
    ("stream_options", |_, connection| streams(connection).then(|| json!({ "include_usage": true }))),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    PARAMETERS.iter().map(|(name, _)| *name)
}

/// In the spelling of Chat Completions.
pub fn taken(connection: &Connection, sampler: &Sampler) -> Members {
    let taken = PARAMETERS.iter().filter(|(name, _)| connection.takes(name));
    taken.filter_map(|(name, value)| Some((name.to_string(), value(sampler, connection)?))).collect()
}

/// Asks for a stream, and gives the connection's extra body the last word.
pub fn finish(mut members: Members, connection: &Connection) -> Members {
    members.insert("stream".into(), true.into());
    members.extend(connection.extra_body.clone());
    members.retain(|_, value| !value.is_null());
    members
}

/// A whole number has no fraction, since servers that want an integer refuse `40.0`.
pub fn number(value: f64) -> Value {
    if value == f64::from(value as i32) { (value as i32).into() } else { value.into() }
}

fn streams(connection: &Connection) -> bool {
    connection.extra_body.get("stream").is_none_or(|stream| *stream == true)
}

fn effort(sampler: &Sampler, connection: &Connection) -> Option<Value> {
    let [low, medium, high, extra_high] = connection.service.efforts;
    match sampler.reasoning_effort.as_deref()? {
        "min" | "low" => Some(low.into()),
        "medium" => Some(medium.into()),
        "high" => Some(high.into()),
        "max" | "xhigh" => Some(extra_high.into()),
        _ => None,
    }
}

fn stops(sampler: &Sampler, connection: &Connection) -> Option<Value> {
    let limit = connection.effective.max_stops.map_or(usize::MAX, |limit| limit as usize);
    let distinct: indexmap::IndexSet<_> = connection.effective.stop.iter().chain(&sampler.stop).collect();
    let stops: Vec<_> = distinct.into_iter().take(limit).cloned().collect();
    (!stops.is_empty()).then(|| stops.into())
}
