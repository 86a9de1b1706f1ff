//! The prompt compiler.

mod request;

pub use request::{Message, Request, Role, Sampler, ToolCall};
