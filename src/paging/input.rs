//! Reads and sets the inputs of a request by which its list is paged.

use std::fmt;

use serde_json::Value;
use url::form_urlencoded;

use super::names::POSITIONS;
use crate::{
    catalog::BODY,
    reply::json::{Json, begin_member, envelope::plain},
    request::Request,
    schema::{Id, Types},
};

/// A parameter, or a field of the body.
pub(crate) struct Input {
    /// Its name on the wire, after those of the objects that it is in.
    pub path: Vec<String>,
    pub place: Place,
    pub schema: Id,
    pub types: Types,
    /// Its last step, and its whole path if that is longer, as [`plain`] writes them.
    pub name: String,
    pub long_name: Option<String>,
    /// Whether it has the name of one that picks a place in a list.
    pub is_position: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Query,
    Json,
    Form,
    /// Paging cannot set it: it is pinned, or in the path or a header.
    Fixed,
}

impl Input {
    pub fn new(path: Vec<String>, place: Place, schema: Id, types: Types) -> Self {
        let name = plain(path.last().map_or("", |own| own));
        let long_name = (path.len() > 1).then(|| plain(&path.concat()));
        let input = Self { path, place, schema, types, name, long_name, is_position: false };
        Self { is_position: POSITIONS.iter().any(|names| input.is_among(names)), ..input }
    }

    /// `page.size` is named both `size` and `pagesize`.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.long_name.as_deref() == Some(name)
    }

    pub fn is_among(&self, names: &[&str]) -> bool {
        self.rank(names).is_some()
    }

    /// The position of its name among `names`.
    pub fn rank(&self, names: &[&str]) -> Option<usize> {
        names.iter().position(|name| !name.is_empty() && self.is_named(name))
    }

    pub fn is_in_body(&self) -> bool {
        matches!(self.place, Place::Json | Place::Form)
    }

    pub fn is_free(&self) -> bool {
        self.place != Place::Fixed
    }

    pub fn is_scalar(&self) -> bool {
        self.types.is_any() || self.types.has(Types::STRING) || self.types.has(Types::INTEGER)
    }

    pub fn value(&self, request: &Request) -> Option<String> {
        let text = self.text(request);
        if self.place == Place::Json {
            let value = self.path.iter().try_fold(Json(text), |object, name| object.get(name))?;
            return value.string_or_number().map(String::from);
        }
        let mut pairs = form_urlencoded::parse(text.as_bytes());
        pairs.find(|(name, _)| self.path == [&**name]).map(|(_, value)| value.into())
    }

    /// A reply's value as JSON of the type that the input declares.
    pub fn typed(&self, value: Json) -> String {
        let Some(text) = value.string_or_number() else { return value.0.to_owned() };
        match (self.types.has(Types::STRING), self.types.has(Types::INTEGER)) {
            (true, false) => Value::from(text).to_string(),
            (false, true) if text.parse::<i128>().is_ok_and(|it| it.to_string() == text) => {
                text.into_owned()
            }
            _ => value.0.to_owned(),
        }
    }

    /// Sets the value. `null` removes it from a query or a form. All else stays as it was written.
    pub fn set(&self, request: &mut Request, value: Json) {
        let text = self.text(request);
        if self.place == Place::Json {
            request.body = Some(with_member(Json(text), &self.path, &self.typed(value)).into());
            return;
        }
        let name = self.path.join(".");
        let is_kept = |pair: &&str| form_urlencoded::parse(pair.as_bytes()).any(|it| it.0 != name);
        let kept = text.split('&').filter(is_kept).collect::<Vec<_>>().join("&");
        let pair = (!value.is_null()).then(|| (&name, value.string().unwrap_or(value.0.into())));
        let pairs = form_urlencoded::Serializer::for_suffix(kept, 0).extend_pairs(pair).finish();
        match self.place {
            Place::Form => request.body = Some(pairs.into()),
            _ => request.url.set_query(Some(&pairs)),
        }
    }

    /// The body or the query.
    fn text<'a>(&self, request: &'a Request) -> &'a str {
        let body = || str::from_utf8(request.body.as_deref()?).ok().map(str::trim_ascii_start);
        if self.is_in_body() { body() } else { request.url.query() }.unwrap_or_default()
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = self.is_in_body().then_some(BODY).into_iter();
        f.write_str(&body.chain(self.path.iter().map(String::as_str)).collect::<Vec<_>>().join("."))
    }
}

/// `object` with the JSON `value` at `path`. Anything that is no object counts as an empty one.
fn with_member(object: Json, path: &[String], value: &str) -> String {
    let Some((name, rest)) = path.split_first() else { return value.to_owned() };
    let mut out = String::from("{");
    for member in object.members().filter(|member| member.name() != **name) {
        begin_member(&mut out, member.key);
        out.push_str(member.value.0);
    }
    begin_member(&mut out, &Value::from(name.as_str()).to_string());
    out + &with_member(object.get(name).unwrap_or(Json("")), rest, value) + "}"
}
