//! How far a request repeats the one before it, which is as far as a provider's cache can help, and what ends that.

use tavernd::api::{SectionSource, SharedStart, SharedStartEnd};

use super::parts::{self, Part};
use super::stored::{Content, Record};
use crate::error::Result;
use crate::prompt::Assembly;
use crate::store::{Db, Nodes, Session};
use crate::text;

/// `None` unless the session's last request is on record. `model` is the one that would be asked now.
pub fn shared_start(db: &Db, session: &Session, assembly: &Assembly, model: &str) -> Result<Option<SharedStart>> {
    let record: Option<Record> = db.last_record(session.key)?;
    let content = record.map_or(Ok(None), |record| Content::of(db, &record, &mut Nodes::default()))?;
    Ok(content.map(|content| match content.setup().model == model {
        true => compare(&content.parts(), &parts::cut(assembly, None).0, assembly),
        false => SharedStart { ended_by: SharedStartEnd::Model.into(), ..SharedStart::default() },
    }))
}

fn compare(before: &[Part], now: &[Part], assembly: &Assembly) -> SharedStart {
    let at = before.iter().zip(now).take_while(|(old, new)| opens_alike(old, new) && old.text == new.text).count();
    let mut shared: Vec<String> = parts::messages(&now[..at]).map(parts::joined).collect();
    if let Some(new) = now.get(at) {
        shared.extend(new.place.role.as_ref().map(|_| String::new()));
        if let Some((old, last)) = before.get(at).filter(|old| opens_alike(old, new)).zip(shared.last_mut()) {
            last.extend(std::iter::repeat_n('\n', new.place.breaks as usize));
            last.extend(old.text.chars().zip(new.text.chars()).take_while(|(old, new)| old == new).map(|(c, _)| c));
        }
    }
    let whole: usize = assembly.request.messages.iter().map(|message| message.content.len()).sum();
    let share = shared.iter().map(String::len).sum::<usize>() as f64 / whole.max(1) as f64;
    let (ended_by, culprit) = blame(before, now, at, assembly.trimmed.messages > 0);
    SharedStart {
        tokens: (share * f64::from(assembly.tokens.used)) as u32,
        message_index: shared.len().saturating_sub(1) as u32,
        offset_utf16: shared.last().map_or(0, |last| text::units(last) as u32),
        ended_by: ended_by.into(),
        source: culprit.and_then(input).cloned(),
        seq: culprit.and_then(|part| part.place.seq),
    }
}

fn opens_alike(old: &Part, new: &Part) -> bool {
    (&old.place.role, &old.place.name, old.place.breaks) == (&new.place.role, &new.place.name, new.place.breaks)
}

/// `at` is the first part that differs.
fn blame<'p, 'a>(
    before: &'p [Part<'a>],
    now: &'p [Part<'a>],
    at: usize,
    is_trimmed: bool,
) -> (SharedStartEnd, Option<&'p Part<'a>>) {
    let Some(old) = before.get(at) else { return (SharedStartEnd::Nothing, None) };
    // Recalled messages stand under headings of their own.
    let heading = at
        .checked_sub(1)
        .and_then(|last| before[..=last].iter().rev().find(|part| part.is_section() || part.place.role.is_some()));
    let is_recall = |part: &&Part| input(part).is_some_and(|source| source.field == "recall");
    let goes_on = |part: &Part| part.place.role.is_none();
    if let Some(heading) = heading.filter(is_recall).filter(|_| goes_on(old) || now.get(at).is_some_and(goes_on)) {
        return (SharedStartEnd::Changed, Some(heading));
    }
    let is_first_message = before[..at].iter().all(|part| !is_of_chat(part));
    match now[at..].iter().position(|new| is_same_thing(old, new)) {
        Some(0) => (SharedStartEnd::Changed, Some(&now[at])),
        // New messages push down whatever follows the history or stands at a depth.
        Some(_) if old.is_section() && !now[at].is_section() => (SharedStartEnd::Moved, Some(old)),
        _ if is_of_chat(old) && is_first_message && is_trimmed && !now.get(at).is_some_and(Part::is_section) => {
            (SharedStartEnd::Trimmed, None)
        }
        Some(_) => (SharedStartEnd::Added, Some(&now[at])),
        None => (SharedStartEnd::Removed, Some(old)),
    }
}

fn is_of_chat(part: &Part) -> bool {
    part.place.seq.is_some() || part.place.sources.iter().any(|source| source.field == "greeting")
}

fn is_same_thing(old: &Part, new: &Part) -> bool {
    fn name<'p>(part: &'p Part) -> Option<(&'p str, &'p str, Option<&'p str>, Option<&'p str>)> {
        input(part).map(|source| {
            (&*source.kind, &*source.field, source.identifier.as_deref(), source.qualified_entry_id.as_deref())
        })
    }
    (old.place.seq, name(old)) == (new.place.seq, name(new))
}

/// The source that gave a part its text, rather than only its place.
fn input<'p>(part: &'p Part) -> Option<&'p SectionSource> {
    part.place.sources.iter().find(|source| source.relationship == "input").or(part.place.sources.first())
}
