//! A preset's name and settings as an editor has them. Only what differs from the stored form is written.

use tavernd::api::{PresetDraft, PresetSettings};

use super::settings::MAX_STOPS;
use super::{EXTENSION, Preset, PresetNotes, UNNAMED};
use crate::formats::{Json, Object, Result, invalid, label};

impl Preset {
    /// Every marker in the stock order, between two empty prompts, and room for a reply of a few paragraphs.
    pub fn starter() -> Self {
        let prompts = [
            ("main", "Main Prompt"),
            ("worldInfoBefore", "World Info (before)"),
            ("personaDescription", "Persona Description"),
            ("charDescription", "Char Description"),
            ("charPersonality", "Char Personality"),
            ("scenario", "Scenario"),
            ("worldInfoAfter", "World Info (after)"),
            ("dialogueExamples", "Chat Examples"),
            ("chatHistory", "Chat History"),
            ("jailbreak", "Post-History Instructions"),
        ];
        let order = prompts.map(|(identifier, _)| serde_json::json!({ "identifier": identifier, "enabled": true }));
        let prompts = prompts.map(|(identifier, name)| {
            serde_json::json!({
                "identifier": identifier, "name": name, "role": "system", "content": "", "system_prompt": true,
                "marker": super::is_stock_marker(identifier),
            })
        });
        let json = serde_json::json!({
            "temperature": 1,
            "openai_max_tokens": 1024,
            "prompts": prompts,
            "prompt_order": [{ "character_id": 100_001, "order": order }],
        });
        Self { json: (&json).into(), notes: PresetNotes { name: UNNAMED.into(), created: true, ..Default::default() } }
    }

    pub fn settings_form(&self) -> PresetSettings {
        let settings = self.settings();
        PresetSettings {
            temperature: settings.temperature,
            top_p: settings.top_p,
            top_k: settings.top_k,
            top_a: settings.top_a,
            min_p: settings.min_p,
            frequency_penalty: settings.frequency_penalty,
            presence_penalty: settings.presence_penalty,
            repetition_penalty: settings.repetition_penalty,
            max_tokens: settings.max_tokens,
            max_context: settings.max_context,
            seed: settings.seed.map(|seed| seed as f64),
            reasoning_effort: settings.reasoning_effort,
            stop: settings.stop,
            lore_format: settings.wi_format,
            scenario_format: settings.scenario_format,
            personality_format: settings.personality_format,
            new_chat_prompt: settings.new_chat_prompt,
            new_group_chat_prompt: settings.new_group_chat_prompt,
            new_example_chat_prompt: settings.new_example_chat_prompt,
            group_nudge_prompt: settings.group_nudge_prompt,
            continue_nudge_prompt: settings.continue_nudge_prompt,
            impersonation_prompt: settings.impersonation_prompt,
            send_if_empty: settings.send_if_empty,
            continue_postfix: settings.continue_postfix,
            continue_prefill: settings.continue_prefill,
            assistant_prefill: settings.assistant_prefill,
            post_processing: settings.post_processing,
            names_behavior: settings.names_behavior.try_into().unwrap_or(-1),
            squash_system_messages: settings.squash_system_messages,
            skip_scripts: !settings.run_scripts,
        }
    }

    pub fn apply(&mut self, draft: &PresetDraft) -> Result<()> {
        if let Some(name) = &draft.name {
            self.notes.name = label(name).ok_or_else(|| invalid("a preset needs a name"))?;
            let mut root = self.root();
            root.replace("name", &self.notes.name);
            self.json = root.into();
        }
        if let Some(settings) = &draft.settings {
            self.set_settings(settings)?;
        }
        draft.prompts.as_ref().map_or(Ok(()), |prompts| self.arrange(&prompts.items))
    }

    fn set_settings(&mut self, new: &PresetSettings) -> Result<()> {
        let (old, mut root) = (self.settings_form(), self.root());
        check(&old, new)?;
        root.write_changes(members(&old), members(new));
        if old.max_tokens != new.max_tokens {
            // Its other spelling would show through, or go stale.
            root.remove("max_tokens");
        }
        if old.skip_scripts != new.skip_scripts {
            edit_extension(&mut root, |own| own.update("promptRegex", |it| it.set("enabled", !new.skip_scripts)));
        }
        self.json = root.into();
        Ok(())
    }
}

pub(super) fn edit_extension(preset: &mut Object, edit: impl FnOnce(&mut Object)) {
    preset.update("extensions", |extensions| extensions.update(EXTENSION, edit));
}

/// What a file came with is never the reason to refuse an edit of something else.
fn check(old: &PresetSettings, new: &PresetSettings) -> Result<()> {
    let PresetSettings { temperature, top_p, top_k, top_a, min_p, .. } = *new;
    let penalties = [new.frequency_penalty, new.presence_penalty, new.repetition_penalty];
    if [temperature, top_p, top_k, top_a, min_p].iter().chain(&penalties).flatten().any(|number| !number.is_finite()) {
        return Err(invalid("a sampler must be a finite number"));
    }
    if temperature != old.temperature && temperature.is_some_and(|temperature| temperature < 0.0) {
        return Err(invalid("the temperature cannot be negative"));
    }
    if new.seed.is_some_and(|seed| seed.fract() != 0.0) {
        return Err(invalid("the seed must be a whole number"));
    }
    if new.stop.len() > MAX_STOPS {
        return Err(invalid(format!("a preset may have at most {MAX_STOPS} stop strings")));
    }
    if new.max_tokens == Some(0) || new.max_context == Some(0) {
        return Err(invalid("the reply length and the context size must be above 0, or unset"));
    }
    let has_changed = (old.max_tokens, old.max_context) != (new.max_tokens, new.max_context);
    if has_changed && new.max_tokens.zip(new.max_context).is_some_and(|(reply, context)| reply >= context) {
        return Err(invalid("the reply length must be less than the context size, which has to hold the prompt too"));
    }
    Ok(())
}

/// Under SillyTavern's names.
fn members(settings: &PresetSettings) -> [(&'static str, Json); 29] {
    [
        ("temperature", settings.temperature.into()),
        ("top_p", settings.top_p.into()),
        ("top_k", settings.top_k.into()),
        ("top_a", settings.top_a.into()),
        ("min_p", settings.min_p.into()),
        ("frequency_penalty", settings.frequency_penalty.into()),
        ("presence_penalty", settings.presence_penalty.into()),
        ("repetition_penalty", settings.repetition_penalty.into()),
        ("openai_max_tokens", settings.max_tokens.into()),
        ("openai_max_context", settings.max_context.into()),
        ("seed", settings.seed.into()),
        ("reasoning_effort", settings.reasoning_effort.as_ref().into()),
        ("stop", (&settings.stop).into()),
        ("wi_format", settings.lore_format.as_ref().into()),
        ("scenario_format", settings.scenario_format.as_ref().into()),
        ("personality_format", settings.personality_format.as_ref().into()),
        ("new_chat_prompt", settings.new_chat_prompt.as_ref().into()),
        ("new_group_chat_prompt", settings.new_group_chat_prompt.as_ref().into()),
        ("new_example_chat_prompt", settings.new_example_chat_prompt.as_ref().into()),
        ("group_nudge_prompt", settings.group_nudge_prompt.as_ref().into()),
        ("continue_nudge_prompt", settings.continue_nudge_prompt.as_ref().into()),
        ("impersonation_prompt", settings.impersonation_prompt.as_ref().into()),
        ("send_if_empty", settings.send_if_empty.as_ref().into()),
        ("continue_postfix", settings.continue_postfix.as_ref().into()),
        ("continue_prefill", settings.continue_prefill.into()),
        ("assistant_prefill", (&settings.assistant_prefill).into()),
        ("custom_prompt_post_processing", (&settings.post_processing).into()),
        ("names_behavior", i64::from(settings.names_behavior).into()),
        ("squash_system_messages", settings.squash_system_messages.into()),
    ]
}
