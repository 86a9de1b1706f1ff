//! Moving playthroughs to another card. The catalog and the sessions' bindings change together or not at all, and a
//! session that has been given a third card stops the whole move.

use indexmap::IndexSet;
use tavernd::api::{CharacterSummary, RelinkPlaythroughRequest, RelinkPlaythroughResponse};

use super::document::{Playthrough, Timeline};
use super::operation::Operation;
use super::workspace::{Change, Effect, Locked, Workspace};
use crate::error::{Code, Result};
use crate::{ids, library};

#[derive(Default)]
pub struct Relinked {
    pub playthroughs: u32,
    pub sessions: u32,
}

pub fn playthrough(workspace: &Workspace, request: RelinkPlaythroughRequest) -> Result<RelinkPlaythroughResponse> {
    let RelinkPlaythroughRequest { playthrough_id, character_id } = request;
    Operation::run("playthrough.character.relink", "POST", |operation| {
        if !ids::is_resource_id(&character_id) {
            return Err(Code::PlayCharacterIdInvalid.error("characterId must be the id of the card to move to"));
        }
        operation.playthrough(&playthrough_id);
        operation.stage("request.validated");

        let mut relink = Relink::to(workspace, &character_id)?;
        let locked = workspace.lock()?;
        let mut catalog = locked.root.catalog()?;
        let playthrough = catalog.document.get(&playthrough_id)?;
        let previous_character_id = playthrough.character_id();
        let mut moved = Relinked::default();
        if previous_character_id != character_id {
            let timeline = locked.root.load(&playthrough.path)?.document;
            relink.add(playthrough, &timeline);
            let mut change = Change::default();
            change.save(&catalog)?;
            moved = operation.step("catalog.character-relink.begin", "catalog.character-relink.committed", || {
                relink.commit(&locked, &previous_character_id, change)
            })?;
        }
        Ok(RelinkPlaythroughResponse {
            playthrough_id,
            previous_character_id,
            character_id,
            relinked_playthrough_count: moved.playthroughs,
            relinked_session_count: moved.sessions,
        })
    })
}

/// Moves every playthrough of `previous_id`, and forgets that this card is missing.
pub fn character(workspace: &Workspace, previous_id: &str, character_id: &str) -> Result<Relinked> {
    let mut relink = Relink::to(workspace, character_id)?;
    let locked = workspace.lock()?;
    let mut catalog = locked.root.catalog_or_empty()?;
    for playthrough in &mut catalog.document.playthroughs {
        if playthrough.character_id() == previous_id && previous_id != character_id {
            let timeline = locked.root.load_or_empty(&playthrough.path)?.document;
            relink.add(playthrough, &timeline);
        }
    }
    let mut change = Change::default();
    if relink.playthroughs > 0 {
        change.save(&catalog)?;
    }
    change.then(Effect::ForgetMissingCharacter { character_id: previous_id.to_owned() });
    relink.commit(&locked, previous_id, change)
}

struct Relink {
    card: CharacterSummary,
    playthroughs: u32,
    members: IndexSet<String>,
    /// A branch that has no turn yet is no member, but play would go on there with the wrong card.
    heads: IndexSet<String>,
}

impl Relink {
    fn to(workspace: &Workspace, character_id: &str) -> Result<Self> {
        let card = workspace.store().read(|db| library::characters::summary(db, character_id))?;
        Ok(Self { card, playthroughs: 0, members: IndexSet::new(), heads: IndexSet::new() })
    }

    fn add(&mut self, playthrough: &mut Playthrough, timeline: &Timeline) {
        playthrough.set_character(&self.card.id, &self.card.name, self.card.sha256.as_deref());
        self.playthroughs += 1;
        self.members.extend(playthrough.members(timeline));
        self.heads.extend(timeline.head_sessions());
    }

    fn commit(self, locked: &Locked, previous_id: &str, mut change: Change) -> Result<Relinked> {
        let mut session_ids = Vec::new();
        locked.store.read(|db| {
            for id in self.members.union(&self.heads) {
                let bound = library::selection::get(db, id)?.character_card_id;
                if bound.is_none_or(|bound| bound == previous_id || bound == self.card.id) {
                    session_ids.push(id.clone());
                } else if self.members.contains(id) {
                    let message = format!("session {id} has a third card; detach it or unbind that card first");
                    return Err(Code::PlayCharacterRelinkConflict.error(message));
                }
            }
            Ok(())
        })?;
        change.then(Effect::BindCharacter { character_id: self.card.id, session_ids });
        locked.commit(change)?;
        Ok(Relinked { playthroughs: self.playthroughs, sessions: self.members.len() as u32 })
    }
}
