//! What a prompt was assembled from, as it stood at that moment.

use tavernd::api::{BookKind, CallConfig, Selection, SystemPromptMode, User, WorldBookFormat};

use crate::library::Stamp;
use crate::library::links::BooksInPlay;

#[derive(Clone, Default, PartialEq)]
pub struct Subject {
    pub selection: Selection,
    pub books_in_play: BooksInPlay,
    pub preset: Option<Stamp>,
    pub system_prompt_mode: SystemPromptMode,
    pub call_config: CallConfig,
    pub card: Option<Stamp>,
    pub user: Option<User>,
    /// The standalone books in the order of their bindings, then the card's own.
    pub books: Vec<BookStamp>,
}

#[derive(Clone, PartialEq)]
pub struct BookStamp {
    pub stamp: Stamp,
    pub kind: BookKind,
    pub format: WorldBookFormat,
}
