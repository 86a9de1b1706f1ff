//! A request as one list of parts: its sections and the chat's messages, each with its text as it was sent.
//!
//! However messages are joined for a model, their parts stay the same, and so are shared between records.

use std::ops::Range;

use tavernd::api::{RenderedTemplate, SectionSource, TextMeasure};

use super::stored::Place;
use crate::prompt::{Assembly, Section, Source};

pub struct Part<'a> {
    pub place: Place,
    pub text: &'a str,
}

impl Part<'_> {
    pub fn is_section(&self) -> bool {
        !self.place.sources.is_empty()
    }
}

/// What the compiler says of a range of a message.
struct Claim<'a> {
    message: usize,
    range: Range<usize>,
    seq: Option<i64>,
    section: Option<&'a Section>,
}

/// Also says whether the compiler's account holds: each claim lies within its message, and only line feeds lie between
/// them. The parts add up to the messages either way. `typed_seq` is where the log has the turn's own message.
pub fn cut(assembly: &Assembly, typed_seq: Option<i64>) -> (Vec<Part<'_>>, bool) {
    let mut claims = claims(assembly, typed_seq).into_iter().peekable();
    let (mut parts, mut verified) = (Vec::with_capacity(claims.len()), true);
    let unclaimed = |text| Part { place: Place::default(), text };
    let is_breaks = |text: &str| text.bytes().all(|byte| byte == b'\n');
    for (index, message) in assembly.request.messages.iter().enumerate() {
        let (first, content, mut end) = (parts.len(), message.content.as_str(), 0);
        while let Some(Claim { range, seq, section, .. }) = claims.next_if(|claim| claim.message == index) {
            let Some((mut before, text)) = content.get(end..range.start).zip(content.get(range.clone())) else {
                verified = false;
                continue;
            };
            if !is_breaks(before) {
                verified = false;
                parts.push(unclaimed(std::mem::take(&mut before)));
            }
            let sources = section.iter().flat_map(|section| &section.sources).map(|found| source(found)).collect();
            let tokens = section.map_or(0, |section| section.tokens);
            parts.push(Part {
                place: Place { breaks: before.len() as u32, seq, sources, tokens, ..Place::default() },
                text,
            });
            end = range.end;
        }
        if end < content.len() || parts.len() == first {
            verified &= is_breaks(&content[end..]);
            parts.push(unclaimed(&content[end..]));
        }
        let opening = &mut parts[first].place;
        (opening.role, opening.name) = (Some(message.role.as_str().to_owned()), message.name.clone());
    }
    (parts, verified && claims.next().is_none())
}

/// In the order of the request.
fn claims(assembly: &Assembly, typed_seq: Option<i64>) -> Vec<Claim<'_>> {
    let sections = assembly.sections.iter().map(|section| Claim {
        message: section.message,
        range: section.range.clone(),
        seq: None,
        section: Some(section),
    });
    let history = assembly.history.iter().map(|placed| Claim {
        message: placed.message,
        range: placed.range.clone(),
        seq: placed.seq.or(typed_seq),
        section: None,
    });
    let mut claims: Vec<_> = sections.chain(history).collect();
    claims.sort_by_key(|claim| (claim.message, claim.range.start, claim.range.end));
    // A message that a template has edited is claimed twice.
    claims.dedup_by(|later, earlier| {
        let same = (earlier.message, &earlier.range) == (later.message, &later.range)
            && (earlier.section.is_some() && earlier.seq.is_none() && later.section.is_none());
        if same {
            earlier.seq = later.seq;
        }
        same
    });
    claims
}

/// The parts of each message.
pub fn messages<'p, 'a>(parts: &'p [Part<'a>]) -> impl Iterator<Item = &'p [Part<'a>]> {
    parts.chunk_by(|_, next| next.place.role.is_none())
}

/// The text of one message.
pub fn joined(message: &[Part]) -> String {
    let mut text = String::new();
    for part in message {
        text.extend(std::iter::repeat_n('\n', part.place.breaks as usize));
        text.push_str(part.text);
    }
    text
}

/// Each template of the request and then its result, as parts, so that they are stored and erased like any other.
pub fn rendered(assembly: &Assembly) -> Vec<Part<'_>> {
    let pairs = assembly.renderings.iter().map(|rendering| {
        let place = Place { sources: vec![source(&rendering.source)], ..Place::default() };
        [Part { place, text: &rendering.template }, Part { place: Place::default(), text: &rendering.result }]
    });
    pairs.flatten().collect()
}

/// The reverse of [`rendered`].
pub fn renderings(parts: &[Part]) -> Vec<RenderedTemplate> {
    let rendering = |[template, result]: &[Part; 2]| RenderedTemplate {
        source: template.place.sources.first().cloned(),
        template: template.text.to_owned(),
        result: result.text.to_owned(),
    };
    parts.as_chunks().0.iter().map(rendering).collect()
}

fn source(source: &Source) -> SectionSource {
    let qualified = source.resource_id.as_ref().zip(source.entry_id.as_ref());
    SectionSource {
        kind: source.kind.as_str().to_owned(),
        resource_id: source.resource_id.clone(),
        resource_revision: source.revision.clone(),
        field: source.field.clone(),
        relationship: if source.placement_only { "placement-only" } else { "input" }.to_owned(),
        measure: Some(TextMeasure {
            characters: source.characters as u32,
            utf16_units: source.utf16_units as u32,
            utf8_bytes: source.utf8_bytes as u32,
            hash: source.hash.clone(),
        }),
        text_status: "not-stored".to_owned(),
        identifier: source.identifier.clone(),
        role: source.role.map(|role| role.as_str().to_owned()),
        entry_id: source.entry_id.clone(),
        qualified_entry_id: qualified.map(|(book, entry)| format!("{book}:{entry}")),
        template: source.template.clone(),
    }
}
