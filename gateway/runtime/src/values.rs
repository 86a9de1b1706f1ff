//! The Rust side of `tavern/gateway/v1/values.proto`.

use bytes::Bytes;

/// Third-party JSON, kept as text so that key order and every digit survive.
#[derive(Clone, PartialEq, Eq, Hash, prost::Message)]
pub struct Json {
    /// One JSON value. Empty means null.
    #[prost(string, tag = "1")]
    pub text: String,
}

impl From<&serde_json::Value> for Json {
    fn from(value: &serde_json::Value) -> Self {
        Self { text: value.to_string() }
    }
}

/// A file in an answer.
#[derive(Clone, PartialEq, Eq, Hash, prost::Message)]
pub struct Attachment {
    #[prost(bytes = "bytes", tag = "1")]
    pub content: Bytes,
    #[prost(string, tag = "2")]
    pub media_type: String,
    /// The name to save it under. Without one, a browser shows the file in place.
    #[prost(string, tag = "3")]
    pub file_name: String,
    /// The entity tag, without quotes.
    #[prost(string, tag = "4")]
    pub etag: String,
}
