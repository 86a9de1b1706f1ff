//! The gRPC side of the port: the four services, health and reflection, natively and as gRPC-Web.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use futures_util::{FutureExt, StreamExt};
use gateway::{Fault, Route};
use tavernd::api::assemblies_server::AssembliesServer;
use tavernd::api::play_server::PlayServer;
use tavernd::api::resources_server::ResourcesServer;
use tavernd::api::templates_server::TemplatesServer;
use tonic::Status;
use tonic::service::Routes;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};
use tower::util::{MapRequestLayer, MapResponseLayer};

use crate::error::Code;
use crate::rpc::Rpc;

const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
/// What gRPC clients expect any server to take, however small the limit of the JSON route.
const LEAST_LIMIT: usize = 4 << 20;
const LIMIT_WITHOUT_ROUTE: usize = 32 << 20;
/// Room for the fields beside an upload that is exactly at its limit.
const SLACK: usize = 64 << 10;

pub fn router(rpc: &Arc<Rpc>, routes: Arc<[&'static Route]>) -> Router {
    // Without tonic-types' descriptors, grpcurl would show an error's legacy code as base64.
    let reflection = || {
        [DESCRIPTORS, tonic_health::pb::FILE_DESCRIPTOR_SET, tonic_types::pb::FILE_DESCRIPTOR_SET]
            .into_iter()
            .fold(tonic_reflection::server::Builder::configure(), |builder, set| {
                builder.register_encoded_file_descriptor_set(set)
            })
    };
    // tonic's own limit is one for a whole service, and is reported as OUT_OF_RANGE.
    Routes::new(PlayServer::from_arc(Arc::clone(rpc)).max_decoding_message_size(usize::MAX))
        .add_service(ResourcesServer::from_arc(Arc::clone(rpc)).max_decoding_message_size(usize::MAX))
        .add_service(AssembliesServer::from_arc(Arc::clone(rpc)).max_decoding_message_size(usize::MAX))
        .add_service(TemplatesServer::from_arc(Arc::clone(rpc)).max_decoding_message_size(usize::MAX))
        .add_service(health())
        .add_service(reflection().build_v1().expect("the descriptors were compiled by the build"))
        .add_service(reflection().build_v1alpha().expect("the descriptors were compiled by the build"))
        .into_axum_router()
        .layer(MapRequestLayer::new(move |request: Request| limit_messages(request, &routes)))
        .layer(MapResponseLayer::new(blame_unreadable_request))
        .layer(tonic_web::GrpcWebLayer::new())
}

/// A server that answers at all is serving, as a whole and in each service.
fn health() -> HealthServer<HealthService> {
    let reporter = HealthReporter::new();
    let report = async {
        reporter.set_serving::<PlayServer<Rpc>>().await;
        reporter.set_serving::<ResourcesServer<Rpc>>().await;
        reporter.set_serving::<AssembliesServer<Rpc>>().await;
        reporter.set_serving::<TemplatesServer<Rpc>>().await;
    };
    report.now_or_never().expect("nobody else holds the reporter yet");
    HealthServer::new(HealthService::from_health_reporter(reporter))
}

/// tonic calls a message that it cannot decode an internal fault. The server's own faults all carry details.
fn blame_unreadable_request(response: Response) -> Response {
    match Status::from_header_map(response.headers()) {
        Some(status) if status.code() == tonic::Code::Internal && status.details().is_empty() => {
            Status::from(Code::InvalidRequest.error(status.message())).into_http()
        }
        _ => response,
    }
}

/// Holds each message to the limit of the RPC's JSON route. The length comes first, so nothing of an oversized
/// message is buffered.
fn limit_messages(request: Request, routes: &[&'static Route]) -> Request {
    let route = routes.iter().find(|route| route.rpc == request.uri().path());
    let limit = route.map_or(LIMIT_WITHOUT_ROUTE, |route| route.body_limit.max(LEAST_LIMIT));
    let code = route.map(|route| route.too_large).filter(|code| !code.is_empty());
    let mut framing = Framing::default();
    let check = move |chunk: Result<bytes::Bytes, axum::Error>| match chunk {
        Ok(chunk) if framing.longest_announced(&chunk) > limit + SLACK => {
            let fault = Fault::too_large(code.unwrap_or(Code::RequestTooLarge.name()), limit);
            Err(axum::Error::new(fault.into_status(tonic::Code::ResourceExhausted, "tavernd")))
        }
        chunk => chunk,
    };
    request.map(|body| Body::from_stream(body.into_data_stream().map(check)))
}

/// A place in a stream of gRPC messages, each of which follows a flag byte and its length in four bytes.
#[derive(Default)]
struct Framing {
    prefix: Vec<u8>,
    /// What is still to come of the current message.
    remaining: usize,
}

impl Framing {
    /// Moves past `chunk`, and returns the greatest length that it announces.
    fn longest_announced(&mut self, mut chunk: &[u8]) -> usize {
        let mut longest = 0;
        loop {
            let skipped = self.remaining.min(chunk.len());
            self.remaining -= skipped;
            let [byte, rest @ ..] = &chunk[skipped..] else { return longest };
            chunk = rest;
            self.prefix.push(*byte);
            if let [_, a, b, c, d] = self.prefix[..] {
                self.remaining = u32::from_be_bytes([a, b, c, d]) as usize;
                longest = longest.max(self.remaining);
                self.prefix.clear();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_found_however_the_stream_is_cut() {
        let message = |length: u32| [&[0][..], &length.to_be_bytes(), &vec![0xff; length as usize]].concat();
        let stream = [3, 0, 300, 7].map(message).concat();
        for size in 1..=stream.len() {
            let mut framing = Framing::default();
            assert_eq!(stream.chunks(size).map(|chunk| framing.longest_announced(chunk)).max(), Some(300));
        }
    }
}
