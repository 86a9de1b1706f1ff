//! Prompt templates that other processes provide: the catalog, what a preset has chosen from it, and the calls to
//! resolvers for one request.
//!
//! A request makes a [`Plan`] from one catalog and resolves it into the compiler's hooks. Nothing here writes a chat
//! or a variable, and a session is known only by its id.

mod bindings;
mod catalog;
mod definition;
mod draft;
mod history;
mod link;
mod package;
mod patches;
mod plan;
pub mod preview;
pub mod provider;
mod registry;
mod resolve;
mod select;
#[cfg(test)]
mod tests;
pub mod workbench;

use tavernd::api::GetCapabilitiesResponse;

pub use self::bindings::Bindings;
pub use self::draft::parse as parse_draft;
pub use self::plan::{Occasion, Plan, Resolved};
pub use self::registry::Registry;

const CONTRACT_VERSION: u32 = 1;
pub const CAPABILITIES: GetCapabilitiesResponse = GetCapabilitiesResponse {
    contract_version: CONTRACT_VERSION,
    dynamic_templates_v1: true,
    history_patches_v1: true,
};

/// For text that is not known yet, where all that matters is that there will be some.
pub const STAND_IN: &str = "…";
/// Where a resolver's text goes in its template.
const SLOT: &str = "{{dynamic::body}}";
/// The marker that stands for the chat itself.
const CHAT_HISTORY: &str = "chatHistory";
/// The length of one resolver's answer.
const MAX_ANSWER_UNITS: usize = 200_000;
/// Past this, a JavaScript client could not hold a number exactly.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
