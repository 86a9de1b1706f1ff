//! The workspace's binding, and the journal of changes to its files.

use super::Db;
use crate::error::Result;

pub struct BoundWorkspace {
    pub id: String,
    pub root: String,
}

/// A change to files and rows that has begun.
pub struct Intent {
    pub files: Vec<IntentFile>,
    pub effects: String,
}

pub struct IntentFile {
    pub path: String,
    /// `None` when the file is new.
    pub expected_revision: Option<String>,
    pub content: String,
}

impl Db<'_> {
    pub fn bound_workspace(&self) -> Result<Option<BoundWorkspace>> {
        self.one("SELECT id, root FROM workspaces WHERE bound", [], |row| {
            Ok(BoundWorkspace { id: row.get(0)?, root: row.get(1)? })
        })
    }

    /// A root that was bound before keeps the id it had.
    pub fn bind_workspace(&self, root: &str, new_id: &str) -> Result<()> {
        self.run("UPDATE workspaces SET bound = FALSE WHERE bound", [])?;
        let sql = "INSERT INTO workspaces VALUES (?, ?, TRUE) ON CONFLICT (root) DO UPDATE SET bound = TRUE";
        self.run(sql, [new_id, root]).map(drop)
    }

    pub fn intent(&self, workspace_id: &str) -> Result<Option<Intent>> {
        let sql = "SELECT effects FROM intents WHERE workspace_id = ?";
        let Some(effects) = self.one(sql, [workspace_id], |row| row.get(0))? else { return Ok(None) };
        let sql = "SELECT path, expected_revision, content FROM intent_files WHERE workspace_id = ? ORDER BY rowid";
        let files = self.all(sql, [workspace_id], |row| {
            Ok(IntentFile { path: row.get(0)?, expected_revision: row.get(1)?, content: row.get(2)? })
        })?;
        Ok(Some(Intent { files, effects }))
    }

    pub fn insert_intent(&self, workspace_id: &str, intent: &Intent) -> Result<()> {
        self.run("INSERT INTO intents VALUES (?, ?)", [workspace_id, &intent.effects])?;
        intent.files.iter().try_for_each(|file| {
            let row = (workspace_id, &file.path, &file.expected_revision, &file.content);
            self.run("INSERT INTO intent_files VALUES (?, ?, ?, ?)", row).map(drop)
        })
    }

    pub fn delete_intent(&self, workspace_id: &str) -> Result<()> {
        self.run("DELETE FROM intents WHERE workspace_id = ?", [workspace_id]).map(drop)
    }
}
