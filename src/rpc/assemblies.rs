//! The Assemblies service.

use tavernd::api::assemblies_server::Assemblies;
use tavernd::api::*;
use tonic::Request;

use super::{Reply, Rpc};
use crate::audit::records;
use crate::session::chat;

#[tonic::async_trait]
impl Assemblies for Rpc {
    async fn get_assembly_capabilities(
        &self,
        _: Request<GetAssemblyCapabilitiesRequest>,
    ) -> Reply<GetAssemblyCapabilitiesResponse> {
        Ok(records::capabilities(self.0.turns.records).into())
    }

    async fn list_assemblies(&self, request: Request<ListAssembliesRequest>) -> Reply<ListAssembliesResponse> {
        self.run(request, |app, request| app.store.read(|db| records::list(db, app.turns.records, request.session_id)))
            .await
    }

    async fn get_assembly(&self, request: Request<GetAssemblyRequest>) -> Reply<GetAssemblyResponse> {
        self.read(request, records::get).await
    }

    async fn preview_turn(&self, request: Request<PreviewTurnRequest>) -> Reply<PreviewTurnResponse> {
        Ok(chat::preview(&self.0.turns, request.into_inner()).await?.into())
    }

    async fn list_traces(&self, request: Request<ListTracesRequest>) -> Reply<ListTracesResponse> {
        self.run(request, |app, request| {
            app.store.read(|db| records::traces(db, app.turns.records, request.session_id))
        })
        .await
    }

    async fn get_active(&self, request: Request<GetActiveRequest>) -> Reply<GetActiveResponse> {
        self.run(request, |app, request| app.store.read(|db| app.turns.preparer.active(db, request.session_id))).await
    }
}
