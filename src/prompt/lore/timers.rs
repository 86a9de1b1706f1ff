//! Sticky entries and cooldowns, which are counted in chat messages.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Entry;

/// By book id and uid.
pub type Timers = BTreeMap<String, BTreeMap<String, Timer>>;

/// The chat's length when each effect began. How long it lasts is read from the entry, so an edit counts at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Timer {
    #[serde(skip_serializing_if = "Option::is_none")]
    stuck_since: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cooling_since: Option<usize>,
}

impl Timer {
    /// The effects that hold once the chat has `length` messages.
    pub fn at(self, length: usize, entry: &Entry) -> Self {
        // An effect that began at this length or later belongs to a reply that is being replaced.
        let began = |since: &usize| *since < length;
        let stuck_since = self.stuck_since.filter(began);
        let cooling_since = match stuck_since {
            Some(since) if length >= since + entry.sticky => Some(length),
            _ => self.cooling_since.filter(began),
        };
        Self {
            stuck_since: stuck_since.filter(|since| length < since + entry.sticky),
            cooling_since: cooling_since.filter(|since| length < since + entry.cooldown),
        }
    }

    /// Starts the effects of an entry that has activated. One that is under way is not extended.
    pub fn start(&mut self, length: usize, entry: &Entry) {
        self.stuck_since = self.stuck_since.or((entry.sticky > 0).then_some(length));
        self.cooling_since = self.cooling_since.or((entry.cooldown > 0).then_some(length));
    }

    /// Takes over an effect that began in another program.
    pub fn resume(&mut self, is_sticky: bool, since: usize) {
        *(if is_sticky { &mut self.stuck_since } else { &mut self.cooling_since }) = Some(since);
    }

    pub fn is_stuck(self) -> bool {
        self.stuck_since.is_some()
    }

    pub fn is_cooling(self) -> bool {
        self.cooling_since.is_some()
    }

    pub fn is_running(self) -> bool {
        self.is_stuck() || self.is_cooling()
    }
}
