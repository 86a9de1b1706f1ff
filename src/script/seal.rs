//! Keeps a text that is no program from becoming one, wherever macros and variables carry it.
//!
//! ASCII has 32 marks of punctuation, and Unicode a run of 32 noncharacters for a program's own use. With the one standing
//! for the other, a text can open no tag, close no string and call no function.

use std::borrow::Cow;
use std::fmt::Write;

const MARKS: &[u8; 32] = br##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;
const FIRST: u32 = 0xFDD0;

pub fn seal(text: &str) -> String {
    let sealed = |c: char| char::from_u32(FIRST + MARKS.iter().position(|mark| char::from(*mark) == c)? as u32);
    text.chars().map(|c| sealed(c).unwrap_or(c)).collect()
}

pub fn unseal(text: &str) -> Cow<'_, str> {
    if is_sealed(text) { text.chars().map(|c| mark(c).unwrap_or(c)).collect() } else { text.into() }
}

pub fn is_sealed(text: &str) -> bool {
    // All 32 begin with these bytes.
    memchr::memmem::find(text.as_bytes(), &[0xEF, 0xB7]).is_some() && text.chars().any(|c| mark(c).is_some())
}

/// Appends a template's code. Sealed marks become escapes, which mean themselves in a string and nothing outside one.
pub(super) fn push_code(code: &str, out: &mut String) {
    for c in code.chars() {
        match mark(c) {
            Some(mark) => _ = write!(out, "\\u{:04x}", u32::from(mark)),
            None => out.push(c),
        }
    }
}

fn mark(c: char) -> Option<char> {
    MARKS.get(u32::from(c).checked_sub(FIRST)? as usize).copied().map(char::from)
}
