//! One page of a list, narrowed by words.

use tavernd::api::Search;

use super::names;
use crate::error::{Code, Result};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

/// The asked-for page of the items that have each word of the query in one of their `labels`, and how many do.
pub fn page<T>(
    mut items: Vec<T>,
    search: Option<Search>,
    labels: fn(&T) -> (&str, &[String]),
) -> Result<(Vec<T>, u32)> {
    let Search { query, offset, limit } = search.unwrap_or_default();
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(Code::InvalidRequest.error(format!("limit must be from 1 to {MAX_LIMIT}")));
    }
    let query = names::fold(&query);
    if !query.is_empty() {
        items.retain(|item| {
            let (name, tags) = labels(item);
            let text = names::fold(&format!("{name} {}", tags.join(" ")));
            query.split_whitespace().all(|word| text.contains(word))
        });
    }
    let total = items.len() as u32;
    Ok((items.into_iter().skip(offset as usize).take(limit as usize).collect(), total))
}
