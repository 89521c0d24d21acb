//! The ways of signing in that depend on the document: a user's login, and AWS signatures.

use indexmap::IndexSet;

use super::OpenApiProvider;
use crate::upstream::{CredentialAdvice, Login};
#[cfg(feature = "aws")]
use crate::{OpenApiError, Result, api::Api, upstream::Aws};

impl OpenApiProvider {
    /// The login of a scheme that was given [`Credential::oauth_user`](crate::Credential::oauth_user).
    /// Unless the client has scopes of its own, it asks for those that the exposed operations name.
    ///
    /// ```no_run
    /// # use turbomcp_openapi::{Credential, OAuthClient, OpenApiProvider, Result};
    /// # async fn sign_in(provider: OpenApiProvider) -> Result<()> {
    /// let credential = Credential::oauth_user(OAuthClient::new("my-client"));
    /// let provider = provider.with_credential("oauth", credential)?;
    /// if let Some(login) = provider.login("oauth") {
    ///     login.with_browser(None, |url| eprintln!("open {url}")).await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn login(&self, scheme: &str) -> Option<Login> {
        self.service().upstream.login(scheme, || {
            let ways = self.operations().iter().flat_map(|operation| operation.security());
            let named = ways.flat_map(|way| &way.schemes).filter(|(name, _)| name == scheme);
            let scopes: IndexSet<_> = named.flat_map(|(_, scopes)| scopes).collect();
            scopes.into_iter().cloned().collect()
        })
    }

    /// The ways to give this scheme's credential, the likeliest first. A 401 names the same.
    pub fn credential_advice(&self, scheme: &str) -> Vec<CredentialAdvice> {
        let scheme = self.api.schemes.iter().find(|declared| declared.name == scheme);
        scheme.map(|it| self.service().upstream.credential_advice(it)).unwrap_or_default()
    }

    /// Signs each request for AWS, as [`with_signer`](Self::with_signer) would. The service comes
    /// from the document unless it was given. Unless a base URL is set, calls go to the document's
    /// server for the region, over TLS where it offers that, and a global service is signed for
    /// its own region.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) if the service is not known.
    #[cfg(feature = "aws")]
    pub fn with_aws(self, mut aws: Aws) -> Result<Self> {
        let named = || self.api.aws_service(self.options.settings.base_url.as_ref());
        let unknown = || OpenApiError::InvalidParameter("aws".to_owned(), aws.no_service());
        let service = aws.service.clone().or_else(named).ok_or_else(unknown)?;
        let endpoint = self.api.aws_endpoint(&aws.region);
        let in_use = endpoint.as_ref().filter(|_| self.options.settings.base_url.is_none());
        if let Some(region) = in_use.and_then(|url| Api::aws_signing_region(url, &aws.region)) {
            aws.region = region.to_owned();
        }
        let endpoint = endpoint.filter(|url| Some(url) != self.api.server.as_ref());
        let this = self.with_signer(aws.with_service(&service)?);
        Ok(this.changed(|options| {
            options.settings.base_url = options.settings.base_url.take().or(endpoint);
            // S3 signs the slashes of a key as slashes. Its model has `{Key+}`, and its OpenAPI
            // documents have lost the `+`.
            options.exposure.slashes.extend((service == "s3").then(|| "Key".to_owned()));
        }))
    }
}
