//! What `import` finds: the files of `js/`, and in place of a library's address the one here that does its job.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Error, Module, Result};

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("js/", $name)))),*] };
}

/// Each is parsed when it is first imported, so a turn pays only for what its card uses.
const FILES: &[(&str, &str)] = files![
    "data.js",
    "host.js",
    "lodash/collections.js",
    "lodash/index.js",
    "lodash/iteratee.js",
    "lodash/objects.js",
    "lodash/scalars.js",
    "main.js",
    "mvu/apply.js",
    "mvu/arithmetic.js",
    "mvu/commands.js",
    "mvu/index.js",
    "mvu/json.js",
    "mvu/schema.js",
    "mvu/shape.js",
    "mvu/start.js",
    "mvu/values.js",
    "page.js",
    "templates/chat.js",
    "templates/index.js",
    "templates/variables.js",
    "yaml.js",
    "zod/composite.js",
    "zod/index.js",
    "zod/scalars.js",
    "zod/schema.js",
];

/// A part of an address, and the file that stands for it. The first that fits counts.
const LIBRARIES: [(&str, &str); 5] = [
    ("mvu_zod", "mvu/schema.js"),
    ("MagVarUpdate", "mvu/schema.js"),
    ("zod", "zod/index.js"),
    ("lodash", "lodash/index.js"),
    ("yaml", "yaml.js"),
];

pub struct Modules;

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let mut path: Vec<_> = base.split('/').collect();
        path.pop();
        for segment in name.split('/') {
            match segment {
                "." => {}
                ".." => drop(path.pop()),
                _ => path.push(segment),
            }
        }
        let path = path.join("/");
        let library = LIBRARIES.iter().find(|(mark, _)| name.contains(mark)).map(|(_, file)| (*file).to_owned());
        let found = source(&path).map(|_| path.clone()).or(library);
        found.ok_or_else(|| Error::new_resolving_message(base, name, "nothing is fetched"))
    }
}

impl Loader for Modules {
    fn load<'js>(&mut self, js: &Ctx<'js>, name: &str, _: Option<ImportAttributes<'js>>) -> Result<Module<'js>> {
        Module::declare(js.clone(), name, source(name).ok_or_else(|| Error::new_loading(name))?)
    }
}

fn source(name: &str) -> Option<&'static str> {
    FILES.iter().find(|(file, _)| *file == name).map(|(_, source)| *source)
}
