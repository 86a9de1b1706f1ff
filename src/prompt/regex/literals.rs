//! Finds the plain text that a pattern cannot match without, so that most texts never reach the engine.
//!
//! This reads only as much of the syntax as it must, and errs in one direction: whatever it does not understand counts
//! as something that could match anything.

/// How deep groups are followed.
const MAX_DEPTH: usize = 32;

/// Texts of which every match holds at least one.
type AnyOf = Vec<String>;

/// The pattern cannot be read with certainty.
struct Unsure;

pub fn required(source: &str, flags: &str) -> Option<AnyOf> {
    // With this flag classes nest.
    if flags.contains('v') {
        return None;
    }
    let mut reader = Reader { rest: source };
    reader.alternatives(0).ok().flatten().filter(|_| reader.rest.is_empty())
}

enum Atom {
    Character(char),
    Group(Option<AnyOf>),
    Other,
}

#[derive(PartialEq)]
enum Count {
    Once,
    AtLeastOnce,
    Optional,
}

struct Reader<'a> {
    rest: &'a str,
}

impl Reader<'_> {
    fn alternatives(&mut self, depth: usize) -> Result<Option<AnyOf>, Unsure> {
        let mut all = self.sequence(depth)?;
        while self.eat("|") {
            all = all.zip(self.sequence(depth)?).map(|(mut all, more)| {
                all.extend(more);
                all
            });
        }
        Ok(all)
    }

    /// Of all that a sequence requires, what is likely to be rarest.
    fn sequence(&mut self, depth: usize) -> Result<Option<AnyOf>, Unsure> {
        let mut needs: Vec<AnyOf> = Vec::new();
        let mut run = String::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let (atom, count) = (self.atom(depth)?, self.count());
            let goes_on = matches!(atom, Atom::Character(_)) && count == Count::Once;
            match atom {
                _ if count == Count::Optional => {}
                Atom::Character(c) => run.push(c),
                Atom::Group(inner) => needs.extend(inner),
                Atom::Other => {}
            }
            if !goes_on && !run.is_empty() {
                needs.push(vec![std::mem::take(&mut run)]);
            }
        }
        needs.extend((!run.is_empty()).then(|| vec![run]));
        Ok(needs.into_iter().max_by_key(|any_of| any_of.iter().map(String::len).min()))
    }

    fn atom(&mut self, depth: usize) -> Result<Atom, Unsure> {
        Ok(match self.next()? {
            '(' => self.group(depth)?,
            '[' => loop {
                match self.next()? {
                    ']' => break Atom::Other,
                    '\\' => drop(self.next()?),
                    _ => {}
                }
            },
            '\\' => self.escape()?,
            '.' | '^' | '$' | '*' | '+' | '?' => Atom::Other,
            // Scanned text is joined with control characters, and a literal must lie within one piece of it.
            c if c.is_control() => Atom::Other,
            c => Atom::Character(c),
        })
    }

    fn group(&mut self, depth: usize) -> Result<Atom, Unsure> {
        if depth == MAX_DEPTH {
            return Err(Unsure);
        }
        let looks_around = ["?=", "?!", "?<=", "?<!"].iter().any(|opening| self.eat(opening));
        if !looks_around && !self.eat("?:") && self.eat("?") {
            // Anything but a name here changes the flags.
            self.bracketed("<", ">")?;
        }
        let inner = self.alternatives(depth + 1)?;
        self.eat(")").then_some(Atom::Group(inner.filter(|_| !looks_around))).ok_or(Unsure)
    }

    fn escape(&mut self) -> Result<Atom, Unsure> {
        match self.next()? {
            c if c.is_ascii_punctuation() => return Ok(Atom::Character(c)),
            'p' | 'P' | 'u' if self.rest.starts_with('{') => self.bracketed("{", "}")?,
            'k' => self.bracketed("<", ">")?,
            'c' => return Err(Unsure),
            'x' | 'u' | '0'..='9' => self.skip(|c| c.is_ascii_hexdigit()),
            _ => {}
        }
        Ok(Atom::Other)
    }

    fn count(&mut self) -> Count {
        let count = if self.eat("*") || self.eat("?") {
            Count::Optional
        } else if self.eat("+") {
            Count::AtLeastOnce
        } else if let Some(least) = self.bounds() {
            if least { Count::AtLeastOnce } else { Count::Optional }
        } else {
            return Count::Once;
        };
        self.eat("?");
        count
    }

    /// Reads `{2}`, `{2,}` or `{2,5}`, and tells whether the lower bound is above zero. Any other brace is text.
    fn bounds(&mut self) -> Option<bool> {
        let mut ahead = Reader { rest: self.rest.strip_prefix('{')? };
        let least = ahead.rest;
        ahead.skip(|c| c.is_ascii_digit());
        let least = &least[..least.len() - ahead.rest.len()];
        if ahead.eat(",") {
            ahead.skip(|c| c.is_ascii_digit());
        }
        (!least.is_empty() && ahead.eat("}")).then(|| {
            self.rest = ahead.rest;
            least.contains(|digit| digit != '0')
        })
    }

    /// Skips a name between two marks.
    fn bracketed(&mut self, opening: &str, closing: &str) -> Result<(), Unsure> {
        let opened = self.eat(opening);
        self.skip(|c| c.is_alphanumeric() || c == '_' || c == '=');
        if opened && self.eat(closing) { Ok(()) } else { Err(Unsure) }
    }

    fn skip(&mut self, is_skipped: impl Fn(char) -> bool) {
        self.rest = self.rest.trim_start_matches(is_skipped);
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Result<char, Unsure> {
        let mut characters = self.rest.chars();
        let next = characters.next().ok_or(Unsure)?;
        self.rest = characters.as_str();
        Ok(next)
    }
}
