//! How far the active branch's summary has come. The file counts messages, since an import numbers them anew.

use tavernd::api::ChatFileSummary;

use crate::error::Result;
use crate::session::{self, Session, summary};
use crate::store::{Db, Stage};

pub fn export(db: &Db, head: &Session) -> Result<Option<ChatFileSummary>> {
    let summary = summary::load(db, head)?;
    let Some(through) = summary.through else { return Ok(None) };
    let message_count = session::entries(db, head, 0..=through.seq)?.len() as u32;
    Ok(Some(ChatFileSummary { message_count, text: summary.is_models.then_some(summary.text) }))
}

pub fn import(db: &Db, chat: i64, head: &Session, given: &ChatFileSummary) -> Result<()> {
    let entries = session::entries(db, head, 0..=i64::MAX)?;
    let Some(last) = entries.iter().take(given.message_count as usize).next_back() else { return Ok(()) };
    db.put_stage(chat, &summary::load(db, head)?.base, &Stage { through: last.key, text: given.text.clone() })
}
