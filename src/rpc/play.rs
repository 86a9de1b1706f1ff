//! The Play service.

use std::sync::Arc;

use futures_util::StreamExt;
use tavernd::api::play_server::Play;
use tavernd::api::*;
use tonic::{Request, Response};

use super::{Events, Reply, Rpc};
use crate::app::App;
use crate::error::Result;
use crate::import;
use crate::play::{coordinates, detach, files, focus, import_context, playthrough, relink, sessions};
use crate::session::{self, chat};

#[tonic::async_trait]
impl Play for Rpc {
    async fn start_playthrough(&self, request: Request<StartPlaythroughRequest>) -> Reply<StartPlaythroughResponse> {
        self.run(request, |app, request| {
            Ok(StartPlaythroughResponse { story: Some(playthrough::start(app, request)?) })
        })
        .await
    }

    async fn list_playthroughs(&self, request: Request<ListPlaythroughsRequest>) -> Reply<ListPlaythroughsResponse> {
        self.run(request, |app, request| playthrough::list(&app.workspace, request)).await
    }

    async fn get_playthrough(&self, request: Request<GetPlaythroughRequest>) -> Reply<GetPlaythroughResponse> {
        self.run(request, |app, request| Ok(GetPlaythroughResponse { story: Some(playthrough::get(app, request)?) }))
            .await
    }

    type WatchPlaythroughStream = Events<WatchPlaythroughResponse>;

    async fn watch_playthrough(
        &self,
        request: Request<WatchPlaythroughRequest>,
    ) -> Reply<Self::WatchPlaythroughStream> {
        self.stream(playthrough::watch(Arc::clone(&self.0), request.into_inner().playthrough_id).await?)
    }

    async fn update_playthrough(&self, request: Request<UpdatePlaythroughRequest>) -> Reply<UpdatePlaythroughResponse> {
        self.run(request, |app, request| {
            Ok(UpdatePlaythroughResponse { playthrough: Some(playthrough::update(&app.workspace, request)?) })
        })
        .await
    }

    async fn delete_playthrough(&self, request: Request<DeletePlaythroughRequest>) -> Reply<DeletePlaythroughResponse> {
        self.run(request, |app, request| playthrough::delete(app, &request.playthrough_id).map(|()| Default::default()))
            .await
    }

    async fn choose_greeting(&self, request: Request<ChooseGreetingRequest>) -> Reply<ChooseGreetingResponse> {
        self.run(request, |app, request| {
            Ok(ChooseGreetingResponse { story: Some(playthrough::choose_greeting(app, request)?) })
        })
        .await
    }

    async fn send_turn(&self, request: Request<SendTurnRequest>) -> Reply<SendTurnResponse> {
        self.generate(request, playthrough::send, |generation| SendTurnResponse { generation }).await
    }

    async fn swipe_turn(&self, request: Request<SwipeTurnRequest>) -> Reply<SwipeTurnResponse> {
        self.generate(request, playthrough::swipe, |generation| SwipeTurnResponse { generation }).await
    }

    async fn continue_turn(&self, request: Request<ContinueTurnRequest>) -> Reply<ContinueTurnResponse> {
        self.generate(request, playthrough::continue_reply, |generation| ContinueTurnResponse { generation }).await
    }

    async fn retry_turn(&self, request: Request<RetryTurnRequest>) -> Reply<RetryTurnResponse> {
        self.generate(request, playthrough::retry, |generation| RetryTurnResponse { generation }).await
    }

    async fn choose_variant(&self, request: Request<ChooseVariantRequest>) -> Reply<ChooseVariantResponse> {
        self.run(request, |app, request| {
            Ok(ChooseVariantResponse { story: Some(playthrough::choose_variant(app, request)?) })
        })
        .await
    }

    async fn roll_back_playthrough(
        &self,
        request: Request<RollBackPlaythroughRequest>,
    ) -> Reply<RollBackPlaythroughResponse> {
        self.run(request, |app, request| {
            Ok(RollBackPlaythroughResponse { story: Some(playthrough::roll_back(app, request)?) })
        })
        .await
    }

    async fn fork_playthrough(&self, request: Request<ForkPlaythroughRequest>) -> Reply<ForkPlaythroughResponse> {
        self.run(request, |app, request| Ok(ForkPlaythroughResponse { story: Some(playthrough::fork(app, request)?) }))
            .await
    }

    async fn set_display_override(
        &self,
        request: Request<SetDisplayOverrideRequest>,
    ) -> Reply<SetDisplayOverrideResponse> {
        self.run(request, |app, request| playthrough::set_display_override(app, request).map(|()| Default::default()))
            .await
    }

    async fn get_chrome(&self, request: Request<GetChromeRequest>) -> Reply<GetChromeResponse> {
        self.run(request, |app, _| Ok(GetChromeResponse { chrome: Some(app.chrome.get()?) })).await
    }

    async fn set_chrome(&self, request: Request<SetChromeRequest>) -> Reply<SetChromeResponse> {
        self.run(request, |app, request| Ok(SetChromeResponse { chrome: Some(app.chrome.set(request.mode())?) })).await
    }

    type WatchChromeStream = Events<WatchChromeResponse>;

    async fn watch_chrome(&self, request: Request<WatchChromeRequest>) -> Reply<Self::WatchChromeStream> {
        let modes = self.run(request, |app, _| app.chrome.watch()).await?.into_inner();
        self.stream(modes.map(|chrome| Ok(WatchChromeResponse { chrome: Some(chrome) })))
    }

    async fn get_workspace(&self, request: Request<GetWorkspaceRequest>) -> Reply<GetWorkspaceResponse> {
        self.run(request, |app, _| {
            Ok(GetWorkspaceResponse { workspace: Some(app.workspace.describe()?), active_timeline_path: None })
        })
        .await
    }

    async fn bind_workspace(&self, request: Request<BindWorkspaceRequest>) -> Reply<BindWorkspaceResponse> {
        self.run(request, |app, request| {
            Ok(BindWorkspaceResponse { workspace: Some(app.workspace.bind(&request.path)?) })
        })
        .await
    }

    async fn create_directory(&self, request: Request<CreateDirectoryRequest>) -> Reply<CreateDirectoryResponse> {
        self.run(request, |app, request| files::create_directory(&app.workspace, request)).await
    }

    async fn list_files(&self, request: Request<ListFilesRequest>) -> Reply<ListFilesResponse> {
        self.run(request, |app, request| files::list(&app.workspace, request)).await
    }

    async fn read_file(&self, request: Request<ReadFileRequest>) -> Reply<ReadFileResponse> {
        self.run(request, |app, request| files::read(&app.workspace, request)).await
    }

    async fn write_file(&self, request: Request<WriteFileRequest>) -> Reply<WriteFileResponse> {
        self.run(request, |app, request| files::write(&app.workspace, request)).await
    }

    async fn get_focus(&self, request: Request<GetFocusRequest>) -> Reply<GetFocusResponse> {
        self.run(request, |app, request| focus::of_playthrough(&app.workspace, request)).await
    }

    async fn get_timeline_focus(&self, request: Request<GetTimelineFocusRequest>) -> Reply<GetTimelineFocusResponse> {
        self.run(request, |app, request| focus::of_timeline(&app.workspace, request)).await
    }

    async fn detach_session(&self, request: Request<DetachSessionRequest>) -> Reply<DetachSessionResponse> {
        self.run(request, |app, request| detach::session(&app.workspace, request)).await
    }

    async fn relink_playthrough(&self, request: Request<RelinkPlaythroughRequest>) -> Reply<RelinkPlaythroughResponse> {
        self.run(request, |app, request| relink::playthrough(&app.workspace, request)).await
    }

    async fn create_session(&self, request: Request<CreateSessionRequest>) -> Reply<CreateSessionResponse> {
        self.run(request, |app, request| sessions::create(&app.workspace, request)).await
    }

    async fn branch_session(&self, request: Request<BranchSessionRequest>) -> Reply<BranchSessionResponse> {
        self.run(request, |app, request| sessions::branch(&app.store, request)).await
    }

    async fn send_user_message(&self, request: Request<SendUserMessageRequest>) -> Reply<SendUserMessageResponse> {
        self.run(request, sessions::send).await
    }

    async fn list_messages(&self, request: Request<ListMessagesRequest>) -> Reply<ListMessagesResponse> {
        self.read(request, sessions::messages).await
    }

    async fn import_chat(&self, request: Request<ImportChatRequest>) -> Reply<ImportChatResponse> {
        self.run(request, import::chat::import).await
    }

    async fn export_session(&self, request: Request<ExportSessionRequest>) -> Reply<ExportSessionResponse> {
        self.run(request, |app, request| {
            Ok(ExportSessionResponse { file: Some(import::chat::export_session(app, &request.session_id)?) })
        })
        .await
    }

    async fn export_playthrough(&self, request: Request<ExportPlaythroughRequest>) -> Reply<ExportPlaythroughResponse> {
        self.run(request, |app, request| {
            let file = import::chat::export_playthrough(app, &request.playthrough_id)?;
            Ok(ExportPlaythroughResponse { file: Some(file) })
        })
        .await
    }

    async fn get_coordinates(&self, request: Request<GetCoordinatesRequest>) -> Reply<GetCoordinatesResponse> {
        self.read(request, coordinates::get).await
    }

    async fn get_import_context(&self, request: Request<GetImportContextRequest>) -> Reply<GetImportContextResponse> {
        self.read(request, import_context::get).await
    }

    async fn bind_import_context(
        &self,
        request: Request<BindImportContextRequest>,
    ) -> Reply<BindImportContextResponse> {
        self.run(request, |app, request| import_context::bind(&app.workspace, request)).await
    }

    async fn unbind_import_context(
        &self,
        request: Request<UnbindImportContextRequest>,
    ) -> Reply<UnbindImportContextResponse> {
        self.run(request, |app, request| import_context::unbind(&app.store, request)).await
    }

    async fn list_sessions(&self, request: Request<ListSessionsRequest>) -> Reply<ListSessionsResponse> {
        self.read(request, session::list).await
    }

    async fn get_session(&self, request: Request<GetSessionRequest>) -> Reply<GetSessionResponse> {
        self.read(request, chat::get).await
    }

    async fn rename_session(&self, request: Request<RenameSessionRequest>) -> Reply<RenameSessionResponse> {
        self.write(request, chat::rename).await
    }

    async fn delete_session(&self, request: Request<DeleteSessionRequest>) -> Reply<DeleteSessionResponse> {
        self.run(request, |app, request| {
            playthrough::delete_session(app, &request.session_id).map(|()| Default::default())
        })
        .await
    }

    async fn send_message(&self, request: Request<SendMessageRequest>) -> Reply<SendMessageResponse> {
        self.run(request, |app, request| app.turns.send(&request)).await
    }

    async fn get_history(&self, request: Request<GetHistoryRequest>) -> Reply<GetHistoryResponse> {
        self.run(request, |app, request| chat::history_page(&app.turns, &request)).await
    }

    async fn display_reply(&self, request: Request<DisplayReplyRequest>) -> Reply<DisplayReplyResponse> {
        self.run(request, |app, request| chat::display_reply(&app.turns, &request)).await
    }

    async fn update_message(&self, request: Request<UpdateMessageRequest>) -> Reply<UpdateMessageResponse> {
        self.run(request, |app, request| chat::update_message(&app.turns, request)).await
    }

    type WatchSessionStream = Events<WatchSessionResponse>;

    async fn watch_session(&self, request: Request<WatchSessionRequest>) -> Reply<Self::WatchSessionStream> {
        let WatchSessionRequest { session_id, after } = request.into_inner();
        self.stream(self.0.turns.watch(&session_id, after).await?)
    }

    async fn cancel_turn(&self, request: Request<CancelTurnRequest>) -> Reply<CancelTurnResponse> {
        Ok(CancelTurnResponse { cancelled: self.0.turns.cancel(&request.get_ref().session_id).await? }.into())
    }

    async fn get_variables(&self, request: Request<GetVariablesRequest>) -> Reply<GetVariablesResponse> {
        self.read(request, chat::variables).await
    }

    async fn set_variables(&self, request: Request<SetVariablesRequest>) -> Reply<SetVariablesResponse> {
        self.write(request, chat::set_variables).await
    }

    async fn get_authors_note(&self, request: Request<GetAuthorsNoteRequest>) -> Reply<GetAuthorsNoteResponse> {
        self.read(request, chat::note).await
    }

    async fn set_authors_note(&self, request: Request<SetAuthorsNoteRequest>) -> Reply<SetAuthorsNoteResponse> {
        self.write(request, chat::set_note).await
    }
}

impl Rpc {
    /// Asks for a reply. Only the wait for it ends when the caller goes away.
    async fn generate<In: Send + 'static, Out>(
        &self,
        request: Request<In>,
        ask: fn(&App, In) -> Result<playthrough::Asked>,
        answer: fn(Option<Generation>) -> Out,
    ) -> Reply<Out> {
        let asked = self.run(request, ask).await?.into_inner();
        Ok(Response::new(answer(Some(playthrough::outcome(Arc::clone(&self.0), asked).await?))))
    }
}
