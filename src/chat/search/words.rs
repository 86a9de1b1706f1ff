//! What counts as a word, in a message and in a query alike.
//!
//! Case, accents and width are folded away. Where a script puts no spaces between its words, each character is a
//! token, and is indexed alone and with its neighbour. So any run of them can be found, with no dictionary.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::text::fold;

struct Token {
    text: String,
    /// In bytes of the text as it was written.
    span: Range<usize>,
    /// It and the token before are neighbouring characters of a script without spaces.
    joins: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    Letter,
    Unspaced,
}

fn class(c: char) -> Class {
    match c {
        // Emoji.
        '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}' => Class::Unspaced,
        _ if !c.is_alphanumeric() && !is_combining_mark(c) => Class::Gap,
        // Thai, Lao, Burmese and Khmer; kana and Han; Hangul, whose particles cling to their words.
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => Class::Unspaced,
        '\u{3000}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' => Class::Unspaced,
        '\u{ac00}'..='\u{d7af}' => Class::Unspaced,
        _ => Class::Letter,
    }
}

/// Whether it is folded together with the character before: a mark, a half-width voicing sign, or a syllable's jamo.
fn clings(c: char) -> bool {
    !c.is_ascii() && (is_combining_mark(c) || matches!(c, '\u{ff9e}' | '\u{ff9f}' | '\u{1160}'..='\u{11ff}'))
}

fn tokens(text: &str) -> Vec<Token> {
    let ends = text.char_indices().skip(1).filter(|(_, c)| !clings(*c)).map(|(at, _)| at).chain([text.len()]);
    let (mut tokens, mut folded, mut before, mut start) = (Vec::<Token>::new(), String::new(), Class::Gap, 0);
    for end in ends {
        fold(&text[start..end], &mut folded);
        for c in folded.chars() {
            let class = class(c);
            match (class, tokens.last_mut()) {
                (Class::Gap, _) => {}
                (Class::Letter, Some(word)) if before == Class::Letter => {
                    word.text.push(c);
                    word.span.end = end;
                }
                _ => tokens.push(Token { text: c.into(), span: start..end, joins: class == before }),
            }
            before = class;
        }
        start = end;
    }
    tokens
}

fn pairs(tokens: &[Token]) -> impl Iterator<Item = String> {
    tokens.windows(2).filter(|pair| pair[1].joins).map(|pair| format!("{}{}", pair[0].text, pair[1].text))
}

/// What a text is indexed under.
pub fn keys(text: &str) -> Vec<String> {
    let tokens = tokens(text);
    let pairs: Vec<_> = pairs(&tokens).collect();
    tokens.into_iter().map(|token| token.text).chain(pairs).collect()
}

/// Words that must all occur, in any order.
pub struct Query {
    tokens: Vec<Token>,
    /// A text that matches is indexed under all of these.
    pub keys: Vec<String>,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let tokens = tokens(text);
        let singles = words(&tokens).filter(|word| word.len() == 1).map(|word| word[0].text.clone());
        let mut keys: Vec<_> = singles.chain(pairs(&tokens)).collect();
        keys.sort_unstable();
        keys.dedup();
        Self { tokens, keys }
    }

    /// The bytes where its words occur, in order and with overlaps merged. `None` unless all of them do.
    pub fn find(&self, text: &str) -> Option<Vec<Range<usize>>> {
        let (tokens, mut spans) = (tokens(text), Vec::new());
        for word in words(&self.tokens) {
            let is_same =
                |(wanted, token): (&Token, &Token)| wanted.text == token.text && (token.joins || !wanted.joins);
            let found = tokens.windows(word.len()).filter(|run| word.iter().zip(*run).all(is_same));
            let before = spans.len();
            spans.extend(found.map(|run| run[0].span.start..run[run.len() - 1].span.end));
            if spans.len() == before {
                return None;
            }
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Some(spans)
    }
}

fn words(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    tokens.chunk_by(|_, next| next.joins)
}
