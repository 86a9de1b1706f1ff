//! Playthroughs in one call each, in the same files that a client composing its own would write.
//!
//! A call that asks for a reply commits, with the turn, a note that the playthrough awaits it. The timeline catches up
//! when the turn ends, at start-up, or in the next call, whichever comes first, so no caller has to stay.

mod create;
mod delete;
mod generate;
mod listing;
mod navigate;
mod open;
mod view;
mod watch;

pub use self::create::{Draft, create_all, fork, start};
pub use self::delete::{delete, delete_session};
pub use self::generate::{Asked, continue_reply, outcome, retry, send, swipe};
pub use self::listing::{list, update};
pub use self::navigate::{choose_greeting, choose_variant, roll_back, set_display_override};
pub use self::open::Open;
pub use self::view::get;
pub use self::watch::{record_replies, watch};
