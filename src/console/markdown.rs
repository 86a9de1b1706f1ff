//! Untrusted Markdown and HTML in; HTML out that runs nothing, loads nothing and cannot pose as the console's own.
//!
//! The sanitiser runs last and alone decides what is safe. Every step before it is about looks.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use ammonia::{Builder, UrlRelative};
use pulldown_cmark::{Event, Options, Parser, html};

/// Parsing HTML is quadratic in its nesting, so a longer text is shown as it is.
const MAX_BYTES: usize = 128 << 10;

/// The word joiner, which Markdown takes for a letter.
const FILLER: char = '\u{2060}';

/// Colour, type and the layout of a box's own contents. Nothing here can move a box over its neighbours.
#[rustfmt::skip]
const STYLES: &[&str] = &[
    "align-items", "background", "background-color", "border", "border-bottom", "border-collapse", "border-color",
    "border-left", "border-radius", "border-right", "border-top", "box-shadow", "color", "display", "flex",
    "flex-direction", "flex-wrap", "font-family", "font-size", "font-style", "font-weight", "gap",
    "grid-template-columns", "height", "justify-content", "letter-spacing", "line-height", "margin", "margin-bottom",
    "margin-left", "margin-right", "margin-top", "max-width", "opacity", "padding", "padding-bottom", "padding-left",
    "padding-right", "padding-top", "text-align", "text-decoration", "text-shadow", "white-space", "width",
];

static SANITISER: LazyLock<Builder> = LazyLock::new(|| {
    let mut sanitiser = Builder::default();
    sanitiser
        .add_tags(["font", "progress"])
        .add_tag_attributes("font", ["color"])
        .add_tag_attributes("progress", ["value", "max"])
        .add_tag_attributes("details", ["open"])
        .add_generic_attributes(["style"])
        .filter_style_properties(STYLES.iter().copied().collect())
        .url_schemes(["http", "https", "mailto", "data"].into())
        .url_relative(UrlRelative::Deny)
        .set_tag_attribute_value("a", "target", "_blank")
        .attribute_filter(|_, attribute, value| is_inert(attribute, value).then_some(Cow::Borrowed(value)));
    sanitiser
});

static SCRIPT_TAGS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build(["<script", "</script"]).expect("the patterns are short")
});

pub fn to_html(text: &str) -> String {
    if text.len() > MAX_BYTES {
        return format!("<pre>{}</pre>", ammonia::clean_text(text));
    }
    let text = part_stars_from_punctuation(text);
    let events =
        Parser::new_ext(&text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).map(|event| match event {
            // In a chat, a new line is meant as one.
            Event::SoftBreak => Event::HardBreak,
            // Shown rather than dropped, so that the reader sees why a card that relies on a script does nothing.
            Event::Html(tags) | Event::InlineHtml(tags) => {
                Event::Html(SCRIPT_TAGS.replace_all(&tags, &["&lt;script", "&lt;/script"]).into())
            }
            other => other,
        });
    let mut unsafe_html = String::new();
    html::push_html(&mut unsafe_html, events);
    SANITISER.clean(&unsafe_html.replace(FILLER, "")).to_string()
}

/// CommonMark sees no emphasis in `**状态：**正常`: between punctuation and a letter it wants a space, which Chinese
/// does not write.
fn part_stars_from_punctuation(text: &str) -> String {
    let is_wide_mark = |c: char| !c.is_ascii() && !c.is_alphanumeric() && !c.is_whitespace();
    let mut parted = String::with_capacity(text.len());
    for next in text.chars() {
        let last = parted.chars().next_back().unwrap_or(' ');
        if (last == '*' && is_wide_mark(next)) || (next == '*' && is_wide_mark(last)) {
            parted.push(FILLER);
        }
        parted.push(next);
    }
    parted
}

/// A picture from another host would tell it who is reading, so only those held in the text itself are kept.
fn is_inert(attribute: &str, value: &str) -> bool {
    match attribute {
        "src" => value.starts_with("data:image/"),
        "href" => ["http:", "https:", "mailto:"].iter().any(|scheme| value.starts_with(scheme)),
        // A backslash could spell `url(` in another way.
        "style" => !["url(", "image-set(", "\\"].iter().any(|load| value.to_ascii_lowercase().contains(load)),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(cases: &[(&str, &str)]) {
        for (text, html) in cases {
            assert_eq!(to_html(text).trim(), *html, "{text}");
        }
    }

    #[test]
    fn markdown_and_the_html_that_cards_draw_with_are_kept() {
        check(&[
            ("*She nods.*\n\"Yes.\"", "<p><em>She nods.</em><br>\n\"Yes.\"</p>"),
            ("1 < 2 & `<b>`", "<p>1 &lt; 2 &amp; <code>&lt;b&gt;</code></p>"),
            ("<details open><summary>HP</summary>3</details>", "<details open=\"\"><summary>HP</summary>3</details>"),
            ("<div style=\"color:red;position:fixed\">HP</div>", "<div style=\"color:red\">HP</div>"),
            ("<status>tired</status>", "<p>tired</p>"),
            ("![map](data:image/png;base64,AA==)", "<p><img src=\"data:image/png;base64,AA==\" alt=\"map\"></p>"),
        ]);
    }

    #[test]
    fn emphasis_needs_no_spaces_beside_chinese_punctuation() {
        check(&[
            ("**状态：**正常", "<p><strong>状态：</strong>正常</p>"),
            ("她说*“你好”*就走了", "<p>她说<em>“你好”</em>就走了</p>"),
            ("“*No*,” he said. `*。*`", "<p>“<em>No</em>,” he said. <code>*。*</code></p>"),
        ]);
    }

    #[test]
    fn a_script_is_shown_as_text() {
        check(&[
            ("<script>run()</script>", "&lt;script&gt;run()&lt;/script&gt;"),
            ("Hi <SCRIPT src=x></SCRIPT>", "<p>Hi &lt;script src=x&gt;&lt;/script&gt;</p>"),
        ]);
    }

    #[test]
    fn nothing_runs_loads_or_borrows_the_consoles_names() {
        check(&[
            ("<img src=x onerror=run()>", "<img>"),
            ("![cat](https://example.com/cat.png)", "<p><img alt=\"cat\"></p>"),
            ("<div style=\"background:URL(/x)\">a</div>", "<div>a</div>"),
            ("<div style=\"background:u\\72l(/x)\">a</div>", "<div>a</div>"),
            ("<div id=app class=toast onclick=run()>a</div>", "<div>a</div>"),
            ("<style>body{display:none}</style><iframe src=/></iframe><form><input></form>", ""),
        ]);
        for target in ["javascript:run()", "data:text/html,hi", "/tavernd/v1/sessions", "//example.com"] {
            assert!(!to_html(&format!("[a]({target})")).contains("href"), "{target}");
        }
    }

    #[test]
    fn a_text_past_the_limit_is_escaped_whole() {
        let count = MAX_BYTES / 3 + 1;
        assert!(to_html(&"<b>".repeat(count)) == format!("<pre>{}</pre>", "&lt;b&gt;".repeat(count)));
    }
}
