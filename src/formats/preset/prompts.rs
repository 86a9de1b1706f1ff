//! A preset's prompt definitions: reading them in order, editing them and exporting them.

use std::collections::{HashMap, HashSet};

use tavernd::api::{self, PresetPrompt, PresetPromptEdit, PromptRole};

use super::order::{self, Order, OrderItem};
use crate::formats::lenient::ROLES;
use crate::formats::{Fields, Json, Object, Report, Result, Value, invalid};
use crate::text;

/// The members that a view shows as fields in both of its forms.
pub const TYPED: [&str; 9] = [
    "identifier",
    "name",
    "role",
    "content",
    "enabled",
    "marker",
    "system_prompt",
    "injection_position",
    "injection_depth",
];

/// Every definition with its JSON: those in `order` first, then the rest. Of two with one identifier, the first is meant.
pub fn read<'a>(preset: &'a Object, order: &Order, report: &Report) -> Vec<(PresetPrompt, Value<'a>)> {
    let mut places: HashMap<_, _> =
        order.items.iter().enumerate().map(|(place, item)| (item.identifier.as_str(), (place, item.enabled))).collect();
    let mut seen = HashSet::new();
    let definitions = preset.get("prompts").into_iter().flat_map(Value::items).enumerate();
    let prompts = definitions.filter(|(_, raw)| raw.is_object()).map(|(index, raw)| {
        let fields = Fields::new(raw, format!("prompts[{index}]"), report);
        let prompt = definition(&fields, index);
        if !seen.insert(prompt.identifier.clone()) {
            fields
                .get("identifier")
                .warn("duplicate-identifier", "an earlier prompt has this identifier, so this one is off");
        }
        let (place, enabled) = places.remove(prompt.identifier.as_str()).unwrap_or((usize::MAX, false));
        (place, PresetPrompt { enabled, ..prompt }, raw)
    });
    let mut prompts: Vec<_> = prompts.collect();
    let unknown = places.keys().filter(|identifier| !order::is_built_in(identifier)).count();
    if unknown > 0 {
        report.warn("unknown-identifier", "prompt_order", &format!("{unknown} of the order's items name no prompt"));
    }
    prompts.sort_by_key(|(place, ..)| *place);
    prompts.into_iter().map(|(_, prompt, raw)| (prompt, raw)).collect()
}

fn definition(prompt: &Fields, index: usize) -> PresetPrompt {
    let flag = |key| prompt.get(key).flag().unwrap_or_default();
    let identifier = identifier(prompt.get("identifier").text().unwrap_or_default(), index);
    let role = prompt.get("role");
    let role = role_named(&role.value().and_then(|_| role.text()).unwrap_or_default()).unwrap_or_else(|| {
        role.warn("unknown-role", "the role is not system, user or assistant, so the user speaks the prompt");
        PromptRole::User
    });
    PresetPrompt {
        name: prompt.get("name").text().unwrap_or_else(|| identifier.clone()),
        identifier,
        role: role.into(),
        content: prompt.get("content").text().unwrap_or_default(),
        marker: flag("marker"),
        system_prompt: flag("system_prompt"),
        injection_position: prompt.get("injection_position").number(),
        injection_depth: prompt.get("injection_depth").number(),
        injection_order: prompt.get("injection_order").number(),
        injection_trigger: prompt.get("injection_trigger").words(),
        forbid_overrides: flag("forbid_overrides"),
        ..PresetPrompt::default()
    }
}

pub(super) fn identifier(given: String, index: usize) -> String {
    if text::is_blank(&given) { format!("prompt-{}", index + 1) } else { given }
}

fn role_named(word: &str) -> Option<PromptRole> {
    match text::trim(word).to_ascii_lowercase().as_str() {
        "system" | "" => Some(PromptRole::System),
        "user" => Some(PromptRole::User),
        "assistant" | "model" => Some(PromptRole::Assistant),
        _ => None,
    }
}

pub(super) fn role_word(role: PromptRole) -> &'static str {
    ROLES.iter().find(|(_, known)| *known == role).map_or("system", |(word, _)| word)
}

/// Puts the prompts in their order with every field spelled out, and writes that order.
pub fn complete(preset: &mut Object) {
    let (prompts, definitions): (Vec<_>, Vec<_>) = read(preset, &order::order_in(preset, None), &Report::default())
        .into_iter()
        .map(|(prompt, raw)| {
            let mut object = Object::open(raw);
            object.set("identifier", &prompt.identifier);
            let texts = [("name", &*prompt.name), ("role", role_word(prompt.role())), ("content", &prompt.content)];
            texts.into_iter().for_each(|(key, text)| object.normalize(key, text));
            let flags =
                [("enabled", prompt.enabled), ("marker", prompt.marker), ("system_prompt", prompt.system_prompt)];
            flags.into_iter().for_each(|(key, flag)| object.normalize(key, flag));
            for (key, number) in injection(prompt.injection_position, prompt.injection_depth, prompt.injection_order) {
                object.normalize(key, number);
            }
            (OrderItem { identifier: prompt.identifier, enabled: prompt.enabled }, Json::from(object))
        })
        .unzip();
    preset.set("prompts", Json::from_iter(definitions));
    order::write(preset, &prompts, &prompts.iter().map(|item| item.identifier.as_str()).collect());
}

/// Replaces the prompts and their order, and gives the identifier of each edit.
pub fn replace(preset: &mut Object, edits: &[PresetPromptEdit]) -> Result<Vec<String>> {
    let old = read(preset, &order::order_in(preset, None), &Report::default());
    let defined: Vec<_> = old.iter().map(|(prompt, _)| prompt.identifier.clone()).collect();
    let stored: HashMap<_, _> =
        old.iter().rev().map(|(prompt, raw)| (prompt.identifier.as_str(), (prompt.enabled, *raw))).collect();
    let (mut items, mut definitions) = (Vec::new(), Vec::new());
    for (index, edit) in edits.iter().enumerate() {
        let identifier = identifier(edit.identifier.clone(), index);
        let (was_enabled, raw) = stored.get(identifier.as_str()).copied().unwrap_or((false, Value::EMPTY_OBJECT));
        let given = super::object(edit.st.as_ref(), "a prompt's st")?;
        let mut object = Object::open(given.as_ref().map_or(raw, Json::value));
        let enabled = edit.enabled.unwrap_or(was_enabled);
        object.set("identifier", &identifier);
        object.replace("enabled", enabled);
        apply(&mut object, edit);
        definitions.push(Json::from(object));
        items.push(OrderItem { identifier, enabled });
    }
    preset.set("prompts", Json::from_iter(definitions));
    order::write(preset, &items, &defined.iter().map(String::as_str).collect());
    Ok(items.into_iter().map(|item| item.identifier).collect())
}

fn apply(object: &mut Object, edit: &PresetPromptEdit) {
    let role = edit.role.as_deref().map(|word| role_word(role_named(word).unwrap_or(PromptRole::User)));
    let texts = [("name", edit.name.as_deref()), ("role", role), ("content", edit.content.as_deref())];
    let flags =
        [("marker", edit.marker), ("system_prompt", edit.system_prompt), ("forbid_overrides", edit.forbid_overrides)];
    let texts = texts.into_iter().filter_map(|(key, text)| Some((key, Json::from(text?))));
    let flags = flags.into_iter().filter_map(|(key, flag)| Some((key, Json::from(flag?))));
    let numbers = injection(edit.injection_position, edit.injection_depth, edit.injection_order);
    let triggers =
        edit.injection_trigger.iter().map(|api::TextList { items }| ("injection_trigger", Json::from(items)));
    texts.chain(flags).chain(numbers).chain(triggers).for_each(|(key, value)| object.set(key, value));
}

fn injection(
    position: Option<f64>,
    depth: Option<f64>,
    order: Option<f64>,
) -> impl Iterator<Item = (&'static str, Json)> {
    let numbers = [("injection_position", position), ("injection_depth", depth), ("injection_order", order)];
    numbers.into_iter().filter_map(|(key, number)| Some((key, Json::from(number?))))
}

/// Switches one prompt in the order, which gains it at the end if need be.
pub fn switch(preset: &mut Object, identifier: &str, enabled: bool) -> Result<()> {
    let mut order = order::order_in(preset, None);
    let is_defined =
        || read(preset, &order, &Report::default()).iter().any(|(prompt, _)| prompt.identifier == identifier);
    if !order::is_built_in(identifier) && !is_defined() {
        return Err(invalid(format!("the preset has no prompt with the identifier {identifier:.100}")));
    }
    match order.items.iter_mut().find(|item| item.identifier == identifier) {
        Some(item) => item.enabled = enabled,
        None => order.items.push(OrderItem { identifier: identifier.into(), enabled }),
    }
    order::write_exactly(preset, order.items.iter());
    Ok(())
}
