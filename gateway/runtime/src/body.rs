//! Receiving a request body. One that is too large is refused as soon as that is known, never after buffering it.

use std::error::Error;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::StreamExt;
use tonic::Status;

use crate::{Fault, Route};

pub(crate) async fn receive(body: Body, route: &Route) -> Result<Bytes, Fault> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if declared > route.body_limit {
        return Err(too_large(route));
    }
    let mut chunks = body.into_data_stream();
    let mut received = Vec::with_capacity(declared);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| cut_short(&error, route))?;
        if received.len() + chunk.len() > route.body_limit {
            return Err(too_large(route));
        }
        received.extend_from_slice(&chunk);
    }
    Ok(received.into())
}

/// A server that gives up on a body says why with a `Status`, as it would to a gRPC service.
fn cut_short(error: &axum::Error, route: &Route) -> Fault {
    match error.source().and_then(|cause| cause.downcast_ref::<Status>()) {
        Some(status) => Fault::from_status(status, route.api),
        None => Fault::new(400, route.api.codes.malformed, "the request body stopped before its end"),
    }
}

pub(crate) fn too_large(route: &Route) -> Fault {
    Fault::too_large(route.too_large, route.body_limit)
}
