//! `catalog.json`: the list of playthroughs.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use jiff::civil::DateTime;
use serde_json::value::RawValue;

use super::ext::{self, Ext};
use super::json::{self, Flaw, KeyOrder, Members, Raw, ensure, raw, string_that};
use super::{Document, Timeline};
use crate::error::{Code, Result};
use crate::play::workspace::WorkspacePath;
use crate::{ids, text};

const CHARACTER_ID: &str = "characterId";
const CHARACTER_NAME: &str = "characterName";
const CHARACTER_SHA256: &str = "characterSha256";
const ROOT_SESSION_ID: &str = "rootSessionId";
const PLAYTHROUGH_NUMBER: &str = "playthroughNumber";
const ARCHIVED_AT: &str = "archivedAt";

const SEGMENT_RULE: &str = "must be up to 200 of A-Z a-z 0-9 . _ - and start with a letter or digit";

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Ids and paths are unique.
    pub playthroughs: Vec<Playthrough>,
    pub ext: Ext,
    pub order: KeyOrder,
}

#[derive(Clone, Debug)]
pub struct Playthrough {
    pub id: String,
    /// Of its timeline.
    pub path: WorkspacePath,
    pub title: Option<String>,
    pub last_opened_at: Option<String>,
    pub ext: Ext,
    pub order: KeyOrder,
}

impl Catalog {
    /// The catalog at the top of the workspace is the one that lists its playthroughs.
    pub fn path() -> WorkspacePath {
        WorkspacePath::parse(Self::FILE_NAME).expect("the name is a plain one")
    }

    /// The highest number of each card's playthroughs. Archived ones keep their numbers, and rows without one count too.
    pub fn last_numbers(&self) -> HashMap<String, u64> {
        let mut cards: HashMap<String, (u64, u64)> = HashMap::new();
        for row in &self.playthroughs {
            let (place, highest) = cards.entry(row.character_id()).or_default();
            *place += 1;
            let number = row.ext.get(PLAYTHROUGH_NUMBER).and_then(|number| json::whole_number(number).ok());
            *highest = number.unwrap_or(*place).max(*highest);
        }
        cards.into_iter().map(|(id, (_, highest))| (id, highest)).collect()
    }

    pub fn get(&mut self, id: &str) -> Result<&mut Playthrough> {
        let found = self.playthroughs.iter_mut().find(|playthrough| playthrough.id == id);
        found.ok_or_else(|| Code::PlaythroughNotFound.error("the catalog has no playthrough with this id"))
    }

    fn check_unique(&self) -> Result<(), Flaw> {
        let (mut ids, mut paths) = (HashSet::new(), HashSet::new());
        self.playthroughs.iter().enumerate().try_for_each(|(index, playthrough)| {
            let unique = ids.insert(&playthrough.id) && paths.insert(&playthrough.path);
            ensure(unique, "has the id or path of an earlier one").map_err(|flaw| flaw.at(index).under("playthroughs"))
        })
    }
}

impl Document for Catalog {
    const FILE_NAME: &str = "catalog.json";
    const INVALID: Code = Code::PlayCatalogInvalid;

    fn read(json: &RawValue) -> Result<Self, Flaw> {
        let members = Members::of(json)?;
        let catalog = Self {
            order: members.only(&["playthroughs", "ext"])?,
            playthroughs: members.required("playthroughs", |json| json::list(json, Playthrough::read))?,
            ext: Ext::of(&members)?,
        };
        catalog.check_unique()?;
        Ok(catalog)
    }

    fn to_text(&self) -> String {
        let playthroughs = json::raw_list(&self.playthroughs, Playthrough::to_json);
        self.order.object([("playthroughs", Some(playthroughs)), ("ext", self.ext.to_json())]).to_string()
    }
}

impl Playthrough {
    /// A row whose timeline is in a directory of its own, below its card's.
    pub fn new(character_id: &str, id: String) -> Result<Self> {
        let path = WorkspacePath::parse(&format!("{character_id}/{id}/{}", Timeline::FILE_NAME))?;
        Ok(Self { id, path, title: None, last_opened_at: None, ext: Ext::default(), order: KeyOrder::default() })
    }

    /// Rows from before the card was recorded have it as the first part of their path.
    pub fn character_id(&self) -> String {
        self.ext.string(CHARACTER_ID).unwrap_or_else(|| self.path.names().take(1).collect())
    }

    /// The name and hash let a frontend say which card is missing, once it has been deleted.
    pub fn set_character(&mut self, id: &str, name: &str, sha256: Option<&str>) {
        self.ext.set(CHARACTER_ID, id);
        self.ext.set(CHARACTER_NAME, name);
        match sha256 {
            Some(sha256) => self.ext.set(CHARACTER_SHA256, sha256),
            None => self.ext.remove(CHARACTER_SHA256),
        }
    }

    pub fn character_name(&self) -> Option<String> {
        self.ext.string(CHARACTER_NAME)
    }

    pub fn set_number(&mut self, number: u64) {
        self.ext.set(PLAYTHROUGH_NUMBER, &number);
    }

    pub fn archived_at(&self) -> Option<String> {
        self.ext.string(ARCHIVED_AT)
    }

    pub fn set_archived_at(&mut self, time: Option<String>) {
        match time {
            Some(time) => self.ext.set(ARCHIVED_AT, &time),
            None => self.ext.remove(ARCHIVED_AT),
        }
    }

    pub fn set_root(&mut self, session_id: &str) {
        self.ext.set(ROOT_SESSION_ID, session_id);
    }

    pub fn root_session_id(&self) -> Option<String> {
        self.ext.string(ROOT_SESSION_ID)
    }

    /// The root session, then the session of every variant, each once.
    pub fn members(&self, timeline: &Timeline) -> IndexSet<String> {
        self.root_session_id()
            .into_iter()
            .chain(timeline.variants().map(|variant| variant.session_id.clone()))
            .collect()
    }

    /// The imported transcript was bound to the root session, and goes with it.
    pub fn clear_root(&mut self) {
        self.ext.remove(ROOT_SESSION_ID);
        self.ext.remove(ext::IMPORT_CONTEXT_PATH);
    }

    fn read(json: &RawValue) -> Result<Self, Flaw> {
        let members = Members::of(json)?;
        Ok(Self {
            order: members.only(&["id", "path", "title", "lastOpenedAt", "ext"])?,
            id: members.required("id", |json| string_that(json, ids::is_segment, SEGMENT_RULE))?,
            path: members.required("path", timeline_path)?,
            title: members.optional("title", json::string)?,
            last_opened_at: members.optional("lastOpenedAt", json::string)?,
            ext: Ext::with_rules(&members, check_own)?,
        })
    }

    fn to_json(&self) -> Raw {
        self.order.object([
            ("id", Some(raw(&self.id))),
            ("path", Some(raw(self.path.as_str()))),
            ("title", self.title.as_ref().map(raw)),
            ("lastOpenedAt", self.last_opened_at.as_ref().map(raw)),
            ("ext", self.ext.to_json()),
        ])
    }
}

fn timeline_path(json: &RawValue) -> Result<WorkspacePath, Flaw> {
    let path =
        Some(json::string(json)?).filter(|path| path.contains('/') && ext::is_segment_path(path, Timeline::FILE_NAME));
    path.and_then(|path| WorkspacePath::parse(&path).ok())
        .ok_or_else(|| Flaw::new("must be a relative path of plain names that ends in /timeline.json"))
}

fn check_own(own: &Members) -> Result<(), Flaw> {
    let check = |key, holds: fn(&str) -> bool, rule| own.optional(key, |json| string_that(json, holds, rule));
    check(CHARACTER_ID, ids::is_segment, SEGMENT_RULE)?;
    check(CHARACTER_NAME, |name| text::units(name) <= 200, "must be a string of up to 200 characters")?;
    check(CHARACTER_SHA256, |hash| text::is_sha256(&hash.to_ascii_lowercase()), "must be 64 hex digits")?;
    check(ROOT_SESSION_ID, ids::is_session_id, "must be a session id")?;
    check(ARCHIVED_AT, is_utc_time, "must be a time in the form 2031-03-04T05:06:07.089Z")?;
    own.optional(PLAYTHROUGH_NUMBER, |json| ensure(json::whole_number(json)? >= 1, "must be at least 1"))?;
    ext::check_import_context_path(own)
}

fn is_utc_time(text: &str) -> bool {
    let time = text.strip_suffix('Z').and_then(|civil| civil.parse::<DateTime>().ok());
    time.is_some_and(|time| time.year() >= 0 && format!("{time:.3}Z") == text)
}
