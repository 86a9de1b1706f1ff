//! Importing a file as whatever it turns out to be.

use tavernd::api::import_file_response::Imported;
use tavernd::api::{ImportCharacterRequest, ImportFileRequest, ImportFileResponse};

use super::characters;
use crate::app::App;
use crate::error::{Code, Result};
use crate::formats::{self, FileKind};
use crate::library::{Kind, presets, world_books};

pub fn import(app: &App, ImportFileRequest { content, filename }: ImportFileRequest) -> Result<ImportFileResponse> {
    // Telling the kind reads the whole file, and no kind may be larger than a card.
    Kind::Character.check_size(content.len())?;
    match formats::sniff(&content).map_err(|error| Code::InvalidRequest.error(error.to_string()))? {
        FileKind::Card => {
            let answer = characters::import(app, ImportCharacterRequest { content, filename })?;
            let compatibility = answer.compatibility.unwrap_or_default();
            Ok(ImportFileResponse {
                imported: answer.character.map(Imported::Character),
                warnings: compatibility.warnings,
                unsupported_features: compatibility.unsupported_features,
                recovery: answer.recovery,
            })
        }
        FileKind::Preset => {
            // To SillyTavern, a preset's name is that of its file.
            let preset = presets::read(&content, formats::name_from_file(&filename).as_deref())?;
            let imported = Some(Imported::Preset(app.store.write(|db| presets::put(db, &preset))?));
            Ok(ImportFileResponse { imported, warnings: preset.view().diagnostics, ..Default::default() })
        }
        FileKind::WorldBook => {
            let book = world_books::read(&content, &filename)?;
            let imported = Some(Imported::WorldBook(app.store.write(|db| world_books::put(db, &book))?));
            Ok(ImportFileResponse { imported, warnings: book.document.lore().diagnostics, ..Default::default() })
        }
        other => {
            let found = other.description();
            Err(Code::InvalidRequest.error(format!("this looks like {found}, not a card, preset or world book")))
        }
    }
}
