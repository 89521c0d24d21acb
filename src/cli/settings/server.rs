//! Declares the settings of a running server.

use std::time::Duration;

use turbomcp_openapi::mcp::http::HttpOptions;

use super::{
    table::{self, Group, Target, settings},
    values::{Seconds, list},
    variables::{is_safe_to_show, value_of},
};
use crate::cli::{
    failure::{Failure, Result},
    logging::LogFormat,
};

settings! {
    /// The settings of a running server that do not concern HTTP.
    #[command(next_help_heading = "Running")]
    pub struct ProcessSettings {
        /// The form of the log on stderr [default: text; with --http, json]
        #[arg(long, value_name = "FORMAT")]
        pub log_format: Option<LogFormat> => Server;

        /// Load the document again this often, as SIGHUP does
        #[arg(long, value_name = "SECONDS")]
        pub reload_interval: Option<Seconds> => Server;

        /// On stdio, send an error in place of an answer that is larger; 0 for no limit [default: 10485760]
        #[arg(long, value_name = "N")]
        pub max_message_bytes: Option<usize> => Server
            => Stdio(|it, bytes| it.with_max_message_bytes(*bytes));
    }
}

settings! {
    /// How to serve Streamable HTTP. Without `http`, none of it applies.
    #[command(next_help_heading = "HTTP service", about = None, long_about = None)]
    #[derive(PartialEq)]
    pub struct HttpSettings {
        /// Serve Streamable HTTP at /mcp, on PORT (loopback only) or HOST:PORT
        #[arg(long, value_name = "ADDR")]
        #[serde(deserialize_with = "address")]
        pub http: Option<String> => Server;

        /// The endpoint as clients see it through a proxy, such as https://mcp.example.com/mcp
        #[arg(long, value_name = "URL")]
        #[allow(rustdoc::bare_urls, reason = "this is help text")]
        pub public_url: Option<String> => Server
            => Http(|it, url| it.with_public_url(url));

        /// Accept this name in the Host header too. Repeatable
        #[arg(long, value_name = "HOST")]
        #[serde(deserialize_with = "list")]
        pub server_name: Vec<String> => Server
            => Http(|it, host| it.with_server_name(host));

        /// Let web pages of this origin call the server. Repeatable
        #[arg(long, value_name = "ORIGIN")]
        #[serde(deserialize_with = "list")]
        pub allow_origin: Vec<String> => Server
            => Http(|it, origin| it.with_allowed_origin(origin));

        /// Callers sign in with the bearer token that this variable holds
        #[arg(long, value_name = "VAR")]
        pub token_env: Option<String> => Server
            => Http(|it, name| token_from("--token-env", name).map(|key| it.with_token(&key)));

        /// Callers sign in with a JWT from this issuer
        #[arg(long, value_name = "URL")]
        pub jwt_issuer: Option<String> => Server
            => Http(|it, url| it.with_jwt_issuer(url));

        /// The audience that a JWT must name [default: the public URL]
        #[arg(long, value_name = "AUDIENCE")]
        pub jwt_audience: Option<String> => Server
            => Http(|it, audience| it.with_jwt_audience(audience));

        /// The issuer's key set [default: from the issuer's metadata]
        #[arg(long, value_name = "URL")]
        pub jwt_keys: Option<String> => Server
            => Http(|it, url| it.with_jwt_keys(url));

        /// A scope that clients are told to ask for when they sign in. Repeatable
        #[arg(long, value_name = "SCOPE")]
        #[serde(deserialize_with = "list")]
        pub jwt_scope: Vec<String> => Server
            => Http(|it, scope| it.with_jwt_scope(scope));

        /// Where a JWT has its roles, such as groups or realm_access.roles [default: roles]
        #[arg(long, value_name = "PATH")]
        pub roles_claim: Option<String> => Server
            => Http(|it, path| it.with_roles_claim(path));

        /// A role that lets a JWT run operations that write, as the write scope does
        #[arg(long, value_name = "ROLE")]
        pub write_role: Option<String> => Server
            => Http(|it, role| it.with_write_role(role));

        /// The scope that a JWT needs for operations that write
        #[arg(long, value_name = "SCOPE")]
        pub write_scope: Option<String> => Server
            => Http(|it, scope| it.with_write_scope(scope));

        /// Let --oauth-proxy fetch clients' metadata documents from this private HOST, HOST:PORT or
        /// range. Repeatable
        #[arg(long, value_name = "HOST")]
        #[serde(deserialize_with = "list")]
        pub allow_client_host: Vec<String> => Server
            => Http(|it, host| it.with_allowed_client_host(host));

        /// The variable with the key that replicas share, for --ask answers and --oauth-proxy
        #[arg(long, value_name = "VAR")]
        pub state_key_env: Option<String> => Server
            => Http(|it, name| {
                token_from("--state-key-env", name).map(|key| it.with_state_key(&key))
            });

        /// Serve without sign-in beyond loopback, or with a credential that all callers share
        #[arg(long)]
        pub allow_anonymous: bool => Server
            => Http(|it, ()| it.with_anonymous_callers());

        /// Take each user's own credential for a scheme from this request header. With several APIs,
        /// write PREFIX.SCHEME. Repeatable
        #[arg(long, value_name = "SCHEME=HEADER")]
        #[serde(deserialize_with = "list")]
        pub user_credential: Vec<String> => Server;

        /// Requests a second for each caller [default: no limit]
        #[arg(long, value_name = "N")]
        pub caller_rate: Option<f64> => Server
            => Http(|it, per_second| it.with_caller_rate(*per_second));

        /// Cap on a request's body [default: 16 MiB]
        #[arg(long, value_name = "N")]
        pub max_request_bytes: Option<usize> => Server
            => Http(|it, bytes| it.with_max_request_bytes(*bytes));

        /// Time for a client to send a request's head, and again for its body [default: 30]
        #[arg(long, value_name = "SECONDS")]
        pub read_timeout: Option<f64> => Server
            => Http(|it, seconds| {
                // An invalid duration becomes zero, so that the library reports the valid range.
                it.with_read_timeout(Duration::try_from_secs_f64(*seconds).unwrap_or_default())
            });
    }
}

/// One `--user-credential`.
pub struct UserCredential<'a> {
    pub prefix: &'a str,
    pub scheme: &'a str,
    header: &'a str,
}

impl HttpSettings {
    /// `prefixes` are those of the served APIs. The library checks the values.
    pub fn options(&self, prefixes: &[&str]) -> Result<HttpOptions> {
        let mut options = HttpOptions::new();
        self.apply(Target::Http(&mut options))?;
        for UserCredential { prefix, scheme, header } in self.user_credentials(prefixes)? {
            options = options.with_api_user_credential(prefix, scheme, header);
        }
        Ok(options)
    }

    /// None on stdio. A lone API's prefix may be left out.
    pub fn user_credentials<'a>(&'a self, prefixes: &[&'a str]) -> Result<Vec<UserCredential<'a>>> {
        let parse = |entry: &'a String| {
            let (name, header) = entry
                .rsplit_once('=')
                .ok_or_else(|| Failure::usage("--user-credential: write it as SCHEME=HEADER"))?;
            let (prefix, scheme) = match (name.split_once('.'), prefixes) {
                (Some((prefix, scheme)), _) if prefixes.contains(&prefix) => (prefix, scheme),
                (_, [lone]) => (*lone, name),
                _ => ("", name),
            };
            Ok(UserCredential { prefix, scheme, header })
        };
        self.user_credential.iter().filter(|_| self.http.is_some()).map(parse).collect()
    }
}

fn token_from(flag: &str, variable: &str) -> Result<String> {
    let shown = if is_safe_to_show(variable) { variable } else { "that it names" };
    let fault = match value_of(variable).unwrap_or_default().trim() {
        "" => "is empty or not set",
        token if token.bytes().all(|byte| byte.is_ascii_graphic()) => return Ok(token.to_owned()),
        _ => "must hold ASCII without spaces",
    };
    Err(Failure::usage(format!("{flag}: the variable {shown} {fault}")))
}

fn address<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> std::result::Result<Option<String>, D::Error> {
    #[derive(serde::Deserialize)]
    #[serde(untagged, expecting = "expected a port, or a string such as \"0.0.0.0:8080\"")]
    enum Address {
        Port(u16),
        Text(String),
    }

    Ok(Some(match serde::Deserialize::deserialize(input)? {
        Address::Port(port) => port.to_string(),
        Address::Text(text) => text,
    }))
}
