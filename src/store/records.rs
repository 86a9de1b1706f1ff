//! Assembly records, in a ring that is limited by bytes.

use prost::Message;
use tavernd::api::{AssemblyContent, AssemblyRow};

use super::{Db, Proto};
use crate::error::Result;

impl Db<'_> {
    /// Adds a record, and drops the oldest ones until all fit in `max_total` bytes.
    pub fn add_record(&self, row: &AssemblyRow, content: Option<&AssemblyContent>, max_total: i64) -> Result<()> {
        let head = row.head.as_ref();
        let (row, content) = (row.encode_to_vec(), content.map(Message::encode_to_vec));
        let size = (row.len() + content.as_ref().map_or(0, Vec::len)) as i64;
        let last = "SELECT start + size FROM assembly_records ORDER BY start DESC LIMIT 1";
        let start: i64 = self.one(last, [], |row| row.get(0))?.unwrap_or_default();
        let values = (start, size, head.map(|head| &head.session_id), head.map(|head| &head.id), row, content);
        self.run("INSERT INTO assembly_records VALUES (?, ?, ?, ?, ?, ?)", values)?;
        self.run("DELETE FROM assembly_records WHERE start < ?", [start + size - max_total]).map(drop)
    }

    pub fn update_record_row(&self, session_id: &str, id: &str, row: &AssemblyRow) -> Result<()> {
        let sql = "UPDATE assembly_records SET row = ? WHERE session_id = ? AND id = ?";
        self.run(sql, (row.encode_to_vec(), session_id, id)).map(drop)
    }

    /// Oldest first.
    pub fn record_rows(&self, session_id: &str) -> Result<Vec<AssemblyRow>> {
        let sql = "SELECT row FROM assembly_records WHERE session_id = ? ORDER BY start";
        self.all(sql, [session_id], |row| Ok(row.get::<_, Proto<_>>(0)?.0))
    }

    pub fn record(&self, session_id: &str, id: &str) -> Result<Option<(AssemblyRow, Option<AssemblyContent>)>> {
        self.one("SELECT row, content FROM assembly_records WHERE session_id = ? AND id = ?", (session_id, id), |row| {
            Ok((row.get::<_, Proto<_>>(0)?.0, row.get::<_, Option<Proto<_>>>(1)?.map(|content| content.0)))
        })
    }

    pub fn record_bytes(&self) -> Result<i64> {
        let sql = "SELECT start + size - (SELECT min(start) FROM assembly_records)
                   FROM assembly_records ORDER BY start DESC LIMIT 1";
        Ok(self.one(sql, [], |row| row.get(0))?.unwrap_or_default())
    }
}
