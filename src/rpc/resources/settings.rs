//! Requests about the settings that clients keep here.

use tavernd::api::*;

use crate::error::Result;
use crate::library::settings;
use crate::store::Db;

pub fn ui(db: &Db, _: GetUiSettingsRequest) -> Result<GetUiSettingsResponse> {
    Ok(GetUiSettingsResponse { settings: Some(settings::ui(db)?), is_default: settings::ui_is_default(db)? })
}

pub fn set_ui(db: &Db, request: SetUiSettingsRequest) -> Result<SetUiSettingsResponse> {
    Ok(SetUiSettingsResponse { settings: Some(settings::set_ui(db, request)?) })
}

pub fn reset_ui(db: &Db, _: ResetUiSettingsRequest) -> Result<ResetUiSettingsResponse> {
    Ok(ResetUiSettingsResponse { settings: Some(settings::reset_ui(db)?) })
}

pub fn conversation(db: &Db, _: GetConversationSettingsRequest) -> Result<GetConversationSettingsResponse> {
    Ok(GetConversationSettingsResponse { settings: Some(settings::conversation(db)?) })
}

pub fn set_conversation(db: &Db, request: SetConversationSettingsRequest) -> Result<SetConversationSettingsResponse> {
    Ok(SetConversationSettingsResponse { settings: Some(settings::set_conversation(db, request)?) })
}

pub fn reset_conversation(db: &Db, _: ResetConversationSettingsRequest) -> Result<ResetConversationSettingsResponse> {
    Ok(ResetConversationSettingsResponse { settings: Some(settings::reset_conversation(db)?) })
}
