//! What happens to a playthrough with no call in progress: replies reach its timeline, and changes reach its watchers.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use tavernd::api::watch_playthrough_response::Update;
use tavernd::api::{PlaythroughChange, WatchPlaythroughResponse, WatchSessionResponse};
use tokio::sync::broadcast::Receiver;

use super::open::Open;
use crate::app::App;
use crate::blocking;
use crate::error::{Code, Result};
use crate::play::document::Catalog;
use crate::play::workspace::WorkspacePath;

/// Adds each awaited reply to its timeline when its turn ends, beginning with those that the last run left.
pub async fn record_replies(app: Arc<App>) {
    let mut turns = app.turns.changes();
    // `None` stands for any session.
    let mut session_id: Option<String> = None;
    loop {
        let settling = Arc::clone(&app);
        if let Err(error) = blocking::run(move || settle(&settling, session_id.as_deref())).await {
            tracing::warn!("cannot look for finished replies: {error}");
        }
        let Some(changed) = app.stopping.run_until_cancelled(turns.recv()).await else { return };
        session_id = changed.ok();
    }
}

fn settle(app: &App, session_id: Option<&str>) -> Result<()> {
    for key in app.store.read(|db| db.playthroughs_awaiting(session_id))? {
        match Open::new(app, &key.playthrough_id).map(drop) {
            Ok(()) => {}
            // No catalog at all may be the mount point of a disk that will be back.
            Err(error) if error.code == Code::PlaythroughNotFound && has_catalog(app) => {
                app.store.write(|db| db.forget_awaited_reply(&key))?;
            }
            // The reply is safe in its session, and the next call on the playthrough tries again.
            Err(error) => tracing::warn!("a reply is not in its timeline yet: {}", error.code.name()),
        }
    }
    Ok(())
}

fn has_catalog(app: &App) -> bool {
    app.workspace.root().and_then(|root| root.catalog()).is_ok()
}

/// A change, then the events of the session where the next reply is written, and a change whenever there is one.
pub async fn watch(app: Arc<App>, id: String) -> Result<impl Stream<Item = Result<WatchPlaythroughResponse>>> {
    let (files, sessions) = (app.workspace.changes(), app.turns.changes());
    let position = locate(&app, &id).await?;
    let events = app.turns.watch(&position.live_id, None).await?.boxed();
    let first = position.change();
    let later = stream::try_unfold(Watcher { app, id, position, files, sessions, events }, async |mut watcher| {
        Ok(Some((watcher.next().await?, watcher)))
    });
    Ok(stream::iter([Ok(first)]).chain(later))
}

struct Position {
    path: WorkspacePath,
    head_id: String,
    /// The session of an unfinished swipe, else the head's.
    live_id: String,
}

impl Position {
    fn change(&self) -> WatchPlaythroughResponse {
        let change = PlaythroughChange { session_id: self.live_id.clone() };
        WatchPlaythroughResponse { update: Some(Update::Changed(change)) }
    }
}

async fn locate(app: &Arc<App>, id: &str) -> Result<Position> {
    let (app, id) = (Arc::clone(app), id.to_owned());
    blocking::run(move || {
        let open = Open::new(&app, &id)?;
        let head_id = open.head_id();
        let live_id = open.swipe.map_or_else(|| head_id.clone(), |swipe| swipe.session_id);
        Ok(Position { path: open.row.path, head_id, live_id })
    })
    .await
}

struct Watcher {
    app: Arc<App>,
    id: String,
    position: Position,
    files: Receiver<WorkspacePath>,
    sessions: Receiver<String>,
    events: BoxStream<'static, Result<WatchSessionResponse>>,
}

impl Watcher {
    async fn next(&mut self) -> Result<WatchPlaythroughResponse> {
        loop {
            let Position { path, head_id, live_id } = &self.position;
            // A receiver that has fallen behind may have missed anything, so its error counts as a change.
            let is_change = tokio::select! {
                biased;
                Some(event) = self.events.next() => return self.forward(event).await,
                file = self.files.recv() => file.ok().is_none_or(|file| file == *path || file == Catalog::path()),
                id = self.sessions.recv() => id.ok().is_none_or(|id| id == *head_id || id == *live_id),
            };
            if is_change {
                return self.look_again().await;
            }
        }
    }

    async fn forward(&mut self, event: Result<WatchSessionResponse>) -> Result<WatchPlaythroughResponse> {
        if event.is_err() {
            // If the session went with its playthrough, that is the error to give.
            locate(&self.app, &self.id).await?;
        }
        Ok(WatchPlaythroughResponse { update: Some(Update::Event(event?)) })
    }

    async fn look_again(&mut self) -> Result<WatchPlaythroughResponse> {
        // One look covers everything that has piled up.
        (self.files, self.sessions) = (self.files.resubscribe(), self.sessions.resubscribe());
        let position = locate(&self.app, &self.id).await?;
        if position.live_id != self.position.live_id {
            self.events = self.app.turns.watch(&position.live_id, None).await?.boxed();
        }
        self.position = position;
        Ok(self.position.change())
    }
}
