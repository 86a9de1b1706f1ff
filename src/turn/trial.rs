//! A book or a script tried on a text, outside any chat but through the code that a turn runs.

use std::sync::Arc;

use tavernd::api::{EntryDecision, RegexScript, Selection, TryScriptResponse};

use super::Preparer;
use super::inputs::Inputs;
use crate::error::{Code, Result};
use crate::library::users;
use crate::prompt::{self, ChatMessage, Memo, Role, Script, Turn};
use crate::store::Db;
use crate::{audit, ids};

/// The `placement` of the model's replies.
const REPLIES: u32 = 2;

impl Preparer {
    /// The entries that came up. Global books take part, as they do in any chat.
    pub fn try_book(&self, db: &Db, book_id: &str, text: &str) -> Result<Vec<EntryDecision>> {
        let mut selection = Selection { user_id: users::default(db)?, ..Selection::default() };
        match ids::card_of_book(book_id) {
            Some(card_id) => selection.character_card_id = Some(card_id.to_owned()),
            None => selection.world_book_ids.push(book_id.to_owned()),
        }
        let mut inputs = Inputs::load(self, db, None, selection)?;
        inputs.load_books(self, db)?;
        inputs.setup.greeting = Some(String::new());
        let turn = Turn { typed: Some(ChatMessage::new(Role::User, text)), ..Turn::default() };
        let assembly = inputs.with_chat(&self.memo, |chat| prompt::assemble(chat, &turn));
        let assembly = assembly.map_err(|overflow| Code::AssemblyFailed.error(overflow.to_string()))?;
        let books = audit::views::preview(&inputs.subject, assembly, None).world_books;
        let came_up = |entry: &EntryDecision| entry.token_cost.is_some() || !entry.primary_matches.is_empty();
        let decisions = books.into_iter().flat_map(|book| book.decisions);
        Ok(decisions.filter(|entry| entry.resource_id == book_id && came_up(entry)).collect())
    }

    pub fn try_script(&self, db: &Db, script: RegexScript, text: &str) -> Result<TryScriptResponse> {
        let script = RegexScript {
            disabled: false,
            markdown_only: true,
            placement: vec![REPLIES],
            min_depth: None,
            max_depth: None,
            ..script
        };
        let mut inputs =
            Inputs::load(self, db, None, Selection { user_id: users::default(db)?, ..Default::default() })?;
        inputs.setup.scripts = Arc::new([Script::new(&script, false)]);
        // A memo of its own: a pattern that was slow on one sample gets a fresh chance on the next.
        let tried = inputs.with_chat(&Memo::default(), |chat| prompt::tried(chat, text));
        let problem = tried.diagnostics.into_iter().next().map(|found| found.message);
        Ok(TryScriptResponse { text: tried.text, problem })
    }
}
