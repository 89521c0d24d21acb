//! Fetches an issuer's signing keys, and keeps them fresh.

use std::{
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{
    DecodingKey, Header,
    jwk::{Jwk, KeyAlgorithm, PublicKeyUse},
};
use serde::Deserialize;
use serde_json::Value;
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, sleep, timeout},
};
use url::Url;

use super::{host_policy::is_loopback, options::web_url};
use crate::{
    auth::metadata::{Metadata, discover},
    base::setting::Setting,
    net::{Deadline, Fetched, Network, authority},
};

/// The minimum time between two fetches for tokens with an unknown key.
pub const REFRESH_COOLDOWN: Duration = Duration::from_secs(5);
/// How long a key that the issuer has withdrawn stays good here.
const REFRESH_INTERVAL: Duration = Duration::from_secs(300);
/// Requests with an unknown key wait this long at most.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Issuer(Arc<Source>);

struct Source {
    url: Url,
    configured_name: String,
    /// As the issuer itself spells it, once that is known.
    own_name: OnceLock<String>,
    keys_url: Option<Url>,
    network: Network,
    keys: watch::Sender<Arc<[Key]>>,
    /// Held during a fetch. It holds the end of the last fetch that a token caused.
    fetching: Mutex<Option<Instant>>,
}

pub struct Key {
    id: Option<String>,
    algorithm: Option<KeyAlgorithm>,
    pub public: DecodingKey,
}

impl Issuer {
    /// Starts to read the keys, now and at intervals. An issuer that is down does not keep a
    /// replica from starting.
    pub fn watch(url: &str, keys_url: Option<&str>, mut network: Network) -> Result<Self, String> {
        let (configured_name, own_name) = (url.to_owned(), OnceLock::new());
        let url = web_url(Setting::JwtIssuer, url)?;
        let keys_url = keys_url.map(|url| web_url(Setting::JwtKeys, url)).transpose()?;
        // The operator named these, so they may be private. What they point to is still guarded.
        for named in std::iter::once(&url).chain(&keys_url) {
            let allowed = network.with_allowed_host(&authority(named));
            network = allowed.map_err(|error| format!("{}: {error}", Setting::JwtIssuer))?;
        }
        let first = keys_url.as_ref().unwrap_or(&url);
        if first.scheme() == "http" && !is_loopback(first) {
            tracing::warn!("{first} has no TLS: whoever can alter its replies can sign in");
        }
        let (keys, fetching) = (watch::Sender::new(Arc::from([])), Mutex::new(None));
        let source =
            Arc::new(Source { url, configured_name, own_name, keys_url, network, keys, fetching });
        tokio::spawn(keep_fresh(Arc::downgrade(&source)));
        Ok(Self(source))
    }

    pub fn url(&self) -> &Url {
        &self.0.url
    }

    /// The name to publish. Clients compare it exactly, final slash and all (RFC 8414 section 3.3).
    pub async fn name(&self) -> &str {
        if self.0.own_name.get().is_none() && self.0.keys_url.is_none() {
            self.fresh_keys(self.keys()).await;
        }
        self.0.own_name.get().unwrap_or(&self.0.configured_name)
    }

    /// Takes the name from a verified token, for an issuer whose metadata is not read.
    pub fn learn_name(&self, name: &str) {
        self.0.own_name.get_or_init(|| name.to_owned());
    }

    /// The keys as last read; none before the first success.
    pub fn keys(&self) -> Arc<[Key]> {
        Arc::clone(&self.0.keys.borrow())
    }

    /// Refetches the keys for a token that none of `tried` signed. Concurrent callers share one
    /// fetch, and a cooldown follows it, so that forged tokens cannot flood the issuer.
    pub async fn fresh_keys(&self, tried: Arc<[Key]>) -> Arc<[Key]> {
        let source = Arc::clone(&self.0);
        // In a task, so that a caller who hangs up does not undo the fetch or the cooldown.
        let refresh = tokio::spawn(async move {
            let mut last = source.fetching.lock().await;
            let fetched_meanwhile = !Arc::ptr_eq(&tried, &source.keys.borrow());
            if !fetched_meanwhile && last.is_none_or(|last| last.elapsed() >= REFRESH_COOLDOWN) {
                source.refresh().await;
                *last = Some(Instant::now());
            }
        });
        if let Err(error) = refresh.await {
            tracing::error!("reading the issuer's keys failed: {error}");
        }
        self.keys()
    }
}

async fn keep_fresh(source: Weak<Source>) {
    while let Some(source) = source.upgrade() {
        let fetching = source.fetching.lock().await;
        source.refresh().await;
        drop(fetching);
        sleep(REFRESH_INTERVAL).await;
    }
}

impl Source {
    /// On failure the old keys stay, so that an outage of the issuer locks nobody out.
    async fn refresh(&self) {
        let read = timeout(REFRESH_TIMEOUT, self.read_keys()).await;
        match read.unwrap_or_else(|_| Err("it did not answer in time".to_owned())) {
            Ok(keys) => drop(self.keys.send_replace(keys)),
            Err(why) => tracing::warn!("cannot read the keys of the issuer {}: {why}", self.url),
        }
    }

    async fn read_keys(&self) -> Result<Arc<[Key]>, String> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Value>,
        }
        let url = match &self.keys_url {
            Some(url) => url.to_string(),
            None => self.discover().await?,
        };
        let body = self.network.fetch(&url).await.map_err(|error| error.to_string())?;
        let set: KeySet =
            serde_json::from_slice(&body).map_err(|error| format!("{url}: {error}"))?;
        // RFC 7517 section 5: a key that is not understood is skipped.
        let understood = |key: Value| {
            let id = key.get("kid").cloned().unwrap_or_default();
            let log = |why: &String| tracing::warn!("the key {id} of {url} is skipped: {why}");
            Key::parse(key).inspect_err(log).ok()
        };
        let keys = set.keys.into_iter().filter(|key| key.get("use").is_none_or(|it| it != "enc"));
        let keys: Arc<[Key]> = keys.filter_map(understood).collect();
        if keys.is_empty() { Err(format!("{url} holds no signing key")) } else { Ok(keys) }
    }

    /// The URL of the key set, from OpenID Connect or RFC 8414 metadata.
    async fn discover(&self) -> Result<String, String> {
        let read = |_: &Url, fetched: &Fetched| {
            let Metadata { issuer, jwks_uri, .. } = Metadata::of(fetched);
            let keys = jwks_uri.ok_or("names no `jwks_uri`")?;
            if self.url.scheme() == "https" && keys.starts_with("http:") {
                return Err("names a key set without TLS".to_owned());
            }
            Ok((issuer.unwrap_or_default(), keys))
        };
        let found =
            discover(&self.network, &self.url, Deadline::after(REFRESH_TIMEOUT), read).await;
        let (name, keys) = found.map_err(|fault| {
            let (issuer, keys) = (Setting::JwtIssuer, Setting::JwtKeys);
            format!("{}; check {issuer}, or give {keys}", fault.describe(&self.url))
        })?;
        self.own_name.get_or_init(|| name);
        Ok(keys)
    }
}

impl Key {
    fn parse(mut key: Value) -> Result<Self, String> {
        for field in ["n", "e", "x", "y"] {
            if let Some(Value::String(text)) = key.get_mut(field) {
                *text = strict_base64(text, matches!(field, "n" | "e"))
                    .ok_or_else(|| format!("its `{field}` is not base64"))?;
            }
        }
        let jwk: Jwk = serde_json::from_value(key).map_err(|error| error.to_string())?;
        let public = DecodingKey::from_jwk(&jwk).map_err(|error| error.to_string())?;
        if !matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature)) {
            return Err("it is not for signatures".to_owned());
        }
        Ok(Self { id: jwk.common.key_id, algorithm: jwk.common.key_algorithm, public })
    }

    /// Whether a token with this header can be checked with this key. The key decides the
    /// algorithm, not the token (RFC 8725 section 3.1).
    pub fn fits(&self, header: &Header) -> bool {
        self.public.family() == header.alg.family()
            && self.algorithm.is_none_or(|algorithm| algorithm == header.alg.into())
            && (header.kid.is_none() || self.id.is_none() || header.kid == self.id)
    }
}

/// A key's field as RFC 7518 has it. Some issuers pad it, use base64's other alphabet, or put a zero
/// byte before an integer (section 6.3.1.1). A coordinate keeps its zeros, since its size is fixed.
fn strict_base64(text: &str, is_integer: bool) -> Option<String> {
    let text = text.trim_end_matches('=').replace('+', "-").replace('/', "_");
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.into_iter();
    let bytes: Vec<_> = bytes.skip_while(|byte| is_integer && *byte == 0).collect();
    Some(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
