//! What a turn came to, and the one transaction that stores it.

use tavernd::api::{ContentBlock, Failure, MessageRole, Trigger, TurnEnd, TurnReason, TurnStart, Usage};

use super::live::Draft;
use super::{Logged, Turns, find, queue, text_block};
use crate::error::{Error, Result};
use crate::ids;
use crate::library::rp;
use crate::model::{Ending, Finish};

pub struct Outcome {
    pub end: TurnEnd,
    pub model: Option<String>,
    trigger: Trigger,
    reply: Option<Logged>,
}

impl Outcome {
    pub fn new(start: TurnStart) -> Self {
        Self {
            end: TurnEnd { turn: start.turn, ..TurnEnd::default() },
            model: None,
            trigger: start.trigger(),
            reply: None,
        }
    }

    pub fn finish(&mut self, ending: Ending, draft: Draft) {
        self.end.set_reason(match ending.finish {
            Finish::Stop | Finish::ToolCalls => TurnReason::Completed,
            Finish::Length => TurnReason::MaxTokens,
            Finish::ContentFilter => TurnReason::Blocked,
        });
        let count = |tokens: u64| tokens.try_into().unwrap_or(i64::MAX);
        self.end.usage = ending.usage.map(|usage| Usage {
            input_tokens: count(usage.input_tokens),
            output_tokens: count(usage.output_tokens),
            cached_tokens: count(usage.cached_tokens),
            reasoning_tokens: count(usage.reasoning_tokens),
        });
        let mut reply = self.reply_from(draft);
        reply.content.extend(ending.tool_calls.into_iter().map(|call| ContentBlock {
            r#type: "tool-call".to_owned(),
            id: Some(call.id),
            name: Some(call.name),
            arguments: Some(call.arguments),
            ..ContentBlock::default()
        }));
        self.reply = Some(reply);
    }

    /// Keeps what had arrived.
    pub fn stop(&mut self, reason: TurnReason, draft: Draft) {
        self.end.set_reason(reason);
        self.reply =
            Some(Logged { interrupted: true, ..self.reply_from(draft) }).filter(|reply| !reply.content.is_empty());
    }

    pub fn fail(&mut self, error: Error) {
        self.give_up(Failure { code: error.code.name().to_owned(), message: error.message, status: None });
    }

    pub fn give_up(&mut self, failure: Failure) {
        self.end.set_reason(TurnReason::Error);
        self.end.failure = Some(failure);
    }

    fn reply_from(&self, draft: Draft) -> Logged {
        let parts = [("reasoning", draft.reasoning), ("text", draft.text)];
        let written = parts.into_iter().filter(|(_, text)| !text.is_empty());
        Logged {
            id: ids::uuid(),
            role: MessageRole::Assistant.into(),
            content: written.map(|(kind, text)| text_block(kind, text)).collect(),
            model: self.model.clone(),
            continues: self.trigger == Trigger::Continue,
            ..Logged::default()
        }
    }

    /// Appends the reply, closes the turn and opens the next. While the server stops, the next waits for the restart.
    pub fn store(&self, turns: &Turns, session_id: &str) -> Result<()> {
        turns.store.write(|db| {
            let session = find(db, session_id)?;
            if let Some(reply) = &self.reply {
                db.append(session.key, reply)?;
                if let Some(tool) = reply.content.iter().find_map(|block| block.name.as_deref()) {
                    rp::raise_alert(db, session_id, tool)?;
                }
            }
            queue::close(db, &session, &self.end)?;
            if turns.stopping.is_cancelled() { Ok(()) } else { queue::open_next(db, &session) }
        })
    }
}
