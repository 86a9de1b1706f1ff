//! A Chat Completion preset, ready for prompts: its orders resolved, and a value for whatever it leaves out.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use tavernd::api::{PresetPrompt, RegexScript};

use super::card_scripts::Carried;
use super::source::Sourced;
use super::{PostProcessing, Role, Sampler, Script, Source, SourceKind, Trigger};
use crate::formats::helper::Helper;
use crate::formats::preset::{OrderItem, Settings, order_in};
use crate::formats::{self, Document, Object, Value};

const DEFAULT_DEPTH: usize = 4;
/// How many of a preset's orders a session can name.
const MAX_ORDERS: usize = 256;
/// The `injection_order` of a prompt that names none, and of everything in the chat that is not a prompt.
pub(super) const DEFAULT_ORDER: i64 = 100;

/// The prompts that need no definition. The first six are sent even if the order never mentions them, in this order.
const BUILT_IN: [(&str, Slot); 12] = [
    ("worldInfoBefore", Slot::LoreBefore),
    ("worldInfoAfter", Slot::LoreAfter),
    ("charDescription", Slot::Description),
    ("charPersonality", Slot::Personality),
    ("scenario", Slot::Scenario),
    ("personaDescription", Slot::Persona),
    ("chatHistory", Slot::History),
    ("dialogueExamples", Slot::Examples),
    ("main", Slot::Main),
    ("jailbreak", Slot::PostHistory),
    ("nsfw", Slot::Text),
    ("enhanceDefinitions", Slot::Text),
];

pub struct Preset {
    pub(super) id: Option<String>,
    pub(super) context_size: Option<u32>,
    pub(super) wording: Wording,
    pub(super) names: Names,
    pub(super) continue_prefill: Option<bool>,
    /// What goes between a reply and its continuation. `None` only without a preset.
    pub(super) continue_postfix: Option<String>,
    pub(super) squashes: bool,
    pub(super) post_processing: PostProcessing,
    runs_scripts: bool,
    pub(super) scripts: Vec<Script>,
    pub(super) carried: Carried,
    sampler: Sampler,
    prompts: Vec<Prompt>,
    default_order: Order,
    /// By `character_id`.
    orders: HashMap<String, Order>,
}

/// The preset's texts that are not prompts.
pub(super) struct Wording {
    pub lore_format: Sourced,
    pub scenario_format: Sourced,
    pub personality_format: Sourced,
    pub opener: Sourced,
    pub group_opener: Sourced,
    pub group_nudge: Sourced,
    pub send_if_empty: Sourced,
    pub example_heading: Sourced,
    pub continue_nudge: Sourced,
    pub impersonation: Sourced,
    pub prefill: Sourced,
}

/// How chat messages name their speaker.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Names {
    Unnamed,
    /// In the content of a group's replies, and nowhere else.
    OfMembers,
    InField,
    InContent,
}

pub struct Prompt {
    pub identifier: String,
    pub name: String,
    pub role: Role,
    pub marker: bool,
    pub(super) slot: Slot,
    pub(super) content: Sourced,
    /// Where it goes, if not into its place in the order.
    pub(super) in_chat: Option<InChat>,
    /// SillyTavern resolves a custom prompt that claims to be built in, but sends it only inside the chat.
    pub(super) claims_built_in: bool,
    pub(super) forbids_overrides: bool,
    triggers: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct InChat {
    pub depth: usize,
    pub order: i64,
}

/// What fills a prompt.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    Text,
    /// Its text, unless the card has a system prompt.
    Main,
    /// Its text, unless the card has post-history instructions.
    PostHistory,
    LoreBefore,
    LoreAfter,
    Description,
    Personality,
    Scenario,
    Persona,
    Examples,
    History,
}

/// One of the preset's orders, as indexes of its prompts.
pub(super) struct Order {
    enabled: Vec<usize>,
    /// How many of those come before `main`, which keeps a place for the note and the summary even while it is off.
    pub before_main: usize,
    /// The markers that are sent although the order never mentions them.
    unlisted: Vec<usize>,
    /// The identifiers that are switched on but not defined.
    pub dangling: Vec<String>,
}

impl Preset {
    /// `display_only` is asked about each script, for [`Script::new`].
    pub fn new(
        id: &str,
        revision: &str,
        preset: &formats::Preset,
        display_only: impl Fn(&RegexScript) -> bool,
    ) -> Self {
        let mut settings = preset.settings();
        // A field that a preset leaves out has the value that it has in a fresh SillyTavern.
        settings.temperature.get_or_insert(1.0);
        settings.top_p.get_or_insert(1.0);
        settings.frequency_penalty.get_or_insert(0.0);
        settings.presence_penalty.get_or_insert(0.0);
        settings.new_chat_prompt.get_or_insert_with(|| "[The story starts here.]".into());
        settings.new_group_chat_prompt.get_or_insert_with(|| "[The story starts here, with {{group}}.]".into());
        settings.continue_postfix.get_or_insert_with(|| " ".into());

        let root = Object::open(preset.json().value());
        let mut compiled =
            Self::build(Some((id, revision)), settings, definitions(preset), &order_in(&root, None).items);
        for group in root.get("prompt_order").into_iter().flat_map(Value::items).take(MAX_ORDERS) {
            let Some(id) = group.get("character_id") else { continue };
            let id = id.as_text().map_or_else(|| id.raw().to_owned(), String::from);
            let order = Order::new(&compiled.prompts, &order_in(&root, Some(&id)).items);
            compiled.orders.insert(id, order);
        }
        compiled.scripts = Script::all(&preset.scripts(), display_only);
        // A preset's own Tavern Helper scripts are not run.
        let helper = Helper { scripts: Vec::new(), ..root.get("extensions").map(Helper::of).unwrap_or_default() };
        compiled.carried = Carried::new(helper, compiled.prompts.iter().map(|prompt| &prompt.content.text));
        compiled
    }

    /// What a session without a preset follows: the stock order, with no text or sampler of its own.
    pub(super) fn stock() -> &'static Self {
        static STOCK: LazyLock<Preset> = LazyLock::new(|| {
            let settings = Settings { temperature: None, ..formats::Preset::blank("").settings() };
            Preset::build(None, settings, Vec::new(), &order_in(&Object::default(), None).items)
        });
        &STOCK
    }

    /// `resource` is the preset's id and revision, and each definition comes with its index in the file.
    fn build(
        resource: Option<(&str, &str)>,
        settings: Settings,
        definitions: Vec<(Option<usize>, PresetPrompt)>,
        order: &[OrderItem],
    ) -> Self {
        let source = |field: &str, text: &str| match resource {
            Some((id, revision)) => Source::new(SourceKind::Preset, field, text).of(id, revision),
            None => Source::new(SourceKind::Server, field, text),
        };
        let mut prompts: Vec<_> = (definitions.into_iter())
            .map(|(index, prompt)| {
                let field = index.map_or_else(|| "prompts".into(), |index| format!("prompts/{index}/content"));
                Prompt::new(source(&field, &prompt.content), prompt)
            })
            .collect();
        for (identifier, _) in BUILT_IN {
            if !prompts.iter().any(|prompt| prompt.identifier == identifier) {
                let stock =
                    PresetPrompt { identifier: identifier.into(), name: identifier.into(), ..Default::default() };
                prompts.push(Prompt::new(source("prompt_order", ""), stock));
            }
        }

        let worded = |field: &str, text: Option<String>, default: &str| {
            let text = text.unwrap_or_else(|| default.into());
            Sourced { source: Arc::new(source(field, &text)), text }
        };
        let wording = Wording {
            lore_format: worded("wi_format", settings.wi_format, ""),
            scenario_format: worded("scenario_format", settings.scenario_format, ""),
            personality_format: worded("personality_format", settings.personality_format, ""),
            opener: worded("new_chat_prompt", settings.new_chat_prompt, ""),
            group_opener: worded("new_group_chat_prompt", settings.new_group_chat_prompt, ""),
            group_nudge: worded(
                "group_nudge_prompt",
                settings.group_nudge_prompt,
                "[It is {{char}}'s turn. Speak for nobody else.]",
            ),
            send_if_empty: worded("send_if_empty", settings.send_if_empty, ""),
            example_heading: worded(
                "new_example_chat_prompt",
                settings.new_example_chat_prompt,
                "[A sample of dialogue, not part of the story.]",
            ),
            continue_nudge: worded(
                "continue_nudge_prompt",
                settings.continue_nudge_prompt,
                "[Go on from where your last message stops, and repeat none of it.]",
            ),
            impersonation: worded(
                "impersonation_prompt",
                settings.impersonation_prompt,
                "[Write the next message as {{user}}, in their voice. Do not write for {{char}}.]",
            ),
            prefill: worded("assistant_prefill", Some(settings.assistant_prefill), ""),
        };
        Self {
            id: resource.map(|(id, _)| id.into()),
            context_size: settings.max_context,
            wording,
            names: match settings.names_behavior {
                0 => Names::OfMembers,
                1 => Names::InField,
                2 => Names::InContent,
                _ => Names::Unnamed,
            },
            continue_prefill: settings.continue_prefill,
            continue_postfix: settings.continue_postfix,
            squashes: settings.squash_system_messages,
            post_processing: PostProcessing::named(&settings.post_processing),
            runs_scripts: settings.run_scripts,
            scripts: Vec::new(),
            carried: Carried::default(),
            sampler: Sampler {
                temperature: settings.temperature,
                top_p: settings.top_p,
                frequency_penalty: settings.frequency_penalty,
                presence_penalty: settings.presence_penalty,
                top_k: settings.top_k,
                top_a: settings.top_a,
                min_p: settings.min_p,
                repetition_penalty: settings.repetition_penalty,
                max_tokens: settings.max_tokens,
                seed: settings.seed.filter(|&seed| seed >= 0),
                n: settings.n.filter(|&n| n > 1),
                reasoning_effort: settings.reasoning_effort,
                stop: settings.stop,
            },
            default_order: Order::new(&prompts, order),
            orders: HashMap::new(),
            prompts,
        }
    }

    pub(super) fn sampler(&self) -> &Sampler {
        &self.sampler
    }

    /// Whether the preset's and the card's regex scripts may change what is stored and sent.
    pub fn runs_scripts(&self) -> bool {
        self.runs_scripts
    }

    pub fn script_count(&self) -> usize {
        self.scripts.len()
    }

    /// The prompts that the group's order lists as enabled.
    pub fn order(&self, group: Option<&str>) -> impl Iterator<Item = &Prompt> + use<'_> {
        self.order_of(group).enabled.iter().map(|&index| &self.prompts[index])
    }

    /// The markers that follow those of [`Self::order`].
    pub(super) fn unlisted(&self, group: Option<&str>) -> impl Iterator<Item = &Prompt> + use<'_> {
        self.order_of(group).unlisted.iter().map(|&index| &self.prompts[index])
    }

    pub(super) fn order_of(&self, group: Option<&str>) -> &Order {
        group.and_then(|group| self.orders.get(group)).unwrap_or(&self.default_order)
    }
}

/// The preset's prompts, each with its index in the file.
fn definitions(preset: &formats::Preset) -> Vec<(Option<usize>, PresetPrompt)> {
    let mut indexes = HashMap::new();
    for (index, prompt) in preset.json().value().get("prompts").into_iter().flat_map(Value::items).enumerate() {
        if let Some(identifier) = prompt.get("identifier").and_then(Value::as_text) {
            indexes.entry(identifier).or_insert(index);
        }
    }
    preset.prompts(None).into_iter().map(|prompt| (indexes.get(prompt.identifier.as_str()).copied(), prompt)).collect()
}

impl Prompt {
    fn new(source: Source, prompt: PresetPrompt) -> Self {
        let built_in = BUILT_IN.iter().find(|(identifier, _)| *identifier == prompt.identifier);
        let slot = built_in.map_or(Slot::Text, |&(_, slot)| slot);
        let role = prompt.role().into();
        let source = Source { identifier: Some(prompt.identifier.clone()), role: Some(role), ..source };
        Self {
            role,
            marker: prompt.marker || !slot.has_own_text(),
            slot,
            content: Sourced { text: prompt.content, source: Arc::new(source) },
            in_chat: (prompt.injection_position == Some(1.0)).then(|| InChat {
                depth: prompt.injection_depth.map_or(DEFAULT_DEPTH, |depth| depth as usize),
                order: prompt.injection_order.map_or(DEFAULT_ORDER, |order| order as i64),
            }),
            claims_built_in: prompt.system_prompt && built_in.is_none(),
            forbids_overrides: prompt.forbid_overrides,
            triggers: prompt.injection_trigger,
            identifier: prompt.identifier,
            name: prompt.name,
        }
    }

    pub fn runs_on(&self, trigger: Trigger) -> bool {
        trigger.is_among(&self.triggers)
    }
}

impl Slot {
    pub fn has_own_text(self) -> bool {
        matches!(self, Self::Text | Self::Main | Self::PostHistory)
    }
}

impl Order {
    fn new(prompts: &[Prompt], items: &[OrderItem]) -> Self {
        // In reverse, so that the first of two definitions is the one that stays.
        let indexes: HashMap<_, _> =
            prompts.iter().enumerate().rev().map(|(i, p)| (p.identifier.as_str(), i)).collect();
        let mut order = Self { enabled: Vec::new(), before_main: 0, unlisted: Vec::new(), dangling: Vec::new() };
        for item in items {
            if item.identifier == "main" {
                order.before_main = order.enabled.len();
            }
            match indexes.get(item.identifier.as_str()) {
                _ if !item.enabled => {}
                Some(&index) => order.enabled.push(index),
                None => order.dangling.push(item.identifier.clone()),
            }
        }
        // SillyTavern would send no chat at all without `chatHistory`, which no author of a preset means.
        let always_sent = BUILT_IN.iter().filter(|(_, slot)| !slot.has_own_text() && *slot != Slot::Examples);
        let unlisted = always_sent.filter(|(identifier, _)| !items.iter().any(|item| item.identifier == *identifier));
        order.unlisted = unlisted.map(|(identifier, _)| indexes[identifier]).collect();
        order
    }
}
