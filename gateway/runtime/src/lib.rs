//! Serves tonic services as JSON routes, in process.
//!
//! `tavernd-gateway-codegen` describes each route as a [`Route`] and binds it to a service method as an [`Endpoint`].
//! All behaviour lives here, where it can be read and tested. Nothing in this crate knows what the services do.

mod answer;
mod body;
mod call;
mod endpoint;
mod fault;
mod read;
mod route;
mod router;
mod values;
mod write;

pub use answer::Answer;
pub use axum::http::Method;
pub use endpoint::Endpoint;
pub use fault::{Envelope, Fault};
pub use read::{FromJson, Members, Mismatch, ReadMembers, Rules, read_enum};
pub use route::{Api, Codes, Events, Parameter, Route, Selector};
pub use router::router;
pub use serde_json::value::RawValue;
pub use values::{Attachment, Json};
pub use write::{Object, ToJson, WriteMembers, is_empty, write_enum, write_message};
