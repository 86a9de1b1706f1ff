//! The state that a card's scripts keep, as it stands once the chat's edits are taken into account.
//!
//! An edit belongs to its message in every branch, and a log never changes. So a state names the edits that it knows of,
//! and one that has missed any is worked out again by whoever reads it.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;
use tavernd::api::TurnStart;

use super::inputs::Inputs;
use super::{Preparer, Turns, lines};
use crate::error::{Code, Result};
use crate::prompt::{self, ChatState, HistoryHint, Past};
use crate::script::{State, Step};
use crate::session::{self, Session, check_idle, find, state};
use crate::store::{self, Db, MessageKey};

/// The checksum of each message's edit, or `None` where that has been taken back.
type Edits = Vec<(MessageKey, Option<u32>)>;

impl Inputs {
    /// Works the state out again if it has missed an edit. `below` is the seq before which it was read.
    pub fn rework(&mut self, preparer: &Preparer, db: &Db, below: i64) -> Result<()> {
        let Some(session) = self.session.clone().filter(|_| self.setup.uses_mvu()) else { return Ok(()) };
        let edits = edits(db, &session, below)?;
        if let Some(mut from) = first_missed(db, &session, &edits, &self.state.script)? {
            // The state before that message may have missed an earlier edit.
            let start = loop {
                // An imported turn may have one state, for its message and its reply together.
                let turn = db.event_below::<TurnStart>(session.key, from)?.map_or(from, |start| start.seq);
                if db.events::<store::State>(session.key, turn..=from)?.is_empty() {
                    from = turn;
                }
                let start = state::below(db, &session, from)?.script;
                match first_missed(db, &session, &edits, &start)?.filter(|earlier| *earlier < from) {
                    Some(earlier) => from = earlier,
                    None => break start,
                }
            };
            self.load_books(preparer, db)?;
            self.state.script = self.replay(preparer, db, &session, start, from..below)?;
            self.is_reworked = true;
        }
        self.state.script.edits = edits.iter().filter_map(|(key, sum)| Some((name(*key), (*sum)?))).collect();
        Ok(())
    }

    fn replay(&self, preparer: &Preparer, db: &Db, session: &Session, start: State, seqs: Range<i64>) -> Result<State> {
        let (mut written, mut newest) = (Vec::<(i64, u64, Step)>::new(), start.last_step);
        state::each(db, session, seqs.start..=seqs.end - 1, |seq, state| {
            let steps =
                state.script.steps.into_iter().filter(|(number, it)| *number > newest && !it.cause.is_commands());
            written.extend(steps.map(|(number, step)| (seq, number, step)));
            newest = newest.max(state.script.last_step);
        })?;
        let mut entries = session::joined(session::entries(db, session, seqs.start..=i64::MAX)?);
        // The message of the open turn has its commands run with its request.
        entries.retain(|entry| self.typed.as_ref().is_none_or(|typed| typed.seq != entry.seq()));
        let (shown, earlier) = session::window(db, session, HistoryHint::Bytes(0))?;
        let has_greeting = self.setup.greeting.as_ref().is_none_or(|greeting| !greeting.is_empty());
        let length = usize::from(has_greeting) + earlier.messages + shown.len() - usize::from(self.typed.is_some());
        let mut place = length.saturating_sub(entries.iter().filter(|entry| !entry.hidden).count());
        let mut said = Vec::new();
        for entry in entries.into_iter().take_while(|entry| entry.seq() < seqs.end) {
            let at = place;
            place += usize::from(!entry.hidden);
            said.extend(lines::lines(vec![entry]).into_iter().map(|line| (line, at)));
        }
        let mut past: Vec<_> = said.iter().map(|(line, at)| (line.seq, Past::Said(line.borrowed(), *at))).collect();
        past.extend(written.iter().map(|(seq, number, step)| (*seq, Past::Written(*number, step))));
        past.sort_by_key(|(seq, _)| *seq);
        let past: Vec<_> = past.into_iter().map(|(_, past)| past).collect();
        Ok(self.with_chat(&preparer.memo, |chat| prompt::replay(chat, start, &past)))
    }

    /// Stores what a call has made of [`Self::state`].
    pub fn save_state(&self, db: &Db, session: &Session, after: &ChatState) -> Result<()> {
        let unknown = ChatState::default();
        state::save(db, session, if self.is_reworked { &unknown } else { &self.state }, after)
    }
}

fn name(key: MessageKey) -> String {
    format!("{}-{}", key.owner, key.seq)
}

/// Those of every branch.
fn edits(db: &Db, session: &Session, below: i64) -> Result<Edits> {
    let rows = db.edits(&session.holder(), 0..=below - 1)?.into_iter();
    let sum = |text: Option<String>| text.map(|text| crc32fast::hash(text.as_bytes()));
    Ok(rows.map(|(key, edit)| (key, if edit.deleted { Some(u32::MAX) } else { sum(edit.text) })).collect())
}

/// The seq of the session's first message whose edit is not the one that the state knows.
fn first_missed(db: &Db, session: &Session, edits: &Edits, state: &State) -> Result<Option<i64>> {
    let missed = edits.iter().filter(|(key, sum)| state.edits.get(&name(*key)) != sum.as_ref());
    let mut missed: Vec<_> = missed.map(|(key, _)| *key).collect();
    missed.sort_by_key(|key| key.seq);
    for key in missed {
        if db.owner_of(session.key, key.seq)? == Some(key.owner) {
            return Ok(Some(key.seq));
        }
    }
    Ok(None)
}

/// Has a state that comes from another server name its edits as they are named here.
pub fn rename_edits(db: &Db, session: &Session, state: &mut State) -> Result<()> {
    if !state.edits.is_empty() {
        let known = |sum: &u32| state.edits.values().any(|known| known == sum);
        let edits = edits(db, session, i64::MAX)?.into_iter();
        state.edits = BTreeMap::from_iter(edits.filter_map(|(key, sum)| Some((name(key), sum.filter(known)?))));
    }
    Ok(())
}

impl Preparer {
    fn inputs_for_state(&self, db: &Db, session: &Session, below: i64) -> Result<Inputs> {
        let mut inputs = Inputs::of(self, db, session)?;
        inputs.load_history(db, HistoryHint::Bytes(0))?;
        if below < session.next_seq {
            inputs.state = state::below(db, session, below)?;
        }
        inputs.rework(self, db, below)?;
        Ok(inputs)
    }

    /// As it stood before a seq.
    pub fn script_state(&self, db: &Db, session: &Session, below: i64) -> Result<State> {
        Ok(self.inputs_for_state(db, session, below)?.with_chat(&self.memo, prompt::opened_state))
    }
}

impl Turns {
    /// Stores a state that has had to be worked out again, so that the next reader need not.
    pub fn keep_reworked_state(&self, session_id: &str) -> Result<()> {
        let (inputs, length) = self.store.read(|db| {
            let session = find(db, session_id)?;
            let mut inputs = Inputs::of(&self.preparer, db, &session)?;
            inputs.rework(&self.preparer, db, i64::MAX)?;
            Ok((inputs, session.next_seq))
        })?;
        if !inputs.is_reworked {
            return Ok(());
        }
        self.store.write(|db| match find(db, session_id)? {
            session if session.next_seq == length && session.open_turn.is_none() => {
                inputs.save_state(db, &session, &inputs.state)
            }
            _ => Ok(()),
        })
    }

    /// Replaces `stat_data`. The card's schema runs outside the transaction, so the session must not move meanwhile.
    pub fn correct_state(&self, session: &Session, stat_data: Value, reason: &str) -> Result<State> {
        check_idle(session)?;
        let inputs = self.store.read(|db| self.preparer.inputs_for_state(db, session, i64::MAX))?;
        let corrected = inputs.with_chat(&self.preparer.memo, |chat| prompt::corrected(chat, stat_data, reason));
        let corrected = corrected.map_err(|why| Code::InvalidRequest.error(why))?;
        self.store.write(|db| {
            if find(db, &session.id)?.next_seq != session.next_seq {
                return Err(Code::InputsChanged.error("the chat went on while its state was being checked; try again"));
            }
            db.touch_holder(&session.holder());
            inputs.save_state(db, session, &corrected.state)?;
            state::save_globals(db, &inputs.globals, &corrected.globals)
        })?;
        Ok(corrected.state.script)
    }
}
