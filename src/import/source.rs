//! The files and folders of the directory or zip that is imported. Nothing here writes.
//!
//! Each has a name, by which it is reported and recognised on a later run, and no two have the same.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use super::refusal;
use super::zip::Zip;
use crate::error::Result;
use crate::formats::Json;

const MAX_FILE_MIB: u64 = 256;
/// What systems and tools leave in any folder. A leading dot alone says nothing: a card may be called `.hack`.
const LITTER: [&str; 7] = ["__MACOSX", ".DS_Store", ".git", ".gitkeep", ".stfolder", "Thumbs.db", "desktop.ini"];

/// A file, or a part of one.
pub struct Source {
    /// For a file, its path below the directory, with `/` between the names.
    pub name: String,
    /// What other files say of it, and is taken with it. A change of that is a change of the source.
    pub context: String,
    place: Place,
}

enum Place {
    File(PathBuf),
    Zipped(Rc<Zip>, PathBuf),
    Part(Json),
}

impl Source {
    pub fn part(name: String, json: impl Into<Json>) -> Self {
        Self { name, context: String::new(), place: Place::Part(json.into()) }
    }

    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn stem(&self) -> &str {
        self.file_name().rsplit_once('.').map_or(self.file_name(), |(stem, _)| stem)
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        let own = self.file_name().rsplit_once('.').map_or("", |(_, extension)| extension);
        extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension))
    }

    pub fn content(&self) -> Result<Vec<u8>> {
        let too_large = || refusal(format!("it is over {MAX_FILE_MIB} MiB"));
        match &self.place {
            Place::Part(json) => Ok(json.as_str().into()),
            Place::File(path) => match fs::metadata(path).map_err(refusal)? {
                file if !file.is_file() => Err(refusal("it is not a regular file")),
                file if file.len() > MAX_FILE_MIB << 20 => Err(too_large()),
                _ => fs::read(path).map_err(refusal),
            },
            Place::Zipped(zip, path) => match zip.read(path, (MAX_FILE_MIB << 20) + 1).map_err(refusal)? {
                content if content.len() as u64 > MAX_FILE_MIB << 20 => Err(too_large()),
                content => Ok(content),
            },
        }
    }
}

#[derive(Clone)]
pub struct Folder {
    /// Its path below the directory, with `/` between the names. It is empty for the directory itself.
    pub name: String,
    /// Within a zip, it goes on from the zip's own.
    pub path: PathBuf,
    zip: Option<Rc<Zip>>,
}

/// What a folder holds, in the order of the names.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<Source>,
    pub folders: Vec<Folder>,
}

impl Folder {
    pub fn directory(path: &Path) -> Self {
        Self { name: String::new(), path: path.to_owned(), zip: None }
    }

    pub fn zip(path: &Path) -> io::Result<Self> {
        Ok(Self { zip: Some(Rc::new(Zip::open(path)?)), ..Self::directory(path) })
    }

    /// Makes it the directory that names start from.
    pub fn into_top(self) -> Self {
        Self { name: String::new(), ..self }
    }

    /// What tells this source from others on a later run.
    pub fn identity(&self) -> String {
        self.zip.as_ref().map_or_else(|| self.path.clone(), |zip| zip.undated(&self.path)).display().to_string()
    }

    pub fn exists(&self) -> bool {
        self.holds_folder(&self.path)
    }

    pub fn folder(&self, name: &str) -> Self {
        Self { name: self.name_of(name), path: self.path.join(name), zip: self.zip.clone() }
    }

    pub fn file(&self, name: &str) -> Option<Source> {
        let path = self.path.join(name);
        let exists = self.zip.as_ref().map_or_else(|| path.exists(), |zip| zip.is_file(&path));
        exists.then(|| self.source(self.name_of(name), path))
    }

    pub fn own_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn list(&self) -> io::Result<Listing> {
        let mut paths = match &self.zip {
            Some(zip) => zip.children(&self.path),
            None => fs::read_dir(&self.path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?,
        };
        paths.sort();
        let mut listing = Listing::default();
        for path in paths {
            let own = spelled(path.file_name().unwrap_or_default());
            if own.starts_with("._") || own.ends_with(".tmp") || LITTER.contains(&own.as_str()) {
                continue;
            }
            let name = self.name_of(&own);
            if self.holds_folder(&path) {
                listing.folders.push(Self { name, path, zip: self.zip.clone() });
            } else {
                listing.files.push(self.source(name, path));
            }
        }
        Ok(listing)
    }

    fn name_of(&self, own: &str) -> String {
        if self.name.is_empty() { own.to_owned() } else { format!("{}/{own}", self.name) }
    }

    fn holds_folder(&self, path: &Path) -> bool {
        self.zip.as_ref().map_or_else(|| path.is_dir(), |zip| zip.is_folder(path))
    }

    fn source(&self, name: String, path: PathBuf) -> Source {
        let place = match &self.zip {
            Some(zip) => Place::Zipped(Rc::clone(zip), path),
            None => Place::File(path),
        };
        Source { name, context: String::new(), place }
    }
}

/// Bytes that are no UTF-8, as a zip made on Windows leaves them, are written `%B5`, so that different names stay so.
fn spelled(name: &OsStr) -> String {
    let mut spelled = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        spelled.push_str(chunk.valid());
        spelled.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    spelled
}
