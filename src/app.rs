//! Everything that a running server holds, put together.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::audit::{self, Snapshots};
use crate::error::Result;
use crate::model::Models;
use crate::play::{Chrome, Workspace};
use crate::session::{Preparer, Turns};
use crate::store::Store;
use crate::templates::Registry;

pub struct App {
    pub store: Store,
    pub models: Arc<Models>,
    pub turns: Arc<Turns>,
    pub templates: Arc<Registry>,
    pub snapshots: Snapshots,
    pub chrome: Chrome,
    pub workspace: Workspace,
    /// Cancelled when the server begins to shut down.
    pub stopping: CancellationToken,
}

impl App {
    /// Also finishes whatever the last run left half done.
    pub fn start(store: Store, models: Models, records: audit::Limits) -> Result<Self> {
        let (models, stopping) = (Arc::new(models), CancellationToken::new());
        let (templates, snapshots) = (Arc::default(), Snapshots::default());
        let preparer = Preparer::new(Arc::clone(&models), Arc::clone(&templates));
        Ok(Self {
            turns: Turns::start(store.clone(), preparer, records, snapshots.clone(), stopping.clone())?,
            templates,
            snapshots,
            chrome: Chrome::new(store.clone()),
            workspace: Workspace::open(store.clone()),
            store,
            models,
            stopping,
        })
    }
}
