//! One port for everything: gRPC, gRPC-Web, reflection, health, JSON, SSE and the OpenAPI document.

mod dispatch;
mod guard;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ConnectInfo;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tower::ServiceExt;

use crate::app::App;

/// The generated JSON routes.
#[allow(clippy::all, unused_variables)]
mod routes {
    use tavernd::api;

    include!(concat!(env!("OUT_DIR"), "/routes.rs"));
}

/// How long a client may take over its request's headers, and an HTTP/1 connection may sit unused.
const HEADER_TIMEOUT: Duration = Duration::from_secs(120);
/// An HTTP/2 peer is pinged this often, and dropped when a ping goes unanswered for as long. This is what ends the
/// streams of a peer that has gone silent.
const PING_INTERVAL: Duration = Duration::from_secs(15);
/// How long requests that are under way get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(1);

/// Serves until `app.stopping` is cancelled.
pub async fn serve(mut listener: TcpListener, app: Arc<App>) {
    let service = dispatch::service(&app);
    let mut http = Builder::new(TokioExecutor::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    http.http2().timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_INTERVAL);
    http.http2().max_concurrent_streams(None);

    let connections = GracefulShutdown::new();
    // axum's accept waits out errors such as running out of file descriptors.
    while let Some((socket, peer)) =
        app.stopping.run_until_cancelled(axum::serve::Listener::accept(&mut listener)).await
    {
        _ = socket.set_nodelay(true);
        let service = service.clone().map_request(move |mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            request
        });
        let connection = http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(service));
        tokio::spawn(connections.watch(connection.into_owned()));
    }
    drop(listener);
    _ = tokio::time::timeout(GRACE, connections.shutdown()).await;
}
