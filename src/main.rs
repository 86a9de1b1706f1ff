//! The tavernd server and its command line. `docs/architecture.md` is the map of these modules.

mod app;
mod audit;
mod blocking;
mod cli;
mod clock;
mod console;
mod error;
mod formats;
mod ids;
mod import;
mod library;
mod model;
mod play;
mod prompt;
mod rpc;
mod server;
mod session;
mod store;
mod templates;
mod text;

fn main() -> std::process::ExitCode {
    cli::run()
}
