//! Reads from a page, a script or an API's index where its document may be. Nothing is run.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::{net::Fetched, reply, spec::MAX_ADDRESS_BYTES};

/// Pages that embed their viewer are longer, but little is lost by not reading those to the end.
const MAX_PAGE_BYTES: usize = 2 << 20;

/// How a page names its document, the most reliable first. The last group of each is the address.
const PATTERNS: [&str; 9] = [
    // RFC 8631, as an HTML element.
    r#"<(?:link|a)\s[^<>]*?service-desc[^<>]*?\shref\s*=\s*["']?([^"'\s<>]+)"#,
    r#"<(?:link|a)\s[^<>]*?href\s*=\s*["']?([^"'\s<>]+)[^<>]*?\srel\s*=[^<>=]*service-desc"#,
    // The attributes and options of Redoc, RapiDoc, Scalar, Stoplight Elements and Swagger UI.
    r#"(?:spec-?url|data-url|data-source|apiDescriptionUrl|configUrl)["']?\s*[=:]\s*["'`]([^"'`\s]+)"#,
    r#"(?:(?:Redoc\.init|fetch)\(|\b(?:url|openapi|swagger)(?:_url)?["']?\s*[=:])\s*["'`]([^"'`\s]+)"#,
    // A minifier leaves the quotes out.
    r#"\sspec-url=([^"'`\s<>]+)"#,
    // Swagger UI's own distribution keeps its options in a script.
    r#"["']([^"'\s<>]*swagger-initializer\.js)"#,
    // So does Swashbuckle, under another name.
    r#"<script\s+src=["']((?:\./)?index\.js)["']"#,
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

const SPEC_WORDS: [&str; 6] = ["openapi", "swagger", "api-docs", "apidocs", ".json", ".yaml"];

static REFERENCES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile =
        |pattern| Regex::new(&format!("(?i){pattern}")).expect("the constant is a pattern");
    PATTERNS.into_iter().map(compile).collect()
});

/// Options are often JSON, inside an attribute or a string. Django also escapes `-`, `=` and `&`.
const ESCAPES: [(&str, &str); 8] = [
    ("&quot;", "\""),
    ("&#x2F;", "/"),
    ("&amp;", "&"),
    ("\\\"", "\""),
    ("\\/", "/"),
    ("\\u002D", "-"),
    ("\\u003D", "="),
    ("\\u0026", "&"),
];

/// The most addresses that one pattern gives.
const MAX_MATCHES: usize = 16;

/// The addresses that `fetched` names, the most reliable first. As in a browser, they start from the `page`
/// that it is, or that loaded it.
pub(super) fn of(fetched: &Fetched, page: &Url) -> Vec<Url> {
    let text = plain_text(&fetched.body, page);
    let is_viewer = mentions(&text, &VIEWERS);
    let written = REFERENCES.iter().flat_map(|pattern| {
        let addresses =
            pattern.captures_iter(&text).filter_map(|found| Some(found.get(1)?.as_str()));
        addresses.filter(|address| is_viewer || mentions(address, &SPEC_WORDS)).take(MAX_MATCHES)
    });
    let link =
        reply::link(&fetched.headers, "service-desc").and_then(|it| fetched.url.join(&it).ok());
    let written =
        written.filter(|it| it.len() <= MAX_ADDRESS_BYTES).filter_map(|it| page.join(it).ok());
    // Swagger UI takes these options from its own URL too, and they win over the page's.
    let options = fetched.url.query_pairs().filter(|_| is_viewer);
    let options = options.filter(|(name, _)| name == "url" || name == "configUrl");
    let options = options.filter_map(|(_, address)| page.join(&address).ok());
    let urls = link.into_iter().chain(options).chain(written);
    urls.filter(|url| matches!(url.scheme(), "http" | "https")).collect()
}

/// The start of `body`, with its escapes undone and its addresses written out.
fn plain_text(body: &[u8], page: &Url) -> String {
    let text = String::from_utf8_lossy(body.get(..MAX_PAGE_BYTES).unwrap_or(body));
    let text =
        ESCAPES.into_iter().fold(text.into_owned(), |text, (from, to)| text.replace(from, to));
    // Fastify's `resolveUrl` takes the page's path for a folder. A redirect can make that path
    // long, so only so many copies of it are made.
    let folder = page.path().trim_end_matches("static/index.html").trim_end_matches('/');
    text.replacen("resolveUrl('./", &format!("'{folder}/"), MAX_MATCHES)
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    words.iter().any(|word| text.contains(word))
}

pub(super) fn names_a_data_file(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    matches!(extension.as_deref(), Some("json" | "yaml" | "yml"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_path_does_not_multiply_the_size_of_a_page() {
        let page = Url::parse(&format!("https://api.test/{}", "a".repeat(1000))).unwrap();
        let body = "resolveUrl('./".repeat(10_000);
        assert!(plain_text(body.as_bytes(), &page).len() < 2 * body.len());
    }
}
