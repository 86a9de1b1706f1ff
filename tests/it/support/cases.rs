//! Case files under `tests/cases`, and running many of them so that one failure hides no other.
//!
//! `ONLY_CASE=lore-sticky cargo test` runs only the cases whose name holds that text.

use std::fs;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};

use futures_util::{FutureExt, StreamExt, stream};
use serde::de::DeserializeOwned;

/// Cases mostly wait for a process or a poll, so a few at once pay off even on two cores.
const AT_ONCE: usize = 4;

/// The path of a file or folder below `tests/cases`.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(relative)
}

pub fn bytes(relative: &str) -> Vec<u8> {
    fs::read(path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
}

pub fn json<T: DeserializeOwned>(relative: &str) -> T {
    serde_json::from_slice(&bytes(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
}

/// The names, without the extension, of the JSON files in a folder.
pub fn names(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(path(folder)).unwrap_or_else(|error| panic!("{folder}: {error}"));
    let files = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = files.filter_map(|file| Some(file.strip_suffix(".json")?.to_owned())).collect();
    names.sort();
    names
}

/// Checks every case, then fails with the name and the panic of each that failed.
pub async fn check_all(names: impl IntoIterator<Item = String>, check: impl AsyncFn(&str)) {
    let mut names: Vec<_> = names.into_iter().collect();
    assert!(!names.is_empty(), "there are no such cases");
    if let Ok(wanted) = std::env::var("ONLY_CASE") {
        names.retain(|name| name.contains(&wanted));
    }
    let verdicts = stream::iter(&names).map(async |name| {
        let panic = AssertUnwindSafe(check(name)).catch_unwind().await.err()?;
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Some(format!("FAIL {name}: {}", message.unwrap_or("panicked")))
    });
    let mut failures: Vec<_> = verdicts.buffer_unordered(AT_ONCE).filter_map(async |failure| failure).collect().await;
    failures.sort();
    assert!(failures.is_empty(), "{} of {} cases failed\n{}", failures.len(), names.len(), failures.join("\n"));
}

/// Makes a test of each subject, given by the prefixes of its cases' names. The last test takes every case that no
/// prefix claims, so a new file cannot be left out.
macro_rules! by_subject {
    ($names:expr, $check:expr, { $($test:ident: [$($prefix:literal),+],)+ _ => $rest:ident $(,)? }) => {
        $(
            #[tokio::test]
            async fn $test() {
                let names = $names.into_iter().filter(|name| [$($prefix),+].iter().any(|p| name.starts_with(p)));
                $crate::support::cases::check_all(names, $check).await;
            }
        )+

        #[tokio::test]
        async fn $rest() {
            let names = $names.into_iter().filter(|name| ![$($($prefix),+),+].iter().any(|p| name.starts_with(p)));
            $crate::support::cases::check_all(names, $check).await;
        }
    };
}
pub(crate) use by_subject;
