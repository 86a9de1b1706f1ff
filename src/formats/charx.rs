//! CHARX: a zip of `card.json` and the card's assets, sometimes behind a picture.
//!
//! Entry names are labels. Nothing is ever opened by them, and one that could escape a folder is mended, so that an
//! export is safe to unpack too.

use std::collections::HashSet;
use std::io::{Cursor, Write};

use zip::result::{ZipError, ZipResult};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::unpack::Budget;
use super::{Error, Json, Report, Result, invalid, kind};

const MANIFEST: &str = "card.json";
const MAX_FILES: usize = 50_000;

/// A file that came with a card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asset {
    /// Its name in the archive, as the card's `embeded://` URIs give it.
    pub name: String,
    pub content: Vec<u8>,
}

pub struct Charx<'a> {
    pub card: Json,
    pub assets: Vec<Asset>,
    /// The picture in front of the zip.
    pub cover: Option<&'a [u8]>,
}

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK") || kind::picture(bytes).is_some() && ZipArchive::new(Cursor::new(bytes)).is_ok()
}

pub fn read<'a>(bytes: &'a [u8], report: &Report) -> Result<Charx<'a>> {
    let damaged = |error: ZipError| invalid(format!("the zip archive (CHARX) is truncated or cannot be read: {error}"));
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if archive.len() > MAX_FILES {
        return Err(Error::TooLarge(format!("the archive holds more than {MAX_FILES} files")));
    }
    let mut budget = Budget::for_upload(bytes);
    budget.admit(archive.decompressed_size().unwrap_or(0).try_into().unwrap_or(u64::MAX))?;

    // Windows tools write backslashes, and zipping a folder puts everything one level down.
    let names = archive.file_names().map(|name| name.map(|name| name.replace('\\', "/")));
    let names = names.collect::<ZipResult<Vec<_>>>().map_err(damaged)?;
    let folders = names.iter().enumerate().filter_map(|(index, name)| {
        let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
        file.eq_ignore_ascii_case(MANIFEST).then_some((index, folder))
    });
    let (manifest, folder) = folders
        .min_by_key(|(_, folder)| folder.len())
        .ok_or_else(|| invalid("the zip archive has no card.json, so it is not a CHARX card"))?;

    let mut start = archive.offset();
    let mut unpack = |index| {
        let file = archive.by_index(index).map_err(damaged)?;
        let size = file.size();
        start = if index == 0 { file.header_start() } else { start.min(file.header_start()) };
        budget.unpack(file, size, "a file in the archive")
    };
    let mut card = Vec::new();
    let (mut assets, mut taken) = (Vec::new(), HashSet::from([MANIFEST.to_owned()]));
    for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.ends_with('/')) {
        if index == manifest {
            card = unpack(index)?;
            continue;
        }
        let given = name.strip_prefix(folder).unwrap_or(name);
        let mut name = harmless(given);
        while !taken.insert(name.clone()) {
            name = format!("{index}-{name}");
        }
        if name != given {
            report.warn("charx-renamed-asset", &format!("charx.{name}"), "the file's name was unsafe or repeated");
        }
        assets.push(Asset { name, content: unpack(index)? });
    }
    let card = Json::decode(&card).map_err(|error| invalid(format!("in card.json, {error}")))?;
    let cover = bytes.get(..start as usize).filter(|cover| kind::picture(cover).is_some());
    Ok(Charx { card, assets, cover })
}

pub fn write<'a>(card: &Json, files: impl Iterator<Item = (&'a str, &'a [u8])>) -> Result<Vec<u8>> {
    let pack = || -> ZipResult<_> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let mut add = |name: &str, content: &[u8]| -> ZipResult<()> {
            let packed = kind::picture(content).is_some();
            let method = if packed { CompressionMethod::Stored } else { CompressionMethod::Deflated };
            archive.start_file(name, SimpleFileOptions::default().compression_method(method))?;
            Ok(archive.write_all(content)?)
        };
        add(MANIFEST, card.as_str().as_bytes())?;
        for (name, content) in files {
            add(name, content)?;
        }
        Ok(archive.finish()?.into_inner())
    };
    pack().map_err(|error| invalid(format!("the card cannot be written as CHARX: {error}")))
}

/// The name without anything that leads out of a folder.
fn harmless(name: &str) -> String {
    let parts: Vec<_> = name.split('/').filter(|part| !matches!(*part, "" | "." | "..")).collect();
    let name = parts.join("/").replace(char::is_control, "_");
    match name.as_bytes() {
        [] => "_".into(),
        [_drive, b':', ..] => name.replacen(':', "_", 1),
        _ => name,
    }
}
