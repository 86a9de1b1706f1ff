//! The Templates service.

use tavernd::api::templates_server::Templates;

use super::Rpc;

#[tonic::async_trait]
impl Templates for Rpc {}
