//! A second model service, whose answers are a function of its requests.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Mood {
    Working,
    Stalling,
    Refusing,
}

pub struct Service {
    pub mood: watch::Sender<Mood>,
    requests: Arc<Mutex<Vec<Value>>>,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

impl Service {
    /// It becomes the connection `second`. It refuses a request that `answer` has nothing for.
    pub async fn connect(server: &Server, answer: fn(&Value) -> Option<Value>) -> Self {
        let (mood, requests) = (watch::Sender::new(Mood::Working), Arc::<Mutex<Vec<Value>>>::default());
        let (moods, seen) = (mood.subscribe(), Arc::clone(&requests));
        let handle = async move |Json(request): Json<Value>| {
            seen.lock().push(request.clone());
            let mood = *moods.clone().wait_for(|mood| *mood != Mood::Stalling).await.unwrap();
            let refusal = (StatusCode::BAD_REQUEST, Json(json!({ "error": { "message": "not today" } })));
            answer(&request).filter(|_| mood == Mood::Working).map(Json).ok_or(refusal)
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let routes =
            Router::new().route("/v1/embeddings", post(handle.clone())).route("/v1/chat/completions", post(handle));
        let serving = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future()));
        let connection = json!({ "id": "second", "url": url, "model": "second", "contextSize": 3000 });
        server.post("/tavernd/v1/connections", connection).await.success();
        Self { mood, requests, _serving: serving }
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().clone()
    }
}
