//! The caller's side of the sandbox: its limits, and the waiting.
//!
//! QuickJS runs on a thread of its own, which serves one sandbox and ends with it, so nothing passes from one turn to
//! another. It looks for a reason to stop only every 10,000 steps, and one step can be slow. The caller
//! therefore keeps the time, and walks away from a thread that does not answer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::engine::{self, Call, MAX_MEMORY, Report, Thrown};
use crate::text;

/// How long one call may take, such as the template of one message.
const DEADLINE: Duration = Duration::from_secs(2);
/// How long all the calls of a sandbox may take together.
const ALLOWANCE: Duration = Duration::from_secs(6);
/// How long a script that is told to stop has to say where it was.
const GRACE: Duration = Duration::from_millis(250);
/// How often a waiting caller looks whether it has been cancelled.
const TICK: Duration = Duration::from_millis(20);
/// A turn takes one for its request and one for its reply.
const SPARES: usize = 2;
const MAX_MESSAGE_UNITS: usize = 160;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it threw {message}")]
    Threw { message: String, stack: String },
    #[error("it ran for more than {} s", DEADLINE.as_secs())]
    Deadline { stack: String },
    #[error("the scripts of this turn have used up their {} s", ALLOWANCE.as_secs())]
    Allowance,
    #[error("it needs more than {} MiB", MAX_MEMORY >> 20)]
    Memory { stack: String },
    #[error("the request was cancelled")]
    Cancelled,
    #[error("{0}")]
    Refused(String),
}

impl Fault {
    /// QuickJS's backtrace, or nothing.
    pub fn stack(&self) -> &str {
        match self {
            Self::Threw { stack, .. } | Self::Deadline { stack } | Self::Memory { stack } => stack,
            Self::Allowance | Self::Cancelled | Self::Refused(_) => "",
        }
    }
}

/// Runtimes that no card has touched, started ahead so that the next sandboxes need not wait for one.
#[derive(Default)]
pub struct Spare(Mutex<VecDeque<Worker>>);

impl Spare {
    fn take(&self) -> Result<Worker, Fault> {
        let mut ready = self.0.lock();
        while ready.len() <= SPARES {
            ready.push_back(Worker::start()?);
        }
        Ok(ready.pop_front().expect("it has just been filled"))
    }
}

pub struct Sandbox<'a> {
    spare: &'a Spare,
    /// What the clock says throughout, in milliseconds since the epoch.
    now: i64,
    dice: Rng,
    cancelled: Option<CancellationToken>,
    spent: Duration,
    worker: Option<Worker>,
}

impl<'a> Sandbox<'a> {
    /// It costs nothing until it is called.
    pub fn new(spare: &'a Spare, now: i64, seed: u64, cancelled: Option<&CancellationToken>) -> Self {
        Self {
            spare,
            now,
            dice: Rng::with_seed(seed),
            cancelled: cancelled.cloned(),
            spent: Duration::ZERO,
            worker: None,
        }
    }

    /// Returns the dice that it had.
    pub fn swap_dice(&mut self, dice: Rng) -> Rng {
        std::mem::replace(&mut self.dice, dice)
    }

    /// Gives the calls that follow the time of a turn of their own.
    pub fn renew_allowance(&mut self) {
        self.spent = Duration::ZERO;
    }

    /// Whether what earlier calls left in it is still there. A call that passes a limit takes all that with it.
    pub fn is_running(&self) -> bool {
        self.worker.is_some()
    }

    /// Calls an export of a module in `js/`. `answer` is given each question that it asks meanwhile, as JSON.
    pub fn call<T: DeserializeOwned>(
        &mut self,
        (module, export): (&'static str, &'static str),
        input: &impl Serialize,
        answer: &mut dyn FnMut(&str) -> Result<String, String>,
    ) -> Result<T, Fault> {
        if self.spent >= ALLOWANCE {
            return Err(Fault::Allowance);
        }
        let input = serde_json::to_string(input).map_err(|error| Fault::Refused(error.to_string()))?;
        let worker = self.worker.take().map_or_else(|| self.spare.take(), Ok)?;
        let started = Instant::now();
        _ = worker.calls.send(Call { module, export, input, now: self.now, seed: self.dice.u64(..) });
        let result = worker.wait(started + DEADLINE, self.cancelled.as_ref(), answer);
        self.spent += started.elapsed();
        if matches!(result, Ok(_) | Err(Fault::Threw { .. })) {
            self.worker = Some(worker);
        }
        let unfit = |error: serde_json::Error| format!("its result cannot be read ({:?})", error.classify());
        serde_json::from_str(&result?).map_err(|error| Fault::Refused(unfit(error)))
    }
}

struct Worker {
    calls: Sender<Call>,
    reports: Receiver<Report>,
    stop: Arc<AtomicBool>,
}

impl Worker {
    fn start() -> Result<Self, Fault> {
        let ((calls, to_run), (reporter, reports)) = (mpsc::channel(), mpsc::channel());
        let stop = Arc::new(AtomicBool::new(false));
        engine::spawn(to_run, reporter, Arc::clone(&stop))
            .map_err(|error| Fault::Refused(format!("the sandbox could not start: {error}")))?;
        Ok(Self { calls, reports, stop })
    }

    fn wait(
        &self,
        deadline: Instant,
        cancelled: Option<&CancellationToken>,
        answer: &mut dyn FnMut(&str) -> Result<String, String>,
    ) -> Result<String, Fault> {
        loop {
            if cancelled.is_some_and(CancellationToken::is_cancelled) {
                return Err(Fault::Cancelled);
            }
            match self.reports.recv_timeout(TICK) {
                Ok(Report::Done(result)) => return result.map_err(fault),
                Ok(Report::Question(question, reply)) => _ = reply.send(answer(&question)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Fault::Refused("the sandbox stopped".into())),
            }
            if Instant::now() >= deadline {
                return Err(Fault::Deadline { stack: self.interrupt() });
            }
        }
    }

    /// Returns where the script was, if it says so in time.
    fn interrupt(&self) -> String {
        self.stop.store(true, Ordering::Relaxed);
        match self.reports.recv_timeout(GRACE) {
            Ok(Report::Done(Err(thrown))) => thrown.stack,
            _ => String::new(),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

fn fault(Thrown { message, stack }: Thrown) -> Fault {
    // With no memory left even for the error, QuickJS throws null.
    if ["InternalError: out of memory", "null"].contains(&message.as_str()) {
        return Fault::Memory { stack };
    }
    Fault::Threw { message: text::cut(&message, MAX_MESSAGE_UNITS).to_owned(), stack }
}
