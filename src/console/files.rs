//! The files of `web/`, embedded as they are written. There is no build step.

pub const PAGE: &str = include_str!("web/index.html");
pub const CHROME: &str = include_str!("web/chrome.js");
pub const SAMPLE_CARD: &str = include_str!("../../examples/marigold.json");

/// What the page loads, by name. `build.rs` makes the list.
pub const ASSETS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/console_assets.rs"));

pub fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("json") => "application/json; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    }
}
