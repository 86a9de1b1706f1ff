//! Operations are plain blocking functions. This is the one way from async code to them.

use std::any::Any;

use crate::error::{Error, Result};

/// Further operations wait their turn, which is safe because none waits for one that has not begun. Each thread has a
/// heap of its own, and in a rush most of them would only wait for the store's one writer.
pub const MAX_THREADS: usize = 64;

type Answer = Box<dyn Any + Send>;

/// Runs `work` off the async threads. It finishes even if the caller goes away, and a panic costs only this call.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let answer = spawn(Box::new(move || Box::new(work()))).await?;
    *answer.downcast().expect("the answer is what `work` returned")
}

/// Not generic, since tokio's task machinery would otherwise be compiled once for each of some 150 RPCs.
async fn spawn(work: Box<dyn FnOnce() -> Answer + Send>) -> Result<Answer> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}
