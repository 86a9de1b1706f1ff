//! Having the model write the user's next message. Nothing is stored.

use std::sync::Arc;

use super::Turns;
use super::generate::Generated;
use super::prepare::Question;
use crate::blocking;
use crate::error::{Code, Error, Result};
use crate::prompt::{self, Trigger};

impl Turns {
    /// The request ends when its caller goes away.
    pub async fn impersonate(self: &Arc<Self>, session_id: String) -> Result<String> {
        let question = Question { session_id: Some(session_id), trigger: Trigger::Impersonate, ..Question::default() };
        let mut generation = self.generate(question).await?;
        let answer = async {
            loop {
                match generation.next().await {
                    Generated::End { ending, .. } => return Ok(ending.text),
                    Generated::Failed { failure, retry_in: None, .. } => return Err(Error::from(failure)),
                    _ => {}
                }
            }
        };
        let answer = self.stopping.run_until_cancelled(answer).await;
        let answer = answer.ok_or_else(|| Code::ShuttingDown.error("the server is stopping"))??;
        let (turns, prepared) = (Arc::clone(self), generation.prepared());
        blocking::run(move || {
            Ok(prepared.inputs.with_chat(&turns.preparer.memo, |chat| prompt::impersonation(chat, &answer)))
        })
        .await
    }
}
