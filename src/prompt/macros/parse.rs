//! Text as a tree of tags, in time linear in its length. Whatever is not a tag stays text, byte for byte.

use std::collections::HashMap;
use std::iter;

use super::table::Macro;
use super::variables::{Operator, Scope};
use super::{Limit, MAX_DEPTH, MAX_MARKS};
use crate::text;

#[derive(Debug)]
pub enum Node<'a> {
    Text(&'a str),
    /// The `::` between two arguments.
    Separator,
    Tag(Tag<'a>),
}

/// A pair of double braces.
#[derive(Debug)]
pub struct Tag<'a> {
    /// Where the tag starts in the text.
    pub offset: usize,
    /// The opening braces and the head, as written.
    pub opening: &'a str,
    pub head: Head<'a>,
    /// What stands between the head and the closing braces.
    pub rest: Vec<Node<'a>>,
    /// How many nodes further on the tag that closes this one's block stands; 0 without a block.
    reach: usize,
}

#[derive(Debug)]
pub enum Head<'a> {
    Call {
        name: &'a str,
        known: Option<Macro>,
        keeps_whitespace: bool,
        form: Form,
    },
    Close(Macro),
    Shorthand {
        scope: Scope,
        name: &'a str,
        operator: Operator,
    },
    /// Braces around something that is no macro.
    Other,
}

/// How a call's arguments are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Bare,
    /// After a colon or a space.
    Single,
    /// Each after `::`.
    List,
}

/// The text of a block and the tag that closes it.
#[derive(Clone, Copy)]
pub struct Block<'n, 'a> {
    pub body: &'n [Node<'a>],
    pub closer: &'n Node<'a>,
}

impl<'a> Tag<'a> {
    pub fn arguments(&self) -> Vec<&[Node<'a>]> {
        match self.head {
            Head::Call { form: Form::Single, .. } => vec![&self.rest],
            Head::Call { form: Form::List, .. } => {
                let is_separator = |node: &Node| matches!(node, Node::Separator);
                let (mut arguments, mut rest) = (Vec::new(), self.rest.as_slice());
                while let Some((argument, after)) = split_once(rest, is_separator) {
                    arguments.push(argument);
                    rest = after;
                }
                arguments.push(rest);
                arguments
            }
            _ => Vec::new(),
        }
    }
}

/// The nodes that are not inside a block, each with its index and the block that it opens.
pub fn outermost<'n, 'a>(nodes: &'n [Node<'a>]) -> impl Iterator<Item = (usize, &'n Node<'a>, Option<Block<'n, 'a>>)> {
    let mut next = 0;
    iter::from_fn(move || {
        let (at, node) = (next, nodes.get(next)?);
        let reach = if let Node::Tag(tag) = node { tag.reach } else { 0 };
        next += reach + 1;
        Some((at, node, (reach > 0).then(|| Block { body: &nodes[at + 1..at + reach], closer: &nodes[at + reach] })))
    })
}

/// The nodes before and after the first outermost one that is wanted.
pub fn split_once<'n, 'a>(
    nodes: &'n [Node<'a>],
    wanted: impl Fn(&Node) -> bool,
) -> Option<(&'n [Node<'a>], &'n [Node<'a>])> {
    outermost(nodes).find(|(_, node, _)| wanted(node)).map(|(at, ..)| (&nodes[..at], &nodes[at + 1..]))
}

/// A tag whose closing braces have not been seen yet.
struct Open<'a> {
    tag: Tag<'a>,
    /// How deep the tags inside it nest.
    height: usize,
}

pub fn parse(text: &str) -> Result<Vec<Node<'_>>, Limit> {
    let bytes = text.as_bytes();
    let (mut root, mut open) = (Vec::new(), Vec::<Open>::new());
    let (mut at, mut text_start, mut marks) = (0, 0, 0);
    loop {
        // Outside a tag only an opening brace matters, and searching for one byte is much quicker.
        let step = match open.last() {
            None => text[at..].find('{'),
            Some(_) => bytes[at..].iter().position(|byte| matches!(byte, b'{' | b'}' | b':')),
        };
        let Some(step) = step else { break };
        at += step;
        let in_list =
            matches!(open.last(), Some(Open { tag: Tag { head: Head::Call { form: Form::List, .. }, .. }, .. }));
        let is_mark = match &bytes[at..] {
            [b'{', b'{', b'{', ..] => false,
            [b'{', b'{', ..] | [b'}', b'}', ..] => true,
            [b':', b':', ..] => in_list,
            _ => false,
        };
        if !is_mark {
            at += 1;
            continue;
        }
        marks += 1;
        if marks > MAX_MARKS {
            return Err(Limit::Marks);
        }

        let siblings = open.last_mut().map_or(&mut root, |parent| &mut parent.tag.rest);
        siblings.extend((text_start < at).then(|| Node::Text(&text[text_start..at])));
        text_start = at + 2;
        match bytes[at] {
            b':' => siblings.push(Node::Separator),
            b'{' => {
                let (head, after) = head(&text[at + 2..]).unwrap_or((Head::Other, &text[at + 2..]));
                text_start = text.len() - after.len();
                let tag = Tag { offset: at, opening: &text[at..text_start], head, rest: Vec::new(), reach: 0 };
                open.push(Open { tag, height: 1 });
            }
            _ => close(&mut open, &mut root)?,
        }
        at = text_start;
    }

    for Open { tag, .. } in open {
        root.push(Node::Text(tag.opening));
        root.extend(tag.rest);
    }
    root.extend((text_start < text.len()).then(|| Node::Text(&text[text_start..])));
    pair_blocks(&mut root);
    Ok(root)
}

fn close<'a>(open: &mut Vec<Open<'a>>, root: &mut Vec<Node<'a>>) -> Result<(), Limit> {
    let Some(Open { mut tag, height }) = open.pop() else { return Ok(()) };
    if height > MAX_DEPTH {
        return Err(Limit::Depth);
    }
    pair_blocks(&mut tag.rest);
    match open.last_mut() {
        Some(parent) => {
            parent.height = parent.height.max(height + 1);
            parent.tag.rest.push(Node::Tag(tag));
        }
        None => root.push(Node::Tag(tag)),
    }
    Ok(())
}

/// Reads what follows two opening braces, up to where the arguments begin.
fn head(text: &str) -> Option<(Head<'_>, &str)> {
    let text = skip_space(text);
    if let Some((name, after)) = text.strip_prefix('/').and_then(name)
        && skip_space(after).starts_with("}}")
    {
        return Some((Head::Close(Macro::named(name)?), skip_space(after)));
    }
    if let Some((scope, name, after)) = variable(text) {
        let (operator, after) = Operator::leading(skip_space(after));
        let after = skip_space(after);
        return (operator.takes_value() || after.starts_with("}}"))
            .then_some((Head::Shorthand { scope, name, operator }, after));
    }

    let unflagged = text.strip_prefix('#').map(skip_space);
    let (name, after_name) = name(unflagged.unwrap_or(text))?;
    let after = skip_space(after_name);
    let (form, after) = if after.starts_with("}}") {
        (Form::Bare, after)
    } else if let Some(after) = after.strip_prefix("::") {
        (Form::List, after)
    } else if let Some(after) = after.strip_prefix(':') {
        (Form::Single, after)
    } else if name == "//" || after.len() < after_name.len() {
        (Form::Single, after)
    } else {
        return None;
    };
    Some((Head::Call { name, known: Macro::named(name), keeps_whitespace: unflagged.is_some(), form }, after))
}

fn name(text: &str) -> Option<(&str, &str)> {
    if text.starts_with("//") {
        return Some(text.split_at(2));
    }
    let end = text.find(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-')).unwrap_or(text.len());
    text.starts_with(char::is_alphabetic).then(|| text.split_at(end))
}

/// Reads `.name` or `$name`. A name may hold hyphens but not end in one, so that `.n--` is a decrement.
pub fn variable(text: &str) -> Option<(Scope, &str, &str)> {
    let (scope, text) = match text.strip_prefix('.') {
        Some(text) => (Scope::Chat, text),
        None => (Scope::Global, text.strip_prefix('$')?),
    };
    let end = text.find(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '-')).unwrap_or(text.len());
    let name = text[..end].trim_end_matches('-');
    name.starts_with(|c: char| c.is_ascii_alphabetic()).then(|| (scope, name, &text[name.len()..]))
}

fn skip_space(text: &str) -> &str {
    text.trim_start_matches(text::is_space)
}

/// Gives each closing tag to the nearest call of its macro that has room for one more argument.
fn pair_blocks(nodes: &mut [Node]) {
    if !nodes.iter().any(|node| matches!(node, Node::Tag(Tag { head: Head::Close(_), .. }))) {
        return;
    }
    let mut openers: HashMap<Macro, Vec<usize>> = HashMap::new();
    for at in 0..nodes.len() {
        let Node::Tag(tag) = &nodes[at] else { continue };
        match tag.head {
            Head::Call { known: Some(known), .. } if tag.arguments().len() < *known.arity().end() => {
                openers.entry(known).or_default().push(at);
            }
            Head::Close(known) => {
                let Some(start) = openers.get_mut(&known).and_then(Vec::pop) else { continue };
                // Blocks never cross: what opened inside this one and is still open stays without a block.
                openers.values_mut().for_each(|starts| starts.truncate(starts.partition_point(|&other| other < start)));
                if let Node::Tag(opener) = &mut nodes[start] {
                    opener.reach = at - start;
                }
            }
            _ => {}
        }
    }
}
