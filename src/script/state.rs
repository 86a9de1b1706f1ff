//! What a card's scripts keep on a branch: the newest message's variables, and an account of how they came about.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

/// The variable that holds MVU's state.
pub const STAT_DATA: &str = "stat_data";
/// Variables that are worked out from it and the newest message's changes, and never stored.
const DISPLAY_DATA: &str = "display_data";
const DELTA_DATA: &str = "delta_data";
/// How many steps a state remembers. Earlier ones are in earlier states.
const MAX_STEPS: usize = 12;
/// A stored change nests twice as deep as its value, and JSON is read to 128 levels.
const MAX_DEPTH: usize = 48;
const MAX_BYTES: usize = 4 << 20;

pub type Members = Map<String, Value>;

/// Its JSON is a storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub variables: Members,
    /// Which objects and arrays are open, as `js/mvu/shape.js` writes it. Set once MVU has started.
    pub shape: Option<Value>,
    /// The last changes of `stat_data` by number, oldest first.
    pub steps: IndexMap<u64, Step>,
    pub last_step: u64,
    /// The step of the newest message's commands, if it had any.
    pub shown_step: Option<u64>,
    /// A checksum of each edit of a message that the variables take into account.
    pub edits: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub cause: Cause,
    /// The place in the chat of the message that was the newest, as `lastMessageId` counts.
    pub message: usize,
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Greeting,
    User,
    Reply,
    Template,
    Correction,
}

impl Cause {
    /// Such a step can be worked out again from its message. Any other has to be taken as it was written.
    pub fn is_commands(self) -> bool {
        matches!(self, Self::Greeting | Self::User | Self::Reply)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    /// Within `stat_data`.
    pub path: Vec<String>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// Why the command was skipped, if it was.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub problem: String,
}

/// Null is a value too.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl State {
    /// Of variables from a file, which may hold the two that are worked out. `None` if they are past the limits.
    pub fn imported(mut variables: Members) -> Option<Self> {
        variables.retain(|name, _| ![DISPLAY_DATA, DELTA_DATA].contains(&name.as_str()));
        check_size(variables.values()).ok().map(|()| Self { variables, ..Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.shape.is_none() && self.steps.is_empty()
    }

    pub fn stat_data(&self) -> Option<&Value> {
        self.variables.get(STAT_DATA).filter(|value| !value.is_null())
    }

    /// Replaces values that `stat_data` has, or with an empty path all of it. Does nothing if that passes a limit.
    pub fn put(&mut self, mut writes: Vec<(Vec<String>, Value)>) -> Result<(), String> {
        let root = self.variables.entry(STAT_DATA).or_insert(Value::Null);
        let swap = |root: &mut Value, (path, value): &mut (Vec<String>, Value)| {
            place(root, path).into_iter().for_each(|place| std::mem::swap(place, value));
        };
        writes.iter_mut().for_each(|write| swap(root, write));
        check_size([&*root]).inspect_err(|_| writes.iter_mut().rev().for_each(|write| swap(root, write)))
    }

    /// Notes what has been done, if anything has.
    pub fn record(&mut self, step: Step) {
        let is_commands = step.cause.is_commands();
        let number = (!step.changes.is_empty()).then_some(self.last_step + 1);
        if let Some(number) = number {
            self.remember(number, step);
        }
        if is_commands {
            self.shown_step = number;
        }
    }

    fn remember(&mut self, number: u64, step: Step) {
        self.last_step = self.last_step.max(number);
        self.steps.insert(number, step);
        self.steps.drain(..self.steps.len().saturating_sub(MAX_STEPS));
    }

    /// Replaces the variables, and records what that does to `stat_data`.
    pub fn write(&mut self, variables: Members, cause: Cause, message: usize, reason: &str) {
        let mut changes = Vec::new();
        differences(self.stat_data(), variables.get(STAT_DATA), &mut Vec::new(), &mut changes);
        changes.iter_mut().for_each(|change| reason.clone_into(&mut change.reason));
        self.variables = variables;
        self.record(Step { cause, message, changes });
    }

    /// Does again what [`Self::write`] did, wherever there is still a place for it.
    pub fn repeat(&mut self, number: u64, step: &Step) {
        for Change { path, after, .. } in &step.changes {
            let mut path: Vec<&str> = [STAT_DATA].into_iter().chain(path.iter().map(String::as_str)).collect();
            let name = path.pop().unwrap_or_default();
            let parent = path.iter().try_fold(&mut self.variables, |it, key| it.get_mut(*key)?.as_object_mut());
            match (parent, after) {
                (Some(parent), Some(value)) => drop(parent.insert(name.to_owned(), value.clone())),
                (Some(parent), None) => drop(parent.shift_remove(name)),
                (None, _) => {}
            }
        }
        self.remember(number, step.clone());
    }

    /// Whether this is the name of a variable that only [`Self::derived`] has.
    pub fn is_derived(name: &str) -> bool {
        [DISPLAY_DATA, DELTA_DATA].contains(&name)
    }

    /// `display_data` and `delta_data`, which show the newest message's changes as `old->new (reason)`.
    pub fn derived(&self) -> Members {
        let Some(mut display) = self.stat_data().cloned() else { return Members::new() };
        let mut delta = Value::Object(Members::new());
        let changes = self.shown_step.and_then(|number| self.steps.get(&number)).into_iter();
        for change in changes.flat_map(|step| &step.changes).filter(|change| change.problem.is_empty()) {
            let reason = if change.reason.is_empty() { String::new() } else { format!(" ({})", change.reason) };
            let shown = Value::from(format!("{}->{}{reason}", shown(&change.before), shown(&change.after)));
            if let Some(place) = place(&mut display, &change.path).filter(|_| change.after.is_some()) {
                place.clone_from(&shown);
            }
            let made = change.path.iter().try_fold(&mut delta, |value, key| {
                Some(value.as_object_mut()?.entry(key).or_insert_with(|| Members::new().into()))
            });
            made.into_iter().for_each(|place| place.clone_from(&shown));
        }
        Members::from_iter([(DISPLAY_DATA.to_owned(), display), (DELTA_DATA.to_owned(), delta)])
    }
}

fn shown(value: &Option<Value>) -> String {
    match value {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => "null".to_owned(),
    }
}

fn place<'a>(value: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, key| match value {
        Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
        other => other.get_mut(key),
    })
}

/// An array counts as one value.
fn differences(before: Option<&Value>, after: Option<&Value>, path: &mut Vec<String>, found: &mut Vec<Change>) {
    match (before, after) {
        _ if before == after => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                path.push(key.clone());
                differences(old.get(key), new.get(key), path, found);
                path.pop();
            }
        }
        _ => {
            let (path, before, after) = (path.clone(), before.cloned(), after.cloned());
            found.push(Change { path, before, after, ..Change::default() })
        }
    }
}

/// Says why these cannot be the variables of one scope, if they cannot.
pub fn check_size<'a>(values: impl IntoIterator<Item = &'a Value>) -> Result<(), String> {
    /// About as much as its JSON takes.
    fn bytes(value: &Value, depth: usize) -> Option<usize> {
        let deeper = depth.checked_sub(1)?;
        match value {
            Value::String(text) => Some(text.len() + 3),
            Value::Array(items) => items.iter().map(|item| Some(bytes(item, deeper)? + 1)).sum(),
            Value::Object(members) => members.iter().map(|(key, it)| Some(key.len() + bytes(it, deeper)? + 3)).sum(),
            _ => Some(4),
        }
    }
    match values.into_iter().map(|value| bytes(value, MAX_DEPTH)).sum::<Option<usize>>() {
        None => Err(format!("variables may nest at most {MAX_DEPTH} deep")),
        Some(size) if size > MAX_BYTES => Err(format!("variables may take at most {} MiB", MAX_BYTES >> 20)),
        Some(_) => Ok(()),
    }
}
