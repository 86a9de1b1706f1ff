//! A playthrough that is up to date with its sessions, while nothing else in this server can change it.

use std::ops::RangeInclusive;

use indexmap::IndexSet;

use crate::app::App;
use crate::error::{Code, Error, Result};
use crate::play::coordinates;
use crate::play::document::tree::{Exchange, Step};
use crate::play::document::{Catalog, Playthrough, Timeline, Variant};
use crate::play::workspace::{Change, Loaded, Locked, Workspace};
use crate::session::{self, Entry, FORMAT_VERSION, Session};
use crate::store::{AwaitedReply, Db, PlaythroughKey};
use crate::{clock, library};

pub struct Open<'a> {
    pub app: &'a App,
    pub locked: Locked<'a>,
    pub key: PlaythroughKey,
    pub row: Playthrough,
    pub timeline: Loaded<Timeline>,
    /// A swipe that is running or has failed. It is in the timeline only once it has a reply.
    pub swipe: Option<Swipe>,
    /// Whether a reply was being written when it was opened. Asking again could find one that has ended since, and is
    /// not in the timeline.
    pub running: bool,
    catalog: Loaded<Catalog>,
}

pub struct Swipe {
    pub session_id: String,
    pub node_id: String,
    pub running: bool,
}

/// Without a workspace there are no playthroughs, which is more use to the caller than how to bind one.
pub fn lock(workspace: &Workspace) -> Result<Locked<'_>> {
    if !workspace.describe()?.selected {
        return Err(Code::PlaythroughNotFound.error("there are no playthroughs yet"));
    }
    workspace.lock()
}

impl<'a> Open<'a> {
    pub fn new(app: &'a App, id: &str) -> Result<Self> {
        let mut locked = lock(&app.workspace)?;
        let mut catalog = locked.root.catalog_or_empty()?;
        let row = catalog.document.get(id)?.clone();
        let mut timeline = locked.timeline(&row.path)?;
        app.store.read(|db| coordinates::check_timeline(db, &timeline.document))?;
        timeline.document.make_tree();
        let mut open = Self { app, key: locked.key(id), locked, row, timeline, swipe: None, running: false, catalog };
        if open.timeline.document.head.is_none() && open.row.root_session_id().is_none() {
            open.give_root()?;
        }
        open.settle()?;
        Ok(open)
    }

    /// For actions that would pull the path from under a reply.
    pub fn idle(app: &'a App, id: &str) -> Result<Self> {
        let open = Self::new(app, id)?;
        if open.running { Err(busy()) } else { Ok(open) }
    }

    /// The session that holds the active path, with the edits and settings that are in force.
    pub fn head_id(&self) -> String {
        let head = self.timeline.document.head.as_ref().map(|head| head.session_id.clone());
        head.or_else(|| self.row.root_session_id()).unwrap_or_default()
    }

    pub fn head(&self, db: &Db) -> Result<Session> {
        session::find(db, &self.head_id())
    }

    /// The active path as far as a turn, or all of it. It is never empty.
    pub fn path_through(&self, node_id: Option<&str>) -> Result<Vec<Step<'_>>> {
        let mut path = self.timeline.document.active_path();
        let last = path.iter().rposition(|step| node_id.is_none_or(|id| id == step.node.id));
        path.truncate(1 + last.ok_or_else(|| Code::TurnNotFound.error("the active path has no such turn"))?);
        Ok(path)
    }

    /// A new session of this playthrough, with what `source` has up to a variant, or with no turn at all.
    pub fn branch(&self, db: &Db, source: &Session, through: Option<&Variant>) -> Result<Session> {
        let branch = match through {
            Some(variant) => session::fork(db, source, variant.end_event_id.cast_signed())?,
            None => session::restart(db, source)?,
        };
        db.own_session(&self.key, &branch.id)?;
        Ok(branch)
    }

    /// A head may stand in a session that has gone on beyond it. The model must not see those turns, so the head then
    /// moves to a branch that ends where the path does.
    pub fn leave_later_turns(&mut self) -> Result<bool> {
        let timeline = &self.timeline.document;
        let recorded = timeline.recorded_through(&self.head_id());
        let Some(last) = timeline.active_path().pop().filter(|last| Some(last.variant.end_event_id) < recorded) else {
            return Ok(false);
        };
        let branch = self.app.store.write(|db| self.branch(db, &self.head(db)?, Some(last.variant)))?;
        let head = last.head_in(&branch.id);
        self.timeline.document.move_head(head);
        Ok(true)
    }

    pub fn save(&mut self) -> Result<()> {
        self.locked.save_timeline(&mut self.timeline)
    }

    /// Adds the head session's finished turns, unless it is running. Tells whether there were any.
    pub fn catch_up(&mut self) -> Result<bool> {
        let (head_id, timeline) = (self.head_id(), &mut self.timeline.document);
        let entries = self.app.store.read(|db| match db.session(&head_id)? {
            Some(head) if head.open_turn.is_some() => Ok(None),
            Some(head) => session::entries(db, &head, above(timeline.recorded_through(&head_id))).map(Some),
            None => Ok(Some(Vec::new())),
        })?;
        self.running |= entries.is_none();
        let exchanges = exchanges(&entries.unwrap_or_default());
        if !exchanges.is_empty() {
            timeline.catch_up(&head_id, FORMAT_VERSION, &exchanges);
        }
        Ok(!exchanges.is_empty())
    }

    /// Each step can be repeated, and the note of the awaited reply goes last, so a crash anywhere loses nothing.
    fn settle(&mut self) -> Result<()> {
        // Asked first: a turn that ends after this keeps its note, and is settled on its own account.
        let awaited = self.app.store.read(|db| {
            let awaited = db.awaited_reply(&self.key)?;
            awaited.map(|awaited| Ok((has_turn_to_run(db, &awaited.session_id)?, awaited))).transpose()
        })?;
        let mut changed = self.catch_up()?;
        let mut done = awaited.as_ref().is_some_and(|(running, _)| !running);
        if let Some((running, AwaitedReply { session_id, swiped_node_id: Some(node_id) })) = awaited {
            let swipe = Swipe { session_id, node_id, running };
            self.running |= running;
            if !running && self.add_swipe(&swipe)? {
                changed = true;
            } else if running || (!changed && self.can_retry(&swipe)?) {
                (self.swipe, done) = (Some(swipe), false);
            }
        }
        if changed {
            self.save()?;
            self.row.last_opened_at = Some(clock::iso(clock::now()));
            self.catalog.document.get(&self.row.id)?.clone_from(&self.row);
            self.locked.save(&mut self.catalog)?;
        }
        if done {
            self.app.store.write(|db| db.forget_awaited_reply(&self.key))?;
        }
        Ok(())
    }

    /// Adds the swipe's variant and moves the head there, if it has a reply and its turn is still in the timeline.
    fn add_swipe(&mut self, swipe: &Swipe) -> Result<bool> {
        let exchange = self.app.store.read(|db| match db.session(&swipe.session_id)? {
            Some(session) => Ok(exchanges(&session::entries(db, &session, session.cut..=i64::MAX)?).first().copied()),
            None => Ok(None),
        })?;
        let (left_id, is_new) = (self.head_id(), !self.has_variant_in(&swipe.session_id));
        let node = self.timeline.document.node_mut(&swipe.node_id).filter(|_| is_new);
        let (Some(node), Some(Exchange { message, reply })) = (node, exchange) else { return Ok(false) };
        let head = node.add_variant(Variant::new(&swipe.session_id, FORMAT_VERSION, message.unwrap_or(reply), reply));
        self.app.store.write(|db| self.carry(db, &left_id, &swipe.session_id, &head.variant_id))?;
        self.timeline.document.move_head(head);
        Ok(true)
    }

    fn can_retry(&self, swipe: &Swipe) -> Result<bool> {
        let exists = self.app.store.read(|db| db.session(&swipe.session_id))?.is_some();
        Ok(exists && !self.has_variant_in(&swipe.session_id) && self.path_through(Some(&swipe.node_id)).is_ok())
    }

    fn has_variant_in(&self, session_id: &str) -> bool {
        self.timeline.document.variants().any(|variant| variant.session_id == session_id)
    }

    /// Before the head moves to a variant in another session, gives that session the settings in force, and the edits
    /// to the turns that both paths share. Otherwise looking at an older swipe would undo them.
    pub fn carry(&self, db: &Db, from_id: &str, to_id: &str, to_variant_id: &str) -> Result<()> {
        let timeline = &self.timeline.document;
        let both = timeline.active_path().into_iter().zip(timeline.path_to(to_variant_id));
        let shared = both.take_while(|(old, new)| old.variant.id == new.variant.id).last();
        let through = shared.map_or(-1, |(step, _)| step.variant.end_event_id.cast_signed());
        match db.session(from_id)? {
            Some(from) if from_id != to_id => carry(db, &from, &session::find(db, to_id)?, through),
            _ => Ok(()),
        }
    }

    /// Detaching its root leaves a playthrough with no session. It keeps its row, and begins again.
    fn give_root(&mut self) -> Result<()> {
        let Self { locked, catalog, row, .. } = self;
        locked.commit_with(|db| {
            let root = session::create(db, None)?;
            library::selection::select_character(db, &root.id, Some(&row.character_id()), Default::default())?;
            row.set_root(&root.id);
            catalog.document.get(&row.id)?.clone_from(row);
            let mut change = Change::default();
            change.save(catalog)?;
            Ok((change, ()))
        })?;
        self.catalog = self.locked.root.catalog()?;
        Ok(())
    }
}

/// Every session that a playthrough names, or that was made for it.
pub fn sessions(db: &Db, key: &PlaythroughKey, row: &Playthrough, timeline: &Timeline) -> Result<IndexSet<String>> {
    let mut sessions = row.members(timeline);
    sessions.extend(timeline.head_sessions().chain(db.owned_sessions(key)?));
    Ok(sessions)
}

/// Gives `to` the settings of `from`, and its edits up to a seq.
pub fn carry(db: &Db, from: &Session, to: &Session, through: i64) -> Result<()> {
    session::overlay::carry(db, from, to, through)?;
    library::selection::put(db, &to.id, &library::selection::get(db, &from.id)?)
}

/// While the server stops, a message may wait although no turn is open.
fn has_turn_to_run(db: &Db, session_id: &str) -> Result<bool> {
    let Some(session) = db.session(session_id)? else { return Ok(false) };
    Ok(session.open_turn.is_some() || !db.waiting_texts(session.key)?.is_empty())
}

pub fn busy() -> Error {
    Code::PlaythroughBusy.error("a reply is being written; wait for it to end, or cancel it")
}

/// The seqs after `seq`, or all of them.
pub fn above(seq: Option<u64>) -> RangeInclusive<i64> {
    seq.map_or(0, |seq| seq.cast_signed() + 1)..=i64::MAX
}

/// Each real user message with the last reply before the next one. A message that got no reply forms none.
fn exchanges(entries: &[Entry]) -> Vec<Exchange> {
    let exchange = |entries: &[Entry]| {
        let reply = entries.iter().rfind(|entry| entry.is_reply())?.seq.cast_unsigned();
        Some(Exchange { message: entries[0].is_user().then(|| entries[0].seq.cast_unsigned()), reply })
    };
    entries.chunk_by(|_, next| !next.is_user()).filter_map(exchange).collect()
}
