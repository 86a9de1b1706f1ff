//! Reading server-sent events.

use axum::http::{HeaderMap, Response};
use eventsource_stream::{EventStream, Eventsource};
use futures_util::StreamExt;
use http_body_util::{BodyDataStream, BodyExt};
use hyper::body::Incoming;
use serde_json::Value;

use super::in_time;

/// An open stream. Dropping it hangs up.
pub struct Events {
    pub headers: HeaderMap,
    stream: EventStream<BodyDataStream<Incoming>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// `message` when the server names none.
    pub name: String,
    /// What a client would send as `Last-Event-ID` after this event.
    pub id: String,
    pub data: Value,
}

impl Events {
    pub(super) fn new(response: Response<Incoming>) -> Self {
        let (head, body) = response.into_parts();
        Self { headers: head.headers, stream: body.into_data_stream().eventsource() }
    }

    /// The next event, or `None` once the stream has ended or broken.
    pub async fn try_next(&mut self) -> Option<Event> {
        let event = in_time("an event", self.stream.next()).await?.ok()?;
        let data = serde_json::from_str(&event.data).unwrap_or_else(|error| panic!("{error} in {event:?}"));
        Some(Event { name: event.event, id: event.id, data })
    }

    pub async fn next(&mut self) -> Event {
        self.try_next().await.expect("the stream ended")
    }
}
