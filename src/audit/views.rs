//! The account of an assembly that is not sent.

use tavernd::api::{AssemblyLayout, ContentStatus, PreviewTurnResponse};

use super::{Subject, lore, parts, sections};
use crate::model::Call;
use crate::prompt::Assembly;

pub fn preview(subject: &Subject, assembly: Assembly, call: Option<&Call>) -> PreviewTurnResponse {
    let (parts, _) = parts::cut(&assembly, None);
    let mut sections = sections::describe(&parts, assembly.tokens.used, assembly.tokens.counted);
    sections.iter_mut().for_each(|section| section.set_content_status(ContentStatus::Available));
    let layout = AssemblyLayout {
        slots: sections::slots(&parts),
        tokens: assembly.tokens.used,
        token_room: assembly.tokens.room,
        trimmed: Some(sections::trimmed(&assembly)),
    };
    PreviewTurnResponse {
        speaker: None,
        renderings: parts::renderings(&parts::rendered(&assembly)),
        shared_start: None,
        body: call.map(|call| String::from_utf8_lossy(call.body()).into_owned()),
        sections,
        layout: Some(layout),
        world_books: lore::all_decisions(subject, &assembly),
        diagnostics: lore::diagnostics(&assembly),
        prefill: assembly.request.prefill,
        texts: assembly.request.messages.into_iter().map(|message| message.content).collect(),
    }
}
