//! The passes that decide which entries are active.
//!
//! A pass looks only at entries that are awake: those of which a primary key may have been seen, and the few that need
//! none. So its cost follows the text, not the size of the books.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::cause::Causes;
use super::groups::{self, Contender};
use super::matcher::{Matcher, Matches, Search};
use super::report::{Gate, Verdict};
use super::timers::{Timer, Timers};
use super::window::{INJECTED, RECURSION, SCANNED_FIELDS, Scope, Window};
use super::{Book, Entry, MAX_DEPTH, MAX_RECURSION, Reason, Settings};
use crate::prompt::DiagnosticKind;
use crate::prompt::PersonaPlace;
use crate::prompt::card::Field;
use crate::prompt::history::History;
use crate::prompt::macros::Macros;
use crate::prompt::regex::Pattern;
use crate::prompt::scripts::Scripts;

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    First,
    Recursion,
    /// One message deeper, to reach the minimum of active entries.
    Widening,
}

/// An entry that the passes look at.
pub struct Awake<'a> {
    pub book: usize,
    pub place: usize,
    pub entry: &'a Entry,
    pub timer: Timer,
    pub verdict: Verdict,
    /// No later pass can change its verdict.
    is_settled: bool,
}

pub struct Scan<'a> {
    books: &'a [Arc<Book>],
    /// By book. Entries are ranked by tier first.
    tiers: &'a [u8],
    settings: &'a Settings,
    gate: &'a Gate,
    pub window: Window<'a>,
    pub awake: Vec<Awake<'a>>,
    /// The entries of `awake` that are active, with their text, in the order of activation.
    pub active: Vec<(usize, String)>,
    /// What entries with `@@preprocessing` have come to, by their addresses.
    pub rendered: HashMap<usize, String>,
    /// The books and places of `awake`.
    is_awake: HashSet<(usize, usize)>,
    /// The entries of `awake` that are not settled, by rank.
    open: Vec<usize>,
    taken_groups: HashSet<&'a str>,
    stopped: HashSet<Pattern>,
    /// How many messages are searched, unless an entry says otherwise.
    pub depth: usize,
    /// The recursion levels that entries wait for, descending. The last is open.
    levels: Vec<u32>,
    causes: Causes,
    /// How many of `active` are among the causes.
    told: usize,
    spent: u32,
    overflowed: bool,
}

impl<'a> Scan<'a> {
    pub fn new(
        books: &'a [Arc<Book>],
        tiers: &'a [u8],
        settings: &'a Settings,
        gate: &'a Gate,
        timers: &Timers,
    ) -> Self {
        let mut levels: Vec<_> = books.iter().flat_map(|book| book.delay_levels.iter().copied()).collect();
        levels.sort_unstable_by(|a, b| b.cmp(a));
        levels.dedup();
        let mut scan = Self {
            books,
            tiers,
            settings,
            gate,
            window: Window::new(books),
            awake: Vec::new(),
            active: Vec::new(),
            rendered: HashMap::new(),
            is_awake: HashSet::new(),
            open: Vec::new(),
            taken_groups: HashSet::new(),
            stopped: HashSet::new(),
            depth: settings.depth,
            levels,
            causes: Causes::default(),
            told: 0,
            spent: 0,
            overflowed: false,
        };
        for (at, book) in books.iter().enumerate() {
            if let Some(timers) = timers.get(book.id()) {
                for &place in &book.timed {
                    let entry = &book.entries()[place];
                    if let Some(timer) = timers.get(&entry.id) {
                        scan.wake(at, place, timer.at(gate.chat_length, entry));
                    }
                }
            }
            book.restless.iter().for_each(|&place| scan.wake(at, place, Timer::default()));
        }
        scan
    }

    pub fn run(&mut self, macros: &mut Macros, scripts: &mut Scripts, history: &mut History) {
        for (bit, field) in SCANNED_FIELDS.into_iter().enumerate() {
            self.window.add_extra(1 << bit, macros.field(field).to_owned());
        }
        let persona = macros.chat.setup.persona.as_ref();
        if persona.is_some_and(|persona| matches!(persona.place, PersonaPlace::InChat { .. })) {
            self.window.add_extra(INJECTED, macros.field(Field::Persona).to_owned());
        }
        let deepest = self.books.iter().map(|book| book.scan_depth).max().unwrap_or(0);
        let (mut pass, mut recursions) = (Pass::First, 0);
        for _ in 0..self.settings.max_passes {
            let read = self.window.messages().len();
            let wanted = self.depth.max(deepest).min(MAX_DEPTH);
            if wanted > history.len() {
                macros.reach_back();
            }
            for depth in read..wanted.min(history.len()) {
                self.window.add_message(history.scanned_text(macros, scripts, depth, self.settings.include_names));
            }
            let candidates = self.candidates(pass, macros, scripts);
            if macros.chat.is_cancelled() {
                break;
            }
            let earlier = self.active.len();
            let gathered = self.admit(candidates, macros);
            if pass == Pass::Recursion && self.active.len() > earlier {
                self.name_causes(earlier);
            }
            let (has_gathered, gathered) = (!gathered.is_empty(), gathered.join("\n"));
            let Some(next) = self.next_pass(pass, has_gathered) else { break };
            recursions += usize::from(next == Pass::Recursion && pass != Pass::Widening);
            if recursions > MAX_RECURSION {
                let message = format!("lore stopped recursing after {MAX_RECURSION} passes");
                macros.diagnostics.add(DiagnosticKind::LoreLimit.says(message));
                break;
            }
            self.window.add_extra(RECURSION, gathered);
            pass = next;
        }
    }

    /// For the active entries from this one on, which a recursion has added.
    fn name_causes(&mut self, first: usize) {
        for (at, text) in &self.active[std::mem::replace(&mut self.told, first)..first] {
            self.causes.add(self.awake[*at].entry, text);
        }
        for &(at, _) in &self.active[first..] {
            let awake = &mut self.awake[at];
            let search = Search::new(awake.entry, self.settings, Scope { depth: self.depth, extras: INJECTED });
            awake.verdict.set_off_by = self.causes.of(awake, &self.window, search);
        }
    }

    fn next_pass(&mut self, last: Pass, has_gathered: bool) -> Option<Pass> {
        let settings = self.settings;
        // A widening pass leaves the gathered text out, so its new message has yet to be seen together with it.
        let has_news = has_gathered || (last == Pass::Widening && self.window.has_recursion_text());
        let may_widen = self.depth <= settings.widest.min(self.gate.chat_length) && self.depth < MAX_DEPTH;
        if !self.overflowed && settings.recursive && has_news {
            Some(Pass::Recursion)
        } else if !self.overflowed && self.active.len() < settings.min_active && may_widen {
            self.depth += 1;
            Some(Pass::Widening)
        } else if self.levels.len() > 1 && !self.active.is_empty() {
            self.levels.pop();
            Some(Pass::Recursion)
        } else {
            None
        }
    }

    fn wake(&mut self, book: usize, place: usize, timer: Timer) {
        if !self.is_awake.insert((book, place)) {
            return;
        }
        let entry = &self.books[book].entries()[place];
        let cooling = (timer.is_cooling() && !timer.is_stuck()).then_some(Reason::CoolingDown);
        let barred = self.gate.bars(entry).or(cooling);
        self.open.extend(barred.is_none().then_some(self.awake.len()));
        let verdict = barred.unwrap_or(Reason::PrimaryMiss).into();
        self.awake.push(Awake { book, place, entry, timer, verdict, is_settled: barred.is_some() });
    }

    /// The entries that qualify in this pass and win their groups: stuck ones first, then by rank.
    fn candidates(&mut self, pass: Pass, macros: &mut Macros, scripts: &mut Scripts) -> Vec<usize> {
        for (book, place) in std::mem::take(&mut self.window.woken) {
            self.wake(book, place, Timer::default());
        }
        self.open.retain(|&at| !self.awake[at].is_settled);
        self.open.sort_by(|&a, &b| {
            let (a, b) = (&self.awake[a], &self.awake[b]);
            let class = |awake: &Awake| (!awake.timer.is_stuck(), self.tiers[awake.book]);
            let by_order = b.entry.order.total_cmp(&a.entry.order);
            class(a).cmp(&class(b)).then(by_order).then((a.book, a.place).cmp(&(b.book, b.place)))
        });

        let usual = Scope { depth: self.depth, extras: INJECTED | if pass == Pass::Widening { 0 } else { RECURSION } };
        let open_level = self.levels.last().copied().filter(|_| pass == Pass::Recursion).unwrap_or(0);
        let (window, stopped) = (&self.window, &mut self.stopped);
        let mut matcher = Matcher { window, macros, engine: &mut scripts.engine, stopped, known: HashMap::new() };
        let (mut qualified, mut contenders) = (Vec::new(), Vec::new());
        for &at in &self.open {
            let awake = &mut self.awake[at];
            let (entry, is_stuck) = (awake.entry, awake.timer.is_stuck());
            if !is_stuck && entry.delay_level > open_level {
                awake.verdict = Reason::AwaitsRecursion.into();
                continue;
            }
            if !is_stuck && entry.excludes_recursion && pass == Pass::Recursion {
                // What an earlier pass found says more than this does.
                if awake.verdict.reason == Reason::PrimaryMiss {
                    awake.verdict = Reason::ExcludedFromRecursion.into();
                }
                continue;
            }
            let (search, is_grouped) = (Search::new(entry, self.settings, usual), !entry.group.is_empty());
            let matches = matcher.matches(awake.book, &self.books[awake.book], entry, search, is_grouped);
            let reason = judge(entry, is_stuck, &matches);
            if reason.included() {
                let is_scored = entry.group_scoring.unwrap_or(self.settings.group_scoring);
                contenders.push(Contender { entry, is_stuck, score: matches.score(entry), is_scored });
                qualified.push(at);
            }
            awake.verdict = Verdict { matches, ..reason.into() };
        }

        let mut stays = groups::settle(&contenders, &self.taken_groups, &mut macros.rng).into_iter();
        qualified.retain(|&at| {
            let stays = stays.next().unwrap_or(true);
            if !stays {
                self.awake[at].verdict.reason = Reason::GroupLoser;
            }
            stays
        });
        qualified
    }

    /// Puts the candidates to their probability and to the budget. Returns the texts that may activate other entries.
    fn admit(&mut self, candidates: Vec<usize>, macros: &mut Macros) -> Vec<String> {
        let mut gathered = Vec::new();
        for at in candidates {
            let Awake { entry, timer, verdict, is_settled, .. } = &mut self.awake[at];
            *is_settled = true;
            if entry.uses_probability && entry.probability < 100.0 && !timer.is_stuck() {
                let roll = *verdict.roll.insert(macros.rng.f64() * 100.0);
                if roll >= entry.probability {
                    verdict.reason = Reason::ProbabilityFailed;
                    continue;
                }
            }
            if self.overflowed && !entry.ignores_budget {
                verdict.reason = Reason::BudgetExceeded;
                continue;
            }

            let before = macros.variables.mark();
            macros.hidden_keys.clear();
            let rendered = entry.is_preprocessed.then(|| self.rendered.remove(&entry.address())).flatten();
            let text = rendered.unwrap_or_else(|| macros.expand(entry.text()).into_owned());
            let spent = self.spent.saturating_add(*verdict.tokens.insert(macros.chat.memo.tokens(&text)));
            if spent >= self.settings.budget && !entry.ignores_budget {
                macros.variables.roll_back(before);
                verdict.reason = Reason::BudgetExceeded;
                self.overflowed = true;
                continue;
            }
            self.spent = spent;
            timer.start(self.gate.chat_length, entry);
            self.taken_groups.extend(entry.groups());
            if !entry.prevents_recursion {
                gathered.push(text.clone());
                gathered.append(&mut macros.hidden_keys);
            }
            self.active.push((at, text));
        }
        gathered
    }
}

fn judge(entry: &Entry, is_stuck: bool, matches: &Matches) -> Reason {
    match entry.forced {
        Some(true) => Reason::Forced,
        Some(false) => Reason::Blocked,
        None if entry.constant => Reason::Constant,
        None if is_stuck => Reason::Sticky,
        None if matches.primary.is_empty() => Reason::PrimaryMiss,
        None if !entry.selective || entry.secondary.is_empty() => Reason::PrimaryMatch,
        None if matches.satisfy_logic(entry) => Reason::SecondaryMatch(entry.logic),
        None => Reason::SecondaryMiss(entry.logic),
    }
}
