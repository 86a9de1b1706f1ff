//! Receiving a request body, within a size and at a pace.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::timeout;

use crate::{Fault, Route};

/// How long a client may send nothing in the middle of a body.
const STALL: Duration = Duration::from_secs(30);
/// How long the rest of a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) async fn receive(body: Body, route: &Route) -> Result<Bytes, Fault> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut chunks = body.into_data_stream();
    if declared > route.body_limit {
        return Err(refuse(chunks, route));
    }
    let cut_short = |status| Fault::new(status, route.api.codes.malformed, "the request body stopped before its end");
    let mut received = Vec::with_capacity(declared);
    while let Some(chunk) = timeout(STALL, chunks.next()).await.map_err(|_| cut_short(408))? {
        let chunk = chunk.map_err(|_| cut_short(400))?;
        if received.len() + chunk.len() > route.body_limit {
            return Err(refuse(chunks, route));
        }
        received.extend_from_slice(&chunk);
    }
    Ok(received.into())
}

/// Closing the socket on a client that is still sending would show it a broken pipe in place of the answer.
fn refuse(chunks: BodyDataStream, route: &Route) -> Fault {
    tokio::spawn(timeout(LINGER, chunks.take_while(|chunk| std::future::ready(chunk.is_ok())).count()));
    too_large(route)
}

pub(crate) fn too_large(route: &Route) -> Fault {
    const MIB: usize = 1 << 20;
    let limit = match route.body_limit {
        bytes if bytes > 0 && bytes % MIB == 0 => format!("{} MiB", bytes / MIB),
        bytes => format!("{bytes} bytes"),
    };
    Fault::new(413, route.too_large, format!("the request body is too large: the limit is {limit}"))
}
