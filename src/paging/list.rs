//! The list that a call asks for, and the inputs by which its pages may differ.

use std::sync::{Arc, OnceLock};

use http::header::CONTENT_TYPE;
use url::Url;

use super::{
    input::{Input, Place},
    names,
};
use crate::{
    api::{Location, MediaKind, MediaType},
    base::setting::Setting,
    catalog::{
        Argument, BODY, BodyFormat, Catalog, Control, Effect, ExtractedOperation, Supply, Usage,
    },
    reply::json::envelope::plain,
    request::Request,
    schema::{Direction, Id, Schemas, Types},
};

/// The most pages that one call may ask for.
const MAX_PAGES: u32 = 100;

/// A count past the limit is cut to it, and the reply says so when more pages remain.
pub(crate) const PAGES: Control<u32> = Control {
    usage: Usage::listed("_pages", Schemas::INTEGER, "Pages to join", |it| it.is_read_only()),
    parse: |given| match given.number().filter(|count| count.fract() == 0.0 && *count >= 1.0) {
        None => Err(format!("expected a whole number from 1 to {MAX_PAGES}")),
        Some(count) if count > 1.0 && !given.operation.is_read_only() => {
            let reads = Setting::Reads;
            Err(match given.operation.looks_like_a_read() {
                true => format!(
                    "only a read has pages, and this POST counts as a write; set its paging \
                     arguments yourself, or have the user name it in {reads}"
                ),
                false => "only a read has pages; leave it out".to_owned(),
            })
        }
        Some(count) => Ok((count as u32).min(MAX_PAGES)),
    },
};

pub(crate) struct List {
    pub catalog: Arc<Catalog>,
    /// Of its operation among the exposed ones.
    pub position: usize,
    pub base: Option<Url>,
    pub first: Request,
    pub effect: Effect,
    /// The value of `_pages`.
    pub asked: Option<u32>,
    /// Read on first use.
    pub inputs: OnceLock<Vec<Input>>,
}

impl List {
    pub(super) fn operation(&self) -> &ExtractedOperation {
        &self.catalog.exposed[self.position]
    }

    /// A POST that may only read is never repeated, but its reply is judged as a page.
    pub(super) fn may_read(&self) -> bool {
        self.effect == Effect::Read || self.operation().looks_like_a_read()
    }

    /// The input with the first of `names` that paging may set.
    pub(super) fn input(&self, names: &[&str]) -> Option<&Input> {
        self.best(names, Input::is_free)
    }

    /// Of the inputs that pass `test`, the one with the first of `names`.
    pub(super) fn best(&self, names: &[&str], test: impl Fn(&Input) -> bool) -> Option<&Input> {
        let passing = self.named(names).filter(|input| test(input));
        passing.reduce(|a, b| if b.rank(names) < a.rank(names) { b } else { a })
    }

    pub(super) fn named<'s>(&'s self, names: &[&str]) -> impl Iterator<Item = &'s Input> {
        self.inputs().iter().filter(|input| input.is_among(names) && input.is_scalar())
    }

    /// The argument for a name of the query. It differs where another parameter has that name.
    pub(super) fn query_argument(&self, name: &str) -> String {
        let all = &self.operation().signature().arguments;
        let is_it =
            |it: &&Argument| it.parameter.location == Location::Query && it.parameter.name == name;
        let own = all.iter().find(is_it).filter(|_| all.iter().any(|it| it.name == name));
        own.map_or(name, |it| &it.name).to_owned()
    }

    /// The path of an input among the arguments of a call.
    pub(super) fn argument(&self, input: &Input) -> Vec<String> {
        match input.is_in_body() {
            true => [BODY.to_owned()].into_iter().chain(input.path.clone()).collect(),
            false => input.path.iter().map(|name| self.query_argument(name)).collect(),
        }
    }

    /// The input that a route names, unless it is pinned.
    pub(super) fn routed(&self) -> Option<&Input> {
        let name = self.operation().paging()?.input()?;
        let is_it = |it: &&Input| it.path == [name] || it.to_string() == name;
        self.inputs().iter().find(is_it).filter(|input| input.is_free())
    }

    /// The inputs that pick a place in the list.
    pub(super) fn positions(&self) -> impl Iterator<Item = &Input> {
        self.inputs().iter().filter(|it| it.is_position && it.is_scalar()).chain(self.routed())
    }

    pub(super) fn has_paging_input(&self) -> bool {
        let is_for_paging = |it: &Input| {
            it.is_free() && names::is_for_paging(it.long_name.as_ref().unwrap_or(&it.name))
        };
        let is_paging_header = |it: &Argument| {
            it.parameter.location == Location::Header
                && names::is_for_paging(&plain(&it.parameter.name))
        };
        self.named(names::LIMITS).chain(self.positions()).next().is_some()
            || self.inputs().iter().any(is_for_paging)
            || self.operation().signature().given().any(is_paging_header)
    }

    pub(super) fn has_option(&self) -> bool {
        let signature = self.operation().signature();
        let mut given = signature.arguments.iter().filter(|it| matches!(it.supply, Supply::Caller));
        signature.body.is_some() || given.any(|it| !it.parameter.required)
    }

    /// Whether the call or a route says that the reply is a page.
    pub(super) fn is_expected(&self) -> bool {
        self.asked.is_some() || self.operation().paging().is_some()
    }

    /// The size of the body that each request has.
    pub fn body_bytes(&self) -> usize {
        self.first.body.as_ref().map_or(0, |body| body.len())
    }

    /// The declared format of a read's body, if it is a JSON object or a form. It may be left out.
    pub(super) fn body(&self) -> Option<(&BodyFormat, Place)> {
        let body = self.operation().signature().body.as_ref();
        let mut formats = body.filter(|_| self.may_read())?.formats.iter();
        let sent = self.first.headers.get(CONTENT_TYPE);
        let sent = sent.and_then(|it| MediaType::parse(it.to_str().ok()?));
        let format = formats.find(|it| sent.iter().all(|sent| sent.kind == it.media_type.kind))?;
        let opener = self.first.body.as_ref().and_then(|body| body.trim_ascii_start().first());
        match (format.media_type.kind, opener) {
            (MediaKind::Json, None | Some(b'{')) => Some((format, Place::Json)),
            (MediaKind::Form, _) => Some((format, Place::Form)),
            _ => None,
        }
    }

    /// The body's fields come first, since a server that declares a name in both reads it there.
    fn inputs(&self) -> &[Input] {
        self.inputs.get_or_init(|| {
            let (operation, mut inputs) = (self.operation(), Vec::new());
            if let Some((format, place)) = self.body() {
                inputs = self.fields(format.schema(operation), place, &[]);
                // A route may name a field that the document leaves out.
                let routed = operation.paging().and_then(|it| it.input()?.strip_prefix("body."));
                let path = routed.map(|path| path.split('.').map(str::to_owned).collect());
                inputs.extend(path.map(|path| self.new_input(path, place, Schemas::OPEN)));
            }
            let signature = operation.signature();
            let open = signature.free_in(&self.first.url);
            for argument in &signature.arguments {
                let (name, location) = (&argument.parameter.name, argument.parameter.location);
                let is_open = location == Location::Query && open.contains(name);
                let place = if is_open { Place::Query } else { Place::Fixed };
                inputs.push(self.new_input(vec![name.clone()], place, argument.schema));
            }
            for key in open.iter().filter(|key| signature.is_control(key)) {
                inputs.push(self.new_input(vec![key.clone()], Place::Query, Schemas::OPEN));
            }
            inputs
        })
    }

    fn fields(&self, object: Id, place: Place, parent: &[String]) -> Vec<Input> {
        let schemas = self.operation().schemas();
        let objects = std::iter::once(object).chain(schemas.merged(object).branches());
        let mut fields = Vec::new();
        for (name, id) in objects.flat_map(|object| &schemas.merged(object).properties) {
            let field = self.new_input([parent, std::slice::from_ref(name)].concat(), place, *id);
            let is_group = !field.is_scalar() && names::GROUPS.contains(&plain(name).as_str());
            if is_group && parent.is_empty() && place == Place::Json {
                fields.extend(self.fields(*id, place, &field.path));
            } else if !schemas.merged(*id).is_hidden(Direction::Input) {
                fields.push(field);
            }
        }
        fields
    }

    /// A field that has a pin's name is fixed too, since many servers let a body override the query.
    fn new_input(&self, path: Vec<String>, place: Place, schema: Id) -> Input {
        let (schemas, signature) = (self.operation().schemas(), self.operation().signature());
        let branches =
            schemas.merged(schema).branches().map(|it| schemas.merged(it).likely_types());
        let types = branches.fold(schemas.merged(schema).likely_types(), Types::or);
        let mut input = Input::new(path, place, schema, types);
        let pinned = signature.body.iter().flat_map(|body| &body.pinned).map(|field| &field.name);
        let mut fixed = signature.fixed.iter().map(|(_, name)| name).chain(pinned);
        let is_pinned = |name: &String| input.is_named(&plain(name)) || input.path.contains(name);
        if input.is_in_body() && fixed.any(is_pinned) {
            input.place = Place::Fixed;
        }
        input
    }
}
