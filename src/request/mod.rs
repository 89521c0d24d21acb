//! Arguments in, an HTTP request out.

use bytes::Bytes;
use http::{HeaderMap, Method};
use url::Url;

/// An HTTP request, built but not sent.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// The method.
    pub method: Method,
    /// The whole URL.
    pub url: Url,
    /// The headers.
    pub headers: HeaderMap,
    /// The body, if there is one.
    pub body: Option<Bytes>,
}
