//! The files and folders of the directory that is imported. Nothing here writes.
//!
//! Each has a name, by which it is reported and recognised on a later run, and no two have the same.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::refusal;
use crate::error::Result;
use crate::formats::Json;

const MAX_FILE_MIB: u64 = 256;
/// What systems and tools leave in any folder. A leading dot alone says nothing: a card may be called `.hack`.
const LITTER: [&str; 6] = [".DS_Store", ".git", ".gitkeep", ".stfolder", "Thumbs.db", "desktop.ini"];

/// A file, or a part of one.
pub struct Source {
    /// For a file, its path below the directory, with `/` between the names.
    pub name: String,
    place: Place,
}

enum Place {
    File(PathBuf),
    Part(Json),
}

impl Source {
    pub fn file(directory: &Path, name: &str) -> Option<Self> {
        let path = directory.join(name);
        path.exists().then(|| Self { name: name.to_owned(), place: Place::File(path) })
    }

    pub fn part(name: String, json: impl Into<Json>) -> Self {
        Self { name, place: Place::Part(json.into()) }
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
        match &self.place {
            Place::Part(json) => Ok(json.as_str().into()),
            Place::File(path) => match fs::metadata(path).map_err(refusal)? {
                file if !file.is_file() => Err(refusal("it is not a regular file")),
                file if file.len() > MAX_FILE_MIB << 20 => Err(refusal(format!("it is over {MAX_FILE_MIB} MiB"))),
                _ => fs::read(path).map_err(refusal),
            },
        }
    }
}

pub struct Folder {
    /// Its path below the directory, with `/` between the names.
    pub name: String,
    pub path: PathBuf,
}

/// What a folder holds, in the order of the names.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<Source>,
    pub folders: Vec<Folder>,
}

impl Folder {
    /// The empty name is the directory itself.
    pub fn new(directory: &Path, name: &str) -> Self {
        Self { name: name.to_owned(), path: directory.join(name) }
    }

    pub fn own_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn list(&self) -> io::Result<Listing> {
        let mut paths = fs::read_dir(&self.path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        let mut listing = Listing::default();
        for path in paths {
            let own = spelled(path.file_name().unwrap_or_default());
            if own.starts_with("._") || own.ends_with(".tmp") || LITTER.contains(&own.as_str()) {
                continue;
            }
            let name = if self.name.is_empty() { own } else { format!("{}/{own}", self.name) };
            if path.is_dir() {
                listing.folders.push(Self { name, path });
            } else {
                listing.files.push(Source { name, place: Place::File(path) });
            }
        }
        Ok(listing)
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
