//! Checks the URL of a redirect or a next page against an operation's pinned parameters.
//!
//! Case is ignored, since a server may answer with its own spelling of a name.

use percent_encoding::percent_decode_str;
use url::Url;

use super::style::{self, Escape};
use crate::{
    api::{Location, Template},
    catalog::{ExtractedOperation, Supply},
};

/// Whether `url` gives a pinned parameter another value. What it keeps of `first`, the call's own
/// URL, has been checked already.
pub(crate) fn changes_pin(
    operation: &ExtractedOperation,
    base: &Url,
    first: &Url,
    url: &Url,
) -> bool {
    if (url.host(), url.port()) != (base.host(), base.port()) {
        return false;
    }
    let signature = operation.signature();
    let pins = || {
        signature.arguments.iter().filter_map(|argument| match &argument.supply {
            Supply::Pinned(value) => Some((argument, value)),
            _ => None,
        })
    };
    let (path, prefix) = (routed(url), routed(base));
    let fits = |template: &Template| {
        let template = template.map_text(folded);
        let spans = |name: &str| {
            signature.arguments.iter().any(|it| it.allows_slashes && it.parameter.name == name)
        };
        let fits = |path: &str| template.captures(path, spans).is_some();
        path.strip_prefix(&prefix).is_some_and(|rest| fits(rest) || fits(&format!("{rest}/")))
    };
    let pinned_segment = |name: &str| {
        let mut in_path = pins().filter(|(it, _)| it.parameter.location == Location::Path);
        let (argument, value) = in_path.find(|(it, _)| it.parameter.name == name)?;
        let escape = if argument.allows_slashes { Escape::WithSlashes } else { Escape::Strict };
        Some(style::inline(name, value, argument.parameter.serialization, escape))
    };
    let template = &operation.detail().key.path;
    let is_its_path = fits(template);
    if is_its_path && url.path() != first.path() && !fits(&template.fill(pinned_segment)) {
        return true;
    }
    // Many servers merge the query with the path's values.
    let mut in_query =
        pins().filter(|(it, _)| is_its_path || it.parameter.location == Location::Query);
    in_query.any(|(argument, value)| {
        url.query_pairs().any(|pair| {
            pair.0.eq_ignore_ascii_case(&argument.parameter.name)
                && !pair.1.eq_ignore_ascii_case(&style::text(value))
                && first.query_pairs().all(|sent| sent != pair)
        })
    })
}

/// The path without empty segments and `;parameters`, which routers ignore.
fn routed(url: &Url) -> String {
    let segments = url.path().split('/').filter_map(|segment| segment.split(';').next());
    folded(&segments.filter(|it| !it.is_empty()).flat_map(|it| ["/", it]).collect::<String>())
}

/// Decoded and in lower case, with the same segments.
fn folded(path: &str) -> String {
    let decoded = |segment| percent_decode_str(segment).decode_utf8_lossy().replace('/', "%2f");
    path.split('/').map(decoded).collect::<Vec<_>>().join("/").to_lowercase()
}
