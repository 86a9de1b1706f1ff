//! Chat files. SillyTavern's have a header, then one message to a line; other programs' are turned into such lines.
//!
//! A damaged line costs only itself. What is not read stays in `rest`, so that writing gives it back.

mod date;
mod foreign;
mod header;
mod kobold;
mod line;
mod lore;
mod summary;
#[cfg(test)]
mod tests;

use jiff::tz::TimeZone;
use tavernd::api::{FileDiagnostic, MessageRole};

pub use self::foreign::ChatFile;
pub(super) use self::foreign::{Program, of_scenario};
pub use self::header::{Header, LoreTimer, variables};
pub use self::line::{Line, Swipe};
pub use self::summary::{set_summary, summary};
use super::{Error, FileKind, Json, Report, Result, Value, invalid, sniff};
use crate::text;

/// The `format` of tavernd's own file for a whole chat.
pub const WHOLE_FORMAT: &str = "tavernd-chat";
/// Without one of these, a JSON object is no other program's chat.
pub(super) const FOREIGN_MEMBERS: [&str; 7] =
    ["messages", "internal", "data_visible", "histories", "savedsettings", "gamestarted", "type"];
/// A line of ten bytes takes hundreds once it is read, so the size of a file alone bounds neither time nor memory.
const MAX_LINES: usize = 250_000;
const MAX_SWIPES: usize = 500_000;
/// Each swipe keeps a copy of its line's other members.
const MAX_COPIED_BYTES: usize = 256 << 20;
const MAX_CHATS: usize = 1000;

#[derive(Debug, Default)]
pub struct Chat {
    pub header: Header,
    pub lines: Vec<Line>,
    /// How many lines could not be read.
    pub skipped: u32,
    pub warnings: Vec<FileDiagnostic>,
}

impl Chat {
    /// `zone` is where the dates without an offset were written. A file of several chats must be [`split`] first.
    pub fn read(bytes: &[u8], zone: &TimeZone) -> Result<Self> {
        let mut reader =
            Reader { chat: Self::default(), has_header: false, swipes: 0, copied: 0, zone, report: Report::default() };
        let whole = match Json::decode(bytes) {
            Err(error @ Error::TooLarge(_)) => return Err(error),
            whole => whole.ok(),
        };
        match whole.as_ref().map(|whole| (whole.value(), Program::of(whole.value()))) {
            Some((file, Some(program))) => reader.add_foreign(file, program)?,
            // Some converters write the lines as one array.
            Some((array, _)) if array.is_array() => {
                reader.add_lines(|| array.items().map(|item| item.raw().as_bytes()))?
            }
            _ => {
                // Each line is checked on its own bytes: models write U+FFFD, so in decoded text it is no sign of damage.
                let (file, encoding, _) = encoding_rs::UTF_8.decode(bytes);
                reader.add_lines(|| lines(if encoding == encoding_rs::UTF_8 { bytes } else { file.as_bytes() }))?;
            }
        }
        let Reader { chat, has_header, report, .. } = reader;
        if chat.lines.is_empty() && (!has_header || chat.skipped > 0) {
            return Err(invalid(refusal(bytes)));
        }
        Ok(Self { warnings: report.finish(), ..chat })
    }

    /// The name under which the user wrote last, or else the header's.
    pub fn player(&self) -> Option<&str> {
        let written = self.lines.iter().rfind(|line| line.role == MessageRole::User && !line.literal);
        written.and_then(|line| line.speaker.as_deref()).or(self.header.player.as_deref())
    }

    /// Takes out the character's first message, if the chat opens with one.
    pub fn take_greeting(&mut self) -> Option<Line> {
        let opens_with_one = self.lines.first().is_some_and(|line| line.role == MessageRole::Assistant && !line.hidden);
        opens_with_one.then(|| self.lines.remove(0))
    }
}

/// The chats of a file that holds several; none for any other file.
pub fn split(bytes: &[u8]) -> Result<Vec<ChatFile>> {
    let Ok(file) = Json::decode(bytes) else { return Ok(Vec::new()) };
    let Some(program) = Program::of(file.value()) else { return Ok(Vec::new()) };
    let chats: Vec<_> = program.chats(file.value()).take(MAX_CHATS + 1).collect();
    match chats.len() {
        ..=1 => Ok(Vec::new()),
        2..=MAX_CHATS => Ok(chats.into_iter().map(foreign::Transcript::into_file).collect()),
        _ => Err(Error::TooLarge(format!("a file may hold at most {MAX_CHATS} chats"))),
    }
}

struct Reader<'a> {
    chat: Chat,
    has_header: bool,
    swipes: usize,
    copied: usize,
    zone: &'a TimeZone,
    report: Report,
}

impl Reader<'_> {
    fn add_foreign(&mut self, file: Value, program: Program) -> Result<()> {
        let mut chats = program.chats(file);
        let chat = chats.next().ok_or_else(|| invalid("the file holds no chat with messages in it"))?;
        if chats.next().is_some() {
            return Err(invalid("the file holds several chats; send it to /library/import, which takes them all"));
        }
        let lines: Vec<_> = chat.lines().take(MAX_LINES + 1).collect();
        check_lines(lines.len())?;
        lines.iter().enumerate().try_for_each(|(number, line)| self.add(line.value(), &format!("message {number}")))
    }

    fn add_lines<'l, L: Iterator<Item = &'l [u8]>>(&mut self, lines: impl Fn() -> L) -> Result<()> {
        let filled = || lines().zip(1u64..).filter(|(line, _)| !line.is_empty());
        check_lines(filled().take(MAX_LINES + 1).count())?;
        let (mut garbled, mut beyond_ascii) = (0, 0);
        for (line, number) in filled() {
            let place = format!("line {number}");
            beyond_ascii += usize::from(!line.is_ascii());
            match str::from_utf8(line) {
                Ok(line) => self.add_line(line, &place)?,
                Err(_) => {
                    garbled += 1;
                    self.skip(&place, "it is not valid UTF-8");
                }
            }
        }
        // That is no damage but another encoding, and skipping would lose the better part of the chat.
        if garbled > 1 && garbled * 2 > beyond_ascii {
            return Err(invalid("the text is not valid UTF-8; save the file as UTF-8"));
        }
        Ok(())
    }

    fn add_line(&mut self, line: &str, place: &str) -> Result<()> {
        if text::is_blank(line) {
            return Ok(());
        }
        // A power cut leaves NUL bytes, and the next save may go on right behind them.
        let line = line.trim_matches(|c| c == '\0' || text::is_space(c));
        match Json::parse(line.trim_end_matches(',')) {
            Ok(json) => self.add(json.value(), place)?,
            Err(error @ Error::TooLarge(_)) => return Err(error),
            Err(_) if line.is_empty() => self.skip(place, "it holds only NUL bytes"),
            // To the parser, every line is the first.
            Err(error) => self.skip(place, &error.to_string().replace("line 1 column", "column")),
        }
        Ok(())
    }

    fn add(&mut self, json: Value, place: &str) -> Result<()> {
        let (swipes, copied) = Line::cost(json);
        (self.swipes, self.copied) = (self.swipes + swipes, self.copied.saturating_add(copied));
        if self.swipes > MAX_SWIPES || self.copied > MAX_COPIED_BYTES {
            let mib = MAX_COPIED_BYTES >> 20;
            return Err(Error::TooLarge(format!(
                "a chat may have at most {MAX_SWIPES} swipes, with {mib} MiB of data beside their texts"
            )));
        }
        if let Some(line) = Line::read(json, place, self.zone, &self.report) {
            self.chat.lines.push(line);
        } else if !self.has_header && Header::is_one(json) {
            (self.chat.header, self.has_header) = (Header::read(json, self.zone, &self.report), true);
        } else {
            self.skip(place, "it is not a message");
        }
        Ok(())
    }

    fn skip(&mut self, place: &str, cause: &str) {
        self.chat.skipped += 1;
        self.report.warn("skipped-line", place, &format!("skipped, because {cause}"));
    }
}

fn check_lines(count: usize) -> Result<()> {
    if count > MAX_LINES { Err(Error::TooLarge(format!("a chat may have at most {MAX_LINES} lines"))) } else { Ok(()) }
}

/// A line ends at LF, CR LF or CR.
fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|byte| *byte == b'\n').flat_map(|line| line.trim_ascii_end().split(|byte| *byte == b'\r'))
}

fn refusal(bytes: &[u8]) -> String {
    let file = &*encoding_rs::UTF_8.decode(bytes).0;
    if text::is_blank(file) {
        return "the file is empty".to_owned();
    }
    if text::is_blank(file.trim_matches('\0')) {
        return "the file holds only NUL bytes, as after a power cut; SillyTavern's backups folder may have a copy"
            .into();
    }
    match sniff(bytes, "") {
        Ok(FileKind::Chat) => "the file has no messages that can be read; each must be one line of valid JSON".into(),
        Err(error) => format!("the file has no messages that can be read: {error}"),
        Ok(other) => format!(
            "this looks like {}, not a chat; send a SillyTavern .jsonl file, or another program's export of a chat",
            other.description()
        ),
    }
}
