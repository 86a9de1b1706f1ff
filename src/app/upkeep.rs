//! What a server does between requests.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join3;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::App;
use crate::error::Result;
use crate::{blocking, chat};

/// The workspace's files and the search index follow the chats after this much quiet.
const QUIET: Duration = Duration::from_secs(2);
/// And this long after a change on a server that is never quiet.
const LONGEST_DELAY: Duration = Duration::from_secs(15);
/// What has failed is tried again this often.
const RETRY: Duration = Duration::from_secs(10);

/// Ends when the server begins to shut down.
pub async fn upkeep(app: Arc<App>) {
    let mut changes = app.store.watch_chats();
    let work = async {
        app.run("finish the last run's deletions", |app| chat::sweep_limbo(&app.turns, &app.left_in_limbo)).await;
        let mut greetings_seen = None;
        loop {
            app.flush().await;
            let keep = move |app: &App| keep_greetings(app, greetings_seen);
            greetings_seen = app.run("keep the greetings of chats that were taken in", keep).await;
            app.run("scrub the database's log", |app| {
                app.store.scrub_if_due();
                Ok(())
            })
            .await;
            rest(&mut changes).await;
        }
    };
    app.stopping.run_until_cancelled(join3(work, index(&app), chat::memory::keep_up(&app.turns))).await;
}

/// It reads all chats, so only if one has been taken in since the count was `seen`. Returns the count.
fn keep_greetings(app: &App, seen: Option<u64>) -> Result<u64> {
    let count = app.store.read(chat::settings::missing_greetings)?;
    if seen != Some(count) {
        chat::settings::keep_greetings(&app.turns, &app.store.read(|db| db.chats_without_greeting())?)?;
    }
    Ok(count)
}

/// On its own, since the first run over old chats may take minutes.
async fn index(app: &Arc<App>) {
    let mut changes = app.store.watch_chats();
    loop {
        app.run("index messages", |app| chat::search::catch_up(&app.store, || app.stopping.is_cancelled())).await;
        rest(&mut changes).await;
    }
}

async fn rest(changes: &mut watch::Receiver<()>) {
    if timeout(RETRY, changes.changed()).await.is_ok() {
        _ = timeout(LONGEST_DELAY, quiet(changes)).await;
    }
}

async fn quiet(changes: &mut watch::Receiver<()>) {
    loop {
        changes.mark_unchanged();
        sleep(QUIET).await;
        if !changes.has_changed().unwrap_or(false) {
            return;
        }
    }
}

impl App {
    pub async fn flush(self: &Arc<Self>) {
        let app = Arc::clone(self);
        // Legacy routes report a workspace that is away or damaged, to those whom it concerns.
        if let Err(error) = blocking::run(move || app.workspace.flush()).await {
            tracing::debug!("the workspace's files are behind the chats: {error}");
        }
    }

    async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        what: &str,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Option<T> {
        let app = Arc::clone(self);
        blocking::run(move || work(&app)).await.inspect_err(|error| tracing::warn!("could not {what}: {error}")).ok()
    }
}
