//! Inclusion groups: of the entries that share one, only one is sent.

use std::collections::HashSet;

use fastrand::Rng;
use indexmap::IndexMap;

use super::Entry;

/// An entry that would activate in this pass.
pub struct Contender<'a> {
    pub entry: &'a Entry,
    pub is_stuck: bool,
    pub score: usize,
    /// It leaves if another member scores more.
    pub is_scored: bool,
}

/// Tells for each contender whether it stays. `taken` are the groups that earlier passes have filled.
pub fn settle(contenders: &[Contender], taken: &HashSet<&str>, rng: &mut Rng) -> Vec<bool> {
    let mut groups: IndexMap<&str, Vec<usize>> = IndexMap::new();
    for (at, contender) in contenders.iter().enumerate() {
        contender.entry.groups().for_each(|name| groups.entry(name).or_default().push(at));
    }
    let mut stays = vec![true; contenders.len()];
    for (name, members) in groups {
        let has_stuck = members.iter().any(|&at| contenders[at].is_stuck);
        let winner = if has_stuck || taken.contains(name) { None } else { winner(contenders, &members, rng) };
        members.into_iter().for_each(|at| stays[at] &= contenders[at].is_stuck || winner == Some(at));
    }
    stays
}

fn winner(contenders: &[Contender], members: &[usize], rng: &mut Rng) -> Option<usize> {
    let best = members.iter().map(|&at| contenders[at].score).max()?;
    let is_out = |at: usize| contenders[at].is_scored && contenders[at].score < best;
    let left = || members.iter().filter(|&&at| !is_out(at)).map(|&at| (at, contenders[at].entry));

    // Of equals `min_by` takes the first, which has the better rank.
    let prioritised =
        left().filter(|(_, entry)| entry.group_override).min_by(|(_, a), (_, b)| b.order.total_cmp(&a.order));
    let drawn = || {
        let mut ticket = rng.f64() * left().map(|(_, entry)| entry.group_weight.max(0.0)).sum::<f64>();
        let holder = left().find(|(_, entry)| {
            ticket -= entry.group_weight.max(0.0);
            ticket < 0.0
        });
        holder.or_else(|| left().next())
    };
    prioritised.or_else(drawn).map(|(at, _)| at)
}
