//! SillyTavern's chat files: a header, then one message to a line.
//!
//! A damaged line costs only itself. What is not read stays in `rest`, so that writing gives it back.

mod date;
mod header;
mod line;
#[cfg(test)]
mod tests;

use jiff::tz::TimeZone;
use tavernd::api::FileDiagnostic;

pub use self::header::{Header, variables};
pub use self::line::{Line, Swipe};
use super::{FileKind, Json, Report, Result, Value, invalid, sniff};
use crate::text;

#[derive(Debug, Default)]
pub struct Chat {
    pub header: Header,
    pub lines: Vec<Line>,
    /// How many lines could not be read.
    pub skipped: u32,
    pub warnings: Vec<FileDiagnostic>,
}

impl Chat {
    /// `zone` is where the dates without an offset were written.
    pub fn read(bytes: &[u8], zone: &TimeZone) -> Result<Self> {
        let (file, encoding, _) = encoding_rs::UTF_8.decode(bytes);
        // Each line is checked on its own bytes: models write U+FFFD, so in the decoded text it is no sign of damage.
        let content = if encoding == encoding_rs::UTF_8 { bytes } else { file.as_bytes() };
        let mut reader = Reader { chat: Self::default(), has_header: false, zone, report: Report::default() };
        // Some converters write the lines as one array.
        let array = text::trim(&file).starts_with('[').then(|| Json::decode(bytes).ok()).flatten();
        let lines: Vec<&[u8]> = match &array {
            Some(array) => array.value().items().map(|item| item.raw().as_bytes()).collect(),
            None => lines(content).collect(),
        };
        let mut garbled = 0;
        for (line, number) in lines.iter().zip(1..) {
            let place = format!("line {number}");
            match str::from_utf8(line) {
                Ok(line) => reader.add_line(line, &place),
                Err(_) => {
                    garbled += 1;
                    reader.skip(&place, "it is not valid UTF-8");
                }
            }
        }
        // That is no damage but another encoding, and skipping would lose the better part of the chat.
        if garbled > 1 && garbled * 2 > lines.iter().filter(|line| !line.is_ascii()).count() {
            return Err(invalid("the text is not valid UTF-8; save the file as UTF-8"));
        }
        let Reader { chat, has_header, report, .. } = reader;
        if chat.lines.is_empty() && (!has_header || chat.skipped > 0) {
            return Err(invalid(refusal(bytes, &file)));
        }
        Ok(Self { warnings: report.finish(), ..chat })
    }
}

struct Reader<'a> {
    chat: Chat,
    has_header: bool,
    zone: &'a TimeZone,
    report: Report,
}

impl Reader<'_> {
    fn add_line(&mut self, line: &str, place: &str) {
        if text::is_blank(line) {
            return;
        }
        // A power cut leaves NUL bytes, and the next save may go on right behind them.
        let line = line.trim_matches(|c| c == '\0' || text::is_space(c));
        match Json::parse(line.trim_end_matches(',')) {
            Ok(json) => self.add(json.value(), place),
            Err(_) if line.is_empty() => self.skip(place, "it holds only NUL bytes"),
            // To the parser, every line is the first.
            Err(error) => self.skip(place, &error.to_string().replace("line 1 column", "column")),
        }
    }

    fn add(&mut self, json: Value, place: &str) {
        if let Some(line) = Line::read(json, place, self.zone, &self.report) {
            self.chat.lines.push(line);
        } else if !self.has_header && Header::is_one(json) {
            (self.chat.header, self.has_header) = (Header::read(json, self.zone, &self.report), true);
        } else {
            self.skip(place, "it is not a message");
        }
    }

    fn skip(&mut self, place: &str, cause: &str) {
        self.chat.skipped += 1;
        self.report.warn("skipped-line", place, &format!("skipped, because {cause}"));
    }
}

/// A line ends at LF, CR LF or CR.
fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|byte| *byte == b'\n').flat_map(|line| line.trim_ascii_end().split(|byte| *byte == b'\r'))
}

fn refusal(bytes: &[u8], file: &str) -> String {
    if text::is_blank(file) {
        return "the file is empty".to_owned();
    }
    if text::is_blank(file.trim_matches('\0')) {
        return "the file holds only NUL bytes, as after a power cut; SillyTavern's backups folder may have a copy"
            .into();
    }
    match sniff(bytes) {
        Ok(FileKind::Chat) | Err(_) => {
            "the file has no messages that can be read; each must be one line of valid JSON".to_owned()
        }
        Ok(other) => format!("this looks like {}, not a chat; send a SillyTavern .jsonl file", other.description()),
    }
}
