//! Takes the tags out of a text before Markdown reads it, and leaves a numbered mark for each.
//!
//! CommonMark stops reading Markdown in the lines after a tag, and takes `<sighs>` for one. With marks in their place
//! it sees only prose, and in code a mark simply turns back into what was written.

use std::collections::HashMap;
use std::fmt::Write;

use super::sanitiser;

/// Punctuation, as the brackets of a tag are.
const OPEN: char = '⸢';
const CLOSE: char = '⸣';
const MAX_ATTRIBUTES: usize = 32;

/// Elements whose content is no Markdown.
const OPAQUE: [(&str, &str, Role); 4] = [
    ("<!--", "-->", Role::Dropped),
    ("<style", "</style>", Role::Dropped),
    // Shown, so that the reader sees why a card that relies on a script does nothing.
    ("<script", "</script>", Role::Text),
    ("<pre", "</pre>", Role::Block),
];
#[rustfmt::skip]
const BLOCKS: [&str; 37] = [
    "article", "aside", "blockquote", "caption", "center", "col", "colgroup", "dd", "details", "div", "dl", "dt",
    "figcaption", "figure", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr", "li", "nav", "ol",
    "p", "pre", "summary", "table", "tbody", "td", "th", "thead", "tr", "ul",
];
/// Markup even when bare and never closed.
const UNCLOSED: [&str; 5] = ["!doctype", "body", "head", "html", "input"];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Shown as it was written.
    Text,
    Inline,
    Block,
    /// A tag that the sanitiser would not keep, such as a card's own. What it encloses stays.
    Dropped,
}

pub struct Piece {
    pub raw: String,
    /// In lower case; empty for all but a single tag.
    pub name: String,
    pub closes: bool,
    pub role: Role,
}

pub enum Part<'a> {
    Text(&'a str),
    Piece(&'a Piece),
}

pub struct Tags(Vec<Piece>);

impl Tags {
    /// The pieces, and the text with their marks.
    pub fn lift(text: &str) -> (Self, String) {
        let lower = text.to_ascii_lowercase();
        let last_ends = OPAQUE.map(|(_, end, _)| lower.rfind(end));
        let (mut pieces, mut marked, mut at) = (Vec::new(), String::with_capacity(text.len()), 0);
        while let Some(skipped) = text[at..].find(['\\', '<', '~', OPEN]) {
            marked.push_str(&text[at..at + skipped]);
            at += skipped;
            let rest = &text[at..];
            let whole =
                |length: usize, role| Piece { raw: rest[..length].into(), name: String::new(), closes: false, role };
            let opaque = || {
                let index = OPAQUE.iter().position(|(start, ..)| opens(&lower[at..], start))?;
                let (_, end, role) = OPAQUE[index];
                last_ends[index].filter(|last| *last > at)?;
                Some(whole(lower[at..].find(end)? + end.len(), role))
            };
            let piece = match rest.as_bytes() {
                [b'\\', b'\\' | b'<' | b'~', ..] => Err(2),
                [b'\\', ..] => Err(1),
                // Only double tildes strike through.
                [b'~', b'~', ..] => Err(rest.len() - rest.trim_start_matches('~').len()),
                [b'<', after @ ..] if str::from_utf8(after.get(..7).unwrap_or(after)).is_ok_and(sanitiser::is_link) => {
                    Err(1)
                }
                [b'<', ..] => Ok(opaque().or_else(|| tag(rest)).unwrap_or_else(|| whole(1, Role::Text))),
                _ => Ok(whole(rest.ceil_char_boundary(1), Role::Text)),
            };
            match piece {
                Ok(piece) => {
                    _ = write!(marked, "{OPEN}{}{CLOSE}", pieces.len());
                    at += piece.raw.len();
                    pieces.push(piece);
                }
                Err(length) => {
                    marked.push_str(&rest[..length]);
                    at += length;
                }
            }
        }
        tell_prose_from_markup(&mut pieces);
        (Self(pieces), marked + &text[at..])
    }

    /// A marked text, cut at its marks.
    pub fn parts<'a>(&'a self, mut text: &'a str) -> impl Iterator<Item = Part<'a>> {
        std::iter::from_fn(move || {
            if let Some((piece, rest)) = self.leading(text) {
                text = rest;
                return Some(Part::Piece(piece));
            }
            let first = text.chars().next()?.len_utf8();
            let (before, rest) = text.split_at(text[first..].find(OPEN).map_or(text.len(), |at| first + at));
            text = rest;
            Some(Part::Text(before))
        })
    }

    /// The piece whose mark opens `text`, and the rest.
    pub fn leading<'t>(&self, text: &'t str) -> Option<(&Piece, &'t str)> {
        let numbered = text.strip_prefix(OPEN)?;
        let (number, rest) = numbered.split_at(numbered.find(|c: char| !c.is_ascii_digit())?);
        Some((self.0.get(number.parse::<usize>().ok()?)?, rest.strip_prefix(CLOSE)?))
    }

    /// A marked text as it was written.
    pub fn restore(&self, text: &str) -> String {
        let parts = self.parts(text).map(|part| match part {
            Part::Text(text) => text,
            Part::Piece(piece) => &piece.raw,
        });
        parts.collect()
    }
}

fn opens(text: &str, start: &str) -> bool {
    text.strip_prefix(start).is_some_and(|rest| start == "<!--" || rest.starts_with(['>', ' ', '\t', '\n']))
}

/// The tag that `text` opens with.
fn tag(text: &str) -> Option<Piece> {
    let closes = text.starts_with("</");
    let named = &text[1 + usize::from(closes)..];
    let (name, mut rest) = named.split_at(named.find(|c: char| !c.is_ascii_alphanumeric() && !"!-_:".contains(c))?);
    let name = name.to_ascii_lowercase();
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic()) || name == UNCLOSED[0];
    if !is_name || !rest.starts_with(['>', '/', ' ', '\t', '\n']) {
        return None;
    }
    for _ in 0..=MAX_ATTRIBUTES {
        let (words, after) = rest.split_at(rest.find(['<', '>', '='])?);
        if words.contains("\n\n") || words.split_whitespace().nth(MAX_ATTRIBUTES).is_some() {
            return None;
        }
        let value = after[1..].trim_start();
        rest = match (after.as_bytes()[0], value.chars().next()) {
            (b'>', _) => {
                let role = match &*name {
                    name if !sanitiser::keeps(name) => Role::Dropped,
                    name if BLOCKS.contains(&name) => Role::Block,
                    _ => Role::Inline,
                };
                return Some(Piece { raw: text[..=text.len() - after.len()].into(), name, closes, role });
            }
            (b'=', Some(quote @ ('"' | '\''))) => value[1..].split_once(quote)?.1,
            (b'=', _) => &value[value.find(['<', '>', ' ', '\t', '\n'])?..],
            _ => return None,
        };
    }
    None
}

/// `<sighs>`, `<sighs/>` and `<a long pause>` are prose: nothing closes them, and they give no attribute a value.
fn tell_prose_from_markup(pieces: &mut [Piece]) {
    let mut closings: HashMap<String, usize> = HashMap::new();
    for piece in pieces.iter_mut().rev().filter(|piece| !piece.name.is_empty()) {
        let later = closings.entry(piece.name.clone()).or_default();
        if piece.closes {
            *later += 1;
            continue;
        }
        let words = piece.raw[1 + piece.name.len()..piece.raw.len() - 1].trim_end_matches('/').trim();
        let is_plain_html = piece.role != Role::Dropped && ["", "open"].contains(&words);
        let is_markup = is_plain_html || words.contains('=') || UNCLOSED.contains(&&*piece.name);
        if *later == 0 && !is_markup {
            piece.role = Role::Text;
        }
        *later = later.saturating_sub(1);
    }
}
