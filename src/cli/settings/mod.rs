//! Flags and a config file in, the settings of each API out.
//!
//! Each field of [`Settings`] is at once a flag and the config key of the same name.

mod apply;
mod document;
mod file;
mod plan;
pub mod secrets;
mod values;

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use turbomcp_openapi::{GetAs, McpType, Mode, SchemaProfile};

use super::{
    failure::{Failure, Result},
    logging::LogFormat,
};
pub use plan::{Api, Plan, Source};
pub use values::{Seconds, is_url};
use values::{choice, list};

const DOCUMENT: &str = "Document";
const EXPOSURE: &str = "What is exposed";
const CREDENTIALS: &str = "Credentials";
const NETWORK: &str = "Network";
const CALLS: &str = "Calls and limits";

/// How one API is loaded, exposed and called.
// What may hold a secret is a plain string here, since clap and serde quote a value they refuse.
#[derive(Clone, Default, clap::Args, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The document's path or URL. On the command line it is SPEC.
    #[arg(skip)]
    pub spec: Option<String>,

    /// Apply an OpenAPI Overlay to the document first (repeatable)
    #[arg(long, value_name = "FILE", help_heading = DOCUMENT)]
    #[serde(deserialize_with = "list")]
    overlay: Vec<PathBuf>,

    /// The folder that file references may reach [default: the document's]
    #[arg(long, value_name = "DIR", help_heading = DOCUMENT)]
    ref_root: Option<PathBuf>,

    /// Send 'Name: value' when fetching the document; ${VAR} as in --header (repeatable)
    #[arg(long, value_name = "HEADER", help_heading = DOCUMENT)]
    #[serde(deserialize_with = "list")]
    spec_header: Vec<String>,

    /// Expose only the paths that match (repeatable)
    #[arg(long, value_name = "REGEX", help_heading = EXPOSURE)]
    #[serde(deserialize_with = "list")]
    include: Vec<String>,

    /// Leave out the paths that match, even if included (repeatable)
    #[arg(long, value_name = "REGEX", help_heading = EXPOSURE)]
    #[serde(deserialize_with = "list")]
    exclude: Vec<String>,

    /// Expose only the operations with this tag (repeatable)
    #[arg(long, value_name = "TAG", help_heading = EXPOSURE)]
    #[serde(deserialize_with = "list")]
    tag: Vec<String>,

    /// Expose only the operations that read
    #[arg(long, help_heading = EXPOSURE)]
    read_only: bool,

    /// Fix a parameter and hide it from the model (repeatable)
    #[arg(long, value_name = "NAME=VALUE", help_heading = EXPOSURE)]
    #[serde(deserialize_with = "list")]
    pin: Vec<String>,

    /// What a GET operation becomes [default: both]
    #[arg(long, value_name = "AS", value_parser = choice(GetAs::ALL, GetAs::as_str))]
    #[arg(help_heading = EXPOSURE)]
    get: Option<GetAs>,

    /// Schemas that every model API accepts, or ones that lose nothing [default: portable]
    #[arg(long, value_name = "PROFILE", help_heading = EXPOSURE)]
    #[arg(value_parser = choice(SchemaProfile::ALL, SchemaProfile::as_str))]
    schemas: Option<SchemaProfile>,

    /// List every tool, or four that search and call them [default: auto, by size]
    #[arg(long, value_parser = choice(Mode::ALL, Mode::as_str), help_heading = EXPOSURE)]
    mode: Option<Mode>,

    /// Route rules, which only a config file can give.
    #[arg(skip)]
    route: Vec<Route>,

    /// Take a security scheme's key, token or user:password from a variable (repeatable)
    #[arg(long, value_name = "SCHEME=VAR", help_heading = CREDENTIALS)]
    #[serde(deserialize_with = "list")]
    auth: Vec<String>,

    /// Take a scheme's token from a program, run without a shell (repeatable)
    #[arg(long, value_name = "SCHEME=COMMAND", help_heading = CREDENTIALS)]
    #[serde(deserialize_with = "list")]
    auth_command: Vec<String>,

    /// Get a scheme's OAuth tokens with the client_id:client_secret in a variable; a token
    /// endpoint on another origin than the API's needs --allow-host (repeatable)
    #[arg(long, value_name = "SCHEME=VAR", help_heading = CREDENTIALS)]
    #[serde(deserialize_with = "list")]
    oauth_client: Vec<String>,

    /// Send 'Name: value' with each call; ${VAR} is a secret from the environment (repeatable)
    #[arg(long, value_name = "HEADER", help_heading = CREDENTIALS)]
    #[serde(deserialize_with = "list")]
    header: Vec<String>,

    /// Present this TLS client certificate (PEM)
    #[arg(long, value_name = "FILE", help_heading = CREDENTIALS)]
    client_cert: Option<PathBuf>,

    /// The certificate's private key (PEM), if it is in a file of its own
    #[arg(long, value_name = "FILE", help_heading = CREDENTIALS)]
    client_key: Option<PathBuf>,

    /// Send calls here, in place of every server of the document
    #[arg(long, value_name = "URL", help_heading = NETWORK)]
    base_url: Option<String>,

    /// Allow a loopback or private destination: HOST, HOST:PORT or CIDR (repeatable)
    #[arg(long, value_name = "HOST", help_heading = NETWORK)]
    #[serde(deserialize_with = "list")]
    allow_host: Vec<String>,

    /// Also trust the certificate authorities in this file (PEM, repeatable)
    #[arg(long, value_name = "FILE", help_heading = NETWORK)]
    #[serde(deserialize_with = "list")]
    ca_cert: Vec<PathBuf>,

    /// Connect through this proxy; `env` obeys HTTPS_PROXY, HTTP_PROXY and NO_PROXY
    #[arg(long, value_name = "URL|env", help_heading = NETWORK)]
    proxy: Option<String>,

    /// The time for one whole call, with its redirects, retries and pages [default: 30]
    #[arg(long, value_name = "SECONDS", help_heading = CALLS)]
    timeout: Option<Seconds>,

    /// How often a failed read is tried again [default: 2]
    #[arg(long, value_name = "N", help_heading = CALLS)]
    retries: Option<u32>,

    /// Send the API at most this many requests a second
    #[arg(long, value_name = "PER_SECOND", help_heading = CALLS)]
    rate_limit: Option<f64>,

    /// Have at most this many requests open; 0 for no cap [default: 256]
    #[arg(long, value_name = "N", help_heading = CALLS)]
    max_in_flight: Option<usize>,

    /// Refuse a call whose arguments are larger [default: 64 MiB]
    #[arg(long, value_name = "N", help_heading = CALLS)]
    max_argument_bytes: Option<NonZeroUsize>,

    /// Refuse a reply that is larger after decompression [default: 32 MiB]
    #[arg(long, value_name = "N", help_heading = CALLS)]
    max_reply_bytes: Option<NonZeroUsize>,

    /// Cut a result to this size, with a note; 0 never cuts [default: 48000; for `call`, 0]
    #[arg(long, value_name = "N", help_heading = CALLS)]
    pub max_result_bytes: Option<usize>,

    /// The one folder that uploads may come from and downloads go to
    #[arg(long, value_name = "DIR", help_heading = CALLS)]
    files: Option<PathBuf>,

    /// Let this path parameter's slashes through unencoded (repeatable)
    #[arg(long, value_name = "NAME", help_heading = CALLS)]
    #[serde(deserialize_with = "list")]
    allow_slashes: Vec<String>,

    /// Send arguments that the document's schemas would refuse
    #[arg(long, help_heading = CALLS)]
    no_validate: bool,

    /// See [`Settings::rehearse`].
    #[arg(skip)]
    #[serde(skip)]
    is_rehearsal: bool,
}

/// A `[[route]]` table: what the operations that match become.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Route {
    #[serde(rename = "as")]
    becomes: McpType,
    #[serde(default, deserialize_with = "list")]
    methods: Vec<String>,
    pattern: Option<String>,
    #[serde(default)]
    priority: i32,
}

/// The settings of a running server that do not concern HTTP.
#[derive(Clone, Copy, Default, clap::Args, Deserialize)]
#[command(next_help_heading = "Running")]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProcessSettings {
    /// The form of the log on stderr [default: text; with --http, json]
    #[arg(long, value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,

    /// Load the document again this often, as SIGHUP does
    #[arg(long, value_name = "SECONDS")]
    pub reload_interval: Option<Seconds>,
}

impl ProcessSettings {
    pub fn or(self, from_file: Self) -> Self {
        Self {
            log_format: self.log_format.or(from_file.log_format),
            reload_interval: self.reload_interval.or(from_file.reload_interval),
        }
    }
}

impl Settings {
    /// The settings that were given, by key.
    fn given(&self) -> Result<Map<String, Value>> {
        let all = serde_json::to_value(self).and_then(serde_json::from_value);
        let mut all: Map<String, Value> = all.map_err(Failure::usage)?;
        all.retain(|_, value| match value {
            Value::Null | Value::Bool(false) => false,
            Value::Array(items) => !items.is_empty(),
            _ => true,
        });
        Ok(all)
    }

    /// Lays `later` over these settings: its lists add to them, its other values replace them.
    fn overridden_by(&self, later: &Self) -> Result<Self> {
        let mut own = self.clone();
        // A scheme's later credential wins also where it is of another kind.
        let given = [&later.auth, &later.auth_command, &later.oauth_client];
        let schemes: Vec<_> = given.into_iter().flatten().map(|e| e.split('=').next()).collect();
        for entries in [&mut own.auth, &mut own.auth_command, &mut own.oauth_client] {
            entries.retain(|entry| !schemes.contains(&entry.split('=').next()));
        }
        let mut merged = own.given()?;
        for (key, value) in later.given()? {
            match (merged.entry(key).or_insert(Value::Null), value) {
                (Value::Array(items), Value::Array(more)) => items.extend(more),
                (earlier, value) => *earlier = value,
            }
        }
        serde_json::from_value(merged.into()).map_err(Failure::usage)
    }

    /// The flags that give these settings.
    pub fn to_flags(&self) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        for (key, value) in self.given()? {
            let values = if let Value::Array(items) = value { items } else { vec![value] };
            for value in values {
                let flag = format!("--{key}");
                match value {
                    Value::Bool(_) => flags.push(flag),
                    Value::String(text) if text.starts_with('-') => {
                        flags.push(format!("{flag}={text}"));
                    }
                    Value::String(text) => flags.extend([flag, text]),
                    number => flags.extend([flag, number.to_string()]),
                }
            }
        }
        Ok(flags)
    }

    /// Makes each relative path start from `folder`.
    pub fn anchor_paths(&mut self, folder: &Path) {
        let single =
            [&mut self.ref_root, &mut self.files, &mut self.client_cert, &mut self.client_key];
        let lists = self.overlay.iter_mut().chain(&mut self.ca_cert);
        for path in single.into_iter().flatten().chain(lists) {
            *path = values::anchored(folder, &*path);
        }
        self.spec = self.spec.take().map(|spec| values::anchored_spec(folder, spec));
        for entry in &mut self.auth_command {
            if let Some(anchored) = values::anchored_command(folder, entry) {
                *entry = anchored;
            }
        }
    }
}
