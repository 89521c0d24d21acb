//! Reads an operation from the document, on first use.

use std::sync::{Arc, OnceLock};

use http::Method;
use url::Url;

use super::{
    Api, Body, Location, Parameter, PathKey, Place, SecurityRequirement, body,
    parameter::{self, Declared},
    response::{self, Response},
    security, server,
};

/// Any number of operations may share one schema, so each gives only so many of its fields' names.
const MAX_FIELD_NAME_BYTES: usize = 8 << 10;

pub(crate) struct Operation {
    pub method: Method,
    /// The path key as the document writes it.
    pub path: String,
    pub pointer: String,
    pub(super) declares_security: bool,
    /// The pointers of its path item, and of the item that one refers to.
    items: Arc<[String]>,
    detail: OnceLock<Box<Detail>>,
}

/// The texts of an operation, which are cheap to read.
#[derive(Default)]
pub(crate) struct Heading {
    pub id: Option<String>,
    pub summary: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub deprecated: bool,
}

/// All that a request needs. A flaw costs the part that holds it, never the whole.
pub(crate) struct Detail {
    pub key: PathKey,
    pub parameters: Vec<Parameter>,
    /// In its preferred media type, and then in the others.
    pub body: Option<Arc<Body>>,
    other_bodies: Vec<Arc<Body>>,
    pub response: Response,
    /// The operation's or its path's own server.
    pub server: Option<Url>,
    pub security: Vec<SecurityRequirement>,
}

impl Detail {
    /// The body in each of its media types, the preferred first.
    pub fn bodies(&self) -> impl Iterator<Item = &Arc<Body>> {
        self.body.iter().chain(&self.other_bodies)
    }
}

impl Operation {
    pub(super) fn new(method: Method, path: &str, place: &Place, items: Arc<[String]>) -> Self {
        Self {
            method,
            path: path.to_owned(),
            pointer: place.pointer.clone(),
            declares_security: place.node.get("security").is_some(),
            items,
            detail: OnceLock::new(),
        }
    }

    /// The operation, then its path items: the order in which they override each other.
    fn scopes<'a>(&self, api: &'a Api) -> Vec<Place<'a>> {
        let pointers = std::iter::once(&self.pointer).chain(self.items.iter());
        pointers.filter_map(|pointer| Place::at(&api.document, pointer)).collect()
    }

    pub fn heading(&self, api: &Api) -> Heading {
        let Some(own) = Place::at(&api.document, &self.pointer) else { return Heading::default() };
        let (mut summary, mut description) = (own.text("summary"), own.text("description"));
        if summary.is_none() && description.is_none() {
            let scopes = self.scopes(api);
            summary = scopes.iter().find_map(|scope| scope.text("summary"));
            description = scopes.iter().find_map(|scope| scope.text("description"));
        }
        Heading {
            id: own.text("operationId"),
            summary,
            description,
            tags: own.texts("tags"),
            deprecated: own.flag("deprecated").unwrap_or(false),
        }
    }

    /// The names of the declared parameters, without reading the rest.
    pub fn parameter_names(&self, api: &Api) -> Vec<String> {
        let scopes = self.scopes(api);
        let lists = scopes.iter().filter_map(|scope| scope.get("parameters"));
        let name = |node| {
            let place = Place { document: &api.document, node, pointer: String::new() };
            place.text("name").or_else(|| place.resolve().ok()?.text("name"))
        };
        lists.flat_map(|list| list.node.items()).filter_map(name).collect()
    }

    /// The names of the fields that the body's schema itself declares, without reading the rest.
    pub fn field_names(&self, api: &Api) -> Vec<String> {
        fn step<'a>(place: Place<'a>, key: &str) -> Option<Place<'a>> {
            place.member(key)?.resolve().ok()
        }
        let properties = || {
            let own = Place::at(&api.document, &self.pointer)?;
            let (_, media) = step(step(own, "requestBody")?, "content")?.members().next()?;
            step(step(media, "schema")?, "properties")
        };
        let mut bytes = 0;
        let names = properties().into_iter().flat_map(|properties| properties.node.keys());
        let fitting = names.take_while(|name| {
            bytes += name.len() + 4;
            bytes <= MAX_FIELD_NAME_BYTES
        });
        fitting.map(str::to_owned).collect()
    }

    /// The names of the path parameters that are integers, without reading the rest.
    pub fn integer_placeholders(&self, api: &Api) -> Vec<String> {
        let declared = parameter::declared(&self.scopes(api));
        let in_path = declared.into_iter().filter(|d| d.location() == Some(Location::Path));
        in_path.filter(Declared::is_integer).map(|declared| declared.name).collect()
    }

    /// The operation's or its path's own server, without reading the rest.
    pub fn server(&self, api: &Api) -> Option<Url> {
        server::of_operation(&self.scopes(api), api.server.as_ref())
    }

    pub fn detail(&self, api: &Api) -> &Detail {
        self.detail.get_or_init(|| Box::new(self.read(api)))
    }

    /// Reads it anew. [`detail`](Self::detail) keeps what it reads.
    pub fn read(&self, api: &Api) -> Detail {
        let root = Place::root(&api.document);
        let scopes = self.scopes(api);
        let own = scopes.first().unwrap_or(&root);
        let declared = parameter::declared(&scopes);
        let (key, parameters) = parameter::with_path(&self.path, own, &declared);
        let mut bodies = body::read(own, &root, &declared).into_iter().map(Arc::new);
        Detail {
            key,
            parameters,
            body: bodies.next(),
            other_bodies: bodies.collect(),
            response: response::read(own, &root),
            server: server::of_operation(&scopes, api.server.as_ref()),
            security: security::requirements(own, &api.schemes)
                .unwrap_or_else(|| api.default_security.clone()),
        }
    }
}
