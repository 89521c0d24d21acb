//! Puts a secret into the header, query pair or cookie that its scheme names.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{
    HeaderName, HeaderValue,
    header::{AUTHORIZATION, CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Url, form_urlencoded};

use crate::{
    api::{Location, SecuritySchemeKind},
    base::{mark::MASK, setting::Setting},
    net::set_cookies,
    request::Request,
};

/// These decide which site behind an address gets a request, and where the request ends.
const ROUTING_HEADERS: [HeaderName; 4] = [HOST, CONTENT_LENGTH, TRANSFER_ENCODING, CONNECTION];

pub(crate) const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A credential, ready to be put into a request.
pub(super) enum Placement {
    Header(HeaderName, HeaderValue),
    /// The name, and the encoded `name=value`.
    Query(String, String),
    Cookie(HeaderValue),
}

impl Placement {
    pub fn new(kind: &SecuritySchemeKind, secret: &str) -> Result<Self, String> {
        // A password may begin or end with a space, but a file's last line break is no part of it.
        let line = secret.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
        let secret = line.trim();
        if secret.is_empty() {
            return Err("the credential is empty".into());
        }
        if secret.contains(['\r', '\n']) {
            return Err("the credential has more than one line".into());
        }
        match kind {
            SecuritySchemeKind::ApiKey { location, name } => Self::key(*location, name, secret),
            SecuritySchemeKind::Basic if secret.contains(':') => {
                Self::authorization("Basic", &BASE64_STANDARD.encode(line))
            }
            SecuritySchemeKind::Basic => match strip_scheme("Basic", secret) {
                Some(encoded) => Self::authorization("Basic", encoded),
                None => Err("Basic needs `user:password`; for a key alone, write `key:`".into()),
            },
            SecuritySchemeKind::Http { scheme } => Self::authorization(scheme, secret),
            SecuritySchemeKind::Bearer
            | SecuritySchemeKind::OAuth2 { .. }
            | SecuritySchemeKind::OpenIdConnect { .. } => Self::authorization("Bearer", secret),
            SecuritySchemeKind::MutualTls => Err(needs_certificate()),
        }
    }

    /// Where a secret would go, without one.
    pub fn masked(kind: &SecuritySchemeKind) -> Result<Self, String> {
        match kind {
            SecuritySchemeKind::Basic => Self::authorization("Basic", MASK),
            kind => Self::new(kind, MASK),
        }
    }

    fn key(location: Location, name: &str, secret: &str) -> Result<Self, String> {
        match location {
            Location::Header => {
                let name = HeaderName::try_from(name.trim())
                    .ok()
                    .filter(|name| !ROUTING_HEADERS.contains(name))
                    .ok_or("the document gives this scheme no valid header name")?;
                Ok(Self::Header(name, sensitive(secret.to_owned())?))
            }
            Location::Cookie if secret.contains(';') => {
                Err("a cookie's value cannot hold `;`".into())
            }
            Location::Cookie => Ok(Self::Cookie(sensitive(format!("{name}={secret}"))?)),
            Location::Query | Location::QueryString => {
                let [key, value] = [name, secret].map(|text| utf8_percent_encode(text, RESERVED));
                Ok(Self::Query(name.to_owned(), format!("{key}={value}")))
            }
            Location::Path => Err(format!("a key cannot travel in the path; use {}", Setting::Pin)),
        }
    }

    fn authorization(scheme: &str, secret: &str) -> Result<Self, String> {
        let token = strip_scheme(scheme, secret).unwrap_or(secret);
        Ok(Self::Header(AUTHORIZATION, sensitive(format!("{scheme} {token}"))?))
    }

    /// Puts the credential in, in place of anything that has its name.
    pub fn apply(&self, request: &mut Request) {
        match self {
            Self::Header(name, value) => drop(request.headers.insert(name, value.clone())),
            Self::Query(name, pair) => set_query_pair(&mut request.url, name, pair),
            Self::Cookie(cookie) => set_cookies(&mut request.headers, cookie),
        }
    }
}

pub(super) fn needs_certificate() -> String {
    format!("this scheme takes a client certificate; give it with {}", Setting::ClientCert)
}

/// What follows `scheme` in a header value such as `Bearer abc`, if the value starts with it.
pub(crate) fn strip_scheme<'a>(scheme: &str, value: &'a str) -> Option<&'a str> {
    let (first, rest) = value.split_once(' ')?;
    first.eq_ignore_ascii_case(scheme).then(|| rest.trim())
}

fn sensitive(text: String) -> Result<HeaderValue, String> {
    let mut value =
        HeaderValue::try_from(text).map_err(|_| "the credential holds a control character")?;
    value.set_sensitive(true);
    Ok(value)
}

/// The other pairs keep their bytes: decoding and encoding them again would undo their style.
fn set_query_pair(url: &mut Url, name: &str, pair: &str) {
    let is_other = |pair: &&str| {
        form_urlencoded::parse(pair.as_bytes()).next().is_some_and(|(key, _)| key != name)
    };
    let others = url.query().unwrap_or_default().split('&').filter(is_other);
    let query = others.chain([pair]).collect::<Vec<_>>().join("&");
    url.set_query(Some(&query));
}
