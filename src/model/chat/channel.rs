//! The text or the reasoning of a reply, which a service may send as deltas, as whole messages, or as both.

use super::deltas::Deltas;
use crate::model::fragment::Joiner;

/// Its methods give what is new in the words, or `None` if they contradict what has been said.
#[derive(Default)]
pub struct Channel {
    deltas: Deltas,
    said: Vec<u8>,
    /// How much of that the deltas have covered. Messages gave the rest.
    covered: usize,
    /// A message stands for everything so far. Until that shows, it may be the next piece.
    retells: bool,
}

impl Channel {
    pub fn delta(&mut self, words: &[u8]) -> Option<Vec<u8>> {
        if words.is_empty() {
            return Some(Vec::new());
        }
        let piece = self.deltas.push(words, &self.said[..self.covered])?;
        self.piece(&piece)
    }

    pub fn message(&mut self, words: &[u8]) -> Option<Vec<u8>> {
        if words.is_empty() {
            return Some(Vec::new());
        }
        let held = self.deltas.told(words);
        Some([self.piece(&held)?, self.whole(words)?].concat())
    }

    /// What was held back until the end.
    pub fn finish(&mut self) -> Option<Vec<u8>> {
        let held = self.deltas.finish();
        self.piece(&held)
    }

    fn piece(&mut self, words: &[u8]) -> Option<Vec<u8>> {
        if words.is_empty() {
            return Some(Vec::new());
        }
        let ahead = &self.said[self.covered..];
        let shared = words.len().min(ahead.len());
        let new = if words[..shared] == ahead[..shared] {
            self.covered += words.len();
            &words[shared..]
        } else if self.covered == 0 {
            // The first delta goes on from the message.
            self.covered = self.said.len() + words.len();
            words
        } else {
            return None;
        };
        self.retells = true;
        self.said.extend_from_slice(new);
        Some(new.to_vec())
    }

    fn whole(&mut self, words: &[u8]) -> Option<Vec<u8>> {
        let new = match words.strip_prefix(&self.said[..]) {
            Some(new) => {
                self.retells |= !self.said.trim_ascii().is_empty();
                new.to_vec()
            }
            None if !self.retells => words.to_vec(),
            None if self.said.ends_with(words) => Vec::new(),
            None => self.beyond(words)?,
        };
        self.said.extend_from_slice(&new);
        Some(new)
    }

    /// A retelling may be trimmed or lack a leading section, and has whole the characters that deltas cut in two.
    fn beyond(&self, words: &[u8]) -> Option<Vec<u8>> {
        let (said, told) = (Joiner::whole(&self.said), Joiner::whole(words));
        if said.trim_end().ends_with(told.trim()) || said.trim_start().starts_with(told.trim()) {
            return Some(Vec::new());
        }
        told.trim_start().strip_prefix(said.trim_start()).map(Vec::from)
    }
}
