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
        let is_bearer = |header: &str| {
            header
                .split_once(' ')
                .is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && self.is(given))
        };
        headers.get_all(AUTHORIZATION).iter().any(|header| header.to_str().is_ok_and(is_bearer))
            || !self.cookies_in(headers).is_empty()
    }

    /// The names of the cookies that stand for the token. A browser has one for each port that it signed in at.
    pub fn cookies_in(&self, headers: &HeaderMap) -> Vec<String> {
        // Other programs on this host may have set cookies in any encoding.
        let lines = Vec::from_iter(headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes())));
        let pairs = lines.iter().flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
        let is_ours = |(name, given): &(&str, &str)| {
            name.starts_with(COOKIE_NAME) && given.as_bytes().ct_eq(self.cookie.as_bytes()).into()
        };
        pairs.filter(is_ours).map(|(name, _)| name.to_owned()).collect()
    }

    /// A `name=value` pair. Cookies ignore ports, so the name holds the port, or two servers would share one cookie.
    pub fn cookie(&self, port: Option<u16>) -> String {
        format!("{COOKIE_NAME}{}={}", port.map(|port| format!("-{port}")).unwrap_or_default(), self.cookie)
    }
}
