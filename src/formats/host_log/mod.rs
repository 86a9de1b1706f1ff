//! The session logs of DSH, the program that hosted the legacy plugins: a header, then one event to a line.

mod frames;
mod repair;

use std::collections::{HashMap, VecDeque};

use super::{Json, Result, Value, invalid};
use crate::text;

/// The newest format that is read. From 0 to 3 the events are alike, and only their seqs differ.
pub const VERSION: u32 = 3;
/// Opens the id of each message that was inserted when a log was converted to version 3.
const MIGRATION_MARK: &str = "v2-to-v3-system-";

#[derive(Clone, Debug)]
pub struct Header {
    pub id: String,
    pub version: u32,
    pub created_at: i64,
    pub parent: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub seq: i64,
    pub time: i64,
    pub kind: String,
    /// The whole line.
    pub json: Json,
    /// Streamed pieces of a reply came just before it. They are not kept, since the reply repeats them.
    after_chunks: bool,
}

#[derive(Clone, Debug)]
pub struct Log {
    pub header: Header,
    pub events: Vec<Event>,
    /// The end of the file was missing, as after a crash.
    pub is_cut_short: bool,
}

/// The version that a file's name gives, if it is the name of a log.
pub fn version_in(file_name: &str) -> Option<u32> {
    match file_name.strip_suffix(".zstd").unwrap_or(file_name).strip_prefix("session.")?.strip_suffix("jsonl")? {
        "" => Some(0),
        version => version.strip_prefix('v')?.strip_suffix('.')?.parse().ok(),
    }
}

impl Header {
    /// Unpacks no more of the file than it must.
    pub fn read(file: &[u8]) -> Result<Self> {
        let no_header = |cause: &str| invalid(format!("it does not begin with the header of a DSH session: {cause}"));
        let json = Json::decode(&frames::first_line(file)).map_err(|error| no_header(&error.to_string()))?;
        let header = json.value();
        let (Some("session"), Some(id), Some(version)) =
            (header.text_at(&["type"]).as_deref(), header.text_at(&["id"]), integer_at(header, &["version"]))
        else {
            return Err(no_header("that has the type \"session\", an id, and a whole number as its version"));
        };
        let version = u32::try_from(version).unwrap_or(u32::MAX);
        check_version(version)?;
        let created_at = integer_at(header, &["createdAt"]).unwrap_or_default();
        Ok(Self { id, version, created_at, parent: header.text_at(&["parentSession"]) })
    }
}

pub fn check_version(version: u32) -> Result<()> {
    if version <= VERSION {
        return Ok(());
    }
    Err(invalid(format!(
        "it has DSH's log format V{version}, and tavernd reads V0 to V{VERSION}; upgrade tavernd, or import a copy of \
         the folder that has only the older log, which lacks the turns played since"
    )))
}

impl Log {
    pub fn read(file: &[u8]) -> Result<Self> {
        let (header, (content, is_cut_short)) = (Header::read(file)?, frames::unpack(file)?);
        let mut log = Self { header, events: Vec::new(), is_cut_short };
        let mut after_chunks = false;
        let lines = content.split_inclusive(|byte| *byte == b'\n').zip(1..).skip(1);
        for (line, number) in lines.filter(|(line, _)| !line.trim_ascii().is_empty()) {
            let damaged = |cause: &str| invalid(format!("line {number} of the log is damaged: {cause}"));
            let json = match Json::decode(line) {
                Ok(json) => json,
                // To the parser, every line is the first.
                Err(error) if line.ends_with(b"\n") => {
                    return Err(damaged(&error.to_string().replace("line 1 column", "column")));
                }
                Err(_) => return Ok(Self { is_cut_short: true, ..log }),
            };
            let kind = json.value().text_at(&["type"]).ok_or_else(|| damaged("it has no type"))?;
            if kind == "assistant/chunk" || kind.ends_with("-chunks") {
                after_chunks = true;
                continue;
            }
            let last = log.events.last();
            let seq = integer_at(json.value(), &["seq"]).filter(|seq| last.is_none_or(|last| last.seq < *seq));
            let seq = seq.ok_or_else(|| damaged("its seq is no whole number above the one before"))?;
            let time = integer_at(json.value(), &["time"]).unwrap_or_default();
            log.events.push(Event { seq, time, kind, json, after_chunks: std::mem::take(&mut after_chunks) });
        }
        Ok(log)
    }

    pub fn title(&self) -> Option<String> {
        self.events.iter().rfind(|event| event.kind == "session/title")?.text(&["data", "title"])
    }

    /// Whether its seqs, or those of the session that it was forked from, were once others.
    pub fn is_migrated(&self) -> bool {
        let ids = self.of_kind("system/message").filter_map(|event| event.text(&["data", "message", "id"]));
        ids.into_iter().any(|id| id.strip_prefix(MIGRATION_MARK).is_some_and(text::is_sha256))
    }

    /// How many messages were accepted and never got their turn.
    pub fn waiting(&self) -> usize {
        self.of_kind("agent/inbox/spliced").fold(0, |waiting, splice| {
            let inserted = splice.json.value().at(&["data", "inserted"]).map_or(0, |list| list.items().count());
            (waiting + inserted).saturating_sub(splice.integer(&["data", "removedCount"]).unwrap_or(0) as usize)
        })
    }

    /// Pairs the seqs of an older log of this session with the seqs that its events have in this one.
    ///
    /// A conversion adds and drops events, but the others keep their kind, their time and their order.
    pub fn seqs_since(&self, old: &Self) -> Vec<(i64, i64)> {
        let identity = |event: &Event| {
            let message_id = event.message().and_then(|message| message.text_at(&["id"]));
            message_id.map_or_else(|| (event.kind.clone(), event.time), |id| (id, 0))
        };
        let mut seqs: HashMap<_, VecDeque<i64>> = HashMap::new();
        self.events.iter().for_each(|event| seqs.entry(identity(event)).or_default().push_back(event.seq));
        old.events.iter().filter_map(|event| Some((event.seq, seqs.get_mut(&identity(event))?.pop_front()?))).collect()
    }

    fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.kind == kind)
    }
}

impl Event {
    pub fn message(&self) -> Option<Value<'_>> {
        let is_message = self.kind.ends_with("/message") || self.kind == "tool/result";
        let data = is_message.then(|| self.json.value().get("data"))??;
        // A user's message has no wrapper.
        Some(data.get("message").unwrap_or(data)).filter(|message| message.get("content").is_some())
    }

    /// The first and last seq of the run of messages that this one takes the place of.
    pub fn replaces(&self) -> Option<(i64, i64)> {
        let end = |key, older| self.integer(&["surfaceOp", key]).or_else(|| self.integer(&["surfaceOp", older]));
        end("startSeq", "start").zip(end("endSeq", "end"))
    }

    pub fn text(&self, path: &[&str]) -> Option<String> {
        self.json.value().text_at(path)
    }

    pub fn integer(&self, path: &[&str]) -> Option<i64> {
        integer_at(self.json.value(), path)
    }
}

/// From 0 to the largest that JavaScript holds exactly.
fn integer_at(value: Value, path: &[&str]) -> Option<i64> {
    let number = value.at(path)?.as_f64().filter(|number| number.fract() == 0.0)?;
    Some(number as i64).filter(|number| (0..1 << 53).contains(number))
}
