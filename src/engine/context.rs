//! What belongs to one call and no other.

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

use aws_lc_rs::digest::{SHA256, digest};
use http::Extensions;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    auth::token_exchange::SubjectToken,
    base::{
        caller_folder::{CallerFolder, Owner},
        folder::Folder,
    },
};

/// The names that the HTTP server gives to all callers whom it cannot tell apart.
const SHARED_NAMES: [&str; 3] = ["anonymous", "token", "unnamed"];

type Progress = Arc<dyn Fn(u32, u32) + Send + Sync>;
type Steps = Arc<dyn Fn(u32, &str) + Send + Sync>;

/// What one caller adds to one call: who they are, their own credentials, a trace, a progress
/// listener. Nothing of it is kept after the call.
#[derive(Clone, Default)]
pub struct CallContext {
    /// By API prefix (empty for a lone API), then by scheme.
    pub(super) credentials: HashMap<String, HashMap<String, SecretString>>,
    caller: Option<String>,
    client: Option<String>,
    run_id: Option<String>,
    traceparent: Option<String>,
    pub(super) progress: Option<Progress>,
    pub(super) steps: Option<Steps>,
    pub(super) has_private_downloads: bool,
    has_temporary_downloads: bool,
    /// The server's permits for the call.
    permits: Option<Arc<Mutex<Vec<Arc<OwnedSemaphorePermit>>>>>,
    extensions: Extensions,
}

impl CallContext {
    /// A context that adds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says who is calling, for interceptors, observers and tools. The API is not told.
    #[must_use]
    pub fn with_caller(mut self, caller: &str) -> Self {
        self.caller = Some(caller.to_owned());
        self
    }

    /// Says which OAuth client the caller came through. The API is not told.
    #[must_use]
    pub fn with_client(mut self, client: &str) -> Self {
        self.client = Some(client.to_owned());
        self
    }

    /// Uses `secret` for a security scheme in this call, in place of the provider's credential.
    #[must_use]
    pub fn with_credential(self, scheme: &str, secret: &str) -> Self {
        self.with_api_credential("", scheme, secret)
    }

    /// Like [`with_credential`](Self::with_credential), for the API with this prefix in a
    /// combined handler. No other API receives it.
    #[must_use]
    pub fn with_api_credential(mut self, prefix: &str, scheme: &str, secret: &str) -> Self {
        let of_api = self.credentials.entry(prefix.to_owned()).or_default();
        of_api.insert(scheme.to_owned(), secret.into());
        self
    }

    /// Passes a W3C `traceparent` header on to the API. A malformed one is not sent.
    #[must_use]
    pub fn with_traceparent(mut self, traceparent: &str) -> Self {
        self.traceparent = Some(traceparent.to_owned());
        self
    }

    /// Calls `listener` after each page of a `_pages` call, with the pages read and asked for.
    #[must_use]
    pub fn with_progress(mut self, listener: impl Fn(u32, u32) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(listener));
        self
    }

    /// Calls `listener` with each step that a tool [reports](crate::ToolCall::report_step), such
    /// as a call of a script: how many are done, and words for the last.
    #[must_use]
    pub fn with_step_listener(
        mut self,
        listener: impl Fn(u32, &str) + Send + Sync + 'static,
    ) -> Self {
        self.steps = Some(Arc::new(listener));
        self
    }

    /// Keeps the files that this call saves from other callers. They go to the own folder of the
    /// [caller](Self::with_caller), or else of their credentials, or else to a new one whose name
    /// nobody can guess.
    #[must_use]
    pub fn with_private_downloads(mut self) -> Self {
        self.has_private_downloads = true;
        self
    }

    /// Without a files folder, uses a private temporary one, which is made when first needed. It
    /// suits a caller on this machine.
    #[must_use]
    pub fn with_temporary_downloads(mut self) -> Self {
        self.has_temporary_downloads = true;
        self
    }

    /// Attaches a value of your own, such as the caller's roles. There is one of each type.
    #[must_use]
    pub fn with_extension<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.extensions.insert(value);
        self
    }

    /// Who is calling, if the server knows.
    pub fn caller(&self) -> Option<&str> {
        self.caller.as_deref()
    }

    /// The OAuth client that the caller came through, if the server knows.
    pub fn client(&self) -> Option<&str> {
        self.client.as_deref()
    }

    /// The id that one run of a [`Tool`](crate::Tool), such as a script, shares with its calls.
    pub fn run_id(&self) -> Option<&str> {
        self.run_id.as_deref()
    }

    /// Gives it a [`run_id`](Self::run_id), unless it is part of a run already.
    pub(super) fn in_run(mut self) -> Self {
        self.run_id.get_or_insert_with(|| format!("{:016x}", fastrand::u64(..)));
        self
    }

    /// Whether the caller brought a credential. The response may then be theirs alone, and a cache
    /// must not give it to another caller, nor another's to them.
    pub fn has_credentials(&self) -> bool {
        !self.credentials.is_empty() || self.extension::<Arc<SubjectToken>>().is_some()
    }

    /// The `traceparent`, as it was given.
    pub fn traceparent(&self) -> Option<&str> {
        self.traceparent.as_deref()
    }

    /// The attached value of this type.
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.extensions.get()
    }

    /// Holds `permits` until the call waits or ends.
    #[cfg(feature = "rmcp")]
    pub(crate) fn holding(self, permits: Vec<Arc<OwnedSemaphorePermit>>) -> Self {
        Self { permits: Some(Arc::new(Mutex::new(permits))), ..self }
    }

    pub(super) fn release_permits(&self) {
        if let Some(permits) = &self.permits {
            permits.lock().unwrap_or_else(PoisonError::into_inner).clear();
        }
    }

    /// This caller's files, given the API's files folder.
    pub(crate) fn destination(&self, configured: Option<Arc<Folder>>) -> Option<CallerFolder> {
        (configured.is_some() || self.has_temporary_downloads).then(|| CallerFolder {
            configured,
            owner: self.owner(),
            quota: self.extension().cloned(),
        })
    }

    /// A name comes before credentials, which change when a token is renewed.
    fn owner(&self) -> Owner {
        if !self.has_private_downloads {
            return Owner::Local;
        }
        // A JWT without `sub` has the name of its client, as do those of the client's other users.
        let name = self
            .caller()
            .filter(|name| !SHARED_NAMES.contains(name) && self.client() != Some(*name));
        let of_apis = self.credentials.values().filter(|_| name.is_none());
        let mut secrets: Vec<_> =
            of_apis.flat_map(HashMap::values).map(ExposeSecret::expose_secret).collect();
        secrets.sort_unstable();
        if name.is_none() && secrets.is_empty() {
            return Owner::Unknown;
        }
        let identity = serde_json::json!(["files", name, secrets]).to_string();
        Owner::known(digest(&SHA256, identity.as_bytes()).as_ref())
    }
}

impl fmt::Debug for CallContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallContext")
            .field("caller", &self.caller)
            .field("traceparent", &self.traceparent)
            .finish_non_exhaustive()
    }
}
