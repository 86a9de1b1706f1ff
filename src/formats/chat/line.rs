//! One message of a chat, with its swipes.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tavernd::api::MessageRole;

use super::date;
use crate::clock;
use crate::formats::{Fields, Json, Object, Report, Value};

/// The members that change with the swipe, and so are also in its item of `swipe_info`.
const PER_SWIPE: [&str; 4] = ["send_date", "gen_started", "gen_finished", "extra"];
const NARRATOR: &str = "narrator";
/// Has an object for each swipe.
const VARIABLES: &str = "variables";
const GUEST: &str = "tavernd_guest";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    /// A narrator has the system's role.
    pub role: MessageRole,
    pub speaker: Option<String>,
    /// The model is not sent it.
    pub hidden: bool,
    /// A guest wrote it, so no macro in it runs.
    pub literal: bool,
    pub shown: Swipe,
    /// The other candidates, and where among them the shown one stands.
    pub others: Vec<Swipe>,
    pub position: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Swipe {
    pub text: String,
    pub reasoning: String,
    pub model: Option<String>,
    /// Milliseconds since the epoch.
    pub time: Option<i64>,
    /// What a card's scripts kept with it: an object.
    pub variables: Option<Json>,
    /// The line as it is while this swipe is shown, without its texts.
    pub rest: Option<Json>,
}

impl Line {
    /// `None` if the JSON is no message.
    pub(super) fn read(json: Value, place: &str, zone: &TimeZone, report: &Report) -> Option<Self> {
        let line = Fields::new(json, place, report);
        let text_of = |value: Value| {
            // Chub wraps each text in an object.
            let value = value.get("message").unwrap_or(value);
            value.as_text().map(Into::into).or_else(|| value.as_f64().map(|_| value.raw().to_owned()))
        };
        let items = |key| line.get(key).value().into_iter().flat_map(Value::items);
        let (mut swipes, infos): (Vec<Option<String>>, Vec<_>) =
            (items("swipes").map(text_of).collect(), items("swipe_info").collect());
        let named = line.get("swipe_id").count().map(|index| index as usize).filter(|index| *index < swipes.len());
        let text = line.get("mes").value().and_then(text_of).or_else(|| swipes.get(named.unwrap_or(0))?.clone())?;

        // `mes` is what was on the screen. An edit reaches its item of `swipes` only with the next swipe.
        let holds_it = |index: &usize| swipes[*index].as_ref() == Some(&text);
        let index = named.filter(holds_it).or_else(|| (0..swipes.len()).find(holds_it)).or(named);
        let index = index.unwrap_or(swipes.len());
        swipes.get_mut(index).map(Option::take);
        let position = swipes[..index].iter().flatten().count();

        let mut rest = Object::open(json);
        ["swipes", "swipe_id", "swipe_info"].into_iter().for_each(|key| rest.remove(key));
        rest.set("mes", "");
        let mut variables = variables(json);
        if !variables.is_empty() {
            rest.remove(VARIABLES);
        }
        let others = swipes.into_iter().enumerate().filter_map(|(index, text)| {
            let (text, mut rest) = (text?, rest.clone());
            rest.remove("extra");
            for (key, value) in infos.get(index).into_iter().flat_map(|info| info.members()) {
                if PER_SWIPE.contains(&&*key) {
                    rest.set(&key, value);
                }
            }
            Some(Swipe { variables: variables.remove(&index), ..Swipe::read(text, rest, zone) })
        });
        let others = others.collect();
        let shown = Swipe { variables: variables.remove(&index), ..Swipe::read(text, rest, zone) };
        if shown.time.is_none() && line.get("send_date").value().is_some_and(|date| date.raw() != r#""""#) {
            line.get("send_date").warn("unknown-date", "the date is in no known form, so the one before it is used");
        }
        let kind = line.get("extra").value().and_then(|extra| extra.get("type")?.as_text());
        let role = match line.get("is_user").flag() {
            Some(true) => MessageRole::User,
            _ if kind.as_deref() == Some(NARRATOR) => MessageRole::System,
            _ => MessageRole::Assistant,
        };
        let speaker = line.get("name").text().filter(|name| !name.is_empty());
        let [hidden, literal] = ["is_system", GUEST].map(|key| line.get(key).flag().unwrap_or(false));
        Some(Self { role, speaker, hidden, literal, shown, others, position })
    }

    /// In a group: the name of the file of the card that spoke.
    pub fn card_file(&self) -> Option<String> {
        self.shown.rest.as_ref()?.value().text_at(&["original_avatar"])
    }

    /// In a group: what the replies of one round share.
    pub fn round_id(&self) -> Option<&str> {
        Some(self.shown.rest.as_ref()?.value().at(&["extra", "gen_id"])?.raw())
    }

    /// Gives a reply that was written here the members by which SillyTavern knows one in a group.
    pub fn set_member(&mut self, card_file: &str, round: u32) {
        if self.card_file().is_some() {
            return;
        }
        let mut rest = Object::open(self.shown.rest.as_ref().map_or(Value::EMPTY_OBJECT, Json::value));
        let escaped = utf8_percent_encode(card_file, NON_ALPHANUMERIC);
        rest.set("original_avatar", card_file);
        rest.set("force_avatar", &format!("/thumbnail?type=avatar&file={escaped}"));
        if round > 0 {
            rest.update("extra", |extra| extra.set("gen_id", round));
        }
        self.shown.rest = Some(rest.into());
    }

    /// How many swipes reading the JSON would make, and how many bytes it would copy into them.
    pub(super) fn cost(json: Value) -> (usize, usize) {
        let (mut swipes, mut shared) = (0, 0);
        for (key, value) in json.members() {
            match &*key {
                "swipes" => swipes += value.items().count(),
                "mes" | "swipe_info" | "extra" => {}
                VARIABLES if !variables(json).is_empty() => {}
                _ => shared += key.len() + value.raw().len(),
            }
        }
        (swipes, swipes.saturating_mul(shared))
    }

    /// Reads what [`Self::write`] gave.
    pub fn parse(line: &str) -> Option<Self> {
        Self::read(Json::parse(line).ok()?.value(), "", &TimeZone::UTC, &Report::default())
    }

    pub fn write(&self) -> Json {
        let mut line = Object::open(self.shown.rest.as_ref().map_or(Value::EMPTY_OBJECT, Json::value));
        if let Some(speaker) = &self.speaker {
            line.set("name", speaker);
        }
        line.set("is_user", self.role == MessageRole::User);
        line.set("is_system", self.hidden);
        if self.literal {
            line.set(GUEST, true);
        }
        line.set("mes", &self.shown.text);
        self.shown.write(self.role, &mut line);
        let (before, after) = self.others.split_at(self.position.min(self.others.len()));
        let swipes = before.iter().chain([&self.shown]).chain(after);
        if swipes.clone().any(|swipe| swipe.variables.is_some()) {
            let variables = swipes.clone().map(|it| it.variables.as_ref().map_or(Value::EMPTY_OBJECT, Json::value));
            line.set(VARIABLES, variables.collect::<Json>());
        }
        if !self.others.is_empty() {
            line.set("swipe_id", self.position as u32);
            line.set("swipes", swipes.clone().map(|swipe| &swipe.text).collect::<Json>());
            line.set("swipe_info", swipes.map(|swipe| swipe.info(self.role)).collect::<Json>());
        }
        line.into()
    }
}

/// By the index of their swipe. They are a list, or an object with the indexes as its names.
fn variables(line: Value) -> HashMap<usize, Json> {
    let Some(all) = line.get(VARIABLES) else { return HashMap::new() };
    let named = all.members().filter_map(|(index, value)| Some((index.parse().ok()?, value)));
    let found = all.items().enumerate().chain(named).filter(|(_, value)| value.members().next().is_some());
    found.map(|(index, value)| (index, value.into())).collect()
}

impl Swipe {
    fn read(text: String, mut rest: Object, zone: &TimeZone) -> Self {
        let extra = |key| Some(rest.get("extra")?.get(key)?.as_text()?.into_owned()).filter(|text| !text.is_empty());
        let (reasoning, model) = (extra("reasoning").unwrap_or_default(), extra("model"));
        if !reasoning.is_empty() {
            rest.update("extra", |extra| extra.set("reasoning", ""));
        }
        let time = rest.get("send_date").and_then(|date| date::read(date, zone));
        Self { text, reasoning, model, time, variables: None, rest: Some(rest.into()) }
    }

    /// A date that came with the line keeps its spelling.
    fn write(&self, role: MessageRole, line: &mut Object) {
        if let Some(time) = self.time.filter(|_| line.get("send_date").is_none()) {
            line.set("send_date", &clock::iso(time));
        }
        line.update("extra", |extra| {
            if !self.reasoning.is_empty() {
                extra.set("reasoning", &self.reasoning);
            }
            if let Some(model) = &self.model {
                extra.set("model", model);
            }
            if role == MessageRole::System {
                extra.set("type", NARRATOR);
            }
        });
    }

    fn info(&self, role: MessageRole) -> Json {
        let rest = self.rest.iter().flat_map(|rest| rest.value().members());
        let mut info: Object =
            rest.filter(|(key, _)| PER_SWIPE.contains(&&**key)).map(|(key, value)| (key, value.into())).collect();
        self.write(role, &mut info);
        info.into()
    }
}
