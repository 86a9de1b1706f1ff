//! One page of a list, narrowed by words.

use tavernd::api::Search;

use crate::error::{Code, Result};
use crate::text;

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

/// The asked-for page of the items that have each word of the query in one of their `labels`, and how many do.
/// The first label is the name. Items that match equally well keep their order.
pub fn page<T>(
    mut items: Vec<T>,
    search: Option<Search>,
    labels: fn(&T) -> (&str, Vec<&String>),
) -> Result<(Vec<T>, u32)> {
    let Search { query, offset, limit } = search.unwrap_or_default();
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(Code::InvalidRequest.error(format!("limit must be from 1 to {MAX_LIMIT}")));
    }
    let words: Vec<_> = folded(&query).split_whitespace().map(str::to_owned).collect();
    if !words.is_empty() {
        let ranked = items.into_iter().filter_map(|item| Some((rank(labels(&item), &words)?, item)));
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        items = ranked.into_iter().map(|(_, item)| item).collect();
    }
    let total = items.len() as u32;
    Ok((items.into_iter().skip(offset as usize).take(limit as usize).collect(), total))
}

/// The best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    WholeName,
    StartOfName,
    InName,
    Elsewhere,
}

fn rank((name, others): (&str, Vec<&String>), words: &[String]) -> Option<Match> {
    let (name, phrase) = (folded(name).split_whitespace().collect::<Vec<_>>().join(" "), words.join(" "));
    let lacking: Vec<_> = words.iter().filter(|word| !name.contains(*word)).collect();
    if name == phrase {
        Some(Match::WholeName)
    } else if name.starts_with(&phrase) {
        Some(Match::StartOfName)
    } else if lacking.is_empty() {
        Some(Match::InName)
    } else {
        let others: Vec<_> = others.into_iter().map(|text| folded(text)).collect();
        lacking.iter().all(|word| others.iter().any(|text| text.contains(*word))).then_some(Match::Elsewhere)
    }
}

fn folded(written: &str) -> String {
    let mut folded = String::new();
    text::fold(written, &mut folded);
    folded
}
