//! Text measured and cut as JavaScript does it, since the legacy APIs and SillyTavern state their rules that way.

use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

/// The length in UTF-16 units.
pub fn units(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char::len_utf16).sum() }
}

/// The longest start of `text` within `limit` UTF-16 units.
pub fn cut(text: &str, limit: usize) -> &str {
    let mut used = 0;
    let end = text.find(|c: char| {
        used += c.len_utf16();
        used > limit
    });
    &text[..end.unwrap_or(text.len())]
}

/// JavaScript's white space has the byte order mark and lacks U+0085; Rust's is the other way round.
pub fn is_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

/// Puts in `folded` the form that a text is searched by: without case, accents and width.
pub fn fold(text: &str, folded: &mut String) {
    folded.clear();
    if text.is_ascii() {
        folded.push_str(text);
        return folded.make_ascii_lowercase();
    }
    // Accents and variation selectors. The marks of other scripts tell words apart.
    let is_kept = |c: &char| !matches!(c, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    // By way of the upper case, so that ß is ss and both sigmas are one.
    folded.extend(text.nfkd().filter(is_kept).nfc().flat_map(char::to_uppercase).flat_map(char::to_lowercase));
}

/// The SHA-256 digest in lower-case hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Whether `text` has the form that [`sha256`] gives.
pub fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
