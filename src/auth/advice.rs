//! Says which credential a refused call lacks, and how to give it.

use indexmap::IndexSet;

use super::{
    CredentialSet, Grant, Login, OwnCredentials,
    issuer::Bound,
    oauth::{Declared, Flow},
    scopes,
};
use crate::{
    api::{SecurityRequirement, SecurityScheme, SecuritySchemeKind},
    base::{setting::Setting, text::shorten},
    catalog::Catalog,
    net::authority,
};

/// Some documents list dozens of alternatives.
const MAX_ALTERNATIVES: usize = 6;
const MAX_DESCRIPTION_CHARACTERS: usize = 300;

/// One way to give the credential of a security scheme.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct CredentialAdvice {
    /// The settings, as the program's [`Wording`](crate::Wording) names them.
    pub settings: String,
    /// What else it takes, such as `with the token in the variable VAR`.
    pub detail: String,
    /// Whether the user signs in with `login`.
    pub is_login: bool,
}

impl Setting {
    /// Such as `--auth bearerAuth=VAR`, fit to be pasted into a shell.
    pub(super) fn for_scheme(self, scheme: &str, value: &str) -> String {
        self.with(format_args!("{}={value}", shlex::try_quote(scheme).unwrap_or_default()))
    }
}

impl CredentialSet {
    pub fn login(&self, scheme: &str, catalog: &Catalog) -> Option<Login> {
        let tokens = self.bound.get(scheme)?.login()?;
        let scopes = scopes::for_login(scheme, catalog);
        Some(Login { tokens: tokens.clone(), scopes })
    }

    /// What to do about a 401 or 403, when `grants` were sent.
    pub fn advise(
        &self,
        security: &[SecurityRequirement],
        grants: &[Grant<'_>],
        own: OwnCredentials<'_>,
    ) -> Option<String> {
        let alternatives = || security.iter().filter(|one| !one.schemes.is_empty());
        let lacking = |requirement: &SecurityRequirement| {
            let names = requirement.schemes.iter().map(|(name, _)| name);
            let names = names.filter(|name| !self.supplies(name, own));
            names.map(|name| self.how_to_give(name)).collect::<Vec<_>>().join(" and ")
        };
        let wanted: Vec<_> = alternatives().map(lacking).collect();
        let mut sentences: Vec<_> = grants.iter().map(|grant| refused(grant, security)).collect();
        if wanted.is_empty() && grants.is_empty() {
            let unsent =
                if self.bound.is_empty() { "" } else { ", so the one that was given was not sent" };
            sentences.push(format!(
                "The document names no credential for this operation{unsent}. If it needs one, \
                 give it with {}.",
                Setting::Header.with("'Name: ${VAR}'")
            ));
        } else if !wanted.is_empty() && !wanted.iter().any(String::is_empty) {
            let wanted: IndexSet<_> = wanted.into_iter().collect();
            let wanted: Vec<_> = wanted.into_iter().take(MAX_ALTERNATIVES).collect();
            sentences.push(format!("No credential was given for {}.", wanted.join(", or for ")));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    fn how_to_give(&self, name: &str) -> String {
        let Some(scheme) = self.scheme(name) else {
            return format!("`{name}` (the document does not define it; use {})", Setting::Header);
        };
        let ways = self.ways_to_give(scheme).into_iter();
        let ways: Vec<_> = ways.map(|way| format!("{}, {}", way.settings, way.detail)).collect();
        let described = scheme.description.as_deref().map(|text| {
            let text = shorten(text, MAX_DESCRIPTION_CHARACTERS);
            let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
            format!("; the document says: \"{line}\"")
        });
        format!("`{name}` (use {}{})", ways.join("; or "), described.unwrap_or_default())
    }

    /// The ways to give a scheme's credential, the likeliest first.
    pub fn ways_to_give(&self, scheme: &SecurityScheme) -> Vec<CredentialAdvice> {
        use SecuritySchemeKind as Kind;
        let secret = |holds: &str| {
            let settings = Setting::Auth.for_scheme(&scheme.name, "VAR");
            Some(advice(settings, &format!("with {holds} in the variable VAR")))
        };
        let oauth = |flow| self.by_oauth(scheme, flow);
        let has_flow = |flow| Declared::of(scheme, flow).is_some();
        let declared = |flow| oauth(flow).filter(|_| has_flow(flow));
        let (user, client, token) = (Flow::Login, Flow::Client, "the token");
        let password = scheme.flows.password_url.as_ref().and_then(|_| oauth(Flow::Password));
        let ways = match &scheme.kind {
            _ if scheme.is_aws => {
                let keys = "with the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
                vec![Some(advice(Setting::Aws.with("REGION"), keys))]
            }
            Kind::MutualTls => vec![Some(advice(Setting::ClientCert.with("FILE"), "in PEM"))],
            Kind::ApiKey { .. } => vec![secret("the key")],
            Kind::Basic => vec![secret("user:password")],
            Kind::Bearer | Kind::Http { .. } => vec![secret(token)],
            Kind::OAuth2 { token_url: Some(_) } => {
                vec![oauth(client), declared(user), password, secret(token)]
            }
            _ if has_flow(user) => vec![oauth(user), declared(client), password, secret(token)],
            _ => vec![password, secret(token), oauth(user)],
        };
        ways.into_iter().flatten().collect()
    }

    fn by_oauth(&self, scheme: &SecurityScheme, flow: Flow) -> Option<CredentialAdvice> {
        let (setting, detail) = match flow {
            Flow::Client => (Setting::OauthClient, "with client_id:client_secret in VAR"),
            Flow::Password => (Setting::OauthPassword, "with user:password in VAR"),
            Flow::Login => (Setting::OauthUser, "with the client id in VAR, and run `login`"),
            Flow::Exchange | Flow::Proxy => return None,
        };
        let mut settings = setting.for_scheme(&scheme.name, "VAR");
        match Declared::of(scheme, flow).map(|declared| self.route.resolve(declared.text())) {
            None => {
                settings += &format!(" {}", Setting::OauthIssuer.for_scheme(&scheme.name, "URL"))
            }
            Some(Ok(url)) if self.route.check_trusted(&url).is_err() => {
                let host = authority(&url);
                settings += &format!(" {}", Setting::AllowHost.with(shlex::try_quote(&host).ok()?));
            }
            Some(_) => {}
        }
        Some(CredentialAdvice { is_login: matches!(flow, Flow::Login), ..advice(settings, detail) })
    }
}

fn advice(settings: String, detail: &str) -> CredentialAdvice {
    CredentialAdvice { settings, detail: detail.to_owned(), is_login: false }
}

fn refused(grant: &Grant<'_>, security: &[SecurityRequirement]) -> String {
    let mut sentence = format!("The credential for `{}` was sent", grant.scheme.name);
    let named = security.iter().flat_map(|way| &way.schemes);
    let named = named.filter(|(name, scopes)| *name == grant.scheme.name && !scopes.is_empty());
    let scopes: Vec<_> =
        named.take(MAX_ALTERNATIVES).map(|(_, scopes)| scopes.join(", ")).collect();
    if !scopes.is_empty() {
        sentence += &format!("; it needs the scopes {}", scopes.join(", or "));
    }
    if let Some(login) = grant.bound().and_then(Bound::login) {
        let setting = Setting::OauthScope.for_scheme(&grant.scheme.name, "+SCOPE");
        sentence += &format!(". If the login lacks a scope, add it with {setting}");
        sentence += &format!(". To sign in anew, {}", login.bound.client.how_to_log_in());
    } else if grant.scheme.is_key_in_authorization() && !grant.is_oauth {
        sentence += " as given, so it must include any prefix that the API wants, such as `token `";
    }
    sentence + "."
}
