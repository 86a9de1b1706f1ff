//! Example dialogue, as blocks of turns.

use std::iter;

use crate::text;

const MARKER: &str = "<START>";

/// Who speaks a turn of an example.
#[derive(Clone, Copy, PartialEq)]
pub enum Speaker {
    User,
    Character,
}

impl Speaker {
    /// The `name` of the system message that carries the turn.
    pub fn message_name(self) -> &'static str {
        match self {
            Self::User => "example_user",
            Self::Character => "example_assistant",
        }
    }
}

/// The trimmed blocks between `<START>` markers. A marker alone is no example, but an empty block among others counts.
pub fn blocks(examples: &str) -> impl Iterator<Item = &str> {
    let is_marker = |&at: &usize| examples.get(at..at + MARKER.len()).is_some_and(|s| s.eq_ignore_ascii_case(MARKER));
    let markers: Vec<_> = examples.match_indices('<').map(|(at, _)| at).filter(is_marker).collect();
    let starts = iter::once(0).chain(markers.iter().map(|at| at + MARKER.len()));
    let ends = markers.iter().copied().chain([examples.len()]);
    let mut blocks: Vec<_> = starts.zip(ends).map(|(start, end)| text::trim(&examples[start..end])).collect();
    if blocks == ["", ""] {
        blocks.clear();
    }
    let skipped = usize::from(blocks.first() == Some(&""));
    blocks.into_iter().skip(skipped)
}

/// The turns of a block. Text before the first label opens the first turn, on a line of its own.
pub fn turns(block: &str, user: &str, character: &str) -> Vec<(Speaker, String)> {
    let mut turns: Vec<(Speaker, String)> = Vec::new();
    let mut preamble = String::new();
    for line in block.split_inclusive('\n') {
        let current = turns.last().map(|(speaker, _)| *speaker);
        let others = [(Speaker::User, user), (Speaker::Character, character)].into_iter();
        let mut others = others.filter(|(speaker, _)| Some(*speaker) != current);
        match others.find_map(|(speaker, name)| Some((speaker, line.strip_prefix(name)?.strip_prefix(':')?))) {
            Some((speaker, said)) => {
                turns.push((speaker, std::mem::take(&mut preamble) + said.trim_start_matches(' ')))
            }
            None => turns.last_mut().map_or(&mut preamble, |(_, text)| text).push_str(line),
        }
    }
    turns.into_iter().map(|(speaker, text)| (speaker, text::trim(&text).to_owned())).collect()
}
