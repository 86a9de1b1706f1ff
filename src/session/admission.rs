//! Turns that begin together are prepared a few at a time, so that they leave a core to the replies that are streaming.

use std::pin::pin;
use std::time::Duration;

use tokio::sync::Semaphore;

/// After this long, as with a slow script or resolver, a turn goes on without keeping others waiting.
const MAX_HOLD: Duration = Duration::from_millis(50);

pub struct Admission(Semaphore);

impl Default for Admission {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self(Semaphore::new(cores.max(2) - 1))
    }
}

impl Admission {
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let (place, mut work) = (self.0.acquire().await, pin!(work));
        let early = tokio::time::timeout(MAX_HOLD, &mut work).await;
        drop(place);
        match early {
            Ok(done) => done,
            Err(_) => work.await,
        }
    }
}
