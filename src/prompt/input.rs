//! The chat as it stands, and what is asked of one request.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::lore::Timers;
use super::{Memo, Picture, Recalled, Role, Setup, Source, ToolCall};

/// Macros store strings. Imported chats and clients may store any JSON.
pub type Variables = BTreeMap<String, serde_json::Value>;

/// A chat at one moment.
#[derive(Clone, Copy)]
pub struct Chat<'a> {
    pub setup: &'a Setup,
    /// The newest messages or all of them: oldest first, in their stored forms, without the greeting.
    pub history: &'a [ChatMessage<'a>],
    pub earlier: Earlier,
    pub state: &'a ChatState,
    pub globals: &'a Variables,
    pub now: &'a ZonedDateTime,
    pub turn_seed: u64,
    /// Must be the same for every turn and fork of a chat: `{{pick}}` and the greeting draw from it.
    pub chat_seed: u64,
    pub memo: &'a Memo,
    /// Stops scripts and lore at once. An assembly then fails, and the result of any other call is void.
    pub cancelled: Option<&'a CancellationToken>,
}

impl Chat<'_> {
    pub(super) fn is_cancelled(&self) -> bool {
        self.cancelled.is_some_and(CancellationToken::is_cancelled)
    }
}

/// The visible messages between the greeting and [`Chat::history`], which are counted but not given.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Earlier {
    pub messages: usize,
    pub user_messages: usize,
}

#[derive(Clone, Copy, Default)]
pub struct ChatMessage<'a> {
    pub seq: i64,
    /// A narrator's is `System`.
    pub role: Role,
    /// Who said it, by their name at the time. Without one, it is the persona or the card.
    pub name: Option<&'a str>,
    /// The card of a reply's author. Without it, the author is looked for in the cast by name.
    pub character_id: Option<&'a str>,
    pub text: &'a str,
    /// The text is a guest's, so nothing in it is a macro, wherever it is quoted.
    pub literal: bool,
    /// Of a reply, in its stored form.
    pub reasoning: &'a str,
    pub pictures: &'a [Picture],
    /// Where the second and later blocks start in `text`, if it is several text blocks run together. In bytes.
    pub block_starts: &'a [usize],
    /// Milliseconds since the epoch.
    pub time: i64,
    pub tool_calls: &'a [ToolCall],
    pub tool_call_id: Option<&'a str>,
}

impl<'a> ChatMessage<'a> {
    pub fn new(role: Role, text: &'a str) -> Self {
        Self { role, text, ..Self::default() }
    }
}

/// What one turn leaves for the next. It names no session and no seq, so a fork can take it as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatState {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: Variables,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub timers: Timers,
    /// Kept only for a greeting that could come out differently another time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) greeting: Option<OpenedGreeting>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// The model adds nothing to the summary.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub summary_pinned: bool,
    /// The index in the chat at which a steady history begins.
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) steady_start: usize,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenedGreeting {
    /// The SHA-256 of the greeting in the card.
    pub source: String,
    pub text: String,
}

/// What is asked of one request.
#[derive(Default)]
pub struct Turn<'a> {
    pub trigger: Trigger,
    /// A new message as it was typed, which the history does not hold yet.
    pub typed: Option<ChatMessage<'a>>,
    pub import_context: Option<&'a Transcript>,
    pub rp_policy: Option<&'a str>,
    pub hooks: Hooks,
    /// Older messages that may come back if the history does not fit, the best first.
    pub recalled: &'a [Recalled<'a>],
    /// Where in a long one of them the part begins that matters most, in bytes.
    pub focus: Option<&'a dyn Fn(&str) -> usize>,
}

/// Why the model is asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trigger {
    #[default]
    Normal,
    Swipe,
    Regenerate,
    Continue,
    Impersonate,
    Quiet,
}

impl Trigger {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Normal, Self::Swipe, Self::Regenerate, Self::Continue, Self::Impersonate, Self::Quiet]
            .into_iter()
            .find(|trigger| trigger.as_str() == name)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Swipe => "swipe",
            Self::Regenerate => "regenerate",
            Self::Continue => "continue",
            Self::Impersonate => "impersonate",
            Self::Quiet => "quiet",
        }
    }

    /// Whether a prompt's or an entry's list of triggers lets this one through. An empty list stands for all.
    pub(super) fn is_among(self, names: &[String]) -> bool {
        names.is_empty() || names.iter().any(|name| name == self.as_str())
    }
}

/// A conversation held elsewhere, which the model is shown once as background.
#[derive(Clone, Default)]
pub struct Transcript {
    pub greeting: Option<String>,
    /// What the user said, and the answer.
    pub exchanges: Vec<(String, String)>,
}

/// What templates change in one request.
#[derive(Clone, Default)]
pub struct Hooks {
    /// By the prompt's identifier.
    pub prompts: HashMap<String, Replacement>,
    pub patches: Option<Patches>,
}

#[derive(Clone)]
pub enum Replacement {
    /// The prompt sends nothing.
    Skip,
    Text {
        content: String,
        /// Replaces the prompt's own.
        role: Option<Role>,
        /// What `{{dynamic::body}}` in `content` stands for. It is never searched for macros.
        body: Option<String>,
        source: Arc<Source>,
    },
}

/// Changes to the request's copy of the history. Their text is never searched for macros, and their depths count the
/// greeting, the history and the typed message as they were before any change.
#[derive(Clone)]
pub struct Patches {
    pub source: Arc<Source>,
    pub inserts: Vec<Insert>,
    pub edits: Vec<Edit>,
}

/// A message of its own, above the last `depth` messages.
#[derive(Clone)]
pub struct Insert {
    pub depth: usize,
    pub role: Role,
    pub text: String,
}

/// New text for the message at `depth`, the newest being 0.
#[derive(Clone)]
pub struct Edit {
    pub depth: usize,
    /// The text follows the message's own, in place of replacing it.
    pub append: bool,
    pub text: String,
}
