//! What a request says of who sends it, and of which chat it means.

use axum::http::HeaderMap;

use super::request::Completion;
use crate::chat::follow::Target;
use crate::ids;

/// In a request, a chat's id or any name of the client's own for it. In an answer, the id.
pub const CHAT_HEADER: &str = "x-tavernd-chat";

/// Empty if it is absent. So is a placeholder that the client had nothing to fill in for.
pub fn header(headers: &HeaderMap, name: &str) -> String {
    let value = headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).trim().to_owned());
    value.filter(|value| !value.starts_with("{{")).unwrap_or_default()
}

pub fn identity(headers: &HeaderMap, completion: &Completion) -> Vec<String> {
    let users = [&completion.user, &completion.safety_identifier].map(|user| user.clone().unwrap_or_default());
    ["authorization", "x-openwebui-user-id"].map(|name| header(headers, name)).into_iter().chain(users).collect()
}

/// A model that is a chat needs no header.
pub fn target(headers: &HeaderMap, model: Target) -> Target {
    let name =
        [CHAT_HEADER, "x-openwebui-chat-id"].map(|name| header(headers, name)).into_iter().find(|it| !it.is_empty());
    match (model, name) {
        (Target::Card { .. }, Some(id)) if ids::is_playthrough_id(&id) => Target::Chat(id),
        (Target::Card { id, .. }, chat_name) => Target::Card { id, chat_name },
        (chat, _) => chat,
    }
}

/// OpenAI's SDKs send no idempotency key, but count their attempts.
pub fn is_retry(headers: &HeaderMap) -> bool {
    header(headers, "x-stainless-retry-count").parse().is_ok_and(|count: u32| count > 0)
}
