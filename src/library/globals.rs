//! The regex scripts and macro variables that chats share. The global books are in [`super::links`].

use std::collections::BTreeMap;

use tavernd::api::{GlobalVariables, Json, RegexScript, RegexScriptList};

use crate::error::{Code, Result};
use crate::formats::{self, Object, regex_script};
use crate::ids;
use crate::prompt::{Variables, variable_texts};
use crate::store::Db;

const REGEX_SCRIPTS: &str = "global-regex-scripts";
const VARIABLES: &str = "global-variables";
const JSON_VARIABLES: &str = "global-variables-as-json";

pub fn regex_scripts(db: &Db) -> Result<Vec<Json>> {
    Ok(db.setting::<RegexScriptList>(REGEX_SCRIPTS)?.unwrap_or_default().regex_scripts)
}

pub fn set_regex_scripts(db: &Db, regex_scripts: Vec<Json>) -> Result<()> {
    regex_script::checked(&regex_scripts).map_err(|error| Code::InvalidRequest.error(error.to_string()))?;
    db.put_setting(REGEX_SCRIPTS, &RegexScriptList { regex_scripts })
}

/// Puts scripts behind those that are there, and returns them as they are stored. One that is there is not added again.
pub fn add_regex_scripts(db: &Db, new: Vec<formats::Json>) -> Result<Vec<RegexScript>> {
    let mut stored = regex_scripts(db)?;
    let read = |script: &Json| formats::Json::try_from(script).ok().map(|script| regex_script::read(script.value()));
    let mut known: Vec<_> = stored.iter().filter_map(read).collect();
    let mut added = Vec::new();
    for json in new {
        let mut script = regex_script::read(json.value());
        if let Some(same) = known.iter().find(|other| regex_script::is_same(other, &script)) {
            added.push(same.clone());
            continue;
        }
        let mut object = Object::open(json.value());
        if script.id.is_empty() || known.iter().any(|other| other.id == script.id) {
            script.id = ids::uuid();
            object.set("id", &script.id);
        }
        stored.push(formats::Json::from(object).into());
        known.push(script.clone());
        added.push(script);
    }
    set_regex_scripts(db, stored)?;
    Ok(added)
}

pub fn variables(db: &Db) -> Result<BTreeMap<String, String>> {
    Ok(db.setting::<GlobalVariables>(VARIABLES)?.unwrap_or_default().variables)
}

pub fn set_variables(db: &Db, variables: BTreeMap<String, String>) -> Result<()> {
    db.put_setting(VARIABLES, &GlobalVariables { variables })
}

/// The same, where those that a card's script has set to something other than text are that again.
pub fn values(db: &Db) -> Result<Variables> {
    let texts = variables(db)?;
    if texts.is_empty() {
        return Ok(Variables::new());
    }
    let as_json = db.setting::<GlobalVariables>(JSON_VARIABLES)?.unwrap_or_default().variables;
    let value = |(name, text): (String, String)| {
        // A client may have given it another text since.
        let typed = as_json.get(&name).filter(|json| **json == text || (*json == "null" && text.is_empty()));
        (name, typed.and_then(|json| serde_json::from_str(json).ok()).unwrap_or(text.into()))
    };
    Ok(texts.into_iter().map(value).collect())
}

pub fn set_values(db: &Db, values: &Variables) -> Result<()> {
    let typed = values.iter().filter(|(_, value)| !value.is_string());
    let variables = typed.map(|(name, value)| (name.clone(), value.to_string())).collect();
    db.put_setting(JSON_VARIABLES, &GlobalVariables { variables })?;
    set_variables(db, variable_texts(values))
}
