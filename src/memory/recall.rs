//! Finding the messages of a long chat that bear on its newest ones.
//!
//! Each chat that recalls has an index of one branch in memory. It holds no text, grows with the branch, and is checked
//! against the log on every use, so another swipe, a hidden message or an old wording is never recalled.

use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::sync::Cache;

use super::embedder::Embedder;
use super::index::Index;
use super::rank::{self, Focus};
use super::vector::Vector;
use crate::error::{Error, Result};
use crate::session::{Entry, Session};
use crate::store::{Db, Holder, MessageKey};

/// An index of 20,000 messages takes about 10 MB, and a byte more for each dimension of each vector.
const KEPT_INDEXES: usize = 32;
/// More would only be chance likenesses.
const MAX_RECALLED: usize = 200;

/// Of a longer message only a part may come back.
const LONGEST_COUNTED: usize = 1000;

pub struct Recall {
    indexes: Cache<Holder, Arc<Mutex<Index>>>,
    pub embedder: Embedder,
}

impl Default for Recall {
    fn default() -> Self {
        Self { indexes: Cache::new(KEPT_INDEXES), embedder: Embedder::default() }
    }
}

pub struct Wanted {
    /// The newest texts, newest first.
    pub about: Vec<String>,
    pub meaning: Option<Meaning>,
    /// Messages from this seq on are in the request anyway.
    pub below: i64,
    /// And those below this seq are sure not to be. The others must not crowd them out.
    pub out_below: i64,
    /// How much text is worth reading.
    pub bytes: usize,
}

/// Of the newest texts.
pub struct Meaning {
    pub space: u32,
    pub vector: Vector,
}

/// A message that has no vector yet.
pub struct Unembedded {
    pub key: MessageKey,
    /// Stands for the model and the text.
    pub source: i64,
    pub text: String,
}

impl Recall {
    /// The best first. Each comes with the number of messages between it and `below`.
    pub fn find(&self, db: &Db, session: &Session, wanted: &Wanted) -> Result<(Vec<(Entry, usize)>, Focus)> {
        let index = self.index(session)?;
        let mut index = index.lock();
        index.follow(db, session, wanted.below)?;
        if let Some(meaning) = &wanted.meaning {
            index.read_vectors(db, meaning.space)?;
        }
        let count = index.count_below(wanted.below);
        let out = index.count_below(wanted.out_below).min(count);
        let (places, focus) = rank::best(&index, out..count, wanted, MAX_RECALLED);
        let (mut found, mut bytes) = (Vec::new(), [0, 0]);
        for at in places {
            let bytes = &mut bytes[usize::from(at < out)];
            if *bytes < wanted.bytes
                && let Some(entry) = index.read(db, session, at)?.filter(|entry| !entry.hidden)
            {
                *bytes += entry.text().len().min(LONGEST_COUNTED);
                found.push((entry, count - at));
            }
        }
        Ok((found, focus))
    }

    /// How many messages below a seq lack a vector in this space, and the oldest `limit` of them.
    pub fn unembedded(
        &self,
        db: &Db,
        session: &Session,
        below: i64,
        space: u32,
        limit: usize,
    ) -> Result<(usize, Vec<Unembedded>)> {
        let index = self.index(session)?;
        let mut index = index.lock();
        index.follow(db, session, below)?;
        index.read_vectors(db, space)?;
        let places = || (0..index.count_below(below)).filter(|place| index.messages[*place].vector.is_none());
        let unembedded = |place: usize| {
            let text = index.read(db, session, place)?.map_or(String::new(), |entry| match &entry.message.speaker {
                Some(speaker) => format!("{speaker}: {}", entry.text()),
                None => entry.into_text(),
            });
            Ok(Unembedded { key: index.messages[place].key, source: index.source(place), text })
        };
        Ok((places().count(), places().take(limit).map(unembedded).collect::<Result<_>>()?))
    }

    /// Takes in vectors that have been stored.
    pub fn learn(&self, chat: i64, made: Vec<(Unembedded, Vector)>) {
        let Some(index) = self.indexes.get(&Holder::Chat(chat)) else { return };
        let mut index = index.lock();
        for (Unembedded { key, source, .. }, vector) in made {
            let place = index.count_below(key.seq);
            if index.messages.get(place).is_some_and(|message| message.key == key) && index.source(place) == source {
                index.messages[place].vector = Some(vector);
            }
        }
    }

    fn index(&self, session: &Session) -> Result<Arc<Mutex<Index>>> {
        self.indexes.get_or_insert_with(&session.holder(), || Ok::<_, Error>(Arc::default()))
    }
}
