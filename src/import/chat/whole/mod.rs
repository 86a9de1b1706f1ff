//! A whole chat in one file: its tree, its edits and its settings.
//!
//! The file holds messages and no logs, so a damaged or invented one cannot describe a state that play never reaches.

mod export;
mod import;
mod pictures;
mod settings;
mod summary;

use gateway::FromJson;
use serde::Deserialize;
use tavernd::api::ChatFile;

pub use self::export::export;
pub use self::import::import;
use crate::error::Result;
use crate::formats::chat::WHOLE_FORMAT as FORMAT;
use crate::import::refusal;

const VERSION: u32 = 1;

/// `None` for a file of another kind.
pub fn read(content: &[u8]) -> Result<Option<ChatFile>> {
    #[derive(Deserialize)]
    struct Label {
        format: String,
        version: u32,
    }
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content);
    let label = match serde_json::from_slice::<Label>(content) {
        Ok(label) if label.format == FORMAT => label,
        Err(error) if content.starts_with(format!(r#"{{"format":"{FORMAT}""#).as_bytes()) => {
            return Err(refusal(format!("this tavernd chat is damaged or cut short, at line {}", error.line())));
        }
        _ => return Ok(None),
    };
    if label.version > VERSION {
        return Err(refusal("this chat was exported by a later tavernd; update this one"));
    }
    ChatFile::read(serde_json::from_slice(content).map_err(refusal)?).map(Some).map_err(refusal)
}
