//! A copy of a data directory that is ready to serve, taken while the server runs.
//!
//! The catalog is copied first, then the other files, then the database. Each only names what is already in the next,
//! so no row of the copy lacks its timeline, and no timeline points past a log.

use std::collections::HashSet;
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::play::document::{Catalog, Document};
use crate::play::workspace::{OWN_ROOT, Root};
use crate::store::Original;

#[derive(Default)]
pub struct Backup {
    /// The files of the workspace.
    pub files: usize,
    /// Links and devices, which tavernd never reads.
    pub left_out: Vec<PathBuf>,
}

/// `target` must be new or empty.
pub fn write(original: &Original, target: &Path, with_keys: bool) -> Result<Backup, Box<dyn Error>> {
    let workspace = original.workspace()?;
    if let Some(workspace) = workspace.as_deref().filter(|workspace| !workspace.is_dir()) {
        return Err(format!("the workspace {} is gone; restore it, or bind another", workspace.display()).into());
    }
    let target = create_private(target)?;
    let (copy, mut backup) = (target.join(OWN_ROOT), Backup::default());
    if let Some(workspace) = &workspace {
        // Both may lie inside the workspace. The database holds the keys, and a copy of the copy would never end.
        backup.copy_folder(workspace, &copy, &|path| path == target || original.owns(path))?;
    }
    let snapshot = original.snapshot(&target, OWN_ROOT, with_keys)?;
    if let Some((live, copy)) = workspace.as_deref().and_then(Root::open).zip(Root::open(&copy)) {
        drop_deleted_playthroughs(&live, &copy)?;
    }
    snapshot.finish()?;
    sync_folder(&target)?;
    Ok(backup)
}

impl Backup {
    fn copy_folder(&mut self, from: &Path, to: &Path, except: &dyn Fn(&Path) -> bool) -> io::Result<()> {
        fs::create_dir(to)?;
        let catalog = from.join(Catalog::FILE_NAME);
        self.copy(&catalog, &to.join(Catalog::FILE_NAME), except)?;
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            if entry.path() != catalog && !except(&entry.path()) {
                self.copy(&entry.path(), &to.join(entry.file_name()), except)?;
            }
        }
        sync_folder(to)
    }

    fn copy(&mut self, from: &Path, to: &Path, except: &dyn Fn(&Path) -> bool) -> io::Result<()> {
        let copied = fs::symlink_metadata(from).and_then(|found| {
            if found.is_file() {
                let (mut file, mut copy) = (File::open(from)?, File::create_new(to)?);
                io::copy(&mut file, &mut copy)?;
                copy.sync_all()?;
                self.files += 1;
            } else if !found.is_dir() {
                self.left_out.push(from.to_owned());
            } else {
                self.copy_folder(from, to, except)?;
            }
            Ok(())
        });
        match copied {
            // The server has removed it since the folder was listed.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) if !from.is_dir() => Err(io::Error::new(error.kind(), format!("{}: {error}", from.display()))),
            other => other,
        }
    }
}

/// A playthrough that was deleted during the backup may have its row in the copy, and no sessions. Rows go before their
/// sessions do, so one that is still there now was whole in the snapshot.
fn drop_deleted_playthroughs(live: &Root, copy: &Root) -> crate::error::Result<()> {
    // A catalog that is missing or damaged is backed up as it is.
    let (Ok(live), Ok(mut catalog)) = (live.catalog(), copy.catalog()) else { return Ok(()) };
    let ids: HashSet<_> = live.document.playthroughs.iter().map(|row| &row.id).collect();
    if catalog.document.playthroughs.extract_if(.., |row| !ids.contains(&row.id)).count() == 0 {
        return Ok(());
    }
    copy.stage(&Catalog::path(), &catalog.document.to_text())?.put_in_place()
}

/// Returns its real path.
fn create_private(target: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(target)?;
    if fs::read_dir(target)?.next().is_some() {
        return Err(io::Error::other("it is not empty; name a new directory"));
    }
    #[cfg(unix)]
    fs::set_permissions(target, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    target.canonicalize()
}

/// Only Unix can open a folder, and only there is it needed.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
