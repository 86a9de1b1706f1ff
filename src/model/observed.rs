//! What a model's replies have shown about it. It holds for as long as the connection's settings stand.

use std::collections::HashMap;

use parking_lot::Mutex;
use prost::Message;

use super::Connection;
use super::services::Counting;
use crate::prompt::ModelFacts;
use crate::text;

/// In a shorter prompt the chat template's own tokens would distort the ratio.
const MIN_COUNTED: f64 = 500.0;
/// Each change moves the place where a long chat is cut, and so costs the service's cache.
const TOLERANCE: f64 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observed {
    /// The service's tokens for each of ours.
    pub token_ratio: f64,
    pub thinks: bool,
    /// Its chat template opens the reasoning, so that the reply has only the closing tag.
    pub starts_in_thought: bool,
}

impl Default for Observed {
    fn default() -> Self {
        Self { token_ratio: 1.0, thinks: false, starts_in_thought: false }
    }
}

impl Observed {
    /// A prompt of `counted` tokens by our vocabulary had `reported` by the service's, which has `room` for a prompt.
    pub fn compare(&mut self, counted: f64, reported: u64, room: u32, counting: Counting) {
        let reported = reported as f64;
        let most = reported / counted;
        if counted < MIN_COUNTED || !ModelFacts::PLAUSIBLE_RATIOS.contains(&most) {
            return;
        }
        // The ratio matters for a prompt that fills the room. The surplus may grow with the prompt, or be a relay's
        // fixed preamble, so a sample only bounds it: the larger, the more tightly. Too low a ratio is corrected by the
        // next long prompt, whereas too high a one refuses the very prompt that would correct it.
        let room = f64::from(room).max(reported);
        let least = (room / (room - (reported - counted))).min(most);
        let ratio = self.token_ratio.clamp(least, most);
        // A count that may be short must not make the next prompt longer than the model takes.
        let ratio = match counting {
            Counting::Whole => ratio,
            Counting::Kept => ratio.max(1.0),
            Counting::Uncached => ratio.max(self.token_ratio),
        };
        let change = ratio / self.token_ratio - 1.0;
        if !(-TOLERANCE..=TOLERANCE / 2.0).contains(&change) {
            self.token_ratio = ratio;
        }
    }
}

/// An [`Observed`] between two runs. The field numbers are a storage format.
#[derive(Clone, PartialEq, Message)]
pub struct Learnt {
    /// The SHA-256 of the settings for which it holds.
    #[prost(string, tag = "1")]
    settings: String,
    #[prost(double, tag = "2")]
    token_ratio: f64,
    #[prost(bool, tag = "3")]
    thinks: bool,
    #[prost(bool, tag = "4")]
    starts_in_thought: bool,
}

/// By the SHA-256 of the settings.
#[derive(Default)]
pub struct Observations(Mutex<HashMap<String, Observed>>);

impl Observations {
    pub fn of(&self, connection: &Connection) -> Observed {
        self.0.lock().get(&key(connection)).copied().unwrap_or_default()
    }

    pub fn update(&self, connection: &Connection, change: impl FnOnce(&mut Observed)) {
        change(self.0.lock().entry(key(connection)).or_default());
    }

    pub fn learnt(&self, connection: &Connection) -> Learnt {
        let Observed { token_ratio, thinks, starts_in_thought } = self.of(connection);
        Learnt { settings: key(connection), token_ratio, thinks, starts_in_thought }
    }

    /// What this run has seen is newer, and stays.
    pub fn restore(&self, Learnt { settings, token_ratio, thinks, starts_in_thought }: Learnt) {
        self.0.lock().entry(settings).or_insert(Observed { token_ratio, thinks, starts_in_thought });
    }
}

fn key(connection: &Connection) -> String {
    text::sha256(connection.settings.encode_to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ratio_after(counting: Counting, reports: &[(f64, u64)]) -> f64 {
        ratio_in(0, counting, reports)
    }

    fn ratio_in(room: u32, counting: Counting, reports: &[(f64, u64)]) -> f64 {
        let mut observed = Observed::default();
        reports.iter().for_each(|(counted, reported)| observed.compare(*counted, *reported, room, counting));
        observed.token_ratio
    }

    #[test]
    fn the_ratio_follows_only_reports_that_can_be_believed() {
        assert_eq!(ratio_after(Counting::Whole, &[(1000.0, 1300), (2000.0, 2610), (2000.0, 2560)]), 1.3);
        assert_eq!(ratio_after(Counting::Whole, &[(1000.0, 700)]), 0.7);
        assert_eq!(ratio_after(Counting::Whole, &[(40.0, 80), (1000.0, 0), (1000.0, 4000), (0.0, 0)]), 1.0);
        assert_eq!(ratio_after(Counting::Kept, &[(8000.0, 4096)]), 1.0);
        assert_eq!(ratio_after(Counting::Uncached, &[(1000.0, 1300), (3000.0, 3000)]), 1.3);
    }

    #[test]
    fn a_relays_own_preamble_does_not_shrink_the_context_for_good() {
        assert_eq!(ratio_after(Counting::Kept, &[(600.0, 1100), (10_000.0, 10_500)]), 1.05);
        // However many small prompts come, one of 3,000 tokens and the relay's 700 still fits.
        for counting in [Counting::Whole, Counting::Kept, Counting::Uncached] {
            let ratio = ratio_in(3800, counting, &[(600.0, 1300); 50]);
            assert_eq!(ratio, 3800.0 / 3100.0);
        }
    }

    #[test]
    fn a_small_prompt_does_not_undo_what_a_large_one_showed() {
        for small in [(600.0, 1300), (600.0, 780)] {
            assert_eq!(ratio_in(3900, Counting::Whole, &[(3000.0, 3900), small]), 1.3);
        }
    }
}
