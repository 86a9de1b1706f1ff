//! What cards' scripts run in: EJS templates, Tavern Helper's macros and MVU's variables. Values in, values out.
//!
//! A card's JavaScript runs in a [`Sandbox`], on the runtime in `js/`. What needs no JavaScript is done here in Rust, so
//! that showing a status bar starts none. This module knows nothing of prompts: `prompt::card_scripts` says what runs when.

mod engine;
pub mod helper;
mod modules;
mod sandbox;
pub mod seal;
mod state;
mod template;
#[cfg(test)]
mod tests;
mod yaml;

pub use sandbox::{Fault, Sandbox, Spare};
pub use state::{Cause, Change, Members, STAT_DATA, State, Step, check_size};
pub use template::{Chunk, Output, Template, without_tags};
pub use yaml::parse as parse_yaml;

/// Whether a text has a template tag or one of Tavern Helper's macros.
pub fn is_in(text: &str) -> bool {
    has_tags(text) || helper::has_macros(text)
}

pub fn has_tags(text: &str) -> bool {
    text.contains("<%")
}
