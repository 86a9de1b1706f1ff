//! The owner of every running turn. A turn that was accepted runs to its end whether or not a client stays.

use std::sync::Arc;

use tavernd::api::{SendMessageRequest, SendMessageResponse, TurnEnd, TurnReason};
use tokio::runtime::Handle;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::admission::Admission;
use super::live::{Live, Lives};
use super::prepare::Preparer;
use super::{Session, find, last_turn, queue, runner};
use crate::audit::{self, Snapshots};
use crate::blocking;
use crate::error::Result;
use crate::library::connections;
use crate::store::{Db, Store};

/// A listener that falls this far behind is told so, and must assume that everything changed.
const UNREAD_CHANGES: usize = 1024;

pub struct Turns {
    pub preparer: Preparer,
    pub records: audit::Limits,
    pub(super) snapshots: Snapshots,
    pub(super) store: Store,
    pub(super) stopping: CancellationToken,
    pub(super) lives: Lives,
    pub(super) admission: Admission,
    changes: broadcast::Sender<String>,
    runners: TaskTracker,
    runtime: Handle,
}

impl Turns {
    /// Closes the turns that a crash left open, and goes on with those that wait.
    pub fn start(
        store: Store,
        preparer: Preparer,
        records: audit::Limits,
        snapshots: Snapshots,
        stopping: CancellationToken,
    ) -> Result<Arc<Self>> {
        let busy = store.write(|db| {
            let busy = db.busy_sessions()?;
            for session in &busy {
                if let Some(turn) = session.open_turn {
                    let end = TurnEnd { turn, reason: TurnReason::Interrupted.into(), ..TurnEnd::default() };
                    queue::close(db, session, &end)?;
                }
                queue::open_next(db, session)?;
            }
            Ok(busy)
        })?;
        let turns = Arc::new(Self {
            preparer,
            records,
            snapshots,
            store,
            stopping,
            lives: Lives::default(),
            admission: Admission::default(),
            changes: broadcast::Sender::new(UNREAD_CHANGES),
            runners: TaskTracker::new(),
            runtime: Handle::current(),
        });
        busy.iter().for_each(|session| turns.wake(&session.id));
        Ok(turns)
    }

    /// Once the server is stopping: waits until what has arrived of each reply is on disk.
    pub async fn stopped(&self) {
        self.runners.close();
        self.runners.wait().await;
    }

    pub fn send(self: &Arc<Self>, request: &SendMessageRequest) -> Result<SendMessageResponse> {
        let accepted = self.store.write(|db| self.enqueue(db, request))?;
        self.wake(&request.session_id);
        Ok(accepted)
    }

    /// Accepts a turn within the caller's transaction. Call [`Self::wake`] after the commit.
    pub fn enqueue(&self, db: &Db, request: &SendMessageRequest) -> Result<SendMessageResponse> {
        let session = find(db, &request.session_id)?;
        if let Some(answer) = queue::repeated(db, &session, request)? {
            return Ok(answer);
        }
        queue::check(db, &session, request)?;
        connections::for_session(db, &self.preparer.models, &session.id)?;
        queue::push(db, &session, request)
    }

    /// Runs the session's open turn, and then those that wait.
    pub fn wake(self: &Arc<Self>, session_id: &str) {
        self.runners.spawn_on(runner::drain(Arc::clone(self), self.lives.get(session_id)), &self.runtime);
    }

    /// Stops the open turn and waits for its end. Returns whether there was one to stop.
    pub async fn cancel(self: &Arc<Self>, session_id: &str) -> Result<bool> {
        let live = self.lives.get(session_id);
        let Some(turn) = self.read(session_id, |_, session| Ok(session.open_turn)).await? else { return Ok(false) };
        live.cancelled.send_modify(|last| *last = turn.max(*last));
        self.ended(&live, turn).await?;
        let end = self.read(session_id, |db, session| last_turn(db, &session)).await?;
        Ok(end.is_some_and(|end| end.turn > turn || end.reason() == TurnReason::Aborted))
    }

    /// The ids of sessions in which a turn began or ended, or that were [touched](Self::touch).
    pub fn changes(&self) -> broadcast::Receiver<String> {
        self.changes.subscribe()
    }

    pub fn touch(&self, session_id: &str) {
        // It fails only when nobody listens.
        _ = self.changes.send(session_id.to_owned());
    }

    /// After a session was deleted: ends its watches, and leaves its text neither on disk nor in a snapshot.
    pub fn forget(&self, session_id: &str) {
        self.lives.get(session_id).committed();
        self.snapshots.forget(session_id);
        self.store.scrub();
    }

    async fn ended(self: &Arc<Self>, live: &Live, turn: u32) -> Result<()> {
        let mut progress = live.progress.subscribe();
        loop {
            let seen = progress.borrow_and_update().commits;
            if self.read(&live.session_id, |_, session| Ok(session.open_turn)).await? != Some(turn) {
                return Ok(());
            }
            tokio::select! {
                _ = progress.wait_for(|progress| progress.commits != seen) => {}
                () = self.stopping.cancelled() => return Err(super::shutting_down()),
            }
        }
    }

    /// Reads a session, off the async threads.
    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        session_id: &str,
        read: impl FnOnce(&Db, Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (store, id) = (self.store.clone(), session_id.to_owned());
        blocking::run(move || store.read(|db| read(db, find(db, &id)?))).await
    }
}
