//! Request bodies on the wire: a client has to keep sending, and one that is refused early still gets its answer.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::BoxError;
use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Frame, SizeHint};
use tokio::time::{Instant, Sleep, sleep, timeout};

use crate::error::Code;

/// The slowest pace that a client may keep up for good.
const BYTES_A_SECOND: f64 = 1024.0;
/// How long the rest of a body that nobody wants is read and thrown away.
const LINGER: Duration = Duration::from_secs(10);

/// Makes `body` fail once its sender has fallen `patience` behind, whether by silence or by a trickle.
pub fn paced(body: Body, patience: Duration) -> Body {
    if body.is_end_stream() { body } else { Body::new(Paced { body, patience, deadline: Box::pin(sleep(patience)) }) }
}

struct Paced {
    body: Body,
    patience: Duration,
    deadline: Pin<Box<Sleep>>,
}

impl HttpBody for Paced {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(cx) else {
            ready!(self.deadline.as_mut().poll(cx));
            self.body = Body::empty();
            let error = Code::RequestTimeout.error("the request arrived too slowly; send it again");
            return Poll::Ready(Some(Err(tonic::Status::from(error).into())));
        };
        if let Some(Ok(frame)) = &frame {
            let earned = Duration::from_secs_f64(frame.data_ref().map_or(0, Bytes::len) as f64 / BYTES_A_SECOND);
            let deadline = (self.deadline.deadline() + earned).min(Instant::now() + self.patience);
            self.deadline.as_mut().reset(deadline);
        }
        Poll::Ready(frame.map(|frame| frame.map_err(BoxError::from)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// Closing the socket on a client that is still sending would show it a broken pipe in place of the answer.
impl Drop for Paced {
    fn drop(&mut self) {
        if !self.body.is_end_stream() {
            let mut rest = mem::take(&mut self.body);
            tokio::spawn(async move { timeout(LINGER, async { while let Some(Ok(_)) = rest.frame().await {} }).await });
        }
    }
}
