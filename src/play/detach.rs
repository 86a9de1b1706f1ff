//! Taking a session out of a playthrough. Only the catalog and the timeline change, both or neither; sessions and
//! their bindings stay as they are.

use tavernd::api::{DetachSessionRequest, DetachSessionResponse};

use super::document::Timeline;
use super::operation::Operation;
use super::workspace::{Change, Effect, Workspace};
use crate::error::{Code, Result};
use crate::text;

pub fn session(workspace: &Workspace, request: DetachSessionRequest) -> Result<DetachSessionResponse> {
    let DetachSessionRequest { playthrough_id, session_id } = request;
    Operation::run("playthrough.session.detach", "POST", |operation| {
        // A timeline may name a session by any string, so this is no stricter.
        if text::is_blank(&session_id) {
            return Err(Code::PlaySessionIdInvalid.error("sessionId must name the session to detach"));
        }
        operation.session(&session_id);
        operation.playthrough(&playthrough_id);
        operation.stage("request.validated");

        let locked = workspace.lock()?;
        let mut catalog = locked.root.catalog()?;
        let playthrough = catalog.document.get(&playthrough_id)?;
        let mut timeline = locked.root.load::<Timeline>(&playthrough.path)?;
        let detached = playthrough.members(&timeline.document).contains(&session_id);
        operation.stage("membership.checked");

        let mut detached_session_ids = Vec::new();
        if detached {
            detached_session_ids = timeline.document.detach(&session_id);
            let was_root = playthrough.root_session_id().as_ref() == Some(&session_id);
            let mut change = Change::default();
            if was_root {
                playthrough.clear_root();
                timeline.document.clear_import_context();
                change.save(&catalog)?;
            }
            change.save(&timeline)?;
            change.then(Effect::DisownSessions { session_ids: detached_session_ids.clone() });
            operation.step("timeline.detach.begin", "timeline.detach.committed", || locked.commit(change))?;
            if was_root {
                operation.also("catalog.detach.begin", "catalog.detach.committed");
            }
        }
        let empty = timeline.document.nodes.is_empty();
        Ok(DetachSessionResponse { detached, playthrough_id, session_id, detached_session_ids, empty })
    })
}
