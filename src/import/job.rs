//! The loop that every import of a directory runs.
//!
//! Each thing is read outside any transaction, then written in a batch together with a record of where it came from.
//! So an interruption loses only the open batch, a second run adds nothing twice, and memory holds one batch or one
//! large file at a time. A dry run reads everything and writes nothing.

use std::collections::HashMap;
use std::io::ErrorKind;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::refusal;
use super::source::{Folder, Listing, Source};
use super::summary::{Remarks, Subject, Summary};
use crate::error::{Code, Error, Result};
use crate::formats::Json;
use crate::library::versions;
use crate::store::{Db, Origin, Store};
use crate::text;

const BATCH_ITEMS: usize = 100;
const BATCH_BYTES: usize = 8 << 20;

/// What a thing became.
#[derive(Default)]
pub struct Added {
    /// Of the resource or session. Empty for what is neither.
    pub id: String,
    /// What came to light only as it was written.
    pub remarks: Remarks,
}

impl From<String> for Added {
    fn from(id: String) -> Self {
        Self { id, ..Self::default() }
    }
}

impl From<()> for Added {
    fn from((): ()) -> Self {
        Self::default()
    }
}

/// The ids here of the things that were taken, now or before, by the names of their sources.
pub type Ids = HashMap<String, String>;

struct Waiting<T> {
    origin: Origin,
    value: T,
    remarks: Remarks,
}

pub struct Job {
    pub(super) store: Store,
    pub(super) top: Folder,
    pub(super) dry_run: bool,
    pub summary: Summary,
}

impl Job {
    /// The path of `top` must be absolute.
    pub fn new(store: Store, top: Folder, dry_run: bool) -> Self {
        Self { store, top, dry_run, summary: Summary::default() }
    }

    pub(super) fn folder(&self, name: &str) -> Folder {
        self.top.folder(name)
    }

    /// A folder that is not there is empty. One that cannot be read is reported.
    pub(super) fn list(&mut self, subject: Subject, folder: &Folder) -> Listing {
        folder.list().unwrap_or_else(|error| {
            if error.kind() != ErrorKind::NotFound {
                self.summary.skipped(subject, &folder.name, error);
            }
            Listing::default()
        })
    }

    /// A file that holds several things. It may be missing; one that cannot be read is reported.
    pub(super) fn json(&mut self, subject: Subject, name: &str) -> Option<Json> {
        let content = self.top.file(name)?.content();
        let json = content.and_then(|content| Json::decode(&content).map_err(refusal));
        json.map_err(|error| self.summary.skipped(subject, name, error)).ok()
    }

    /// Imports each source that is not here yet. If `read` or `write` refuses one, that one is skipped.
    pub(super) fn take<T, A: Into<Added>>(
        &mut self,
        subject: Subject,
        sources: Vec<Source>,
        mut read: impl FnMut(&Source, &[u8], &mut Remarks) -> Result<T>,
        write: impl Fn(&Db, T) -> Result<A>,
    ) -> Result<Ids> {
        let read = |source: &Source, content: &[u8], earlier: Option<&str>, remarks: &mut Remarks| match earlier {
            None => read(source, content, remarks),
            Some(id) => Err(changed(id)),
        };
        self.take_changed(subject, sources, read, write)
    }

    /// As [`Self::take`], for cards, presets, books and personas, which follow their sources. For one that has changed,
    /// `write` is given the id under which to store the new version.
    pub(super) fn follow<T, A: Into<Added>>(
        &mut self,
        subject: Subject,
        sources: Vec<Source>,
        mut read: impl FnMut(&Source, &[u8], &mut Remarks) -> Result<T>,
        write: impl Fn(&Db, T, Option<String>) -> Result<A>,
    ) -> Result<Ids> {
        let kind = subject.kind().expect("only the kinds of the library have versions");
        let read = |source: &Source, content: &[u8], earlier: Option<&str>, remarks: &mut Remarks| {
            if earlier.is_some() {
                remarks.add("it has changed since it was imported, and the new version is taken");
            }
            Ok((read(source, content, remarks)?, earlier.map(str::to_owned)))
        };
        self.take_changed(subject, sources, read, |db, (value, earlier)| {
            let copy = earlier.as_deref().map_or(Ok(None), |id| versions::keep_edits(db, kind, id))?;
            let mut added: Added = write(db, value, earlier)?.into();
            copy.into_iter().for_each(|told| added.remarks.add(told));
            versions::mark_unedited(db, kind, &added.id).map(|()| added)
        })
    }

    /// As [`Self::take`], but a source that has changed is read too, with the id of what it became before.
    pub(super) fn take_changed<T, A: Into<Added>>(
        &mut self,
        subject: Subject,
        sources: Vec<Source>,
        mut read: impl FnMut(&Source, &[u8], Option<&str>, &mut Remarks) -> Result<T>,
        write: impl Fn(&Db, T) -> Result<A>,
    ) -> Result<Ids> {
        let (mut ids, mut batch, mut bytes) = (Ids::new(), Vec::new(), 0);
        for source in progress(subject, sources.len()).wrap_iter(sources.iter()) {
            match self.examine(subject, source, &mut ids, &mut read) {
                Ok(None) => self.summary.present(subject),
                Ok(Some((waiting, size))) => {
                    batch.push(waiting);
                    bytes += size;
                }
                Err(error) if is_fatal(error.code) => return Err(error),
                Err(error) => self.summary.skipped(subject, &source.name, error),
            }
            if batch.len() >= BATCH_ITEMS || bytes >= BATCH_BYTES {
                self.commit(subject, std::mem::take(&mut batch), &write, &mut ids)?;
                bytes = 0;
            }
        }
        self.commit(subject, batch, &write, &mut ids)?;
        Ok(ids)
    }

    /// `None` if it is here already, else what was read and about how large it is.
    fn examine<T>(
        &self,
        subject: Subject,
        source: &Source,
        ids: &mut Ids,
        read: impl FnOnce(&Source, &[u8], Option<&str>, &mut Remarks) -> Result<T>,
    ) -> Result<Option<(Waiting<T>, usize)>> {
        let content = source.content()?;
        let mut sha256 = text::sha256(&content);
        if !source.context.is_empty() {
            sha256 = text::sha256(sha256 + &source.context);
        }
        let origin = Origin { name: source.name.clone(), directory: self.top.identity(), sha256 };
        let earlier = self.store.read(|db| earlier(db, subject, &origin))?;
        if let Some((id, is_unchanged)) = &earlier {
            ids.insert(origin.name.clone(), id.clone());
            if *is_unchanged {
                return Ok(None);
            }
        }
        let mut remarks = Remarks::default();
        let value = read(source, &content, earlier.as_ref().map(|(id, _)| id.as_str()), &mut remarks)?;
        // A log is compressed, and takes many times its size once it is read.
        let size = content.len() * if subject == Subject::Session { 10 } else { 1 };
        Ok(Some((Waiting { origin, value, remarks }, size)))
    }

    fn commit<T, A: Into<Added>>(
        &mut self,
        subject: Subject,
        batch: Vec<Waiting<T>>,
        write: impl Fn(&Db, T) -> Result<A>,
        ids: &mut Ids,
    ) -> Result<()> {
        if self.dry_run || batch.is_empty() {
            for Waiting { origin, remarks, .. } in batch {
                self.summary.imported(subject, &origin.name, remarks);
                ids.insert(origin.name, String::new());
            }
            return Ok(());
        }
        let mut outcomes = Vec::new();
        self.store.write(|db| {
            for Waiting { origin, value, mut remarks } in batch {
                let id = match db.attempt(|| write(db, value).map(Into::into))? {
                    Ok(Added { id, remarks: more }) => {
                        remarks.extend(more);
                        db.record_import(&origin, &id)?;
                        Ok(id)
                    }
                    Err(error) if is_fatal(error.code) => return Err(error),
                    Err(error) => Err(error),
                };
                outcomes.push((origin.name, remarks, id));
            }
            Ok(())
        })?;
        for (name, remarks, id) in outcomes {
            match id {
                Ok(id) => {
                    self.summary.imported(subject, &name, remarks);
                    ids.insert(name, id);
                }
                Err(error) => self.summary.skipped(subject, &name, error),
            }
        }
        Ok(())
    }
}

/// What an earlier run made of a source, unless that has been deleted since, and whether the source is as it was then.
fn earlier(db: &Db, subject: Subject, origin: &Origin) -> Result<Option<(String, bool)>> {
    for (id, is_unchanged) in db.earlier_imports(origin)? {
        let is_here = match subject.kind() {
            Some(kind) => db.resource_name(kind, &id)?.is_some(),
            None => id.is_empty() || db.session(&id)?.is_some(),
        };
        if is_here {
            return Ok(Some((id, is_unchanged)));
        }
    }
    Ok(None)
}

/// Refuses a source that became `id` when it had other content.
pub(super) fn changed(id: &str) -> Error {
    let remedy = if id.is_empty() { "" } else { "; delete that to take it anew" };
    refusal(format!("it has changed since it was imported, and the copy here is kept{remedy}"))
}

/// The fault is not the file's, so the next file would fare no better.
fn is_fatal(code: Code) -> bool {
    matches!(code, Code::Internal | Code::StorageFull)
}

/// It is drawn only on a terminal.
fn progress(subject: Subject, count: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg:18}{wide_bar} {pos}/{len}").expect("the template is a constant");
    ProgressBar::new(count as u64)
        .with_style(style)
        .with_message(subject.plural())
        .with_finish(ProgressFinish::AndClear)
}
