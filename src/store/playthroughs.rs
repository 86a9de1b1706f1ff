//! What a playthrough has besides its files: the reply that it awaits, and the branches that were made for it.

use super::Db;
use crate::error::Result;

/// Clients choose playthrough ids, so two workspaces may have the same one.
pub struct PlaythroughKey {
    pub workspace_id: String,
    pub playthrough_id: String,
}

pub struct AwaitedReply {
    pub session_id: String,
    /// For a swipe, the turn that gets the new variant.
    pub swiped_node_id: Option<String>,
}

impl PlaythroughKey {
    fn params(&self) -> [&str; 2] {
        [&self.workspace_id, &self.playthrough_id]
    }
}

impl Db<'_> {
    pub fn awaited_reply(&self, key: &PlaythroughKey) -> Result<Option<AwaitedReply>> {
        let sql =
            "SELECT session_id, swiped_node_id FROM awaited_replies WHERE workspace_id = ? AND playthrough_id = ?";
        self.one(sql, key.params(), |row| Ok(AwaitedReply { session_id: row.get(0)?, swiped_node_id: row.get(1)? }))
    }

    /// Those of the bound workspace whose awaited turn has ended, in one session or in any.
    pub fn playthroughs_awaiting(&self, session_id: Option<&str>) -> Result<Vec<PlaythroughKey>> {
        let sql = "SELECT workspace_id, playthrough_id FROM awaited_replies
                   JOIN workspaces ON workspaces.id = workspace_id LEFT JOIN sessions ON sessions.id = session_id
                   WHERE bound AND open_turn IS NULL AND session_id = coalesce(?, session_id)";
        self.all(sql, [session_id], |row| Ok(PlaythroughKey { workspace_id: row.get(0)?, playthrough_id: row.get(1)? }))
    }

    pub fn await_reply(&self, key: &PlaythroughKey, reply: &AwaitedReply) -> Result<()> {
        let row = (&key.workspace_id, &key.playthrough_id, &reply.session_id, &reply.swiped_node_id);
        self.run("INSERT OR REPLACE INTO awaited_replies VALUES (?, ?, ?, ?)", row).map(drop)
    }

    pub fn forget_awaited_reply(&self, key: &PlaythroughKey) -> Result<()> {
        self.run("DELETE FROM awaited_replies WHERE workspace_id = ? AND playthrough_id = ?", key.params()).map(drop)
    }

    pub fn owned_sessions(&self, key: &PlaythroughKey) -> Result<Vec<String>> {
        let sql = "SELECT session_id FROM owned_sessions WHERE workspace_id = ? AND playthrough_id = ?";
        self.all(sql, key.params(), |row| row.get(0))
    }

    pub fn own_session(&self, key: &PlaythroughKey, session_id: &str) -> Result<()> {
        let row = [session_id, &key.workspace_id, &key.playthrough_id];
        self.run("INSERT INTO owned_sessions VALUES (?, ?, ?)", row).map(drop)
    }

    pub fn disown_session(&self, session_id: &str) -> Result<()> {
        self.run("DELETE FROM owned_sessions WHERE session_id = ?", [session_id]).map(drop)
    }

    pub fn forget_playthrough(&self, key: &PlaythroughKey) -> Result<()> {
        self.forget_awaited_reply(key)?;
        self.run("DELETE FROM owned_sessions WHERE workspace_id = ? AND playthrough_id = ?", key.params()).map(drop)
    }
}
