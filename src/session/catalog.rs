//! Sessions as things to list and name.

use tavernd::api::{ListSessionsRequest, ListSessionsResponse, SessionInfo, TurnEnd, WaitingTurn};

use super::Session;
use crate::error::{Code, Result};
use crate::store::Db;
use crate::{paging, text};

const MAX_TITLE: usize = 200;
const TITLE_WORDS: usize = 5;
const TITLE_UNITS: usize = 60;

pub fn info(db: &Db, session: &Session) -> Result<SessionInfo> {
    Ok(SessionInfo {
        id: session.id.clone(),
        title: session.title.clone(),
        character_id: db.selection(&session.id)?.and_then(|selection| selection.character_card_id),
        created_at: session.created_at,
        updated_at: session.updated_at,
        open_turn: session.open_turn,
        waiting: waiting(db, session)?.into_iter().map(|turn| turn.text).collect(),
        last_turn: last_turn(db, session)?,
    })
}

/// The turns behind the open one, oldest first.
/// The first turn of a round stands for all of it.
pub fn waiting(db: &Db, session: &Session) -> Result<Vec<WaitingTurn>> {
    let turns = db.turns(session.key, None)?.into_iter().filter(|(turn, ask)| {
        session.open_turn != Some(*turn) && !ask.automatic && (ask.round == 0 || ask.round == *turn)
    });
    let text = |messages: &[super::Logged]| messages.iter().map(|message| message.text()).collect();
    let pictures = |messages: Vec<super::Logged>| messages.into_iter().flat_map(|message| message.pictures).collect();
    Ok(turns
        .map(|(turn, ask)| WaitingTurn {
            turn,
            guest: ask.messages.iter().find(|message| message.literal).and_then(|message| message.speaker.clone()),
            text: text(&ask.messages),
            pictures: pictures(ask.messages),
        })
        .collect())
}

pub fn last_turn(db: &Db, session: &Session) -> Result<Option<TurnEnd>> {
    Ok(db.last_event(session.key)?.map(|end| end.data))
}

pub fn list(db: &Db, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
    let below = match request.page_token.as_str() {
        "" => Some((i64::MAX, i64::MAX)),
        token => token.split_once('.').and_then(|(time, key)| Some((time.parse().ok()?, key.parse().ok()?))),
    };
    let size = paging::size(request.page_size);
    let found = db.sessions_below(below.ok_or_else(paging::bad_token)?, size + 1)?;
    let (page, next_page_token) = paging::cut(found, size, |last| format!("{}.{}", last.updated_at, last.key));
    Ok(ListSessionsResponse {
        next_page_token,
        sessions: page.iter().map(|session| info(db, session)).collect::<Result<_>>()?,
    })
}

/// A session without a title takes the first words of a message.
pub fn title_from(message: &str) -> String {
    let words: Vec<_> = message.split_whitespace().take(TITLE_WORDS).collect();
    text::cut(&words.join(" "), TITLE_UNITS).to_owned()
}

pub fn rename(db: &Db, session: &Session, title: &str) -> Result<()> {
    let title = text::trim(title);
    if title.is_empty() || text::units(title) > MAX_TITLE {
        return Err(Code::InvalidRequest.error(format!("a title must have 1 to {MAX_TITLE} characters")));
    }
    db.set_title(session.key, title)
}
