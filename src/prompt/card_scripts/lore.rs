//! The decorators that are settled before the lore is scanned: `@@if` and `@@preprocessing`.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::variables;
use crate::prompt::draft::Traced;
use crate::prompt::stored::Run;
use crate::prompt::{Book, Entry};

/// Entries go by [`Entry::address`].
#[derive(Default)]
pub struct Prepared {
    /// Those whose condition does not hold.
    pub dropped: HashSet<usize>,
    /// What those that were rendered came to.
    pub texts: HashMap<usize, String>,
}

impl Run<'_> {
    pub(in crate::prompt) fn prepare_lore(&mut self) -> Prepared {
        let mut prepared = Prepared::default();
        if !self.macros.has_scripts {
            return prepared;
        }
        for book in self.macros.chat.setup.all_books() {
            for entry in book.decorated() {
                if !self.condition_holds(book, entry) {
                    prepared.dropped.insert(entry.address());
                } else if entry.is_preprocessed {
                    prepared.texts.extend(self.render_early(book, entry, entry.text()).map(|it| (entry.address(), it)));
                }
            }
        }
        self.end_pass();
        prepared
    }

    /// True of an entry without `@@if`, and false of one whose condition cannot be worked out.
    pub(super) fn condition_holds(&mut self, book: &Book, entry: &Entry) -> bool {
        let Some(condition) = &entry.condition else { return true };
        self.render_early(book, entry, &format!("<%- !!({condition}\n) %>")).as_deref() == Some("true")
    }

    /// `None` leaves the text to the scan, so then its macros have had no effect yet.
    fn render_early(&mut self, book: &Book, entry: &Entry, text: &str) -> Option<String> {
        if !crate::script::has_tags(text) {
            return None;
        }
        let before = self.macros.variables.mark();
        let text = self.macros.expand(text);
        if self.macros.variables.mark() != before {
            self.end_pass();
        }
        let text = variables::expanded(&mut self.macros, || Cow::Borrowed(&*self.card.state), &text);
        let rendered = self.render(&Traced::new(text, [book.source(entry)]), None);
        if rendered.is_none() {
            self.macros.variables.roll_back(before);
        }
        rendered.map(|rendered| rendered.text)
    }
}
