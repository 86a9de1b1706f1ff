//! The Resources service.

use tavernd::api::resources_server::Resources;

use super::Rpc;

#[tonic::async_trait]
impl Resources for Rpc {}
