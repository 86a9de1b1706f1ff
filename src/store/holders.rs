//! What a chat is played with. Its sessions share one row, and a session that belongs to no chat has its own.

use prost::Message;
use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};
use tavernd::api::{AuthorsNote, Scene, Selection};

use super::{Db, Proto};
use crate::error::Result;

/// Whose settings and edits they are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Chat(i64),
    Session(String),
}

/// A chat's own copy of what opens it, which is empty if nothing does.
#[derive(Clone, PartialEq, Message)]
pub struct Greeting {
    #[prost(string, tag = "1")]
    pub text: String,
    /// The state that its macros left, as JSON. A session that plays the first turn again starts from it.
    #[prost(string, optional, tag = "2")]
    pub state: Option<String>,
    /// The card's name at the time.
    #[prost(string, optional, tag = "3")]
    pub speaker: Option<String>,
}

impl ToSql for Holder {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Chat(key) => key.to_sql(assign),
            Self::Session(id) => id.to_sql(assign),
        }
    }
}

impl FromSql for Holder {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self::Chat).or_else(|_| String::column_result(value).map(Self::Session))
    }
}

/// The statements that read and write one column of a holder's row.
macro_rules! column {
    (get $name:literal) => {
        concat!("SELECT ", $name, " FROM play_settings WHERE holder = ? AND ", $name, " IS NOT NULL")
    };
    (set $name:literal) => {
        concat!(
            "INSERT INTO play_settings (holder, ",
            $name,
            ") VALUES (?1, ?2) ON CONFLICT DO UPDATE SET ",
            $name,
            " = ?2, changed = iif(",
            $name,
            " IS ?2, changed, replace(changed, '",
            $name,
            "', '') || '",
            $name,
            "')"
        )
    };
}

impl Db<'_> {
    pub fn holder(&self, session_id: &str) -> Result<Holder> {
        let chat = self.one("SELECT chat FROM sessions WHERE id = ?", [session_id], |row| row.get(0))?.flatten();
        Ok(chat.map_or_else(|| Holder::Session(session_id.to_owned()), Holder::Chat))
    }

    pub fn selection(&self, session_id: &str) -> Result<Option<Selection>> {
        self.selection_of(&self.holder(session_id)?)
    }

    pub fn put_selection(&self, session_id: &str, selection: &Selection) -> Result<()> {
        self.set_selection(&self.holder(session_id)?, selection)
    }

    pub fn selection_of(&self, holder: &Holder) -> Result<Option<Selection>> {
        self.message(column!(get "selection"), holder)
    }

    pub fn set_selection(&self, holder: &Holder, selection: &Selection) -> Result<()> {
        self.set(column!(set "selection"), holder, selection.encode_to_vec())
    }

    /// Every selection that names this resource, and perhaps some that only resemble it.
    pub fn selections_mentioning(&self, resource_id: &str) -> Result<Vec<(Holder, Selection)>> {
        // Protobuf stores a string as its bytes.
        let sql = "SELECT holder, selection FROM play_settings WHERE instr(selection, ?)";
        self.all(sql, [resource_id.as_bytes()], |row| Ok((row.get(0)?, row.get::<_, Proto<_>>(1)?.0)))
    }

    pub fn connection_choice(&self, holder: &Holder) -> Result<Option<String>> {
        self.one(column!(get "connection_id"), [holder], |row| row.get(0))
    }

    pub fn set_connection_choice(&self, holder: &Holder, connection_id: Option<&str>) -> Result<()> {
        self.set(column!(set "connection_id"), holder, connection_id)
    }

    pub fn greeting(&self, holder: &Holder) -> Result<Option<Greeting>> {
        self.message(column!(get "greeting"), holder)
    }

    pub fn set_greeting(&self, holder: &Holder, greeting: Option<&Greeting>) -> Result<()> {
        self.set(column!(set "greeting"), holder, greeting.map(Message::encode_to_vec))
    }

    pub fn note(&self, holder: &Holder) -> Result<Option<AuthorsNote>> {
        self.message(column!(get "note"), holder)
    }

    pub fn set_note(&self, holder: &Holder, note: Option<&AuthorsNote>) -> Result<()> {
        self.set(column!(set "note"), holder, note.map(Message::encode_to_vec))
    }

    pub fn scene(&self, holder: &Holder) -> Result<Scene> {
        Ok(self.message(column!(get "options"), holder)?.unwrap_or_default())
    }

    /// Every holder whose scene names this card or connection, and perhaps some whose scene only resembles it.
    pub fn scenes_mentioning(&self, id: &str) -> Result<Vec<Holder>> {
        self.all("SELECT holder FROM play_settings WHERE instr(options, ?)", [id.as_bytes()], |row| row.get(0))
    }

    pub fn set_scene(&self, holder: &Holder, scene: &Scene) -> Result<()> {
        self.set(column!(set "options"), holder, scene.encode_to_vec())
    }

    /// Replaces all the settings of `to`.
    pub fn copy_settings(&self, from: &Holder, to: &Holder) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO play_settings
                   SELECT ?1, selection, connection_id, greeting, note, options, borrowed, '' FROM play_settings WHERE holder = ?2";
        self.set(sql, to, from)
    }

    /// Gives `to` the settings that `from` has changed since its own were copied.
    pub fn copy_changed_settings(&self, from: &Holder, to: &Holder) -> Result<()> {
        let sql = "UPDATE play_settings AS old SET
                       selection = iif(instr(new.changed, 'selection'), new.selection, old.selection),
                       connection_id = iif(instr(new.changed, 'connection_id'), new.connection_id, old.connection_id),
                       note = iif(instr(new.changed, 'note'), new.note, old.note)
                   FROM play_settings AS new WHERE old.holder = ?1 AND new.holder = ?2";
        self.set(sql, to, from)
    }

    /// Marks the greeting and the note as another chat's, or as the holder's own.
    pub fn set_borrowed(&self, holder: &Holder, borrowed: bool) -> Result<()> {
        self.set(column!(set "borrowed"), holder, borrowed)
    }

    /// Drops the greeting, the note and the scene, if they are borrowed.
    pub fn give_back(&self, holder: &Holder) -> Result<()> {
        let sql = "UPDATE play_settings SET greeting = NULL, note = NULL, options = NULL, borrowed = FALSE WHERE holder = ? AND borrowed";
        self.run(sql, [holder]).map(drop)
    }

    /// Deletes its settings and edits.
    pub fn forget_holder(&self, holder: &Holder) -> Result<()> {
        self.run("DELETE FROM play_settings WHERE holder = ?", [holder])?;
        self.run("DELETE FROM edits WHERE holder = ?", [holder]).map(drop)
    }

    fn message<T: Message + Default>(&self, sql: &str, holder: &Holder) -> Result<Option<T>> {
        self.one(sql, [holder], |row| Ok(row.get::<_, Proto<_>>(0)?.0))
    }

    fn set(&self, sql: &str, holder: &Holder, value: impl ToSql) -> Result<()> {
        self.touch_holder(holder);
        self.run(sql, (holder, value)).map(drop)
    }
}
