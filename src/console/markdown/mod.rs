//! Untrusted Markdown and HTML in; HTML out that runs nothing, loads nothing and cannot pose as the console's own.
//!
//! A chat is prose, so every word of it is shown on its line, even where CommonMark would take it for syntax. The
//! sanitiser runs last and alone decides what is safe. Every step before it is about looks, or about bounding its work.

mod flow;
mod lines;
mod meter;
mod sanitiser;
mod status_bar;
mod tags;
#[cfg(test)]
mod tests;

use pulldown_cmark::{Options, Parser, html};

use self::tags::Tags;

const MAX_BYTES: usize = 128 << 10;
/// How many times its own size a text may grow. A table of empty cells comes close.
const MAX_GROWTH: usize = 32;

/// The word joiner. Markdown takes it for a letter, so it keeps a line or a mark from being read as syntax.
const FILLER: char = '\u{2060}';

pub fn to_html(text: &str) -> String {
    status_bar::to_html(text, prose).unwrap_or_else(|| prose(text))
}

fn prose(text: &str) -> String {
    formatted(text).unwrap_or_else(|| plain(text))
}

/// `None` for a text that is too long, nests too deep or would grow too much.
fn formatted(text: &str) -> Option<String> {
    if text.len() > MAX_BYTES {
        return None;
    }
    let (tags, source) = Tags::lift(&text.replace("\r\n", "\n").replace('\r', "\n"));
    let source = lines::as_prose(&source, &tags)?;
    let events = Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter();
    let mut unsafe_html = String::new();
    html::push_html(&mut unsafe_html, flow::lay_out(events, &source, &tags).into_iter());
    let unsafe_html = unsafe_html.replace(FILLER, "");
    meter::fits(&unsafe_html, MAX_GROWTH * text.len() + 1024).then(|| sanitiser::clean(&unsafe_html))
}

fn plain(text: &str) -> String {
    format!("<pre>{}</pre>", ammonia::clean_text(text))
}
