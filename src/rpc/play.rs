//! The Play service.

use std::sync::Arc;

use futures_util::StreamExt;
use tavernd::api::play_server::Play;
use tavernd::api::*;
use tonic::{Request, Response};

use super::{Answering, Events, Reply, Rpc, methods};
use crate::app::App;
use crate::error::Result;
use crate::import;
use crate::play::{coordinates, detach, files, focus, import_context, playthrough, relink, sessions};
use crate::session::{self, chat};

#[tonic::async_trait]
impl Play for Rpc {
    methods! {
        // Playthroughs
        start_playthrough(StartPlaythroughRequest) -> StartPlaythroughResponse =
            run |app, request| Ok(StartPlaythroughResponse { story: Some(playthrough::start(app, request)?) });
        list_playthroughs(ListPlaythroughsRequest) -> ListPlaythroughsResponse =
            run |app, request| playthrough::list(&app.workspace, request);
        get_playthrough(GetPlaythroughRequest) -> GetPlaythroughResponse =
            run |app, request| Ok(GetPlaythroughResponse { story: Some(playthrough::get(app, request)?) });
        update_playthrough(UpdatePlaythroughRequest) -> UpdatePlaythroughResponse = run |app, request| {
            Ok(UpdatePlaythroughResponse { playthrough: Some(playthrough::update(&app.workspace, request)?) })
        };
        delete_playthrough(DeletePlaythroughRequest) -> DeletePlaythroughResponse =
            run |app, request| playthrough::delete(app, &request.playthrough_id).map(|()| Default::default());
        choose_greeting(ChooseGreetingRequest) -> ChooseGreetingResponse =
            run |app, request| Ok(ChooseGreetingResponse { story: Some(playthrough::choose_greeting(app, request)?) });
        choose_variant(ChooseVariantRequest) -> ChooseVariantResponse =
            run |app, request| Ok(ChooseVariantResponse { story: Some(playthrough::choose_variant(app, request)?) });
        roll_back_playthrough(RollBackPlaythroughRequest) -> RollBackPlaythroughResponse =
            run |app, request| Ok(RollBackPlaythroughResponse { story: Some(playthrough::roll_back(app, request)?) });
        fork_playthrough(ForkPlaythroughRequest) -> ForkPlaythroughResponse =
            run |app, request| Ok(ForkPlaythroughResponse { story: Some(playthrough::fork(app, request)?) });
        set_display_override(SetDisplayOverrideRequest) -> SetDisplayOverrideResponse =
            run |app, request| playthrough::set_display_override(app, request).map(|()| Default::default());

        // Chrome
        get_chrome(GetChromeRequest) -> GetChromeResponse =
            run |app, _| Ok(GetChromeResponse { chrome: Some(app.chrome.get()?) });
        set_chrome(SetChromeRequest) -> SetChromeResponse =
            run |app, request| Ok(SetChromeResponse { chrome: Some(app.chrome.set(request.mode())?) });

        // The workspace and its documents
        get_workspace(GetWorkspaceRequest) -> GetWorkspaceResponse = run |app, _| {
            Ok(GetWorkspaceResponse { workspace: Some(app.workspace.describe()?), active_timeline_path: None })
        };
        bind_workspace(BindWorkspaceRequest) -> BindWorkspaceResponse =
            run |app, request| Ok(BindWorkspaceResponse { workspace: Some(app.workspace.bind(&request.path)?) });
        create_directory(CreateDirectoryRequest) -> CreateDirectoryResponse =
            run |app, request| files::create_directory(&app.workspace, request);
        list_files(ListFilesRequest) -> ListFilesResponse = run |app, request| files::list(&app.workspace, request);
        read_file(ReadFileRequest) -> ReadFileResponse = run |app, request| files::read(&app.workspace, request);
        write_file(WriteFileRequest) -> WriteFileResponse = run |app, request| files::write(&app.workspace, request);
        get_focus(GetFocusRequest) -> GetFocusResponse =
            run |app, request| focus::of_playthrough(&app.workspace, request);
        get_timeline_focus(GetTimelineFocusRequest) -> GetTimelineFocusResponse =
            run |app, request| focus::of_timeline(&app.workspace, request);
        detach_session(DetachSessionRequest) -> DetachSessionResponse =
            run |app, request| detach::session(&app.workspace, request);
        relink_playthrough(RelinkPlaythroughRequest) -> RelinkPlaythroughResponse =
            run |app, request| relink::playthrough(&app.workspace, request);

        // Sessions, as the steps of a playthrough
        create_session(CreateSessionRequest) -> CreateSessionResponse =
            run |app, request| sessions::create(&app.workspace, request);
        branch_session(BranchSessionRequest) -> BranchSessionResponse =
            run |app, request| sessions::branch(&app.store, request);
        send_user_message(SendUserMessageRequest) -> SendUserMessageResponse = run sessions::send;
        list_messages(ListMessagesRequest) -> ListMessagesResponse = read sessions::messages;

        // Chat files
        import_chat(ImportChatRequest) -> ImportChatResponse = run import::chat::import;
        export_session(ExportSessionRequest) -> ExportSessionResponse = run |app, request| {
            Ok(ExportSessionResponse { file: Some(import::chat::export_session(app, &request.session_id)?) })
        };
        export_playthrough(ExportPlaythroughRequest) -> ExportPlaythroughResponse = run |app, request| {
            let file = import::chat::export_playthrough(app, &request.playthrough_id)?;
            Ok(ExportPlaythroughResponse { file: Some(file) })
        };

        // Coordinates and import context
        get_coordinates(GetCoordinatesRequest) -> GetCoordinatesResponse = read coordinates::get;
        get_import_context(GetImportContextRequest) -> GetImportContextResponse = read import_context::get;
        bind_import_context(BindImportContextRequest) -> BindImportContextResponse =
            run |app, request| import_context::bind(&app.workspace, request);
        unbind_import_context(UnbindImportContextRequest) -> UnbindImportContextResponse =
            run |app, request| import_context::unbind(&app.store, request);

        // Sessions on their own
        list_sessions(ListSessionsRequest) -> ListSessionsResponse = read session::list;
        get_session(GetSessionRequest) -> GetSessionResponse = read chat::get;
        rename_session(RenameSessionRequest) -> RenameSessionResponse = write chat::rename;
        delete_session(DeleteSessionRequest) -> DeleteSessionResponse =
            run |app, request| playthrough::delete_session(app, &request.session_id).map(|()| Default::default());
        send_message(SendMessageRequest) -> SendMessageResponse = run |app, request| app.turns.send(&request);
        get_history(GetHistoryRequest) -> GetHistoryResponse =
            run |app, request| chat::history_page(&app.turns, &request);
        display_reply(DisplayReplyRequest) -> DisplayReplyResponse =
            run |app, request| chat::display_reply(&app.turns, &request);
        update_message(UpdateMessageRequest) -> UpdateMessageResponse =
            run |app, request| chat::update_message(&app.turns, request);
        get_variables(GetVariablesRequest) -> GetVariablesResponse = read chat::variables;
        set_variables(SetVariablesRequest) -> SetVariablesResponse = write chat::set_variables;
        get_authors_note(GetAuthorsNoteRequest) -> GetAuthorsNoteResponse = read chat::note;
        set_authors_note(SetAuthorsNoteRequest) -> SetAuthorsNoteResponse = write chat::set_note;
    }

    type WatchPlaythroughStream = Events<WatchPlaythroughResponse>;

    async fn watch_playthrough(
        &self,
        request: Request<WatchPlaythroughRequest>,
    ) -> Reply<Self::WatchPlaythroughStream> {
        self.stream(playthrough::watch(Arc::clone(&self.0), request.into_inner().playthrough_id).await?)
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

    type WatchChromeStream = Events<WatchChromeResponse>;

    async fn watch_chrome(&self, request: Request<WatchChromeRequest>) -> Reply<Self::WatchChromeStream> {
        let modes = self.run(request, |app, _| app.chrome.watch()).await?.into_inner();
        self.stream(modes.map(|chrome| Ok(WatchChromeResponse { chrome: Some(chrome) })))
    }

    type WatchSessionStream = Events<WatchSessionResponse>;

    async fn watch_session(&self, request: Request<WatchSessionRequest>) -> Reply<Self::WatchSessionStream> {
        let WatchSessionRequest { session_id, after } = request.into_inner();
        self.stream(self.0.turns.watch(&session_id, after).await?)
    }

    async fn cancel_turn(&self, request: Request<CancelTurnRequest>) -> Reply<CancelTurnResponse> {
        Ok(CancelTurnResponse { cancelled: self.0.turns.cancel(&request.get_ref().session_id).await? }.into())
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
