//! The path of every request: the guard, then gRPC or JSON by its media type.
//!
//! The two are not merged into one router, since each would then answer the other's unknown paths.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures_util::FutureExt;
use gateway::{Api, Envelope, Fault};
use tavernd::api::assemblies_server::AssembliesServer;
use tavernd::api::play_server::PlayServer;
use tavernd::api::resources_server::ResourcesServer;
use tavernd::api::templates_server::TemplatesServer;
use tonic::service::Routes;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};
use tower::ServiceExt;

use super::guard::Guard;
use super::routes;
use crate::app::App;
use crate::error::{Code, Error};
use crate::rpc::Rpc;

const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
const OPENAPI: &str = include_str!(concat!(env!("OUT_DIR"), "/openapi.json"));
/// Room for the largest upload, 256 MiB, and the fields beside it.
const MAX_GRPC_MESSAGE: usize = 257 << 20;

struct Dispatch {
    guard: Guard,
    grpc: Router,
    json: Router,
}

pub fn service(app: &Arc<App>) -> Router {
    let rpc = Arc::new(Rpc(Arc::clone(app)));
    let endpoints: Vec<_> = [routes::play, routes::resources, routes::assemblies, routes::templates]
        .iter()
        .flat_map(|service| service(&rpc))
        .collect();
    let guard = Guard::new(endpoints.iter().map(|endpoint| endpoint.route));
    let openapi = get(async || ([(CONTENT_TYPE, "application/json; charset=utf-8")], OPENAPI));
    let json = gateway::router(routes::APIS, endpoints, Router::new()).route("/openapi.json", openapi);
    Router::new().fallback(dispatch).with_state(Arc::new(Dispatch { guard, grpc: grpc(&rpc), json }))
}

fn grpc(rpc: &Arc<Rpc>) -> Router {
    // Without tonic-types' descriptors, grpcurl would show an error's legacy code as base64.
    let reflection = || {
        [DESCRIPTORS, tonic_health::pb::FILE_DESCRIPTOR_SET, tonic_types::pb::FILE_DESCRIPTOR_SET]
            .into_iter()
            .fold(tonic_reflection::server::Builder::configure(), |builder, set| {
                builder.register_encoded_file_descriptor_set(set)
            })
    };
    Routes::new(PlayServer::from_arc(Arc::clone(rpc)).max_decoding_message_size(MAX_GRPC_MESSAGE))
        .add_service(ResourcesServer::from_arc(Arc::clone(rpc)).max_decoding_message_size(MAX_GRPC_MESSAGE))
        .add_service(AssembliesServer::from_arc(Arc::clone(rpc)))
        .add_service(TemplatesServer::from_arc(Arc::clone(rpc)).max_decoding_message_size(MAX_GRPC_MESSAGE))
        .add_service(health())
        .add_service(reflection().build_v1().expect("the descriptors were compiled by the build"))
        .add_service(reflection().build_v1alpha().expect("the descriptors were compiled by the build"))
        .into_axum_router()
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

async fn dispatch(State(dispatch): State<Arc<Dispatch>>, request: Request) -> Response {
    let api = Api::owning(routes::APIS, request.uri().path());
    // The JSON APIs have paths of their own, where a gRPC media type is just a wrong one.
    let grpc_type = request
        .headers()
        .get(CONTENT_TYPE)
        .filter(|kind| api.is_none() && kind.as_bytes().starts_with(b"application/grpc"))
        .cloned();
    let refuse = |error| refusal(error, api, grpc_type.clone());

    let mut response = match dispatch.guard.check(&request) {
        Err(error) => refuse(error),
        Ok(()) => {
            let router = if grpc_type.is_some() { &dispatch.grpc } else { &dispatch.json };
            match AssertUnwindSafe(router.clone().oneshot(request)).catch_unwind().await {
                Ok(response) => response.into_response(),
                Err(_) => refuse(Error::internal("a request panicked")),
            }
        }
    };
    for (name, value) in
        [(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (REFERRER_POLICY, "no-referrer")]
    {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// An answer for a request that no route has answered, in the caller's own protocol.
fn refusal(error: Error, api: Option<&Api>, grpc_type: Option<HeaderValue>) -> Response {
    if let Some(media_type) = grpc_type {
        let mut response = tonic::Status::from(error).into_http();
        response.headers_mut().insert(CONTENT_TYPE, media_type);
        return response;
    }
    match api {
        // The templates API calls a foreign origin bad input, like every other refusal of its own.
        Some(api) if api.envelope == Envelope::Bare => {
            let status = api.error_status.filter(|_| error.code == Code::TavernApiOriginForbidden);
            Fault { status: status.unwrap_or(error.code.http_status()), ..error.into() }.into_response(Envelope::Bare)
        }
        _ => Fault::from(error).into_response(Envelope::Flat),
    }
}
