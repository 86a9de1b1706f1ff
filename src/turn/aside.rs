//! A request that belongs to no story: it goes to the default model as it is, and nothing is stored.

use std::sync::Arc;

use futures_util::StreamExt;

use super::Turns;
use crate::blocking;
use crate::error::{Code, Result};
use crate::library::connections;
use crate::model::{Call, Ending, Failure, Piece};
use crate::prompt::Request;

impl Turns {
    /// The inner error is the model's, once retries have not cured it. The request ends when its caller goes away.
    pub async fn aside(self: &Arc<Self>, request: Request) -> Result<Result<Box<Ending>, Failure>> {
        let turns = Arc::clone(self);
        let connection = blocking::run(move || turns.store.read(|db| connections::in_force(db, turns.models(), None)));
        let call = self.models().prepare(&connection.await?, &request, 0);
        let answer = self.stopping.run_until_cancelled(with_retries(&call)).await;
        answer.ok_or_else(|| Code::ShuttingDown.error("the server is stopping"))
    }
}

async fn with_retries(call: &Call) -> Result<Box<Ending>, Failure> {
    let (mut failed, mut pieces) = (0, call.attempt());
    loop {
        match pieces.next().await.expect("an attempt yields its end or a failure last") {
            Ok(Piece::End(ending)) => return Ok(ending),
            Ok(Piece::Text(_) | Piece::Reasoning(_)) => {}
            Err(failure) => {
                failed += 1;
                tokio::time::sleep(failure.retry_delay(failed).ok_or(failure)?).await;
                pieces = call.attempt();
            }
        }
    }
}
