//! YAML as cards expect it: read by the core schema of 1.2, and written as the npm package `yaml` lays it out.
//!
//! The layout reaches the model, so no serialiser's own will do. Text of several lines is always a literal block.

use serde_json::Value;

use crate::text;

const WIDTH: usize = 80;
/// However deep it is indented, a line has room for this much.
const MIN_ROOM: usize = 20;
const INDENT: usize = 2;

pub fn parse(text: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        allow_numeric_underscores: false,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| format!("{:.200}", error.to_string()))
}

pub fn write(value: &Value) -> String {
    let mut out = String::new();
    node(value, 0, None, &mut out);
    out + "\n"
}

/// `indent` is that of the node's later lines. `key` is the width of what stands before it, if that is a key.
fn node(value: &Value, indent: usize, key: Option<usize>, out: &mut String) {
    match value {
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                if index > 0 || key.is_some() {
                    new_line(indent, out);
                }
                out.push_str("- ");
                node(item, indent + INDENT, None, out);
            }
        }
        Value::Object(members) if !members.is_empty() => {
            for (index, (name, member)) in members.iter().enumerate() {
                if index > 0 || key.is_some() {
                    new_line(indent, out);
                }
                let name = if is_plain(name) && !(indent == 0 && is_marker(name)) { name } else { &quoted(name) };
                out.extend([name, ":"]);
                node(member, indent + INDENT, Some(text::units(name) + 2), out);
            }
        }
        scalar => {
            out.extend(key.map(|_| ' '));
            match scalar {
                Value::String(text) => string(text, indent, key, out),
                Value::Number(number) if number.is_f64() => {
                    out.push_str(ryu_js::Buffer::new().format(number.as_f64().unwrap_or_default()))
                }
                other => out.push_str(&other.to_string()),
            }
        }
    }
}

fn new_line(indent: usize, out: &mut String) {
    out.push('\n');
    out.extend(std::iter::repeat_n(' ', indent));
}

fn string(text: &str, indent: usize, key: Option<usize>, out: &mut String) {
    let ends_in_blank_line = text.ends_with([' ', '\t']) && text.trim_end_matches([' ', '\t']).ends_with('\n');
    if text.contains('\n') && !has_controls(text) && !ends_in_blank_line && !text.trim().is_empty() {
        block(text, indent, out)
    } else if is_plain(text) && !(indent == 0 && is_marker(text)) {
        wrap(text, indent, key, out)
    } else {
        wrap(&quoted(text), indent, key, out)
    }
}

fn block(text: &str, indent: usize, out: &mut String) {
    let needs_hint = text.trim_start_matches('\n').starts_with(' ');
    let indent = if indent == 0 && (needs_hint || text.lines().any(is_marker)) { INDENT } else { indent };
    let body = text.strip_suffix('\n');
    let chomping = match body {
        None => "-",
        Some(body) if body.trim_end_matches([' ', '\t']).ends_with('\n') => "+",
        Some(_) => "",
    };
    out.extend(["|", if needs_hint { "2" } else { "" }, chomping]);
    for (index, line) in body.unwrap_or(text).split('\n').enumerate() {
        new_line(if line.is_empty() && index > 0 { 0 } else { indent }, out);
        out.push_str(line);
    }
}

/// Breaks a scalar at single spaces. One in double quotes that has none is broken anywhere, with a backslash.
fn wrap(scalar: &str, indent: usize, key: Option<usize>, out: &mut String) {
    let room = WIDTH.saturating_sub(indent).max(MIN_ROOM) + 1;
    if scalar.len() <= room || text::units(scalar) <= room {
        return out.push_str(scalar);
    }
    let chars: Vec<char> = scalar.chars().collect();
    let is_word = |at: usize| chars.get(at).is_some_and(|c| !matches!(c, ' ' | '\t'));
    let (mut start, mut end, mut space) = (0, WIDTH.saturating_sub(key.unwrap_or(indent)), None);
    if key.is_some_and(|key| key > WIDTH - MIN_ROOM) {
        new_line(indent, out);
        end = WIDTH.saturating_sub(indent);
    }
    // Where the escape under way began, and how much of it is left.
    let mut escape = (0, 0);
    for at in 0..chars.len() {
        escape = match (chars[at], escape) {
            (_, (from, left @ 1..)) => (from, left - 1),
            ('\\', _) if chars[0] == '"' => (at, if chars.get(at + 1) == Some(&'u') { 5 } else { 1 }),
            _ => (at, 0),
        };
        if chars[at] == ' ' && at > 0 && is_word(at - 1) && is_word(at + 1) {
            space = Some(at);
        }
        if at < end {
            continue;
        }
        if let Some(space) = space.take() {
            out.extend(&chars[start..space]);
            (start, end) = (space + 1, space + room);
        } else if let Some(cut) = at.checked_sub(1).map(|cut| cut.min(escape.0))
            && chars[0] == '"'
            && cut > start
            && is_word(cut)
            && !chars[cut.saturating_sub(5)..cut].contains(&'\\')
        {
            out.extend(chars[start..cut].iter().chain(&['\\']));
            (start, end) = (cut, cut + room - 1);
        } else {
            continue;
        }
        new_line(indent, out);
    }
    out.extend(&chars[start..]);
}

fn quoted(text: &str) -> String {
    if text.contains('"') && !text.contains(['\'', '\n']) && !has_controls(text) {
        format!("'{text}'")
    } else {
        Value::from(text).to_string()
    }
}

fn has_controls(text: &str) -> bool {
    text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'))
}

fn is_marker(line: &str) -> bool {
    ["---", "...", "%"].iter().any(|marker| line.starts_with(marker))
}

/// Whether it reads back as the same text without quotes.
fn is_plain(text: &str) -> bool {
    let is_blank = |byte: u8| matches!(byte, b' ' | b'\t');
    let is_syntax = match text.as_bytes() {
        [] | [b'?' | b'-'] | [b'?' | b'-', b' ' | b'\t', ..] | [.., b' ' | b'\t' | b':'] => true,
        [first, ..] if b" \t,[]{}#&*!|>'\"%@`".contains(first) => true,
        bytes => {
            bytes.windows(2).any(|two| (two[0] == b':' && is_blank(two[1])) || (is_blank(two[0]) && two[1] == b'#'))
        }
    };
    !(is_syntax || text.contains('\n') || has_controls(text) || is_other_scalar(text))
}

fn is_other_scalar(text: &str) -> bool {
    const WORDS: [&str; 13] =
        ["~", "null", "Null", "NULL", "true", "True", "TRUE", "false", "False", "FALSE", ".nan", ".NaN", ".NAN"];
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let in_radix = |prefix: &str, radix: u32| {
        text.strip_prefix(prefix).is_some_and(|digits| !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)))
    };
    WORDS.contains(&text)
        || [".inf", ".Inf", ".INF"].contains(&unsigned)
        || in_radix("0x", 16)
        || in_radix("0o", 8)
        || (unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') && unsigned.parse::<f64>().is_ok())
}
