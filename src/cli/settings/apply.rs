//! Configures a provider from an API's settings.

use std::{collections::BTreeMap, env, io::ErrorKind::NotFound, path::Path};

use turbomcp_openapi::{
    Credential, Filter, Lock, Network, OpenApiError, OpenApiProvider, RouteMapping,
};

use super::{
    Api, Group, Settings, Target, secrets, sign_in,
    values::{last_of_each, pair, read, variables_in},
};
use crate::cli::{
    failure::{Failure, Result, flag_error, settings_error, suggestion, with_causes},
    terminal::Download,
};

impl Api {
    /// Loads the document and applies every setting.
    pub async fn provider(&self) -> Result<OpenApiProvider> {
        let pin = last_of_each(&self.settings.pin).cloned().collect();
        let settings = Settings { pin, ..self.settings.clone() };
        // Before the document, so that an unset variable does not wait for a download.
        let credentials =
            settings.credentials(self.oauth_credentials()?, self.uses_placeholders)?;
        let aws = self.aws()?;
        let mut provider = self.document().await?.with_command_defaults();
        for (scheme, (flag, credential)) in credentials {
            provider = provider.with_credential(scheme, credential).map_err(flag_error(flag))?;
        }
        settings.apply(Target::Provider(&mut provider))?;
        if let Some(aws) = aws {
            provider = provider.with_aws(aws).map_err(flag_error("--aws"))?;
        }
        provider = match self.read_lock()? {
            Some(lock) if self.updates_lock => provider.with_lock(lock.for_names_only()),
            Some(lock) => provider.with_lock(lock),
            None => provider,
        };
        settings.select_operations(provider.with_prefix(&self.prefix))
    }

    /// `None` if no lock is set, or if it is about to be written for the first time.
    pub fn read_lock(&self) -> Result<Option<Lock>> {
        let Some(path) = &self.settings.lock else { return Ok(None) };
        let shown = path.display();
        let is_new = path.metadata().map_or_else(|it| it.kind() == NotFound, |it| it.len() == 0);
        Err(Failure::usage(match Lock::from_file(path) {
            Ok(lock) => return Ok(Some(lock)),
            Err(_) if is_new && self.updates_lock => return Ok(None),
            Err(_) if is_new => {
                format!("--lock: {shown} is missing or empty; write it with `check --update-lock`")
            }
            Err(OpenApiError::InvalidParameter(_, reason)) => format!("{shown}, {reason}"),
            Err(error) => format!("--lock: cannot read {shown}: {}", with_causes(&error)),
        }))
    }

    /// Loads the document, with none of the settings that concern calls.
    pub async fn document(&self) -> Result<OpenApiProvider> {
        let mut network = self.settings.identity(self.settings.connections()?)?;
        self.settings.apply(Target::Network(&mut network))?;
        let download = Download::new();
        let mut loader =
            OpenApiProvider::loader().with_network(network).with_progress(download.listener());
        self.settings.apply(Target::Loader(&mut loader))?;
        loader.load(&self.spec).await.map_err(|error| load_failure(&self.spec, &error))
    }

    /// Lets this API load in a process that lacks its variables, to be checked but never
    /// used: an unset credential gets a made-up value, and its header is dropped.
    pub fn use_placeholder_secrets(&mut self) {
        self.uses_placeholders = true;
        for lines in [&mut self.settings.header, &mut self.settings.spec_header] {
            lines.retain(|line| variables_in(line).iter().all(|name| env::var_os(name).is_some()));
        }
    }

    /// The filters and rules of its own table must match in this API, whatever the others have.
    pub fn verify_own_settings(&self, provider: &OpenApiProvider) -> Result<()> {
        let Some(own) = &self.own else { return Ok(()) };
        own.select_operations(provider.clone())?.verify_settings().map_err(settings_error)
    }
}

impl Settings {
    /// The network settings without the client certificate and the limits: what a sign-in server is
    /// reached with.
    pub fn connections(&self) -> Result<Network> {
        let mut network = Network::new();
        self.apply(Target::Connections(&mut network))?;
        Ok(network)
    }

    fn identity(&self, network: Network) -> Result<Network> {
        let key = self.client_key.as_deref().map(|path| read("--client-key", path)).transpose()?;
        match (&self.client_cert, key) {
            (Some(path), key) => {
                let pem = [read("--client-cert", path)?, key.unwrap_or_default()].join(&b'\n');
                network.with_identity(&pem).map_err(flag_error("--client-cert"))
            }
            (None, Some(_)) => Err(Failure::usage("--client-key needs --client-cert")),
            (None, None) => Ok(network),
        }
    }

    /// Each scheme's credential, with the flag that gave it.
    fn credentials<'a>(
        &'a self,
        oauth: Vec<sign_in::Given<'a>>,
        uses_placeholders: bool,
    ) -> Result<BTreeMap<&'a str, (&'static str, Credential)>> {
        let mut given = Vec::new();
        for entry in last_of_each(&self.auth) {
            let (scheme, secret) = secrets::secret("--auth", entry, uses_placeholders)?;
            given.push(("--auth", scheme, Credential::secret(&secret)));
        }
        for entry in last_of_each(&self.auth_command) {
            let flag = "--auth-command";
            let (scheme, command) = pair(flag, "SCHEME=COMMAND", entry)?;
            given.push((flag, scheme, Credential::command(command).map_err(flag_error(flag))?));
        }
        given.extend(oauth);
        let mut by_scheme = BTreeMap::new();
        for (flag, scheme, credential) in given {
            if let Some((other, _)) = by_scheme.insert(scheme, (flag, credential)) {
                return Err(Failure::usage(format!(
                    "{other} and {flag} name `{scheme}`; keep one"
                )));
            }
        }
        Ok(by_scheme)
    }

    /// Sets the filter and the route rules.
    fn select_operations(&self, provider: OpenApiProvider) -> Result<OpenApiProvider> {
        let mut filter = Filter::new();
        self.apply(Target::Filter(&mut filter))?;
        self.tag.iter().try_for_each(|tag| check_tag(tag, &provider.tags()))?;
        let routes = self.routes(&provider)?;
        Ok(provider.with_filter(filter).with_route_mapping(routes))
    }

    fn routes(&self, provider: &OpenApiProvider) -> Result<RouteMapping> {
        self.route.iter().try_fold(RouteMapping::new(), |mapping, route| {
            route.methods.iter().try_for_each(|method| check_method(method, provider))?;
            Ok(mapping.add_rule(route.rule()?))
        })
    }
}

fn check_tag(tag: &str, tags: &[&str]) -> Result<()> {
    if tags.contains(&tag) {
        return Ok(());
    }
    let advice = suggestion(tag, tags.iter().copied()).unwrap_or_else(|| match tags.get(..30) {
        _ if tags.is_empty() => "; the document has no tags, so choose paths with --include".into(),
        Some(first) => format!("; its tags include {}", first.join(", ")),
        None => format!("; the tags are {}", tags.join(", ")),
    });
    Err(Failure::usage(format!("--tag: no operation has the tag `{tag}`{advice}")))
}

/// A `skip` rule with a mistyped method would silently leave its operations exposed.
fn check_method(method: &str, provider: &OpenApiProvider) -> Result<()> {
    let usual = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY"];
    let mut operations = provider.operations().iter().chain(provider.skipped());
    let is_it = |known: &str| known.eq_ignore_ascii_case(method);
    if usual.into_iter().any(is_it) || operations.any(|operation| is_it(&operation.method)) {
        return Ok(());
    }
    let advice = suggestion(method, usual).unwrap_or_default();
    Err(Failure::usage(format!("[[route]]: `{method}` is not a method{advice}")))
}

/// Why the document did not load, and what is most often behind that.
fn load_failure(spec: &str, error: &OpenApiError) -> Failure {
    let advice = match error {
        _ if spec.starts_with("file:") => {
            return Failure::usage(
                "SPEC is a path or an http(s) URL; give the path without `file://`",
            );
        }
        OpenApiError::SsrfBlocked(_) | OpenApiError::InvalidUrl(_) => return Failure::usage(error),
        OpenApiError::InvalidParameter(_, reason) => return Failure::usage(reason),
        OpenApiError::FetchError(_) => {
            "\nCheck that the server is up, and the URL's scheme and port. A private certificate \
             authority needs --ca-cert, and a proxy --proxy."
        }
        OpenApiError::ApiError(_) => {
            "\nSPEC is the URL of the document, often /openapi.json, or of the API's root or docs page."
        }
        OpenApiError::IoError(_) if starts_with_a_host(spec) => {
            "\nIf this is a URL, start it with http:// or https://."
        }
        _ => "",
    };
    Failure::work(with_causes(error) + advice)
}

/// As `localhost:8000/openapi.json` and `example.com/openapi.json` do.
fn starts_with_a_host(spec: &str) -> bool {
    let first = spec.split_once('/').map(|(first, _)| first);
    first.is_some_and(|first| first.contains(['.', ':']) && !Path::new(first).exists())
}
