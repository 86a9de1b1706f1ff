//! How names are ordered and matched.

use std::sync::LazyLock;

use icu_collator::options::{CollatorOptions, Strength};
use icu_collator::preferences::CollationNumericOrdering;
use icu_collator::{Collator, CollatorBorrowed, CollatorPreferences};
use icu_locale_core::locale;

use crate::text;

static COLLATOR: LazyLock<CollatorBorrowed<'static>> = LazyLock::new(|| {
    let mut preferences = CollatorPreferences::from(locale!("zh-CN"));
    preferences.numeric_ordering = Some(CollationNumericOrdering::True);
    let mut options = CollatorOptions::default();
    options.strength = Some(Strength::Primary);
    Collator::try_new(preferences, options).expect("the collation data is compiled in")
});

/// Sorts digits by value, then Han by pinyin, then Latin, ignoring case and accents.
/// Ties go by id. Each name is collated once, not once for every comparison.
pub fn sort<T>(items: &mut [T], name_and_id: fn(&T) -> (&String, &String)) {
    items.sort_by_cached_key(|item| {
        let (name, id) = name_and_id(item);
        let mut key = Vec::with_capacity(3 * name.len() + id.len());
        let Ok(()) = COLLATOR.write_sort_key_to(name, &mut key);
        // No collation key has a zero in it, so a name that is the start of another still comes first.
        key.push(0);
        key.extend(id.as_bytes());
        key
    });
}

/// The form in which two names count as the same.
pub fn fold(name: &str) -> String {
    text::trim(name).to_lowercase()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn sorting_by_key_agrees_with_comparing(mut items in prop::collection::vec(("[aAé0-2 _阿波张😀]{0,5}", "[a-c]{1,2}"), 0..20)) {
            sort(&mut items, |(name, id)| (name, id));
            prop_assert!(items.is_sorted_by(|a, b| COLLATOR.compare(&a.0, &b.0).then_with(|| a.1.cmp(&b.1)).is_le()));
        }
    }
}
