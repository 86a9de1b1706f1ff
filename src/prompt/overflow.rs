//! What a chat with memory does once its history no longer fits: it makes room for recall, and trims in large steps.

use super::draft::Draft;
use super::history::History;
use super::macros::Macros;
use super::recall::Recollection;
use super::scripts::Scripts;
use super::{Memo, Role, Turn};

/// The share of its room that a steady history fills after a step. It then grows until the room is full again.
const AFTER_STEP: f64 = 0.7;
/// One that fills less than this was cut for a smaller context or a longer chat, and starts anew.
const TOO_EMPTY: f64 = 0.5;

/// A message of the chat that fits, or one that is injected between them.
pub struct Fitting {
    pub draft: Draft,
    /// `None` if it is injected.
    pub depth: Option<usize>,
}

#[derive(Default)]
pub struct Kept {
    pub recalled: Option<Draft>,
    /// The counted tokens of the room that are left.
    pub left: u64,
    /// The index in the whole chat at which a steady history begins.
    pub steady_start: usize,
}

/// `chat` is all that fits `room`, newest first, and loses its oldest.
pub fn apply(
    macros: &mut Macros,
    scripts: &mut Scripts,
    (history, turn): (&History, &Turn),
    chat: &mut Vec<Fitting>,
    room: u64,
) -> Kept {
    let (memo, memory, start) = (macros.chat.memo, macros.chat.setup.memory, macros.chat.state.steady_start);
    let budget = (room as f64 * memory.recall_share) as u64;
    let mut count = fitting(chat, memo, room - budget);
    let mut steady_start = 0;
    if memory.steady {
        let index = |fitting: &Fitting| fitting.depth.map(|depth| history.total() - 1 - depth);
        let since_start = chat[..count].iter().position(|fitting| index(fitting) == Some(start)).map(|at| at + 1);
        let share = |share: f64| ((room - budget) as f64 * share) as u64;
        count = since_start
            .filter(|count| cost(&chat[..*count], memo) >= share(TOO_EMPTY))
            .unwrap_or_else(|| fitting(chat, memo, share(AFTER_STEP)));
        steady_start = chat[..count].iter().rev().find_map(index).unwrap_or(0);
    }
    let seq = |fitting: &Fitting| fitting.depth.and_then(|depth| history.seq(depth));
    let below = chat[..count].iter().rev().find_map(seq).unwrap_or(i64::MAX);
    let budget = budget.min(room - cost(&chat[..count], memo));
    let first_index = macros.chat.history.len() + 1;
    let recalled = Recollection::choose(macros, scripts, (turn, first_index), below, budget);
    if !memory.steady {
        // What recall has left of its share goes back to the history.
        let unrecalled = chat.iter().position(|fitting| seq(fitting).is_some_and(|seq| recalled.holds(seq)));
        count = fitting(&chat[..unrecalled.unwrap_or(chat.len())], memo, room - recalled.tokens).max(count);
    }
    chat.truncate(count);
    let left = room.saturating_sub(cost(chat, memo) + recalled.tokens);
    Kept { recalled: recalled.into_draft(), left, steady_start }
}

fn cost(chat: &[Fitting], memo: &Memo) -> u64 {
    chat.iter().map(|fitting| fitting.draft.cost(memo)).sum()
}

/// How many of the newest fit. The newest message is always kept, and a tool's result never without its call.
fn fitting(chat: &[Fitting], memo: &Memo, room: u64) -> usize {
    let mut spent = 0;
    let fits = |fitting: &&Fitting| {
        spent += fitting.draft.cost(memo);
        spent <= room
    };
    let newest = chat.iter().position(|fitting| fitting.depth.is_some()).map_or(0, |at| at + 1);
    let mut count = chat.iter().take_while(fits).count().max(newest);
    while count > newest && chat[count - 1].draft.role == Role::Tool {
        count -= 1;
    }
    count
}
