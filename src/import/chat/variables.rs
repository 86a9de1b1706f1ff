//! The variables of a chat file: the header's, and those that a card's scripts keep with each swipe.

use crate::error::Result;
use crate::formats::Json;
use crate::formats::chat::{Header, Swipe};
use crate::prompt::Variables;
use crate::script::{self, State};
use crate::session::{Session, state};
use crate::store::Db;

pub fn of_header(header: &Header) -> Variables {
    let value = |(name, text): (&String, &String)| {
        let typed = header.typed.contains(name).then(|| serde_json::from_str::<serde_json::Value>(text).ok()).flatten();
        // Macros must go on seeing the text that the file has.
        let typed = typed.filter(|value| {
            serde_json::to_string(value).is_ok_and(|json| json == *text) && script::check_size([value]).is_ok()
        });
        (name.clone(), typed.unwrap_or_else(|| text.as_str().into()))
    };
    header.variables.iter().map(value).collect()
}

/// `None` if the swipe has none, or they are past the limits. The line keeps them for an export either way.
pub fn of_swipe(swipe: &Swipe) -> Option<State> {
    State::imported(serde_json::from_str(swipe.variables.as_ref()?.as_str()).ok()?)
}

/// Those that it came with stay, unless they are out of date.
pub fn give(swipe: &mut Swipe, state: &State) {
    if !state.variables.is_empty() && of_swipe(swipe).is_none_or(|own| own.variables != state.variables) {
        let variables = state.variables.clone().into_iter().chain(state.derived());
        swipe.variables = Some(Json::from(&variables.collect::<serde_json::Value>()));
    }
}

/// Gives each of the session's messages the variables that it left. They come with their seqs, in order.
pub fn give_all<'a>(db: &Db, session: &Session, messages: impl Iterator<Item = (i64, &'a mut Swipe)>) -> Result<()> {
    let mut messages = messages.peekable();
    let (mut open, mut current) = (None, State::default());
    // A state is that of the last message before it.
    let mut pass = |seq: i64, current: &State| {
        while let Some((_, next)) = messages.next_if(|(at, _)| *at < seq) {
            open.replace(next).into_iter().for_each(|done| give(done, current));
        }
    };
    state::each(db, session, 0..=i64::MAX, |seq, state| {
        pass(seq, &current);
        current = state.script;
    })?;
    pass(i64::MAX, &current);
    open.into_iter().for_each(|last| give(last, &current));
    Ok(())
}
