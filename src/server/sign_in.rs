//! How a browser trades the access token for a cookie: by a plain form, so that the token is never part of a URL.

use axum::Form;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, ORIGIN, REFERRER_POLICY, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use serde::Deserialize;

use super::guard;
use super::token::Token;

pub const PATH: &str = "/tavernd/sign-in";
const PAGE: &str = include_str!("sign_in.html");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'";
/// For a year, out of reach of scripts, and not sent with another site's requests.
const COOKIE_RULES: &str = "Path=/; Max-Age=31536000; HttpOnly; SameSite=Lax";
/// Anyone may post here, so little is taken.
const BODY_LIMIT: usize = 4096;

#[derive(Deserialize)]
struct Submission {
    token: String,
}

pub fn route(token: Token) -> MethodRouter {
    get(async || page(StatusCode::OK, "")).post(submit).layer(DefaultBodyLimit::max(BODY_LIMIT)).with_state(token)
}

/// What a browser is shown in place of a page that needs the token.
pub fn prompt() -> Response {
    page(StatusCode::UNAUTHORIZED, "")
}

fn page(status: StatusCode, notice: &'static str) -> Response {
    // Under `no-referrer` the form would be sent with `Origin: null`, which the guard refuses.
    let headers = [(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "same-origin")];
    (status, headers, Html(PAGE.replace("{action}", PATH).replace("{notice}", notice))).into_response()
}

async fn submit(State(token): State<Token>, uri: Uri, headers: HeaderMap, Form(form): Form<Submission>) -> Response {
    if !token.is(&form.token) {
        return page(StatusCode::UNAUTHORIZED, "That is not this server’s access token.");
    }
    let cookie = token.cookie(guard::host(&uri, &headers).and_then(|host| host.port_u16()));
    // TLS ends at a proxy, so the browser's origin is the only sign of it.
    let is_https = headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let secure = if is_https { "; Secure" } else { "" };
    ([(SET_COOKIE, format!("{cookie}; {COOKIE_RULES}{secure}"))], Redirect::to("/")).into_response()
}
