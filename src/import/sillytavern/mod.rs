//! A SillyTavern user directory.
//!
//! There a file's name is its identity, and everything is linked by such names. Only the folders named here and
//! `settings.json` are read, so `secrets.json` never is.

mod settings;

use std::path::{Path, PathBuf};

use tavernd::api::CharacterCompatibility;

use self::settings::Settings;
use super::chat::{self, Cast};
use super::job::{Added, Ids, Job, Source, listing};
use super::refusal;
use super::summary::{Remarks, Subject};
use crate::error::Result;
use crate::library::{Kind, characters, links, presets, world_books};

const CARDS: &str = "characters";
const CHATS: &str = "chats";
const BOOKS: &str = "worlds";
const PRESETS: &str = "OpenAI Settings";
const DEFAULT_USER: &str = "default-user";

/// Folders of things that a user made, and that have no place here.
const LEFT_BEHIND: [(&str, &str); 11] = [
    ("groups", "groups"),
    ("group chats", "group chats"),
    ("TextGen Settings", "Text Completion presets"),
    ("KoboldAI Settings", "KoboldAI presets"),
    ("NovelAI Settings", "NovelAI presets"),
    ("instruct", "instruct templates"),
    ("context", "context templates"),
    ("sysprompt", "system prompts"),
    ("QuickReplies", "quick replies"),
    ("User Avatars", "persona pictures"),
    ("backgrounds", "backgrounds"),
];

/// The user directory that `given` is or holds.
pub fn locate(given: &Path) -> Result<PathBuf> {
    let is_user = |path: &Path| [CARDS, CHATS, BOOKS, PRESETS].iter().any(|folder| path.join(folder).is_dir());
    if given.join("character-state.json").exists() {
        return Err(refusal("it is the Tavern plugin's data directory; use `tavernd import tavern`"));
    }
    if is_user(given) {
        return Ok(given.to_owned());
    }
    for parent in ["data", ""] {
        let folders = listing(given, parent).unwrap_or_default().folders;
        let users: Vec<_> = folders.iter().map(|folder| given.join(folder)).filter(|path| is_user(path)).collect();
        match (users.iter().find(|user| user.ends_with(DEFAULT_USER)), users.as_slice()) {
            (Some(user), _) | (None, [user]) => return Ok(user.clone()),
            (None, []) => {}
            (None, several) => {
                let paths: Vec<_> = several.iter().map(|path| path.display().to_string()).collect();
                return Err(refusal(format!("it holds several users; name one of {}", paths.join(", "))));
            }
        }
    }
    Err(refusal("it has no characters, chats or worlds; name SillyTavern's install folder, or data/default-user in it"))
}

pub fn run(job: &mut Job) -> Result<()> {
    let settings = Settings::read(job);
    let books = Books(books(job)?);
    let presets = presets(job)?;
    let personas = settings.personas(job, &books)?;
    // Before the chats, which start with the preset that it selects.
    settings.apply(job, &books, &presets)?;
    let cards = cards(job, &settings, &books)?;

    let mut files = Vec::new();
    let top = job.list(Subject::Chat, CHATS);
    top.folders.iter().for_each(|folder| files.extend(job.list(Subject::Chat, folder).files));
    files.extend(top.files);
    let read = |source: &Source, content: &[u8], remarks: &mut Remarks| {
        let chat = chat::read(content)?;
        let cast = Cast {
            character_id: source.name.split('/').nth(1).and_then(|card| cards.get(card)).cloned(),
            user_id: personas.of(&chat),
            book_id: chat.header.book.as_deref().and_then(|name| books.id(name)),
        };
        remarks.warnings(&[chat.warnings.clone(), chat::missing_book(&chat, &cast)].concat());
        if cast.character_id.is_none() {
            remarks.add("its card is missing, so it is a session without a playthrough");
        }
        Ok((chat, source.file_name().to_owned(), cast))
    };
    job.take(Subject::Chat, files, read, |db, (chat, file_name, cast)| {
        let written = chat::write(db, chat, &file_name, &cast)?;
        Ok(Added { id: written.session_id, playthrough: written.playthrough })
    })?;
    leave_behind(job, &settings);
    Ok(())
}

/// The imported books, which SillyTavern links to by name.
struct Books(Ids);

impl Books {
    fn id(&self, name: &str) -> Option<String> {
        self.0.get(&format!("{BOOKS}/{name}.json")).cloned()
    }

    /// Remarks on each that is missing.
    fn ids(&self, names: impl IntoIterator<Item = String>, remarks: &mut Remarks) -> Vec<String> {
        let find = |name: String| {
            let id = self.id(&name);
            if id.is_none() {
                remarks.add(format!("the world book {name:?} is missing, so it is not linked"));
            }
            id
        };
        names.into_iter().filter(|name| !name.is_empty()).filter_map(find).collect()
    }
}

fn books(job: &mut Job) -> Result<Ids> {
    let files = job.list(Subject::Book, BOOKS).files;
    let read = |source: &Source, content: &[u8], remarks: &mut Remarks| {
        let book = world_books::read(content, source.file_name())?;
        remarks.warnings(&book.document.lore().diagnostics);
        Ok(book)
    };
    job.take(Subject::Book, files, read, |db, book| Ok(world_books::put(db, &book)?.id))
}

fn presets(job: &mut Job) -> Result<Ids> {
    let files = job.list(Subject::Preset, PRESETS).files;
    let read = |source: &Source, content: &[u8], remarks: &mut Remarks| {
        let preset = presets::read(content, Some(source.stem()))?;
        remarks.warnings(&preset.view().diagnostics);
        Ok(preset)
    };
    job.take(Subject::Preset, files, read, |db, preset| Ok(presets::put(db, &preset)?.id))
}

/// Returns the ids by the names of the cards' chat folders.
fn cards(job: &mut Job, settings: &Settings, books: &Books) -> Result<Ids> {
    let files = job.list(Subject::Card, CARDS).files;
    let folders: Vec<_> = files.iter().map(|file| (file.name.clone(), file.stem().to_owned())).collect();
    let read = |source: &Source, content: &[u8], remarks: &mut Remarks| {
        let file = characters::read(content, source.file_name())?;
        let CharacterCompatibility { warnings, .. } = file.card.compatibility(|_| true);
        remarks.warnings(&warnings);
        if settings.forbids_scripts(source.file_name()) && !file.card.raw_scripts().is_empty() {
            remarks.add("SillyTavern had its regex scripts switched off; here they run");
        }
        // A card names the book that it also embeds, and SillyTavern may never have made a file of that.
        let own = file.card.linked_book().filter(|name| books.id(name).is_some() || !file.card.has_book());
        let book_ids = books.ids(own.into_iter().chain(settings.extra_books(source.stem())), remarks);
        Ok((file, book_ids))
    };
    let ids = job.take(Subject::Card, files, read, |db, (file, book_ids)| {
        let id = characters::add(db, file)?.0.id;
        links::set(db, Kind::Character, &id, book_ids)?;
        Ok(id)
    })?;
    // Of `a.json` and `a.png` the later one wins, and that is the one that SillyTavern shows.
    Ok(folders.into_iter().filter_map(|(name, folder)| Some((folder, ids.get(&name)?.clone()))).collect())
}

fn leave_behind(job: &mut Job, settings: &Settings) {
    let list = |folder| listing(&job.directory, folder).unwrap_or_default();
    for (folder, what) in LEFT_BEHIND {
        let names: Vec<_> = list(folder).files.iter().map(|file| file.file_name().to_owned()).collect();
        job.summary.left_behind(what, &names);
    }
    job.summary.left_behind("folders of expression pictures", &list(CARDS).folders);
    job.summary.left_behind("tags", &settings.tags());

    let Some(data) = job.directory.parent().filter(|_| job.directory.ends_with(DEFAULT_USER)) else { return };
    for user in listing(data, "").unwrap_or_default().folders {
        if user != DEFAULT_USER && data.join(&user).join(CARDS).is_dir() {
            job.summary.advise(format!("To import the user {user:?} too, name {}.", data.join(&user).display()));
        }
    }
}
