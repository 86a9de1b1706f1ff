//! Which chat a history belongs to, and how far that has it.
//!
//! Marks are indexed in pairs, and only a few of each pair are looked at, so other chats add no work.
//! In doubt the answer is "none": a new chat costs some memory of the old one, a wrong one shows a stranger's story.

use std::collections::HashSet;

use super::align::{Alignment, align};
use super::said::Digested;
use crate::error::Result;
use crate::store::{Db, Logged, Mark, Part, Round};
use crate::text;

const MARKS_OF_A_PAIR: u32 = 8;
const MAX_CANDIDATES: usize = 64;
/// How far back a gap in a history is looked for.
const LONGEST_PATH: u32 = 10_000;
/// In bytes: text that two chats do not share by chance.
const TELLING: usize = 48;
/// The same for what a user wrote, where the history also differs in that.
const TELLING_OF_USER: usize = 32;
/// The same for a history that is known from its first message on.
const TELLING_FROM_THE_START: usize = 16;

/// How the request names its chat. Then only that chat has marks in its scope.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Nothing,
    /// By the client's own name for it. The history is the truth.
    Clients,
    /// By its id. The chat may hold more than the client knows, and the client more than the chat.
    Ours,
}

pub enum Found {
    Nothing,
    /// It cannot be told before this round has ended.
    Running(Round),
    Match(Match),
}

#[derive(Default)]
pub struct Match {
    pub chat: i64,
    pub alignment: Alignment,
    /// The answer to the same request, if it has been made before.
    pub reply: Option<Mark>,
}

/// Better is greater, field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_last_reply: bool,
    is_exact: bool,
    reached: usize,
    weight: usize,
}

struct Search<'a> {
    db: &'a Db<'a>,
    history: &'a [Digested<'a>],
    naming: Naming,
    is_retry: bool,
    last_reply: Option<usize>,
    running: Option<Round>,
}

/// `named` is the key of the chat that the request names, if there is one.
pub fn find(db: &Db, history: &[Digested], naming: Naming, named: Option<i64>, is_retry: bool) -> Result<Found> {
    let last_reply = history.iter().rposition(|message| message.said.part.is_models());
    let mut search = Search { db, history, naming, is_retry, last_reply, running: None };
    let (mut believed, mut tried) = (Vec::new(), 0);
    for at in (0..history.len()).rev() {
        let before = at.checked_sub(1).map_or("", |before| &history[before].digest);
        for anchor in db.marks_following(before, &history[at].digest, MARKS_OF_A_PAIR)? {
            tried += 1;
            if let Some(found) = search.around(at, anchor)? {
                believed.extend(search.judge(&found)?.map(|rank| (rank, found)));
            }
        }
        // The newest messages may repeat earlier ones, so the last reply is always heard too.
        if tried >= MAX_CANDIDATES || (!believed.is_empty() && Some(at) <= last_reply) {
            break;
        }
    }
    // A short window may hold no pair that the chat knows. With the client's name for the chat, one message will do.
    if believed.is_empty()
        && history.len() > 1
        && let Some(chat) = named.filter(|_| naming == Naming::Clients)
        && let Some(anchor) = db.mark_in(chat, &history[0].digest)?
        && let Some(found) = search.around(0, anchor)?
    {
        believed.extend(search.judge(&found)?.map(|rank| (rank, found)));
    }
    let best = believed.iter().map(|(rank, _)| *rank).max();
    if let Some(round) = search.running.filter(|_| best.is_none_or(|best| !best.has_last_reply)) {
        return Ok(Found::Running(round));
    }
    believed.retain(|(rank, _)| Some(*rank) == best);
    // Chats that hold nothing but the history have nothing to give away.
    let is_ambiguous = believed.iter().any(|(rank, found)| !rank.is_exact && found.chat != believed[0].1.chat);
    Ok(believed.into_iter().next().filter(|_| !is_ambiguous).map_or(Found::Nothing, |(_, found)| Found::Match(found)))
}

impl Search<'_> {
    /// What the chat has before and after `anchor`, which is the history's message `at`.
    fn around(&mut self, at: usize, anchor: Mark) -> Result<Option<Match>> {
        let keys: Vec<_> = self.history[..=at].iter().map(|it| (it.said.part, it.digest.as_str())).collect();
        let mut path = self.db.marks_up_to(anchor.key, keys.len() as u32)?;
        if !path.iter().map(|mark| mark.digest.as_str()).eq(keys.iter().map(|(_, digest)| *digest)) {
            path = self.db.marks_up_to(anchor.key, LONGEST_PATH)?;
        }
        let Some(mut alignment) = align(&keys, &path, self.naming == Naming::Ours) else { return Ok(None) };
        let (chat, mut last) = (anchor.chat, anchor);
        for (at, message) in self.history.iter().enumerate().skip(at + 1) {
            let Some(next) = self.next(&last, message)? else {
                return Ok(Some(Match { chat, alignment, reply: None }));
            };
            alignment.shared.push((at, next.clone()));
            last = next;
        }
        let reply = self.db.marks_after(last.key)?.into_iter().find(|next| next.part.is_models());
        Ok(Some(Match { chat, alignment, reply: reply.filter(|_| !last.part.is_models()) }))
    }

    /// The mark after `last` that stands for `message`. A reply may have been edited, or shown without its tool calls.
    fn next(&mut self, last: &Mark, message: &Digested) -> Result<Option<Mark>> {
        let mut after = self.db.marks_after(last.key)?;
        if let Some(at) = after.iter().position(|next| next.digest == message.digest) {
            return Ok(Some(after.swap_remove(at)));
        }
        if message.said.part != Part::Reply || last.part.is_models() {
            return Ok(None);
        }
        let mut next = after.into_iter().next();
        while let Some(step) = next.take_if(|next| next.part.is_tool_traffic()) {
            next = self.db.marks_after(step.key)?.into_iter().next();
        }
        if let Some(awaited) = next.take_if(|next| next.digest.is_empty()) {
            self.running = self.running_round(&awaited)?.or(self.running.take());
        }
        Ok(next.filter(|next| next.part == Part::Reply))
    }

    fn running_round(&self, reply: &Mark) -> Result<Option<Round>> {
        let Some(round) = &reply.round else { return Ok(None) };
        let Some(session) = self.db.session(&round.session_id)? else { return Ok(None) };
        Ok(self.db.has_turn(session.key, round.number)?.then(|| round.clone()))
    }

    /// `None` unless the likeness is to be believed.
    fn judge(&self, found: &Match) -> Result<Option<Rank>> {
        let Alignment { shared, left_out, is_whole, has_strange_start } = &found.alignment;
        let Some((reached, _)) = shared.last() else { return Ok(None) };
        let (same, edited): (Vec<_>, Vec<_>) =
            shared.iter().partition(|(at, mark)| self.history[*at].digest == mark.digest);
        let bytes = |counts: fn(Part) -> bool| -> usize {
            let said = same.iter().map(|(at, _)| self.history[*at].said).filter(|said| counts(said.part));
            let texts = said.flat_map(|said| said.calls.iter().map(|call| &call.id).chain([&said.text]));
            texts.collect::<HashSet<_>>().into_iter().map(String::len).sum()
        };
        let (mut weight, mut is_cut_off) = (bytes(|_| true), false);
        let newest_edit = edited.last().filter(|(_, mark)| mark.part == Part::Reply);
        if let Some((at, mark)) = newest_edit
            && let Some(original) = self.db.event_at::<Logged>(mark.message)?
        {
            let heard = text::trim(&self.history[*at].said.text).trim_end_matches(['.', '…', '-', '—', ' ']);
            let alike =
                heard.bytes().zip(text::trim(&original.data.text()).bytes()).take_while(|(a, b)| a == b).count();
            (weight, is_cut_off) = (weight + alike, alike > 0 && alike == heard.len());
        }
        let is_exact = *is_whole && edited.is_empty() && left_out.iter().all(|mark| mark.left_out);
        let knows_a_reply = same.iter().any(|(_, mark)| mark.part.is_models());
        let user_differs = *has_strange_start || edited.iter().any(|(_, mark)| mark.part == Part::User);

        let is_believed = match (self.naming, newest_edit) {
            (Naming::Clients, _) => true,
            _ if self.last_reply.is_none() => is_exact && self.is_still_the_opening(found)?,
            (Naming::Ours, _) => knows_a_reply || newest_edit.is_some(),
            _ if user_differs => bytes(|part| part == Part::User) >= TELLING_OF_USER && weight >= TELLING,
            _ if knows_a_reply && is_exact => {
                // A client's own greeting tells nothing, however long it is.
                let has_exchange = same.iter().any(|(_, mark)| mark.part.is_models() && mark.parent.is_some());
                let is_telling = has_exchange && weight >= TELLING;
                !self.has_left_this_opening(found)? && (is_telling || !self.has_gone_further(found)?)
            }
            _ if knows_a_reply => {
                weight >= TELLING || (*is_whole && (weight >= TELLING_FROM_THE_START || same.len() > 2))
            }
            // All that is certain is the first message, with which many may have begun.
            (_, Some((_, reply))) => {
                let is_alike =
                    is_cut_off || weight >= if same.len() > 1 { TELLING_FROM_THE_START } else { TELLING_OF_USER };
                *is_whole && is_alike && (same.len() > 1 || self.db.marks_after(reply.key)?.is_empty())
            }
            (_, None) => false,
        };
        let has_last_reply = Some(*reached) >= self.last_reply;
        Ok(is_believed.then_some(Rank { has_last_reply, is_exact, reached: *reached, weight }))
    }

    /// A history without a reply repeats a request only while the chat has gone no further.
    fn is_still_the_opening(&self, found: &Match) -> Result<bool> {
        let last = self.db.active_variant(found.chat, None)?;
        let Some(reply) = &found.reply else { return Ok(last.is_none() && !self.db.chat_has_turns(found.chat)?) };
        if let Some(id) = &reply.variant_id {
            let is_last =
                self.db.variant(found.chat, id)?.zip(last).is_some_and(|(own, last)| own.node_id == last.node_id);
            return Ok(is_last);
        }
        // Two who say the same at once are two.
        let is_anothers = self.naming == Naming::Nothing && !self.is_retry && self.running_round(reply)?.is_some();
        Ok(!is_anothers && (self.naming == Naming::Ours || last.is_none_or(|last| last.depth == 0)))
    }

    /// Something has been said after the last reply that the history holds or asks for again.
    fn has_gone_further(&self, found: &Match) -> Result<bool> {
        let held = found.alignment.shared.last().map(|(_, mark)| mark).filter(|mark| mark.part.is_models());
        let Some(reply) = held.or(found.reply.as_ref()) else { return Ok(false) };
        Ok(!self.db.marks_after(reply.key)?.is_empty())
    }

    /// Two who begin alike look like one who swipes. Once one has gone on, the other gets a chat of their own.
    fn has_left_this_opening(&self, found: &Match) -> Result<bool> {
        let Some((_, Mark { key, variant_id: Some(id), .. })) = found.alignment.shared.last() else { return Ok(false) };
        let is_aside = self.db.variant(found.chat, id)?.is_some_and(|variant| variant.depth == 0 && !variant.active);
        let has_gone_on = self.db.active_variant(found.chat, None)?.is_some_and(|last| last.depth > 0);
        Ok(is_aside && has_gone_on && self.db.marks_after(*key)?.is_empty())
    }
}
