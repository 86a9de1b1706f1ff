//! Turns that begin together are prepared a few at a time, so that they leave a core to the replies that are streaming.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};

/// After this long, as with a slow script, a turn goes on without keeping others waiting.
const MAX_HOLD: Duration = Duration::from_millis(50);

pub struct Admission(Arc<Semaphore>);

/// Dropping it lets the next turn in.
pub struct Place {
    _held: oneshot::Sender<()>,
}

impl Default for Admission {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self(Arc::new(Semaphore::new(cores.max(2) - 1)))
    }
}

impl Admission {
    pub async fn enter(&self) -> Place {
        let (permit, (held, left)) = (Arc::clone(&self.0).acquire_owned().await, oneshot::channel());
        tokio::spawn(async move {
            _ = tokio::time::timeout(MAX_HOLD, left).await;
            drop(permit);
        });
        Place { _held: held }
    }
}
