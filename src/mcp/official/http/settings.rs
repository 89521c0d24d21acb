//! The settings of the HTTP service, as flags and as the config file's `[server]` table.

/// How to serve Streamable HTTP. Without `http`, none of it applies.
#[derive(clap::Args, serde::Deserialize, Default, Clone, Debug, PartialEq)]
#[command(next_help_heading = "HTTP service", about = None, long_about = None)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct HttpSettings {
    /// Serve Streamable HTTP at /mcp, on PORT (loopback only) or HOST:PORT
    #[arg(long, value_name = "ADDR")]
    #[serde(deserialize_with = "address")]
    pub http: Option<String>,

    /// The endpoint as clients see it through a proxy, such as https://mcp.example.com/mcp
    #[arg(long, value_name = "URL")]
    #[allow(rustdoc::bare_urls, reason = "this is help text")]
    pub public_url: Option<String>,

    /// Accept this name in the Host header too. Repeatable
    #[arg(long, value_name = "HOST")]
    pub server_name: Vec<String>,

    /// Let web pages of this origin call the server. Repeatable
    #[arg(long, value_name = "ORIGIN")]
    pub allow_origin: Vec<String>,

    /// Callers sign in with the bearer token that this variable holds
    #[arg(long, value_name = "VAR")]
    pub token_env: Option<String>,

    /// Callers sign in with a JWT from this issuer
    #[arg(long, value_name = "URL")]
    pub jwt_issuer: Option<String>,

    /// The audience that a JWT must name [default: the public URL]
    #[arg(long, value_name = "AUDIENCE")]
    pub jwt_audience: Option<String>,

    /// The issuer's key set [default: from the issuer's metadata]
    #[arg(long, value_name = "URL")]
    pub jwt_keys: Option<String>,

    /// The scope that a JWT needs for operations that write
    #[arg(long, value_name = "SCOPE")]
    pub write_scope: Option<String>,

    /// Serve beyond loopback without sign-in
    #[arg(long)]
    pub allow_anonymous: bool,

    /// Take each user's own credential for a scheme from this request header. With several APIs,
    /// write PREFIX.SCHEME. Repeatable
    #[arg(long, value_name = "SCHEME=HEADER")]
    pub user_credential: Vec<String>,

    /// Requests a second for each caller [default: no limit]
    #[arg(long, value_name = "N")]
    pub caller_rate: Option<f64>,

    /// Cap on a request's body [default: 16 MiB]
    #[arg(long, value_name = "N")]
    pub max_request_bytes: Option<usize>,

    /// Time for a client to send a request's head, and again for its body [default: 30]
    #[arg(long, value_name = "SECONDS")]
    pub read_timeout: Option<f64>,
}

impl HttpSettings {
    /// These settings, with the file's for those that are not set. Lists add up.
    #[must_use]
    pub fn or(self, from_file: Self) -> Self {
        let list = |own: Vec<String>, from_file| [from_file, own].concat();
        Self {
            http: self.http.or(from_file.http),
            public_url: self.public_url.or(from_file.public_url),
            server_name: list(self.server_name, from_file.server_name),
            allow_origin: list(self.allow_origin, from_file.allow_origin),
            token_env: self.token_env.or(from_file.token_env),
            jwt_issuer: self.jwt_issuer.or(from_file.jwt_issuer),
            jwt_audience: self.jwt_audience.or(from_file.jwt_audience),
            jwt_keys: self.jwt_keys.or(from_file.jwt_keys),
            write_scope: self.write_scope.or(from_file.write_scope),
            allow_anonymous: self.allow_anonymous || from_file.allow_anonymous,
            user_credential: list(self.user_credential, from_file.user_credential),
            caller_rate: self.caller_rate.or(from_file.caller_rate),
            max_request_bytes: self.max_request_bytes.or(from_file.max_request_bytes),
            read_timeout: self.read_timeout.or(from_file.read_timeout),
        }
    }
}

fn address<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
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

/// The value of `flag` as an HTTP(S) URL that is fit to publish.
pub fn web_url(flag: &str, value: &str) -> Result<url::Url, String> {
    match url::Url::parse(value) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(format!("{flag}: the URL must hold no user name or password"))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(format!("{flag}: {value:?} is not an http:// or https:// URL")),
    }
}
