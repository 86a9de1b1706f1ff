//! What cards, presets and books share: each is a JSON document, stored beside the summary that its list shows.

use tavernd::api::Attachment;

use crate::clock;
use crate::error::{Code, Error, Result};
use crate::formats::{self, Document, Identity, Json};
use crate::store::{Db, Kind, Stored};

/// Refuses a file whose kind has no codes of its own.
impl From<formats::Error> for Error {
    fn from(error: formats::Error) -> Self {
        let code =
            if matches!(error, formats::Error::TooLarge(_)) { Code::RequestTooLarge } else { Code::InvalidRequest };
        code.error(error.to_string())
    }
}

impl<T> Stored<T> {
    pub fn new(identity: Identity, document: T) -> Self {
        Self { identity, document, display_only: Vec::new() }
    }

    /// As a new version of the document with this id, if any.
    pub fn in_place_of(mut self, db: &Db, kind: Kind, id: Option<String>) -> Result<Self> {
        if let Some(id) = id {
            (self.identity.created_at, _) = kind.find(&id, |kind, id| db.document_times(kind, id))?;
            self.identity.id = id;
        }
        Ok(self)
    }
}

/// The identity of something that comes into being now.
pub fn new_identity(id: String) -> Identity {
    let now = clock::iso(clock::now());
    Identity { id, created_at: now.clone(), updated_at: now }
}

impl Kind {
    pub(super) fn load<T: Document>(self, db: &Db, id: &str) -> Result<Stored<T>> {
        self.find(id, |kind, id| db.document(kind, id))
    }

    /// The stored document with a change made to it now, for the caller to save.
    pub(super) fn changed<T: Document>(
        self,
        db: &Db,
        id: &str,
        change: impl FnOnce(&mut Stored<T>) -> Result<()>,
    ) -> Result<Stored<T>> {
        let mut stored = self.load(db, id)?;
        change(&mut stored)?;
        stored.identity.updated_at = clock::iso(clock::now());
        Ok(stored)
    }

    /// Edits may not grow a document past what could be imported again.
    pub(super) fn save<T: Document>(
        self,
        db: &Db,
        stored: &Stored<T>,
        name: &str,
        summary: &impl prost::Message,
    ) -> Result<()> {
        self.check_id(&stored.identity.id)?;
        self.check_size(stored.document.json().as_str().len())?;
        db.put_resource(self, &stored.identity.id, name, summary)?;
        db.put_document(self, stored)
    }

    pub fn check_size(self, bytes: usize) -> Result<()> {
        let limit = if self == Self::Character { 256 } else { 32 };
        if bytes > limit << 20 {
            return Err(self.too_large(format!("a {} may be at most {limit} MiB", self.noun())));
        }
        Ok(())
    }

    /// Refuses a file, or an edit, that the readers would not take.
    pub(super) fn refusal(self, error: formats::Error) -> Error {
        match error {
            formats::Error::TooLarge(message) => self.too_large(message),
            other => self.invalid(other.to_string()),
        }
    }

    fn too_large(self, message: String) -> Error {
        let code = match self {
            Self::Character => Code::ArtifactTooLarge,
            Self::WorldBook => Code::WorldBookArtifactTooLarge,
            _ => Code::RequestTooLarge,
        };
        code.error(message)
    }
}

/// A download named after a resource. A name is never a path, so what a file system would refuse or obey is replaced.
pub fn attachment(file_name: &str, media_type: &str, content: Vec<u8>) -> Attachment {
    Attachment {
        content: content.into(),
        media_type: media_type.to_owned(),
        file_name: file_name.replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "_"),
        etag: String::new(),
    }
}

pub(super) fn json_attachment(file_name: &str, json: &Json) -> Attachment {
    attachment(file_name, "application/json; charset=utf-8", json.as_str().into())
}
