//! What each request to the model was made of, and what was sent.

mod snapshots;

pub use snapshots::{Capture, Outgoing, Snapshots};
