//! The access token, and the two ways to show it: a bearer header, or the cookie that signing in sets.
//!
//! Only digests are kept, and they are compared in constant time, so neither the token nor its length can be timed.

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, COOKIE};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::text;

/// Guesses are not rationed, so the token has to be out of their reach.
const SHORTEST: usize = 16;
const COOKIE_NAME: &str = "tavernd";

#[derive(Clone)]
pub struct Token {
    digest: [u8; 32],
    /// Stands for the token in browsers, which then never store the token itself.
    cookie: String,
}

impl Token {
    /// White space around the token, such as a file's last line break, is no part of it.
    pub fn new(text: &str) -> Result<Self, String> {
        let token = text::trim(text);
        if token.len() < SHORTEST || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!("it must be at least {SHORTEST} ASCII letters, digits or signs, without spaces"));
        }
        Ok(Self { digest: Sha256::digest(token).into(), cookie: text::sha256(format!("tavernd cookie {token}")) })
    }

    pub fn is(&self, given: &str) -> bool {
        Sha256::digest(given.trim())[..].ct_eq(&self.digest).into()
    }

    pub fn is_shown_in(&self, headers: &HeaderMap) -> bool {
        // Other programs on this host may have set cookies in any encoding.
        let values = |name| headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let is_bearer = |header: &str| {
            header
                .split_once(' ')
                .is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && self.is(given))
        };
        let is_cookie = |pair: &str| {
            pair.trim().split_once('=').is_some_and(|(name, given)| {
                name.starts_with(COOKIE_NAME) && given.as_bytes().ct_eq(self.cookie.as_bytes()).into()
            })
        };
        values(AUTHORIZATION).any(|header| is_bearer(&header))
            || values(COOKIE).any(|header| header.split(';').any(is_cookie))
    }

    /// A `name=value` pair. Cookies ignore ports, so the name holds the port, or two servers would share one cookie.
    pub fn cookie(&self, port: Option<u16>) -> String {
        format!("{COOKIE_NAME}{}={}", port.map(|port| format!("-{port}")).unwrap_or_default(), self.cookie)
    }
}
