//! The regex scripts and macro variables that every session shares. The global books are in [`super::links`].

use std::collections::BTreeMap;

use tavernd::api::{GlobalVariables, Json, RegexScriptList};

use crate::error::{Code, Result};
use crate::formats::regex_script;
use crate::store::Db;

const REGEX_SCRIPTS: &str = "global-regex-scripts";
const VARIABLES: &str = "global-variables";

pub fn regex_scripts(db: &Db) -> Result<Vec<Json>> {
    Ok(db.setting::<RegexScriptList>(REGEX_SCRIPTS)?.unwrap_or_default().regex_scripts)
}

pub fn set_regex_scripts(db: &Db, regex_scripts: Vec<Json>) -> Result<()> {
    regex_script::checked(&regex_scripts).map_err(|error| Code::InvalidRequest.error(error.to_string()))?;
    db.put_setting(REGEX_SCRIPTS, &RegexScriptList { regex_scripts })
}

pub fn variables(db: &Db) -> Result<BTreeMap<String, String>> {
    Ok(db.setting::<GlobalVariables>(VARIABLES)?.unwrap_or_default().variables)
}

pub fn set_variables(db: &Db, variables: BTreeMap<String, String>) -> Result<()> {
    db.put_setting(VARIABLES, &GlobalVariables { variables })
}
