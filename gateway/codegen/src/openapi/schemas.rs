//! The JSON Schemas of the document. They say what the codec does: what it must be given, and what it always writes.

use std::collections::HashSet;

use prost_reflect::{Kind, MessageDescriptor};
use serde_json::{Map, Value, json};

use crate::field::{Field, shape, wire_values};
use crate::model::{Model, Route, Selector};
use crate::names::comment;

/// A request may leave out most of what an answer always has, so a message that goes both ways has two schemas.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    In,
    Out,
}

/// The named schemas, gathered as they are first referred to.
pub struct Schemas {
    pub named: Map<String, Value>,
    /// The messages that some answer holds.
    written: HashSet<String>,
}

pub fn any_of(mut choices: Vec<Value>) -> Value {
    if choices.len() == 1 { choices.remove(0) } else { json!({ "anyOf": choices }) }
}

fn described(mut schema: Value, description: Option<String>) -> Value {
    if let Some(text) = description {
        schema["description"] = text.into();
    }
    schema
}

fn with_constant(object: &mut Value, key: &str, value: Value) {
    object["properties"][key] = json!({ "const": value });
    object["required"].as_array_mut().into_iter().for_each(|required| required.push(key.into()));
}

/// Whether the field is in every answer, be it as null. Protobuf cannot say that of a message, so it holds for one
/// that is marked `required`, and for one that is all that a response has.
fn is_always_written(field: &Field) -> bool {
    let (descriptor, parent) = (&field.descriptor, field.descriptor.parent_message());
    let is_whole_response = parent.name().ends_with("Response") && parent.fields().len() == 1;
    let has_presence = descriptor.containing_oneof().is_some()
        || (descriptor.supports_presence() && !is_whole_response && !field.json.flag("inline"));
    field.json.flag("required") || field.json.flag("nullable") || !(has_presence || field.json.flag("omit_empty"))
}

/// The keys that the message's object must have.
fn required(message: &MessageDescriptor, way: Way) -> Vec<String> {
    let keys = |field: Field| {
        let is_inline = field.json.flag("inline");
        let is_required = match way {
            Way::In => field.json.flag("required") || (is_inline && field.oneof().is_none()),
            Way::Out => is_always_written(&field) && !field.json.flag("rest"),
        };
        match field.kind() {
            _ if !is_required => Vec::new(),
            Kind::Message(inner) if is_inline => required(&inner, way),
            _ => vec![field.key().to_owned()],
        }
    };
    Field::visible(message).into_iter().flat_map(keys).collect()
}

impl Schemas {
    pub fn new(model: &Model) -> Self {
        let mut answers = Self { named: Map::new(), written: HashSet::new() };
        model.routes.iter().for_each(|route| drop(answers.answer(route)));
        Self { named: Map::new(), written: answers.named.into_iter().map(|(name, _)| name).collect() }
    }

    fn named(&mut self, name: &str, define: impl FnOnce(&mut Self) -> Value) -> Value {
        if !self.named.contains_key(name) {
            // Claimed first, so that a message that contains itself ends here.
            self.named.insert(name.into(), Value::Null);
            self.named[name] = define(self);
        }
        json!({ "$ref": format!("#/components/schemas/{name}") })
    }

    pub fn body(&mut self, route: &Route) -> Value {
        let is_outside = |key: &str| route.variables.iter().chain(&route.query).any(|bound| bound.key() == key);
        let mut body = self.object(&route.rpc.input(), Way::In, is_outside);
        if let Selector::Member { key, value } = &route.selector {
            with_constant(&mut body, key, value.as_str().into());
        }
        any_of([body].into_iter().chain(route.bare.as_ref().map(|field| self.field(field, Way::In))).collect())
    }

    pub fn answer(&mut self, route: &Route) -> Value {
        match &route.respond {
            Some(field) => self.field(field, Way::Out),
            None if route.has_ok() => {
                let mut object = self.object(&route.rpc.output(), Way::Out, |_| false);
                with_constant(&mut object, "ok", true.into());
                object
            }
            None => self.message(&route.rpc.output(), Way::Out),
        }
    }

    pub fn error(&mut self, route: &Route) -> Value {
        let (ok, text) = (json!({ "const": false }), json!({ "type": "string" }));
        let object = |properties: Value, required: &[&str]| json!({ "type": "object", "properties": properties, "required": required });
        let schema = match route.api.envelope {
            "Flat" => object(json!({ "ok": ok, "error": text, "code": text }), &["ok", "error", "code"]),
            "Text" => object(json!({ "ok": ok, "error": text }), &["ok", "error"]),
            "Nested" => {
                let error = object(json!({ "code": text, "message": text }), &["code", "message"]);
                object(json!({ "ok": ok, "error": error }), &["ok", "error"])
            }
            _ => object(json!({ "error": text }), &["error"]),
        };
        self.named(&format!("{}Error", route.api.envelope), |_| schema)
    }

    fn message(&mut self, message: &MessageDescriptor, way: Way) -> Value {
        let suffix = if way == Way::In && self.written.contains(message.full_name()) { "Input" } else { "" };
        self.named(&format!("{}{suffix}", message.full_name()), |schemas| {
            let schema = if shape(message).flag("transparent") {
                any_of(Field::visible(message).iter().map(|field| schemas.field(field, way)).collect())
            } else {
                schemas.object(message, way, |_| false)
            };
            described(schema, comment(&message.parent_file(), message.path()))
        })
    }

    fn object(&mut self, message: &MessageDescriptor, way: Way, leave_out: impl Fn(&str) -> bool) -> Value {
        let fields = Field::members(message).into_iter().filter(|field| !leave_out(field.key()));
        let properties: Map<_, _> = fields.map(|field| (field.key().into(), self.field(&field, way))).collect();
        let required: Vec<_> = required(message, way).into_iter().filter(|key| !leave_out(key)).collect();
        let mut object = json!({ "type": "object", "properties": properties, "required": required });
        // Otherwise it goes unsaid: generators would let any misspelt member pass.
        if Field::visible(message).iter().any(Field::takes_the_rest) {
            object["additionalProperties"] = true.into();
        } else if way == Way::In && shape(message).flag("strict") {
            object["additionalProperties"] = false.into();
        }
        object
    }

    pub fn field(&mut self, field: &Field, way: Way) -> Value {
        let mut schema = match field.kind() {
            _ if field.is("Json") => json!({}),
            _ if field.is("Attachment") => file(),
            Kind::Message(message) => self.message(&message, way),
            Kind::Enum(values) => {
                json!({ "type": "string", "enum": Vec::from_iter(wire_values(&values).into_iter().map(|(_, wire)| wire)) })
            }
            Kind::Bytes if field.json.flag("base64") => json!({ "type": "string", "contentEncoding": "base64" }),
            Kind::String | Kind::Bytes => json!({ "type": "string" }),
            Kind::Bool => json!({ "type": "boolean" }),
            Kind::Double | Kind::Float => json!({ "type": "number" }),
            _ => json!({ "type": "integer" }),
        };
        if field.descriptor.is_map() {
            schema = json!({ "type": "object", "additionalProperties": schema });
        } else if field.descriptor.is_list() {
            schema = json!({ "type": "array", "items": schema });
        }
        // Any JSON includes null.
        if field.is_nullable() && schema != json!({}) {
            schema = any_of(vec![schema, json!({ "type": "null" })]);
        }
        described(schema, comment(&field.descriptor.parent_file(), field.descriptor.path()))
    }
}

/// A whole body of bytes.
pub fn file() -> Value {
    json!({ "type": "string", "format": "binary" })
}
