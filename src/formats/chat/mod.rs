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
        let (file, encoding, has_bad_bytes) = encoding_rs::UTF_8.decode(bytes);
        let mut reader = Reader { chat: Self::default(), has_header: false, zone, report: Report::default() };
        // Some converters write the lines as one array.
        let array = text::trim(&file).starts_with('[').then(|| Json::parse(&file).ok()).flatten();
        let lines: Vec<&str> = match &array {
            Some(array) => array.value().items().map(Value::raw).collect(),
            None => file.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).collect(),
        };
        let is_garbled = |line: &str| has_bad_bytes && line.contains(char::REPLACEMENT_CHARACTER);
        let mut garbled = 0;
        for (line, number) in lines.iter().zip(1..).filter(|(line, _)| !text::is_blank(line)) {
            let place = format!("line {number}");
            // A power cut leaves NUL bytes, and the next save may go on right behind them.
            let line = line.trim_matches(|c| c == '\0' || text::is_space(c));
            match Json::parse(line.trim_end_matches(',')) {
                Ok(_) if is_garbled(line) => {
                    garbled += 1;
                    reader.skip(&place, &format!("it is not valid {}", encoding.name()));
                }
                Ok(json) => reader.add(json.value(), &place),
                Err(_) if line.is_empty() => reader.skip(&place, "it holds only NUL bytes"),
                // To the parser, every line is the first.
                Err(error) => reader.skip(&place, &error.to_string().replace("line 1 column", "column")),
            }
        }
        // That is no damage but another encoding, and skipping would lose the better part of the chat.
        if garbled > 1 && garbled * 2 > lines.iter().filter(|line| !line.is_ascii()).count() {
            return Err(invalid(format!("the text is not valid {}; save the file as UTF-8", encoding.name())));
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
