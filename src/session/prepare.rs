//! From a session to the request that its model is sent.

use std::sync::Arc;

use super::{Session, history};
use crate::error::Result;
use crate::library::connections;
use crate::model::{Call, Models};
use crate::prompt::{Message, Request, Role};
use crate::store::Db;

pub struct Preparer {
    pub models: Arc<Models>,
}

impl Preparer {
    /// Returns the call, and the name of its model.
    pub(super) fn prepare(&self, db: &Db, session: &Session) -> Result<(Call, String)> {
        let connection = connections::for_session(db, &self.models, &session.id)?;
        let messages = history(db, session)?.into_iter().map(|entry| Message {
            role: if entry.is_reply() { Role::Assistant } else { Role::User },
            content: entry.text().into_owned(),
            ..Message::default()
        });
        let request = Request { messages: messages.collect(), ..Request::default() };
        Ok((self.models.prepare(&connection, &request), connection.model))
    }
}
