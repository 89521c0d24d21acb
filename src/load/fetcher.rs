//! Fetches the files of one load: decides which origins it may reach, and consults the cache.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use http::StatusCode;
use url::{Origin, Url};

use super::{
    Loader,
    cache::{Cache, Part},
    search::{self, Search},
};
use crate::{
    OpenApiError, Result,
    base::setting::Setting,
    net::{Deadline, Fetch, FetchOptions, Fetched, Network, without_credentials},
    spec::{self, MAX_DOCUMENT_BYTES, Source},
};

pub(crate) struct Fetcher<'a> {
    loader: &'a Loader,
    network: Network,
    deadline: Deadline,
    /// The origin of the document's URL, as given and after redirects.
    given: Option<Origin>,
    reached: Option<Origin>,
    cache: Option<Cache>,
    /// Set once the document is a copy. Its references must then be the copies that go with it.
    is_offline: bool,
    /// Set once a reference has met a transient failure. Such a load is not stored.
    met_transient_failure: AtomicBool,
}

impl<'a> Fetcher<'a> {
    /// `name` is the document's URL or absolute path.
    pub fn new(loader: &'a Loader, name: &str, url: Option<&Url>) -> Result<Self> {
        let allow = |network: Network, host: &String| network.with_allowed_host(host);
        let mut fetcher = Self {
            loader,
            network: loader.allowed_hosts.iter().try_fold(loader.network.clone(), allow)?,
            deadline: Deadline::after(loader.timeout),
            given: url.map(Url::origin),
            reached: None,
            cache: None,
            is_offline: false,
            met_transient_failure: AtomicBool::new(false),
        };
        let open = |folder| Cache::open(folder, name, &fetcher.fetch(true).own_headers());
        fetcher.cache = loader.cache.as_deref().map(open);
        Ok(fetcher)
    }

    /// The document that is at `url`, or that what is there leads to.
    pub async fn document(&mut self, url: &Url) -> Result<Source<'static>> {
        // With a cached copy, a quick start matters more than a retry.
        let never_retries = self.cache.as_ref().is_some_and(|cache| cache.document().is_some());
        let first =
            self.get(url, FetchOptions { never_retries, ..FetchOptions::default() }).await?;
        let (asked, fetched) = if search::is_needed(url, &first) {
            self.search(url, first).await?
        } else {
            (url.clone(), first)
        };
        self.require_success(&asked, &fetched)?;
        if let Some(reason) = search::redirect_to_page(&asked, &fetched) {
            return Err(OpenApiError::ParseError(reason));
        }
        self.reached = Some(fetched.url.origin());
        if let Some(cache) = &self.cache {
            cache.add(Part::new(url, &asked, &fetched).into_document());
        }
        Ok(Source::Fetched { asked, found: fetched.url, bytes: fetched.body })
    }

    /// The URL and the response of the document that `first`, the response for `url`, leads to.
    async fn search(&self, url: &Url, first: Fetched) -> Result<(Url, Fetched)> {
        let mut search = Search::new(url, &first);
        while let Some((candidate, is_clue)) = search.next_url() {
            let options =
                FetchOptions { never_retries: !is_clue, stays_on_origin: true, conditions: None };
            match self.get(&candidate, options).await {
                Ok(fetched) if spec::is_meant_as_document(&fetched.body) => {
                    tracing::info!("found the document at {}", without_credentials(&candidate));
                    return Ok((candidate, fetched));
                }
                Ok(fetched) if is_clue => {
                    let failure = self.require_success(&candidate, &fetched).err();
                    search.remarks.extend(failure.map(|error| error.to_string()));
                    // A guess could find another document, which would replace the cached copy.
                    if fetched.status.is_server_error() || fetched.status.as_u16() == 429 {
                        break;
                    }
                    search.read(&fetched);
                }
                Ok(_) => {}
                Err(error) => {
                    search.remarks.push(error.to_string());
                    if matches!(error, OpenApiError::FetchError(_) | OpenApiError::Timeout(_)) {
                        break;
                    }
                }
            }
        }
        let cause = self.require_success(url, &first).err().or_else(|| {
            let (asked, found, bytes) = (url.clone(), url.clone(), first.body.clone());
            spec::load(Source::Fetched { asked, found, bytes }, &spec::Options::default()).err()
        });
        cause.map_or_else(|| Ok((url.clone(), first)), |cause| Err(search.explain(cause)))
    }

    /// The copy of the document, if there is one, after `failure` to load it.
    pub fn fall_back(&mut self, url: &Url, failure: &OpenApiError) -> Option<Source<'static>> {
        let copy = self.cache.as_ref()?.document().filter(|_| can_use_copy(failure))?;
        warn_of_copy(url, copy, failure);
        let found = copy.found_for(url);
        self.reached = Some(found.origin());
        self.is_offline = true;
        Some(Source::Fetched { asked: url.clone(), found, bytes: copy.body.to_vec() })
    }

    /// The final URL and the content of a remote `$ref`.
    pub async fn reference(&self, url: Url) -> Result<(Url, Vec<u8>)> {
        self.require_allowed(&url)?;
        let copy = self.cache.as_ref().and_then(|cache| Some((cache, cache.part(&url)?)));
        let Some((cache, copy)) = copy else { return self.fresh_reference(&url, false).await };
        if !self.is_offline {
            match self.fresh_reference(&url, true).await {
                Err(failure) if can_use_copy(&failure) => warn_of_copy(&url, copy, &failure),
                fresh => return fresh,
            }
        }
        cache.add(copy.clone());
        Ok((copy.found_for(&url), copy.body.to_vec()))
    }

    async fn fresh_reference(&self, url: &Url, has_copy: bool) -> Result<(Url, Vec<u8>)> {
        let options = FetchOptions { never_retries: has_copy, ..FetchOptions::default() };
        let fetched = self.get(url, options).await;
        if self.cache.is_some() && is_transient(&fetched) {
            self.met_transient_failure.store(true, Relaxed);
        }
        let fetched = fetched?;
        self.require_success(url, &fetched)?;
        // A maintenance page must not take the place of a good copy.
        if has_copy && !spec::is_data(&fetched.body) {
            return Err(OpenApiError::ParseError("it is no longer JSON or YAML".into()));
        }
        if let Some(cache) = &self.cache {
            cache.add(Part::new(url, url, &fetched));
        }
        Ok((fetched.url, fetched.body))
    }

    /// The response for `url`. A copy that the server confirms comes as if it had been sent again.
    async fn get(&self, url: &Url, options: FetchOptions<'_>) -> Result<Fetched> {
        let copy = self.cache.as_ref().and_then(|cache| cache.part(url));
        let conditions =
            copy.map(|copy| (without_credentials(&copy.found_for(url)), copy.conditions()));
        let conditions = conditions.as_ref().map(|(url, headers)| (url, headers));
        let fetch = self.fetch(self.given == Some(url.origin()));
        let fetched = fetch.response(url.clone(), FetchOptions { conditions, ..options }).await?;
        Ok(match copy {
            Some(copy) if fetched.status == StatusCode::NOT_MODIFIED => copy.confirmed(fetched.url),
            _ => fetched,
        })
    }

    fn require_success(&self, url: &Url, fetched: &Fetched) -> Result<()> {
        self.fetch(true).require_success(url, fetched)
    }

    /// Replaces the copy with what this load has fetched, if that differs and `is_good`.
    pub fn save_if(&self, is_good: impl FnOnce() -> bool) {
        let is_whole = !self.is_offline && !self.met_transient_failure.load(Relaxed);
        if let Some(cache) = self.cache.as_ref().filter(|_| is_whole) {
            cache.save_if(is_good);
        }
    }

    fn require_allowed(&self, url: &Url) -> Result<()> {
        let origin = Some(url.origin());
        if self.given == origin || self.reached == origin || self.network.guard.covers(url) {
            return Ok(());
        }
        let (host, setting) = (url.host_str().unwrap_or_default(), Setting::AllowHost);
        let reason = format!("{host} is not the document's origin; allow it with {setting}");
        Err(OpenApiError::SsrfBlocked(reason))
    }

    fn fetch(&self, with_headers: bool) -> Fetch<'_> {
        Fetch {
            network: &self.network,
            headers: if with_headers { &self.loader.headers } else { &[] },
            max_bytes: MAX_DOCUMENT_BYTES,
            deadline: self.deadline,
            progress: self.loader.progress.as_deref(),
        }
    }
}

/// A refusal by the guard or by an overlay is a matter of the settings, which a copy must not hide.
fn can_use_copy(failure: &OpenApiError) -> bool {
    !matches!(failure, OpenApiError::SsrfBlocked(_) | OpenApiError::InvalidParameter(..))
}

/// Whether a later fetch may succeed where this one failed. A maintenance page counts.
fn is_transient(outcome: &Result<Fetched>) -> bool {
    match outcome {
        Ok(fetched) if fetched.status.is_success() => !spec::is_data(&fetched.body),
        Ok(fetched) => matches!(fetched.status.as_u16(), 408 | 425 | 429 | 500..),
        Err(failure) => can_use_copy(failure),
    }
}

fn warn_of_copy(url: &Url, copy: &Part, failure: &OpenApiError) {
    let (url, time) = (without_credentials(url), &copy.fetched_at);
    tracing::warn!("using the cached copy of {url} from {time}: {failure}");
}
