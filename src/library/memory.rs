//! A chat's memory settings, the connections that they name, and the defaults for new chats.

use std::ops::RangeInclusive;

use tavernd::api::{MemorySettings, Scene};

use super::connections;
use crate::error::{Code, Result};
use crate::model::{Connection, Models};
use crate::store::Db;

const DEFAULTS: &str = "memory-defaults";
const MAX_RECALL_SHARE: f64 = 0.8;
const SUMMARY_WORDS: RangeInclusive<u32> = 20..=4000;

/// What new chats take.
pub fn defaults(db: &Db) -> Result<Option<MemorySettings>> {
    db.setting(DEFAULTS)
}

pub fn set_defaults(db: &Db, settings: &MemorySettings) -> Result<()> {
    db.put_setting(DEFAULTS, settings)
}

pub fn checked(db: &Db, models: &Models, mut settings: MemorySettings) -> Result<MemorySettings> {
    for id in connection_ids(&mut settings) {
        id.take_if(|id| id.is_empty());
        id.as_deref().map(|id| connections::load(db, models, id)).transpose()?;
    }
    in_range(settings)
}

/// Also says whether the file named a connection. It never decides where a chat is sent, or whose key pays for that.
pub fn from_file(mut settings: MemorySettings) -> Result<(MemorySettings, bool)> {
    let named = connection_ids(&mut settings).into_iter().filter_map(Option::take).count();
    Ok((in_range(settings)?, named > 0))
}

fn in_range(settings: MemorySettings) -> Result<MemorySettings> {
    if settings.recall_share.is_some_and(|share| !(share > 0.0 && share <= MAX_RECALL_SHARE)) {
        return Err(Code::InvalidRequest.error(format!("recallShare must be above 0 and at most {MAX_RECALL_SHARE}")));
    }
    if settings.summary_words.is_some_and(|words| !SUMMARY_WORDS.contains(&words)) {
        let (least, most) = SUMMARY_WORDS.into_inner();
        return Err(Code::InvalidRequest.error(format!("summaryWords must be from {least} to {most}")));
    }
    Ok(settings)
}

fn connection_ids(settings: &mut MemorySettings) -> [&mut Option<String>; 2] {
    [&mut settings.embedding_connection_id, &mut settings.summary_connection_id]
}

/// A connection that is made later under the same id may lead somewhere else.
pub(super) fn forget_connection(db: &Db, id: &str) -> Result<()> {
    let without = |mut settings: MemorySettings| {
        connection_ids(&mut settings).into_iter().for_each(|named| drop(named.take_if(|named| named == id)));
        settings
    };
    for holder in db.scenes_mentioning(id)? {
        let scene = db.scene(&holder)?;
        db.set_scene(&holder, &Scene { memory: scene.memory.map(without), ..scene })?;
    }
    defaults(db)?.map_or(Ok(()), |settings| set_defaults(db, &without(settings)))
}

/// Only recall has a use for one.
pub fn embedder(db: &Db, models: &Models, settings: &MemorySettings) -> Result<Option<Connection>> {
    settings.embedding_connection_id.as_deref().filter(|_| settings.recall).map(|id| usable(db, models, id)).transpose()
}

pub fn summarizer(db: &Db, models: &Models, settings: &MemorySettings) -> Result<Option<Connection>> {
    settings.summary_connection_id.as_deref().map(|id| usable(db, models, id)).transpose()
}

fn usable(db: &Db, models: &Models, id: &str) -> Result<Connection> {
    // Only the command line's can go missing.
    let gone = || Code::ModelNotConfigured.error(format!("the connection {id} is gone; choose another for the memory"));
    let connection = connections::find(db, models, id)?.ok_or_else(gone)?;
    connection.check_model().map(|()| connection)
}
