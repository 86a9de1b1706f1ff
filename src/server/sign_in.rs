//! How a browser trades the access token for a cookie: by a plain form, so that the token is never part of a URL.

use axum::Form;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, ORIGIN, REFERRER_POLICY, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::guard;
use super::token::Token;

pub const PATH: &str = "/tavernd/sign-in";
const PAGE: &str = include_str!("sign_in.html");
const SCRIPT: &str = include_str!("sign_in.js");
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'";
const WRONG: &str = "That is not this server’s access token.";
/// For a year, out of reach of scripts, and not sent with another site's requests.
const COOKIE_RULES: &str = "Path=/; Max-Age=31536000; HttpOnly; SameSite=Lax";
/// Anyone may post here, so little is taken.
const BODY_LIMIT: usize = 4096;

#[derive(Deserialize)]
struct Submission {
    token: String,
}

pub fn route(token: Token) -> MethodRouter {
    let methods = get(async || page(StatusCode::OK, "")).post(submit).delete(sign_out);
    methods.layer(DefaultBodyLimit::max(BODY_LIMIT)).with_state(token)
}

/// What a browser is shown in place of a page that needs the token.
pub fn prompt() -> Response {
    page(StatusCode::UNAUTHORIZED, "")
}

fn page(status: StatusCode, notice: &'static str) -> Response {
    let policy = format!("{POLICY}; script-src 'sha256-{}'", STANDARD.encode(Sha256::digest(SCRIPT)));
    // Under `no-referrer` the form would be sent with `Origin: null`, which the guard refuses.
    let headers = [(CONTENT_SECURITY_POLICY, policy.as_str()), (REFERRER_POLICY, "same-origin")];
    let slots = [("{action}", PATH), ("{notice}", notice), ("{wrong}", WRONG), ("{script}", SCRIPT)];
    let html = slots.iter().fold(PAGE.to_owned(), |html, (slot, text)| html.replace(*slot, text));
    (status, headers, Html(html)).into_response()
}

async fn submit(State(token): State<Token>, uri: Uri, headers: HeaderMap, Form(form): Form<Submission>) -> Response {
    if !token.is(&form.token) {
        return page(StatusCode::UNAUTHORIZED, WRONG);
    }
    let cookie = token.cookie(guard::host(&uri, &headers).and_then(|host| host.port_u16()));
    // TLS ends at a proxy, so the browser's origin is the only sign of it.
    let is_https = headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let secure = if is_https { "; Secure" } else { "" };
    ([(SET_COOKIE, format!("{cookie}; {COOKIE_RULES}{secure}"))], Redirect::to("/")).into_response()
}

async fn sign_out(State(token): State<Token>, headers: HeaderMap) -> Response {
    let expired =
        token.cookies_in(&headers).into_iter().map(|name| (SET_COOKIE, format!("{name}=; Path=/; Max-Age=0")));
    (StatusCode::NO_CONTENT, AppendHeaders(expired)).into_response()
}
