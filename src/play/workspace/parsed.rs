//! The timelines in play, kept parsed. Every call on a playthrough begins with its timeline, and a long one has
//! megabytes. A copy is used only while the file still has the very bytes that it came from.

use quick_cache::unsync::Cache;

use super::{Loaded, Locked, WorkspacePath};
use crate::error::Result;
use crate::play::document::Timeline;
use crate::text;

const KEPT: usize = 4;

pub struct Parsed(Cache<WorkspacePath, Loaded<Timeline>>);

impl Default for Parsed {
    fn default() -> Self {
        Self(Cache::new(KEPT))
    }
}

impl Locked<'_> {
    pub fn timeline(&mut self, path: &WorkspacePath) -> Result<Loaded<Timeline>> {
        if let Some(kept) = self.parsed.0.get(path)
            && kept.revision == self.root.content(path)?.map(text::sha256)
        {
            return Ok(kept.clone());
        }
        self.root.load(path).inspect(|timeline| self.keep(timeline))
    }

    pub fn save_timeline(&mut self, timeline: &mut Loaded<Timeline>) -> Result<()> {
        self.save(timeline).inspect(|()| self.keep(timeline))
    }

    fn keep(&mut self, timeline: &Loaded<Timeline>) {
        self.parsed.0.insert(timeline.path.clone(), timeline.clone());
    }
}
