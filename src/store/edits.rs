//! Edits, hides and deletions. Each belongs to a message, so every session of its holder agrees.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::{Change, Db, Holder, MessageKey};
use crate::error::Result;

/// `None` leaves that side of the message as the log has it.
#[derive(Clone, Default, PartialEq, Hash)]
pub struct Edit {
    pub text: Option<String>,
    pub hidden: Option<bool>,
    pub deleted: bool,
}

impl Db<'_> {
    /// Of every branch, so several may have one seq.
    pub fn edits(&self, holder: &Holder, seqs: RangeInclusive<i64>) -> Result<HashMap<MessageKey, Edit>> {
        let sql = "SELECT owner, seq, text, hidden, deleted > 0 FROM edits WHERE holder = ? AND seq BETWEEN ? AND ?";
        let rows = self.all(sql, (holder, seqs.start(), seqs.end()), |row| {
            let edit = Edit { text: row.get(2)?, hidden: row.get(3)?, deleted: row.get(4)? };
            Ok((MessageKey { owner: row.get(0)?, seq: row.get(1)? }, edit))
        })?;
        Ok(rows.into_iter().collect())
    }

    /// The messages below a seq that the holder has hidden, deleted or shown again, and whether each is shown.
    pub fn visibility_below(&self, holder: &Holder, seq: i64) -> Result<Vec<(MessageKey, bool)>> {
        let sql = "SELECT owner, seq, deleted = 0 AND NOT hidden FROM edits
                   WHERE holder = ? AND seq < ? AND (hidden IS NOT NULL OR deleted > 0)";
        self.all(sql, (holder, seq), |row| Ok((MessageKey { owner: row.get(0)?, seq: row.get(1)? }, row.get(2)?)))
    }

    pub fn set_edit(&self, holder: &Holder, message: MessageKey, text: Option<&str>) -> Result<()> {
        let sql = "INSERT INTO edits VALUES (?1, ?2, ?3, ?4, NULL, 0, TRUE) ON CONFLICT DO UPDATE SET text = ?4, is_own = TRUE";
        self.touch_holder(holder);
        self.run(sql, (holder, message.seq, message.owner, text)).map(drop)
    }

    pub fn set_hidden(&self, holder: &Holder, message: MessageKey, hidden: bool) -> Result<()> {
        let sql = "INSERT INTO edits VALUES (?1, ?2, ?3, NULL, ?4, 0, TRUE) ON CONFLICT DO UPDATE SET hidden = ?4, is_own = TRUE";
        self.touch_holder(holder);
        self.run(sql, (holder, message.seq, message.owner, hidden)).map(drop)
    }

    pub fn set_deleted(&self, holder: &Holder, message: MessageKey) -> Result<()> {
        self.touch_holder(holder);
        self.outdate(holder, message, Change::Gone)?;
        let sql = "INSERT OR REPLACE INTO edits VALUES (?, ?, ?, NULL, NULL, 1, TRUE)";
        self.run(sql, (holder, message.seq, message.owner)).map(drop)
    }

    /// Has a chat's memory follow a change of a message.
    pub fn outdate(&self, holder: &Holder, message: MessageKey, change: Change) -> Result<()> {
        let Holder::Chat(chat) = *holder else { return Ok(()) };
        self.stir(chat);
        self.delete_vector(chat, message)?;
        self.outdate_stages(chat, message, change)
    }

    /// Those that some holder has deleted, and whose text the log still has.
    pub fn unpurged_messages(&self) -> Result<Vec<MessageKey>> {
        self.all("SELECT DISTINCT owner, seq FROM edits WHERE deleted = 1", [], |row| {
            Ok(MessageKey { owner: row.get(0)?, seq: row.get(1)? })
        })
    }

    pub fn has_deleted(&self, holder: &Holder, message: MessageKey) -> Result<bool> {
        let sql = "SELECT 1 FROM edits WHERE holder = ? AND seq = ? AND owner = ? AND deleted > 0";
        self.exists(sql, (holder, message.seq, message.owner))
    }

    pub fn set_purged(&self, message: MessageKey) -> Result<()> {
        let sql = "UPDATE edits SET text = NULL, deleted = 2 WHERE owner = ? AND seq = ?";
        self.run(sql, (message.owner, message.seq)).map(drop)
    }

    /// Gives `to` the edits that `from` has made to the messages of a session, except where it has its own.
    pub fn copy_edits(&self, from: &Holder, to: &Holder, session: i64) -> Result<()> {
        let lowest = self.one("SELECT min(seq) FROM edits WHERE holder = ?", [from], |row| row.get(0))?;
        let Some(lowest): Option<i64> = lowest.flatten() else { return Ok(()) };
        let sql = super::log::ancestry!(
            "line.cut > ?4",
            "INSERT OR IGNORE INTO edits
             SELECT ?3, seq, owner, text, hidden, deleted, FALSE FROM line CROSS JOIN edits
             WHERE holder = ?2 AND seq >= cut AND seq < below AND +owner = line.key"
        );
        self.run(sql, (session, from, to, lowest)).map(drop)
    }

    /// Hands all the edits of `from` to `to`. Where both have one, that of `to` stays unless `from` made its own.
    pub fn move_edits(&self, from: &Holder, to: &Holder) -> Result<()> {
        let own = "SELECT owner, seq FROM edits WHERE holder = ? AND is_own";
        for message in self.all(own, [from], |row| Ok(MessageKey { owner: row.get(0)?, seq: row.get(1)? }))? {
            self.outdate(to, message, Change::Reworded)?;
        }
        let sql = "DELETE FROM edits WHERE holder = ? AND deleted = 0
                   AND (seq, owner) IN (SELECT seq, owner FROM edits WHERE holder = ? AND is_own)";
        self.run(sql, (to, from))?;
        self.run("UPDATE OR IGNORE edits SET holder = ? WHERE holder = ?", (to, from)).map(drop)
    }
}
