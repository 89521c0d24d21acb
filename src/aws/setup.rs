//! Derives the signer, the endpoint and the dialect from a document.

use std::sync::Arc;

use url::Url;

use super::{Aws, dialect::Protocols, endpoint, hosts::HostPrefixes, operation};
use crate::{api::Api, catalog::Dialect};

pub(crate) struct Setup {
    /// With its service and its region settled. Where they cannot be, it refuses to sign.
    pub signer: Aws,
    /// Where calls go, unless a base URL is set.
    pub endpoint: Option<Url>,
    pub dialect: Option<Arc<dyn Dialect>>,
    /// The path parameters whose values may hold slashes.
    pub slashes: Vec<String>,
}

impl Aws {
    /// `base` is a URL that replaces the document's server.
    pub(crate) fn set_up(mut self, api: &Api, base: Option<&Url>) -> Setup {
        let name = endpoint::service_name(api);
        self.service = self.service.or_else(|| endpoint::signing_name(api, base));
        self.posts_forms = name.is_some();
        let found = if base.is_none() { endpoint::find(api, &self.region) } else { Ok(None) };
        let endpoint = match found {
            Ok(Some(found)) => {
                self.region = found.region;
                Some(found.url)
            }
            Ok(None) => None,
            Err(reason) => {
                self.refusal = Some(reason);
                None
            }
        };
        let slashes = operation::greedy_names(name.as_deref().or(self.service.as_deref()));
        let dialect = name.map(|service| {
            let hosts = endpoint.clone().map(|home| HostPrefixes::new(&service, home));
            Arc::new(Protocols { service, hosts }) as Arc<dyn Dialect>
        });
        Setup { signer: self, endpoint, dialect, slashes }
    }
}
