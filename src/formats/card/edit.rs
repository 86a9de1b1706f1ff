//! The parts of a card that have editors of their own, or lie among its extensions.

use tavernd::api::{CardEdit, CardNote, PromptRole};

use super::{Card, ROLES, fields};
use crate::formats::{Entries, Object, Result, invalid};
use crate::text;

impl Card {
    /// The note with its place, even while it has no text.
    pub fn note(&self) -> CardNote {
        self.read(|card| {
            let extensions = card.extensions().object();
            // Agnai calls it `insert`.
            let note = extensions.get("depth_prompt").or(|| card.root.get("insert")).object();
            CardNote {
                text: note.get("prompt").text().unwrap_or_default(),
                depth: note.get("depth").count().unwrap_or(4),
                role: note.get("role").choice(&ROLES, "unknown-role").unwrap_or(PromptRole::System).into(),
            }
        })
    }

    pub fn apply(&mut self, edit: &CardEdit) -> Result<()> {
        let data = edit.data.clone().unwrap_or_default();
        if data.name.as_deref().is_some_and(text::is_blank) {
            return Err(invalid("a card needs a name"));
        }
        if edit.talkativeness.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Err(invalid("talkativeness must be from 0 to 1"));
        }
        self.edit(&data);
        if let Some(note) = &edit.note {
            let role = ROLES.iter().find(|(_, known)| *known == note.role()).map_or("system", |(word, _)| word);
            self.edit_extensions(|extensions| {
                extensions.update("depth_prompt", |written| {
                    written.set("prompt", &note.text);
                    written.set("depth", note.depth);
                    written.set("role", role);
                });
            });
        }
        if let Some(share) = edit.talkativeness {
            self.edit_extensions(|extensions| extensions.set("talkativeness", share));
            let mut root = Object::open(self.json.value());
            root.replace("talkativeness", share);
            self.json = root.into();
        }
        Ok(())
    }

    /// Those of its own book, which is empty if it has none.
    pub fn entries(&self) -> Entries {
        self.read(|card| Entries::embedded(card.book().value(), &self.name()))
    }

    pub fn set_entries(&mut self, entries: Entries) {
        self.write(vec![(fields::BOOK, entries.into_json())]);
    }

    /// Edits them where they are read from.
    fn edit_extensions(&mut self, edit: impl FnOnce(&mut Object)) {
        let is_in_data = self.read(|card| card.extensions().path().starts_with("data."));
        let mut root = Object::open(self.json.value());
        if is_in_data {
            root.update("data", |data| data.update("extensions", edit));
        } else {
            root.update("extensions", edit);
        }
        self.json = root.into();
    }
}
