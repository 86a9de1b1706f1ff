//! The workspace: one directory of the user's own files, and the lock that lets changes to it take turns.
//!
//! Reading needs no lock, since files are replaced in one step. Every request reads its files anew, so it sees what
//! another program has written. **Take the lock before [`Store::write`], never inside it.**

mod file;
mod journal;
mod parsed;
mod path;
mod root;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tavernd::api::{self, WorkspaceWarning};
use tokio::sync::broadcast;

pub use self::file::{FileKind, Loaded, check_size};
pub use self::journal::{Change, Effect};
use self::parsed::Parsed;
pub use self::path::WorkspacePath;
pub use self::root::Root;
use super::operation::Operation;
use crate::error::{Code, Error, Result};
use crate::ids;
use crate::store::{BoundWorkspace, Db, PlaythroughKey, Store};

/// The workspace that is made when none is bound. It is stored as this relative path, so that the data directory can be
/// moved, or restored somewhere else.
pub const OWN_ROOT: &str = "workspace";
const BACKLOG: usize = 256;

/// Clones share the lock.
#[derive(Clone)]
pub struct Workspace {
    store: Store,
    turn: Arc<Mutex<Parsed>>,
    changes: broadcast::Sender<WorkspacePath>,
}

/// The workspace while nothing else in this server changes it.
pub struct Locked<'a> {
    pub root: Root,
    id: String,
    pub store: &'a Store,
    changes: &'a broadcast::Sender<WorkspacePath>,
    parsed: MutexGuard<'a, Parsed>,
}

impl Locked<'_> {
    pub fn key(&self, playthrough_id: &str) -> PlaythroughKey {
        PlaythroughKey { workspace_id: self.id.clone(), playthrough_id: playthrough_id.to_owned() }
    }

    /// Tells those who watch a file that it, or the playthrough it describes, has changed.
    pub fn announce(&self, path: &WorkspacePath) {
        // Sending fails only when nobody is watching.
        self.changes.send(path.clone()).ok();
    }
}

impl Workspace {
    /// Completes a change that a crash interrupted. If that cannot be done now, the next [`Self::lock`] tries again.
    pub fn open(store: Store) -> Self {
        let workspace = Self { store, turn: Arc::default(), changes: broadcast::Sender::new(BACKLOG) };
        if let Err(error) = workspace.lock_if_bound() {
            tracing::warn!("an interrupted change to the workspace is still unfinished: {error}");
        }
        workspace
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn root(&self) -> Result<Root> {
        Ok(self.open_root()?.1)
    }

    /// Waits for its turn, and completes any change that was left unfinished.
    pub fn lock(&self) -> Result<Locked<'_>> {
        let parsed = self.turn.lock();
        let (id, root) = self.open_root()?;
        let locked = Locked { root, id, store: &self.store, changes: &self.changes, parsed };
        locked.complete_leftover()?;
        Ok(locked)
    }

    /// For operations that also work without a workspace.
    pub fn lock_if_bound(&self) -> Result<Option<Locked<'_>>> {
        match self.lock() {
            Err(error) if error.code == Code::PlayWorkspaceUnbound => Ok(None),
            locked => locked.map(Some),
        }
    }

    /// Makes a workspace in the data directory if none has been bound. One that is only away is never replaced.
    pub fn lock_or_create(&self) -> Result<Locked<'_>> {
        self.store.write(|db| {
            if db.bound_workspace()?.is_none() {
                std::fs::create_dir_all(self.resolve(OWN_ROOT)).map_err(|error| match error.kind() {
                    ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Error::storage_full(),
                    _ => Error::internal(error),
                })?;
                db.bind_workspace(OWN_ROOT, &ids::uuid())?;
            }
            Ok(())
        })?;
        self.lock()
    }

    /// The files that this server replaces from now on.
    pub fn changes(&self) -> broadcast::Receiver<WorkspacePath> {
        self.changes.subscribe()
    }

    pub fn describe(&self) -> Result<api::Workspace> {
        Ok(describe(self.store.read(|db| self.bound(db))?, false))
    }

    pub fn bind(&self, path: &str) -> Result<api::Workspace> {
        Operation::run("workspace.bind", "PUT", |operation| {
            let mut root = real_directory(path)?;
            if Path::new(&root) == self.resolve(OWN_ROOT) {
                OWN_ROOT.clone_into(&mut root);
            }
            operation.stage("request.validated");
            let _turn = self.turn.lock();
            operation.step("mutation.begin", "mutation.committed", || {
                self.store.write(|db| {
                    let changed = db.bound_workspace()?.is_none_or(|bound| bound.root != root);
                    db.bind_workspace(&root, &ids::uuid())?;
                    Ok(describe(self.bound(db)?, changed))
                })
            })
        })
    }

    /// With its root as an absolute path.
    fn bound(&self, db: &Db) -> Result<Option<BoundWorkspace>> {
        let resolve =
            |bound: BoundWorkspace| BoundWorkspace { root: self.resolve(&bound.root).display().to_string(), ..bound };
        Ok(db.bound_workspace()?.map(resolve))
    }

    fn resolve(&self, root: &str) -> PathBuf {
        self.store.directory().join(root)
    }

    fn open_root(&self) -> Result<(String, Root)> {
        let unbound = |message| Code::PlayWorkspaceUnbound.error(message);
        let bound = self.store.read(|db| self.bound(db))?.ok_or_else(|| {
            unbound("no workspace is bound; name a directory in BindWorkspace (PUT /pmp-dsh-tavern/api/v2/workspace)")
        })?;
        let root = Root::open(Path::new(&bound.root))
            .ok_or_else(|| unbound("the workspace's directory is gone or closed; restore it, or bind another"))?;
        Ok((bound.id, root))
    }
}

/// The one spelling of the directory at `path`.
fn real_directory(path: &str) -> Result<String> {
    // Collecting drops a final slash, with which the system would follow a link.
    let path: PathBuf = Path::new(path).components().collect();
    if path.is_absolute() && path.is_symlink() {
        return Err(Code::PlayPathLink.error("the workspace cannot be a symbolic link; give the real directory"));
    }
    Some(path)
        .filter(|path| path.is_absolute() && Root::open(path).is_some())
        .and_then(|path| path.canonicalize().ok()?.into_os_string().into_string().ok())
        .ok_or_else(|| Code::PlayWorkspaceInvalid.error("path must be the absolute path of a directory that exists"))
}

fn describe(bound: Option<BoundWorkspace>, first_selection: bool) -> api::Workspace {
    let unbound = api::Workspace { contract_version: 1, ..Default::default() };
    let Some(BoundWorkspace { id, root }) = bound else { return unbound };
    let warning = |code: &str, message: &str| WorkspaceWarning { code: code.to_owned(), message: message.to_owned() };
    let mut warnings = vec![warning("SWIPE_DISK", "Every swipe is kept, so a long playthrough takes more disk space.")];
    if is_on_system_disk(&root) {
        warnings.push(warning("SYSTEM_DISK", "This directory is on the system disk; a data disk is the safer place."));
    }
    api::Workspace {
        selected: true,
        root_path: Some(root),
        workspace_id: Some(id),
        first_selection: Some(first_selection),
        warnings,
        ..unbound
    }
}

fn is_on_system_disk(root: &str) -> bool {
    root == "/" || ["/usr", "/System", r"C:\", r"\\?\C:\"].iter().any(|system| root.starts_with(system))
}

#[cfg(test)]
mod tests;
