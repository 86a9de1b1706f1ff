//! A card's status bar: HTML that comes with a style sheet of its own.
//!
//! It is handed over in a `<template>`, which shows nothing. The page moves that into a shadow root, where the card's
//! classes and rules meet none of the console's. Its scripts are dropped, and nothing in it can load anything.

use std::borrow::Cow;
use std::sync::LazyLock;

use ammonia::{Builder, UrlRelative};

use super::{MAX_GROWTH, meter, sanitiser};

const MAX_BYTES: usize = 1 << 20;
/// Each has a copy of the style sheet.
const MAX_BARS: usize = 8;
const BOXES: [&str; 7] = ["article", "aside", "details", "div", "html", "section", "table"];

static SANITISER: LazyLock<Builder> = LazyLock::new(|| {
    let mut sanitiser = Builder::default();
    sanitiser
        // Without scripts, tabs are made of radio buttons.
        .add_tags(["button", "font", "input", "label", "main", "meter", "progress", "section"])
        .add_clean_content_tags(["title"])
        .add_generic_attributes([
            "checked", "class", "color", "for", "id", "max", "min", "name", "open", "style", "value",
        ])
        .add_generic_attribute_prefixes(["data-"])
        .add_tag_attribute_values("input", "type", ["checkbox", "radio"])
        .url_schemes(["http", "https", "mailto", "data"].into())
        .url_relative(UrlRelative::Deny)
        .set_tag_attribute_value("a", "target", "_blank")
        .attribute_filter(|_, attribute, value| match attribute {
            "style" => Some(Cow::Owned(without_loads(value))),
            _ => sanitiser::is_inert(attribute, value).then_some(Cow::Borrowed(value)),
        });
    sanitiser
});

enum Stretch {
    Prose(String),
    Bar(String),
}

/// `None` for a text that has no status bar. `prose` renders what stands around one.
pub fn to_html(text: &str, prose: fn(&str) -> String) -> Option<String> {
    if text.len() > MAX_BYTES || !text.to_ascii_lowercase().contains("</style>") {
        return None;
    }
    let (mut css, mut stretches) = (String::new(), Vec::new());
    // Every second piece is a code block. Tavern Helper draws one that holds a whole page.
    for (index, piece) in text.split("```").enumerate() {
        let lower = piece.to_ascii_lowercase();
        if index % 2 == 0 {
            boxes(&without(&without(piece, "script", &mut String::new()), "style", &mut css), &mut stretches);
        } else if let Some(start) = piece.find('<').filter(|_| lower.contains("<body") || lower.contains("<html")) {
            stretches.push(Stretch::Bar(without(
                &without(&piece[start..], "script", &mut String::new()),
                "style",
                &mut css,
            )));
        } else {
            stretches.push(Stretch::Prose(format!("```{piece}```")));
        }
    }
    let bars = stretches.iter().filter_map(|stretch| if let Stretch::Bar(html) = stretch { Some(html) } else { None });
    let is_bounded = bars.clone().all(|html| meter::fits(html, MAX_GROWTH * html.len() + 1024));
    if css.is_empty() || !is_bounded || !(1..=MAX_BARS).contains(&bars.count()) {
        return None;
    }
    let (css, mut html, mut waiting) = (ammonia::clean_text(&without_loads(&css)), String::new(), String::new());
    for stretch in stretches {
        match stretch {
            Stretch::Prose(text) => waiting += &text,
            Stretch::Bar(bar) => {
                html += &prose(&std::mem::take(&mut waiting));
                html += &format!("<template data-css=\"{css}\">{}</template>", SANITISER.clean(&bar));
            }
        }
    }
    Some(html + &prose(&waiting))
}

/// The text without these elements. What they held goes to `taken`.
fn without(text: &str, element: &str, taken: &mut String) -> String {
    let (lower, opening, closing) = (text.to_ascii_lowercase(), format!("<{element}"), format!("</{element}>"));
    let (mut kept, mut at) = (String::new(), 0);
    while let Some(start) = lower[at..].find(&opening).map(|found| at + found)
        && let Some(end) = lower[start..].find(&closing).map(|found| start + found)
    {
        kept.push_str(&text[at..start]);
        taken.extend([text[start..end].split_once('>').map_or("", |(_, inside)| inside), "\n"]);
        at = end + closing.len();
    }
    kept + &text[at..]
}

/// Cuts a text into its outermost boxes and the prose between them. Neighbouring boxes stay together.
fn boxes(text: &str, stretches: &mut Vec<Stretch>) {
    let (lower, mut open, mut start) = (text.to_ascii_lowercase(), None::<(&str, usize)>, 0);
    for (at, _) in lower.match_indices('<') {
        let (closes, tag) = lower[at + 1..].strip_prefix('/').map_or((false, &lower[at + 1..]), |tag| (true, tag));
        let is_named =
            |name: &&str| tag.strip_prefix(*name).is_some_and(|rest| rest.starts_with(['>', ' ', '\n', '\t', '\r']));
        let Some(name) = BOXES.into_iter().find(is_named).filter(|_| at >= start) else { continue };
        open = match (open, closes) {
            (None, false) => {
                stretches.extend(
                    Some(&text[start..at]).filter(|it| !it.trim().is_empty()).map(|it| Stretch::Prose(it.into())),
                );
                start = at;
                Some((name, 1))
            }
            (Some((outer, 1)), true) if outer == name => {
                let end = lower[at..].find('>').map_or(text.len(), |found| at + found + 1);
                match stretches.last_mut() {
                    Some(Stretch::Bar(html)) => html.push_str(&text[start..end]),
                    _ => stretches.push(Stretch::Bar(text[start..end].into())),
                }
                start = end;
                None
            }
            (Some((outer, depth)), _) if outer == name => Some((outer, if closes { depth - 1 } else { depth + 1 })),
            (other, _) => other,
        };
    }
    stretches.push(if open.is_some() {
        Stretch::Bar(text[start..].into())
    } else {
        Stretch::Prose(text[start..].into())
    });
}

/// Renames every function that could load something, which makes its declaration one that browsers pass over.
fn without_loads(css: &str) -> String {
    let mut safe = String::with_capacity(css.len());
    let mut pieces = css.split('(').peekable();
    while let Some(piece) = pieces.next() {
        safe.push_str(piece);
        let Some(inside) = pieces.peek() else { break };
        // An escape may end with a space, and could spell any name.
        let name = piece.rsplit([':', ';', ',', '{', '}', ')', '"', '\'']).next().unwrap_or(piece).to_ascii_lowercase();
        let is_held = name.ends_with("url") && inside.trim_start_matches(['"', '\'']).starts_with("data:image/");
        let loads = name.contains('\\') || ["url", "image-set", "image", "src"].iter().any(|load| name.ends_with(load));
        safe.push_str(if loads && !is_held { "-dropped(" } else { "(" });
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::super::to_html;
    use super::without_loads;

    #[test]
    fn a_bar_keeps_its_classes_and_rules_and_the_prose_around_it_stays_prose() {
        let page = "```html\n<html><head><title>T</title><style>.a{top:0}</style></head><body><b class=a>3</b>\
                    <script>run()</script></body></html>\n```";
        let loose = "<style>.a{top:0}</style>\n<div class=a onclick=run()><div>3</div></div>";
        for (bar, html) in [(page, "<b class=\"a\">3</b>\n"), (loose, "<div class=\"a\"><div>3</div></div>")] {
            let template = format!("<template data-css=\".a{{top:0}}&#10;\">{html}</template>");
            assert_eq!(to_html(&format!("*Hi*\n\n{bar}\nBye")), format!("<p><em>Hi</em></p>\n{template}<p>Bye</p>\n"));
        }
    }

    #[test]
    fn a_code_block_that_is_no_page_stays_code() {
        assert!(to_html("```html\n<style>b{}</style><div>3</div>\n```").starts_with("<pre><code>&lt;style"));
    }

    #[test]
    fn no_rule_loads_anything() {
        for load in ["URL(/x)", "u\\72l(/x)", "ur\\6c (/x)", "-webkit-image-set('/x' 1x)", "url( data:image/,)"] {
            assert!(without_loads(&format!("a{{background:{load}}}")).contains("-dropped("), "{load}");
        }
        let harmless = "a::before{content:\"\\25B6\";width:calc((1em));background:url(\"data:image/png;base64,AA\")}";
        assert_eq!(without_loads(harmless), harmless);
    }
}
