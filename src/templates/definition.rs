//! What a provider may put in the catalog, and the fingerprint of each template.
//!
//! A fingerprint is the SHA-256 of a template's compact JSON. Shared presets carry fingerprints that the JavaScript
//! plugin made, so that text must stay the same to the byte.

use std::collections::HashSet;

use gateway::ToJson;
use tavernd::api::{PromptRole, ResolverInput, ResolverOutput, Template, TemplatePlacement, TemplateProvider};

use super::{CHAT_HISTORY, MAX_SAFE_INTEGER, SLOT};
use crate::error::{Code, Result};
use crate::text;

const MAX_TEMPLATES: usize = 256;
const MAX_TITLE: usize = 200;
const MAX_DESCRIPTION: usize = 2_000;
const MAX_CONTENT: usize = 200_000;
const IDENTIFIER: &str = "1 to 128 ASCII letters, digits and ._/@+-, starting with a letter, a digit or @";

/// A provider whose templates are all valid, in their canonical form.
pub struct Definition {
    pub provider: TemplateProvider,
    /// One for each template.
    pub fingerprints: Vec<String>,
    /// The length of the provider's JSON.
    pub units: usize,
}

impl Definition {
    pub fn check(mut provider: TemplateProvider, resolver_ids: &HashSet<String>) -> Result<Self> {
        let refuse = |problem| Code::TemplateRefused.error(problem);
        identifier("provider_id", &provider.provider_id).and(title(&provider.title)).map_err(refuse)?;
        resolver_ids.iter().try_for_each(|id| identifier("each of resolver_ids", id)).map_err(refuse)?;
        if provider.templates.len() > MAX_TEMPLATES {
            return Err(Code::TemplateLimit.error(format!("a provider may have at most {MAX_TEMPLATES} templates")));
        }

        let mut seen = HashSet::new();
        for (index, template) in provider.templates.iter_mut().enumerate() {
            if let Some(dynamic) = template.dynamic.as_mut().filter(|dynamic| dynamic.input == 0) {
                dynamic.set_input(ResolverInput::LatestUser);
            }
            let is_new = seen.insert((template.id.clone(), template.version.clone()));
            check_template(template, resolver_ids)
                .and(require(is_new, "an earlier template has the same id and version"))
                .map_err(|problem| refuse(format!("templates[{index}]: {problem}")))?;
        }
        let fingerprints = provider.templates.iter().map(|template| text::sha256(template.to_json())).collect();
        Ok(Self { fingerprints, units: text::units(&provider.to_json()), provider })
    }
}

pub fn patches_history(template: &Template) -> bool {
    template.dynamic.as_ref().is_some_and(|dynamic| dynamic.output() == ResolverOutput::HistoryPatches)
}

/// What the provider has to change, if anything.
type Verdict = Result<(), String>;

fn check_template(template: &Template, resolver_ids: &HashSet<String>) -> Verdict {
    identifier("id", &template.id)?;
    identifier("version", &template.version)?;
    title(&template.title)?;
    require(template.role() != PromptRole::Unspecified, "role must be system, user or assistant")?;
    within("content", &template.content, MAX_CONTENT)?;
    within("description", template.description(), MAX_DESCRIPTION)?;
    template.target_marker.iter().try_for_each(|marker| identifier("target_marker", marker))?;
    check_dynamic(template, resolver_ids)?;
    require(
        (template.target_marker() == CHAT_HISTORY) == patches_history(template),
        "target_marker chatHistory and the output history-patches go only with each other",
    )?;
    check_defaults(template)
}

fn check_dynamic(template: &Template, resolver_ids: &HashSet<String>) -> Verdict {
    let Some(dynamic) = &template.dynamic else { return Ok(()) };
    identifier("dynamic.resolver_id", &dynamic.resolver_id)?;
    require(resolver_ids.contains(&dynamic.resolver_id), "dynamic.resolver_id must be among the resolver_ids")?;
    require(ResolverInput::try_from(dynamic.input).is_ok(), "dynamic.input must be latest-user or history")?;
    match ResolverOutput::try_from(dynamic.output) {
        Ok(ResolverOutput::Unspecified | ResolverOutput::Text) => {
            require(template.content.contains(SLOT), "the content of a dynamic template must hold {{dynamic::body}}")
        }
        Ok(ResolverOutput::HistoryPatches) => require(
            dynamic.input() == ResolverInput::History && template.content.is_empty() && template.defaults.is_none(),
            "history patches need the input history, empty content and no defaults",
        ),
        Err(_) => Err("dynamic.output must be text or history-patches".to_owned()),
    }
}

fn check_defaults(template: &Template) -> Verdict {
    let Some(defaults) = &template.defaults else { return Ok(()) };
    match defaults.placement() {
        TemplatePlacement::Unspecified => Err("defaults.placement must be beforeHistory, afterHistory or depth".into()),
        TemplatePlacement::BeforeHistory | TemplatePlacement::AfterHistory => require(
            defaults.depth.is_none() && defaults.order.is_none(),
            "defaults.depth and defaults.order go only with the placement depth",
        ),
        TemplatePlacement::Depth => {
            let is_safe = |number: i64| number.unsigned_abs() <= MAX_SAFE_INTEGER;
            let has_depth = defaults.depth.is_some_and(|depth| depth >= 0 && is_safe(depth));
            require(has_depth, "the placement depth needs a defaults.depth from 0 to 2^53-1")?;
            require(defaults.order.is_none_or(is_safe), "defaults.order must be within ±(2^53-1)")
        }
    }
}

fn identifier(field: &str, id: &str) -> Verdict {
    let valid = id.len() <= 128
        && id.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@')
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "._/@+-".contains(c));
    if valid { Ok(()) } else { Err(format!("{field} must be {IDENTIFIER}")) }
}

fn title(title: &str) -> Verdict {
    require(!text::is_blank(title), "title must not be blank").and(within("title", title, MAX_TITLE))
}

fn within(field: &str, value: &str, limit: usize) -> Verdict {
    if text::units(value) <= limit { Ok(()) } else { Err(format!("{field} must be at most {limit} UTF-16 units")) }
}

fn require(holds: bool, problem: &str) -> Verdict {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}
