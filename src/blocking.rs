//! Operations are plain blocking functions. This is the one way from async code to them.

use crate::error::{Error, Result};

/// Runs `work` off the async threads. It finishes even if the caller goes away, and a panic costs only this call.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
