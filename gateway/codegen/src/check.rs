//! Options that make no sense where they stand. Each would otherwise be ignored, or fail deep in generated code.

use std::collections::HashSet;

use prost_reflect::{Kind, MessageDescriptor};

use crate::Result;
use crate::field::{Field, shape};
use crate::model::{Api, Route, Selector};

/// Fails with the first mistake that was made, after the name of what it was made in.
fn refuse<const N: usize>(name: &str, mistakes: [(bool, &str); N]) -> Result<()> {
    match mistakes.into_iter().find(|(made, _)| *made) {
        Some((_, mistake)) => Err(format!("{name}: {mistake}").into()),
        None => Ok(()),
    }
}

pub fn apis(apis: &[Api]) -> Result<()> {
    let mut names = HashSet::new();
    apis.iter().try_for_each(|api| refuse(&api.name, [(!names.insert(&api.name), "two apis have this name")]))
}

pub fn route(route: &Route) -> Result<()> {
    let is_stream = route.rpc.is_server_streaming();
    let by_member = matches!(route.selector, Selector::Member { .. });
    let reads_body = route.upload.is_some() || route.bare.is_some() || by_member;
    let is_not = |field: &Option<Field>, kind| field.as_ref().is_some_and(|field| field.descriptor.kind() != kind);
    refuse(
        route.rpc.full_name(),
        [
            (route.path.replace("/{}", "").contains(['{', '}', '?']), "a variable must be a whole segment of the path"),
            (!(200..300).contains(&route.status()), "the status of a success must be 2xx"),
            (route.method == "get" && reads_body, "a GET has no body for `upload`, `bare` or `when_member`"),
            (route.method != "get" && route.body_limit() == 0, "neither the route nor its api has a `body_limit`"),
            (is_not(&route.upload, Kind::Bytes), "`upload` must name a bytes field"),
            (route.upload.is_some() && (by_member || route.bare.is_some()), "an upload has no members to read"),
            (route.upload.is_none() && route.options.flag("media_types"), "`media_types` needs an `upload`"),
            (
                is_stream && (route.upload.is_some() || route.respond.is_some()),
                "a stream takes no `upload` or `respond`",
            ),
            (!is_stream && route.options.flag("events"), "`events` is for a server stream"),
            (
                is_not(&route.event_id, Kind::String) || is_not(&route.resume, Kind::String),
                "an event id must be a string",
            ),
            (is_transparent(&route.rpc.input()), "a request cannot be transparent"),
            (route.has_ok() && is_transparent(&route.rpc.output()), "a transparent response has no place for `ok`"),
        ],
    )
}

pub fn message(message: &MessageDescriptor) -> Result<()> {
    let fields = Field::visible(message);
    fields.iter().try_for_each(field)?;
    let is_one_value = match fields.as_slice() {
        [_] => true,
        [first, ..] => first.oneof().is_some() && fields.iter().all(|field| field.oneof() == first.oneof()),
        [] => false,
    };
    let members = Field::members(message);
    let mut keys = HashSet::new();
    // Only one choice of a oneof is ever written, so the messages inlined as its choices may share keys.
    let has_choices = fields.iter().any(|field| field.json.flag("inline") && field.oneof().is_some());
    let repeated = members.iter().map(Field::key).find(|key| !has_choices && !keys.insert(*key));
    refuse(
        message.full_name(),
        [
            (is_transparent(message) && !is_one_value, "a transparent message has one field or one oneof"),
            (repeated.is_some(), &format!("two fields have the JSON key {}", repeated.unwrap_or_default())),
        ],
    )
}

fn field(field: &Field) -> Result<()> {
    let descriptor = &field.descriptor;
    let is_single = !descriptor.is_list() && !descriptor.is_map();
    let inner = field.kind().as_message().cloned();
    let is_own = inner.as_ref().is_some_and(|inner| inner.package_name() == descriptor.parent_message().package_name());
    let is_object = is_own && is_single && !inner.as_ref().is_some_and(is_transparent);
    let is_odd_map = descriptor.is_map()
        && descriptor.kind().as_message().is_some_and(|entry| {
            entry.map_entry_key_field().kind() != Kind::String || field.kind().as_enum().is_some()
        });
    let is_sibling_flag = |name: &str| {
        field.oneof().is_some_and(|oneof| oneof.fields().any(|flag| flag.name() == name && flag.kind() == Kind::Bool))
    };
    refuse(
        descriptor.full_name(),
        [
            (field.kind() == Kind::Float, "JSON numbers are doubles; use `double`"),
            (inner.is_some() && !is_own && !field.is("Json"), "a message of another package has no JSON form"),
            (is_odd_map, "a map needs string keys, and values that are not enums"),
            (field.json.flag("inline") && !is_object, "`inline` needs a single message that is an object"),
            (field.json.flag("rest") && !(field.is("Json") && is_single), "`rest` needs a single `Json` field"),
            (
                field.json.text("null_sets").is_some_and(|name| !is_sibling_flag(&name)),
                "`null_sets` must name a bool in the same oneof",
            ),
        ],
    )
}

fn is_transparent(message: &MessageDescriptor) -> bool {
    shape(message).flag("transparent")
}
