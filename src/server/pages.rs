//! What a browser gets at the paths that no API claims. Every page stands behind the guard, like any route.

use std::path::PathBuf;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CACHE_CONTROL, REFERRER_POLICY, X_FRAME_OPTIONS};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use gateway::{Envelope, Fault};
use percent_encoding::percent_decode_str;
use tower::ServiceExt;
use tower_http::services::{ServeDir, ServeFile};

use crate::console;
use crate::error::Code;

pub fn router(frontend: Option<PathBuf>) -> Router {
    match frontend {
        Some(directory) => Router::new().fallback(frontend_file).with_state(directory).merge(console::router()),
        None => console::router().route("/", get(console::page)).fallback(async || not_found()),
    }
}

/// Whether a browser is going to show the answer as a page.
pub fn is_visit(request: &Request) -> bool {
    let accepted = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok());
    request.method() == Method::GET && accepted.is_some_and(|types| types.contains("text/html"))
}

/// A visit to a path with no file gets `index.html`, since a frontend may have routes of its own.
async fn frontend_file(State(directory): State<PathBuf>, request: Request) -> Response {
    // A frontend's folder is often a checkout, with `.git` and `.env` in it.
    let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let is_hidden = path.split(['/', '\\']).any(|segment| segment.starts_with('.'));
    if is_hidden || ![Method::GET, Method::HEAD].contains(request.method()) {
        return not_found();
    }
    let is_visit = is_visit(&request);
    let Ok(mut response) = ServeDir::new(&directory).oneshot(request).await;
    if response.status() == StatusCode::NOT_FOUND && is_visit {
        let Ok(index) = ServeFile::new(directory.join("index.html")).oneshot(Request::new(Body::empty())).await;
        response = index;
    }
    if response.status() == StatusCode::NOT_FOUND {
        return not_found();
    }
    let headers =
        [(CACHE_CONTROL, "private, no-cache"), (REFERRER_POLICY, "same-origin"), (X_FRAME_OPTIONS, "SAMEORIGIN")];
    (headers, response).into_response()
}

fn not_found() -> Response {
    Fault::from(Code::NotFound.error("there is nothing at this path; /openapi.json lists the routes"))
        .into_response(Envelope::Flat)
}
