//! Cards, presets, books and scripts in the compiler's form, kept from one turn to the next.
//!
//! A form is only ever used under the revision that the store has now, so it cannot be stale.

use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use tavernd::api::{CallConfig, Json, SystemPromptMode, WorldBookFormat};

use crate::error::Result;
use crate::formats::{self, BookName, Document};
use crate::library::{Stamp, Stored, characters, globals, presets, world_books};
use crate::prompt::{Book, Card, Preset, Script};
use crate::store::Db;
use crate::templates::Bindings;

/// For each kind, in bytes of the documents that were compiled. It has room for the largest that can be imported.
const CAPACITY: u64 = 64 << 20;
/// Small documents count as this much, which also bounds their number.
const MIN_WEIGHT: u64 = 16 << 10;

#[derive(Default)]
pub struct Compiled {
    cards: Shelf<Card>,
    presets: Shelf<CompiledPreset>,
    books: Shelf<CompiledBook>,
    scripts: Mutex<(Vec<Json>, Arc<[Script]>)>,
}

pub struct CompiledPreset {
    pub preset: Arc<Preset>,
    pub bindings: Bindings,
    pub system_prompt_mode: SystemPromptMode,
    pub call_config: CallConfig,
}

pub struct CompiledBook {
    pub book: Arc<Book>,
    pub format: WorldBookFormat,
    pub name: BookName,
}

impl Compiled {
    pub fn card(&self, db: &Db, stamp: &Stamp) -> Result<Arc<Card>> {
        self.cards.get(stamp, || {
            let stored = characters::load(db, &stamp.id)?;
            Ok((
                Card::new(&stamp.id, &stamp.revision, &stored.document, |script| stored.is_display_only(script)),
                size(&stored),
            ))
        })
    }

    pub fn preset(&self, db: &Db, stamp: &Stamp) -> Result<Arc<CompiledPreset>> {
        self.presets.get(stamp, || {
            let stored = presets::load(db, &stamp.id)?;
            Ok((CompiledPreset::new(&stored, &stamp.revision), size(&stored)))
        })
    }

    pub fn book(&self, db: &Db, stamp: &Stamp) -> Result<Arc<CompiledBook>> {
        self.books.get(stamp, || {
            let stored = world_books::load(db, &stamp.id)?;
            let lore = stored.document.lore_for_prompts();
            let format = lore.source.as_ref().map(|source| source.format()).unwrap_or_default();
            let name = BookName::of_file(&stored.document.notes.file_name);
            Ok((CompiledBook { book: Arc::new(Book::new(&stamp.id, lore.entries)), format, name }, size(&stored)))
        })
    }

    pub fn global_scripts(&self, db: &Db) -> Result<Arc<[Script]>> {
        let now = globals::regex_scripts(db)?;
        let mut kept = self.scripts.lock();
        if kept.0 != now {
            let parsed = now.iter().flat_map(formats::Json::try_from);
            let scripts = parsed.map(|json| Script::new(&formats::regex_script::read(json.value()), false)).collect();
            *kept = (now, scripts);
        }
        Ok(Arc::clone(&kept.1))
    }
}

impl CompiledPreset {
    pub fn new(stored: &Stored<formats::Preset>, revision: &str) -> Self {
        let view = stored.view();
        let system_prompt_mode = view.system_prompt_mode();
        let sampling = view.sampling.unwrap_or_default();
        Self {
            preset: Arc::new(Preset::new(&stored.identity.id, revision, &stored.document, |script| {
                stored.is_display_only(script)
            })),
            bindings: Bindings::read(&stored.document),
            system_prompt_mode,
            call_config: CallConfig {
                temperature: sampling.temperature,
                max_tokens: sampling.max_tokens,
                reasoning_effort: sampling.reasoning_effort,
                stop: sampling.stop.unwrap_or_default().items,
            },
        }
    }
}

fn size(stored: &Stored<impl Document>) -> u64 {
    stored.document.json().as_str().len() as u64
}

/// The latest compiled form of each id.
struct Shelf<T>(Cache<String, Arc<Kept<T>>, ByWeight>);

struct Kept<T> {
    revision: String,
    weight: u64,
    value: Arc<T>,
}

#[derive(Clone)]
struct ByWeight;

impl<T> Weighter<String, Arc<Kept<T>>> for ByWeight {
    fn weight(&self, _id: &String, kept: &Arc<Kept<T>>) -> u64 {
        kept.weight
    }
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        // One shard, since an item may not outweigh its shard.
        let options = OptionsBuilder::new().shards(1).estimated_items_capacity(64).weight_capacity(CAPACITY).build();
        let options = options.expect("the options are constants");
        Self(Cache::with_options(options, ByWeight, DefaultHashBuilder::default(), DefaultLifecycle::default()))
    }
}

impl<T> Shelf<T> {
    /// `compile` also gives the size of the document.
    fn get(&self, stamp: &Stamp, compile: impl FnOnce() -> Result<(T, u64)>) -> Result<Arc<T>> {
        if let Some(kept) = self.0.get(&stamp.id).filter(|kept| kept.revision == stamp.revision) {
            return Ok(Arc::clone(&kept.value));
        }
        let (value, size) = compile()?;
        // A card's JSON may be mostly pictures, which its compiled form does not hold.
        let (value, weight) = (Arc::new(value), size.clamp(MIN_WEIGHT, CAPACITY / 2));
        let kept = Kept { revision: stamp.revision.clone(), weight, value: Arc::clone(&value) };
        self.0.insert(stamp.id.clone(), Arc::new(kept));
        Ok(value)
    }
}
