//! Paging by token. A token is the position of a page's last item, so nothing is missed or repeated when the list
//! changes between two pages.

use std::str::FromStr;

use crate::error::{Code, Error, Result};

const DEFAULT_SIZE: u32 = 50;
const MAX_SIZE: u32 = 1000;

pub fn size(asked: u32) -> u32 {
    if asked == 0 { DEFAULT_SIZE } else { asked.min(MAX_SIZE) }
}

/// `None` for the first page.
pub fn position<T: FromStr>(token: &str) -> Result<Option<T>> {
    Some(token).filter(|token| !token.is_empty()).map(|token| token.parse().map_err(|_| bad_token())).transpose()
}

pub fn bad_token() -> Error {
    Code::InvalidRequest.error("pageToken must be a nextPageToken of this list")
}

/// The first `size` items, and a token if there were more.
pub fn cut<T, P: ToString>(mut items: Vec<T>, size: u32, position: impl Fn(&T) -> P) -> (Vec<T>, String) {
    let has_more = items.len() > size as usize;
    items.truncate(size as usize);
    let token = items.last().filter(|_| has_more).map(|last| position(last).to_string());
    (items, token.unwrap_or_default())
}
