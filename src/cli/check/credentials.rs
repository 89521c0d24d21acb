//! Reports each security scheme: who is signed in to it, or how to give its credential.

use std::collections::HashSet;

use serde::Serialize;
use turbomcp_openapi::{ExtractedOperation, OpenApiProvider, SecurityScheme, SecuritySchemeKind};

use crate::cli::{
    load::callable,
    login,
    settings::Api,
    terminal::{BOLD, WARNING, count, one_line, sanitize, table},
};

const DESCRIPTION_CHARACTERS: usize = 600;

#[derive(Serialize)]
pub struct Credential {
    pub scheme: String,
    pub kind: String,
    /// The document's own words on it.
    pub description: Option<String>,
    /// The exposed operations that name the scheme.
    pub operations: usize,
    pub given: bool,
    /// It is not given, and an operation that lacks a credential names it.
    #[serde(skip)]
    would_help: bool,
    /// The flags of the likeliest way to give it.
    pub flag: String,
    /// Each way, in words.
    pub ways: Vec<String>,
    /// With `--oauth-user`.
    pub login: Option<LoginState>,
}

#[derive(Serialize)]
pub struct LoginState {
    pub signed_in: bool,
    pub user: Option<String>,
    pub scopes: Vec<String>,
    /// The same in words, with what to do.
    pub summary: String,
}

/// Each scheme of the API, and the number of operations that lack a credential.
pub fn all(planned: &Api, api: &OpenApiProvider) -> (Vec<Credential>, usize) {
    let added = api.added_schemes();
    let schemes = api.security_schemes().iter().chain(&added);
    let mut all: Vec<_> = schemes.map(|scheme| credential(planned, api, scheme)).collect();
    let lacking: Vec<_> = callable(api).filter(|it| lacks(&all, it)).collect();
    let ways = lacking.iter().flat_map(|operation| operation.security());
    let wanted: HashSet<_> = ways.flat_map(|way| &way.schemes).map(|(name, _)| name).collect();
    for credential in &mut all {
        credential.would_help = !credential.given && wanted.contains(&credential.scheme);
    }
    (all, lacking.len())
}

/// Whether none of the operation's ways to sign in can be met.
fn lacks(credentials: &[Credential], operation: &ExtractedOperation) -> bool {
    let is_given = |name: &str| credentials.iter().any(|known| known.given && known.scheme == name);
    let ways = operation.security();
    !ways.is_empty() && !ways.iter().any(|way| way.schemes.iter().all(|(name, _)| is_given(name)))
}

/// The operations that get no credential, though one was given, since they ask for none.
pub fn unsent(api: &OpenApiProvider) -> usize {
    let is_given = api.security_schemes().iter().any(|scheme| api.has_credential(&scheme.name));
    if !is_given || !api.added_schemes().is_empty() {
        return 0;
    }
    let is_open = |operation: &&ExtractedOperation| {
        operation.security().iter().all(|way| way.schemes.is_empty())
    };
    callable(api).filter(is_open).count()
}

fn credential(planned: &Api, api: &OpenApiProvider, scheme: &SecurityScheme) -> Credential {
    let name = &scheme.name;
    let is_added = api.added_schemes().contains(scheme);
    let names_it = |operation: &&ExtractedOperation| {
        let mut named = operation.security().iter().flat_map(|way| &way.schemes);
        is_added || named.any(|(scheme, _)| scheme == name)
    };
    let (ways, login) = (api.credential_advice(name), login_state(planned, api, name));
    Credential {
        scheme: name.clone(),
        kind: describe(&scheme.kind),
        description: scheme.description.clone(),
        operations: callable(api).filter(names_it).count(),
        given: api.is_supplied(name) && login.as_ref().is_none_or(|login| login.signed_in),
        would_help: false,
        flag: ways.first().map(|way| way.settings.clone()).unwrap_or_default(),
        ways: ways.iter().map(|way| format!("{}, {}", way.settings, way.detail)).collect(),
        login,
    }
}

fn login_state(planned: &Api, api: &OpenApiProvider, scheme: &str) -> Option<LoginState> {
    let command = || planned.login_command().unwrap_or_else(|_| "login".to_owned());
    let summary = match api.login(scheme)?.status() {
        Ok(Some(stored)) if stored.ends_in.is_some_and(|left| left.is_zero()) => {
            format!("the login has expired; run: {}", command())
        }
        Ok(Some(stored)) => {
            let summary = login::describe(&stored);
            let (user, scopes) = (stored.user, stored.scopes);
            return Some(LoginState { signed_in: true, user, scopes, summary });
        }
        Ok(None) => format!("not signed in; run: {}", command()),
        Err(error) => error.to_string(),
    };
    Some(LoginState { signed_in: false, user: None, scopes: Vec::new(), summary })
}

fn describe(kind: &SecuritySchemeKind) -> String {
    match kind {
        SecuritySchemeKind::ApiKey { location, name, .. } => format!("key in {location} {name}"),
        SecuritySchemeKind::Basic => "user:password".into(),
        SecuritySchemeKind::Bearer => "bearer token".into(),
        SecuritySchemeKind::Http { scheme, .. } => format!("HTTP {scheme}"),
        SecuritySchemeKind::OAuth2 { .. } => "OAuth 2".into(),
        SecuritySchemeKind::OpenIdConnect { .. } => "OpenID Connect".into(),
        SecuritySchemeKind::MutualTls => "client certificate".into(),
        _ => "other".into(),
    }
}

/// `missing` counts the operations that lack a credential, and `unsent` is that of [`unsent`].
pub fn render(credentials: &[Credential], missing: usize, unsent: usize) -> String {
    let header = "--header 'Authorization: Bearer ${VAR}'";
    if credentials.is_empty() {
        return format!("{BOLD}Credentials:{BOLD:#} none declared; if one is needed: {header}");
    }
    let rows = credentials.iter().map(|credential| {
        let given = match (credential.given, credential.operations) {
            (true, 0) => "yes, but no operation asks for it; --header goes with all",
            (true, _) => "yes",
            (false, _) => "no",
        };
        let operations = credential.operations.to_string();
        [credential.scheme.clone(), credential.kind.clone(), operations, given.to_owned()]
    });
    let mut state = match missing {
        0 => "none missing".to_owned(),
        missing => format!("{WARNING}missing{WARNING:#} for {}", count(missing, "operation")),
    };
    if unsent > 0 {
        state += &format!(
            ", but {WARNING}not sent{WARNING:#} with {}, for which the document asks for none; \
             to send one with all: {header}",
            count(unsent, "operation")
        );
    }
    let table = table(["SCHEME", "KIND", "OPERATIONS", "GIVEN"], rows);
    let advised = credentials.iter().filter(|it| it.login.is_some() || it.would_help);
    let details: String = advised.map(details).collect();
    format!("{BOLD}Credentials:{BOLD:#} {state}\n{table}{details}")
}

/// Not in the table, which would break the flags that the reader wants to copy.
fn details(credential: &Credential) -> String {
    let lines = match &credential.login {
        Some(login) => vec![login.summary.clone()],
        None => credential.ways.clone(),
    };
    let description = credential.description.iter().filter(|_| !credential.given);
    let description: String =
        description.flat_map(|text| text.chars().take(DESCRIPTION_CHARACTERS)).collect();
    let heading =
        format!("{BOLD}{}:{BOLD:#} {}", one_line(&credential.scheme), one_line(&description));
    let lines: String =
        lines.iter().map(|line| format!("\n    {}", sanitize(line).replace('\n', " "))).collect();
    format!("\n{}{lines}", heading.trim_end())
}
