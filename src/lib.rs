//! The API of the `tavernd` server, for Rust programs that talk to one.
//!
//! The server itself is the binary of this package, and none of it is public.

/// The messages, clients and service traits of the protobuf package `tavern.v1`.
#[allow(clippy::all, irrefutable_let_patterns, unreachable_patterns, unused_variables, rustdoc::all)]
pub mod api {
    pub use gateway::{Attachment, Json};

    include!(concat!(env!("OUT_DIR"), "/tavern.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/codec.rs"));
}
