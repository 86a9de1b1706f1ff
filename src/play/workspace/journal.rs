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
use crate::{library, text};

/// What a change does in SQLite once its files are in place. It is stored as JSON, so names must never change, and it
/// may be applied much later, so it must not fail because something it names has gone.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    BindCharacter { character_id: String, session_ids: Vec<String> },
    ForgetMissingCharacter { character_id: String },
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
        let Loaded { document, path, revision } = loaded;
        let content = document.to_text();
        // The server holds itself to the rules of its clients: a file that broke them could not be read again.
        file::check_size(path, &content)?;
        D::parse(path, &content)?;
        self.files.push(IntentFile { path: path.to_string(), expected_revision: revision.clone(), content });
        Ok(())
    }

    pub fn then(&mut self, effect: Effect) {
        self.effects.push(effect);
    }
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
        self.root.stage(path, content)?.put_in_place()
    }

    pub fn commit(&self, change: Change) -> Result<()> {
        let Change { files, effects } = change;
        let staged = files.iter().map(|file| self.stage(file)).collect::<Result<Vec<_>>>()?;
        let put_in_place = || staged.into_iter().try_for_each(Staged::put_in_place);
        if files.len() <= 1 && effects.is_empty() {
            return put_in_place();
        }
        let intent = Intent { files, effects: serde_json::to_string(&effects).map_err(Error::internal)? };
        self.store.write(|db| db.insert_intent(&self.id, &intent))?;
        put_in_place().and_then(|()| self.finish(&effects)).map_err(|error| {
            error.code.error("the change is recorded but could not be finished; it will be once the disk allows")
        })
    }

    /// What another program wrote in the meantime wins. If it did so before any file was replaced, the change is
    /// dropped whole: its caller was never told that it had happened.
    pub(super) fn complete_leftover(&self) -> Result<()> {
        let Some(Intent { files, effects }) = self.store.read(|db| db.intent(&self.id))? else { return Ok(()) };
        let progress = files.iter().map(|file| self.progress(file)).collect::<Result<Vec<_>>>()?;
        if progress.contains(&Progress::Overtaken) && !progress.contains(&Progress::Replaced) {
            tracing::warn!("dropped an interrupted change to the workspace, because its files were edited since");
            return self.finish(&[]);
        }
        for (file, _) in files.iter().zip(progress).filter(|(_, progress)| *progress == Progress::Waiting) {
            self.stage(file)?.put_in_place()?;
        }
        self.finish(&serde_json::from_str::<Vec<Effect>>(&effects).map_err(Error::internal)?)?;
        tracing::info!("completed an interrupted change to the workspace");
        Ok(())
    }

    fn stage(&self, file: &IntentFile) -> Result<Staged> {
        let path = WorkspacePath::parse(&file.path)?;
        self.check_revision(&path, file.expected_revision.as_deref())?;
        self.root.stage(&path, &file.content)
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
