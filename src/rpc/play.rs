//! The Play service.

use tavernd::api::play_server::Play;

use super::Rpc;

#[tonic::async_trait]
impl Play for Rpc {}
