//! The Resources service: a table of its methods. Each subject's module turns requests into library operations.

mod globals;
mod rp;
mod session_templates;
mod settings;
mod users;

use futures_util::future::BoxFuture;
use tavernd::api::resources_server::Resources;
use tavernd::api::*;
use tonic::Request;

use super::{Reply, Rpc};

/// Methods that only hand their request to [`Rpc::read`], [`Rpc::write`] or [`Rpc::run`]. They are spelled as
/// `async_trait` would spell them, since it does not see into a macro.
macro_rules! methods {
    ($($method:ident($request:ident) -> $response:ident = $how:ident $operation:path;)*) => {$(
        fn $method<'this, 'call>(&'this self, request: Request<$request>) -> BoxFuture<'call, Reply<$response>>
        where
            'this: 'call,
            Self: 'call,
        {
            Box::pin(self.$how(request, $operation))
        }
    )*};
}

#[tonic::async_trait]
impl Resources for Rpc {
    methods! {
        // Users
        list_users(ListUsersRequest) -> ListUsersResponse = read users::list;
        create_user(CreateUserRequest) -> CreateUserResponse = write users::create;
        get_user(GetUserRequest) -> GetUserResponse = read users::get;
        update_user(UpdateUserRequest) -> UpdateUserResponse = write users::update;
        delete_user(DeleteUserRequest) -> DeleteUserResponse = write users::delete;
        get_user_world_books(GetUserWorldBooksRequest) -> GetUserWorldBooksResponse = read users::books;
        set_user_world_books(SetUserWorldBooksRequest) -> SetUserWorldBooksResponse = write users::set_books;
        get_user_selection(GetUserSelectionRequest) -> GetUserSelectionResponse = read users::selection;
        select_user(SelectUserRequest) -> SelectUserResponse = write users::select;

        // Session templates
        list_session_templates(ListSessionTemplatesRequest) -> ListSessionTemplatesResponse =
            read session_templates::list;
        create_session_template(CreateSessionTemplateRequest) -> CreateSessionTemplateResponse =
            write session_templates::create;
        get_session_template(GetSessionTemplateRequest) -> GetSessionTemplateResponse = read session_templates::get;
        update_session_template(UpdateSessionTemplateRequest) -> UpdateSessionTemplateResponse =
            write session_templates::update;
        delete_session_template(DeleteSessionTemplateRequest) -> DeleteSessionTemplateResponse =
            write session_templates::delete;
        select_session_template(SelectSessionTemplateRequest) -> SelectSessionTemplateResponse =
            write session_templates::select;
        preview_configuration(PreviewConfigurationRequest) -> PreviewConfigurationResponse =
            read session_templates::preview;
        apply_configuration(ApplyConfigurationRequest) -> ApplyConfigurationResponse = run session_templates::apply;

        // Settings
        get_ui_settings(GetUiSettingsRequest) -> GetUiSettingsResponse = read settings::ui;
        set_ui_settings(SetUiSettingsRequest) -> SetUiSettingsResponse = write settings::set_ui;
        reset_ui_settings(ResetUiSettingsRequest) -> ResetUiSettingsResponse = write settings::reset_ui;
        get_conversation_settings(GetConversationSettingsRequest) -> GetConversationSettingsResponse =
            read settings::conversation;
        set_conversation_settings(SetConversationSettingsRequest) -> SetConversationSettingsResponse =
            write settings::set_conversation;
        reset_conversation_settings(ResetConversationSettingsRequest) -> ResetConversationSettingsResponse =
            write settings::reset_conversation;

        // RP mode
        get_rp_mode(GetRpModeRequest) -> GetRpModeResponse = read rp::mode;
        set_rp_mode(SetRpModeRequest) -> SetRpModeResponse = write rp::set_mode;
        get_rp_policy(GetRpPolicyRequest) -> GetRpPolicyResponse = read rp::policy;
        set_rp_policy(SetRpPolicyRequest) -> SetRpPolicyResponse = write rp::set_policy;
        reset_rp_policy(ResetRpPolicyRequest) -> ResetRpPolicyResponse = write rp::reset_policy;
        get_rp_alert(GetRpAlertRequest) -> GetRpAlertResponse = read rp::alert;
        take_rp_alert(TakeRpAlertRequest) -> TakeRpAlertResponse = write rp::take_alert;

        // What every session shares
        get_world_info_settings(GetWorldInfoSettingsRequest) -> GetWorldInfoSettingsResponse = read globals::world_info;
        set_world_info_settings(SetWorldInfoSettingsRequest) -> SetWorldInfoSettingsResponse =
            write globals::set_world_info;
        get_global_world_books(GetGlobalWorldBooksRequest) -> GetGlobalWorldBooksResponse = read globals::books;
        set_global_world_books(SetGlobalWorldBooksRequest) -> SetGlobalWorldBooksResponse = write globals::set_books;
        get_global_regex_scripts(GetGlobalRegexScriptsRequest) -> GetGlobalRegexScriptsResponse =
            read globals::regex_scripts;
        set_global_regex_scripts(SetGlobalRegexScriptsRequest) -> SetGlobalRegexScriptsResponse =
            write globals::set_regex_scripts;
        get_global_variables(GetGlobalVariablesRequest) -> GetGlobalVariablesResponse = read globals::variables;
        set_global_variables(SetGlobalVariablesRequest) -> SetGlobalVariablesResponse = write globals::set_variables;
    }
}
