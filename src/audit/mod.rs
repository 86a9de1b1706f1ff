//! What each request to the model was made of, and what was sent.

mod detail;
mod lore;
mod record;
pub mod records;
mod sections;
mod snapshots;
mod subject;
mod trace;
pub mod views;

pub use record::{Recording, Sending, assembly_failed, attempt_failed};
pub use records::Limits;
pub use snapshots::{Capture, Outgoing, Snapshots};
pub use subject::{BookStamp, Subject};
