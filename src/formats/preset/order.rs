//! The prompt order, which alone decides what is sent. The views, the compiler and templates all get it from here.

use std::collections::{HashMap, HashSet};

use crate::formats::{Fields, Json, Object, Report, Value};

/// The `character_id` of the group that SillyTavern uses. Its 100000 is a leftover.
const DEFAULT_GROUP: u32 = 100_001;

/// SillyTavern's built-in prompts, in its stock order. They need no definition in a preset.
const STOCK: [&str; 12] = [
    "main",
    "worldInfoBefore",
    "personaDescription",
    "charDescription",
    "charPersonality",
    "scenario",
    "enhanceDefinitions",
    "nsfw",
    "worldInfoAfter",
    "dialogueExamples",
    "chatHistory",
    "jailbreak",
];

/// Markers that are sent last when an order does not mention them, and not at all when it lists them as off.
pub(super) const IMPLIED: [&str; 7] = [
    "worldInfoBefore",
    "worldInfoAfter",
    "charDescription",
    "charPersonality",
    "scenario",
    "personaDescription",
    "chatHistory",
];

/// SillyTavern's own markers are markers whether or not a preset defines them as such.
pub fn is_stock_marker(identifier: &str) -> bool {
    identifier == "dialogueExamples" || IMPLIED.contains(&identifier)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrderItem {
    pub identifier: String,
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    /// Its index in `prompt_order`, unless it is the stock order.
    pub group: Option<usize>,
    /// Without repeats. An item may name a prompt that the preset does not define.
    pub items: Vec<OrderItem>,
}

/// The order in force: the group whose `character_id` is `group`, else group 100001, else the stock order. Of two
/// groups with one id the first counts, and an empty one counts as missing.
pub fn order_in(preset: &Object, group: Option<&str>) -> Order {
    read(preset, group, &Report::default())
}

pub(super) fn read(preset: &Object, group: Option<&str>, report: &Report) -> Order {
    let groups = groups(preset);
    let named = |id: &str| {
        let index = position(&groups, id)?;
        let mut seen = HashSet::new();
        let items = groups[index].get("order")?.items().enumerate().filter_map(|(place, item)| {
            let item = Fields::new(item, format!("prompt_order[{index}].order[{place}]"), report);
            let identifier = item.get("identifier").text()?;
            if !seen.insert(identifier.clone()) {
                item.get("identifier").warn("duplicate-order-item", "the prompt is listed twice; the first counts");
                return None;
            }
            Some(OrderItem { identifier, enabled: item.get("enabled").flag().unwrap_or_default() })
        });
        Some(Order { group: Some(index), items: items.collect() }).filter(|order| !order.items.is_empty())
    };
    group.and_then(named).or_else(|| named(&DEFAULT_GROUP.to_string())).unwrap_or_else(|| {
        report.warn("stock-order", "prompt_order", "there is no order numbered 100001, so the stock order applies");
        let item =
            |identifier: &str| OrderItem { identifier: identifier.into(), enabled: identifier != "enhanceDefinitions" };
        Order { group: None, items: STOCK.map(item).into() }
    })
}

/// Writes `items` as group 100001, where `defined` are the prompts that the preset had before.
///
/// A list of prompts cannot show two things, which are therefore carried over so that saving it changes no request:
/// built-in prompts that are listed without a definition, and markers that are defined without being listed.
pub(super) fn write(preset: &mut Object, items: &[OrderItem], defined: &HashSet<&str>) {
    let old = order_in(preset, None).items;
    let was_listed: HashSet<_> = old.iter().map(|item| item.identifier.as_str()).collect();
    let stays_implied = |identifier: &str| {
        IMPLIED.contains(&identifier) && defined.contains(identifier) && !was_listed.contains(identifier)
    };
    let mut seen = HashSet::new();
    let listed = items.iter().filter(|item| item.enabled || !stays_implied(&item.identifier));
    let mut items: Vec<_> = listed.filter(|item| seen.insert(item.identifier.as_str())).collect();
    for (index, item) in old.iter().enumerate() {
        let identifier = item.identifier.as_str();
        if STOCK.contains(&identifier) && !defined.contains(identifier) && seen.insert(identifier) {
            let before = old[..index].iter().rfind(|before| seen.contains(before.identifier.as_str()));
            let place = before.and_then(|before| items.iter().position(|item| item.identifier == before.identifier));
            items.insert(place.map_or(0, |place| place + 1), item);
        }
    }
    write_exactly(preset, items.into_iter());
}

/// Each item keeps the unknown members that it had, and so does the group.
pub(super) fn write_exactly<'a>(preset: &mut Object, items: impl Iterator<Item = &'a OrderItem>) {
    let groups = groups(preset);
    let index = position(&groups, &DEFAULT_GROUP.to_string());
    let old = index.map_or(Value::EMPTY_OBJECT, |index| groups[index]);
    let old_items = old.get("order").and_then(Value::as_array).unwrap_or_default();
    let old_items: HashMap<_, _> =
        old_items.into_iter().rev().filter_map(|item| Some((item.get("identifier")?.as_text()?, item))).collect();
    let items = items.map(|item| {
        let mut object = Object::open(old_items.get(item.identifier.as_str()).copied().unwrap_or(Value::EMPTY_OBJECT));
        object.set("identifier", &item.identifier);
        object.set("enabled", item.enabled);
        object
    });
    let mut group = Object::open(old);
    if index.is_none() {
        group.set("character_id", DEFAULT_GROUP);
    }
    group.set("order", items.collect::<Json>());
    let mut written: Vec<Json> = groups.into_iter().map(Json::from).collect();
    match index {
        Some(index) => written[index] = group.into(),
        None => written.push(group.into()),
    }
    preset.set("prompt_order", Json::from_iter(written));
}

pub(super) fn is_built_in(identifier: &str) -> bool {
    STOCK.contains(&identifier)
}

/// One group alone stands for a list of one.
pub fn groups<'a>(preset: &'a Object) -> Vec<Value<'a>> {
    match preset.get("prompt_order") {
        Some(group) if group.get("order").is_some() => vec![group],
        groups => groups.and_then(Value::as_array).unwrap_or_default(),
    }
}

/// An id may be a number or a string.
fn position(groups: &[Value], id: &str) -> Option<usize> {
    let is_id = |given: Value| {
        given.as_text().map_or_else(|| given.as_f64().is_some_and(|number| id.parse() == Ok(number)), |text| text == id)
    };
    groups.iter().position(|group| group.get("character_id").is_some_and(is_id))
}
