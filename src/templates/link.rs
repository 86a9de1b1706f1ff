//! Calls to one provider, matched with their answers.
//!
//! Giving up on a call is dropping its future: the provider is then told, and a late answer finds nobody waiting.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use tavernd::api::provide_response::Kind;
use tavernd::api::{ResolverAnswer, ResolverCall, ResolverCancellation};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;

/// How many messages wait for a provider that does not read. Further calls wait for room, until their deadline.
const BACKLOG: usize = 256;

pub struct Link {
    outbox: mpsc::Sender<Kind>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<ResolverAnswer>>>,
    next_call_id: AtomicU64,
    closed: CancellationToken,
}

impl Link {
    /// The link, and what the provider is to be sent until it closes.
    pub fn open() -> (Arc<Self>, impl Stream<Item = Kind> + Send) {
        let (outbox, outgoing) = mpsc::channel(BACKLOG);
        let closed = CancellationToken::new();
        let outgoing = ReceiverStream::new(outgoing).take_until(closed.clone().cancelled_owned());
        (Arc::new(Self { outbox, waiting: Mutex::default(), next_call_id: AtomicU64::new(1), closed }), outgoing)
    }

    /// The answer, or `None` if the provider is gone before it gives one.
    pub async fn call(&self, call: ResolverCall) -> Option<ResolverAnswer> {
        let exchange = async {
            // A destructor cannot wait, so the room for the cancellation is taken now.
            let mut room = self.outbox.reserve_many(2).await.ok()?;
            let call_id = self.next_call_id.fetch_add(1, Ordering::Relaxed);
            let (reply, answer) = oneshot::channel();
            self.waiting.lock().insert(call_id, reply);
            let _open = OpenCall { link: self, call_id, room: room.next() };
            room.next()?.send(Kind::Call(ResolverCall { call_id, ..call }));
            answer.await.ok()
        };
        // An answer that came before the close still counts.
        tokio::select! {
            biased;
            answer = exchange => answer,
            () = self.closed.cancelled() => None,
        }
    }

    pub fn answer(&self, answer: ResolverAnswer) {
        if let Some(reply) = self.waiting.lock().remove(&answer.call_id) {
            _ = reply.send(answer);
        }
    }

    pub async fn tell(&self, message: Kind) {
        // Fails only when the stream is gone, which its listener is about to see.
        _ = self.outbox.send(message).await;
    }

    /// Ends when the outgoing stream has been dropped: the connection broke, or the server is stopping.
    pub async fn hung_up(&self) {
        self.outbox.closed().await;
    }

    pub fn close(&self) {
        self.closed.cancel();
    }
}

struct OpenCall<'a> {
    link: &'a Link,
    call_id: u64,
    room: Option<mpsc::Permit<'a, Kind>>,
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        let unanswered = self.link.waiting.lock().remove(&self.call_id).is_some();
        if let Some(room) = self.room.take().filter(|_| unanswered) {
            room.send(Kind::Cancel(ResolverCancellation { call_id: self.call_id }));
        }
    }
}
