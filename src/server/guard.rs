//! Who may call. One check stands before all routing, so no route can skip it.
//!
//! A web page that the user merely visits can reach a loopback port. The Host check stops DNS rebinding, and the Origin
//! check stops cross-site requests.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, Request};
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderName, Method};
use gateway::Route;

use crate::error::{Code, Result};

/// Under this prefix a write needs an Origin and a JSON media type, as documented for the legacy API.
const LEGACY_PREFIX: &str = "/pmp-dsh-tavern/api";

pub struct Guard {
    /// The routes that take other media types than JSON.
    uploads: Vec<&'static Route>,
}

impl Guard {
    pub fn new(routes: impl Iterator<Item = &'static Route>) -> Self {
        Self { uploads: routes.filter(|route| !route.media_types.is_empty()).collect() }
    }

    pub fn check(&self, request: &Request) -> Result<()> {
        let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
        if !peer.is_some_and(|peer| peer.ip().to_canonical().is_loopback()) {
            return Err(Code::TavernApiRemoteForbidden.error("tavernd answers only this machine"));
        }
        let host = host(request).filter(is_loopback).ok_or_else(|| {
            Code::TavernApiHostForbidden.error("the Host header must be localhost or a loopback address")
        })?;

        let is_legacy = request.uri().path().starts_with(LEGACY_PREFIX);
        let is_read = [Method::GET, Method::HEAD, Method::OPTIONS].contains(request.method());
        if is_legacy && is_read {
            return Ok(());
        }
        let same_origin = match request.headers().get(ORIGIN) {
            Some(origin) => origin.to_str().is_ok_and(|origin| is_origin_of(origin, &host)),
            None => !is_legacy,
        };
        // A link from another site is cross-site too, so this header counts for writes alone.
        if !same_origin || (!is_read && header(request, HeaderName::from_static("sec-fetch-site")) == "cross-site") {
            return Err(Code::TavernApiOriginForbidden.error(format!("the Origin header must be http://{host}")));
        }
        if is_legacy { self.check_media_type(request) } else { Ok(()) }
    }

    fn check_media_type(&self, request: &Request) -> Result<()> {
        let declared = header(request, CONTENT_TYPE).split(';').next().unwrap_or_default().trim();
        let uploads = self.uploads.iter().filter(|route| route.covers(request.uri().path()));
        let allowed: Vec<_> =
            ["application/json"].iter().chain(uploads.flat_map(|route| route.media_types)).copied().collect();
        if allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(declared)) {
            return Ok(());
        }
        Err(Code::TavernApiContentTypeRequired.error(format!("Content-Type must be {}", allowed.join(" or "))))
    }
}

fn header(request: &Request, name: HeaderName) -> &str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// HTTP/2 carries the host in the URI.
fn host(request: &Request) -> Option<Authority> {
    request.uri().authority().cloned().or_else(|| header(request, HOST).parse().ok())
}

fn is_loopback(host: &Authority) -> bool {
    let name = host.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn is_origin_of(origin: &str, host: &Authority) -> bool {
    origin.split_once("://").is_some_and(|(scheme, authority)| matches!(scheme, "http" | "https") && host == authority)
}
