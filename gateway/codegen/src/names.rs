//! The Rust names that prost and tonic give to protobuf things, and the comments on them.

use heck::{ToSnakeCase, ToUpperCamelCase};
use prost_reflect::{FileDescriptor, OneofDescriptor};

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum false final fn for gen if \
    impl in let loop macro match mod move mut override priv pub ref return static struct trait true try type typeof unsafe \
    unsized use virtual where while yield";

pub fn snake(name: &str) -> String {
    let name = name.to_snake_case();
    if KEYWORDS.split(' ').any(|keyword| keyword == name) { format!("r#{name}") } else { name }
}

pub fn camel(name: &str) -> String {
    name.to_upper_camel_case()
}

/// The path of a message, enum or oneof from its package's module.
pub fn path(package: &str, full_name: &str) -> String {
    let mut parts: Vec<_> = full_name[package.len() + 1..].split('.').collect();
    let name = parts.pop().map(camel);
    parts.into_iter().map(snake).chain(name).collect::<Vec<_>>().join("::")
}

pub fn variant(oneof: &OneofDescriptor, field: &str) -> String {
    format!("{}::{}", path(oneof.parent_message().package_name(), oneof.full_name()), camel(field))
}

/// The comment above the element at `path`.
pub fn comment(file: &FileDescriptor, path: &[i32]) -> Option<String> {
    let locations = &file.file_descriptor_proto().source_code_info.as_ref()?.location;
    let text = locations.iter().find(|location| location.path == path)?.leading_comments.as_ref()?;
    Some(text.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n"))
}
