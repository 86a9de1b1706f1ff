//! One HTTP request, and how its body, query and path become a request message.

use axum::http::request::Parts;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde_json::value::{RawValue, to_raw_value};

use crate::{Endpoint, Fault, FromJson, Members, Mismatch, Parameter, ReadMembers, Route, Selector};

pub(crate) struct Call {
    pub head: Parts,
    pub body: Bytes,
}

impl Call {
    /// The first of `endpoints`, which share a method and a path, whose selector fits.
    pub fn select<'a>(&self, endpoints: &[&'a Endpoint]) -> Result<&'a Endpoint, Fault> {
        let first = endpoints[0].route;
        let members = match first.selector {
            Selector::Member { .. } => Members::of(self.json(first)?).map_err(|mismatch| invalid(first, &mismatch))?,
            _ => Members::default(),
        };
        let mut choices = Vec::new();
        for endpoint in endpoints {
            let has = |key: &str, value| {
                members.0.get(key).is_some_and(|raw| String::read(raw).is_ok_and(|given| given == value))
            };
            choices.push(match endpoint.route.selector {
                Selector::Member { key, value } if !has(key, value) => format!("{key} {value:?}"),
                Selector::Query(key) if self.query(key).is_none() => format!("?{key}="),
                _ => return Ok(endpoint),
            });
        }
        Err(Fault::new(400, first.invalid, format!("the request needs one of: {}", choices.join(", "))))
    }

    pub fn message<T: ReadMembers>(&self, route: &Route) -> Result<T, Fault> {
        self.read(route, self.json(route)?).map_err(|mismatch| invalid(route, &mismatch))
    }

    fn read<T: ReadMembers>(&self, route: &Route, body: &RawValue) -> Result<T, Mismatch> {
        let outside = self.parameters(route)?;
        let mut members = Members::of(body)?;
        if let Selector::Member { key, .. } = route.selector {
            members.0.shift_remove(key);
        }
        if let Some(key) = route.bare.filter(|key| !members.0.contains_key(*key)) {
            members.0 = [(key.to_owned(), body)].into();
        }
        // A strict body may not repeat what the path says: that would look like a way to change an id.
        if let Some(repeated) =
            route.variables.iter().find(|variable| T::STRICT && members.0.contains_key(variable.key))
        {
            return Err(Mismatch::new("is not a known member").under(repeated.key, None));
        }
        members.0.extend(outside.iter().map(|(key, value)| ((*key).to_owned(), &**value)));
        T::from_members(members)
    }

    /// The body as JSON. An empty one counts as `{}`, and so does an upload, which is not ours to parse.
    fn json(&self, route: &Route) -> Result<&RawValue, Fault> {
        let text = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        let text = if route.upload || text.trim_ascii().is_empty() { b"{}" } else { text };
        serde_json::from_slice(text)
            .map_err(|error| Fault::new(400, route.api.codes.malformed, format!("the body is not valid JSON: {error}")))
    }

    fn query(&self, key: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.head.uri.query()?.as_bytes());
        pairs.find(|(name, _)| name == key).map(|(_, value)| value.into_owned())
    }

    /// What the query, `Last-Event-ID` and the path say, as members. Later ones win.
    fn parameters(&self, route: &Route) -> Result<Vec<(&'static str, Box<RawValue>)>, Mismatch> {
        let mut found = Vec::new();
        for parameter in route.query {
            match self.query(parameter.key) {
                Some(text) if parameter.is_text || !text.is_empty() => found.push(member(parameter, &text)?),
                _ => {}
            }
        }
        let last_event = self.head.headers.get("last-event-id").and_then(|value| value.to_str().ok());
        if let Some((key, id)) = route.events.resume.zip(last_event) {
            found.push(member(&Parameter { key, is_text: true, invalid: None }, id)?);
        }
        let segments = route.path.split('/').zip(self.head.uri.path().split('/'));
        for (parameter, (_, segment)) in route.variables.iter().zip(segments.filter(|(template, _)| *template == "{}"))
        {
            let text = decode_segment(segment)
                .ok_or_else(|| Mismatch::expected("percent-encoded UTF-8").under(parameter.key, parameter.invalid))?;
            found.push(member(parameter, &text)?);
        }
        Ok(found)
    }
}

fn member(parameter: &Parameter, text: &str) -> Result<(&'static str, Box<RawValue>), Mismatch> {
    let value = if parameter.is_text { to_raw_value(text) } else { RawValue::from_string(text.to_owned()) };
    let mismatch = |_| Mismatch::expected("a number, true or false").under(parameter.key, parameter.invalid);
    Ok((parameter.key, value.map_err(mismatch)?))
}

/// As strict as `decodeURIComponent`; the crate alone would let `%zz` through.
fn decode_segment(segment: &str) -> Option<String> {
    let is_escape =
        |after: &str| after.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    let text = percent_decode_str(segment).decode_utf8().ok()?;
    segment.split('%').skip(1).all(is_escape).then(|| text.into_owned())
}

fn invalid(route: &Route, mismatch: &Mismatch) -> Fault {
    Fault::new(400, mismatch.code.unwrap_or(route.invalid), mismatch.to_string())
}
