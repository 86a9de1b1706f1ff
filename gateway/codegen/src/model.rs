//! The routes that the options describe, checked against their messages and against each other.

use prost_reflect::{
    DescriptorPool, EnumDescriptor, Kind, MessageDescriptor, MethodDescriptor, ServiceDescriptor, Value,
};

use crate::field::Field;
use crate::options::{self, Options};
use crate::{Result, check};

pub struct Model {
    pub apis: Vec<Api>,
    pub services: Vec<ServiceDescriptor>,
    /// Those of the services' own package.
    pub messages: Vec<MessageDescriptor>,
    pub enums: Vec<EnumDescriptor>,
    pub routes: Vec<Route>,
}

#[derive(Clone)]
pub struct Api {
    pub name: String,
    pub prefix: String,
    /// The name of the runtime's `Envelope` variant.
    pub envelope: &'static str,
    pub options: Options,
}

pub struct Route {
    pub rpc: MethodDescriptor,
    pub api: Api,
    pub options: Options,
    /// In lower case.
    pub method: &'static str,
    /// With the prefix, and `{}` for each variable.
    pub path: String,
    pub variables: Vec<Field>,
    pub query: Vec<Field>,
    pub selector: Selector,
    pub upload: Option<Field>,
    pub bare: Option<Field>,
    pub respond: Option<Field>,
    pub event_id: Option<Field>,
    pub resume: Option<Field>,
    /// Its RPC has a second route, which new clients are to use.
    pub is_superseded: bool,
}

pub enum Selector {
    Otherwise,
    Query(String),
    Member { key: String, value: String },
}

impl Selector {
    /// RPCs on one method and path are told apart in one way: by query keys, tried in the order of the file, or by the
    /// value of one member.
    fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Otherwise, Self::Otherwise) => true,
            (Self::Otherwise, _) | (_, Self::Otherwise) => false,
            (Self::Query(own), Self::Query(their)) => own == their,
            (Self::Member { key, value }, Self::Member { key: their_key, value: their_value }) => {
                key != their_key || value == their_value
            }
            _ => true,
        }
    }
}

impl Model {
    pub fn read(pool: &DescriptorPool) -> Result<Self> {
        let declared: Vec<_> =
            pool.files().filter_map(|file| options::extension(pool, &file.options(), "api")).collect();
        let apis: Vec<_> =
            declared.iter().filter_map(Value::as_list).flatten().map(Api::read).collect::<Result<_>>()?;
        let services: Vec<_> = pool.services().collect();
        let package = services.first().ok_or("there is no service")?.package_name();
        let enums = pool.all_enums().filter(|enumeration| enumeration.package_name() == package).collect();
        let messages: Vec<_> = pool
            .all_messages()
            .filter(|message| message.package_name() == package && !message.is_map_entry())
            .collect();
        check::apis(&apis)?;
        messages.iter().try_for_each(check::message)?;

        let mut routes: Vec<Route> = Vec::new();
        for rpc in services.iter().flat_map(ServiceDescriptor::methods) {
            let options = Options::of(pool, &rpc.options(), "route");
            if !options.is_set() {
                continue;
            }
            let also = Some(options.nested("also")).filter(Options::is_set);
            for place in [None].into_iter().chain(also.map(Some)) {
                let route = Route::read(&rpc, options.clone(), place, &apis)
                    .map_err(|error| format!("{}: {error}", rpc.full_name()))?;
                check::route(&route)?;
                if let Some(rival) = routes.iter().find(|other| other.overlaps(&route)) {
                    let (first, second) = (rival.rpc.full_name(), rpc.full_name());
                    return Err(format!("the routes of {first} and {second} overlap at {}", route.path).into());
                }
                routes.push(route);
            }
        }
        Ok(Self { apis, services, messages, enums, routes })
    }
}

impl Api {
    fn read(value: &Value) -> Result<Self> {
        let options = Options::new(Some(value));
        let name = options.text("name").ok_or("an api has no name")?;
        let envelope = match options.choice("envelope") {
            Some(1) => "Flat",
            Some(2) => "Text",
            Some(3) => "Nested",
            Some(4) => "Bare",
            _ => return Err(format!("the api {name} has no envelope").into()),
        };
        Ok(Self { name, prefix: options.text("prefix").unwrap_or_default(), envelope, options })
    }
}

impl Route {
    /// `also` replaces the API and the path.
    fn read(rpc: &MethodDescriptor, options: Options, also: Option<Options>, apis: &[Api]) -> Result<Self> {
        if rpc.is_client_streaming() {
            return Err("a client stream cannot have a JSON route".into());
        }
        let name = also.as_ref().unwrap_or(&options).text("api").unwrap_or_default();
        let api = apis.iter().find(|api| api.name == name).ok_or(format!("there is no api {name:?}"))?.clone();
        let (method, template) = ["get", "post", "put", "patch", "delete"]
            .into_iter()
            .find_map(|method| Some((method, options.text(method)?)))
            .map(|(method, own)| (method, also.as_ref().and_then(|also| also.text("path")).unwrap_or(own)))
            .filter(|(_, template)| template.starts_with('/'))
            .ok_or("the route needs a method, and a path that starts with a slash")?;

        let (input, output) = (rpc.input(), rpc.output());
        let (mut path, mut variables) = (api.prefix.clone(), Vec::new());
        for segment in template.split('/').skip(1) {
            let variable = segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            variables.extend(variable.map(|name| parameter(&input, name)).transpose()?);
            path += &format!("/{}", if variable.is_some() { "{}" } else { segment });
        }
        let mut query = options.texts("query");
        if method == "get" {
            let unbound = |field: &Field| variables.iter().all(|variable| variable.key() != field.key());
            query = Field::members(&input).into_iter().filter(unbound).map(|field| field.key().to_owned()).collect();
        }

        let (tag, events) = (options.nested("when_member"), options.nested("events"));
        let selector = match (options.text("when_query"), tag.text("key").zip(tag.text("value"))) {
            (Some(key), _) => Selector::Query(key),
            (_, Some((key, value))) => Selector::Member { key, value },
            _ => Selector::Otherwise,
        };
        Ok(Self {
            query: query.iter().map(|name| parameter(&input, name)).collect::<Result<_>>()?,
            upload: named(&input, options.text("upload"))?,
            bare: named(&input, options.text("bare"))?,
            respond: named(&output, options.text("respond"))?,
            event_id: named(&output, events.text("id"))?,
            resume: named(&input, events.text("resume"))?,
            is_superseded: also.is_none() && options.flag("also"),
            rpc: rpc.clone(),
            api,
            options,
            method,
            path,
            variables,
            selector,
        })
    }

    /// Whether some request could be meant for either. A literal segment beats a variable, so `/cards/import` and
    /// `/cards/{}` get along; `/a/{}` and `/{}/b` do not, as neither is the narrower.
    fn overlaps(&self, other: &Self) -> bool {
        if self.path == other.path {
            return self.method == other.method && self.selector.overlaps(&other.selector);
        }
        let pairs = || self.path.split('/').zip(other.path.split('/')).filter(|(own, their)| own != their);
        self.path.split('/').count() == other.path.split('/').count()
            && pairs().all(|(own, their)| own == "{}" || their == "{}")
            && pairs().any(|(own, _)| own == "{}")
            && pairs().any(|(_, their)| their == "{}")
    }

    pub fn status(&self) -> u32 {
        self.options.number("status").unwrap_or(200)
    }

    pub fn body_limit(&self) -> u32 {
        self.options.number("body_limit").or(self.api.options.number("body_limit")).unwrap_or_default()
    }

    /// Whether a success has `"ok": true`.
    pub fn has_ok(&self) -> bool {
        self.api.envelope != "Bare" && self.respond.is_none() && !self.rpc.is_server_streaming()
    }
}

fn find(fields: Vec<Field>, message: &MessageDescriptor, name: &str) -> Result<Field> {
    let found = fields.into_iter().find(|field| field.descriptor.name() == name || field.key() == name);
    Ok(found.ok_or(format!("{} has no field {name}", message.name()))?)
}

fn named(message: &MessageDescriptor, name: Option<String>) -> Result<Option<Field>> {
    name.map(|name| find(Field::all(message), message, &name)).transpose()
}

fn parameter(message: &MessageDescriptor, name: &str) -> Result<Field> {
    let field = find(Field::members(message), message, name)?;
    if field.descriptor.is_list() || matches!(field.descriptor.kind(), Kind::Message(_)) {
        return Err(format!("{name} is a list or a message, so it cannot come from the path or the query").into());
    }
    Ok(field)
}
