//! The known services, as rows of defaults. A connection may replace any of them.

use tavernd::api::{
    ConnectionSettings, ModelProtocol, ModelService, PrefillStyle, PromptPostProcessing, RequestParameters,
};

use super::address::BaseUrl;

pub struct Service {
    pub id: &'static str,
    name: &'static str,
    url: Option<&'static str>,
    /// Someone else runs it: it needs a key, and its address identifies it.
    hosted: bool,
    protocol: ModelProtocol,
    /// For servers that load one model and ignore the name that is asked for.
    model: Option<&'static str>,
    context_size: Option<u32>,
    post_processing: Option<PromptPostProcessing>,
    max_stops: Option<u32>,
    rules: Rules,
    /// Models with rules of their own, by the start of their names. The first match wins.
    families: &'static [(&'static [&'static str], Rules)],
    /// Its words for low, medium, high and extra high reasoning effort.
    pub efforts: [&'static str; 4],
    /// It refuses a past tool call that comes without `reasoning_content`.
    pub wants_reasoning_back: bool,
}

/// What may differ between the models of one service.
#[derive(Clone, Copy)]
struct Rules {
    prefill: PrefillStyle,
    parameters: &'static str,
}

const fn rules(prefill: PrefillStyle, parameters: &'static str) -> Rules {
    Rules { prefill, parameters }
}

/// Sends what SillyTavern sends to an endpoint that it knows nothing about, and asks for the usage.
const CUSTOM: Service = Service {
    id: "custom",
    name: "Custom",
    url: None,
    hosted: false,
    protocol: ModelProtocol::ChatCompletions,
    model: None,
    context_size: None,
    post_processing: None,
    max_stops: None,
    rules: rules(
        PrefillStyle::None,
        "temperature top_p frequency_penalty presence_penalty max_tokens seed n reasoning_effort stop stream_options",
    ),
    families: &[],
    efforts: ["low", "medium", "high", "xhigh"],
    wants_reasoning_back: false,
};

/// Chat templates raise errors on a late system message, an opening greeting or two turns of one role.
const LOCAL: Service = Service { post_processing: Some(PromptPostProcessing::Strict), ..CUSTOM };

// Where models differ, the row has the rules of the newest, and the older ones are listed: that list no longer grows.
static SERVICES: [Service; 10] = [
    Service {
        id: "deepseek",
        name: "DeepSeek",
        url: Some("https://api.deepseek.com"),
        hosted: true,
        max_stops: Some(4),
        rules: rules(
            PrefillStyle::Deepseek,
            "temperature top_p frequency_penalty presence_penalty max_tokens reasoning_effort stop stream_options",
        ),
        efforts: ["low", "high", "high", "max"],
        wants_reasoning_back: true,
        ..CUSTOM
    },
    Service {
        id: "openai",
        name: "OpenAI",
        url: Some("https://api.openai.com/v1"),
        hosted: true,
        max_stops: Some(4),
        rules: rules(PrefillStyle::None, "max_completion_tokens reasoning_effort stream_options"),
        families: &[(
            &["gpt-3", "gpt-4", "chatgpt-4", "ft:gpt-3", "ft:gpt-4"],
            rules(
                PrefillStyle::None,
                "temperature top_p frequency_penalty presence_penalty max_completion_tokens seed stop stream_options",
            ),
        )],
        ..CUSTOM
    },
    Service {
        id: "anthropic",
        name: "Anthropic",
        url: Some("https://api.anthropic.com/v1"),
        hosted: true,
        protocol: ModelProtocol::Messages,
        // Messages has no `name`, and only the compiler knows who spoke the examples.
        post_processing: Some(PromptPostProcessing::Semi),
        rules: rules(PrefillStyle::None, "max_tokens stop"),
        families: &[
            (
                &[
                    "claude-3",
                    "claude-haiku-4-5",
                    "claude-sonnet-4-0",
                    "claude-sonnet-4-2025",
                    "claude-sonnet-4-5",
                    "claude-opus-4-0",
                    "claude-opus-4-2025",
                    "claude-opus-4-1",
                    "claude-opus-4-5",
                ],
                rules(PrefillStyle::Plain, "temperature top_p top_k max_tokens stop"),
            ),
            (
                &["claude-sonnet-4-6", "claude-opus-4-6"],
                rules(PrefillStyle::None, "temperature top_p top_k max_tokens stop"),
            ),
        ],
        ..CUSTOM
    },
    Service {
        id: "openrouter",
        name: "OpenRouter",
        url: Some("https://openrouter.ai/api/v1"),
        hosted: true,
        max_stops: Some(4),
        rules: rules(
            PrefillStyle::None,
            "temperature top_p top_k top_a min_p frequency_penalty presence_penalty repetition_penalty max_tokens seed \
             reasoning_effort stop",
        ),
        ..CUSTOM
    },
    Service {
        id: "gemini",
        name: "Gemini",
        url: Some("https://generativelanguage.googleapis.com/v1beta/openai"),
        hosted: true,
        max_stops: Some(4),
        // It answers 400 to any member that it does not know.
        rules: rules(PrefillStyle::None, "temperature top_p max_tokens reasoning_effort stop stream_options"),
        efforts: ["low", "medium", "high", "high"],
        ..CUSTOM
    },
    Service {
        id: "llama-cpp",
        name: "llama.cpp",
        url: Some("http://127.0.0.1:9931/v1"),
        model: Some("default"),
        rules: rules(
            PrefillStyle::Plain,
            "temperature top_p top_k min_p frequency_penalty presence_penalty repeat_penalty max_tokens seed stop \
             stream_options",
        ),
        ..LOCAL
    },
    Service {
        id: "ollama",
        name: "Ollama",
        url: Some("http://127.0.0.1:11434/v1"),
        // Its own default, past which it drops old messages without a word.
        context_size: Some(4096),
        rules: rules(
            PrefillStyle::None,
            "temperature top_p frequency_penalty presence_penalty max_tokens seed stop stream_options",
        ),
        ..LOCAL
    },
    Service {
        id: "koboldcpp",
        name: "KoboldCpp",
        url: Some("http://127.0.0.1:5001/v1"),
        model: Some("koboldcpp"),
        max_stops: Some(32),
        rules: rules(
            PrefillStyle::None,
            "temperature top_p top_k top_a min_p presence_penalty repetition_penalty max_tokens seed stop",
        ),
        ..CUSTOM
    },
    Service {
        id: "vllm",
        name: "vLLM",
        url: Some("http://127.0.0.1:8000/v1"),
        rules: rules(
            PrefillStyle::Vllm,
            "temperature top_p top_k min_p frequency_penalty presence_penalty repetition_penalty max_tokens seed stop \
             stream_options",
        ),
        ..LOCAL
    },
    CUSTOM,
];

pub fn list() -> Vec<ModelService> {
    let describe = |service: &Service| ModelService {
        id: service.id.to_owned(),
        name: service.name.to_owned(),
        needs_key: service.hosted,
        defaults: Some(service.defaults("")),
    };
    SERVICES.iter().map(describe).collect()
}

pub fn ids() -> Vec<&'static str> {
    SERVICES.iter().map(|service| service.id).collect()
}

pub(super) fn named(id: &str) -> Option<&'static Service> {
    SERVICES.iter().find(|service| service.id == id)
}

/// The hosted service at `url`, else the custom one. A local port says too little about what listens on it.
pub(super) fn at(url: &BaseUrl) -> &'static Service {
    let is_there = |service: &&Service| service.hosted && service.url().is_some_and(|own| own.same_origin(url));
    SERVICES.iter().find(is_there).unwrap_or(&CUSTOM)
}

impl Service {
    pub(super) fn url(&self) -> Option<BaseUrl> {
        self.url.map(|url| BaseUrl::parse(url).expect("the table's URLs are valid"))
    }

    pub(super) fn defaults(&self, model: &str) -> ConnectionSettings {
        let family = self.families.iter().find(|(starts, _)| starts.iter().any(|start| model.starts_with(start)));
        let Rules { prefill, parameters } = family.map_or(self.rules, |(_, rules)| *rules);
        ConnectionSettings {
            name: Some(self.name.to_owned()),
            service: Some(self.id.to_owned()),
            protocol: Some(self.protocol.into()),
            url: self.url.map(str::to_owned),
            model: self.model.map(str::to_owned),
            context_size: self.context_size,
            post_processing: self.post_processing.map(i32::from),
            prefill: Some(prefill.into()),
            stop: Vec::new(),
            max_stops: self.max_stops,
            parameters: Some(RequestParameters { names: parameters.split(' ').map(str::to_owned).collect() }),
            extra_body: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Connection;

    #[test]
    fn every_row_makes_a_valid_connection() {
        for service in &SERVICES {
            let models = service.families.iter().flat_map(|(starts, _)| starts.iter().copied());
            for model in models.chain([""]) {
                let mut settings = service.defaults(model);
                settings.url.get_or_insert("http://localhost".into());
                assert!(Connection::new("a", settings, None).is_ok(), "{} {model}", service.id);
            }
        }
    }

    #[test]
    fn only_hosted_services_are_recognised_by_their_address() {
        let found = |url| at(&BaseUrl::parse(url).unwrap()).id;
        assert_eq!(found("https://api.deepseek.com/beta"), "deepseek");
        assert_eq!(found("https://api.anthropic.com"), "anthropic");
        assert_eq!(found("https://api.openai.com.example.com/v1"), "custom");
        assert_eq!(found("http://127.0.0.1:8000/v1"), "custom");
    }
}
