//! Keeps requests from reaching an operation that is not exposed.
//!
//! An argument could, as `me` in `/users/{id}` would reach a skipped `/users/me`, or a query
//! parameter a skipped `/files?action=purge`. So could a redirect or a link to a next page.

use std::cell::LazyCell;

use http::Method;
use url::Url;

use super::{
    Catalog, ExtractedOperation,
    routing::{RoutePattern, folded_pairs, holds, lenient, strict},
};

/// A skipped operation, and the requests that a lenient server would route to it.
struct SkippedRoute<'a> {
    operation: &'a ExtractedOperation,
    pattern: &'a RoutePattern,
}

impl Catalog {
    /// Whether `path`, made from `operation` and its values, is that of a skipped operation.
    pub fn is_shadowed(&self, operation: &ExtractedOperation, path: &str) -> bool {
        let own = &operation.detail().key.path;
        if self.skipped.is_empty() || own.placeholders().next().is_none() {
            return false;
        }

        // A skipped template that matches whatever the values are is only a wider one.
        let neutral = lenient(&own.write(str::to_owned, |_| "\u{1}".to_owned()));
        let path = lenient(path);
        self.rivals_of(operation).any(|route| route.matches(&path) && !route.matches(&neutral))
    }

    /// The name in `query` that makes a request of `operation` one of a skipped operation.
    pub fn shadowed_pair(
        &self,
        operation: &ExtractedOperation,
        path: &str,
        query: &str,
    ) -> Option<&str> {
        let sent = LazyCell::new(|| folded_pairs(query));
        let patterns = self.rivals_of(operation).map(|route| route.pattern);
        patterns.filter(|pattern| !pattern.query.is_empty()).find_map(|pattern| {
            let is_reached = pattern.matches_query(&sent)
                && pattern.path.captures(&lenient(path), |_| false).is_some();
            let own = is_reached.then(|| RoutePattern::new(operation, lenient).query)?;
            pattern.query.iter().find(|pair| !holds(&own, pair)).map(|(name, _)| name.as_str())
        })
    }

    /// The skipped operation that this request would reach, unless an exposed one fits it better.
    /// `base` is the base URL of the call that led to the request.
    ///
    /// How the server routes is unknown, so a skipped operation counts if any server would pick it,
    /// and an exposed one only if a strict server would.
    pub fn withheld_at(
        &self,
        method: &Method,
        url: &Url,
        base: &Url,
    ) -> Option<&ExtractedOperation> {
        let exposed = self.skipped.first().map(|_| self.exposed_patterns())?;
        // A base that is none of the document's servers replaces them all.
        let is_documented = exposed.iter().any(|pattern| pattern.server.as_ref() == Some(base));
        let pairs = folded_pairs(url.query().unwrap_or_default());
        let fit = |operation, pattern: &RoutePattern, path: &str, normalise: fn(&str) -> String| {
            if !serves(&pattern.method, method) || !pattern.matches_query(&pairs) {
                return None;
            }
            let server = pattern.server.as_ref().filter(|_| is_documented).unwrap_or(base);
            let prefix = is_same_host(server, url).then(|| normalise(server.path()))?;
            let prefix = prefix.trim_end_matches('/');
            let rest = path.strip_prefix(prefix)?;
            let rest = if rest.is_empty() { "/" } else { rest };
            let fixed = vec![0; prefix.matches('/').count()];
            pattern.matches_path(operation, rest).then(|| [fixed, pattern.path.rigidity()].concat())
        };

        let exact = strict(url.path());
        // An escaped slash divides segments on some servers, and not on others.
        let readings = [lenient(url.path()), lenient(&exact.replace("%2F", "_"))];
        let allowed = LazyCell::new(|| {
            let all = self.exposed.iter().zip(exposed);
            let fitting = all.filter_map(|(op, own)| Some((fit(op, own, &exact, strict)?, own)));
            fitting.collect::<Vec<_>>()
        });
        let fitting = self.skipped_routes().filter_map(|route| {
            let reading = |path: &String| fit(route.operation, route.pattern, path, lenient);
            Some((readings.iter().find_map(reading)?, route))
        });
        let mut fitting: Vec<_> = fitting.collect();
        fitting.sort_by(|a, b| a.0.cmp(&b.0));
        let reached = fitting.into_iter().find(|(rigidity, route)| {
            !allowed.iter().any(|(rival, exposed)| {
                rival < rigidity
                    || (rival == rigidity && is_narrower(exposed, route.pattern, method))
            })
        });
        reached.map(|(_, route)| route.operation)
    }

    /// The skipped routes that share a handler's method with `operation`.
    fn rivals_of(&self, operation: &ExtractedOperation) -> impl Iterator<Item = SkippedRoute<'_>> {
        let own = operation.http_method().clone();
        self.skipped_routes().filter(move |SkippedRoute { pattern, .. }| {
            serves(&pattern.method, &own) || serves(&own, &pattern.method)
        })
    }

    fn skipped_routes(&self) -> impl Iterator<Item = SkippedRoute<'_>> {
        let new = || self.skipped.iter().map(|op| RoutePattern::new(op, lenient)).collect();
        let patterns = self.skipped_patterns.get_or_init(new);
        let both = self.skipped.iter().zip(patterns);
        both.map(|(operation, pattern)| SkippedRoute { operation, pattern })
    }

    fn exposed_patterns(&self) -> &[RoutePattern] {
        let new = || self.exposed.iter().map(|op| RoutePattern::new(op, strict)).collect();
        self.exposed_patterns.get_or_init(new)
    }
}

impl SkippedRoute<'_> {
    fn matches(&self, path: &str) -> bool {
        self.pattern.matches_path(self.operation, path)
    }
}

/// Servers answer HEAD with their GET handlers.
fn serves(handler: &Method, request: &Method) -> bool {
    handler == request || (handler == Method::GET && request == Method::HEAD)
}

/// The scheme is left aside, since a redirect from HTTP to HTTPS stays with the same API.
fn is_same_host(server: &Url, url: &Url) -> bool {
    server.host() == url.host() && server.port() == url.port()
}

/// Whether, of two patterns with paths that fit equally, `exposed` asks more of a request.
fn is_narrower(exposed: &RoutePattern, skipped: &RoutePattern, method: &Method) -> bool {
    skipped.matches_query(&exposed.query)
        && (!exposed.matches_query(&skipped.query)
            || (exposed.method == method && skipped.method != method))
}
