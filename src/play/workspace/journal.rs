//! Changes that span several files, or files and SQLite, and still happen completely or not at all.
//!
//! A change stages its files, commits its intent, puts the files in place, and then applies its effects and drops the
//! intent in one transaction. Whoever next takes the lock completes an intent that a crash or a fault left behind.

use serde::{Deserialize, Serialize};

use super::file::{self, Loaded};
use super::root::Staged;
use super::{Locked, WorkspacePath};
use crate::error::{Code, Error, Result};
use crate::play::document::Document;
use crate::store::{Db, Intent, IntentFile, Kind};
use crate::{library, session, text};

/// What a change does in SQLite once its files are in place. It is stored as JSON, so names must never change, and it
/// may be applied much later, so it must not fail because something it names has gone.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    BindCharacter { character_id: String, session_ids: Vec<String> },
    ForgetMissingCharacter { character_id: String },
    DisownSessions { session_ids: Vec<String> },
    DeleteSessions { session_ids: Vec<String> },
}

impl Effect {
    fn apply(&self, db: &Db) -> Result<()> {
        match self {
            Self::BindCharacter { character_id, session_ids } => {
                if library::stamp(db, Kind::Character, character_id)?.is_none() {
                    return Ok(());
                }
                session_ids.iter().try_for_each(|id| library::selection::bind_character(db, id, character_id))
            }
            Self::ForgetMissingCharacter { character_id } => library::tombstones::clear(db, character_id),
            Self::DisownSessions { session_ids } => session_ids.iter().try_for_each(|id| db.disown_session(id)),
            Self::DeleteSessions { session_ids } => {
                let sessions = session_ids.iter().map(|id| db.session(id)).collect::<Result<Vec<_>>>()?;
                let idle = sessions.into_iter().flatten().filter(|session| session.open_turn.is_none());
                session::delete(db, &Vec::from_iter(idle))
            }
        }
    }
}

#[derive(Default)]
pub struct Change {
    files: Vec<IntentFile>,
    effects: Vec<Effect>,
}

impl Change {
    /// Writes an edited document back, provided that its file is still as it was read.
    pub fn save<D: Document>(&mut self, loaded: &Loaded<D>) -> Result<()> {
        let (path, content) = (loaded.path.to_string(), content(loaded)?);
        self.files.push(IntentFile { path, expected_revision: loaded.revision.clone(), content });
        Ok(())
    }

    pub fn then(&mut self, effect: Effect) {
        self.effects.push(effect);
    }
}

/// The server holds itself to the rules of its clients: a file that broke them could not be read again.
fn content<D: Document>(loaded: &Loaded<D>) -> Result<String> {
    let content = loaded.document.to_text();
    file::check_size(&loaded.path, &content)?;
    D::parse(&loaded.path, &content)?;
    Ok(content)
}

/// How far a file of an interrupted change had come.
#[derive(PartialEq)]
enum Progress {
    Waiting,
    Replaced,
    /// Another program has changed it since.
    Overtaken,
}

impl Locked<'_> {
    /// Fails unless the file has `expected`, or for `None` unless there is no such file.
    pub fn check_revision(&self, path: &WorkspacePath, expected: Option<&str>) -> Result<()> {
        let problem = match (self.root.revision(path)?.as_deref(), expected) {
            (current, expected) if current == expected => return Ok(()),
            (None, _) => "does not exist; create it with a null revision",
            (_, None) => "already exists; read it and send its revision",
            _ => "has changed; read it again and redo the edit",
        };
        Err(Code::PlayFileRevisionConflict.error(format!("{path} {problem}")))
    }

    /// Replaces one file, which is atomic without an intent.
    pub fn replace(&self, path: &WorkspacePath, content: &str) -> Result<()> {
        self.put_in_place(self.root.stage(path, content)?)
    }

    /// Writes one edited document back, provided that its file is still as it was read.
    pub fn save<D: Document>(&self, loaded: &mut Loaded<D>) -> Result<()> {
        let content = content(loaded)?;
        self.check_revision(&loaded.path, loaded.revision.as_deref())?;
        self.replace(&loaded.path, &content)?;
        loaded.revision = Some(text::sha256(content));
        Ok(())
    }

    pub fn commit(&self, change: Change) -> Result<()> {
        self.commit_with(|_| Ok((change, ())))
    }

    /// `prepare` runs in the transaction that records the intent, so the rows it writes are part of the change.
    pub fn commit_with<T>(&self, prepare: impl FnOnce(&Db) -> Result<(Change, T)>) -> Result<T> {
        let (staged, effects, value) = self.store.write(|db| {
            let (Change { files, effects }, value) = prepare(db)?;
            let staged = files.iter().map(|file| self.stage(file)).collect::<Result<Vec<_>>>()?;
            db.insert_intent(
                &self.id,
                &Intent { files, effects: serde_json::to_string(&effects).map_err(Error::internal)? },
            )?;
            Ok((staged, effects, value))
        })?;
        let placed = staged.into_iter().try_for_each(|file| self.put_in_place(file));
        placed.and_then(|()| self.finish(&effects)).map_err(|error| {
            error.code.error("the change is recorded but could not be finished; it will be once the disk allows")
        })?;
        Ok(value)
    }

    /// What another program wrote in the meantime wins. If it did so before any file was replaced, the change is
    /// dropped whole: its caller was never told that it had happened.
    pub(super) fn complete_leftover(&self) -> Result<()> {
        let Some(Intent { files, effects }) = self.store.read(|db| db.intent(&self.id))? else { return Ok(()) };
        // The mount point of a disk that is away looks as if someone had deleted the files.
        if files.iter().any(|file| file.expected_revision.is_some()) && self.root.list(None)?.is_empty() {
            return Err(Code::PlayWorkspaceUnbound.error(
                "the workspace's directory is empty, and a change to its files is unfinished; restore them, or bind \
                 another",
            ));
        }
        let progress = files.iter().map(|file| self.progress(file)).collect::<Result<Vec<_>>>()?;
        if progress.contains(&Progress::Overtaken) && !progress.contains(&Progress::Replaced) {
            tracing::warn!("dropped an interrupted change to the workspace, because its files were edited since");
            return self.finish(&[]);
        }
        for (file, _) in files.iter().zip(progress).filter(|(_, progress)| *progress == Progress::Waiting) {
            self.put_in_place(self.stage(file)?)?;
        }
        self.finish(&serde_json::from_str::<Vec<Effect>>(&effects).map_err(Error::internal)?)?;
        // It may have deleted sessions.
        self.store.scrub();
        tracing::info!("completed an interrupted change to the workspace");
        Ok(())
    }

    fn stage(&self, file: &IntentFile) -> Result<Staged> {
        let path = WorkspacePath::parse(&file.path)?;
        self.check_revision(&path, file.expected_revision.as_deref())?;
        self.root.stage(&path, &file.content)
    }

    fn put_in_place(&self, staged: Staged) -> Result<()> {
        staged.put_in_place().inspect(|()| self.announce(&staged.path))
    }

    fn progress(&self, file: &IntentFile) -> Result<Progress> {
        match self.root.revision(&WorkspacePath::parse(&file.path)?) {
            Ok(current) if current == Some(text::sha256(&file.content)) => Ok(Progress::Replaced),
            Ok(current) if current == file.expected_revision => Ok(Progress::Waiting),
            Ok(_) | Err(Error { code: Code::PlayPathLink | Code::PlayPathConflict | Code::PlayFileTooLarge, .. }) => {
                Ok(Progress::Overtaken)
            }
            Err(error) => Err(error),
        }
    }

    fn finish(&self, effects: &[Effect]) -> Result<()> {
        self.store.write(|db| {
            effects.iter().try_for_each(|effect| effect.apply(db))?;
            db.delete_intent(&self.id)
        })
    }
}
