//! Keeps requests from reaching an operation that is not exposed, or that does more than the one
//! that was called.
//!
//! An argument could, as `me` in `/users/{id}` would reach a skipped `/users/me`, or a query
//! parameter a skipped `/files?action=purge`. So could a redirect or a link to a next page.

use std::{cell::LazyCell, collections::HashMap};

use http::{HeaderMap, Method};
use url::Url;

use super::{
    Catalog, Effect, ExtractedOperation, McpType,
    routing::{RoutePattern, folded_pairs, holds, lenient, strict},
};

/// The requests that a lenient server would route to an operation that some call may not reach.
pub(super) struct GuardedRoute {
    /// Among the skipped operations and then the exposed ones.
    position: usize,
    pattern: RoutePattern,
}

/// An operation that is off limits to one call.
struct Rival<'a> {
    operation: &'a ExtractedOperation,
    pattern: &'a RoutePattern,
}

impl Catalog {
    /// Whether `path`, made from `operation` and its values, is that of one that is off limits.
    pub fn is_shadowed(&self, operation: &ExtractedOperation, path: &str) -> bool {
        let own = &operation.detail().key.path;
        let mut rivals = self.rivals_of(operation).peekable();
        if own.placeholders().next().is_none() || rivals.peek().is_none() {
            return false;
        }

        // A template that matches whatever the values are is only a wider one.
        let neutral = lenient(&own.write(str::to_owned, |_| "\u{1}".to_owned()));
        let path = lenient(path);
        rivals.any(|rival| rival.matches(&path) && !rival.matches(&neutral))
    }

    /// The name in `query` that makes a request of `operation` one that is off limits.
    pub fn shadowed_pair(
        &self,
        operation: &ExtractedOperation,
        path: &str,
        query: &str,
    ) -> Option<&str> {
        let sent = LazyCell::new(|| folded_pairs(query));
        let own = LazyCell::new(|| RoutePattern::new(operation, lenient));
        let patterns = self.rivals_of(operation).map(|rival| rival.pattern);
        patterns.filter(|it| !it.query.is_empty() || it.label.is_some()).find_map(|pattern| {
            let is_reached = pattern.matches_query(&sent)
                && pattern.path.captures(&lenient(path), |_| false).is_some();
            let mut fixed =
                is_reached.then(|| pattern.query.iter().chain(pattern.label_in(&sent)))?;
            let is_foreign =
                |pair: &&_| !holds(&own.query, pair) && own.label.as_ref() != Some(*pair);
            fixed.find(is_foreign).map(|(name, _)| name.as_str())
        })
    }

    /// The header that makes a request of `operation` one that is off limits, among operations
    /// whose keys tell them apart by it, as `/#X-Amz-Target=Tables.Delete` does.
    pub fn shadowed_header(
        &self,
        operation: &ExtractedOperation,
        headers: &HeaderMap,
    ) -> Option<&str> {
        let (path, own) = operation.path.split_once('#')?;
        let is_sent = |(name, value): &&(String, String)| {
            let is_it = |sent: &[u8]| sent.trim_ascii().eq_ignore_ascii_case(value.as_bytes());
            headers.get_all(name).iter().any(|sent| is_it(sent.as_bytes()))
                && !holds(&folded_pairs(own), &(name.clone(), value.clone()))
        };
        let rivals = self.rivals_of(operation).filter(|it| it.operation.path.starts_with(path));
        let mut labels = rivals.filter_map(|rival| rival.pattern.label.as_ref());
        labels.find(is_sent).map(|(name, _)| name.as_str())
    }

    /// The operation that this request would reach, if that is skipped or has a worse effect than
    /// `from`, and no other fits the request better. `from` and `base` are of the call that led to
    /// the request.
    ///
    /// How the server routes is unknown, so an operation that is off limits counts if any server
    /// would pick it, and another only if a strict server would.
    pub fn off_limits_at(
        &self,
        from: &ExtractedOperation,
        method: &Method,
        url: &Url,
        base: &Url,
    ) -> Option<&ExtractedOperation> {
        let pairs = folded_pairs(url.query().unwrap_or_default());
        let rivals = self.off_limits_to(from).filter(|rival| {
            serves(&rival.pattern.method, method) && !rival.is_twin_of(from, &pairs)
        });
        let mut rivals = rivals.peekable();
        let exposed = rivals.peek().map(|_| self.exposed_patterns())?;
        // A base that is none of the document's servers replaces them all.
        let is_documented = exposed.iter().any(|pattern| pattern.server.as_ref() == Some(base));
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
            let all =
                self.exposed.iter().zip(exposed).filter(|(op, _)| op.effect() <= from.effect());
            let fitting = all.filter_map(|(op, own)| Some((fit(op, own, &exact, strict)?, own)));
            fitting.collect::<Vec<_>>()
        });
        let fitting = rivals.filter_map(|route| {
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

    /// Those off limits to `operation` that share a handler's method with it.
    fn rivals_of(&self, operation: &ExtractedOperation) -> impl Iterator<Item = Rival<'_>> {
        let own = operation.http_method().clone();
        self.off_limits_to(operation).filter(move |Rival { pattern, .. }| {
            serves(&pattern.method, &own) || serves(&own, &pattern.method)
        })
    }

    fn off_limits_to(&self, from: &ExtractedOperation) -> impl Iterator<Item = Rival<'_>> {
        let (routes, effect) = (self.guarded_routes.get_or_init(|| self.guarded()), from.effect());
        routes.iter().filter_map(move |GuardedRoute { position, pattern }| {
            let exposed = || self.exposed.get(position - self.skipped.len());
            let operation = self.skipped.get(*position).or_else(exposed)?;
            let is_off_limits = operation.mcp_type == McpType::Skip || operation.effect() > effect;
            is_off_limits.then_some(Rival { operation, pattern })
        })
    }

    /// The skipped operations, and those that do more than a request of their method may do.
    fn guarded(&self) -> Vec<GuardedRoute> {
        let mut mildest = HashMap::new();
        for operation in &self.exposed {
            let method = operation.http_method();
            let effect = mildest.entry(method).or_insert_with(|| Effect::of_method(method));
            *effect = operation.effect().min(*effect);
        }
        let is_guarded = |(_, operation): &(usize, &ExtractedOperation)| {
            operation.mcp_type == McpType::Skip
                || mildest.get(operation.http_method()) != Some(&operation.effect())
        };
        let route = |(position, operation)| GuardedRoute {
            position,
            pattern: RoutePattern::new(operation, lenient),
        };
        self.skipped.iter().chain(&self.exposed).enumerate().filter(is_guarded).map(route).collect()
    }

    fn exposed_patterns(&self) -> &[RoutePattern] {
        let new = || self.exposed.iter().map(|op| RoutePattern::new(op, strict)).collect();
        self.exposed_patterns.get_or_init(new)
    }
}

impl Rival<'_> {
    fn matches(&self, path: &str) -> bool {
        self.pattern.matches_path(self.operation, path)
    }

    /// Whether only a header or the body tells it from `operation`, which no URL can then change.
    fn is_twin_of(&self, operation: &ExtractedOperation, pairs: &[(String, String)]) -> bool {
        self.operation.method == operation.method
            && self.operation.path.split('#').next() == operation.path.split('#').next()
            && self.pattern.label_in(pairs).is_none()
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
