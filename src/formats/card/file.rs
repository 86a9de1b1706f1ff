//! A card into and out of its containers: JSON, PNG and CHARX.

use std::borrow::Cow;

use tavernd::api::{CardContainer, CardFormat};

use super::{Card, CardNotes, fields};
use crate::formats::png::{self, Png};
use crate::formats::unpack::Budget;
use crate::formats::{Asset, FileKind, Json, Object, Report, Result, Value, charx, file_label, kind, world_book};
use crate::text;

/// The specification's spelling, then the one that people expect.
const SCHEMES: [&str; 2] = ["embeded://", "embedded://"];

/// All that an upload holds.
#[derive(Clone, Debug)]
pub struct CardFile {
    pub card: Card,
    /// The portrait. A PNG keeps all its chunks but the card's.
    pub picture: Option<Vec<u8>>,
    pub assets: Vec<Asset>,
}

impl CardFile {
    /// The content decides the container; `file_name` is only remembered.
    pub fn read(bytes: &[u8], file_name: &str) -> Result<Self> {
        let report = Report::default();
        let (container, mut file) = if bytes.starts_with(png::SIGNATURE) {
            match Self::from_png(bytes, &report) {
                Err(_) if charx::is_archive(bytes) => (CardContainer::Charx, Self::from_charx(bytes, &report)?),
                file => (CardContainer::Png, file?),
            }
        } else if charx::is_archive(bytes) {
            (CardContainer::Charx, Self::from_charx(bytes, &report)?)
        } else {
            let card = Card::from_json(FileKind::Card.decode(bytes)?, CardNotes::default())?;
            (CardContainer::Json, Self { card, picture: None, assets: Vec::new() })
        };
        file.card.notes = CardNotes {
            container: container.into(),
            file_name: file_label(file_name, "character"),
            sha256: Some(text::sha256(bytes)),
            byte_length: Some(bytes.len() as u64),
            warnings: report.finish(),
            ..file.card.notes
        };
        Ok(file)
    }

    fn from_png(bytes: &[u8], report: &Report) -> Result<Self> {
        let png = Png::parse(bytes)?;
        let accept = |json| Card::from_json(json, CardNotes::default());
        let (keyword, mut card) = png.card(&mut Budget::for_upload(bytes), report, accept)?;
        if keyword == png::V2_KEYWORD && card.format() == CardFormat::V3 {
            report.warn("v3-in-legacy-chunk", "png.chara", "a V3 card belongs in a ccv3 chunk");
        }
        card.notes.png_keyword = Some(keyword.into());
        Ok(Self { card, picture: Some(png.write(&[], "")), assets: Vec::new() })
    }

    fn from_charx(bytes: &[u8], report: &Report) -> Result<Self> {
        let charx::Charx { card, assets, cover } = charx::read(bytes, report)?;
        let card = Card::from_json(card, CardNotes::default())?;
        let picture = card.icon(&assets).or(cover).map(<[u8]>::to_vec);
        Ok(Self { card, picture, assets })
    }
}

impl Card {
    /// A picture in another format cannot hold the card, so it gives way to a stand-in.
    pub fn to_png(&self, picture: Option<&[u8]>) -> Vec<u8> {
        let is_foreign = self.read(|card| card.is_foreign());
        let json = if is_foreign { Cow::Owned(self.as_v3()) } else { Cow::Borrowed(&self.json) };
        let is_v3 = is_foreign || self.format() == CardFormat::V3;
        let keywords: &[_] = if is_v3 { &[png::V2_KEYWORD, png::V3_KEYWORD] } else { &[png::V2_KEYWORD] };
        let write = |picture: &[u8]| Some(Png::parse(picture).ok()?.write(keywords, json.as_str()));
        picture.and_then(write).or_else(|| write(&png::stand_in())).expect("the stand-in is a PNG")
    }

    /// An older card becomes V3, and a picture that is not among the assets joins them as the main icon.
    pub fn to_charx(&self, picture: Option<&[u8]>, assets: &[Asset]) -> Result<Vec<u8>> {
        let files = assets.iter().map(|asset| (asset.name.as_str(), asset.content.as_slice()));
        let card = self.as_v3();
        let Some(picture) = picture.filter(|_| self.icon(assets).is_none()) else { return charx::write(&card, files) };

        let extension = kind::picture_type(picture).strip_prefix("image/").unwrap_or("png");
        let mut name = format!("assets/icon/images/main.{extension}");
        while assets.iter().any(|asset| asset.name == name) {
            name.insert(name.len() - extension.len() - 1, '_');
        }
        let mut listed: Vec<Json> = self.read(|card| card.assets().map(Json::from).collect());
        // `ccdefault:` means the container's own picture, and a zip has none.
        let default =
            listed.iter().position(|asset| is(asset.value(), "type", "icon") && is(asset.value(), "uri", "ccdefault:"));
        let old = default.map(|index| listed.remove(index));
        let mut icon = Object::open(old.as_ref().map_or(Value::EMPTY_OBJECT, Json::value));
        let uri = format!("{}{name}", SCHEMES[0]);
        for (key, value) in [("type", "icon"), ("uri", &uri), ("name", "main"), ("ext", extension)] {
            icon.set(key, value);
        }
        listed.insert(default.unwrap_or(listed.len()), icon.into());
        let mut root = Object::open(card.value());
        root.update("data", |data| data.set("assets", Json::from_iter(listed)));
        charx::write(&root.into(), files.chain([(name.as_str(), picture)]))
    }

    /// The embedded icon named `main`, else the first.
    fn icon<'a>(&self, assets: &'a [Asset]) -> Option<&'a [u8]> {
        self.read(|card| {
            let icons = card.assets().filter(|asset| is(*asset, "type", "icon")).filter_map(|icon| {
                let uri = icon.get("uri")?.as_text()?;
                let name = SCHEMES.iter().find_map(|scheme| uri.strip_prefix(scheme))?.trim_start_matches('/');
                Some((!is(icon, "name", "main"), assets.iter().find(|asset| asset.name == name)?))
            });
            icons.min_by_key(|(is_other, _)| *is_other).map(|(_, asset)| asset.content.as_slice())
        })
    }

    /// The card with a V3 label and body. Nothing is taken away: a flat card's members stay at the root.
    fn as_v3(&self) -> Json {
        self.read(|card| {
            if card.format == CardFormat::V3 && card.data.is_some() {
                return self.json.clone();
            }
            let mut root = Object::open(self.json.value());
            root.set("spec", "chara_card_v3");
            root.set("spec_version", "3.0");
            root.update("data", |data| {
                fields::standard(&card.fields()).into_iter().for_each(|(key, value)| data.normalize(key, value));
                data.normalize("extensions", card.extensions().raw_object());
                if let Some(book) = card.book().value().and_then(world_book::embedded::view) {
                    data.normalize(fields::BOOK[0], book);
                }
            });
            root.into()
        })
    }
}

fn is(asset: Value, key: &str, expected: &str) -> bool {
    asset.get(key).and_then(Value::as_text).is_some_and(|text| text == expected)
}
