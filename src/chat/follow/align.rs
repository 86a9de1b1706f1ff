//! Lays a client's history beside a path of marks, from their common last message backwards. Pure.

use crate::store::{Mark, Part};

#[derive(Default)]
pub struct Alignment {
    /// Each message that the path has, by its index in the history, oldest first. Where the digests differ, the client
    /// has edited it.
    pub shared: Vec<(usize, Mark)>,
    /// What the path has between those, and the history lacks.
    pub left_out: Vec<Mark>,
    /// The two begin with the same message.
    pub is_whole: bool,
    /// The history's oldest messages are not on the path, and were passed over.
    pub has_strange_start: bool,
}

/// `None` if the history has a message that cannot be placed. With `may_join`, such a one ends what they share.
pub fn align(history: &[(Part, &str)], path: &[Mark], may_join: bool) -> Option<Alignment> {
    let is_same = |said: usize, mark: usize| history[said].1 == path[mark].digest;
    let is_held = |said: usize, mark: usize| match said {
        0 => path[mark].parent.is_none(),
        _ => mark > 0 && is_same(said - 1, mark - 1),
    };
    let is_in_place = |said: usize, mark: usize| said == mark && path[0].parent.is_none();
    let mut found = Alignment::default();
    let (mut messages, mut marks) = (history.len(), path.len());
    while let Some((said, mark)) = messages.checked_sub(1).zip(marks.checked_sub(1)) {
        let may_be_edit = history[said].0 == path[mark].part && !path[mark].part.is_tool_traffic();
        // An edit and a gap are believed only where the message before them agrees again, or the count from the start.
        let at = if is_same(said, mark) || (may_be_edit && is_held(said, mark)) {
            Some(mark)
        } else {
            let after_gap = (0..mark).rfind(|at| is_same(said, *at) && (is_held(said, *at) || is_in_place(said, *at)));
            after_gap.or((may_be_edit && is_in_place(said, mark)).then_some(mark))
        };
        let Some(at) = at else { break };
        found.left_out.extend_from_slice(&path[at + 1..marks]);
        found.shared.push((said, path[at].clone()));
        (messages, marks) = (said, at);
    }
    found.shared.reverse();
    found.has_strange_start = messages > 0;
    found.is_whole = messages == 0 && found.shared.first().is_some_and(|(_, first)| first.parent.is_none());
    // A client that trims may cut into its oldest message, or put a summary in its place.
    (messages == 0 || (messages == 1 && marks > 0) || may_join).then_some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(word: &str) -> Part {
        if word.starts_with('u') { Part::User } else { Part::Reply }
    }

    /// The marks that the history's messages are taken for, those that are left out, and whether it is whole.
    fn aligned(history: &str, path: &str) -> Option<(String, String, bool)> {
        let history: Vec<_> = history.split(' ').map(|word| (part(word), word)).collect();
        let mark = |(key, word): (i64, &str)| Mark {
            parent: (key > 0).then_some(key),
            part: part(word),
            digest: word.into(),
            ..Mark::default()
        };
        let found = align(&history, &Vec::from_iter((0..).zip(path.split(' ')).map(mark)), false)?;
        let words = |marks: Vec<Mark>| Vec::from_iter(marks.into_iter().map(|mark| mark.digest)).join(" ");
        Some((words(found.shared.into_iter().map(|(_, mark)| mark).collect()), words(found.left_out), found.is_whole))
    }

    #[test]
    fn cuts_edits_and_gaps_are_told_apart() {
        let path = "u1 a1 u2 a2 u3 a3";
        for (history, shared, left_out, is_whole) in [
            (path, path, "", true),
            ("a2 u3 a3", "a2 u3 a3", "", false),
            ("u1 aX u2 a2 u3 a3", path, "", true),
            ("uX aX u2 a2 u3 a3", path, "", true),
            ("u1 a1 u3 a3", "u1 a1 u3 a3", "u2 a2", true),
            ("u1 u3 a3", "u1 u3 a3", "a1 u2 a2", true),
            // An edit that repeats an earlier message is no gap.
            ("u1 a1 u2 a1 u3 a3", path, "", true),
            ("uX a2 u3 a3", "a2 u3 a3", "", false),
        ] {
            assert_eq!(aligned(history, path), Some((shared.into(), left_out.into(), is_whole)), "{history}");
        }
    }

    #[test]
    fn a_history_with_messages_of_its_own_is_not_aligned() {
        for history in ["uX aX u3 a3", "u1 a1 u2 a2 uX aX u3 a3", "u0 a0 u1 a1 u2 a2 u3 a3"] {
            assert_eq!(aligned(history, "u1 a1 u2 a2 u3 a3"), None, "{history}");
        }
    }
}
