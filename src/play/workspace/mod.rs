//! The workspace: one directory of the user's own files, and the lock that lets changes to it take turns.
//!
//! Reading needs no lock, since files are replaced in one step. Nothing is cached, so an edit made by another program
//! is seen by the next request. **Take the lock before [`Store::write`], never inside it.**

mod file;
mod journal;
mod path;
mod root;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tavernd::api::{self, WorkspaceWarning};

pub use self::file::{FileKind, Loaded, check_size};
pub use self::journal::{Change, Effect};
pub use self::path::WorkspacePath;
pub use self::root::Root;
use super::operation::Operation;
use crate::error::{Code, Result};
use crate::ids;
use crate::store::{BoundWorkspace, Store};

/// Clones share the lock.
#[derive(Clone)]
pub struct Workspace {
    store: Store,
    turn: Arc<Mutex<()>>,
}

/// The workspace while nothing else in this server changes it.
pub struct Locked<'a> {
    pub root: Root,
    id: String,
    pub store: &'a Store,
    _turn: MutexGuard<'a, ()>,
}

impl Workspace {
    /// Completes a change that a crash interrupted. If that cannot be done now, the next [`Self::lock`] tries again.
    pub fn open(store: Store) -> Self {
        let workspace = Self { store, turn: Arc::default() };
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
        let turn = self.turn.lock();
        let (id, root) = self.open_root()?;
        let locked = Locked { root, id, store: &self.store, _turn: turn };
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

    pub fn describe(&self) -> Result<api::Workspace> {
        Ok(describe(self.store.read(|db| db.bound_workspace())?, false))
    }

    pub fn bind(&self, path: &str) -> Result<api::Workspace> {
        Operation::run("workspace.bind", "PUT", |operation| {
            let root = real_directory(path)?;
            operation.stage("request.validated");
            let _turn = self.turn.lock();
            operation.step("mutation.begin", "mutation.committed", || {
                self.store.write(|db| {
                    let changed = db.bound_workspace()?.is_none_or(|bound| bound.root != root);
                    db.bind_workspace(&root, &ids::uuid())?;
                    Ok(describe(db.bound_workspace()?, changed))
                })
            })
        })
    }

    fn open_root(&self) -> Result<(String, Root)> {
        let unbound = |message| Code::PlayWorkspaceUnbound.error(message);
        let bound = self.store.read(|db| db.bound_workspace())?.ok_or_else(|| {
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
