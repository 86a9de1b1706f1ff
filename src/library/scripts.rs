//! Which regex scripts of a card or preset change only the display.
//!
//! In SillyTavern a script with neither `markdownOnly` nor `promptOnly` changes the stored message. The legacy panel
//! saves its display rules in just that form, so the library notes which scripts came from there. The note stays
//! outside the JSON, and knows a script by its pattern and replacement: renaming, moving or switching a script leaves
//! its meaning alone.

use std::collections::HashSet;

use tavernd::api::RegexScript;

use crate::store::Stored;
use crate::text;

impl<T> Stored<T> {
    pub fn is_display_only(&self, script: &RegexScript) -> bool {
        has_no_flag(script) && self.display_only.contains(&fingerprint(script))
    }
}

/// Makes the noted scripts say that they are for display.
pub(super) fn in_force(mut scripts: Vec<RegexScript>, display_only: &[String]) -> Vec<RegexScript> {
    let noted: HashSet<&String> = display_only.iter().collect();
    for script in scripts.iter_mut().filter(|script| has_no_flag(script)) {
        script.markdown_only = noted.contains(&fingerprint(script));
    }
    scripts
}

/// The note for `scripts` that a legacy client has saved. Those that already changed stored messages, in the list that
/// was in force `before`, go on doing so: the client only sent them back.
pub fn display_only(before: &[RegexScript], scripts: &[RegexScript]) -> Vec<String> {
    let kept: HashSet<String> = before.iter().filter(|script| has_no_flag(script)).map(fingerprint).collect();
    scripts.iter().filter(|script| has_no_flag(script)).map(fingerprint).filter(|print| !kept.contains(print)).collect()
}

fn has_no_flag(script: &RegexScript) -> bool {
    !script.markdown_only && !script.prompt_only
}

fn fingerprint(script: &RegexScript) -> String {
    text::sha256(format!("{}\0{}", script.find_regex, script.replace_string))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(pattern: &str) -> RegexScript {
        RegexScript { find_regex: pattern.into(), ..RegexScript::default() }
    }

    /// Which of `scripts` are for display, once a legacy client has saved them over `before`.
    fn saved(before: &[RegexScript], scripts: Vec<RegexScript>) -> Vec<RegexScript> {
        let note = display_only(before, &scripts);
        in_force(scripts, &note)
    }

    fn for_display(scripts: &[RegexScript]) -> Vec<bool> {
        scripts.iter().map(|script| script.markdown_only).collect()
    }

    #[test]
    fn a_new_script_without_flags_is_for_display_and_stays_so() {
        let scripts = vec![script("new"), RegexScript { prompt_only: true, ..script("prompt") }];
        let once = saved(&[], scripts.clone());
        assert_eq!(for_display(&once), [true, false]);
        assert_eq!(for_display(&saved(&once, scripts)), [true, false]);
    }

    #[test]
    fn an_imported_script_keeps_its_meaning_until_its_rule_changes() {
        let renamed = RegexScript { script_name: "Renamed".into(), disabled: true, ..script("a") };
        let rewritten = RegexScript { replace_string: "other".into(), ..script("b") };
        assert_eq!(for_display(&saved(&[script("a"), script("b")], vec![rewritten, renamed])), [true, false]);
    }
}
