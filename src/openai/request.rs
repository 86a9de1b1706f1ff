//! The body of a request, apart from its messages. Any member may be null, and unknown ones are ignored.

use axum::Json;
use serde::Deserialize;
use serde_json::Value;

use super::Refusal;
use super::answer::Form;
use super::messages::Message;
use crate::prompt::{Sampler, Tool, ToolChoice, Tools, Wishes};

#[derive(Deserialize)]
pub struct Completion {
    pub model: String,
    pub messages: Vec<Message>,
    pub user: Option<String>,
    pub safety_identifier: Option<String>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    top_k: Option<f64>,
    top_a: Option<f64>,
    min_p: Option<f64>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    repetition_penalty: Option<f64>,
    /// Some clients say -1 for no limit, and some write every number with a point.
    max_tokens: Option<f64>,
    max_completion_tokens: Option<f64>,
    seed: Option<i64>,
    n: Option<u32>,
    reasoning_effort: Option<String>,
    stop: Option<Stop>,
    tools: Option<Vec<Offered>>,
    tool_choice: Option<Value>,
    parallel_tool_calls: Option<bool>,
    response_format: Option<Value>,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Stop {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
struct Offered {
    function: Tool,
}

impl Completion {
    pub fn parse(body: &[u8]) -> Result<Self, Refusal> {
        // This names the member that is wrong.
        let parsed =
            Json::from_bytes(body).map_err(|rejection| Refusal::new(400, "invalid_request", rejection.body_text()));
        parsed.map(|Json(completion)| completion)
    }

    pub fn form(&self) -> Form {
        let with_usage = self.stream_options.as_ref().is_some_and(|options| options.include_usage == Some(true));
        Form::new(self.model.clone(), self.stream == Some(true), with_usage)
    }

    pub fn wishes(&self, system: String) -> Result<Wishes, Refusal> {
        if self.n.is_some_and(|n| n != 1) {
            return Err(Refusal::invalid("n", "n must be 1; send the same request again for another reply"));
        }
        let mut stop = match &self.stop {
            Some(Stop::One(stop)) => vec![stop.clone()],
            Some(Stop::Many(stops)) => stops.clone(),
            None => Vec::new(),
        };
        stop.retain(|stop| !stop.is_empty());
        let limit = self.max_completion_tokens.or(self.max_tokens).filter(|limit| *limit >= 1.0);
        let sampler = Sampler {
            temperature: self.temperature,
            top_p: self.top_p,
            frequency_penalty: self.frequency_penalty,
            presence_penalty: self.presence_penalty,
            top_k: self.top_k,
            top_a: self.top_a,
            min_p: self.min_p,
            repetition_penalty: self.repetition_penalty,
            max_tokens: limit.map(|limit| limit as u32),
            seed: self.seed,
            n: Some(1),
            reasoning_effort: self.reasoning_effort.clone(),
            stop,
        };
        let format = self.response_format.clone().filter(|format| format["type"] != "text");
        Ok(Wishes { system, sampler, tools: self.tools()?, format })
    }

    fn tools(&self) -> Result<Tools, Refusal> {
        let offered: Vec<Tool> = self.tools.iter().flatten().map(|tool| tool.function.clone()).collect();
        let choice = match &self.tool_choice {
            None => ToolChoice::Auto,
            Some(word) if word == "auto" => ToolChoice::Auto,
            Some(word) if word == "none" => ToolChoice::None,
            Some(word) if word == "required" => ToolChoice::Required,
            Some(named) => {
                let tool = offered.iter().find(|tool| named["function"]["name"] == tool.name);
                let rule = "tool_choice must be none, auto or required, or name a function in tools";
                ToolChoice::Named(tool.ok_or_else(|| Refusal::invalid("tool_choice", rule))?.name.clone())
            }
        };
        Ok(Tools { offered, choice, one_at_a_time: self.parallel_tool_calls == Some(false) })
    }
}
