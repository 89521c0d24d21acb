//! Builds the HTTP service from its options, and adds its policy and its observers to a handler.

use std::{fmt, net::SocketAddr, sync::Arc};

use secrecy::ExposeSecret;

use super::{
    HttpOptions, HttpOptionsError,
    caller::CallerPolicy,
    host_policy::HostPolicy,
    limits::Limits,
    metrics::Metrics,
    proxy::Proxy,
    routes::{self, Checks},
    sign_in::{self, SignIn},
    user_credentials::UserCredentials,
};
use crate::{
    FinishedCall, Observer, OpenApiHandler,
    mcp::rmcp::{ReloadableHandler, state::StateKey},
    server::audit::AuditLine,
};

/// The MCP endpoint with its checks, to mount in an axum app. Clones share it.
#[derive(Clone)]
pub struct HttpService {
    pub(super) checks: Arc<Checks>,
    pub(super) handler: ReloadableHandler,
    decides_sign_in: bool,
}

impl HttpService {
    /// Call it within a Tokio runtime. Since it cannot know who can reach the app, the options
    /// must name a way to sign in, or [waive that](HttpOptions::with_anonymous_callers).
    ///
    /// # Errors
    ///
    /// If an option is wrong, or does not fit the others or the handler's documents.
    pub fn new(handler: OpenApiHandler, options: HttpOptions) -> Result<Self, HttpOptionsError> {
        Self::at(None, handler, &options).map_err(HttpOptionsError)
    }

    /// `address` is where it listens, if that is known.
    pub(super) fn at(
        address: Option<SocketAddr>,
        handler: OpenApiHandler,
        options: &HttpOptions,
    ) -> Result<Self, String> {
        let limits = Limits::new(options)?;
        let proxy = Proxy::new(options, &handler)?;
        let user_credentials = Arc::new(UserCredentials::new(options, &handler)?);
        if options.jwt_issuer.is_none() {
            sign_in::refuse_without_jwt(&handler)?;
        }
        sign_in::warn_of_shared_login(&handler);
        let decides_sign_in = options.decides_sign_in() || proxy.is_some();
        if !decides_sign_in {
            sign_in::refuse_exposure(options, address)?;
            sign_in::refuse_shared_credential(&handler)?;
        }
        let hosts = HostPolicy::new(options, address)?;
        let sign_in = SignIn::new(options, &hosts, proxy)?;
        let metrics = Arc::new(Metrics::new());
        let checks = Arc::new(Checks { hosts, sign_in, limits, user_credentials, metrics });
        let key = options.state_key.as_ref().map(|key| StateKey::shared(key.expose_secret()));
        let key = key.transpose()?.unwrap_or_default();
        let handler = ReloadableHandler::with_state_key(with_checks(handler, &checks), key);
        Ok(Self { handler, checks, decides_sign_in })
    }

    /// The routes `/mcp` and, for JWT sign-in, `/.well-known/oauth-protected-resource`. The OAuth
    /// proxy adds that, `/.well-known/oauth-authorization-server` and `/oauth/*`, for the app's root.
    ///
    /// - Serve the app with `into_make_service_with_connect_info::<SocketAddr>()`. Without that,
    ///   the audit log has no `address`, and callers without a name share one rate.
    /// - A middleware of yours may put a [`CallContext`](crate::CallContext) among a request's
    ///   extensions, with the caller's name or credentials. The call is made in it.
    /// - Limits on connections and on a request's head are the app's to set.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> axum::Router<S> {
        routes::mountable(&self.checks, &self.handler)
    }

    /// The metrics so far, in the OpenMetrics text format that Prometheus reads.
    pub fn metrics(&self) -> String {
        self.checks.metrics.page()
    }

    /// Answers later requests with `handler`, as [`ReloadableHandler::replace`] does. Metrics and
    /// callers' rates go on counting.
    ///
    /// # Errors
    ///
    /// If it has lost a scheme that users bring their own credential for. Their calls would go out
    /// with the shared credentials instead. Or if it has a shared credential, and the options
    /// neither name a way to sign in nor waive that. Or if its OAuth proxy is for another client
    /// or API. The old handler stays.
    pub async fn replace(&self, handler: OpenApiHandler) -> Result<(), HttpOptionsError> {
        self.checks.user_credentials.check_schemes(&handler).map_err(HttpOptionsError)?;
        if self.checks.sign_in.jwt().is_none() {
            sign_in::refuse_without_jwt(&handler).map_err(HttpOptionsError)?;
        }
        if !self.decides_sign_in {
            sign_in::refuse_shared_credential(&handler).map_err(HttpOptionsError)?;
        }
        let proxy = self.checks.sign_in.proxy().map(Arc::as_ref);
        Proxy::reload(proxy, &handler).map_err(HttpOptionsError)?;
        self.handler.replace(with_checks(handler, &self.checks)).await;
        Ok(())
    }
}

fn with_checks(handler: OpenApiHandler, checks: &Checks) -> OpenApiHandler {
    if let Some(jwt) = checks.sign_in.jwt().filter(|_| sign_in::exchanges_tokens(&handler)) {
        jwt.keep_tokens();
    }
    let write_role = checks.sign_in.jwt().and_then(|jwt| jwt.role_for_writes());
    let handler = write_role.into_iter().fold(handler, OpenApiHandler::with_write_role);
    // Counting comes first, so that whoever has seen an audit line finds it counted.
    let handler = handler.with_observer(Arc::clone(&checks.metrics)).with_observer(AuditLog);
    let handler =
        checks.limits.rate.iter().cloned().fold(handler, OpenApiHandler::with_interceptor);
    let policy = CallerPolicy::new(&checks.sign_in, &checks.user_credentials);
    policy.into_iter().fold(handler, OpenApiHandler::with_interceptor)
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpService").field("handler", &self.handler).finish_non_exhaustive()
    }
}

/// Logs the audit line of each finished call through `tracing`.
struct AuditLog;

impl Observer for AuditLog {
    fn finished(&self, call: &FinishedCall<'_>) {
        let line = AuditLine::of(call);
        tracing::info!(
            target: "audit",
            caller = line.caller,
            client = line.client,
            address = line.address.map(tracing::field::display),
            via = line.via,
            operation = line.operation,
            effect = line.effect,
            method = line.method,
            path = line.path,
            outcome = line.outcome,
            reason = line.reason,
            status = line.status,
            duration_ms = line.duration_ms,
            trace_id = line.trace_id,
            run_id = line.run_id,
            "call"
        );
    }
}
