//! Searching the messages of all chats.
//!
//! The index only proposes. Each message is then read as its chat shows it now, so an index that is behind can miss a
//! message, but never gives one that was deleted, hidden or changed.

mod excerpt;
mod index;
mod place;
mod words;

use tavernd::api::{SearchHit, SearchMessagesRequest, SearchMessagesResponse};

pub use self::index::{catch_up, pending, scrub};
use self::place::Place;
use self::words::Query;
use super::{listing, open};
use crate::error::{Code, Result};
use crate::store::{Chat, Db, MessageKey};
use crate::text;

const QUERY_LIMIT: usize = 200;
const DEFAULT_PAGE: u32 = 20;
const PAGE_LIMIT: u32 = 100;
/// A page ends after this many messages, even if few of them were hits.
const MOST_READ: u32 = 500;

pub fn messages(db: &Db, request: SearchMessagesRequest) -> Result<SearchMessagesResponse> {
    if text::units(&request.query) > QUERY_LIMIT {
        return Err(Code::InvalidRequest.error(format!("a query must have at most {QUERY_LIMIT} characters")));
    }
    let start = position(&request.page_token)?;
    let size = if request.page_size == 0 { DEFAULT_PAGE } else { request.page_size.min(PAGE_LIMIT) } as usize;
    let only = Some(&request.playthrough_id).filter(|id| !id.is_empty()).map(|id| open::find(db, id)).transpose()?;
    let seeds = only.as_ref().map_or(Ok(Vec::new()), |chat| db.seeds_of_chat(chat.key))?;
    let tags: Vec<_> = seeds.into_iter().map(index::tag).collect();

    let mut page = SearchMessagesResponse { indexing: db.has_unindexed()?, ..Default::default() };
    let query = Query::new(&request.query);
    if query.keys.is_empty() {
        return Ok(page);
    }
    for (read, rowid) in (0..).zip(db.search(&query.keys, &tags, start.0, MOST_READ + 1)?) {
        if read == MOST_READ {
            return Ok(SearchMessagesResponse { next_page_token: format!("{rowid}.{}", i64::MAX), ..page });
        }
        let Some(message) = db.message_at_rowid(rowid)?.map(|event| event.key()) else { continue };
        let chats = only.as_ref().map_or_else(|| db.chats_that_see(message), |chat| Ok(vec![chat.key]))?;
        for key in chats.into_iter().filter(|key| (rowid, *key) <= start) {
            let Some(chat) = db.listed_chat(key)? else { continue };
            let Some(hit) = hit(db, chat, message, &query)? else { continue };
            if hit.hidden && !request.include_hidden {
                continue;
            }
            if page.hits.len() == size {
                return Ok(SearchMessagesResponse { next_page_token: format!("{rowid}.{key}"), ..page });
            }
            page.hits.push(hit);
        }
    }
    Ok(page)
}

/// Where a page begins: at a message's rowid and, since forks share messages, at a chat's key.
fn position(token: &str) -> Result<(i64, i64)> {
    if token.is_empty() {
        return Ok((i64::MAX, i64::MAX));
    }
    let position = token.split_once('.').and_then(|(rowid, chat)| Some((rowid.parse().ok()?, chat.parse().ok()?)));
    position.ok_or_else(|| Code::InvalidRequest.error("pageToken must be a nextPageToken of this list"))
}

fn hit(db: &Db, chat: Chat, message: MessageKey, query: &Query) -> Result<Option<SearchHit>> {
    let Some(Place { variant, whole, later_parts }) = place::find(db, &chat, message)? else { return Ok(None) };
    // A continued reply is one hit, which the last of its parts that the index proposes stands for.
    for part in later_parts {
        if db.is_indexed_with(part, &query.keys)? {
            return Ok(None);
        }
    }
    let message = whole.into_chat();
    let Some(matches) = query.find(&message.text) else { return Ok(None) };
    Ok(Some(SearchHit {
        playthrough: Some(listing::info(db, chat)?),
        excerpt: Some(excerpt::around(&message.text, &matches)),
        message_id: message.id,
        role: message.role,
        speaker: message.speaker,
        created_at: message.created_at,
        hidden: message.hidden,
        turn_index: variant.as_ref().map(|variant| variant.depth),
        variant_id: variant.filter(|variant| !variant.active).map(|variant| variant.id),
    }))
}
