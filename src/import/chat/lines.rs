//! Writing a file's lines into a log, and its replies into the tree.
//!
//! Every user message opens a turn and every reply ends one, so a chat can be branched at any reply, whether or not
//! its turns alternate. The chat as it was shown is one session. Each other swipe is a branch that holds that one reply.

use tavernd::api::{MessageRole, Trigger};

use super::group::Members;
use super::log::{self, Log};
use super::variables;
use crate::error::Result;
use crate::formats::chat::{Line, Swipe};
use crate::session::{Logged, Session};
use crate::store::{Chat, ChatLine, Db, Variant};
use crate::{chat, ids};

pub struct Lines {
    pub log: Log,
    pub session_id: String,
    /// The variant that the next turn follows.
    pub last: Option<Variant>,
    /// The lines branch off a tree that is there already, and do not join its active path.
    is_branch: bool,
    members: Members,
    /// The round of a group's last reply, by its number here and its id in the file, until the user speaks.
    round: Option<(u32, Option<String>)>,
    /// It waits for the line that has it.
    summary: Option<String>,
}

impl Lines {
    pub fn new(db: &Db, log: Log, session: &Session) -> Result<Self> {
        let members = Members::of(db, &session.holder())?;
        Ok(Self {
            log,
            session_id: session.id.clone(),
            last: None,
            is_branch: false,
            members,
            round: None,
            summary: None,
        })
    }

    pub fn branching_from(self, last: Option<Variant>) -> Self {
        Self { last, is_branch: true, ..self }
    }

    /// The summary holds from the one of `lines` that has it, so that a branch before that does not know what is to
    /// come. If none has it, it holds from now.
    pub fn with_summary(mut self, db: &Db, summary: Option<String>, lines: &[Line]) -> Result<Self> {
        match summary {
            Some(text) if !lines.iter().any(|line| line.summary().as_ref() == Some(&text)) => {
                self.log.set_summary(db, text)?
            }
            waiting => self.summary = waiting,
        }
        Ok(self)
    }

    /// Without a chat there is no tree, and the other swipes are only kept for an export.
    pub fn add(&mut self, db: &Db, chat: Option<&Chat>, line: Line) -> Result<()> {
        if line.role == MessageRole::User {
            self.log.end_turn(db)?;
            self.round = None;
        }
        if let (Some(chat), Some(guest), true) = (chat, &line.speaker, line.literal) {
            chat::scene::welcome(db, chat, guest)?;
        }
        if let Some(summary) = self.summary.take_if(|summary| line.summary().as_ref() == Some(&*summary)) {
            self.log.set_summary(db, summary)?;
        }
        let start = self.log.ensure_turn(db, Trigger::Unspecified)?;
        match chat.filter(|_| line.role == MessageRole::Assistant) {
            Some(chat) => self.add_turn(db, chat, line, start),
            None => write_line(db, &mut self.log, line, Logged::default()).map(drop),
        }
    }

    fn add_turn(&mut self, db: &Db, chat: &Chat, mut reply: Line, start: i64) -> Result<()> {
        let (position, others) = (std::mem::take(&mut reply.position), std::mem::take(&mut reply.others));
        let of_member =
            Logged { author_id: self.members.author(&reply), round: self.round_of(&reply), ..Logged::default() };
        let mut sessions = Vec::new();
        for shown in others {
            let other = Line { shown, others: Vec::new(), ..reply.clone() };
            let (mut branch, session_id) = self.log.fork(db, chat)?;
            write_line(db, &mut branch, other, of_member.clone())?;
            sessions.push(session_id);
        }
        sessions.insert(position, self.session_id.clone());
        let end = write_line(db, &mut self.log, reply, of_member)?;
        let turn = chat::new_variant(chat, self.last.as_ref(), "", start..=end);
        // Ids need to be unique only within the chat, and short ones make a long chat's timeline half the size.
        let name = if self.is_branch { ids::uuid() } else { end.to_string() };
        for (index, session_id) in sessions.into_iter().enumerate() {
            let (id, node_id, shown) = (format!("variant-{name}-{index}"), format!("qa-{name}"), index == position);
            let active = shown && !self.is_branch;
            let variant = Variant { id, node_id, session_id, adopted: shown, active, ..turn.clone() };
            db.put_variant(chat.key, &variant)?;
            if shown {
                self.last = Some(variant);
            }
        }
        Ok(())
    }

    /// A round has the number of its first turn.
    fn round_of(&mut self, reply: &Line) -> u32 {
        if !self.members.is_group() {
            return 0;
        }
        let id = reply.round_id().map(str::to_owned);
        self.round.take_if(|(_, last)| id.is_none() || *last != id);
        self.round.get_or_insert((self.log.turn, id)).0
    }
}

/// A reply ends its turn. Returns the message's seq.
fn write_line(db: &Db, log: &mut Log, mut line: Line, rest: Logged) -> Result<i64> {
    let Swipe { text, reasoning, model, time, .. } = &mut line.shown;
    let (text, reasoning) = (std::mem::take(text), std::mem::take(reasoning));
    log.time = time.unwrap_or(log.time);
    let message = Logged {
        id: ids::uuid(),
        role: line.role.into(),
        content: log::content(reasoning, text),
        speaker: line.speaker.clone(),
        model: model.clone(),
        hidden: line.hidden,
        literal: line.literal,
        ..rest
    };
    let seq = log.message(db, message)?;
    db.append_at(log.key, seq, log.time, &ChatLine { json: line.write().into_string() })?;
    if let Some(state) = variables::of_swipe(&line.shown) {
        log.set_script_variables(db, state.variables)?;
    }
    if log.is_after_reply {
        log.end_turn(db)?;
    }
    Ok(seq)
}
