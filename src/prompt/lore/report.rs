//! What was decided about every entry, and why.
//!
//! Only the entries that a scan looked at have a verdict. The reasons of all the others are worked out when they are
//! asked for, so a large book costs a turn nothing for the entries that nobody mentioned.

use std::collections::HashSet;
use std::sync::Arc;

use tavernd::api::LoreLogic;

use super::matcher::Matches;
use super::{Book, Entry};
use crate::prompt::Trigger;

#[derive(Clone, Default)]
pub struct LoreReport {
    /// In tokens, for all books together.
    pub budget: u32,
    pub used: u32,
    /// In messages, for an entry with no depth of its own.
    pub scan_depth: usize,
    pub scanned_messages: usize,
    /// In UTF-16 units.
    pub scanned_characters: usize,
    /// By rank.
    pub books: Vec<BookReport>,
}

#[derive(Clone)]
pub struct BookReport {
    pub book: Arc<Book>,
    /// With the places of their entries, ascending.
    pub(super) verdicts: Vec<(usize, Verdict)>,
    pub(super) gate: Gate,
}

pub struct Decision<'a> {
    pub entry: &'a Entry,
    pub reason: Reason,
    pub primary_matches: Vec<&'a str>,
    pub secondary_matches: Vec<&'a str>,
    /// From 0 to 100, if the entry's probability was put to the test.
    pub roll: Option<f64>,
    /// What the entry cost, or would have cost, if it got as far as the budget.
    pub tokens: Option<u32>,
    /// The entry whose text held its key.
    pub set_off_by: Option<String>,
}

#[derive(Clone)]
pub(super) struct Verdict {
    pub reason: Reason,
    pub matches: Matches,
    pub roll: Option<f64>,
    pub tokens: Option<u32>,
    pub set_off_by: Option<String>,
}

impl From<Reason> for Verdict {
    fn from(reason: Reason) -> Self {
        Self { reason, matches: Matches::default(), roll: None, tokens: None, set_off_by: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Constant,
    Sticky,
    Forced,
    PrimaryMatch,
    SecondaryMatch(LoreLogic),
    Disabled,
    TitleTag,
    ConditionFalse,
    WrongTrigger,
    WrongCharacter,
    Delayed,
    CoolingDown,
    AwaitsRecursion,
    ExcludedFromRecursion,
    Blocked,
    PrimaryMiss,
    SecondaryMiss(LoreLogic),
    GroupLoser,
    ProbabilityFailed,
    BudgetExceeded,
    EmptyContent,
    MarkerNotSent,
    NoteNotDue,
    OutletUnused,
    NoExampleTurn,
    ContextFull,
}

impl Reason {
    pub fn included(self) -> bool {
        matches!(self, Self::Constant | Self::Sticky | Self::Forced | Self::PrimaryMatch | Self::SecondaryMatch(_))
    }

    pub fn code(self) -> &'static str {
        match self {
            Self::Constant => "constant",
            Self::Sticky => "sticky",
            Self::Forced => "decorator-activate",
            Self::PrimaryMatch => "primary-key-match",
            Self::SecondaryMatch(LoreLogic::NotAll) => "secondary-not_all-match",
            Self::SecondaryMatch(LoreLogic::NotAny) => "secondary-not_any-match",
            Self::SecondaryMatch(LoreLogic::AndAll) => "secondary-and_all-match",
            Self::SecondaryMatch(_) => "secondary-and_any-match",
            Self::Disabled => "disabled",
            Self::TitleTag => "title-tag",
            Self::ConditionFalse => "decorator-if",
            Self::WrongTrigger => "trigger-miss",
            Self::WrongCharacter => "character-filter",
            Self::Delayed => "delay",
            Self::CoolingDown => "cooldown",
            Self::AwaitsRecursion => "delayed-until-recursion",
            Self::ExcludedFromRecursion => "recursion-excluded",
            Self::Blocked => "decorator-dont-activate",
            Self::PrimaryMiss => "primary-key-miss",
            Self::SecondaryMiss(LoreLogic::NotAll) => "secondary-not_all-miss",
            Self::SecondaryMiss(LoreLogic::NotAny) => "secondary-not_any-miss",
            Self::SecondaryMiss(LoreLogic::AndAll) => "secondary-and_all-miss",
            Self::SecondaryMiss(_) => "secondary-and_any-miss",
            Self::GroupLoser => "inclusion-group-loser",
            Self::ProbabilityFailed => "probability-failed",
            Self::BudgetExceeded => "budget-exceeded",
            Self::EmptyContent => "empty-content",
            Self::MarkerNotSent => "marker-not-sent",
            Self::NoteNotDue => "note-not-due",
            Self::OutletUnused => "outlet-unused",
            Self::NoExampleTurn => "no-example-turn",
            Self::ContextFull => "context-full",
        }
    }
}

/// The facts of a turn that keep an entry out whatever its keys.
#[derive(Clone)]
pub(super) struct Gate {
    pub trigger: Trigger,
    pub character: String,
    pub chat_length: usize,
    /// The addresses of the entries whose `@@if` does not hold.
    pub dropped: HashSet<usize>,
}

impl Gate {
    pub fn bars(&self, entry: &Entry) -> Option<Reason> {
        if !entry.enabled {
            Some(Reason::Disabled)
        } else if !entry.is_scanned() {
            Some(Reason::TitleTag)
        } else if entry.condition.is_some() && self.dropped.contains(&entry.address()) {
            Some(Reason::ConditionFalse)
        } else if !self.trigger.is_among(&entry.triggers) {
            Some(Reason::WrongTrigger)
        } else if !entry.characters.is_empty()
            && entry.characters.contains(&self.character) == entry.excludes_characters
        {
            Some(Reason::WrongCharacter)
        } else {
            (self.chat_length < entry.delay).then_some(Reason::Delayed)
        }
    }
}

impl BookReport {
    /// The tokens of the included entries.
    pub fn used(&self) -> u32 {
        self.verdicts(true).filter_map(|(_, verdict)| verdict.tokens).sum()
    }

    pub fn included(&self) -> usize {
        self.verdicts(true).count()
    }

    /// How many entries were included or came close.
    pub fn judged(&self) -> usize {
        self.verdicts.len()
    }

    /// One for every entry: the included ones, then those that came close, then the rest.
    pub fn decisions(&self) -> impl Iterator<Item = Decision<'_>> {
        let entries = self.book.entries();
        let judged = self.verdicts(true).chain(self.verdicts(false));
        let unseen = (0..entries.len()).filter(|at| self.verdicts.binary_search_by_key(at, |(at, _)| *at).is_err());
        judged.map(|(at, verdict)| Decision::new(&entries[*at], verdict)).chain(unseen.map(|at| {
            let reason = self.gate.bars(&entries[at]).unwrap_or(Reason::PrimaryMiss);
            Decision::new(&entries[at], &reason.into())
        }))
    }

    pub(super) fn overrule(&mut self, place: usize, reason: Reason) {
        if let Ok(at) = self.verdicts.binary_search_by_key(&place, |(place, _)| *place) {
            self.verdicts[at].1.reason = reason;
        }
    }

    fn verdicts(&self, included: bool) -> impl Iterator<Item = &(usize, Verdict)> {
        self.verdicts.iter().filter(move |(_, verdict)| verdict.reason.included() == included)
    }
}

impl<'a> Decision<'a> {
    fn new(entry: &'a Entry, verdict: &Verdict) -> Self {
        let keys = |keys: &'a [String], places: &[usize]| places.iter().map(|&at| keys[at].as_str()).collect();
        Self {
            entry,
            reason: verdict.reason,
            primary_matches: keys(&entry.keys, &verdict.matches.primary),
            secondary_matches: keys(&entry.secondary_keys, &verdict.matches.secondary),
            roll: verdict.roll,
            tokens: verdict.tokens,
            set_off_by: verdict.set_off_by.clone(),
        }
    }
}
