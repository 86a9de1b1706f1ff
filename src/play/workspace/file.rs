//! Workspace files as text: their size limits, their revisions, and which of them are documents.

use super::root::{self, Access};
use super::{Root, WorkspacePath};
use crate::error::{Code, Result};
use crate::play::document::{Catalog, Document, Timeline};
use crate::text;

const PLAIN_LIMIT: usize = 1 << 20;
const DOCUMENT_LIMIT: usize = 32 << 20;

/// What a file is, which its name alone decides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Plain,
    Catalog,
    Timeline,
}

impl FileKind {
    pub fn of(path: &WorkspacePath) -> Self {
        match path.file_name() {
            Catalog::FILE_NAME => Self::Catalog,
            Timeline::FILE_NAME => Self::Timeline,
            _ => Self::Plain,
        }
    }

    fn limit(self) -> usize {
        if self == Self::Plain { PLAIN_LIMIT } else { DOCUMENT_LIMIT }
    }

    fn invalid(self) -> Code {
        match self {
            Self::Plain => Code::PlayFileInvalid,
            Self::Catalog => Catalog::INVALID,
            Self::Timeline => Timeline::INVALID,
        }
    }
}

pub fn check_size(path: &WorkspacePath, content: &str) -> Result<()> {
    let limit = FileKind::of(path).limit();
    if content.len() > limit { Err(root::too_large(path.as_str(), limit)) } else { Ok(()) }
}

/// A document and the file it was read from. Edit it, then hand it to [`super::Change::save`].
#[derive(Clone)]
pub struct Loaded<D> {
    pub document: D,
    pub(super) path: WorkspacePath,
    /// `None` when there is no such file yet.
    pub(super) revision: Option<String>,
}

impl<D> Loaded<D> {
    /// A document whose file does not exist yet.
    pub fn new(path: WorkspacePath, document: D) -> Self {
        Self { document, path, revision: None }
    }
}

impl Root {
    pub fn text(&self, path: &WorkspacePath) -> Result<String> {
        let bytes = self.content(path)?.ok_or_else(|| root::not_found(path.as_str()))?;
        String::from_utf8(bytes)
            .map_err(|_| FileKind::of(path).invalid().error(format!("{path} is not UTF-8 text; save it as UTF-8")))
    }

    /// `None` if there is no such file.
    pub fn content(&self, path: &WorkspacePath) -> Result<Option<Vec<u8>>> {
        self.read(path, FileKind::of(path).limit(), Access::Read)
    }

    /// The revision of a file that is about to be replaced, or `None` if there is no such file.
    pub fn revision(&self, path: &WorkspacePath) -> Result<Option<String>> {
        Ok(self.read(path, FileKind::of(path).limit(), Access::Write)?.map(text::sha256))
    }

    pub fn load<D: Document>(&self, path: &WorkspacePath) -> Result<Loaded<D>> {
        let source = self.text(path)?;
        Ok(Loaded { document: D::parse(path, &source)?, path: path.clone(), revision: Some(text::sha256(source)) })
    }

    pub fn load_or_empty<D: Document + Default>(&self, path: &WorkspacePath) -> Result<Loaded<D>> {
        match self.load(path) {
            Err(error) if error.code == Code::PlayPathNotFound => Ok(Loaded::new(path.clone(), D::default())),
            loaded => loaded,
        }
    }

    pub fn catalog_or_empty(&self) -> Result<Loaded<Catalog>> {
        self.load_or_empty(&Catalog::path())
    }

    pub fn catalog(&self) -> Result<Loaded<Catalog>> {
        self.load(&Catalog::path())
    }
}
