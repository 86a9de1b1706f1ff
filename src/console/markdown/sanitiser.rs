//! The one step that decides what is safe.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use ammonia::{Builder, UrlRelative};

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
        .add_tag_attributes("li", ["value"])
        .add_generic_attributes(["style"])
        .filter_style_properties(STYLES.iter().copied().collect())
        .url_schemes(["http", "https", "mailto", "data"].into())
        .url_relative(UrlRelative::Deny)
        .set_tag_attribute_value("a", "target", "_blank")
        .attribute_filter(|_, attribute, value| is_inert(attribute, value).then_some(Cow::Borrowed(value)));
    sanitiser
});

static TAGS: LazyLock<HashSet<&str>> = LazyLock::new(|| SANITISER.clone_tags());

pub fn clean(html: &str) -> String {
    SANITISER.clean(html).to_string()
}

/// `tag` is in lower case.
pub fn keeps(tag: &str) -> bool {
    TAGS.contains(tag)
}

pub fn is_link(target: &str) -> bool {
    ["http:", "https:", "mailto:"].iter().any(|scheme| target.starts_with(scheme))
}

/// A picture from another host would tell it who is reading, so only those held in the text itself are kept.
pub fn is_inert(attribute: &str, value: &str) -> bool {
    match attribute {
        "src" => value.starts_with("data:image/"),
        "href" => is_link(value),
        // A backslash could spell `url(` in another way.
        "style" => !["url(", "image-set(", "\\"].iter().any(|load| value.to_ascii_lowercase().contains(load)),
        _ => true,
    }
}
