//! A chat's summary, which SillyTavern keeps on the message at which it was written. The newest one counts, and
//! one that is only a space says that it has been emptied.

use super::Line;
use crate::formats::{Json, Object, Value};
use crate::text;

const MEMORY: &str = "memory";

impl Line {
    pub fn summary(&self) -> Option<String> {
        self.shown.rest.as_ref()?.value().text_at(&["extra", MEMORY]).filter(|summary| !summary.is_empty())
    }

    fn edit_extra(&mut self, edit: impl FnOnce(&mut Object)) {
        let mut rest = Object::open(self.shown.rest.as_ref().map_or(Value::EMPTY_OBJECT, Json::value));
        rest.update("extra", edit);
        self.shown.rest = Some(rest.into());
    }
}

pub fn summary(lines: &[Line]) -> Option<String> {
    lines.iter().rev().find_map(Line::summary)
}

/// Makes `text` the newest summary. It goes on the last message but one, where a swipe cannot take it away.
pub fn set_summary(lines: &mut [Line], text: &str) {
    let newest = summary(lines);
    if text.is_empty() || newest.as_deref().map_or(text::is_blank(text), |newest| newest == text) {
        return;
    }
    let at = lines.len().saturating_sub(2);
    for (index, line) in lines.iter_mut().enumerate().skip(at) {
        line.edit_extra(|extra| if index == at { extra.set(MEMORY, text) } else { extra.remove(MEMORY) });
    }
}
