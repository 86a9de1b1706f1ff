//! SillyTavern's backup of personas. It holds no pictures, but knows each persona by the name of its picture's file.

use std::collections::HashMap;

use tavernd::api::{FileDiagnostic, PersonaPlacement, PersonaPosition, PersonaRole, User};

use super::{Fields, FileKind, Json, Report, Result, Value, invalid, label};

const MAX_PERSONAS: usize = 10_000;
/// In the order of SillyTavern's numbers.
const ROLES: [(&str, PersonaRole); 3] =
    [("system", PersonaRole::System), ("user", PersonaRole::User), ("assistant", PersonaRole::Assistant)];
/// By SillyTavern's numbers. Any other is the preset's marker.
const POSITIONS: [(u32, PersonaPosition); 4] = [
    (2, PersonaPosition::AboveNote),
    (3, PersonaPosition::BelowNote),
    (4, PersonaPosition::InChat),
    (9, PersonaPosition::Nowhere),
];

#[derive(Debug, PartialEq)]
pub struct Persona {
    pub name: String,
    pub description: String,
    /// The name of the book that goes with it.
    pub book: Option<String>,
    pub placement: Option<PersonaPlacement>,
    pub is_default: bool,
}

#[derive(Debug)]
pub struct Backup {
    pub personas: Vec<Persona>,
    pub warnings: Vec<FileDiagnostic>,
}

impl Backup {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let json = FileKind::Personas.decode(bytes)?;
        FileKind::Personas.expect(json.value())?;
        let report = Report::default();
        let root = Fields::new(json.value(), "", &report);
        let names = root.get("personas").object();
        match names.iter().count() {
            0 => return Err(invalid("the backup holds no personas")),
            1..=MAX_PERSONAS => {}
            _ => return Err(invalid(format!("a backup may hold at most {MAX_PERSONAS} personas"))),
        }
        let details: HashMap<_, _> = root.get("persona_descriptions").raw_object().members().collect();
        let default = root.get("default_persona").value().and_then(Value::as_text);
        let personas = names.iter().map(|(file, name)| {
            let details = details.get(file).copied().unwrap_or(Value::EMPTY_OBJECT);
            let details = Fields::new(details, format!("persona_descriptions.{file:.100}"), &report);
            let text = |key| Some(details.get(key)).filter(|member| member.value().is_some())?.text();
            let given = name.text().and_then(|name| label(&name.replace(char::is_control, " ")));
            Persona {
                name: given.unwrap_or_else(|| {
                    name.warn("missing-name", "the persona has no name, so it is called User");
                    "User".to_owned()
                }),
                description: text("description").unwrap_or_default(),
                book: text("lorebook").filter(|book| !book.is_empty()),
                placement: placement(&details),
                is_default: default.as_deref() == Some(file),
            }
        });
        Ok(Self { personas: personas.collect(), warnings: report.finish() })
    }
}

/// A backup of one persona.
pub fn backup(user: &User) -> Json {
    let (file, placement) = (format!("{}.png", user.id), user.placement.unwrap_or_default());
    let position = POSITIONS.iter().find(|(_, known)| *known == placement.position()).map_or(0, |(number, _)| *number);
    let role = ROLES.iter().position(|(_, known)| *known == placement.role()).unwrap_or_default();
    let details = serde_json::json!({
        "description": user.description,
        "position": position,
        "depth": placement.depth.unwrap_or(2),
        "role": role,
    });
    (&serde_json::json!({ "personas": { &file: user.name }, "persona_descriptions": { &file: details } })).into()
}

/// Of an item of `persona_descriptions`. `None` for the usual place, the preset's marker.
pub fn placement(details: &Fields) -> Option<PersonaPlacement> {
    let number = details.get("position").count()?;
    let &(_, position) = POSITIONS.iter().find(|(known, _)| *known == number)?;
    let role = details.get("role").choice(&ROLES, "unknown-role").unwrap_or_default();
    Some(PersonaPlacement { position: position.into(), depth: details.get("depth").count(), role: role.into() })
}
