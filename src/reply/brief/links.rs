//! Tells links to the API itself, which a model reaches by operations, from other links.

use url::{Position, Url};

/// The addresses under which an API lies, without a scheme or a last slash.
pub(super) struct ApiLinks(Vec<String>);

impl ApiLinks {
    pub fn new<'a>(bases: impl Iterator<Item = &'a Url>, operation_path: &str) -> Self {
        let root = |base: &Url| {
            let authority = &base[Position::BeforeHost..Position::AfterPort];
            let path = match base.path().trim_end_matches('/') {
                "" if !authority.contains("api") => api_prefix(operation_path),
                path => path,
            };
            [authority, path].concat()
        };
        Self(bases.map(root).collect())
    }

    /// Whether `text` is a link to the API, with or without its origin, or a URI template.
    pub fn contains(&self, text: &str) -> bool {
        let link = without_scheme(text);
        let is_under = |root: &String| {
            let rest = match link {
                Some(link) => link.strip_prefix(root),
                None => root.find('/').and_then(|path| text.strip_prefix(root.get(path..)?)),
            };
            rest.is_some_and(|rest| rest.starts_with('/') && rest.len() > 1)
        };
        (self.0.iter().any(is_under) || link.is_some_and(is_template)) && !text.contains(' ')
    }
}

/// Whether its first braces hold an expression of RFC 6570, unlike `{{name}}` or JSON in a query.
fn is_template(link: &str) -> bool {
    let inside = link.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
    inside.is_some_and(|(names, _)| !names.is_empty() && !names.contains(['{', '"', '=']))
}

/// What follows `http://` or `https://`. An API behind a proxy often names the wrong one.
pub(super) fn without_scheme(text: &str) -> Option<&str> {
    text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"))
}

/// The first segment, where it sets the API apart from the web pages of the same host.
fn api_prefix(path: &str) -> &str {
    let first = path.split('/').nth(1).unwrap_or_default();
    let is_version = first.strip_prefix('v').is_some_and(|number| number.parse::<f32>().is_ok());
    let is_prefix = is_version || first.contains("api") || first == "rest";
    path.get(..=first.len()).filter(|_| is_prefix).unwrap_or_default()
}
