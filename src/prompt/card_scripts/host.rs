//! What a running template may ask of the chat and its books.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, json};

use super::variables;
use crate::prompt::draft::Traced;
use crate::prompt::history::resolved;
use crate::prompt::macros::Macros;
use crate::prompt::regex::Pattern;
use crate::prompt::scripts::{Placement, Scripts, Stage, Target};
use crate::prompt::{Book, ChatMessage, Entry, Role, Variables};
use crate::script::{self, Members, State, Template};

/// How many entries the template of one message may fetch. One that fetches itself stops here.
const MAX_FETCHED: usize = 2_000;

#[derive(Deserialize)]
#[serde(tag = "about", rename_all = "camelCase")]
enum Question {
    /// `caller` numbers the templates of this message, and `piece` is the last that it has output.
    Entry {
        book: Option<String>,
        title: Title,
        caller: usize,
        piece: Option<usize>,
        written: Written,
    },
    /// As JavaScript's `slice` takes them, among those of the role.
    Messages {
        from: i64,
        to: Option<i64>,
        role: Option<Role>,
        stored: bool,
    },
    Derived,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Title {
    Uid(i64),
    Text(String),
}

/// The scopes that templates have written to, each whole.
#[derive(Default, Deserialize)]
pub struct Written {
    pub message: Option<Members>,
    local: Option<Variables>,
    global: Option<Variables>,
}

impl Written {
    /// Gives the macros their two scopes. Returns the third.
    pub fn take_in(self, macros: &mut Macros) -> Result<Option<Members>, String> {
        [&self.local, &self.global].into_iter().flatten().try_for_each(|scope| script::check_size(scope.values()))?;
        self.message.iter().try_for_each(|scope| script::check_size(scope.values()))?;
        for (scope, written) in [(&mut macros.variables.chat, self.local), (&mut macros.variables.global, self.global)]
        {
            written.into_iter().for_each(|written| *scope = written);
        }
        Ok(self.message)
    }
}

pub struct Fetched<'a> {
    pub book: &'a Book,
    pub entry: &'a Entry,
    pub template: Template,
}

pub struct Host<'h, 'a> {
    pub macros: &'h mut Macros<'a>,
    pub scripts: &'h mut Scripts<'a>,
    pub state: &'h State,
    /// A message that is being stored, and follows all others.
    pub newest: Option<ChatMessage<'h>>,
    pub text: &'h Traced,
    pub template: &'h Template,
    /// The templates from number 1 on.
    pub fetched: Vec<Fetched<'a>>,
}

impl<'a> Host<'_, 'a> {
    pub fn answer(&mut self, question: &str) -> Result<String, String> {
        let question = serde_json::from_str(question).map_err(|_| "these arguments are not understood")?;
        let answer = match question {
            Question::Entry { book, title, caller, piece, written } => {
                written.take_in(self.macros)?;
                let found = self
                    .books(book.as_deref(), caller, piece)
                    .into_iter()
                    .find_map(|book| Some((book, book.entries().iter().find(|entry| self.is_titled(entry, &title))?)));
                found.map_or(Ok(Value::Null), |(book, entry)| self.fetch(book, entry))?
            }
            Question::Messages { from, to, role, stored } => self.messages(from, to, role, stored).into(),
            Question::Derived => self.state.derived().into(),
        };
        Ok(answer.to_string())
    }

    /// Without a name: the calling entry's, then the card's.
    fn books(&self, name: Option<&str>, caller: usize, piece: Option<usize>) -> Vec<&'a Book> {
        let setup = self.macros.chat.setup;
        let mut books = setup.all_books();
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            books.retain(|book| book.is_named(name));
            return books;
        }
        let own = match caller.checked_sub(1) {
            Some(fetched) => self.fetched.get(fetched).map(|fetched| fetched.book.id()),
            None => self.text.source_at(self.template.after(piece)).and_then(|source| source.resource_id.as_deref()),
        };
        books.retain(|book| Some(book.id()) == own);
        books.extend(setup.books_of(setup.card.as_deref()));
        books
    }

    fn is_titled(&mut self, entry: &Entry, title: &Title) -> bool {
        let title = match title {
            Title::Uid(uid) => return entry.id.parse() == Ok(*uid),
            Title::Text(title) => title,
        };
        if !title.contains(|c| r"\/.*+?|^$()[]{}".contains(c)) {
            return entry.id == *title || entry.name.contains(title.as_str());
        }
        let (pattern, engine) = (Pattern::of_script(title), &mut self.scripts.engine);
        entry.name == *title
            || (pattern.might_match(&entry.name)
                && engine.is_valid(&pattern) == Ok(true)
                && engine.test(&pattern, &entry.name) == Ok(true))
    }

    fn fetch(&mut self, book: &'a Book, entry: &'a Entry) -> Result<Value, String> {
        if self.fetched.len() >= MAX_FETCHED {
            return Err(format!("one message may fetch at most {MAX_FETCHED} entries"));
        }
        let before = self.macros.variables.mark();
        let text = self.scripts.run(self.macros, Stage::Store, Target::new(Placement::Lore), entry.text());
        let text = self.macros.resolve(&text);
        let text = variables::expanded(self.macros, || Cow::Borrowed(self.state), &text);
        let template =
            Template::compile(&text).map_err(|_| format!("\"{}\" has a tag that is never closed", entry.name))?;
        let store = &self.macros.variables;
        let changed = (store.mark() != before).then(|| json!({ "local": store.chat, "global": store.global }));
        let number = self.fetched.len() + 1;
        let answer = json!({ "number": number, "code": template.code, "texts": template.texts(), "changed": changed });
        self.fetched.push(Fetched { book, entry, template });
        Ok(answer)
    }

    fn messages(&mut self, from: i64, to: Option<i64>, role: Option<Role>, stored: bool) -> Vec<String> {
        let chat = self.macros.chat;
        let greeting = self.macros.greeting.clone().filter(|_| chat.earlier.messages == 0);
        let greeting = greeting.as_deref().map(|text| ChatMessage::new(Role::Assistant, text));
        let all = greeting.into_iter().chain(chat.history.iter().copied()).chain(self.macros.typed).chain(self.newest);
        let all: Vec<_> = all.collect();
        let mut found: Vec<_> = all.iter().zip((0..all.len() as i64).rev()).collect();
        found.retain(|(message, _)| role.is_none_or(|role| message.role == role));
        let length = found.len() as i64;
        if from >= 0 || from < -length || to.is_some_and(|to| to >= 0) {
            self.macros.reach_back();
        }
        let index = |at: i64| (if at < 0 { length + at } else { at }).clamp(0, length) as usize;
        let text = |&(message, depth): &(&ChatMessage, i64)| {
            if stored {
                return message.text.to_owned();
            }
            let rewrite = self.scripts.rewrite(self.macros, Target::of(message).at(depth), message.text);
            resolved(self.macros, message, rewrite.text(message.text))
        };
        found.get(index(from)..index(to.unwrap_or(length))).unwrap_or_default().iter().map(text).collect()
    }
}
