//! One API, ready to be called: its catalog, its upstream and its settings.

use std::{
    ptr,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use url::Url;

use super::{SharedLimits, approver::Asking, waiting::Waiting};
use crate::{
    CallError, OpenApiError,
    api::Api,
    base::{blocking::Workers, folder::Folder},
    catalog::{Catalog, ExtractedOperation, Lists, McpType, NameHistory},
    net::Reservation,
    reply::brief::{Brief, MAX_WHOLE_BYTES},
    upstream::Upstream,
};

/// The settings that decide how a call is made.
#[derive(Clone)]
pub(crate) struct Settings {
    /// Replaces every server of the document.
    pub base_url: Option<Url>,
    pub timeout: Duration,
    pub validates: bool,
    pub max_argument_bytes: usize,
    pub result_budget: Option<usize>,
    pub lists: Lists,
    pub folder: Option<Arc<Folder>>,
    pub asking: Asking,
    /// For the calls that wait for a condition.
    pub repeating: Waiting,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            base_url: None,
            timeout: Duration::from_secs(30),
            validates: true,
            max_argument_bytes: 64 << 20,
            result_budget: None,
            lists: Lists::default(),
            folder: None,
            asking: Asking::default(),
            repeating: Waiting::default(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Service {
    /// Empty for a lone API.
    pub prefix: String,
    pub api: Arc<Api>,
    pub catalog: Arc<Catalog>,
    pub upstream: Upstream,
    pub settings: Settings,
    pub limits: Arc<SharedLimits>,
    /// For each position in the catalog, whether a request of it has been built.
    used: Arc<[AtomicBool]>,
    /// The names from before the last reload.
    former_names: Arc<NameHistory>,
}

impl Service {
    pub fn new(
        prefix: String,
        api: Arc<Api>,
        catalog: Catalog,
        upstream: Upstream,
        settings: Settings,
    ) -> Self {
        let used = catalog.all().map(|_| AtomicBool::new(false)).collect();
        let catalog = Arc::new(catalog);
        let (limits, former_names) = Default::default();
        Self { prefix, api, catalog, upstream, settings, limits, used, former_names }
    }

    /// Takes over what must outlast a reload: the count of requests, what each name means, and the
    /// open folder, whose path may by now be a link to another.
    pub(super) fn inherit_from(&mut self, previous: &Self) {
        self.upstream.share_limits(&previous.upstream);
        let mut names = NameHistory::clone(&previous.former_names);
        names.record(&previous.catalog);
        if let Some(renamed) = names.reconcile(&self.catalog) {
            self.catalog = Arc::new(renamed);
        }
        self.former_names = Arc::new(names);
        if let (Some(folder), Some(open)) = (&mut self.settings.folder, &previous.settings.folder)
            && folder.path() == open.path()
        {
            *folder = open.clone();
        }
    }
}

/// An exposed operation with its API. Unlike a reference, it can move to another thread.
#[derive(Clone)]
pub(crate) struct Target {
    pub service: Arc<Service>,
    pub(super) position: usize,
}

impl Target {
    pub fn named(service: &Arc<Service>, name: &str) -> Option<Self> {
        // A slice's elements lie in the order of their addresses.
        let address = ptr::from_ref(service.catalog.named(name)?);
        let position =
            service.catalog.exposed.binary_search_by_key(&address, ptr::from_ref).ok()?;
        Some(Self { service: service.clone(), position })
    }

    pub fn operation(&self) -> &ExtractedOperation {
        &self.service.catalog.exposed[self.position]
    }

    /// Another operation of the same API, if it is exposed.
    pub(super) fn sibling(&self, operation: &ExtractedOperation) -> Option<Self> {
        let name = Some(operation.name()).filter(|_| operation.mcp_type != McpType::Skip)?;
        Self::named(&self.service, name)
    }

    pub(super) fn workers(&self) -> &Workers {
        &self.service.limits.workers
    }

    /// An empty share of the memory for replies and uploads.
    pub(super) fn reservation(&self) -> Reservation {
        Reservation::new(&self.service.limits.budget)
    }

    /// Where its requests go.
    pub(super) fn base(&self) -> Result<&Url, CallError> {
        let Service { api, settings, .. } = &*self.service;
        let documented = || self.operation().detail().server.as_ref().or(api.server.as_ref());
        settings.base_url.as_ref().or_else(documented).ok_or_else(|| OpenApiError::NoBaseUrl.into())
    }

    /// The rules for making a reply of so many bytes brief, if it may be.
    pub(super) fn brief(&self, bytes: usize) -> Option<Brief> {
        if bytes <= MAX_WHOLE_BYTES || self.service.settings.lists == Lists::Whole {
            return None;
        }
        // Behind a proxy, an API still links to its documented address.
        let documented = self.operation().detail().server.iter().chain(&self.service.api.server);
        Brief::new(self.operation(), self.base().into_iter().chain(documented))
    }

    /// False until a request has been built, which first reads and compiles the schemas.
    pub(super) fn is_used(&self) -> &AtomicBool {
        &self.service.used[self.position]
    }
}
