//! Sends one call to the API, with its credentials, retries and redirects.

mod limits;
mod sender;
mod stream;
mod token_watch;

use std::sync::{
    Arc,
    atomic::{AtomicIsize, Ordering::Relaxed},
};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{CONTENT_LENGTH, USER_AGENT},
};
use url::Url;

use self::limits::Limits;
pub(crate) use self::{
    stream::{Reading, WAIT},
    token_watch::TokenWatch,
};
use crate::{
    api::{SecurityRequirement, is_read},
    auth::{Access, CredentialSet, OwnCredentials, token_exchange::SubjectToken},
    base::{
        blocking::Workers,
        error::{OpenApiError, Result},
    },
    catalog::Effect,
    net::{Deadline, Network, Reservation, Trust, transport},
    reply::{Note, Unmasked},
    request::Request,
};

/// The kind of operation that a request would reach, in words, if the call may not be led there.
type OffLimits<'a> = &'a (dyn Fn(&Method, &Url) -> Option<&'static str> + Sync);

pub(crate) struct Call<'a> {
    /// Decides what may be repeated. HTTP's own rules, such as those of redirects, go by the method.
    pub effect: Effect,
    pub security: &'a [SecurityRequirement],
    /// The caller's own, by scheme, which replace the API's for this call.
    pub own_credentials: OwnCredentials<'a>,
    pub subject_token: Option<&'a Arc<SubjectToken>>,
    pub traceparent: Option<&'a str>,
    pub off_limits: OffLimits<'a>,
    pub reading: Reading,
    pub keeps_unmasked: bool,
    pub write_tracker: Option<&'a WriteTracker>,
    pub token_watch: Option<&'a TokenWatch>,
    pub deadline: Deadline,
    pub reservation: &'a Reservation,
    pub workers: &'a Workers,
}

/// A response of any status, decompressed, with secrets hidden in its headers, URL and body.
#[derive(Debug, Clone)]
pub(crate) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Where it came from, after redirects.
    pub url: Url,
    pub is_redirected: bool,
    pub body: Bytes,
    /// What the caller should know beside the body, such as which credential a 401 wants.
    pub notes: Vec<Note>,
    pub unmasked: Option<Box<Unmasked>>,
}

/// Among a context's extensions: its responses are also kept as they were before masking.
#[derive(Clone)]
pub(crate) struct KeepsUnmasked;

/// The way to one API. It does no work until its first call.
#[derive(Clone)]
pub(crate) struct Upstream {
    network: Network,
    pub(crate) credentials: Arc<CredentialSet>,
    limits: Arc<Limits>,
    /// Whether calls carry a credential that the settings give, and not their caller.
    #[cfg(feature = "http")]
    pub has_shared_credential: bool,
}

impl Upstream {
    pub fn new(network: Network, access: Access) -> Self {
        // The connections that loaded the document may belong to another runtime.
        let network = network.with_new_clients();
        Self {
            #[cfg(feature = "http")]
            has_shared_credential: access.has_credential() || network.identity.is_some(),
            credentials: Arc::new(CredentialSet::new(access, &network)),
            limits: Arc::new(Limits::new(&network)),
            network,
        }
    }

    /// Counts requests together with `previous`, unless the limits have changed.
    pub fn share_limits(&mut self, previous: &Self) {
        let limits = |network: &Network| (network.max_in_flight, network.spacing);
        if limits(&self.network) == limits(&previous.network) {
            self.limits = previous.limits.clone();
        }
    }

    /// The request as it would be sent, with its secrets masked. No token is fetched.
    pub fn preview(&self, mut request: Request, security: &[SecurityRequirement]) -> Request {
        if self.credentials.trust(&request.url) == Trust::Own {
            self.credentials.apply_masked(&mut request, &self.credentials.choose(security, None));
        }
        request.headers.entry(USER_AGENT).or_insert(transport::USER_AGENT);
        set_empty_body_length(&mut request);
        let secrets = self.credentials.secrets(&[], None, []);
        secrets.hide_url(&mut request.url);
        secrets.hide_headers(&mut request.headers);
        request.headers.values_mut().for_each(|masked| masked.set_sensitive(false));
        request.body = request.body.map(|body| secrets.hide(&body).map_or(body, Bytes::from));
        request
    }

    /// Refuses what can be refused without DNS: a scheme, an address, a `localhost` name.
    pub fn check_url_without_dns(&self, url: &Url) -> Result<()> {
        self.network.guard.check_url(url).map_err(|refusal| OpenApiError::SsrfBlocked(refusal.0))
    }
}

/// Many servers answer 411 to a write without a length (RFC 9110, section 8.6).
fn set_empty_body_length(request: &mut Request) {
    if !is_read(&request.method) && request.body.as_ref().is_none_or(Bytes::is_empty) {
        request.headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
    }
}

/// Learns whether a call has sent a write. Attach a clone to the call's context with
/// [`with_extension`](crate::CallContext::with_extension), and ask it at any time.
#[derive(Debug, Clone, Default)]
#[doc(hidden)]
pub struct WriteTracker {
    /// A count, since an interceptor may send a call several times.
    sent: Arc<AtomicIsize>,
}

impl WriteTracker {
    /// Whether the API may have received a write. False for a read, and for a write that was
    /// refused here, still waits for its turn, or found no connection.
    pub fn may_have_written(&self) -> bool {
        self.sent.load(Relaxed) > 0
    }

    pub(crate) fn record(&self, was_sent: bool, is_sent: bool) {
        self.sent.fetch_add(isize::from(is_sent) - isize::from(was_sent), Relaxed);
    }
}
