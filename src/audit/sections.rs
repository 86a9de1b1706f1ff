//! The compiler's account of a request, in the API's terms: UTF-16 offsets and hashes.

use tavernd::api::assembly_layout::{Slot, Trimmed};
use tavernd::api::{AssemblyLayout, AssemblySection, SectionSource, TextMeasure};

use crate::prompt::{Assembly, Section, Source};
use crate::text;

pub const SOURCE_MAPPING: &str = "section-contributors";

pub fn text<'a>(assembly: &'a Assembly, section: &Section) -> &'a str {
    &assembly.request.messages[section.message].content[section.range.clone()]
}

/// Without their text or references.
pub fn describe(assembly: &Assembly) -> Vec<AssemblySection> {
    // The message, byte and UTF-16 unit at which the last section began: one message may hold thousands.
    let mut last = (0, 0, 0);
    let describe = |(section, index): (&Section, u32)| {
        let (_, byte, unit) = if last.0 == section.message { last } else { (0, 0, 0) };
        let offset = unit + text::units(&assembly.request.messages[section.message].content[byte..section.range.start]);
        last = (section.message, section.range.start, offset);
        let body = text(assembly, section);
        AssemblySection {
            name: name(index, section),
            index,
            role: section.role.as_str().to_owned(),
            message_index: section.message as u32,
            offset_utf16: offset as u32,
            tokens: section.tokens,
            measure: Some(TextMeasure {
                characters: body.chars().count() as u32,
                utf16_units: text::units(body) as u32,
                utf8_bytes: body.len() as u32,
                hash: text::sha256(body),
            }),
            provenance: SOURCE_MAPPING.to_owned(),
            sources: section.sources.iter().map(|found| source(found)).collect(),
            ..AssemblySection::default()
        }
    };
    assembly.sections.iter().zip(0..).map(describe).collect()
}

/// `typed_seq` is where the log has the turn's own message.
pub fn layout(assembly: &Assembly, typed_seq: Option<i64>) -> AssemblyLayout {
    let slots = assembly.request.messages.iter().map(|message| Slot {
        role: message.role.as_str().to_owned(),
        name: message.name.clone(),
        utf16_units: text::units(&message.content) as u32,
        seqs: Vec::new(),
    });
    let mut slots: Vec<Slot> = slots.collect();
    for placed in &assembly.history {
        slots[placed.message].seqs.extend(placed.seq.or(typed_seq));
    }
    let trimmed = Trimmed {
        messages: assembly.trimmed.messages as u32,
        injections: assembly.trimmed.injections as u32,
        examples: assembly.trimmed.examples as u32,
    };
    AssemblyLayout { slots, tokens: assembly.tokens.used, token_room: assembly.tokens.room, trimmed: Some(trimmed) }
}

/// All the injected text, which the legacy APIs hash as one.
pub fn profile(assembly: &Assembly) -> String {
    assembly.sections.iter().map(|section| text(assembly, section)).collect::<Vec<_>>().join("\n\n")
}

fn name(index: u32, section: &Section) -> String {
    let (kind, field) = section.sources.first().map_or(("", ""), |first| (first.kind.as_str(), &first.field));
    let field = field.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.:-".contains(c), "_");
    format!("pmp-dsh-tavern:part:{index:04}:{kind}:{field}")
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
