//! A preset's sampler and layout settings. Its addresses, keys and headers are never used.

use tavernd::api::preset_sampling_edit::{MaxTokensChange, ReasoningEffortChange, TemperatureChange};
use tavernd::api::{self, ReasoningEffort};

use super::EXTENSION;
use crate::formats::{Fields, Json, Object, Report, Result, Value, invalid};

pub(super) const MAX_STOPS: usize = 16;
const MAX_ST_MEMBERS: usize = 256;
/// What a shared preset could use to send requests, and their key, elsewhere.
const CONNECTION: [&str; 4] = ["reverse_proxy", "proxy_password", "custom_url", "custom_include_headers"];
/// The members that a view shows under `st`. The first four are also fields of their own.
const SAMPLERS: [&str; 14] = [
    "temperature",
    "openai_max_tokens",
    "reasoning_effort",
    "stop",
    "frequency_penalty",
    "presence_penalty",
    "top_p",
    "top_k",
    "top_a",
    "min_p",
    "repetition_penalty",
    "openai_max_context",
    "seed",
    "n",
];
const EFFORTS: [(&str, ReasoningEffort); 4] = [
    ("low", ReasoningEffort::Low),
    ("medium", ReasoningEffort::Medium),
    ("high", ReasoningEffort::High),
    ("xhigh", ReasoningEffort::Xhigh),
];

/// What a preset says, with `None` where it is silent.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub frequency_penalty: Option<f64>,
    pub presence_penalty: Option<f64>,
    pub top_k: Option<f64>,
    pub top_a: Option<f64>,
    pub min_p: Option<f64>,
    pub repetition_penalty: Option<f64>,
    pub max_tokens: Option<u32>,
    pub max_context: Option<u32>,
    pub n: Option<u32>,
    /// Negative means none.
    pub seed: Option<i64>,
    /// As written, which may be `auto`.
    pub reasoning_effort: Option<String>,
    pub stop: Vec<String>,
    pub wi_format: Option<String>,
    pub scenario_format: Option<String>,
    pub personality_format: Option<String>,
    pub new_chat_prompt: Option<String>,
    pub new_example_chat_prompt: Option<String>,
    pub new_group_chat_prompt: Option<String>,
    pub group_nudge_prompt: Option<String>,
    pub continue_nudge_prompt: Option<String>,
    pub continue_prefill: Option<bool>,
    pub continue_postfix: Option<String>,
    pub send_if_empty: Option<String>,
    pub impersonation_prompt: Option<String>,
    pub assistant_prefill: String,
    pub post_processing: String,
    pub names_behavior: i64,
    pub squash_system_messages: bool,
    /// Whether regex scripts may change the prompt.
    pub run_scripts: bool,
}

impl Settings {
    pub(super) fn read(preset: Value, report: &Report) -> Self {
        let preset = Fields::new(preset, "", report);
        // Not `Member::warn`, which would quote a password.
        for key in CONNECTION.iter().filter(|key| preset.get(key).value().is_some_and(|value| value.raw() != r#""""#)) {
            report.warn("connection-setting", key, "the setting is kept, but never changes where requests go");
        }
        let number = |key| preset.get(key).number();
        let positive = |key| preset.get(key).count().filter(|count| *count > 0);
        let text = |key| Some(preset.get(key)).filter(|member| member.value().is_some())?.text();
        let scripts = preset.get("extensions").object().get(EXTENSION).object().get("promptRegex").object();
        Self {
            temperature: number("temperature"),
            top_p: number("top_p"),
            frequency_penalty: number("frequency_penalty"),
            presence_penalty: number("presence_penalty"),
            top_k: number("top_k"),
            top_a: number("top_a"),
            min_p: number("min_p"),
            repetition_penalty: number("repetition_penalty"),
            max_tokens: positive("openai_max_tokens").or_else(|| positive("max_tokens")),
            max_context: positive("openai_max_context"),
            n: positive("n"),
            seed: number("seed").map(|seed| seed as i64),
            reasoning_effort: text("reasoning_effort"),
            stop: preset.get("stop").value().map(stops).unwrap_or_default(),
            wi_format: text("wi_format"),
            scenario_format: text("scenario_format"),
            personality_format: text("personality_format"),
            new_chat_prompt: text("new_chat_prompt"),
            new_example_chat_prompt: text("new_example_chat_prompt"),
            new_group_chat_prompt: text("new_group_chat_prompt"),
            group_nudge_prompt: text("group_nudge_prompt"),
            continue_nudge_prompt: text("continue_nudge_prompt"),
            continue_prefill: preset.get("continue_prefill").flag(),
            continue_postfix: text("continue_postfix"),
            send_if_empty: text("send_if_empty"),
            impersonation_prompt: text("impersonation_prompt"),
            assistant_prefill: text("assistant_prefill").unwrap_or_default(),
            post_processing: text("custom_prompt_post_processing").unwrap_or_default(),
            names_behavior: number("names_behavior").unwrap_or_default() as i64,
            squash_system_messages: preset.get("squash_system_messages").flag().unwrap_or_default(),
            run_scripts: scripts.get("enabled").flag().unwrap_or(true),
        }
    }

    /// The `st` of a created preset leaves out what the other fields show.
    pub(super) fn view(self, preset: &Object, is_created: bool) -> api::PresetSampling {
        let shown = &SAMPLERS[if is_created { 4 } else { 0 }..];
        let st = preset.iter().filter(|(key, _)| shown.contains(key)).map(|(key, value)| (key.into(), value.into()));
        api::PresetSampling {
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            reasoning_effort: self.reasoning_effort.as_deref().and_then(effort).map(Into::into),
            stop: preset.get("stop").filter(|stop| !stop.is_null()).map(|_| api::TextList { items: self.stop }),
            st: Some(Json::from(st.collect::<Object>()).into()),
        }
    }

    /// Writes the settings that have several spellings in the one that SillyTavern reads.
    pub(super) fn complete(&self, preset: &mut Object) {
        if let Some(temperature) = self.temperature {
            preset.normalize("temperature", temperature);
        }
        if let Some(max_tokens) = self.max_tokens {
            preset.normalize("openai_max_tokens", max_tokens);
            preset.remove("max_tokens");
        }
        if preset.get("stop").is_some_and(Value::is_array) {
            preset.set("stop", &self.stop);
        }
    }
}

/// The strings of a list, or one string alone. A number there is a token id, which means nothing as text.
fn stops(stop: Value) -> Vec<String> {
    let texts = stop.items().chain([stop]).filter_map(Value::as_text);
    texts.filter(|text| !text.is_empty()).take(MAX_STOPS).map(Into::into).collect()
}

fn effort(word: &str) -> Option<ReasoningEffort> {
    EFFORTS.iter().find(|(known, _)| *known == word).map(|(_, effort)| *effort)
}

/// An edit must not succeed with a member that has no effect.
pub(super) fn refuse_unknown(members: Option<&api::Json>, prefix: &str, ignored: &[&str]) -> Result<()> {
    let members = super::object(members, "unknown")?;
    let mut keys = members.iter().flat_map(|members| members.value().members()).map(|(key, _)| key);
    let Some(key) = keys.find(|key| !ignored.contains(&&**key)) else { return Ok(()) };
    let name = spelled_by_sillytavern(&key);
    Err(invalid(format!(
        "{prefix}{key:.100} is not a member of a preset edit; SillyTavern's settings go under sampling.st, as in \
         sampling.st.{name:.100}"
    )))
}

fn spelled_by_sillytavern(key: &str) -> String {
    let parted = key.chars().flat_map(|c| c.is_ascii_uppercase().then_some('_').into_iter().chain([c]));
    parted.collect::<String>().to_ascii_lowercase()
}

pub(super) fn apply(preset: &mut Object, edit: &api::PresetSamplingEdit) -> Result<()> {
    refuse_unknown(edit.unknown.as_ref(), "sampling.", &[])?;
    let st = super::object(edit.st.as_ref(), "sampling.st")?;
    let members = || st.iter().flat_map(|st| st.value().members());
    if members().nth(MAX_ST_MEMBERS).is_some() {
        return Err(invalid(format!("sampling.st may have at most {MAX_ST_MEMBERS} members")));
    }
    for (key, value) in members() {
        let name = spelled_by_sillytavern(&key);
        match &*key {
            // A client may send a whole file as `st`, of which these parts have their own ways to be edited.
            "prompts" | "prompt_order" | "extensions" => {}
            key if value.is_null() => preset.remove(key),
            key if key != name && SAMPLERS.contains(&&*name) => {
                return Err(invalid(format!("sampling.st.{key} would have no effect; write {name}")));
            }
            key => preset.set(key, value),
        }
    }
    match edit.temperature_change {
        Some(TemperatureChange::Temperature(temperature)) => preset.set("temperature", temperature),
        Some(TemperatureChange::ClearTemperature(true)) => preset.remove("temperature"),
        _ => {}
    }
    match edit.max_tokens_change {
        Some(MaxTokensChange::MaxTokens(0) | MaxTokensChange::ClearMaxTokens(true)) => {
            preset.remove("openai_max_tokens");
            preset.remove("max_tokens");
        }
        Some(MaxTokensChange::MaxTokens(max_tokens)) => preset.set("openai_max_tokens", max_tokens),
        _ => {}
    }
    // A view cannot show a value such as `auto`, so a client that clears the field does not mean that one.
    let is_shown = preset.get("reasoning_effort").and_then(Value::as_text).is_some_and(|word| effort(&word).is_some());
    match edit.reasoning_effort_change {
        Some(ReasoningEffortChange::ReasoningEffort(chosen)) => {
            if let Some((word, _)) = EFFORTS.iter().find(|(_, effort)| i32::from(*effort) == chosen) {
                preset.set("reasoning_effort", *word);
            }
        }
        Some(ReasoningEffortChange::ClearReasoningEffort(true)) if is_shown => preset.remove("reasoning_effort"),
        _ => {}
    }
    if let Some(stop) = &edit.stop {
        preset.set("stop", &stops(Json::from(&stop.items).value()));
    }
    Ok(())
}
