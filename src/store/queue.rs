//! Turns that wait, and the answers that idempotency keys were given.

use tavernd::api::TurnStart;

use super::Db;
use crate::error::Result;

pub struct Receipt {
    /// Of the request, to tell a retry from a key used twice.
    pub digest: String,
    pub turn: u32,
    /// The length of the log before the request.
    pub seq: i64,
}

impl Db<'_> {
    pub fn push_turn(&self, session: i64, start: TurnStart, text: Option<&str>) -> Result<()> {
        self.run("INSERT INTO queue VALUES (?, ?, ?, ?)", (session, start.turn, start.trigger, text)).map(drop)
    }

    /// Takes the oldest waiting turn, with its text.
    pub fn pop_turn(&self, session: i64) -> Result<Option<(TurnStart, Option<String>)>> {
        let sql = "DELETE FROM queue WHERE session = ?1 AND turn = (SELECT min(turn) FROM queue WHERE session = ?1)
                   RETURNING turn, trigger, text";
        self.one(sql, [session], |row| Ok((TurnStart { turn: row.get(0)?, trigger: row.get(1)? }, row.get(2)?)))
    }

    pub fn waiting_texts(&self, session: i64) -> Result<Vec<String>> {
        self.all("SELECT coalesce(text, '') FROM queue WHERE session = ? ORDER BY turn", [session], |row| row.get(0))
    }

    pub fn receipt(&self, session: i64, key: &str) -> Result<Option<Receipt>> {
        self.one("SELECT digest, turn, seq FROM receipts WHERE session = ? AND key = ?", (session, key), |row| {
            Ok(Receipt { digest: row.get(0)?, turn: row.get(1)?, seq: row.get(2)? })
        })
    }

    pub fn has_receipt(&self, session_id: &str, key: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM sessions JOIN receipts ON session = sessions.key WHERE id = ? AND receipts.key = ?";
        Ok(self.one(sql, [session_id, key], |_| Ok(()))?.is_some())
    }

    pub fn put_receipt(&self, session: i64, key: &str, receipt: &Receipt) -> Result<()> {
        let row = (session, key, &receipt.digest, receipt.turn, receipt.seq);
        self.run("INSERT INTO receipts VALUES (?, ?, ?, ?, ?)", row).map(drop)
    }
}
