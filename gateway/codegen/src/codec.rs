//! The JSON codec: one line for each field of each message that a route reads or writes.

use std::collections::BTreeMap;

use prost_reflect::{EnumDescriptor, Kind, MessageDescriptor};

use crate::Result;
use crate::field::{Field, shape, wire_values};
use crate::model::Model;
use crate::names::{path, snake, variant};
use crate::options::PACKAGE;

pub fn emit(model: &Model) -> Result<String> {
    let mut code = String::new();
    code.extend(model.enums.iter().map(enum_codec));
    // Any message can be written, so that one can also be the detail of an error.
    code.extend(model.messages.iter().map(writer));
    let mut read = BTreeMap::new();
    for route in &model.routes {
        reach(&route.rpc.input(), &mut Vec::new(), &mut read)
            .map_err(|error| format!("{}: {error}", route.rpc.full_name()))?;
    }
    for message in model.messages.iter().filter(|message| shape(message).flag("readable")) {
        reach(message, &mut Vec::new(), &mut read)?;
    }
    code.extend(read.values().map(reader));
    Ok(code)
}

/// Collects the messages that reading `message` involves. None may contain itself: the reader would then recurse as
/// deep as the caller liked.
fn reach(
    message: &MessageDescriptor,
    above: &mut Vec<String>,
    found: &mut BTreeMap<String, MessageDescriptor>,
) -> Result<()> {
    let name = message.full_name().to_owned();
    if above.contains(&name) {
        return Err(format!("{name} contains itself, so it cannot be part of a JSON request").into());
    }
    if message.package_name() != PACKAGE && found.insert(name.clone(), message.clone()).is_none() {
        above.push(name);
        for field in Field::visible(message) {
            field.kind().as_message().map(|inner| reach(inner, above, found)).transpose()?;
        }
        above.pop();
    }
    Ok(())
}

fn enum_codec(enumeration: &EnumDescriptor) -> String {
    let (name, values) = (path(enumeration.package_name(), enumeration.full_name()), wire_values(enumeration));
    let table: Vec<_> = values.iter().map(|(number, wire)| format!("({number}, {wire:?})")).collect();
    let table = table.join(", ");
    format!(
        "impl gateway::ToJson for {name} {{
    fn write(&self, out: &mut Vec<u8>) {{ gateway::write_enum(&[{table}], *self as i32, out) }}
}}
impl gateway::FromJson for {name} {{
    fn read(raw: &gateway::RawValue) -> Result<Self, gateway::Mismatch> {{ gateway::read_enum(&[{table}], raw) }}
}}\n"
    )
}

fn writer(message: &MessageDescriptor) -> String {
    let name = path(message.package_name(), message.full_name());
    let fields = Field::visible(message);
    if shape(message).flag("transparent") {
        let tries: String = fields
            .iter()
            .map(|field| {
                format!("if let Some(value) = {} {{ return {}.write(out) }}\n", held(field), wire_value(field))
            })
            .collect();
        return format!(
            "impl gateway::ToJson for {name} {{\n    fn write(&self, out: &mut Vec<u8>) {{\n{tries}out.extend(b\"null\") }}\n}}\n"
        );
    }
    let members: String = fields.iter().map(write_member).collect();
    format!(
        "impl gateway::WriteMembers for {name} {{
    fn write_members(&self, object: &mut gateway::Object) {{\n{members}    }}
}}
impl gateway::ToJson for {name} {{
    fn write(&self, out: &mut Vec<u8>) {{ gateway::write_message(self, out) }}
}}\n"
    )
}

/// An expression for the field's value, as an `Option` of a reference.
fn held(field: &Field) -> String {
    let name = snake(field.descriptor.name());
    match field.oneof() {
        Some(oneof) => {
            let (owner, variant) = (snake(oneof.name()), variant(&oneof, field.descriptor.name()));
            format!("match &self.{owner} {{ Some({variant}(value)) => Some(value), _ => None }}")
        }
        None if field.descriptor.supports_presence() => format!("self.{name}.as_ref()"),
        None => format!("Some(&self.{name})"),
    }
}

/// prost holds an enum as its number, which has to become the enum again to be written.
fn wire_value(field: &Field) -> String {
    let Kind::Enum(enumeration) = field.kind() else { return "value".into() };
    let named = format!("{}::try_from(*value).ok()", path(enumeration.package_name(), enumeration.full_name()));
    if field.descriptor.is_list() { format!("value.iter().map(|value| {named}).collect::<Vec<_>>()") } else { named }
}

fn write_member(field: &Field) -> String {
    let quoted = serde_json::Value::from(field.key()).to_string();
    let write = if field.json.flag("inline") {
        "gateway::WriteMembers::write_members(value, object)".into()
    } else if field.json.flag("rest") {
        "object.splice(value)".into()
    } else {
        format!("object.field({quoted:?}, &{})", wire_value(field))
    };
    let omits_empty = field.json.flag("omit_empty");
    let mut filter = String::from(if omits_empty { ".filter(|value| !gateway::is_empty(*value))" } else { "" });
    // A gRPC caller may have stored a number that has no name. Where the member may be absent, it is never null.
    if let Kind::Enum(values) = field.descriptor.kind()
        && !field.descriptor.is_list()
        && (omits_empty || field.descriptor.supports_presence())
    {
        let named: Vec<_> = wire_values(&values).into_iter().map(|(number, _)| number).collect();
        filter += &format!(".filter(|value| {named:?}.contains(*value))");
    }
    let null = format!("object.field({quoted:?}, &None::<bool>)");
    let otherwise = match field.json.text("null_sets").zip(field.oneof()) {
        Some((flag, oneof)) => {
            format!(" else if let Some({}(_)) = self.{} {{ {null} }}", variant(&oneof, &flag), snake(oneof.name()))
        }
        None if field.is_nullable() => format!(" else {{ {null} }}"),
        None => String::new(),
    };
    format!("        if let Some(value) = {}{filter} {{ {write} }}{otherwise}\n", held(field))
}

fn reader(message: &MessageDescriptor) -> String {
    let name = path(message.package_name(), message.full_name());
    let mut fields = Field::visible(message);
    let from_json = |body: &str| {
        format!(
            "impl gateway::FromJson for {name} {{
    fn read(raw: &gateway::RawValue) -> Result<Self, gateway::Mismatch> {{ {body} }}
}}\n"
        )
    };
    if shape(message).flag("transparent") {
        let tries: Vec<_> = fields.iter().map(read_whole).collect();
        return from_json(
            &tries.into_iter().reduce(|first, next| format!("{first}.or_else(|_| {next})")).unwrap_or_default(),
        );
    }
    fields.sort_by_key(Field::takes_the_rest);
    let values: String = fields.iter().filter_map(|field| read_member(field, &fields)).collect();
    let strict = shape(message).flag("strict");
    let shorthand = fields.iter().find(|field| field.json.flag("shorthand")).map(Field::key);
    format!(
        "impl gateway::ReadMembers for {name} {{
    const STRICT: bool = {strict};
    const SHORTHAND: Option<&'static str> = {shorthand:?};
    fn take_from(members: &mut gateway::Members) -> Result<Self, gateway::Mismatch> {{
        Ok(Self {{\n{values}            ..Default::default() }})
    }}
}}\n"
    ) + &from_json("gateway::ReadMembers::from_object(raw)")
}

/// The type to read, and how `value` of that type becomes what prost holds.
fn reading(field: &Field) -> (String, &'static str) {
    let Kind::Enum(enumeration) = field.kind() else { return ("_".into(), "value") };
    let name = path(enumeration.package_name(), enumeration.full_name());
    if field.descriptor.is_list() {
        (format!("Vec<{name}>"), "value.into_iter().map(i32::from).collect()")
    } else {
        (name, "i32::from(value)")
    }
}

/// Reads `raw` as one field of a transparent message.
fn read_whole(field: &Field) -> String {
    let (kind, value) = reading(field);
    let assignment = match field.oneof() {
        Some(oneof) => format!("{}: Some({}({value}))", snake(oneof.name()), variant(&oneof, field.descriptor.name())),
        None if field.descriptor.supports_presence() => format!("{}: Some({value})", snake(field.descriptor.name())),
        None => format!("{}: {value}", snake(field.descriptor.name())),
    };
    format!("<{kind} as gateway::FromJson>::read(raw).map(|value| Self {{ {assignment} }})")
}

/// One `name: value,` of the struct. A oneof is read whole, at its first member.
fn read_member(field: &Field, siblings: &[Field]) -> Option<String> {
    let Some(oneof) = field.oneof() else {
        let default = if field.descriptor.supports_presence() { "" } else { ".unwrap_or_default()" };
        return Some(format!("            {}: {}{default},\n", snake(field.descriptor.name()), take(field)));
    };
    let choices: Vec<_> = siblings.iter().filter(|sibling| sibling.oneof().as_ref() == Some(&oneof)).collect();
    let keys = choices.iter().map(|choice| choice.key()).collect::<Vec<_>>().join(", ");
    let takes = choices.iter().map(|choice| take(choice)).collect::<Vec<_>>().join(", ");
    (choices[0].descriptor == field.descriptor)
        .then(|| format!("            {}: gateway::Members::at_most_one({keys:?}, [{takes}])?,\n", snake(oneof.name())))
}

/// An expression that takes the field out of `members`, as an `Option`.
fn take(field: &Field) -> String {
    if field.json.flag("inline") {
        return "Some(gateway::ReadMembers::take_from(members)?)".into();
    }
    if field.json.flag("rest") {
        return "members.take_rest()".into();
    }
    let (kind, value) = reading(field);
    let (key, nullable, invalid) = (field.key(), field.is_nullable(), field.json.text("invalid"));
    let flags =
        ["required", "lenient", "unchecked"].map(|flag| format!("{flag}: {}", field.json.flag(flag))).join(", ");
    let arguments =
        format!("::<{kind}>({key:?}, gateway::Rules {{ nullable: {nullable}, {flags}, invalid: {invalid:?} }})?");
    let Some(oneof) = field.oneof() else { return format!("members.take{arguments}.map(|value| {value})") };
    let given = format!("|value| {}({value})", variant(&oneof, field.descriptor.name()));
    match field.json.text("null_sets") {
        Some(flag) => format!(
            "members.take_or_null{arguments}.map(|given| given.map_or({}(true), {given}))",
            variant(&oneof, &flag)
        ),
        None => format!("members.take{arguments}.map({given})"),
    }
}
