//! Which of a card's scripts will run here, and which need a browser.

use tavernd::api::{self, CardScript, CardScriptKind, FileDiagnostic};

use super::compatibility::sent_texts;
use crate::formats::helper::{Helper, ScriptKind};
use crate::formats::lenient::diagnostic;

/// Real cards have a dozen at most.
const MAX_LISTED: usize = 100;

/// Those that run, and a remark on each that does not. `path` is that of the card's extensions.
pub fn account(
    helper: &Helper,
    path: &str,
    data: &api::CharacterData,
    lore: &[api::WorldBookEntry],
) -> (Vec<CardScript>, Vec<FileDiagnostic>) {
    let (mut run, mut not_run, uses_mvu) = (Vec::new(), Vec::new(), helper.uses_mvu());
    let texts = sent_texts(data).chain(lore.iter().map(|entry| &entry.content));
    let count = texts.filter(|text| text.contains("<%")).count() as u32;
    if count > 0 {
        run.push(CardScript { kind: CardScriptKind::Templates.into(), name: String::new(), count });
    }
    for script in helper.scripts.iter().take(MAX_LISTED) {
        let name = format!("{:.100}", script.name);
        let why = match script.kind {
            ScriptKind::Mvu => Ok(CardScriptKind::Mvu),
            ScriptKind::Schema if uses_mvu => Ok(CardScriptKind::Schema),
            ScriptKind::Schema => Err("it is a schema for MVU, which the card does not import"),
            ScriptKind::Browser => Err("it needs SillyTavern's page in a browser, or fetches its code"),
        };
        match why {
            Ok(kind) => run.push(CardScript { kind: kind.into(), name, count: 1 }),
            Err(why) => {
                let message = format!("the Tavern Helper script \"{name}\" is kept, but not run: {why}");
                not_run.push(diagnostic("helper-scripts", &format!("{path}.{}", script.path), &message));
            }
        }
    }
    (run, not_run)
}
