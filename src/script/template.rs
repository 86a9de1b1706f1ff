//! EJS, compiled to a JavaScript function.
//!
//! A template's plain text never enters the sandbox: its code outputs the number of each piece. That is quicker, and it
//! tells which part of the template each part of the result came from.

use std::fmt::Write;
use std::ops::Range;

use serde::Deserialize;

use super::seal;

const BLANKS: [char; 2] = [' ', '\t'];

pub struct Template {
    pub source: String,
    /// An async function of the names in scope and of the list that takes the [`Output`].
    pub code: String,
    /// The plain text. An empty piece marks the place of a tag that prints.
    pieces: Vec<Range<usize>>,
    /// Where in the source each line of the code is from.
    lines: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Output {
    Piece(usize),
    Printed(String),
}

/// A stretch of a result.
pub enum Chunk<'a> {
    /// Of the source.
    Copied(Range<usize>),
    /// With about where in the source.
    Printed(usize, &'a str),
}

impl Template {
    /// The error is the offset of a tag that is never closed.
    pub fn compile(source: &str) -> Result<Self, usize> {
        let first_tag = source.find("<%").unwrap_or(0);
        let code = "(async function ($$names, $$list) { with ($$names) { const $$out = $$list;".to_owned();
        let mut template = Self { source: source.to_owned(), code, pieces: Vec::new(), lines: vec![first_tag] };
        let mut at = 0;
        while let Some(start) = source[at..].find("<%").map(|found| at + found) {
            let kind = source[start + 2..].chars().next().filter(|kind| "%=-_#".contains(*kind));
            let inside = start + 2 + usize::from(kind.is_some());
            if kind == Some('%') {
                template.text(at..start + 2);
                at = inside;
                continue;
            }
            let before =
                if kind == Some('_') { source[at..start].trim_end_matches(BLANKS) } else { &source[at..start] };
            template.text(at..at + before.len());
            let (body, after) = source[inside..].split_once("%>").ok_or(start)?;
            let (body, after) = match (body.strip_suffix('_'), body.strip_suffix('-')) {
                (Some(body), _) => (body, without_break(after.trim_start_matches(BLANKS))),
                (_, Some(body)) => (body, without_break(after)),
                _ => (body, after),
            };
            match kind {
                Some('#') => {}
                Some('=' | '-') => template.expression(inside, body),
                _ => template.statement(inside, ";", body, ""),
            }
            at = source.len() - after.len();
        }
        let last_tag = template.at_line(usize::MAX);
        template.text(at..source.len());
        template.code.push_str("\n} })");
        template.lines.push(last_tag);
        Ok(template)
    }

    fn text(&mut self, mut range: Range<usize>) {
        // `%%>` stands for `%>`.
        while let Some(found) = self.source[range.clone()].find("%%>") {
            self.piece(range.start..range.start + found);
            range.start += found + 1;
        }
        if !range.is_empty() {
            self.piece(range);
        }
    }

    /// It has a line of its own, since a loop that is interrupted is reported at the last call before it.
    fn piece(&mut self, range: Range<usize>) {
        _ = write!(self.code, ";\n$$out.push({});", self.pieces.len());
        self.lines.push(range.end);
        self.pieces.push(range);
    }

    fn expression(&mut self, at: usize, body: &str) {
        self.piece(at..at);
        let body = body.trim_end();
        self.statement(at, "$$out.print(", body.strip_suffix(';').unwrap_or(body), ");");
    }

    /// The code has lines of its own, since it may end in a comment.
    fn statement(&mut self, at: usize, before: &str, body: &str, after: &str) {
        self.code.extend(["\n", before]);
        seal::push_code(body, &mut self.code);
        self.code.extend(["\n", after]);
        let breaks = body.match_indices('\n').map(|(found, _)| at + found + 1);
        self.lines.extend([at].into_iter().chain(breaks).chain([at + body.len()]));
    }

    /// The text of each piece, for a template whose result is put together in the sandbox.
    pub fn texts(&self) -> Vec<&str> {
        self.pieces.iter().map(|piece| &self.source[piece.clone()]).collect()
    }

    /// Where in the source the code is once it has output this piece, or none yet.
    pub fn after(&self, piece: Option<usize>) -> usize {
        piece.and_then(|piece| self.pieces.get(piece)).map_or(self.lines[0], |piece| piece.end)
    }

    /// Where in the source a line of the code is from. Lines count from 1.
    pub fn at_line(&self, line: usize) -> usize {
        self.lines[line.clamp(1, self.lines.len()) - 1]
    }

    pub fn chunks<'a>(&'a self, output: &'a [Output]) -> impl Iterator<Item = Chunk<'a>> {
        let mut last = None;
        output.iter().filter_map(move |output| match output {
            Output::Piece(piece) => self.pieces.get(*last.insert(*piece)).cloned().map(Chunk::Copied),
            Output::Printed(text) => Some(Chunk::Printed(self.after(last), text)),
        })
    }
}

fn without_break(text: &str) -> &str {
    text.strip_prefix("\r\n").or_else(|| text.strip_prefix(['\r', '\n'])).unwrap_or(text)
}

/// A message of the chat as later prompts have it, if it has a whole tag.
pub fn without_tags(text: &str) -> Option<String> {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, tag)) = rest.split_once("<%")
        && let Some((_, after)) = tag.split_once("%>")
    {
        kept.push_str(before);
        rest = after;
    }
    (rest.len() < text.len()).then(|| kept + rest)
}
