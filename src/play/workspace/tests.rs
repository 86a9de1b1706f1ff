//! A crash between two steps of a change, which no request can bring about at will.

use std::fs;

use tavernd::api::MissingCharacter;
use tempfile::TempDir;

use super::{Effect, Workspace};
use crate::error::Code;
use crate::library::tombstones;
use crate::store::{Intent, IntentFile, Store};
use crate::text;

/// Starts up after a crash in a change of both files from `old` to `new`, which found them as given: first without
/// their disk, and then with it. Returns what they hold then, and whether the change's effect was applied.
fn after_crash(found: [&str; 2]) -> ([String; 2], bool) {
    let data = TempDir::new().unwrap();
    let store = Store::open(data.path()).unwrap();
    let id = Workspace::open(store.clone()).lock_or_create().unwrap().id;
    let names = ["first", "second"];
    let path = |name| data.path().join("workspace").join(name);

    let file = |name: &str| IntentFile {
        path: name.to_owned(),
        expected_revision: Some(text::sha256("old")),
        content: "new".to_owned(),
    };
    let effects = serde_json::to_string(&[Effect::ForgetMissingCharacter { character_id: "odo".to_owned() }]).unwrap();
    let intent = Intent { files: names.map(file).into(), effects };
    let missing = MissingCharacter { id: "odo".to_owned(), ..Default::default() };
    store.write(|db| tombstones::put(db, &missing).and_then(|()| db.insert_intent(&id, &intent))).unwrap();

    let refusal = Workspace::open(store.clone()).lock().err().map(|error| error.code);
    assert_eq!(refusal, Some(Code::PlayWorkspaceUnbound));

    names.into_iter().zip(found).for_each(|(name, content)| fs::write(path(name), content).unwrap());
    Workspace::open(store.clone());
    assert!(store.read(|db| db.intent(&id)).unwrap().is_none());
    (names.map(|name| fs::read_to_string(path(name)).unwrap()), store.read(tombstones::list).unwrap().is_empty())
}

#[test]
fn start_up_completes_a_change_from_any_step() {
    for found in [["old", "old"], ["new", "old"], ["new", "new"]] {
        assert_eq!(after_crash(found), (["new", "new"].map(String::from), true), "{found:?}");
    }
}

#[test]
fn what_another_program_wrote_since_is_never_overwritten() {
    assert_eq!(after_crash(["old", "theirs"]), (["old", "theirs"].map(String::from), false));
    assert_eq!(after_crash(["new", "theirs"]), (["new", "theirs"].map(String::from), true));
}
