//! An inverted index of one branch, from its first message on.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use jiff::Timestamp;

use super::terms::{self, Term};
use super::vector::Vector;
use crate::error::{Error, Result};
use crate::session::{self, Entry, Session};
use crate::store::{Db, Edit, MessageKey};

#[derive(Default)]
pub struct Index {
    /// Oldest first.
    pub messages: Vec<Message>,
    /// By ascending place.
    pub postings: HashMap<Term, Vec<Posting>>,
    /// How often each has spoken whose name is one word. Any other name is made of terms that mean something alone.
    speakers: HashMap<Term, usize>,
    /// The chat's edits as they were when these messages were read, each as its hash.
    edits: HashMap<MessageKey, u64>,
    /// What the vectors are of, and for how many messages the store has been asked for one.
    space: u32,
    asked: usize,
}

/// A whole message, with its continuations.
pub struct Message {
    pub key: MessageKey,
    /// Of its last continuation.
    last: MessageKey,
    /// The terms of all messages up to it, its own included.
    pub terms_so_far: u64,
    /// The terms of its author's name.
    pub speaker: Vec<Term>,
    checksum: u32,
    pub vector: Option<Vector>,
}

#[derive(Clone, Copy)]
pub struct Posting {
    pub place: u32,
    pub count: u32,
}

impl Index {
    pub fn count_below(&self, seq: i64) -> usize {
        self.messages.partition_point(|message| message.key.seq < seq)
    }

    pub fn speaks_often(&self, name: Term) -> bool {
        self.speakers.get(&name).is_some_and(|count| count * 4 > self.messages.len())
    }

    /// A message as it now reads.
    pub fn read(&self, db: &Db, session: &Session, place: usize) -> Result<Option<Entry>> {
        let Message { key, last, .. } = self.messages[place];
        Ok(session::joined(session::entries(db, session, key.seq..=last.seq)?).into_iter().next())
    }

    /// What a message's vector must have been made from.
    pub fn source(&self, place: usize) -> i64 {
        i64::from(self.space) << 32 | i64::from(self.messages[place].checksum)
    }

    pub fn read_vectors(&mut self, db: &Db, space: u32) -> Result<()> {
        let from = if std::mem::replace(&mut self.space, space) == space { self.asked } else { 0 };
        self.asked = from;
        for place in from..self.messages.len() {
            let bytes = db.vector(self.messages[place].key, self.source(place))?;
            (self.messages[place].vector, self.asked) = (bytes.map(Vector::from_bytes), place + 1);
        }
        Ok(())
    }

    /// Makes it the index of this session, at least up to `below`.
    pub fn follow(&mut self, db: &Db, session: &Session, below: i64) -> Result<()> {
        let edits = db.edits(&session.holder(), 0..=i64::MAX)?;
        let edits: HashMap<_, _> = edits.iter().map(|(key, edit)| (*key, fingerprint(edit))).collect();
        let changed = edits.keys().chain(self.edits.keys()).filter(|key| edits.get(key) != self.edits.get(key));
        let changed = changed.map(|key| key.seq).min().unwrap_or(i64::MAX);
        let unchanged = self.messages.partition_point(|message| message.last.seq < changed);
        let shared = self.shared_with(db, session, unchanged)?;
        self.truncate(shared);
        self.edits = edits;

        let mut entries = self.unread(db, session, below)?;
        // On this branch, the last message goes on.
        if entries.first().is_some_and(|first| first.message.continues) {
            self.truncate(shared.saturating_sub(1));
            entries = self.unread(db, session, below)?;
        }
        for parts in entries.chunk_by(|_, next| next.message.continues).filter(|parts| !parts[0].hidden) {
            let last = parts[parts.len() - 1].key;
            for whole in session::joined(parts.to_vec()) {
                self.add(&whole, last);
            }
        }
        Ok(())
    }

    fn unread(&self, db: &Db, session: &Session, below: i64) -> Result<Vec<Entry>> {
        let from = self.messages.last().map_or(0, |last| last.last.seq + 1);
        if from < below { session::entries(db, session, from..=below - 1) } else { Ok(Vec::new()) }
    }

    /// How many of the first `count` messages the session has. Branches share a beginning, so a search by halves tells.
    fn shared_with(&self, db: &Db, session: &Session, count: usize) -> Result<usize> {
        let has = |place: usize| {
            let MessageKey { owner, seq } = self.messages[place].last;
            Ok::<_, Error>(seq < session.next_seq && db.owner_of(session.key, seq)? == Some(owner))
        };
        if count == 0 || has(count - 1)? {
            return Ok(count);
        }
        let (mut low, mut high) = (0, count - 1);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if has(middle)? { (middle + 1, high) } else { (low, middle) };
        }
        Ok(low)
    }

    fn truncate(&mut self, count: usize) {
        if count < self.messages.len() {
            for message in self.messages.drain(count..) {
                if let [name] = message.speaker[..] {
                    self.speakers.entry(name).and_modify(|count| *count -= 1);
                }
            }
            self.asked = self.asked.min(count);
            self.postings.retain(|_, postings| {
                while postings.pop_if(|posting| posting.place as usize >= count).is_some() {}
                !postings.is_empty()
            });
        }
    }

    fn add(&mut self, entry: &Entry, last: MessageKey) {
        let (place, mut terms) = (self.messages.len() as u32, terms::of(&entry.text()));
        // So that "last May" finds what was said then.
        terms.extend(terms::of(
            &Timestamp::from_millisecond(entry.time).unwrap_or_default().strftime("%B %Y").to_string(),
        ));
        let terms_so_far = self.messages.last().map_or(0, |last| last.terms_so_far) + terms.len() as u64;
        terms.sort_unstable();
        for same in terms.chunk_by(PartialEq::eq) {
            self.postings.entry(same[0]).or_default().push(Posting { place, count: same.len() as u32 });
        }
        let speaker = terms::of(entry.message.speaker.as_deref().unwrap_or_default());
        if let [name] = speaker[..] {
            *self.speakers.entry(name).or_default() += 1;
        }
        let checksum = crc32fast::hash(entry.text().as_bytes());
        self.messages.push(Message { key: entry.key, last, terms_so_far, speaker, checksum, vector: None });
    }
}

fn fingerprint(edit: &Edit) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(edit)
}
