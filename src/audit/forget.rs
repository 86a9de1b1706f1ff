//! Taking a deleted message out of the records of every request that held it.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::stored::{Content, Head, Place};
use crate::error::Result;
use crate::prompt::SourceKind;
use crate::store::{Db, Node, NodeId, Nodes};
use crate::text;

/// What stands where the text was.
const DELETED: &str = "[deleted]";
/// A shorter text within a prompt cannot be told from the prompt's own words.
const MIN_QUOTE_BYTES: usize = 8;

/// `owner` is the session in whose own part of the log `seq` lies. `texts` are the forms that the message has had, by
/// which it is found where a macro or a template has quoted it.
pub fn forget_message(db: &Db, owner: i64, seq: i64, texts: &[&str]) -> Result<()> {
    let mut quotes: Vec<_> =
        texts.iter().map(|form| text::trim(form)).filter(|form| form.len() >= MIN_QUOTE_BYTES).collect();
    // One form may lie within another.
    quotes.sort_by_key(|quote| Reverse(quote.len()));
    let (mut eraser, mut read) = (Eraser { seq, quotes, done: HashMap::new() }, Nodes::default());
    for session in db.sessions_that_see(owner, seq)? {
        let records = db.records::<Head>(session)?;
        for record in records.iter().filter(|record| record.head.request.as_ref().is_some_and(|sent| sent.cut >= seq)) {
            // What is damaged cannot be searched, so all of it goes.
            let Some(content) = Content::of(db, record, &mut read)? else {
                db.set_record_content(record.key, None)?;
                continue;
            };
            let parts = eraser.without_message(&content.parts);
            if parts.id != content.parts.id {
                db.set_record_content(record.key, Some(&content.with_parts(parts).into_root()))?;
            }
        }
        eraser.quotes.iter().try_for_each(|quote| db.forget_schema8_sections(session, quote))?;
    }
    Ok(())
}

/// Other chats may share a node, so it is replaced and never changed.
struct Eraser<'a> {
    seq: i64,
    quotes: Vec<&'a str>,
    /// Records share most of their nodes, and each is looked at once.
    done: HashMap<NodeId, Arc<Node>>,
}

impl Eraser<'_> {
    fn without_message(&mut self, node: &Arc<Node>) -> Arc<Node> {
        if let Some(done) = self.done.get(&node.id) {
            return Arc::clone(done);
        }
        let erased = match node.children() {
            [] => node.leaves().pop().and_then(|(place, text)| self.erase(place, text)),
            children => Some(Node::branch(children.iter().map(|child| self.without_message(child)).collect())),
        };
        let erased = erased.unwrap_or_else(|| Arc::clone(node));
        self.done.insert(node.id, Arc::clone(&erased));
        erased
    }

    /// `None` if the part has nothing of the message.
    fn erase(&self, place: Place, text: &str) -> Option<Arc<Node>> {
        let left = match place.seq {
            Some(seq) if seq == self.seq => DELETED.to_owned(),
            None if summarizes(&place, self.seq) => DELETED.to_owned(),
            None if may_quote(&place, text) => {
                self.quotes.iter().fold(text.to_owned(), |left, quote| left.replace(quote, DELETED))
            }
            // Another message that says the same is still part of the chat.
            _ => return None,
        };
        (left != text).then(|| Node::leaf(&Place { deleted: true, ..place }, Some(&left)))
    }
}

/// The model may have put the message into its summary in any words.
fn summarizes(place: &Place, seq: i64) -> bool {
    let summaries =
        place.sources.iter().filter(|source| source.kind == SourceKind::Server.as_str() && source.field == "summary");
    summaries.filter_map(|source| source.entry_id().parse().ok()).any(|read_through: i64| read_through >= seq)
}

/// Text that was sent just as the library has it owes nothing to the chat.
fn may_quote(place: &Place, text: &str) -> bool {
    let library = [SourceKind::Preset, SourceKind::Character, SourceKind::User, SourceKind::WorldBook];
    let hash = text::sha256(text);
    let sources = place.sources.iter().filter(|source| library.iter().any(|kind| kind.as_str() == source.kind));
    !sources.flat_map(|source| &source.measure).any(|measure| measure.hash == hash)
}
