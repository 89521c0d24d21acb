//! Writes the URL of a request. No value can change its host or the shape of its path.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::{
    Faults, NameBudget, body,
    bound::{Bound, Values},
    checks::Validation,
    nesting::Nesting,
    style::{self, Escape, Pair},
    undeclared::undeclared_query,
};
use crate::{
    api::{Location, MediaKind, Parameter, Serialization, Style},
    base::{number, setting::Setting, text::shorten},
    catalog::{Argument, Catalog, ExtractedOperation, Supply, URL_LITERAL},
};

/// Servers refuse far shorter ones, and the HTTP client cannot hold more than 64 KB.
const MAX_URL_BYTES: usize = 60_000;
const EMPTY: &str = "a path value cannot be empty";
const NOT_EXPOSED: &str =
    "this value leads to an operation that is not exposed, or that does more than this one";

pub(super) struct UrlWriter<'a> {
    pub catalog: &'a Catalog,
    pub operation: &'a ExtractedOperation,
    pub base: &'a Url,
    pub validation: Validation,
}

impl UrlWriter<'_> {
    pub fn write(&self, bound: &Bound, names: &NameBudget, faults: &mut Faults) -> Url {
        let values = &*bound.values;
        let mut url = self.base.clone();
        url.set_fragment(None);
        let path = self.path(values, names, faults);
        url.set_path(&[self.base.path().trim_end_matches('/'), &path].concat());
        let query = self.query(bound, names, faults);
        if path.len() + query.len() <= MAX_URL_BYTES
            && let Some(name) = self.catalog.shadowed_pair(self.operation, &path, &query)
        {
            faults.invalid(name, NOT_EXPOSED);
        }
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        if url.as_str().len() > MAX_URL_BYTES {
            let longest = values.iter().max_by_key(|(_, value)| value.to_string().len());
            let name = longest.map_or("arguments", |(argument, _)| &argument.name);
            faults.invalid(name, format!("too long: a URL can have {MAX_URL_BYTES} bytes"));
        }
        url
    }

    fn path(&self, values: &Values, names: &NameBudget, faults: &mut Faults) -> String {
        let template = &self.operation.detail().key.path;
        let mut is_whole = true;
        let mut ends_empty = false;
        let mut path = template.write(literal, |name| {
            let written = placeholder(values, name).and_then(|(argument, value)| {
                if value != "" || !self.may_be_empty(name) {
                    let written = segment(argument, value, names);
                    return written.map_err(|reason| faults.invalid(&argument.name, reason)).ok();
                }
                ends_empty = self.validation == Validation::Unchecked;
                if !ends_empty {
                    faults.unless_unchecked(|faults| faults.invalid(&argument.name, EMPTY));
                }
                ends_empty.then(String::new)
            });
            is_whole &= written.is_some();
            written.unwrap_or_default()
        });
        if ends_empty && path.ends_with("//") {
            path.pop();
        }
        let reason = if !is_whole || path.len() > MAX_URL_BYTES {
            return path;
        } else if path.split('/').any(|segment| is_dots(&decoded(segment))) {
            "it would make `.` or `..` a segment of the path"
        } else if self.catalog.is_shadowed(self.operation, &path) {
            NOT_EXPOSED
        } else {
            return path;
        };
        let given = template.placeholders().filter_map(|name| placeholder(values, name));
        let given: Vec<_> = given.map(|(argument, _)| argument.name.as_str()).collect();
        faults
            .invalid(&if given.is_empty() { "path".to_owned() } else { given.join(", ") }, reason);
        path
    }

    /// Whether this placeholder is the last segment of a read, where some APIs list their root.
    fn may_be_empty(&self, name: &str) -> bool {
        let mark = |other: &str| if other == name { "\0" } else { "_" }.to_owned();
        let path = self.operation.detail().key.path.write(str::to_owned, mark);
        let before = path.strip_suffix('/').unwrap_or(&path).strip_suffix("/\0");
        self.operation.is_read_only() && before.is_some_and(|before| !before.contains('\0'))
    }

    fn query(&self, bound: &Bound, names: &NameBudget, faults: &mut Faults) -> String {
        let values = &*bound.values;
        let mut parts: Vec<String> = self.base.query().map(str::to_owned).into_iter().collect();
        for (name, fixed) in &self.operation.detail().key.query {
            let value = |name: &str| {
                let Some((argument, value)) = placeholder(values, name) else {
                    return String::new();
                };
                style::inline(name, value, argument.parameter.serialization, Escape::Strict)
            };
            let value = fixed.as_ref().map(|fixed| format!("={}", fixed.write(literal, value)));
            parts.push(literal(name) + &value.unwrap_or_default());
        }
        for (argument, value) in values {
            let (parameter, nesting) =
                (&argument.parameter, Nesting::of(self.operation, argument.schema));
            let part = match parameter.location {
                Location::Query => {
                    let encoded = self.in_dialect(argument, value, names);
                    style::query(
                        &encoded.unwrap_or_else(|| pairs(parameter, value, None, nesting, names)),
                    )
                }
                Location::QueryString => match parameter.content.as_ref().map(|media| media.kind) {
                    // `Url::set_query` escapes what a form that came as a string must not hold.
                    Some(MediaKind::Form) | None => {
                        body::form(value, &parameter.encodings, nesting, names)
                    }
                    Some(MediaKind::Json) => Escape::Strict.apply(&number::to_json(value)),
                    Some(_) => Escape::Strict.apply(&style::text(value)),
                },
                _ => continue,
            };
            // A write has been refused for it already, required or not.
            let is_needed = self.validation == Validation::On
                && self.operation.is_read_only()
                && argument.is_asked_for();
            if is_needed && value.is_array() && part.is_empty() {
                let reason = "a query cannot hold an empty list; give an item";
                faults.unless(Setting::NoValidate, |faults| faults.invalid(&argument.name, reason));
            }
            let sent =
                url::form_urlencoded::parse(part.as_bytes()).map(|(name, _)| name.into_owned());
            refuse_fixed(self.operation, argument, Location::Query, sent, faults);
            parts.push(part);
        }
        parts.extend(undeclared_query(self.operation, &bound.undeclared, names, faults));
        parts.retain(|part| !part.is_empty());
        parts.join("&")
    }

    fn in_dialect(
        &self,
        argument: &Argument,
        value: &Value,
        names: &NameBudget,
    ) -> Option<Vec<Pair>> {
        let dialect = self.operation.exposure().dialect.as_ref()?;
        let (name, value) = dialect.encode_query(self.operation, argument, value)?;
        let how = Serialization { style: Style::Dotted, ..Serialization::FORM };
        Some(style::pairs(&name, &value, how, Escape::Strict, names))
    }
}

fn literal(text: &str) -> String {
    style::keeping_escapes(text, URL_LITERAL)
}

fn decoded(text: &str) -> Cow<'_, str> {
    if text.contains('%') { percent_decode_str(text).decode_utf8_lossy() } else { text.into() }
}

fn placeholder<'v>(values: &'v Values, name: &str) -> Option<(&'v Argument, &'v Value)> {
    let is_it =
        |parameter: &Parameter| parameter.location == Location::Path && parameter.name == name;
    let (argument, value) = values.iter().find(|(argument, _)| is_it(&argument.parameter))?;
    Some((argument, value))
}

/// A parameter with `content` is one piece of text in that media type.
pub(super) fn content(parameter: &Parameter, value: &Value, names: &NameBudget) -> Option<Value> {
    Some(match parameter.content.as_ref()?.kind {
        MediaKind::Json => number::to_json(value).into(),
        MediaKind::Form => body::form(value, &Default::default(), Nesting::default(), names).into(),
        _ => style::text(value).into(),
    })
}

/// The pairs of a query or cookie parameter.
pub(super) fn pairs(
    parameter: &Parameter,
    value: &Value,
    escape: Option<Escape>,
    nesting: Nesting,
    names: &NameBudget,
) -> Vec<Pair> {
    let content = content(parameter, value, names);
    let (value, how) = nesting.apply(content.as_ref().unwrap_or(value), parameter.serialization);
    style::pairs(&parameter.name, &value, how, escape.unwrap_or(Escape::in_query(how)), names)
}

fn segment(argument: &Argument, value: &Value, names: &NameBudget) -> Result<String, &'static str> {
    let parameter = &argument.parameter;
    let content = content(parameter, value, names);
    let value = content.as_ref().unwrap_or(value);
    let escape = match (parameter.serialization.allow_reserved, argument.allows_slashes) {
        (true, _) => Escape::ReservedPath,
        (false, true) => Escape::WithSlashes,
        (false, false) => Escape::Strict,
    };
    let written = style::inline(&parameter.name, value, parameter.serialization, escape);
    // A label or a matrix would add a prefix to an empty value, so the plain form decides.
    let plain = style::inline(&parameter.name, value, Serialization::SIMPLE, escape);
    if plain.trim_matches('/').is_empty() {
        return Err(EMPTY);
    }
    // Proxies decode `%2F` and `%5C`, and then resolve the dots between them.
    if decoded(&written).split(['/', '\\']).any(is_dots) {
        return Err("`.` and `..` cannot be a path value, or lie between its slashes");
    }
    Ok(written)
}

/// Servlet containers drop a segment's `;parameters` before they resolve it.
fn is_dots(segment: &str) -> bool {
    matches!(segment.split(';').next(), Some("." | ".."))
}

/// The keys of an exploded object become names on the wire, so they could repeat one that the
/// settings fix.
pub(super) fn refuse_fixed(
    operation: &ExtractedOperation,
    argument: &Argument,
    location: Location,
    names: impl Iterator<Item = String>,
    faults: &mut Faults,
) {
    let fixed = &operation.signature().fixed;
    if fixed.is_empty() || !matches!(argument.supply, Supply::Caller) {
        return;
    }
    for name in names.filter(|name| *name != argument.parameter.name) {
        let stem = name.split('[').next().unwrap_or_default();
        let is_it =
            |known: &String| known.eq_ignore_ascii_case(&name) || known.eq_ignore_ascii_case(stem);
        if fixed.iter().any(|(at, known)| *at == location && is_it(known)) {
            faults.invalid(
                &argument.name,
                format!("the server's settings fix `{}`; leave it out", shorten(&name, 200)),
            );
        }
    }
}
