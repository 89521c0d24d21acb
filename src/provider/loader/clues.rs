//! Reads from a page, a script or an API's index where its document may be. Nothing is run.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::{reply, spec::MAX_ADDRESS_BYTES, upstream::Fetched};

/// Pages that embed their viewer are longer, but little is lost by not reading those to the end.
const MAX_PAGE_BYTES: usize = 2 << 20;

/// How a page names its document, the surest first. The last group of each is the address.
const PATTERNS: [&str; 7] = [
    // RFC 8631, as an HTML element.
    r#"<(?:link|a)\s[^<>]*?service-desc[^<>]*?\shref\s*=\s*["']?([^"'\s<>]+)"#,
    r#"<(?:link|a)\s[^<>]*?href\s*=\s*["']?([^"'\s<>]+)[^<>]*?\srel\s*=[^<>=]*service-desc"#,
    // The attributes and options of Redoc, RapiDoc, Scalar, Stoplight Elements and Swagger UI.
    r#"(?:spec-?url|data-url|data-source|apiDescriptionUrl|configUrl)["']?\s*[=:]\s*["'`]([^"'`\s]+)"#,
    r#"(?:(?:Redoc\.init|fetch)\(|\b(?:url|openapi|swagger)(?:_url)?["']?\s*[=:])\s*["'`]([^"'`\s]+)"#,
    // Swagger UI's own distribution keeps its options in a script.
    r#"["']([^"'\s<>]*swagger-initializer\.js)"#,
    r#"["'`]([^"'`\s<>]*(?:openapi|swagger|api-?docs)[^"'`\s<>]*\.(?:json|ya?ml)(?:\?[^"'`\s<>]*)?)["'`]"#,
    // A home page's link to its docs page.
    r#"<a\s[^<>]*?href\s*=\s*["']([^"'\s<>]*/(?:swagger|swagger-ui|api-?docs|redoc)(?:/|\.html)?)["']"#,
];

/// Signs of a page that shows a document. On any other, an option named `url` may be anything.
const VIEWERS: [&str; 8] = [
    "service-desc",
    "swaggerui",
    "swagger-ui",
    "redoc",
    "rapi-doc",
    "scalar",
    "api-reference",
    "elements-api",
];

const TELLING_WORDS: [&str; 6] = ["openapi", "swagger", "api-docs", "apidocs", ".json", ".yaml"];

static REFERENCES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile =
        |pattern| Regex::new(&format!("(?i){pattern}")).expect("the constant is a pattern");
    PATTERNS.into_iter().map(compile).collect()
});

/// The most addresses that one pattern gives.
const MAX_MATCHES: usize = 16;

/// The addresses that `fetched` names, the surest first. As in a browser, they start from the `page`
/// that it is, or that loaded it.
pub(super) fn of(fetched: &Fetched, page: &Url) -> Vec<Url> {
    let text = String::from_utf8_lossy(fetched.body.get(..MAX_PAGE_BYTES).unwrap_or(&fetched.body));
    // Options are often JSON, inside an attribute or a string.
    let text = text
        .replace("&quot;", "\"")
        .replace("&amp;", "&")
        .replace("\\\"", "\"")
        .replace("\\/", "/");
    let is_viewer = mentions(&text, &VIEWERS);
    let written = REFERENCES.iter().flat_map(|pattern| {
        let addresses =
            pattern.captures_iter(&text).filter_map(|found| Some(found.get(1)?.as_str()));
        addresses.filter(|address| is_viewer || mentions(address, &TELLING_WORDS)).take(MAX_MATCHES)
    });
    let link =
        reply::link(&fetched.headers, "service-desc").and_then(|it| fetched.url.join(&it).ok());
    let written =
        written.filter(|it| it.len() <= MAX_ADDRESS_BYTES).filter_map(|it| page.join(it).ok());
    let urls = link.into_iter().chain(written);
    urls.filter(|url| matches!(url.scheme(), "http" | "https")).collect()
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    words.iter().any(|word| text.contains(word))
}

pub(super) fn names_a_data_file(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    matches!(extension.as_deref(), Some("json" | "yaml" | "yml"))
}
