//! Matches a request to an operation's method, path and fixed query, as a server would route it.

use http::Method;
use percent_encoding::percent_decode_str;
use url::{Url, form_urlencoded};

use super::ExtractedOperation;
use crate::api::{PathKey, Template};

/// What a server routes to one operation.
pub(super) struct RoutePattern {
    pub method: Method,
    pub path: Template,
    /// The pairs that its path key fixes, in lower case. An empty value stands for any.
    pub query: Vec<(String, String)>,
    /// A pair in its key's fragment, as in `/#Action=DeleteUser`. It may stand for a parameter in
    /// the query, or for one elsewhere.
    pub label: Option<(String, String)>,
    /// The server that the document gives it.
    pub server: Option<Url>,
}

impl RoutePattern {
    /// `normalise` must also be applied to the paths that it is matched against.
    pub fn new(operation: &ExtractedOperation, normalise: fn(&str) -> String) -> Self {
        let api = &operation.shared.api;
        let written = PathKey::parse_alone(&operation.path).path;
        let path = normalise(&written.write(str::to_owned, |name| format!("{{{name}}}")));
        let fixed = operation.path.split('#').next().and_then(|key| key.split_once('?'));
        let mut query = folded_pairs(fixed.map_or("", |(_, query)| query));
        query.retain(|(name, value)| !name.contains('}') && !value.contains('}'));
        let fragment = operation.path.split_once('#').map_or("", |(_, fragment)| fragment);
        Self {
            label: folded_pairs(fragment).into_iter().find(|(_, value)| !value.is_empty()),
            method: operation.http_method().clone(),
            path: PathKey::parse_alone(&path).path,
            query,
            server: operation.source.server(api).or_else(|| api.server.clone()),
        }
    }

    /// Whether `path` is that of `operation`, whose pattern this is.
    pub fn matches_path(&self, operation: &ExtractedOperation, path: &str) -> bool {
        let spans = |name: &str| {
            let mut spanning = operation.signature().arguments.iter().filter(|a| a.allows_slashes);
            spanning.any(|argument| argument.parameter.name.to_lowercase() == name.to_lowercase())
        };
        // Only an operation that could match at all is read, to see which of its values span.
        self.path.captures(path, |_| true).is_some() && self.path.captures(path, spans).is_some()
    }

    pub fn matches_query(&self, pairs: &[(String, String)]) -> bool {
        let is_named = |(name, _): &&(String, String)| pairs.iter().any(|pair| pair.0 == *name);
        let mut fixed = self.query.iter().chain(self.label.iter().filter(is_named));
        fixed.all(|pair| has_pair(pairs, pair))
    }

    /// Its last segment without a placeholder. Every path begins with an empty segment, which
    /// serves for a route that has no other, or that a header can lead to.
    pub fn key_segment(&self) -> String {
        let marked = self.path.write(str::to_owned, |_| "\0".to_owned());
        let last = marked.rsplit('/').find(|segment| !segment.contains('\0'));
        last.filter(|_| self.label.is_none()).unwrap_or_default().to_owned()
    }

    /// Its label, if these pairs hold it.
    pub fn label_in(&self, pairs: &[(String, String)]) -> Option<&(String, String)> {
        self.label.as_ref().filter(|label| has_pair(pairs, label))
    }
}

pub(super) fn folded_pairs(query: &str) -> Vec<(String, String)> {
    let pairs = form_urlencoded::parse(query.as_bytes());
    pairs.map(|(name, value)| (name.to_lowercase(), value.trim().to_lowercase())).collect()
}

pub(super) fn has_pair(pairs: &[(String, String)], (name, value): &(String, String)) -> bool {
    pairs.iter().any(|pair| pair.0 == *name && (value.is_empty() || pair.1 == *value))
}

/// The path as the most forgiving router or proxy would read it: decoded, in one case, and without
/// empty segments, dot segments or `;parameters`.
pub(super) fn lenient(path: &str) -> String {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let mut kept = Vec::new();
    for segment in decoded.split(['/', '\\']).filter_map(|segment| segment.split(';').next()) {
        match segment.trim() {
            "" | "." => {}
            ".." => drop(kept.pop()),
            name => kept.push(name),
        }
    }
    format!("/{}", kept.join("/"))
}

/// The path as a strict router would read it: split first and then decoded, in its own case.
pub(super) fn strict(path: &str) -> String {
    let decoded = |segment| percent_decode_str(segment).decode_utf8_lossy().replace('/', "%2F");
    let segments: Vec<_> = path.split('/').filter(|s| !s.is_empty()).map(decoded).collect();
    format!("/{}", segments.join("/"))
}
