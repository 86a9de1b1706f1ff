//! Deltas, which some servers send cumulatively: each has all the text so far.
//!
//! Nothing announces that, and true deltas may repeat one another too. So deltas that each begin with the one before
//! are held back until the stream shows which they are.

use std::collections::HashSet;
use std::mem;

/// So many deltas in a row that each begin with the one before and end in prose are no accident.
const EVIDENT_RUN: u32 = 4;
const MAX_HELD: usize = 4096;

#[derive(Default)]
pub struct Deltas {
    kind: Kind,
    last: Vec<u8>,
    /// How many deltas up to the last have each begun with the one before. Equal ones count once.
    run: u32,
    /// It is never held back, since it means the same in both kinds.
    first: Vec<u8>,
    held: Vec<u8>,
}

#[derive(Default)]
enum Kind {
    #[default]
    Unknown,
    Pieces,
    Cumulative,
}

impl Deltas {
    /// What can be added to `said` now, or `None` if the stream has turned out to be of the other kind.
    pub fn push(&mut self, words: &[u8], said: &[u8]) -> Option<Vec<u8>> {
        let last = mem::replace(&mut self.last, words.to_vec());
        let beyond = words.strip_prefix(&last[..]);
        self.run = beyond.map_or(1, |beyond| self.run + u32::from(!beyond.is_empty()));
        let is_evident = self.run >= EVIDENT_RUN && is_prose(words);
        match self.kind {
            Kind::Cumulative => beyond.map(Vec::from),
            Kind::Pieces if is_evident => None,
            // The whole reply once more, to end with.
            Kind::Pieces if words == said && words != last && is_prose(words) => Some(Vec::new()),
            Kind::Pieces => Some(words.to_vec()),
            Kind::Unknown if last.is_empty() => {
                self.first = words.to_vec();
                Some(words.to_vec())
            }
            Kind::Unknown => {
                self.held.extend_from_slice(words);
                Some(match self.run {
                    1 => self.settle(false),
                    _ if is_evident || self.held.len() > MAX_HELD => self.finish(),
                    _ => Vec::new(),
                })
            }
        }
    }

    /// What was held back, now that a whole message shows how the deltas were meant.
    pub fn told(&mut self, message: &[u8]) -> Vec<u8> {
        let joined = [&self.first[..], &self.held].concat();
        self.settle(message.starts_with(&self.last) && !message.starts_with(&joined))
    }

    /// What was held back. No reply begins with the same word twice, and nothing between, and then ends.
    pub fn finish(&mut self) -> Vec<u8> {
        self.settle(self.run > 2 || String::from_utf8_lossy(&self.first).contains(char::is_alphanumeric))
    }

    fn settle(&mut self, is_cumulative: bool) -> Vec<u8> {
        let held = mem::take(&mut self.held);
        if held.is_empty() {
            return held;
        }
        self.kind = if is_cumulative { Kind::Cumulative } else { Kind::Pieces };
        if is_cumulative { self.last[self.first.len()..].to_vec() } else { held }
    }
}

/// Longer than a token, and no mere rule or indent.
fn is_prose(words: &[u8]) -> bool {
    words.len() >= 24 && words.iter().collect::<HashSet<_>>().len() > 6
}
