//! Whose reasoning and signatures a call carries, and so who may be sent them again.

use sha2::{Digest, Sha256};

use super::Connection;
use crate::prompt::{Message, Replay, Request, ToolCall};

/// The request that a reply's calls come from.
#[derive(Clone, Default)]
pub struct Origin {
    pub name: String,
    pub prefix: String,
    pub wants_reasoning: bool,
}

impl Origin {
    pub fn new(connection: &Connection, request: &Request) -> Self {
        Self {
            name: connection.origin(),
            // Without tools there will be no call, and a long chat need not be read again.
            prefix: if request.tools.offered.is_empty() { String::new() } else { Prefix::of(request).whole(request) },
            wants_reasoning: connection.service.wants_reasoning_back,
        }
    }
}

impl Connection {
    fn origin(&self) -> String {
        format!("{} {} {}", self.id, self.service.id, self.model)
    }

    /// What came with a call, if this connection made it.
    pub(super) fn replay_of<'a>(&self, call: &'a ToolCall) -> Option<&'a Replay> {
        call.replay.as_ref().filter(|replay| replay.origin == self.origin())
    }
}

/// A digest of a request's tools, and of its messages so far.
pub struct Prefix(Sha256);

impl Prefix {
    pub fn of(request: &Request) -> Self {
        Self(Sha256::new_with_prefix(serde_json::json!(request.tools.offered).to_string()))
    }

    pub fn add(&mut self, message: &Message) {
        let calls = message.tool_calls.iter().flat_map(|call| [&call.id, &call.arguments]);
        let pictures = message.pictures.iter().map(|picture| &picture.hash);
        self.0.update(message.role.as_str());
        for text in message.name.iter().chain([&message.content]).chain(calls).chain(pictures) {
            self.0.update(text.len().to_le_bytes());
            self.0.update(text);
        }
    }

    pub fn digest(&self) -> String {
        hex::encode(self.0.clone().finalize())
    }

    fn whole(mut self, request: &Request) -> String {
        request.messages.iter().for_each(|message| self.add(message));
        self.digest()
    }
}
