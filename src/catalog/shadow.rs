//! Keeps a value from reaching an operation that is not exposed, as `me` in `/users/{id}` would
//! reach a skipped `/users/me`, and a query parameter a skipped `/files?action=purge`.

use std::cell::LazyCell;

use http::Method;
use percent_encoding::percent_decode_str;
use url::form_urlencoded;

use super::{Catalog, ExtractedOperation};
use crate::api::{PathKey, Template};

pub(super) struct Shadow {
    method: Method,
    path: Template,
    /// The pairs that its path key fixes, in lower case. An empty value stands for any.
    query: Vec<(String, String)>,
}

impl Catalog {
    /// Whether `path`, made from `operation` and its values, is that of a skipped operation.
    pub fn is_shadowed(&self, operation: &ExtractedOperation, path: &str) -> bool {
        let own = &operation.detail().key.path;
        if self.skipped.is_empty() || own.placeholders().next().is_none() {
            return false;
        }

        // A skipped template that matches whatever the values are is only a wider one.
        let neutral = as_routed(&own.write(str::to_owned, |_| "\u{1}".to_owned()));
        let path = as_routed(path);
        let method = routed_method(operation.http_method());
        let rivals =
            self.shadows().iter().zip(&self.skipped).filter(|(shadow, _)| shadow.method == method);
        // Only an operation that could match at all is read, to see which of its values span.
        rivals.filter(|(shadow, _)| shadow.path.captures(&path, |_| true).is_some()).any(
            |(shadow, skipped)| {
                let spans = |name: &str| {
                    let mut arguments = skipped.signature().arguments.iter();
                    arguments.any(|a| a.allows_slashes && a.parameter.name.to_lowercase() == name)
                };
                let matches = |path| shadow.path.captures(path, spans).is_some();
                matches(&path) && !matches(&neutral)
            },
        )
    }

    /// The name in `query` that makes a request of `operation` one of a skipped operation.
    pub fn shadowed_pair(
        &self,
        operation: &ExtractedOperation,
        path: &str,
        query: &str,
    ) -> Option<&str> {
        let method = routed_method(operation.http_method());
        let mut rivals =
            self.shadows().iter().filter(|s| !s.query.is_empty() && s.method == method);
        let sent = LazyCell::new(|| folded_pairs(query));
        rivals.find_map(|shadow| {
            let is_reached = shadow.query.iter().all(|pair| holds(&sent, pair))
                && shadow.path.captures(&as_routed(path), |_| false).is_some();
            let own = is_reached.then(|| Shadow::new(operation).query)?;
            shadow.query.iter().find(|pair| !holds(&own, pair)).map(|(name, _)| name.as_str())
        })
    }

    fn shadows(&self) -> &[Shadow] {
        self.shadows.get_or_init(|| self.skipped.iter().map(Shadow::new).collect())
    }
}

impl Shadow {
    fn new(operation: &ExtractedOperation) -> Self {
        let key = PathKey::parse_alone(&as_routed(&operation.path));
        let written = operation.path.split('#').next().and_then(|key| key.split_once('?'));
        let mut query = folded_pairs(written.map_or("", |(_, query)| query));
        query.retain(|(name, value)| !name.contains('}') && !value.contains('}'));
        Self { method: routed_method(operation.http_method()), path: key.path, query }
    }
}

fn folded_pairs(query: &str) -> Vec<(String, String)> {
    let pairs = form_urlencoded::parse(query.as_bytes());
    pairs.map(|(name, value)| (name.to_lowercase(), value.trim().to_lowercase())).collect()
}

fn holds(pairs: &[(String, String)], (name, value): &(String, String)) -> bool {
    pairs.iter().any(|pair| pair.0 == *name && (value.is_empty() || pair.1 == *value))
}

/// Servers answer HEAD with their GET handlers.
fn routed_method(method: &Method) -> Method {
    if method == Method::HEAD { Method::GET } else { method.clone() }
}

/// The path as the most forgiving router or proxy would read it: decoded, in one case, and without
/// empty segments or `;parameters`.
fn as_routed(path: &str) -> String {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let segments = decoded.split(['/', '\\']).filter_map(|segment| segment.split(';').next());
    segments.map(str::trim).filter(|s| !s.is_empty()).flat_map(|segment| ["/", segment]).collect()
}
