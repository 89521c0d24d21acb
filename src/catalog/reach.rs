//! Finds the other operations that a call's request may reach.
//!
//! An argument can lead to one, as `me` in `/users/{id}` reaches `/users/me`, or a query parameter
//! `/files?action=purge`. So can a method override, a redirect or a link to a next page.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap},
    ptr,
    sync::OnceLock,
};

use http::{HeaderMap, Method};
use url::Url;

use super::{
    Catalog, Effect, ExtractedOperation, McpType, redaction,
    routing::{RoutePattern, folded_pairs, has_pair, lenient, strict},
};

/// Which operations a request is compared with.
#[derive(Clone, Copy)]
pub(crate) enum Among {
    /// Those that are skipped, or do more than the one that was called. They are few.
    OffLimits,
    All,
}

/// The operations' patterns. Each list is made when it is first needed.
#[derive(Default)]
pub(super) struct Routes {
    /// Those that are off limits to some call.
    guarded: OnceLock<Vec<LenientRoute>>,
    all: OnceLock<Vec<LenientRoute>>,
    /// Positions in `all`, by a segment that every path of the route has.
    by_segment: OnceLock<HashMap<String, Vec<usize>>>,
    /// One for each exposed operation.
    strict: OnceLock<Vec<RoutePattern>>,
}

/// The requests that a lenient server would route to an operation.
struct LenientRoute {
    /// Among the skipped operations and then the exposed ones.
    position: usize,
    pattern: RoutePattern,
}

/// An operation other than the one that was called.
#[derive(Clone, Copy)]
struct Other<'a> {
    operation: &'a ExtractedOperation,
    pattern: &'a RoutePattern,
}

impl Catalog {
    /// Whether `path`, made from `operation` and its values, is that of one that is off limits.
    pub fn is_shadowed(&self, operation: &ExtractedOperation, path: &str) -> bool {
        self.off_limits(operation).any(reached_by_path(operation, path))
    }

    /// The name in `query` that makes a request of `operation` one that is off limits.
    pub fn shadowed_pair(
        &self,
        operation: &ExtractedOperation,
        path: &str,
        query: &str,
    ) -> Option<&str> {
        self.off_limits(operation).find_map(reached_by_pair(operation, path, query))
    }

    /// The header that makes a request of `operation` one that is off limits.
    pub fn shadowed_header(
        &self,
        operation: &ExtractedOperation,
        headers: &HeaderMap,
    ) -> Option<&str> {
        let mut others = self.off_limits(operation);
        others.find_map(|other| other.reached_by_header(operation, headers))
    }

    /// Every other operation that the values in a request of `operation` lead to.
    pub fn reached_by_values(
        &self,
        operation: &ExtractedOperation,
        url: &Url,
        headers: &HeaderMap,
        base: &Url,
    ) -> Vec<&ExtractedOperation> {
        let path = url.path().strip_prefix(base.path().trim_end_matches('/')).unwrap_or(url.path());
        if url.query().is_none() && !operation.path.contains(['{', ':', '#']) {
            return Vec::new();
        }
        let by_path = reached_by_path(operation, path);
        let by_pair = reached_by_pair(operation, path, url.query().unwrap_or_default());
        let others = self.others_in(self.routes_near(path), operation, Among::All);
        let reached = others.filter(|other| other.shares_method(operation)).filter(|other| {
            by_path(*other)
                || by_pair(*other).is_some()
                || other.reached_by_header(operation, headers).is_some()
        });
        reached.map(|other| other.operation).collect()
    }

    /// The other operations that this request would reach, the best fit first. `from` and `base`
    /// are of the call that led to the request.
    ///
    /// How the server routes is unknown, so an operation counts if any server would pick it, unless
    /// an exposed one fits better even on a strict server.
    pub fn reached_at(
        &self,
        from: &ExtractedOperation,
        method: &Method,
        url: &Url,
        base: &Url,
        among: Among,
    ) -> Vec<&ExtractedOperation> {
        let pairs = folded_pairs(url.query().unwrap_or_default());
        let others = self.others(from, among).filter(|other| {
            serves(&other.pattern.method, method) && !other.has_same_url_as(from, &pairs)
        });
        let mut others = others.peekable();
        if others.peek().is_none() {
            return Vec::new();
        }
        let patterns = || self.exposed.iter().map(|op| RoutePattern::new(op, strict)).collect();
        let exposed = self.routes.strict.get_or_init(patterns);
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
            pattern
                .matches_path(operation, rest)
                .then(|| [fixed, pattern.path.specificity()].concat())
        };

        let exact = strict(url.path());
        // An escaped slash divides segments on some servers, and not on others.
        let readings = [lenient(url.path()), lenient(&exact.replace("%2F", "_"))];
        let strictly_fitting = LazyCell::new(|| {
            let all = self.exposed.iter().zip(exposed);
            let fitting = all.filter_map(|(op, own)| Some((fit(op, own, &exact, strict)?, own)));
            fitting.collect::<Vec<_>>()
        });
        let fitting = others.filter_map(|route| {
            let reading = |path: &String| fit(route.operation, route.pattern, path, lenient);
            Some((readings.iter().find_map(reading)?, route))
        });
        let mut fitting: Vec<_> = fitting.collect();
        fitting.sort_by(|a, b| a.0.cmp(&b.0));
        let reached = fitting.into_iter().filter(|(specificity, route)| {
            !strictly_fitting.iter().any(|(other, exposed)| {
                other < specificity
                    || (other == specificity && is_narrower(exposed, route.pattern, method))
            })
        });
        reached.map(|(_, route)| route.operation).collect()
    }

    /// The fields to mask in a reply to `operation`, and to any other that `url` reaches.
    pub fn redacted(
        &self,
        operation: &ExtractedOperation,
        methods: &[Method],
        url: &Url,
        base: &Url,
    ) -> impl Iterator<Item = &String> {
        let by_path = self.redactions.get_or_init(|| redaction::by_path(self));
        let reached = methods
            .iter()
            .flat_map(|method| self.reached_at(operation, method, url, base, Among::All));
        let paths: Vec<_> =
            reached.map(redaction::path_of).chain([redaction::path_of(operation)]).collect();
        paths.into_iter().filter_map(move |it| by_path.get(&it)).flatten()
    }

    /// The operations that are off limits to `operation` and share its method.
    fn off_limits(&self, operation: &ExtractedOperation) -> impl Iterator<Item = Other<'_>> {
        self.others(operation, Among::OffLimits).filter(move |other| other.shares_method(operation))
    }

    fn others(&self, from: &ExtractedOperation, among: Among) -> impl Iterator<Item = Other<'_>> {
        let routes = match among {
            Among::OffLimits => self.routes.guarded.get_or_init(|| self.guarded()),
            Among::All => self.all_routes(),
        };
        self.others_in(routes.iter(), from, among)
    }

    fn all_routes(&self) -> &[LenientRoute] {
        self.routes.all.get_or_init(|| self.lenient_routes(|_| true))
    }

    /// The few routes that may match `path`, in order, so that a call need not scan them all.
    fn routes_near(&self, path: &str) -> impl Iterator<Item = &LenientRoute> {
        let all = self.all_routes();
        let index = self.routes.by_segment.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (at, route) in all.iter().enumerate() {
                index.entry(route.pattern.key_segment()).or_default().push(at);
            }
            index
        });
        let path = lenient(path);
        let segments: BTreeSet<_> = path.split('/').collect();
        let near: BTreeSet<_> = segments.iter().filter_map(|it| index.get(*it)).flatten().collect();
        near.into_iter().filter_map(|at| all.get(*at))
    }

    fn others_in<'a>(
        &'a self,
        routes: impl Iterator<Item = &'a LenientRoute>,
        from: &ExtractedOperation,
        among: Among,
    ) -> impl Iterator<Item = Other<'a>> {
        routes.filter_map(move |LenientRoute { position, pattern }| {
            let exposed = || self.exposed.get(position - self.skipped.len());
            let operation = self.skipped.get(*position).or_else(exposed)?;
            let counts = match among {
                Among::OffLimits => {
                    operation.mcp_type == McpType::Skip || operation.effect() > from.effect()
                }
                Among::All => !ptr::eq(operation, from),
            };
            counts.then_some(Other { operation, pattern })
        })
    }

    /// The skipped operations, and those that do more than a request of their method may do.
    fn guarded(&self) -> Vec<LenientRoute> {
        let mut least = HashMap::new();
        for operation in &self.exposed {
            let method = operation.http_method();
            let effect = least.entry(method).or_insert_with(|| Effect::of_method(method));
            *effect = operation.effect().min(*effect);
        }
        self.lenient_routes(|operation| {
            operation.mcp_type == McpType::Skip
                || least.get(operation.http_method()) != Some(&operation.effect())
        })
    }

    fn lenient_routes(&self, keep: impl Fn(&ExtractedOperation) -> bool) -> Vec<LenientRoute> {
        let all = self.skipped.iter().chain(&self.exposed).enumerate();
        let route =
            |(position, it)| LenientRoute { position, pattern: RoutePattern::new(it, lenient) };
        all.filter(|(_, operation)| keep(operation)).map(route).collect()
    }
}

/// Tells whether the values in `path`, which was made from `operation`, lead to the other operation.
fn reached_by_path(operation: &ExtractedOperation, path: &str) -> impl Fn(Other<'_>) -> bool {
    let own = &operation.detail().key.path;
    let has_values = own.placeholders().next().is_some();
    // A template that matches whatever the values are is only a wider one.
    let neutral = LazyCell::new(move || lenient(&own.write(str::to_owned, |_| "\u{1}".to_owned())));
    let path = LazyCell::new(move || lenient(path));
    move |other| has_values && other.matches(&path) && !other.matches(&neutral)
}

/// Gives the name in `query` that leads a request of `operation` to the other operation.
fn reached_by_pair<'a>(
    operation: &ExtractedOperation,
    path: &str,
    query: &str,
) -> impl Fn(Other<'a>) -> Option<&'a str> {
    let sent = LazyCell::new(move || folded_pairs(query));
    let own = LazyCell::new(move || RoutePattern::new(operation, lenient));
    let path = LazyCell::new(move || lenient(path));
    move |Other { pattern, .. }| {
        let is_reached = (!pattern.query.is_empty() || pattern.label.is_some())
            && pattern.matches_query(&sent)
            && pattern.path.captures(&path, |_| false).is_some();
        let mut fixed = is_reached.then(|| pattern.query.iter().chain(pattern.label_in(&sent)))?;
        let is_foreign =
            |pair: &&_| !has_pair(&own.query, pair) && own.label.as_ref() != Some(*pair);
        fixed.find(is_foreign).map(|(name, _)| name.as_str())
    }
}

impl<'a> Other<'a> {
    fn shares_method(&self, operation: &ExtractedOperation) -> bool {
        let (own, other) = (&self.pattern.method, operation.http_method());
        serves(own, other) || serves(other, own)
    }

    fn matches(&self, path: &str) -> bool {
        self.pattern.matches_path(self.operation, path)
    }

    /// The header that leads a request of `operation` here, where their keys tell them apart by
    /// it, as `/#X-Amz-Target=Tables.Delete` does.
    fn reached_by_header(
        self,
        operation: &ExtractedOperation,
        headers: &HeaderMap,
    ) -> Option<&'a str> {
        let label @ (name, value) = self.pattern.label.as_ref()?;
        let (path, own) = operation.path.split_once('#')?;
        let is_it = |sent: &[u8]| sent.trim_ascii().eq_ignore_ascii_case(value.as_bytes());
        let is_reached = self.operation.path.starts_with(path)
            && headers.get_all(name).iter().any(|sent| is_it(sent.as_bytes()))
            && !has_pair(&folded_pairs(own), label);
        is_reached.then_some(name)
    }

    /// Whether only a header or the body tells it from `operation`, which no URL can then change.
    fn has_same_url_as(&self, operation: &ExtractedOperation, pairs: &[(String, String)]) -> bool {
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
