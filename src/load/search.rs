//! Decides where to look for the document when the given URL is an API's root or its docs page.

use std::collections::VecDeque;

use url::Url;

use super::clues;
use crate::{
    OpenApiError,
    base::setting::Setting,
    net::{Fetched, without_credentials},
    spec,
};

/// Where frameworks put the document, below the API's root.
const USUAL_PATHS: [&str; 8] = [
    "openapi.json",
    "openapi.yaml",
    "swagger.json",
    "v3/api-docs",
    "swagger/v1/swagger.json",
    "openapi/v1.json",
    "swagger.v1.json",
    "api/openapi.json",
];

/// The most addresses that are tried because a page named them.
const MAX_CLUES: usize = 8;

/// Whether `first`, the response for `url`, is something that may lead to a document. A URL that
/// names a file is meant as it is, and a failing server is not searched.
pub(super) fn is_needed(url: &Url, first: &Fetched) -> bool {
    !clues::names_a_data_file(url.path())
        && match first.status.as_u16() {
            200..300 => !spec::is_meant_as_document(&first.body),
            status => matches!(status, 400..=406),
        }
}

/// What to say if `url` has redirected to a web page at another path.
pub(super) fn redirect_to_page(url: &Url, fetched: &Fetched) -> Option<String> {
    let path = |url: &Url| url.path().trim_end_matches('/').to_owned();
    let is_page = fetched.body.trim_ascii_start().starts_with(b"<");
    (is_page && path(url) != path(&fetched.url)).then(|| {
        format!(
            "{} redirects to the HTML page {}; if that is a sign-in page, send a token with {}",
            without_credentials(url),
            without_credentials(&fetched.url),
            Setting::SpecHeader
        )
    })
}

fn is_same_server(given: &Url, reached: &Url) -> bool {
    let has_usual_ports = given.port().is_none() && reached.port().is_none();
    given.origin() == reached.origin() || (has_usual_ports && given.host() == reached.host())
}

fn folder_of(page: &Url) -> &str {
    let path = page.path().trim_end_matches('/');
    let is_file = |name: &&str| name.ends_with(".html") || name.ends_with(".htm");
    let folder = Some(path).filter(is_file).and_then(|path| path.rsplit_once('/'));
    folder.map_or(path, |(folder, _)| folder)
}

/// The addresses that are left to try, and what to say if none has the document.
pub(super) struct Search {
    start: Url,
    /// The last web page that was read.
    page: Url,
    clues: VecDeque<Url>,
    clues_left: usize,
    guesses: VecDeque<Url>,
    tried: Vec<Url>,
    pub remarks: Vec<String>,
}

impl Search {
    /// `first` is the response for `given`.
    pub fn new(given: &Url, first: &Fetched) -> Self {
        // A redirect to a sign-in page says nothing of the API, but one to https is the same server.
        let page = if is_same_server(given, &first.url) { &first.url } else { given };
        let folder = folder_of(page);
        let guess = |path: String| {
            let mut url = page.clone();
            url.set_path(&path);
            url.set_query(None);
            url.set_fragment(None);
            url
        };
        let under = |root: &str| USUAL_PATHS.map(|usual| format!("{root}/{usual}"));
        // NestJS serves the document of `/docs` at `/docs-json`.
        let beside = (!folder.is_empty()).then(|| format!("{folder}-json"));
        let paths = under(folder).into_iter().chain(beside).chain(under(folder_of(given)));
        let mut search = Self {
            start: page.clone(),
            page: page.clone(),
            clues: VecDeque::new(),
            clues_left: MAX_CLUES,
            guesses: paths.chain(under("")).map(guess).collect(),
            tried: Vec::new(),
            remarks: Vec::from_iter(redirect_to_page(given, first)),
        };
        search.read(first);
        search
    }

    /// Takes the addresses that a response names.
    pub fn read(&mut self, fetched: &Fetched) {
        if fetched.body.trim_ascii_start().starts_with(b"<") {
            self.page = fetched.url.clone();
        }
        let mut elsewhere = None;
        for clue in clues::of(fetched, &self.page) {
            if clue.origin() != self.start.origin() {
                elsewhere.get_or_insert(clue);
            } else if self.clues_left > 0 && !self.clues.contains(&clue) {
                self.clues_left -= 1;
                self.clues.push_back(clue);
            }
        }
        if let Some(url) = elsewhere.as_ref().map(without_credentials) {
            let remark =
                format!("it names {url}, on another origin; if that is the document, give it");
            self.remarks.push(remark);
        }
    }

    /// The next address, and whether a page named it.
    pub fn next_url(&mut self) -> Option<(Url, bool)> {
        loop {
            let is_clue = !self.clues.is_empty();
            let url = self.clues.pop_front().or_else(|| self.guesses.pop_front())?;
            if url != self.start && !self.tried.contains(&url) {
                self.tried.push(url.clone());
                return Some((url, is_clue));
            }
        }
    }

    /// Adds to what was wrong with the given URL, and keeps its kind.
    pub fn explain(self, cause: OpenApiError) -> OpenApiError {
        let tried: Vec<_> = self.tried.iter().map(Url::path).collect();
        let mut lines = vec![format!("no document is at {} either", tried.join(", "))];
        lines.extend(self.remarks);
        let added: String =
            lines.iter().map(|line| format!("\n{}", spec::printable(line))).collect();
        match cause {
            OpenApiError::ParseError(message) => OpenApiError::ParseError(message + &added),
            other => OpenApiError::ApiError(other.to_string() + &added),
        }
    }
}
