//! Chats: how each is listed, and where play stands in it.

use rusqlite::Row;

use super::{Db, Holder};
use crate::error::Result;

#[derive(Clone, Debug)]
pub struct Chat {
    pub key: i64,
    pub id: String,
    pub listing: Listing,
    /// Of its timeline in the workspace, now or once it is mirrored.
    pub path: String,
    /// The session that holds the active path, if that is not the root.
    pub head: Option<String>,
    pub swipe: Option<Swipe>,
    /// Counts the changes that were made to its tree here.
    pub tree_version: i64,
}

/// What a list shows of a chat. A legacy client may leave out all but the card.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub title: Option<String>,
    pub character_id: String,
    /// With the hash, it tells which card is missing once that has been deleted.
    pub character_name: Option<String>,
    pub character_sha256: Option<String>,
    /// Among the chats of its card.
    pub number: Option<i64>,
    pub played_at: Option<String>,
    pub archived_at: Option<String>,
    /// The session that it began in.
    pub root: Option<String>,
}

/// A swipe that is running or has failed. It enters the tree once it has a reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Swipe {
    pub session_id: String,
    pub node_id: String,
}

impl Chat {
    pub fn holder(&self) -> Holder {
        Holder::Chat(self.key)
    }

    pub fn head_id(&self) -> Option<&str> {
        self.head.as_deref().or(self.listing.root.as_deref())
    }

    /// Where the next reply is written.
    pub fn live_id(&self) -> Option<&str> {
        self.swipe.as_ref().map(|swipe| swipe.session_id.as_str()).or(self.head_id())
    }
}

macro_rules! select_chats {
    ($rest:literal) => {
        concat!(
            "SELECT chats.key, coalesce(chats.id, ''), title, character_id, character_name, character_sha256, number,
                 played_at, archived_at, root, coalesce(path, character_id || '/' || chats.id || '/timeline.json', ''),
                 head, swipe_session, swipe_node, chats.tree_version
             FROM chats LEFT JOIN chat_files ON chat = chats.key ",
            $rest
        )
    };
}

fn chat(row: &Row) -> rusqlite::Result<Chat> {
    let swipe = row.get::<_, Option<String>>(12)?.zip(row.get::<_, Option<String>>(13)?);
    Ok(Chat {
        key: row.get(0)?,
        id: row.get(1)?,
        listing: Listing {
            title: row.get(2)?,
            character_id: row.get(3)?,
            character_name: row.get(4)?,
            character_sha256: row.get(5)?,
            number: row.get(6)?,
            played_at: row.get(7)?,
            archived_at: row.get(8)?,
            root: row.get(9)?,
        },
        path: row.get(10)?,
        head: row.get(11)?,
        swipe: swipe.map(|(session_id, node_id)| Swipe { session_id, node_id }),
        tree_version: row.get(14)?,
    })
}

impl Db<'_> {
    /// Only a chat that is listed.
    pub fn chat(&self, id: &str) -> Result<Option<Chat>> {
        self.one(select_chats!("WHERE chats.id = ? AND state = 'listed'"), [id], chat)
    }

    /// In whatever state.
    pub fn chat_by_key(&self, key: i64) -> Result<Chat> {
        Ok(self.one(select_chats!("WHERE chats.key = ?"), [key], chat)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    /// For a key that was read in an earlier transaction: the chat may have been deleted since.
    pub fn listed_chat(&self, key: i64) -> Result<Option<Chat>> {
        self.one(select_chats!("WHERE chats.key = ? AND state = 'listed'"), [key], chat)
    }

    pub fn is_listed(&self, chat: i64) -> Result<bool> {
        self.exists("SELECT 1 FROM chats WHERE key = ? AND state = 'listed'", [chat])
    }

    pub fn has_chats(&self) -> Result<bool> {
        self.exists("SELECT 1 FROM chats WHERE state = 'listed'", [])
    }

    /// The most recently played first. An empty `character_id` stands for any card.
    pub fn chats(&self, archived: bool, character_id: &str, offset: u32, limit: Option<u32>) -> Result<Vec<Chat>> {
        self.chats_below(archived, character_id, None, offset, limit.unwrap_or(u32::MAX))
    }

    /// The same, after the chat that has this `played_at` and key.
    pub fn chats_below(
        &self,
        archived: bool,
        character_id: &str,
        below: Option<(&str, i64)>,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<Chat>> {
        let (time, key) = below.unzip();
        let sql = select_chats!(
            "WHERE state = 'listed' AND (archived_at IS NOT NULL) = ?1 AND ?2 IN ('', character_id)
                 AND (?5 IS NULL OR (coalesce(played_at, ''), chats.key) < (?5, ?6))
             ORDER BY played_at DESC, chats.key DESC LIMIT ?3 OFFSET ?4"
        );
        self.all(sql, (archived, character_id, limit, offset, time, key), chat)
    }

    pub fn count_chats(&self, archived: bool, character_id: &str) -> Result<u32> {
        let count = if character_id.is_empty() {
            let sql = "SELECT count(*) FROM chats WHERE state = 'listed' AND (archived_at IS NOT NULL) = ?";
            self.one(sql, [archived], |row| row.get(0))
        } else {
            let sql = "SELECT count(*) FROM chats
                       WHERE character_id = ? AND state = 'listed' AND (archived_at IS NOT NULL) = ?";
            self.one(sql, (character_id, archived), |row| row.get(0))
        };
        Ok(count?.unwrap_or_default())
    }

    pub fn chats_of_character(&self, character_id: &str) -> Result<Vec<Chat>> {
        self.all(select_chats!("WHERE character_id = ? AND state = 'listed' ORDER BY chats.key"), [character_id], chat)
    }

    /// The listed chats that began in this session, stand in it or have a variant in it.
    pub fn chats_naming(&self, session_id: &str) -> Result<Vec<Chat>> {
        let sql = select_chats!(
            "WHERE +state = 'listed' AND chats.key IN
                 (SELECT key FROM chats WHERE root = ?1 OR head = ?1 UNION SELECT chat FROM variants WHERE session_id = ?1)
             ORDER BY chats.key"
        );
        self.all(sql, [session_id], chat)
    }

    /// Those that have a turn, and still show their card's greeting.
    pub fn chats_without_greeting(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM chats JOIN play_settings ON holder = +chats.key
                   WHERE state = 'listed' AND greeting IS NULL AND EXISTS (SELECT 1 FROM variants WHERE chat = chats.key)";
        self.all(sql, [], |row| row.get(0))
    }

    /// Archived chats keep their numbers, and those without one count too.
    pub fn last_chat_number(&self, character_id: &str) -> Result<i64> {
        let sql =
            "SELECT max(coalesce(max(number), 0), count(*)) FROM chats WHERE character_id = ? AND state = 'listed'";
        Ok(self.one(sql, [character_id], |row| row.get(0))?.unwrap_or_default())
    }

    /// Adds a chat in limbo: nobody sees it or its sessions, and the next start deletes them.
    pub fn add_chat(&self) -> Result<Chat> {
        self.run("INSERT INTO chats (state) VALUES ('limbo')", [])?;
        self.chat_by_key(self.transaction.last_insert_rowid())
    }

    /// An unlisted chat gives way. False if a listed one has this id.
    pub fn list_chat(&self, key: i64, id: &str) -> Result<bool> {
        self.run("UPDATE chats SET id = NULL WHERE id = ? AND state = 'unlisted'", [id])?;
        Ok(self.run("UPDATE OR IGNORE chats SET id = ?, state = 'listed' WHERE key = ?", (id, key))? > 0)
    }

    pub fn unlist_chat(&self, key: i64) -> Result<()> {
        self.touch(key);
        self.run("UPDATE chats SET state = 'unlisted' WHERE key = ?", [key]).map(drop)
    }

    pub fn put_in_limbo(&self, key: i64) -> Result<()> {
        self.touch(key);
        self.run("UPDATE chat_files SET chat = NULL WHERE chat = ?", [key])?;
        self.run("UPDATE chats SET id = NULL, state = 'limbo' WHERE key = ?", [key]).map(drop)
    }

    pub fn chats_in_limbo(&self) -> Result<Vec<i64>> {
        self.all("SELECT key FROM chats WHERE state = 'limbo'", [], |row| row.get(0))
    }

    /// Its variants and sessions must be gone.
    pub fn delete_chat(&self, key: i64) -> Result<()> {
        self.run("DELETE FROM chats WHERE key = ?", [key])?;
        self.forget_holder(&Holder::Chat(key))
    }

    pub fn set_listing(&self, key: i64, listing: &Listing) -> Result<()> {
        self.run("UPDATE chats SET listing_version = listing_version + 1 WHERE key = ?", [key])?;
        self.take_listing(key, listing)
    }

    /// The same for a change that came from the catalog, and so need not go back to it.
    pub fn take_listing(&self, key: i64, listing: &Listing) -> Result<()> {
        let Listing { title, character_id, character_name, character_sha256, number, played_at, archived_at, root } =
            listing;
        let sql = "UPDATE chats SET title = ?, character_id = ?, character_name = ?, character_sha256 = ?, number = ?,
                       played_at = ?, archived_at = ?, root = ?
                   WHERE key = ?";
        self.touch(key);
        let row = (title, character_id, character_name, character_sha256, number, played_at, archived_at, root, key);
        self.run(sql, row).map(drop)
    }

    /// Stores the chat's head, its swipe and the version of its tree.
    pub fn put_position(&self, chat: &Chat) -> Result<()> {
        let (session, node) = chat.swipe.as_ref().map(|swipe| (&swipe.session_id, &swipe.node_id)).unzip();
        let sql = "UPDATE chats SET head = ?, swipe_session = ?, swipe_node = ?, tree_version = ? WHERE key = ?";
        self.touch(chat.key);
        self.run(sql, (&chat.head, session, node, chat.tree_version, chat.key)).map(drop)
    }

    /// `None` unless the chat is listed.
    pub(super) fn live_session_id(&self, chat: i64) -> Result<Option<String>> {
        let sql = "SELECT coalesce(swipe_session, head, root, '') FROM chats WHERE key = ? AND state = 'listed'";
        self.one(sql, [chat], |row| row.get(0))
    }
}
