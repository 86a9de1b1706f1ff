//! Settings that hold for the whole library. One that was never set, or was reset, has no row and reads as its default.

use tavernd::api::{
    ConversationSettings, SetConversationSettingsRequest, SetUiSettingsRequest, UiLocale, UiSettings, WorldInfoSettings,
};

use crate::error::{Code, Result};
use crate::store::Db;

const UI: &str = "ui-settings";
const CONVERSATION: &str = "conversation-settings";
const WORLD_INFO: &str = "world-info-settings";

const DEFAULT_UI: UiSettings =
    UiSettings { schema_version: 1, locale: UiLocale::ZhCn as i32, scale: 1.0, rp_follow_character: true };
const DEFAULT_CONVERSATION: ConversationSettings =
    ConversationSettings { schema_version: 1, text_scale: 1.0, action_scale: 1.0 };

pub fn ui(db: &Db) -> Result<UiSettings> {
    Ok(db.setting(UI)?.unwrap_or(DEFAULT_UI))
}

pub fn ui_is_default(db: &Db) -> Result<bool> {
    Ok(db.setting::<UiSettings>(UI)?.is_none())
}

pub fn set_ui(db: &Db, request: SetUiSettingsRequest) -> Result<UiSettings> {
    if request.locale() == UiLocale::Unspecified {
        return Err(Code::InvalidRequest.error("locale must be zh-CN or en"));
    }
    let settings = UiSettings {
        locale: request.locale,
        scale: scale("scale", request.scale)?,
        rp_follow_character: request.rp_follow_character.unwrap_or(true),
        ..DEFAULT_UI
    };
    db.put_setting(UI, &settings)?;
    Ok(settings)
}

pub fn reset_ui(db: &Db) -> Result<UiSettings> {
    db.delete_setting(UI)?;
    Ok(DEFAULT_UI)
}

pub fn conversation(db: &Db) -> Result<ConversationSettings> {
    Ok(db.setting(CONVERSATION)?.unwrap_or(DEFAULT_CONVERSATION))
}

pub fn set_conversation(db: &Db, request: SetConversationSettingsRequest) -> Result<ConversationSettings> {
    let settings = ConversationSettings {
        text_scale: scale("textScale", request.text_scale)?,
        action_scale: scale("actionScale", request.action_scale)?,
        ..DEFAULT_CONVERSATION
    };
    db.put_setting(CONVERSATION, &settings)?;
    Ok(settings)
}

pub fn reset_conversation(db: &Db) -> Result<ConversationSettings> {
    db.delete_setting(CONVERSATION)?;
    Ok(DEFAULT_CONVERSATION)
}

pub fn world_info(db: &Db) -> Result<WorldInfoSettings> {
    Ok(db.setting(WORLD_INFO)?.unwrap_or_default())
}

pub fn set_world_info(db: &Db, settings: WorldInfoSettings) -> Result<()> {
    if settings.budget() > 100 {
        return Err(Code::InvalidRequest.error("world_info_budget is a percentage, from 0 to 100"));
    }
    if settings.character_strategy() > 2 {
        return Err(Code::InvalidRequest.error("world_info_character_strategy must be 0, 1 or 2"));
    }
    db.put_setting(WORLD_INFO, &settings)
}

/// The nearest step, which a slider's arithmetic may have missed by a rounding error.
fn scale(name: &str, value: f64) -> Result<f64> {
    let step = (value * 20.0).round() / 20.0;
    if (0.75..=1.5).contains(&step) && (value - step).abs() <= 1e-9 {
        Ok(step)
    } else {
        Err(Code::InvalidRequest.error(format!("{name} must be from 0.75 to 1.5, in steps of 0.05")))
    }
}
