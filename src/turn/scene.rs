//! A chat's stored settings and its persona, as the compiler takes them.

use tavernd::api::{
    self, AuthorsNote, CardOverrides, CastCards, MemorySettings, PersonaPosition, PersonaRole, SummarySettings,
};

use super::compiled::Compiled;
use super::lines;
use crate::error::Result;
use crate::library::{self, Kind};
use crate::prompt::{
    Cards, Cast, Member, Memory, Note, NotePosition, Overrides, Persona, PersonaPlace, Role, SpeakingOrder, Summary,
};
use crate::store::Db;
use crate::{session, text};

const PERSONA_DEPTH: u32 = 2;
const RECALL_SHARE: f64 = 0.15;

/// Members whose cards have been deleted are left out.
pub fn cast(compiled: &Compiled, db: &Db, cast: api::Cast) -> Result<Cast> {
    let mut members = Vec::new();
    for member in &cast.members {
        if let Some(stamp) = library::stamp(db, Kind::Character, &member.character_id)? {
            members.push(Member { card: compiled.card(db, &stamp)?, muted: member.muted });
        }
    }
    Ok(Cast {
        members,
        order: match cast.order() {
            api::SpeakingOrder::Unspecified | api::SpeakingOrder::Natural => SpeakingOrder::Natural,
            api::SpeakingOrder::List => SpeakingOrder::List,
            api::SpeakingOrder::Manual => SpeakingOrder::Manual,
            api::SpeakingOrder::Pooled => SpeakingOrder::Pooled,
        },
        cards: match cast.cards() {
            CastCards::Unspecified | CastCards::Swap => Cards::Swap,
            CastCards::Join => Cards::Join,
            CastCards::JoinAll => Cards::JoinAll,
        },
        allow_self_responses: cast.allow_self_responses,
        join_prefix: cast.join_prefix,
        join_suffix: cast.join_suffix,
    })
}

pub fn overrides(CardOverrides { scenario, examples, system_prompt }: CardOverrides) -> Overrides {
    Overrides { scenario, examples, system_prompt }
}

pub fn summary(summary: Option<session::summary::Summary>, settings: SummarySettings) -> Summary {
    let default = Summary::default();
    Summary {
        read_through: summary.as_ref().filter(|it| it.is_models).and_then(|it| it.through).map(|key| key.seq),
        text: summary.map(|summary| summary.text).filter(|text| !text::is_blank(text)).unwrap_or_default(),
        position: position(settings.position(), default.position),
        depth: settings.depth.map_or(default.depth, |depth| depth as usize),
        role: lines::role(settings.role()),
        template: settings.template.unwrap_or(default.template),
    }
}

pub fn memory(settings: &MemorySettings) -> Memory {
    let recall_share = if settings.recall { settings.recall_share.unwrap_or(RECALL_SHARE) } else { 0.0 };
    Memory { recall_share, steady: settings.steady }
}

pub fn note(note: AuthorsNote) -> Note {
    let default = Note::default();
    Note {
        position: position(note.position(), default.position),
        depth: note.depth.map_or(default.depth, |depth| depth as usize),
        interval: note.interval.map_or(default.interval, |interval| interval as usize),
        role: lines::role(note.role()),
        text: note.text,
    }
}

pub fn persona(user: &api::User) -> Persona {
    let placement = user.placement.unwrap_or_default();
    Persona {
        id: user.id.clone(),
        revision: text::sha256(gateway::ToJson::to_json(user)),
        name: user.name.clone(),
        description: user.description.clone(),
        place: match placement.position() {
            PersonaPosition::Unspecified | PersonaPosition::Prompt => PersonaPlace::Prompt,
            PersonaPosition::AboveNote => PersonaPlace::AboveNote,
            PersonaPosition::BelowNote => PersonaPlace::BelowNote,
            PersonaPosition::Nowhere => PersonaPlace::Nowhere,
            PersonaPosition::InChat => PersonaPlace::InChat {
                depth: placement.depth.unwrap_or(PERSONA_DEPTH) as usize,
                role: match placement.role() {
                    PersonaRole::User => Role::User,
                    PersonaRole::Assistant => Role::Assistant,
                    PersonaRole::System | PersonaRole::Unspecified => Role::System,
                },
            },
        },
    }
}

fn position(position: api::NotePosition, default: NotePosition) -> NotePosition {
    match position {
        api::NotePosition::Unspecified => default,
        api::NotePosition::InChat => NotePosition::InChat,
        api::NotePosition::BeforeMain => NotePosition::BeforeMain,
        api::NotePosition::AfterMain => NotePosition::AfterMain,
    }
}
