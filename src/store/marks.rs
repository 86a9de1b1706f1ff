//! Marks: what clients that keep their own copy of a history hold of each chat.

use rusqlite::Row;

use super::{Chat, Db, MessageKey};
use crate::error::Result;
use crate::text;

/// The part that a message plays. The numbers are a storage format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
#[repr(i32)]
pub enum Part {
    User = 0,
    Reply = 1,
    /// A reply that calls tools.
    Calls = 2,
    Result = 3,
}

impl Part {
    pub fn is_models(self) -> bool {
        matches!(self, Self::Reply | Self::Calls)
    }

    pub fn is_tool_traffic(self) -> bool {
        matches!(self, Self::Calls | Self::Result)
    }
}

/// One message, as the client last had it.
#[derive(Clone, Debug, Default)]
pub struct Mark {
    /// 0 until it is stored.
    pub key: i64,
    pub chat: i64,
    pub parent: Option<i64>,
    pub part: Part,
    /// Empty for a reply that is being written, or has failed.
    pub digest: String,
    pub message: MessageKey,
    /// The client has taken it out, and it has been hidden for that.
    pub left_out: bool,
    pub variant_id: Option<String>,
    pub round: Option<Round>,
}

/// The turns that answer one request.
#[derive(Clone, Debug)]
pub struct Round {
    pub session_id: String,
    /// The number of its first turn.
    pub number: u32,
    /// Where that begins in the log.
    pub from_seq: i64,
    /// The digest of who asks, which goes into that of the reply.
    pub scope: String,
}

impl Mark {
    /// Of a reply that has been asked for.
    pub fn awaited(chat: i64, parent: Option<i64>, round: Round) -> Self {
        Self { chat, parent, part: Part::Reply, round: Some(round), ..Self::default() }
    }
}

macro_rules! select_marks {
    ($rest:literal) => {
        concat!(
            "SELECT marks.key, chat, parent, part, digest, owner, seq, left_out, variant_id, session_id, round, from_seq,
                 scope
             FROM marks ",
            $rest
        )
    };
}

fn mark(row: &Row) -> rusqlite::Result<Mark> {
    let round = |session_id| {
        Ok::<_, rusqlite::Error>(Round {
            session_id,
            number: row.get(10)?,
            from_seq: row.get(11)?,
            scope: row.get(12)?,
        })
    };
    Ok(Mark {
        key: row.get(0)?,
        chat: row.get(1)?,
        parent: row.get(2)?,
        part: Part::try_from(row.get::<_, i32>(3)?).unwrap_or_default(),
        digest: row.get(4)?,
        message: MessageKey { owner: row.get(5)?, seq: row.get(6)? },
        left_out: row.get(7)?,
        variant_id: row.get(8)?,
        round: row.get::<_, Option<String>>(9)?.map(round).transpose()?,
    })
}

fn pair(before: &str, digest: &str) -> String {
    text::sha256(format!("{before} {digest}"))
}

impl Db<'_> {
    pub fn mark(&self, key: i64) -> Result<Option<Mark>> {
        self.one(select_marks!("WHERE key = ?"), [key], mark)
    }

    /// The newest with this digest that follow one with the digest `before`, which is empty for a first message.
    pub fn marks_following(&self, before: &str, digest: &str, limit: u32) -> Result<Vec<Mark>> {
        let sql = select_marks!(
            "CROSS JOIN chats ON chats.key = chat WHERE pair = ? AND state = 'listed' ORDER BY marks.key DESC LIMIT ?"
        );
        self.all(sql, (pair(before, digest), limit), mark)
    }

    /// The newest with this digest in one chat, whatever it follows.
    pub fn mark_in(&self, chat: i64, digest: &str) -> Result<Option<Mark>> {
        self.one(select_marks!("WHERE chat = ? AND digest = ? ORDER BY key DESC LIMIT 1"), (chat, digest), mark)
    }

    /// Newest first.
    pub fn marks_after(&self, parent: i64) -> Result<Vec<Mark>> {
        self.all(select_marks!("WHERE parent = ? ORDER BY key DESC"), [parent], mark)
    }

    /// At most `limit` marks that end with this one, oldest first.
    pub fn marks_up_to(&self, last: i64, limit: u32) -> Result<Vec<Mark>> {
        let sql = select_marks!(
            "WHERE key IN (WITH RECURSIVE path (step) AS (
                 SELECT ? UNION ALL SELECT up.parent FROM path JOIN marks up ON up.key = step LIMIT ?
             ) SELECT step FROM path) ORDER BY key"
        );
        self.all(sql, (last, limit), mark)
    }

    /// The reply that was last asked for in this session.
    pub fn last_asked_mark(&self, session_id: &str) -> Result<Option<Mark>> {
        self.one(select_marks!("WHERE session_id = ? ORDER BY round DESC LIMIT 1"), [session_id], mark)
    }

    /// Adds it or replaces it, and returns its key. `before` is the digest of the message before it.
    pub fn put_mark(&self, mark: &Mark, before: &str) -> Result<i64> {
        let Mark { key, chat, parent, part, digest, message, left_out, variant_id, round } = mark;
        let row = rusqlite::params![
            Some(key).filter(|key| **key != 0),
            chat,
            parent,
            *part as i32,
            digest,
            pair(before, digest),
            message.owner,
            message.seq,
            left_out,
            variant_id,
            round.as_ref().map(|round| &round.session_id),
            round.as_ref().map(|round| round.number),
            round.as_ref().map(|round| round.from_seq),
            round.as_ref().map(|round| &round.scope),
        ];
        self.run("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        Ok(self.transaction.last_insert_rowid())
    }

    /// Replaces a stored mark, and keeps those after it in reach.
    pub fn change_mark(&self, mark: &Mark) -> Result<()> {
        let parent = mark.parent.map_or(Ok(None), |parent| self.mark(parent))?;
        self.put_mark(mark, &parent.unwrap_or_default().digest)?;
        self.marks_after(mark.key)?.iter().try_for_each(|next| self.put_mark(next, &mark.digest).map(drop))
    }

    pub fn chat_named(&self, digest: &str) -> Result<Option<Chat>> {
        let key = self.one("SELECT chat FROM chat_names WHERE digest = ?", [digest], |row| row.get(0))?;
        key.map_or(Ok(None), |key| self.listed_chat(key))
    }

    pub fn name_chat(&self, digest: &str, chat: i64) -> Result<()> {
        self.run("INSERT OR REPLACE INTO chat_names VALUES (?, ?)", (digest, chat)).map(drop)
    }
}
