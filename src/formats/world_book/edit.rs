//! Edits to a book. Only what changes is written, so the rest of each entry keeps its spelling.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet, VecDeque};

use tavernd::api::lore_advanced_edit::ScanDepthChange as EntryScanDepth;
use tavernd::api::world_book_entry_edit::{CaseSensitiveChange, MatchWholeWordsChange};
use tavernd::api::world_book_settings_edit::{RecursiveScanningChange, ScanDepthChange, TokenBudgetChange};
use tavernd::api::{self, LorePosition, LoreUid, WorldBookEntry, WorldBookEntryEdit, lore_uid};

use super::layout::{Layout, Slot};
use super::read::Reader;
use super::{MAX_ENTRIES, WorldBook, write};
use crate::formats::{Error, Json, Object, Report, Result, Value, invalid, label};

impl WorldBook {
    pub fn edit(&mut self, edit: &api::WorldBookEdit) -> Result<()> {
        let report = Report::default();
        let layout = self.layout(&report);
        let entries = edit.entries.as_ref().map(|entries| edited_entries(&layout, &entries.items)).transpose()?;
        self.json = layout.edited(self.json.value(), |body| {
            if let Some(name) = edit.name.as_deref().and_then(label) {
                body.set("name", &name);
            }
            if let Some(description) = &edit.description {
                body.set("description", description);
            }
            if let Some(settings) = &edit.settings {
                write_settings(body, settings);
            }
            if let Some(entries) = entries {
                layout.set_entries(body, entries.into_iter());
            }
        });
        Ok(())
    }
}

fn write_settings(body: &mut Object, edit: &api::WorldBookSettingsEdit) {
    match edit.scan_depth_change {
        Some(ScanDepthChange::ScanDepth(depth)) => body.set("scan_depth", depth),
        Some(ScanDepthChange::ClearScanDepth(true)) => body.remove("scan_depth"),
        _ => {}
    }
    match edit.token_budget_change {
        Some(TokenBudgetChange::TokenBudget(budget)) => body.set("token_budget", budget),
        Some(TokenBudgetChange::ClearTokenBudget(true)) => body.remove("token_budget"),
        _ => {}
    }
    match edit.recursive_scanning_change {
        Some(RecursiveScanningChange::RecursiveScanning(on)) => body.set("recursive_scanning", on),
        Some(RecursiveScanningChange::ClearRecursiveScanning(true)) => body.remove("recursive_scanning"),
        _ => {}
    }
}

/// The new list of entries, each with its key.
fn edited_entries(layout: &Layout, edits: &[WorldBookEntryEdit]) -> Result<Vec<(Cow<'static, str>, Json)>> {
    if edits.len() > MAX_ENTRIES {
        return Err(Error::TooManyEntries);
    }
    // Entries that share a uid are matched in their order.
    let mut stored: HashMap<Option<LoreUid>, VecDeque<_>> = HashMap::new();
    for slot in layout.slots() {
        let reader = Reader::new(layout, &slot);
        let (dialect, entry) = (reader.dialect, reader.read());
        stored.entry(entry.uid.clone()).or_default().push_back((slot, dialect, entry));
    }
    let taken: HashSet<_> = stored.keys().chain(edits.iter().map(|edit| &edit.uid)).flatten().cloned().collect();
    let mut fresh = (1..)
        .map(|n| LoreUid { value: Some(lore_uid::Value::Text(format!("entry-{n}"))) })
        .filter(|uid| !taken.contains(uid));
    let matches: Vec<_> = edits.iter().map(|edit| stored.get_mut(&edit.uid)?.pop_front()).collect();
    let is_reordered = !matches.iter().flatten().is_sorted_by_key(|(slot, ..)| slot.index);

    let blank = blank(layout);
    let entries = (0..).zip(edits).zip(matches).map(|((index, edit), stored)| match stored {
        Some((slot, dialect, before)) => {
            // JavaScript sorts integer keys, so this is the only order that SillyTavern can show.
            let display_index = if is_reordered { index } else { before.display_index };
            let after = applied(WorldBookEntry { display_index, ..before.clone() }, edit)?;
            Ok((slot.key.into_owned().into(), write::changed(slot.raw, dialect, &before, &after)))
        }
        None => {
            let uid = edit.uid.clone().filter(|uid| uid.value.is_some()).or_else(|| fresh.next());
            let key = match uid.as_ref().and_then(|uid| uid.value.as_ref()) {
                Some(lore_uid::Value::Number(number)) => number.to_string(),
                Some(lore_uid::Value::Text(text)) => text.clone(),
                None => index.to_string(),
            };
            let entry = applied(WorldBookEntry { uid, display_index: index, ..blank.clone() }, edit)?;
            Ok((key.into(), write::complete(Value::EMPTY_OBJECT, layout.dialect, &entry)))
        }
    });
    entries.collect()
}

/// What a new entry begins as.
pub(super) fn blank(layout: &Layout) -> WorldBookEntry {
    let slot = Slot { key: "".into(), index: 0, raw: Value::EMPTY_OBJECT };
    WorldBookEntry {
        enabled: true,
        selective: false,
        position: LorePosition::AfterCharacterDefinition.into(),
        ..Reader::new(layout, &slot).read()
    }
}

pub(super) fn applied(entry: WorldBookEntry, edit: &WorldBookEntryEdit) -> Result<WorldBookEntry> {
    if edit.probability.is_some_and(|probability| !(0.0..=100.0).contains(&probability)) {
        return Err(invalid("an entry's probability must be between 0 and 100"));
    }
    let advanced = edit.advanced.clone().unwrap_or_default();
    let list = |edit: &Option<api::TextList>, old| edit.as_ref().map_or(old, |list| list.items.clone());
    Ok(WorldBookEntry {
        keys: list(&edit.keys, entry.keys),
        secondary_keys: list(&edit.secondary_keys, entry.secondary_keys),
        comment: edit.comment.clone().unwrap_or(entry.comment),
        content: edit.content.clone().unwrap_or(entry.content),
        enabled: edit.enabled.unwrap_or(entry.enabled),
        constant: edit.constant.unwrap_or(entry.constant),
        selective: edit.selective.unwrap_or(entry.selective),
        insertion_order: edit.insertion_order.unwrap_or(entry.insertion_order),
        position: edit.position.unwrap_or(entry.position),
        selective_logic: edit.selective_logic.unwrap_or(entry.selective_logic),
        probability: edit.probability.unwrap_or(entry.probability),
        use_probability: edit.use_probability.unwrap_or(entry.use_probability),
        case_sensitive: match edit.case_sensitive_change {
            Some(CaseSensitiveChange::CaseSensitive(on)) => Some(on),
            Some(CaseSensitiveChange::ClearCaseSensitive(true)) => None,
            _ => entry.case_sensitive,
        },
        match_whole_words: match edit.match_whole_words_change {
            Some(MatchWholeWordsChange::MatchWholeWords(on)) => Some(on),
            Some(MatchWholeWordsChange::ClearMatchWholeWords(true)) => None,
            _ => entry.match_whole_words,
        },
        scan_depth: match advanced.scan_depth_change {
            Some(EntryScanDepth::ScanDepth(depth)) => Some(depth),
            Some(EntryScanDepth::ClearScanDepth(true)) => None,
            _ => entry.scan_depth,
        },
        depth: advanced.depth.unwrap_or(entry.depth),
        role: advanced.role.unwrap_or(entry.role),
        outlet_name: advanced.outlet_name.unwrap_or(entry.outlet_name),
        ignore_budget: advanced.ignore_budget.unwrap_or(entry.ignore_budget),
        triggers: list(&advanced.triggers, entry.triggers),
        group: advanced.group.or(entry.group),
        recursion: advanced.recursion.or(entry.recursion),
        effects: advanced.effects.or(entry.effects),
        match_sources: advanced.match_sources.or(entry.match_sources),
        ..entry
    })
}
