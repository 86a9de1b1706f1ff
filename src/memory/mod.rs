//! Remembering a long chat: finding the messages that bear on its newest ones, and asking for its summary.

mod chores;
pub mod digest;
mod embedder;
mod index;
mod rank;
mod recall;
mod terms;
mod vector;

pub use self::chores::Chores;
pub use self::embedder::embed_all;
pub use self::rank::Focus;
pub use self::recall::{Meaning, Recall, Unembedded, Wanted};
