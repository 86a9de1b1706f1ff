//! A Chat Completions endpoint inside the test, which remembers what it was asked.
//!
//! Each request takes the next scripted [`Answer`]. With none left, the reply is `echo: ` and the last user message,
//! in which `[[slow 300]]` first waits that many milliseconds and `[[fail 503]]` answers with that status instead.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderName, Response, Uri};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use regex::Regex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::task::AbortOnDropHandle;

use super::{in_time, wait_for};

pub struct Model {
    url: String,
    ledger: Arc<Mutex<Ledger>>,
    _serving: AbortOnDropHandle<io::Result<()>>,
}

#[derive(Default)]
struct Ledger {
    script: VecDeque<Answer>,
    requests: Vec<ModelRequest>,
}

/// A POST as it arrived.
#[derive(Debug, Clone)]
pub struct ModelRequest {
    pub path: String,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub json: Value,
}

impl ModelRequest {
    pub fn messages(&self) -> &[Value] {
        self.json["messages"].as_array().expect("a request has messages")
    }

    /// The text of all the messages, a line feed between each two.
    pub fn prompt(&self) -> String {
        self.messages().iter().map(text_of).collect::<Vec<_>>().join("\n")
    }
}

/// The text of a message whose content is a string or a list of parts. Reasoning is not text.
pub fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => {
            parts.iter().filter(|part| part["type"] == "text").filter_map(|part| part["text"].as_str()).collect()
        }
        content => content.as_str().unwrap_or_default().to_owned(),
    }
}

impl Model {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let ledger = Arc::default();
        let models = json!({ "object": "list", "data": [{ "id": "fake", "object": "model" }] });
        let routes = Router::new()
            .route("/v1/models", get(axum::Json(models)))
            .route("/{*path}", post(complete))
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(&ledger));
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let serving = tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, ledger, _serving: AbortOnDropHandle::new(serving) }
    }

    /// The base URL, ending in `/v1`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Queues the answer to one request.
    pub fn script(&self, answer: Answer) {
        self.ledger.lock().script.push_back(answer);
    }

    /// Queues a stream that stays open, and says only what the test feeds it.
    pub fn feed(&self) -> Feed {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.script(Answer::stream(UnboundedReceiverStream::new(receiver)));
        Feed(sender)
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.ledger.lock().requests.clone()
    }

    /// Waits for the request at `index`, counting from 0.
    pub async fn request(&self, index: usize) -> ModelRequest {
        wait_for("a request to the model", async || self.ledger.lock().requests.get(index).cloned()).await
    }

    pub fn last_request(&self) -> ModelRequest {
        let last = self.ledger.lock().requests.last().cloned();
        last.expect("the model was asked")
    }
}

async fn complete(
    State(ledger): State<Arc<Mutex<Ledger>>>,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response<Body> {
    let json = serde_json::from_slice(&bytes).unwrap_or_default();
    let request = ModelRequest { path: uri.to_string(), headers, bytes, json };
    let scripted = {
        let mut ledger = ledger.lock();
        ledger.requests.push(request.clone());
        ledger.script.pop_front()
    };
    match scripted {
        Some(answer) => answer.0,
        None if uri.path().ends_with("/chat/completions") => echo(&request).await.0,
        None => Answer::failure(404).0,
    }
}

async fn echo(request: &ModelRequest) -> Answer {
    static SLOW: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[\[slow(?: ([0-9]+))?\]\]").unwrap());
    static FAIL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[\[fail ([45][0-9]{2})\]\]").unwrap());

    let said = request.messages().iter().rfind(|message| message["role"] == "user").map(text_of).unwrap_or_default();
    if let Some(marker) = SLOW.captures(&said) {
        let millis = marker.get(1).map_or(1500, |millis| millis.as_str().parse().unwrap());
        tokio::time::sleep(Duration::from_millis(millis)).await;
    }
    if let Some(marker) = FAIL.captures(&said) {
        return Answer::failure(marker[1].parse().unwrap());
    }
    let reply = format!("echo: {said}");
    if request.json["stream"] == true {
        return Answer::text(&reply);
    }
    let choice = json!({ "index": 0, "message": { "role": "assistant", "content": reply }, "finish_reason": "stop" });
    Answer::json(200, json!({ "object": "chat.completion", "model": "fake", "choices": [choice], "usage": usage() }))
}

/// What the model does with one request.
pub struct Answer(Response<Body>);

impl Answer {
    /// Streams `reply` a few characters at a time and ends well.
    pub fn text(reply: &str) -> Self {
        let characters: Vec<char> = reply.chars().collect();
        let pieces = characters.chunks(8).map(|piece| text_frame(&String::from_iter(piece)));
        let opening = delta_frame(json!({ "role": "assistant", "content": "" }));
        Self::frames([opening].into_iter().chain(pieces).chain([end_frames("stop")]))
    }

    /// Answers with `status` and an error in OpenAI's form.
    pub fn failure(status: u16) -> Self {
        let kind = if status < 500 { "invalid_request_error" } else { "server_error" };
        let message = format!("scripted failure {status}");
        Self::json(status, json!({ "error": { "message": message, "type": kind, "code": format!("fake_{status}") } }))
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::status(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn status(status: u16, body: impl Into<Body>) -> Self {
        Self(Response::builder().status(status).body(body.into()).unwrap())
    }

    /// Streams exactly these pieces, then closes the stream.
    pub fn frames(frames: impl IntoIterator<Item = impl Into<Bytes>>) -> Self {
        Self::stream(stream::iter(frames.into_iter().map(|frame| Ok(frame.into())).collect::<Vec<_>>()))
    }

    /// Streams `text`, then breaks the connection.
    pub fn dying_after(text: &str) -> Self {
        Self::stream(stream::iter([Ok(text_frame(text).into()), Err(io::ErrorKind::ConnectionAborted.into())]))
    }

    /// Streams `text`, then says nothing for ever.
    pub fn stalling_after(text: &str) -> Self {
        Self::stream(stream::iter([Ok(text_frame(text).into())]).chain(stream::pending()))
    }

    /// An event stream of any pieces. An error breaks the connection.
    pub fn stream(pieces: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Self {
        // Yielding makes hyper flush, so each piece goes out alone and a break loses none before it.
        let flushed = pieces.then(async |piece| {
            tokio::task::yield_now().await;
            piece
        });
        Self::status(200, Body::from_stream(flushed)).header("content-type", "text/event-stream")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.0.headers_mut().insert(HeaderName::try_from(name).unwrap(), value.parse().unwrap());
        self
    }
}

/// The test's end of an open reply. Dropping it closes the stream with the reply unfinished.
pub struct Feed(mpsc::UnboundedSender<io::Result<Bytes>>);

impl Feed {
    pub fn text(&self, text: &str) {
        self.raw(text_frame(text));
    }

    pub fn reasoning(&self, text: &str) {
        self.raw(delta_frame(json!({ "reasoning_content": text })));
    }

    pub fn raw(&self, bytes: impl Into<Bytes>) {
        // A server that has hung up is for the test to notice, through `hung_up`.
        let _ = self.0.send(Ok(bytes.into()));
    }

    /// Ends the reply well.
    pub fn finish(self) {
        self.raw(end_frames("stop"));
    }

    /// Waits until the server has dropped the call.
    pub async fn hung_up(&self) {
        in_time("the server to hang up on the model", self.0.closed()).await;
    }
}

/// One server-sent event that holds `data`.
pub fn frame(data: Value) -> String {
    format!("data: {data}\n\n")
}

pub fn text_frame(text: &str) -> String {
    delta_frame(json!({ "content": text }))
}

pub fn delta_frame(delta: Value) -> String {
    frame(chunk(delta, None))
}

/// The last chunk, with the finish reason and the usage, and then `[DONE]`.
pub fn end_frames(finish_reason: &str) -> String {
    let mut last = chunk(json!({}), Some(finish_reason));
    last["usage"] = usage();
    frame(last) + "data: [DONE]\n\n"
}

fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
    json!({ "id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": "fake", "choices": [choice] })
}

fn usage() -> Value {
    json!({ "prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18 })
}
