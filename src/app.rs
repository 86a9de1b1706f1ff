//! Everything that a running server holds, put together.

use tokio_util::sync::CancellationToken;

use crate::error::Result;
use crate::model::Models;
use crate::play::{Chrome, Workspace};
use crate::store::Store;

pub struct App {
    pub store: Store,
    pub models: Models,
    pub chrome: Chrome,
    pub workspace: Workspace,
    /// Cancelled when the server begins to shut down.
    pub stopping: CancellationToken,
}

impl App {
    /// Also finishes whatever the last run left half done.
    pub fn start(store: Store, models: Models) -> Result<Self> {
        Ok(Self {
            chrome: Chrome::new(store.clone()),
            workspace: Workspace::open(store.clone()),
            store,
            models,
            stopping: CancellationToken::new(),
        })
    }
}
