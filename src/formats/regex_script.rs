//! Regex scripts, which travel in cards, in presets and in files of their own. They are never compiled here.

use tavernd::api::{self, RegexScript};

use super::{Fields, FileKind, Json, Object, Report, Result, Value, invalid};

pub(super) const IN_EXTENSIONS: &[&str] = &["extensions", "regex_scripts"];
pub(super) const IN_CARD_DATA: &[&str] = &["data", "extensions", "regex_scripts"];
const MAX_IN_FILE: usize = 1000;
/// The first of these that holds an array is the document's list.
const PLACES: [&[&str]; 3] = [&["regex_scripts"], IN_EXTENSIONS, IN_CARD_DATA];

/// The scripts of a file, which holds one or an array of them.
pub fn read_file(bytes: &[u8]) -> Result<Vec<Json>> {
    let json = FileKind::RegexScripts.decode(bytes)?;
    FileKind::RegexScripts.expect(json.value())?;
    let scripts = json.value().as_array().unwrap_or_else(|| vec![json.value()]);
    if scripts.len() > MAX_IN_FILE {
        return Err(invalid(format!("a file may hold at most {MAX_IN_FILE} regex scripts")));
    }
    match scripts.iter().position(|script| script.text_at(&["findRegex"]).is_none()) {
        Some(index) => Err(invalid(format!("script {} of the file has no findRegex", index + 1))),
        None => Ok(scripts.into_iter().map(Json::from).collect()),
    }
}

pub fn read(script: Value) -> RegexScript {
    let report = Report::default();
    let script = Fields::new(script, "", &report);
    let text = |key| script.get(key).text().unwrap_or_default();
    let flag = |key| script.get(key).flag().unwrap_or_default();
    let substitute = script.get("substituteRegex");
    let places = script.get("placement").words().into_iter().filter_map(|place| place.parse::<f64>().ok());
    RegexScript {
        id: text("id"),
        script_name: text("scriptName"),
        find_regex: text("findRegex"),
        replace_string: text("replaceString"),
        trim_strings: script.get("trimStrings").texts(),
        placement: places.filter(|place| *place == f64::from(*place as u32)).map(|place| place as u32).collect(),
        disabled: flag("disabled"),
        markdown_only: flag("markdownOnly"),
        prompt_only: flag("promptOnly"),
        run_on_edit: flag("runOnEdit"),
        // It was once a switch.
        substitute_regex: substitute.count().or_else(|| substitute.flag().map(u32::from)).unwrap_or_default(),
        min_depth: script.get("minDepth").count(),
        max_depth: script.get("maxDepth").count(),
    }
}

/// `raw` with the fields in which `script` differs from it, or that it lacks.
pub fn written(raw: Value, script: &RegexScript) -> Json {
    let members = |script: &RegexScript| -> [(&str, Json); 13] {
        [
            ("id", (&script.id).into()),
            ("scriptName", (&script.script_name).into()),
            ("findRegex", (&script.find_regex).into()),
            ("replaceString", (&script.replace_string).into()),
            ("trimStrings", (&script.trim_strings).into()),
            ("placement", script.placement.iter().copied().collect()),
            ("disabled", script.disabled.into()),
            ("markdownOnly", script.markdown_only.into()),
            ("promptOnly", script.prompt_only.into()),
            ("runOnEdit", script.run_on_edit.into()),
            ("substituteRegex", script.substitute_regex.into()),
            ("minDepth", script.min_depth.into()),
            ("maxDepth", script.max_depth.into()),
        ]
    };
    let mut object = Object::open(raw);
    for ((key, new), (_, old)) in members(script).into_iter().zip(members(&read(raw))) {
        if new != old || raw.get(key).is_none() {
            object.set(key, new);
        }
    }
    object.into()
}

/// Checks scripts that a caller sent. Any object will do: a script that cannot run is skipped when its turn comes.
pub fn checked(scripts: &[api::Json]) -> Result<Vec<Json>> {
    scripts.iter().map(|script| object(script.try_into()?)).collect()
}

pub fn switched_off(scripts: &[Json]) -> Vec<api::Json> {
    let switch_off = |script: &Json| {
        let mut script = Object::open(script.value());
        script.set("disabled", true);
        Json::from(script).into()
    };
    scripts.iter().map(switch_off).collect()
}

fn object(script: Json) -> Result<Json> {
    if script.value().is_object() { Ok(script) } else { Err(invalid("each regex script must be an object")) }
}

fn locate(document: Value<'_>) -> Option<(&'static [&'static str], Value<'_>)> {
    PLACES.into_iter().find_map(|place| Some((place, document.at(place).filter(|list| list.is_array())?)))
}

/// The scripts of a card or preset.
pub(super) fn within(document: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    locate(document).into_iter().flat_map(|(_, list)| list.items()).filter(|script| script.is_object())
}

/// The document with other scripts, where it keeps them already or else at `default`.
pub(super) fn replaced(document: Value, default: &[&str], scripts: &[api::Json]) -> Result<Json> {
    fn put(object: &mut Object, path: &[&str], list: Json) {
        match path {
            [key] => object.set(key, list),
            [key, below @ ..] => object.update(key, |inner| put(inner, below, list)),
            [] => {}
        }
    }
    let mut root = Object::open(document);
    put(&mut root, locate(document).map_or(default, |(place, _)| place), checked(scripts)?.into_iter().collect());
    Ok(root.into())
}

/// Whether two scripts are the same but for their ids, which SillyTavern renews on every import.
pub fn is_same(one: &RegexScript, other: &RegexScript) -> bool {
    one.find_regex == other.find_regex && *one == RegexScript { id: one.id.clone(), ..other.clone() }
}
