//! Which chats have work going on in the background, and what went wrong with the last.

use std::collections::HashMap;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::error::Result;

/// So that one slow service does not hold up the chats of another.
const AT_ONCE: usize = 4;

/// One kind of work, by the key of its chat.
pub struct Chores {
    chats: Mutex<HashMap<i64, Progress>>,
    places: Semaphore,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub is_running: bool,
    /// The chat has changed since the running step read it.
    is_due: bool,
    pub problem: Option<(String, Instant)>,
}

impl Default for Chores {
    fn default() -> Self {
        Self { chats: Mutex::default(), places: Semaphore::new(AT_ONCE) }
    }
}

impl Chores {
    pub fn progress(&self, chat: i64) -> Progress {
        self.chats.lock().get(&chat).cloned().unwrap_or_default()
    }

    /// Repeats `step` for as long as it says that more is left. If the chat's work is running, that takes over. After a
    /// failure nothing more is tried until the next call, since a try may cost money.
    pub async fn run<Step: Future<Output = Result<bool>>>(&self, chat: i64, step: impl Fn() -> Step) {
        if !self.begin(chat) {
            return;
        }
        loop {
            let _place = self.places.acquire().await;
            self.chats.lock().entry(chat).or_default().is_due = false;
            let outcome = step().await;
            let mut chats = self.chats.lock();
            let progress = chats.entry(chat).or_default();
            progress.problem = outcome.as_ref().err().map(|error| (error.message.clone(), Instant::now()));
            match outcome {
                Ok(true) => {}
                _ if progress.is_due => {}
                Ok(false) => break drop(chats.remove(&chat)),
                Err(_) => break progress.is_running = false,
            }
        }
    }

    fn begin(&self, chat: i64) -> bool {
        let mut chats = self.chats.lock();
        let progress = chats.entry(chat).or_default();
        progress.is_due = true;
        !std::mem::replace(&mut progress.is_running, true)
    }
}
