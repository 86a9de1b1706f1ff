//! A preset's prompts as an editor lists them: definition, switch and template binding in one, in the order of the
//! request. A file keeps the three apart, and may leave built-in prompts out of the first two.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use tavernd::api::{PresetPrompt, PromptForm, PromptRole};

use super::form::edit_extension;
use super::order::{self, IMPLIED, OrderItem, is_stock_marker};
use super::{BINDINGS, MAX_PROMPTS, OPTED_OUT, Preset, object, prompts};
use crate::formats::{Fields, Json, Object, Report, Result, Value, invalid};
use crate::text;

type ByIdentifier<'a> = HashMap<&'a str, &'a PromptForm>;

impl Preset {
    /// Without locks, which a file does not hold.
    pub fn prompt_forms(&self) -> Vec<PromptForm> {
        let mut defined = IndexMap::new();
        for prompt in self.prompts(None) {
            defined.entry(prompt.identifier.clone()).or_insert(prompt);
        }
        let listed = self.order(None).into_iter().map(|item| (item.identifier, item.enabled));
        let listed =
            listed.filter(|(identifier, _)| defined.contains_key(identifier) || order::is_built_in(identifier));
        let implied = IMPLIED.map(|identifier| (identifier.to_owned(), true));
        let idle = defined.keys().map(String::as_str).chain(["dialogueExamples"]).map(|it| (it.to_owned(), false));
        let mut switches = IndexMap::new();
        for (identifier, enabled) in listed.chain(implied).chain(idle) {
            switches.entry(identifier).or_insert(enabled);
        }

        let extension = self.extension().unwrap_or_default();
        let bindings: HashMap<_, _> = extension.get(BINDINGS).into_iter().flat_map(Value::members).collect();
        let opted_out: HashSet<_> = opted_out(&extension).collect();
        let forms = switches.into_iter().map(|(identifier, enabled)| PromptForm {
            enabled,
            binding: bindings.get(identifier.as_str()).map(|binding| (*binding).into()),
            opted_out: opted_out.contains(&identifier),
            ..form(defined.swap_remove(&identifier).unwrap_or_else(|| undefined(&identifier)))
        });
        forms.collect()
    }

    /// Makes [`Self::prompt_forms`] give `new`. What it does not show, such as a repeated definition, is kept.
    pub(super) fn arrange(&mut self, new: &[PromptForm]) -> Result<()> {
        let (forms, wanted) = (self.prompt_forms(), checked(new)?);
        let old: ByIdentifier = forms.iter().map(|prompt| (prompt.identifier.as_str(), prompt)).collect();
        let mut root = self.root();
        root.set("prompts", definitions(self.json.value(), &old, &wanted, new));
        order::write_exactly(&mut root, order_items(self.order(None), &old, new).iter());
        for prompt in new {
            write_binding(&mut root, &prompt.identifier, old.get(prompt.identifier.as_str()).copied(), prompt)?;
        }
        for gone in forms.iter().filter(|prompt| !wanted.contains_key(prompt.identifier.as_str())) {
            write_binding(&mut root, &gone.identifier, Some(gone), &PromptForm::default())?;
        }
        self.json = root.into();
        Ok(())
    }
}

fn undefined(identifier: &str) -> PresetPrompt {
    PresetPrompt {
        identifier: identifier.into(),
        name: identifier.into(),
        role: PromptRole::System.into(),
        system_prompt: true,
        ..PresetPrompt::default()
    }
}

fn form(prompt: PresetPrompt) -> PromptForm {
    PromptForm {
        marker: prompt.marker || is_stock_marker(&prompt.identifier),
        identifier: prompt.identifier,
        name: prompt.name,
        role: prompt.role,
        content: prompt.content,
        built_in: prompt.system_prompt,
        in_chat: prompt.injection_position == Some(1.0),
        depth: prompt.injection_depth.map_or(4, |depth| depth as u32),
        order: prompt.injection_order.map_or(100, |order| order as i32),
        triggers: prompt.injection_trigger,
        forbid_overrides: prompt.forbid_overrides,
        ..PromptForm::default()
    }
}

fn members(prompt: &PromptForm) -> [(&'static str, Json); 10] {
    [
        ("name", (&prompt.name).into()),
        ("role", prompts::role_word(prompt.role()).into()),
        ("content", (&prompt.content).into()),
        ("marker", prompt.marker.into()),
        ("system_prompt", prompt.built_in.into()),
        ("injection_position", u32::from(prompt.in_chat).into()),
        ("injection_depth", prompt.depth.into()),
        ("injection_order", i64::from(prompt.order).into()),
        ("injection_trigger", (&prompt.triggers).into()),
        ("forbid_overrides", prompt.forbid_overrides.into()),
    ]
}

fn checked(prompts: &[PromptForm]) -> Result<ByIdentifier<'_>> {
    if prompts.len() > MAX_PROMPTS {
        return Err(invalid(format!("a preset may have at most {MAX_PROMPTS} prompts")));
    }
    let mut found = HashMap::new();
    for (index, prompt) in prompts.iter().enumerate() {
        if text::is_blank(&prompt.identifier) || found.insert(prompt.identifier.as_str(), prompt).is_some() {
            return Err(invalid(format!("prompts[{index}] needs an identifier that no other prompt has")));
        }
    }
    Ok(found)
}

/// The file's definitions in their places, then the new ones. A built-in prompt gets one only once it is changed.
fn definitions(preset: Value, old: &ByIdentifier, wanted: &ByIdentifier, new: &[PromptForm]) -> Json {
    let (mut written, mut defined, report) = (Vec::<Json>::new(), HashSet::new(), Report::default());
    let stored = preset.get("prompts").into_iter().flat_map(Value::items).enumerate();
    for (index, raw) in stored.filter(|(_, raw)| raw.is_object()) {
        let given = Fields::new(raw, "", &report).get("identifier").text();
        let identifier = prompts::identifier(given.unwrap_or_default(), index);
        let Some((before, after)) = old.get(identifier.as_str()).zip(wanted.get(identifier.as_str())) else { continue };
        let mut definition = Object::open(raw);
        // One that is known only by its place would become another when one above it goes.
        definition.set("identifier", &identifier);
        if defined.insert(identifier) {
            definition.write_changes(members(before), members(after));
            if before.enabled != after.enabled {
                definition.replace("enabled", after.enabled);
            }
        }
        written.push(definition.into());
    }
    for prompt in new.iter().filter(|prompt| !defined.contains(&prompt.identifier)) {
        if old.get(prompt.identifier.as_str()).is_none_or(|before| members(before) != members(prompt)) {
            let all = [("identifier", Json::from(&prompt.identifier))].into_iter().chain(members(prompt));
            written.push(all.map(|(key, value)| (key.into(), value)).collect::<Object>().into());
        }
    }
    written.into_iter().collect()
}

fn order_items(before: Vec<OrderItem>, old: &ByIdentifier, new: &[PromptForm]) -> Vec<OrderItem> {
    let was_listed: HashSet<_> = before.iter().map(|item| item.identifier.as_str()).collect();
    // SillyTavern shows only listed prompts, so those that are still idle at the end stay out of the order.
    let stays_idle = |prompt: &&PromptForm| {
        let identifier = prompt.identifier.as_str();
        !prompt.enabled && !was_listed.contains(identifier) && old.get(identifier).is_some_and(|old| !old.enabled)
    };
    let listed = &new[..new.len() - new.iter().rev().take_while(stays_idle).count()];
    let items = listed.iter().map(|it| OrderItem { identifier: it.identifier.clone(), enabled: it.enabled });
    let named: HashSet<_> = old.keys().copied().chain(new.iter().map(|it| it.identifier.as_str())).collect();
    items.chain(before.iter().filter(|item| !named.contains(item.identifier.as_str())).cloned()).collect()
}

fn write_binding(preset: &mut Object, identifier: &str, old: Option<&PromptForm>, new: &PromptForm) -> Result<()> {
    if old.and_then(|old| old.binding.as_ref()) != new.binding.as_ref() {
        let binding = object(new.binding.as_ref(), "a prompt's binding")?;
        edit_extension(preset, |extension| {
            extension.update(BINDINGS, |bindings| match binding {
                Some(binding) => bindings.set(identifier, binding),
                None => bindings.remove(identifier),
            });
        });
    }
    if old.is_some_and(|old| old.opted_out) != new.opted_out {
        edit_extension(preset, |extension| {
            let others = opted_out(extension).filter(|marker| marker != identifier);
            let markers: Vec<_> = others.chain(new.opted_out.then(|| identifier.to_owned())).collect();
            extension.set(OPTED_OUT, &markers);
        });
    }
    Ok(())
}

fn opted_out(extension: &Object) -> impl Iterator<Item = String> {
    extension.get(OPTED_OUT).into_iter().flat_map(Value::items).filter_map(Value::as_text).map(String::from)
}
