//! Turns the OAuth and AWS settings into credentials and a signer.

use std::env;

use turbomcp_openapi::{Aws, Credential, OAuthClient, reqwest::Url};

use super::{
    Api, Group, Settings, secrets,
    table::Role,
    values::{last_of_each, pair, scheme_of},
    variables::value_of,
};
use crate::cli::{
    NAME,
    failure::{Failure, Result, flag_error, suggestion},
    program::{this_program, utf8},
};

const AWS_ID: &str = "AWS_ACCESS_KEY_ID";
const AWS_SECRET: &str = "AWS_SECRET_ACCESS_KEY";
const AWS_SESSION: &str = "AWS_SESSION_TOKEN";

/// A flag, the scheme that it names, and the credential that it gives.
pub(super) type Given<'a> = (&'static str, &'a str, Credential);

impl Api {
    pub(super) fn oauth_credentials(&self) -> Result<Vec<Given<'_>>> {
        let settings = &self.settings;
        settings.check_oauth_schemes()?;
        let mut given = Vec::new();
        for entry in last_of_each(&settings.oauth_password) {
            let flag = "--oauth-password";
            let (scheme, login) = secrets::secret(flag, entry, self.uses_placeholders)?;
            let Some((user, password)) = login.trim_end_matches(['\r', '\n']).split_once(':')
            else {
                return Err(Failure::usage("its variable must hold user:password").within(flag));
            };
            let client = match of_scheme(&settings.oauth_client, scheme) {
                Some(entry) => secrets::secret("--oauth-client", entry, self.uses_placeholders)?.1,
                None => String::new(),
            };
            let client = settings.oauth(scheme, &client)?;
            given.push((flag, scheme, Credential::oauth_password(client, user, password)));
        }
        let is_alone =
            |entry: &&String| of_scheme(&settings.oauth_password, scheme_of(entry)).is_none();
        for entry in last_of_each(&settings.oauth_client).filter(is_alone) {
            given.push(self.confidential("--oauth-client", entry, Credential::oauth)?);
        }
        for entry in last_of_each(&settings.oauth_exchange) {
            given.push(self.confidential("--oauth-exchange", entry, Credential::oauth_exchange)?);
        }
        for entry in last_of_each(&settings.oauth_proxy) {
            given.push(self.confidential("--oauth-proxy", entry, Credential::oauth_proxy)?);
        }
        for entry in last_of_each(&settings.oauth_user) {
            let flag = "--oauth-user";
            let (scheme, login) = secrets::secret(flag, entry, self.uses_placeholders)?;
            let client = settings.oauth(scheme, &login)?.with_login_command(&self.login_command()?);
            given.push((flag, scheme, Credential::oauth_user(client)));
        }
        Ok(given)
    }

    /// The credential for `SCHEME=VAR`, whose variable holds a confidential client's id and secret.
    fn confidential<'a>(
        &self,
        flag: &'static str,
        entry: &'a str,
        credential: fn(OAuthClient) -> Credential,
    ) -> Result<Given<'a>> {
        let (scheme, login) = secrets::secret(flag, entry, self.uses_placeholders)?;
        if split_client(&login).1.is_none() {
            let message = "its variable must hold client_id:client_secret";
            return Err(Failure::usage(message).within(flag));
        }
        Ok((flag, scheme, credential(self.settings.oauth(scheme, &login)?)))
    }

    /// The command line that signs in to this API from any folder. It holds no secret.
    pub fn login_command(&self) -> Result<String> {
        let folder = env::current_dir().unwrap_or_default();
        let (mut api, mut spec, mut file) = (self.clone(), Some(self.spec.clone()), Vec::new());
        // Route rules choose the operations, and so the scopes.
        if let Some(mut source) = api.routed_by.take() {
            source.anchor_paths(&folder);
            file = vec!["--config".to_owned(), utf8(&source.config.unwrap_or_default())?];
            (spec, api.settings) = (source.spec, source.settings);
        }
        api.retain_login_credentials();
        let mut settings = Settings { spec, ..api.settings };
        settings.clear(Role::Calls);
        settings.anchor_paths(&folder);
        if self.settings.token_store.is_none() {
            settings.pin_token_store();
        }
        settings.hide_secrets();
        let program = this_program().unwrap_or_else(|_| vec![NAME.to_owned()]);
        let start = program.into_iter().chain(["login".to_owned()]).chain(settings.spec.take());
        let words: Vec<_> =
            start.chain(file).chain(settings.to_flags()?).map(|word| quoted(&word)).collect();
        Ok(words.join(" "))
    }

    /// Drops the credentials that `login` has no use for, so that their variables need not be set.
    pub fn retain_login_credentials(&mut self) {
        let settings = &mut self.settings;
        let clients = [
            &*settings.oauth_client,
            &*settings.oauth_password,
            &*settings.oauth_exchange,
            &*settings.oauth_proxy,
        ]
        .concat();
        let is_for_a_client =
            |entry: &String| clients.iter().any(|it| scheme_of(it) == scheme_of(entry));
        for entries in
            [&mut settings.oauth_issuer, &mut settings.oauth_scope, &mut settings.oauth_param]
        {
            entries.retain(|entry| !is_for_a_client(entry));
        }
        settings.clear(Role::Secret);
    }

    pub(super) fn aws(&self) -> Result<Option<Aws>> {
        let Settings { aws, aws_command, .. } = &self.settings;
        let Some(scope) = aws else {
            let stray = Failure::usage("--aws-command needs --aws REGION");
            return if aws_command.is_some() { Err(stray) } else { Ok(None) };
        };
        let (region, service) =
            scope.split_once(':').map_or((&**scope, None), |(a, b)| (a, Some(b)));
        let aws = match aws_command {
            Some(line) => Aws::from_command(region, line),
            None => {
                let (id, secret) = (self.aws_key(AWS_ID)?, self.aws_key(AWS_SECRET)?);
                Aws::new(region, &id, &secret, value_of(AWS_SESSION).as_deref())
            }
        };
        let aws = service.into_iter().fold(aws, |aws, service| aws?.with_service(service));
        aws.map(Some).map_err(flag_error("--aws"))
    }

    fn aws_key(&self, variable: &str) -> Result<String> {
        value_of(variable).or(self.uses_placeholders.then(|| "placeholder".to_owned())).ok_or_else(|| {
            Failure::usage(format!(
                "--aws: the environment variable {variable} is empty or not set; export {AWS_ID} \
                 and {AWS_SECRET}, or take a profile's keys with --aws-command 'aws configure \
                 export-credentials'"
            ))
        })
    }
}

impl Settings {
    /// The schemes that `login` signs in to.
    pub fn login_schemes(&self) -> Vec<&str> {
        last_of_each(&self.oauth_user).map(|entry| scheme_of(entry)).collect()
    }

    /// Names the default token store if a variable has chosen it, for a process that may lack that
    /// variable: MCP clients pass few of theirs on.
    pub fn pin_token_store(&mut self) {
        if self.token_store.is_none() && env::var_os("XDG_STATE_HOME").is_some() {
            self.token_store = OAuthClient::default_token_store();
        }
    }

    /// The variables that `--aws` reads. The session token counts only if it is set. A
    /// program may read any of AWS's, and without `AWS_PROFILE` it would pick another account.
    pub(super) fn aws_variables(&self) -> Vec<String> {
        if self.aws_command.is_some() {
            let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            return names.filter(|it| it.starts_with("AWS_") && value_of(it).is_some()).collect();
        }
        let session = value_of(AWS_SESSION).map(|_| AWS_SESSION);
        let names = [AWS_ID, AWS_SECRET].into_iter().chain(session).map(str::to_owned);
        names.filter(|_| self.aws.is_some()).collect()
    }

    /// `login` is `client_id`, or `client_id:client_secret`.
    fn oauth(&self, scheme: &str, login: &str) -> Result<OAuthClient> {
        let (id, secret) = split_client(login);
        let mut client = OAuthClient::new(id).with_secret(secret.unwrap_or_default());
        if let Some(url) = values_for(scheme, &self.oauth_issuer).last() {
            client = client.with_issuer(url).map_err(flag_error("--oauth-issuer"))?;
        }
        if let Some(scopes) = values_for(scheme, &self.oauth_scope).last() {
            client = client.with_scopes(scopes);
        }
        for entry in values_for(scheme, &self.oauth_param) {
            let (name, value) = pair("--oauth-param", "SCHEME=NAME=VALUE", entry)?;
            client = client.with_param(name, value).map_err(flag_error("--oauth-param"))?;
        }
        Ok(self.token_store.iter().fold(client, |client, folder| client.with_token_store(folder)))
    }

    /// A typo in a scheme's name must not send a request without its scope or audience.
    fn check_oauth_schemes(&self) -> Result<()> {
        let clients = [
            &self.oauth_user,
            &self.oauth_client,
            &self.oauth_password,
            &self.oauth_exchange,
            &self.oauth_proxy,
        ];
        let known = || clients.into_iter().flatten().map(|it| scheme_of(it));
        for (flag, form, entries) in [
            ("--oauth-issuer", "SCHEME=URL", &self.oauth_issuer),
            ("--oauth-scope", "SCHEME=SCOPES", &self.oauth_scope),
            ("--oauth-param", "SCHEME=NAME=VALUE", &self.oauth_param),
        ] {
            for entry in entries {
                let (scheme, _) = pair(flag, form, entry)?;
                // A flag may have replaced the client that the config file gives.
                if self.auth.iter().chain(&self.auth_command).any(|it| scheme_of(it) == scheme) {
                    tracing::warn!("{flag} is ignored for `{scheme}`, which is given its token");
                } else if known().all(|known| known != scheme) {
                    let advice = suggestion(scheme, known()).unwrap_or_default();
                    return Err(Failure::usage(format!(
                        "{flag} takes {form}, and no --oauth-user, --oauth-client or \
                         --oauth-password names the scheme `{scheme}`{advice}"
                    )));
                }
            }
        }
        Ok(())
    }
}

/// Splits `client_id:client_secret`. An id may be a URL, whose scheme and port are part of it, or
/// a URN, after which only a space can start the secret.
fn split_client(login: &str) -> (&str, Option<&str>) {
    let (start, separator) = match login.split_once(':') {
        Some(("urn", _)) => (0, ' '),
        Some((_, rest)) if rest.starts_with("//") => {
            let host = login.len() - rest.len() + 2;
            let path = Url::parse(login).ok().and_then(|_| login[host..].find('/'));
            (host + path.unwrap_or(0), ':')
        }
        _ => (0, ':'),
    };
    match login[start..].split_once(separator) {
        Some((end, secret)) => (&login[..start + end.len()], Some(secret)),
        None => (login, None),
    }
}

fn of_scheme<'a>(entries: &'a [String], scheme: &str) -> Option<&'a String> {
    entries.iter().rfind(|entry| scheme_of(entry) == scheme)
}

fn values_for<'a>(scheme: &'a str, entries: &'a [String]) -> impl Iterator<Item = &'a str> {
    entries.iter().filter_map(move |entry| entry.strip_prefix(scheme)?.strip_prefix('='))
}

/// For a POSIX shell. `shlex` would quote a whole word for its `=`, which reads badly.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@=,+".contains(c);
    if word.starts_with(|c| is_plain(c) && c != '=') && word.chars().all(is_plain) {
        return word.to_owned();
    }
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
