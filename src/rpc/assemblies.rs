//! The Assemblies service.

use tavernd::api::assemblies_server::Assemblies;

use super::Rpc;

#[tonic::async_trait]
impl Assemblies for Rpc {}
