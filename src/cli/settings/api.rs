//! Declares the settings of an API.

use std::{num::NonZeroUsize, path::PathBuf};

use serde::Serialize;
use serde_json::{Map, Value};
use turbomcp_openapi::{Ask, GetAs, Lists, Mode, Nested, SchemaProfile};

use super::{
    route::Route,
    table::{self, settings},
    values::{
        Seconds, allow_list, anchored, anchored_command, anchored_entry, anchored_spec, choice,
        folder, header, list, pair, read, roles, scheme_of,
    },
};
use crate::cli::failure::{Failure, Result, flag_error};

const DOCUMENT: &str = "Document";
const EXPOSURE: &str = "What is exposed";
const CREDENTIALS: &str = "Credentials";
const NETWORK: &str = "Network";
const CALLS: &str = "Calls and limits";

settings! {
    /// How one API is loaded, exposed and called.
    // What may hold a secret is a plain string here, since clap and serde quote a value they refuse.
    #[derive(Serialize)]
    pub struct Settings {
        /// The document's path or URL. On the command line it is SPEC.
        #[arg(skip)]
        pub spec: Option<String> => OneApi + Login, anchor(anchored_spec);

        /// Route rules, which only a config file can give.
        #[arg(skip)]
        pub(super) route: Vec<Route> => AnyApi + Calls;

        /// The roles that callers over HTTP need, which only a config file can give.
        #[arg(skip)]
        #[serde(deserialize_with = "roles")]
        pub(super) roles: Vec<Vec<String>> => AnyApi + Calls
            => Provider(|it, roles| it.with_roles(roles));

        /// Apply an OpenAPI Overlay to the document first (repeatable)
        #[arg(long, value_name = "FILE", help_heading = DOCUMENT)]
        #[serde(deserialize_with = "list")]
        pub(super) overlay: Vec<PathBuf> => OneApi + Login, anchor(anchored)
            => Loader(|it, path| it.with_overlay_file(path));

        /// The folder that file references may reach [default: the document's]
        #[arg(long, value_name = "DIR", help_heading = DOCUMENT)]
        pub(super) ref_root: Option<PathBuf> => OneApi + Login, anchor(anchored)
            => Loader(|it, path| folder("--ref-root", path).map(|path| it.with_ref_root(path)));

        /// Send 'Name: value' when fetching the document; ${VAR} as in --header (repeatable)
        #[arg(long, value_name = "HEADER", help_heading = DOCUMENT)]
        #[serde(deserialize_with = "list")]
        pub(super) spec_header: Vec<String> => OneApi + Login
            => Loader(|it, line| header(line).map(|header| it.with_header(header)));

        /// Keep a copy of a fetched document here, and use it when the fetch fails
        #[arg(long, value_name = "DIR", help_heading = DOCUMENT)]
        pub(super) cache: Option<PathBuf> => AnyApi + Login, anchor(anchored)
            => Loader(|it, path| match path.exists() {
                true => folder("--cache", path).map(|path| it.with_cache(path)),
                false => Ok(it.with_cache(path)),
            });

        /// Expose only the paths that match (repeatable)
        #[arg(long, value_name = "REGEX", help_heading = EXPOSURE)]
        #[serde(deserialize_with = "allow_list")]
        pub(super) include: Vec<String> => AnyApi + Login
            => Filter(|it, pattern| match pattern.as_str() {
                // As a shell gives it for a variable that is not set.
                "" => Err(Failure::usage("--include: an empty pattern would match every path")),
                pattern => it.include(pattern).map_err(flag_error("--include")),
            });

        /// Leave out the paths that match, even if included (repeatable)
        #[arg(long, value_name = "REGEX", help_heading = EXPOSURE)]
        #[serde(deserialize_with = "list")]
        pub(super) exclude: Vec<String> => AnyApi + Login
            => Filter(|it, pattern| it.exclude(pattern));

        /// Expose only the operations with this tag (repeatable)
        #[arg(long, value_name = "TAG", help_heading = EXPOSURE)]
        #[serde(deserialize_with = "allow_list")]
        pub(super) tag: Vec<String> => OneApi + Login
            => Filter(|it, tag| it.tag(tag));

        /// Expose only the operation with this name or operationId (repeatable)
        #[arg(long, value_name = "NAME", help_heading = EXPOSURE)]
        #[serde(deserialize_with = "allow_list")]
        pub(super) operation: Vec<String> => AnyApi + Login
            => Filter(|it, name| it.operation(name));

        /// Expose nothing that this file lacks; `check --update-lock` writes it
        #[arg(long, value_name = "FILE", help_heading = EXPOSURE)]
        pub lock: Option<PathBuf> => AnyApi + Login, anchor(anchored);

        /// Expose only the operations that read
        #[arg(long, help_heading = EXPOSURE)]
        pub read_only: bool => AnyApi + Login
            => Filter(|it, ()| it.read_only());

        /// Treat the GETs and POSTs whose whole path matches as reads (repeatable)
        #[arg(long, value_name = "REGEX", help_heading = EXPOSURE)]
        #[serde(deserialize_with = "list")]
        pub(super) reads: Vec<String> => OneApi + Login
            => Provider(|it, pattern| it.with_reads(pattern));

        /// Fix a parameter, or a field as body.NAME, and hide it from the model (repeatable)
        #[arg(long, value_name = "NAME=VALUE", help_heading = EXPOSURE)]
        #[serde(deserialize_with = "list")]
        pub(super) pin: Vec<String> => OneApi + Calls
            => Provider(|it, entry| {
                let (name, value) = pair("--pin", "NAME=VALUE", entry)?;
                it.with_pin(name, value).map_err(flag_error("--pin"))
            });

        /// What a GET operation becomes [default: both]
        #[arg(long, value_name = "AS", value_parser = choice(GetAs::ALL, GetAs::as_str))]
        #[arg(help_heading = EXPOSURE)]
        pub(super) get: Option<GetAs> => AnyApi + Calls
            => Provider(|it, get| it.with_get(*get));

        /// Schemas that most model APIs accept, ones that lose nothing, or the least that all
        /// accept [default: portable]
        #[arg(long, value_name = "PROFILE", help_heading = EXPOSURE)]
        #[arg(value_parser = choice(SchemaProfile::ALL, SchemaProfile::as_str))]
        pub schemas: Option<SchemaProfile> => AnyApi + Calls
            => Provider(|it, profile| it.with_schemas(*profile));

        /// Cut tool names to this length, for clients that add a prefix [default: 64]
        #[arg(long, value_name = "N", help_heading = EXPOSURE)]
        pub max_name_length: Option<usize> => AnyApi + Calls
            => Provider(|it, length| it.with_max_name_length(*length));

        /// List every tool, or four that search and call them [default: auto, by size]
        #[arg(long, value_parser = choice(Mode::ALL, Mode::as_str), help_heading = EXPOSURE)]
        pub mode: Option<Mode> => AllApis + Calls
            => Provider(|it, mode| it.with_mode(*mode));

        /// Add two tools that run JavaScript, so that a job of many calls is one call
        #[arg(long, help_heading = EXPOSURE)]
        pub scripts: bool => AllApis + Calls;

        /// Take a security scheme's key, token or user:password from a variable (repeatable)
        #[arg(long, value_name = "SCHEME=VAR", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub(super) auth: Vec<String> => OneApi + Secret, unique(scheme_of);

        /// Take a scheme's token from a program, run without a shell; SCHEME may be header:NAME
        /// (repeatable)
        #[arg(long, value_name = "SCHEME=COMMAND", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub(super) auth_command: Vec<String>
            => OneApi + Secret, anchor(anchored_entry), unique(scheme_of);

        /// Get a scheme's OAuth tokens with the client_id:client_secret in a variable; a token
        /// endpoint on another origin than the API's needs --allow-host (repeatable)
        #[arg(long, value_name = "SCHEME=VAR", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub(super) oauth_client: Vec<String> => OneApi + Secret, unique(scheme_of);

        /// Get a scheme's OAuth tokens with the user:password in a variable; --oauth-client names
        /// the client, if the server wants one (repeatable)
        #[arg(long, value_name = "SCHEME=VAR", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub(super) oauth_password: Vec<String> => OneApi + Secret, unique(scheme_of);

        /// Use the tokens that `login` stored for the client_id, or client_id:client_secret, in a
        /// variable (repeatable)
        #[arg(long, value_name = "SCHEME=VAR", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub(super) oauth_user: Vec<String> => OneApi + Login, unique(scheme_of);

        /// With --http, each user signs in at the API's own OAuth through this server, which is the
        /// client_id:client_secret in a variable
        #[arg(long, value_name = "SCHEME=VAR", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub oauth_proxy: Vec<String> => OneApi + Secret, unique(scheme_of);

        /// With --jwt-issuer, trade each caller's JWT there for a token for this scheme, as the
        /// client_id:client_secret in a variable (repeatable)
        #[arg(long, value_name = "SCHEME=VAR", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub oauth_exchange: Vec<String> => OneApi + Secret, unique(scheme_of);

        /// Find a scheme's OAuth endpoints at this issuer, not in the document (repeatable)
        #[arg(long, value_name = "SCHEME=URL", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub(super) oauth_issuer: Vec<String> => OneApi + Login;

        /// Ask for these scopes, separated by spaces, not the operations' own; +SCOPE adds to those
        /// (repeatable)
        #[arg(long, value_name = "SCHEME=SCOPES", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub(super) oauth_scope: Vec<String> => OneApi + Login;

        /// Add a parameter, such as audience, to a scheme's OAuth requests (repeatable)
        #[arg(long, value_name = "SCHEME=NAME=VALUE", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub(super) oauth_param: Vec<String> => OneApi + Login;

        /// The folder that holds the tokens of `login` [default: in the user's state folder]
        #[arg(long, value_name = "DIR", help_heading = CREDENTIALS)]
        pub token_store: Option<PathBuf> => AnyApi + Login, anchor(anchored);

        /// Sign each request for AWS, with the keys in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and
        /// AWS_SESSION_TOKEN [default service: the document's]
        #[arg(long, value_name = "REGION[:SERVICE]", help_heading = CREDENTIALS)]
        pub(super) aws: Option<String> => OneApi + Secret;

        /// Take the AWS keys from a program that prints credential_process JSON
        #[arg(long, value_name = "COMMAND", help_heading = CREDENTIALS)]
        pub(super) aws_command: Option<String> => OneApi + Secret, anchor(anchored_command);

        /// Send 'Name: value' with each call; ${VAR} is a secret from the environment (repeatable)
        #[arg(long, value_name = "HEADER", help_heading = CREDENTIALS)]
        #[serde(deserialize_with = "list")]
        pub(super) header: Vec<String> => OneApi + Secret
            => Provider(|it, line| header(line).map(|header| it.with_header(header)));

        /// Present this TLS client certificate (PEM)
        #[arg(long, value_name = "FILE", help_heading = CREDENTIALS)]
        pub(super) client_cert: Option<PathBuf> => OneApi + Login, anchor(anchored);

        /// The certificate's private key (PEM), if it is in a file of its own
        #[arg(long, value_name = "FILE", help_heading = CREDENTIALS)]
        pub(super) client_key: Option<PathBuf> => OneApi + Login, anchor(anchored);

        /// Send calls here, in place of every server of the document
        #[arg(long, value_name = "URL", help_heading = NETWORK)]
        pub(super) base_url: Option<String> => OneApi + Login
            => Provider(|it, url| it.with_base_url(url).map_err(|error| {
                let example = "write it whole, as in https://api.example.com/v1";
                Failure::usage(format!("--base-url: {error}; {example}"))
            }));

        /// Allow a loopback or private destination: HOST, HOST:PORT or CIDR (repeatable)
        #[arg(long, value_name = "HOST", help_heading = NETWORK)]
        #[serde(deserialize_with = "list")]
        pub(super) allow_host: Vec<String> => OneApi + Login
            => Connections(|it, host| it.with_allowed_host(host));

        /// Also trust the authorities or self-signed certificates in this file (PEM, repeatable)
        #[arg(long, value_name = "FILE", help_heading = NETWORK)]
        #[serde(deserialize_with = "list")]
        pub(super) ca_cert: Vec<PathBuf> => AnyApi + Login, anchor(anchored)
            => Connections(|it, path| {
                it.with_root_certificates(read("--ca-cert", path)?).map_err(flag_error("--ca-cert"))
            });

        /// Connect through this proxy; `env` obeys HTTPS_PROXY, HTTP_PROXY and NO_PROXY
        #[arg(long, value_name = "URL|env", help_heading = NETWORK)]
        pub proxy: Option<String> => AnyApi + Login
            => Connections(|it, url| match url.as_str() {
                "env" => Ok(it.with_proxy_from_env()),
                url => it.with_proxy(url),
            });

        /// Ask the client's user before each such call; writes include deletes
        #[arg(long, value_name = "WHAT", value_parser = choice(Ask::ALL, Ask::as_str))]
        #[arg(help_heading = CALLS)]
        pub ask: Option<Ask> => AnyApi + Calls
            => Provider(|it, ask| it.with_ask(*ask));

        /// The time that the user has to answer [default: 300]
        #[arg(long, value_name = "SECONDS", help_heading = CALLS)]
        pub(super) ask_timeout: Option<Seconds> => AnyApi + Calls
            => Provider(|it, seconds| it.with_ask_timeout(seconds.0));

        /// Append a line of JSON to this file for each call
        #[arg(long, value_name = "FILE", help_heading = CALLS)]
        pub audit_log: Option<PathBuf> => AllApis + Calls, anchor(anchored);

        /// The time for one whole call, with its redirects, retries and pages [default: 30]
        #[arg(long, value_name = "SECONDS", help_heading = CALLS)]
        pub(super) timeout: Option<Seconds> => AnyApi + Calls
            => Loader(|it, seconds| it.with_timeout(seconds.0))
            => Provider(|it, seconds| it.with_timeout(seconds.0));

        /// The time for one script, with all its calls [default: 50]
        #[arg(long, value_name = "SECONDS", help_heading = CALLS)]
        pub script_timeout: Option<Seconds> => AllApis + Calls;

        /// How often a failed read is tried again [default: 2]
        #[arg(long, value_name = "N", help_heading = CALLS)]
        pub(super) retries: Option<u32> => AnyApi + Calls
            => Network(|it, retries| it.with_retries(*retries));

        /// Send the API at most this many requests a second
        #[arg(long, value_name = "PER_SECOND", help_heading = CALLS)]
        pub(super) rate_limit: Option<f64> => AnyApi + Calls
            => Network(|it, per_second| it.with_rate_limit(*per_second));

        /// Have at most this many requests open; 0 for no cap [default: 256]
        #[arg(long, value_name = "N", help_heading = CALLS)]
        pub(super) max_in_flight: Option<usize> => AnyApi + Calls
            => Network(|it, requests| it.with_max_in_flight(*requests));

        /// Refuse a call whose arguments are larger [default: 64 MiB]
        #[arg(long, value_name = "N", help_heading = CALLS)]
        pub(super) max_argument_bytes: Option<NonZeroUsize> => AnyApi + Calls
            => Provider(|it, bytes| it.with_max_argument_bytes(bytes.get()));

        /// Refuse a reply that is larger after decompression [default: 32 MiB]
        #[arg(long, value_name = "N", help_heading = CALLS)]
        pub(super) max_reply_bytes: Option<NonZeroUsize> => AnyApi + Calls
            => Network(|it, bytes| it.with_max_reply_bytes(bytes.get()));

        /// Cut a result to this size, with a note; 0 never cuts [default: 48000; for `call`, 0]
        #[arg(long, value_name = "N", help_heading = CALLS)]
        pub max_result_bytes: Option<usize> => AnyApi + Calls
            => Provider(|it, &bytes| it.with_result_budget((bytes > 0).then_some(bytes)));

        /// Give a long list with less in each record, or as the API sent it [default: brief]
        #[arg(long, value_name = "HOW", value_parser = choice(Lists::ALL, Lists::as_str))]
        #[arg(help_heading = CALLS)]
        pub(super) lists: Option<Lists> => AnyApi + Calls
            => Provider(|it, lists| it.with_lists(*lists));

        /// The one folder that uploads may come from and downloads go to
        #[arg(long, value_name = "DIR", help_heading = CALLS)]
        pub(super) files: Option<PathBuf> => AnyApi + Calls, anchor(anchored)
            => Provider(|it, folder| it.with_files(folder));

        /// Let this path parameter's slashes through unencoded (repeatable)
        #[arg(long, value_name = "NAME", help_heading = CALLS)]
        #[serde(deserialize_with = "list")]
        pub(super) allow_slashes: Vec<String> => OneApi + Calls
            => Provider(|it, name| it.with_slashes(name));

        /// Send arguments that the document's schemas would refuse
        #[arg(long, help_heading = CALLS)]
        pub(super) no_validate: bool => AnyApi + Calls
            => Provider(|it, ()| it.with_validation(false));

        /// Refuse `_unchecked`, with which a model skips the document's checks for one call
        #[arg(long, help_heading = CALLS)]
        pub(super) strict: bool => AnyApi + Calls
            => Provider(|it, ()| it.with_strict(true));

        /// Send unknown arguments in the query, and an undeclared body as JSON
        #[arg(long, help_heading = CALLS)]
        pub(super) allow_undeclared: bool => AnyApi + Calls
            => Provider(|it, ()| it.with_undeclared_arguments(true));

        /// Write an object in a query or a form as a[b]=1, a.b=1 or JSON, unless it has a style
        #[arg(long, value_name = "AS", value_parser = choice(Nested::ALL, Nested::as_str))]
        #[arg(help_heading = CALLS)]
        pub(super) nested: Option<Nested> => AnyApi + Calls
            => Provider(|it, nested| it.with_nested(*nested));
    }
}

impl Settings {
    /// Each value that was given, with its key.
    pub(super) fn entries(&self) -> Result<Vec<(String, Value)>> {
        let all = serde_json::to_value(self).and_then(serde_json::from_value);
        let all: Map<String, Value> = all.map_err(Failure::usage)?;
        let mut entries = Vec::new();
        for (key, value) in all {
            match value {
                Value::Null | Value::Bool(false) => {}
                Value::Array(items) => {
                    entries.extend(items.into_iter().map(|it| (key.clone(), it)))
                }
                value => entries.push((key, value)),
            }
        }
        Ok(entries)
    }

    /// The flags that give these settings.
    pub fn to_flags(&self) -> Result<Vec<String>> {
        let words = |(key, value)| match (format!("--{key}"), value) {
            (flag, Value::Bool(_)) => vec![flag],
            (flag, Value::String(text)) if text.starts_with('-') => vec![format!("{flag}={text}")],
            (flag, Value::String(text)) => vec![flag, text],
            (flag, number) => vec![flag, number.to_string()],
        };
        Ok(self.entries()?.into_iter().flat_map(words).collect())
    }
}
