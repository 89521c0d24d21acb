//! Says which credential a refused call lacks, and how to give it.

use super::{CredentialSet, Grant, OwnCredentials, oauth::declared_url};
use crate::{
    api::{Location, SecurityRequirement, SecurityScheme, SecuritySchemeKind},
    setting::Setting,
};

/// Some documents list dozens of alternatives.
const MAX_ALTERNATIVES: usize = 6;

impl CredentialSet {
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
        let mut sentences: Vec<_> = grants.iter().map(refused).collect();
        if wanted.is_empty() {
            sentences.push(format!(
                "The document names no credential for this operation. If it needs one, give it \
                 with {}.",
                Setting::Header.with("'Name: ${VAR}'")
            ));
        } else if !wanted.iter().any(String::is_empty) {
            let wanted: Vec<_> = wanted.into_iter().take(MAX_ALTERNATIVES).collect();
            sentences.push(format!("No credential was given for {}.", wanted.join(", or for ")));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    fn how_to_give(&self, name: &str) -> String {
        let Some(SecurityScheme { kind, .. }) = self.scheme(name) else {
            return format!("`{name}` (the document does not define it; use {})", Setting::Header);
        };
        let holds = match kind {
            SecuritySchemeKind::MutualTls => {
                return format!("`{name}` (use {})", Setting::ClientCert);
            }
            SecuritySchemeKind::ApiKey { .. } => "the key",
            SecuritySchemeKind::Basic => "user:password",
            _ => "the token",
        };
        let entry = format!("{name}=VAR");
        let client =
            declared_url(kind).map(|_| format!(", or {}", Setting::OauthClient.with(&entry)));
        let client = client.unwrap_or_default();
        let auth = Setting::Auth.with(&entry);
        format!("`{name}` (use {auth}, with {holds} in the variable VAR{client})")
    }
}

fn refused(grant: &Grant<'_>) -> String {
    let mut sentence = format!("The credential for `{}` was sent", grant.scheme.name);
    if !grant.scopes.is_empty() {
        sentence += &format!("; it needs the scopes {}", grant.scopes.join(", "));
    }
    if matches!(&grant.scheme.kind, SecuritySchemeKind::ApiKey { location: Location::Header, name }
        if name.eq_ignore_ascii_case("authorization"))
    {
        sentence += " as given, so it must include any prefix that the API wants, such as `token `";
    }
    sentence + "."
}
