//! `tavernd serve`.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use tokio::net::TcpListener;

use super::{DataDir, Outcome};
use crate::app::App;
use crate::server;

/// How long a write that is under way gets to finish, once the connections are closed.
const LAST_WRITES: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Serve {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, env = "TAVERND_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:8731")]
    listen: String,
    #[command(flatten)]
    data: DataDir,
    /// The base URL of a model service, such as http://127.0.0.1:8080/v1; its key is read from TAVERND_API_KEY
    #[arg(long, env = "TAVERND_MODEL_URL", value_name = "URL")]
    model_url: Option<String>,
    /// The model to ask that service for
    #[arg(long, env = "TAVERND_MODEL", value_name = "NAME")]
    model: Option<String>,
}

impl Serve {
    pub fn run(self) -> Outcome {
        let runtime = tokio::runtime::Runtime::new().map_err(|error| format!("cannot start: {error}"))?;
        let outcome = runtime.block_on(self.serve());
        runtime.shutdown_timeout(LAST_WRITES);
        outcome
    }

    async fn serve(self) -> Outcome {
        let cannot_listen =
            |error| format!("cannot listen on {}: {error}; choose another address with --listen", self.listen);
        let store = self.data.open()?;
        let listener = TcpListener::bind(&self.listen).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let signal = stop_signal().map_err(|error| format!("cannot watch for signals: {error}"))?;
        let app = Arc::new(App::start(store).map_err(|error| format!("cannot start: {error}"))?);

        println!("tavernd is listening on http://{address}");
        println!("Data is kept in {}", self.data.path()?.display());

        let stop = async {
            signal.await;
            app.stopping.cancel();
        };
        tokio::join!(server::serve(listener, Arc::clone(&app)), stop);
        Ok(())
    }
}

/// Ctrl-C or SIGTERM. The handlers are in place when this returns, before anyone is told that the server is up.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
