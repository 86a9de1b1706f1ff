//! What each request to the model was made of, and what was sent.

mod findings;
mod forget;
pub mod legacy;
mod lore;
mod parts;
mod record;
pub mod records;
mod sections;
mod shared_start;
mod snapshots;
mod stored;
mod subject;
pub mod views;
mod wire;

pub use findings::diagnostics;
pub use forget::forget_message;
pub use lore::diagnostic;
pub use record::{Recording, Sending, assembly_failed, attempt_failed};
pub use records::Limits;
pub use shared_start::shared_start;
pub use snapshots::{Capture, Outgoing, Snapshots};
pub use stored::Record;
pub use subject::{BookStamp, Subject};
