//! What applies to every chat. A later import applies only what has changed there since, so what was set here stays.

use std::collections::BTreeMap;

use tavernd::api::{self, WorldInfoSettings};

use crate::error::Result;
use crate::library::{globals, links, selection, settings, users};
use crate::store::Db;

/// The field numbers are a storage format.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Globals {
    #[prost(message, required, tag = "1")]
    pub world_info: WorldInfoSettings,
    #[prost(string, repeated, tag = "2")]
    pub book_ids: Vec<String>,
    #[prost(message, repeated, tag = "3")]
    pub scripts: Vec<api::Json>,
    #[prost(btree_map = "string, string", tag = "4")]
    pub variables: BTreeMap<String, String>,
    #[prost(string, optional, tag = "5")]
    pub preset_id: Option<String>,
    #[prost(string, optional, tag = "6")]
    pub user_id: Option<String>,
}

impl Globals {
    pub fn write(&self, db: &Db, directory: &str) -> Result<()> {
        let name = format!("imported-globals/{directory}");
        let last: Option<Self> = db.setting(&name)?;
        if last.as_ref().is_none_or(|last| last.world_info != self.world_info) {
            settings::set_world_info(db, self.world_info)?;
        }
        let last = last.unwrap_or_default();
        links::set_global(db, merged(links::global(db)?, &last.book_ids, &self.book_ids))?;
        globals::set_regex_scripts(db, merged(globals::regex_scripts(db)?, &last.scripts, &self.scripts))?;
        // A variable that was changed here too keeps its value.
        let mut variables = globals::variables(db)?;
        variables
            .retain(|name, value| last.variables.get(name) != Some(value) || self.variables.get(name) == Some(value));
        for (name, value) in self.variables.iter().filter(|&(name, value)| last.variables.get(name) != Some(value)) {
            variables.entry(name.clone()).or_insert_with(|| value.clone());
        }
        globals::set_variables(db, variables)?;
        if self.user_id.is_some() && self.user_id != last.user_id {
            users::set_default(db, self.user_id.as_deref())?;
        }
        if self.preset_id.is_some() && self.preset_id != last.preset_id {
            selection::select_preset(db, None, self.preset_id.as_deref())?;
        }
        db.put_setting(&name, self)
    }
}

/// `here`, with what turned `last` into `now`. A list that is as it was imported takes the new order too.
fn merged<T: Clone + PartialEq>(mut here: Vec<T>, last: &[T], now: &[T]) -> Vec<T> {
    if here == last {
        return now.to_vec();
    }
    here.retain(|item| now.contains(item) || !last.contains(item));
    let new = Vec::from_iter(now.iter().filter(|item| !last.contains(item) && !here.contains(item)).cloned());
    [here, new].concat()
}
