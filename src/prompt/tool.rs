//! Tools and their calls, in no vendor's spelling.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What one request offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tools {
    pub offered: Vec<Tool>,
    pub choice: ToolChoice,
    /// A reply may make at most one call.
    pub one_at_a_time: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: Option<String>,
    /// The JSON Schema of its arguments. Without one it takes none.
    pub parameters: Option<Map<String, Value>>,
    /// The service is to hold the model to that schema.
    pub strict: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ToolChoice {
    #[default]
    Auto,
    None,
    Required,
    Named(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text, as the model wrote it.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

/// What a service wants back, unchanged, whenever it is shown a call that it made. What belongs to the whole message
/// goes with the first of its calls. The JSON is a storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Replay {
    /// The connection and model that gave it. No other is sent any of it.
    pub origin: String,
    /// The call's members beyond the protocol's, such as Gemini's thought signature.
    pub members: Map<String, Value>,
    /// The reasoning that led to the calls.
    pub reasoning: String,
    /// The same as signed or encrypted blocks, in their order.
    pub thoughts: Vec<Value>,
    /// A digest of the prompt that those blocks answered. Their signatures may be bound to it.
    pub prefix: String,
}
