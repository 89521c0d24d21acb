//! Settings in, a Streamable HTTP service out.
//!
//! A request passes `connections`, then in `routes` the checks of `site`, `sign_in` and `limits`,
//! and reaches the SDK with a `visit` that judges and records its call. No session is kept.

mod connections;
mod issuer;
mod jwt;
mod limits;
mod metrics;
mod refusal;
mod routes;
mod settings;
mod sign_in;
mod signals;
mod site;
mod user_credentials;
mod visit;

use std::{io, time::Duration};

use turbomcp_openapi::{Network, OpenApiProvider};

pub use self::settings::HttpSettings;
pub(super) use self::visit::Visit;
use self::{
    connections::Listener, limits::Limits, metrics::Metrics, sign_in::SignIn, site::Site,
    user_credentials::UserCredentials,
};
use super::Served;

/// A bound HTTP service that is ready to run.
pub struct HttpServer {
    listener: Listener,
    url: String,
    router: axum::Router,
    read_timeout: Duration,
    call_timeout: Duration,
}

/// What all requests share.
struct Service {
    site: Site,
    sign_in: SignIn,
    limits: Limits,
    user_credentials: UserCredentials,
    metrics: Metrics,
}

impl HttpSettings {
    /// Checks what depends on the documents, before a reload. Under a scheme that the new one
    /// has lost, users' own credentials would be dropped and the shared ones sent instead.
    pub fn fit(&self, apis: &[(&str, &OpenApiProvider)]) -> Result<(), String> {
        UserCredentials::new(&self.user_credential, apis).map(drop)
    }
}

impl HttpServer {
    /// Checks the settings and takes the port. `apis` are the served APIs with their prefixes;
    /// `network` reads the issuer's keys. An error names the flag to mend.
    pub async fn bind(
        settings: &HttpSettings,
        served: Served,
        apis: &[(&str, &OpenApiProvider)],
        network: Network,
    ) -> Result<Self, String> {
        let wanted = settings.http.as_deref().ok_or("--http: no address was given")?;
        let wanted = connections::resolve(wanted).await?;
        let limits = Limits::new(settings)?;
        let user_credentials = UserCredentials::new(&settings.user_credential, apis)?;
        sign_in::require_when_exposed(settings, wanted)?;

        let cannot_listen = |error| format!("--http: cannot listen on {wanted}: {error}");
        let listener = Listener::bind(wanted).map_err(cannot_listen)?;
        let address = listener.address().map_err(cannot_listen)?;
        let site = Site::new(settings, address)?;
        let sign_in = SignIn::new(settings, &site, network)?;

        let read_timeout = limits.read_timeout;
        let service = Service { site, sign_in, limits, user_credentials, metrics: Metrics::new() };
        Ok(Self {
            listener,
            url: format!("http://{address}/mcp"),
            router: routes::router(service, served),
            read_timeout,
            call_timeout: apis.iter().map(|(_, api)| api.timeout()).max().unwrap_or_default(),
        })
    }

    /// The MCP endpoint at the bound address.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Serves until SIGTERM or SIGINT, then finishes the calls in flight.
    pub async fn run(self) -> io::Result<()> {
        self.listener.serve(self.router, self.read_timeout, self.call_timeout).await
    }
}
