//! A refused call in, a note on which credential it wants out.

use super::{Grant, Keyring, OwnCredentials, oauth::declared_url};
use crate::api::{Location, SecurityRequirement, SecurityScheme, SecuritySchemeKind};

/// Some documents list dozens of alternatives.
const MAX_ALTERNATIVES: usize = 6;

impl Keyring {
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
            sentences.push(
                "The document names no credential for this operation. If it needs one, give it \
                 with --header 'Name: ${VAR}'."
                    .to_owned(),
            );
        } else if !wanted.iter().any(String::is_empty) {
            let wanted: Vec<_> = wanted.into_iter().take(MAX_ALTERNATIVES).collect();
            sentences.push(format!("No credential was given for {}.", wanted.join(", or for ")));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    fn how_to_give(&self, name: &str) -> String {
        let Some(SecurityScheme { kind, .. }) = self.scheme(name) else {
            return format!("`{name}` (the document does not define it; use --header)");
        };
        let holds = match kind {
            SecuritySchemeKind::MutualTls => return format!("`{name}` (use --client-cert)"),
            SecuritySchemeKind::ApiKey { .. } => "the key",
            SecuritySchemeKind::Basic => "user:password",
            _ => "the token",
        };
        let client = declared_url(kind).map(|_| format!(", or --oauth-client {name}=VAR"));
        let client = client.unwrap_or_default();
        format!("`{name}` (use --auth {name}=VAR, with {holds} in the variable VAR{client})")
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
