//! Holds a provider's options, and builds its service from them.

use std::sync::Arc;

use url::Url;

use crate::{
    api::{Api, Location, SecurityScheme, SecuritySchemeKind},
    auth::{Access, Credential, DynSigner},
    catalog::{AnyControl, Catalog, Exposure, GetAs, Mode, SchemaProfile, Shared},
    edit,
    engine::{self, Interceptors, Service, Settings},
    files,
    net::{Header, Network},
    paging, reply, request,
    schema::Schemas,
    until,
    upstream::{self, Upstream},
};

/// Every `_argument`, in the order in which a tool lists them.
const CONTROLS: &[&dyn AnyControl] = &[
    &reply::FIELDS,
    &paging::PAGES,
    &edit::EDIT,
    &files::BODY_FILE,
    &files::SAVE,
    &engine::DRY_RUN,
    &reply::HEADERS,
    &until::UNTIL,
    &until::TIME_LIMIT,
    &upstream::WAIT,
    &request::UNCHECKED,
];

/// Clients cut a result at about 25,000 tokens.
const COMMAND_RESULT_BUDGET: usize = 48_000;

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub exposure: Exposure,
    pub settings: Settings,
    /// Outermost first.
    pub interceptors: Interceptors,
    /// Decides the default of the next four.
    pub has_command_defaults: bool,
    pub get: Option<GetAs>,
    pub profile: Option<SchemaProfile>,
    pub mode: Option<Mode>,
    pub result_budget: Option<Option<usize>>,
    pub credentials: Vec<(String, Credential)>,
    pub signer: Option<Arc<dyn DynSigner>>,
    /// Becomes the signer once the base URL is known.
    #[cfg(feature = "aws")]
    pub aws: Option<crate::Aws>,
    pub headers: Vec<Header>,
    pub network: Network,
    /// These two are kept apart from `network`, which a later call may replace.
    pub allowed_hosts: Vec<String>,
    pub client: Option<reqwest::Client>,
}

impl Options {
    /// The value that was given, or else the default.
    fn choose<T: Default>(&self, given: Option<T>, of_command: T) -> T {
        given.or(self.has_command_defaults.then_some(of_command)).unwrap_or_default()
    }

    pub fn mode(&self) -> Mode {
        self.choose(self.mode, Mode::Auto)
    }

    pub fn service(&self, api: &Arc<Api>, schemas: &Arc<Schemas>) -> Service {
        let mut exposure = Exposure {
            get: self.choose(self.get, GetAs::Both),
            profile: self.choose(self.profile, SchemaProfile::Portable),
            supplied: self.supplied(api),
            has_folder: self.settings.folder.is_some(),
            controls: CONTROLS,
            ..self.exposure.clone()
        };
        if self.has_command_defaults {
            // A GET that writes is then listed as a tool only, whatever `get` says.
            exposure.edits.insert(
                0,
                Arc::new(|operation, edit| {
                    if operation.method == "GET" && !operation.is_read_only() {
                        edit.add_tool();
                    }
                }),
            );
        }
        let mut settings = self.settings.clone();
        settings.result_budget = self.choose(self.result_budget, Some(COMMAND_RESULT_BUDGET));
        let access = Access {
            home: self.settings.base_url.clone().or(api.server.clone()),
            headers: self.headers.clone(),
            pins: exposure.pins.clone(),
            schemes: api.schemes.iter().cloned().chain(self.added_schemes(api)).collect(),
            credentials: self.credentials.clone(),
            signer: self.signer.clone(),
            dialect: exposure.dialect.clone(),
        };
        let prefix = exposure.prefix.clone();
        let catalog = Catalog::new(Shared { api: api.clone(), schemas: schemas.clone(), exposure });
        let upstream = Upstream::new(self.whole_network(), access);
        Service::new(prefix, api.clone(), catalog, upstream, settings)
    }

    /// The schemes `header:NAME` that were given a credential.
    pub(super) fn added_schemes(&self, api: &Api) -> Vec<SecurityScheme> {
        let added =
            self.credentials.iter().filter_map(|(name, _)| SecurityScheme::for_header(name));
        added
            .filter(|added| api.schemes.iter().all(|declared| declared.name != added.name))
            .collect()
    }

    fn whole_network(&self) -> Network {
        // Each host parsed when it was given.
        let allow = |network: Network, host: &String| {
            network.clone().with_allowed_host(host).unwrap_or(network)
        };
        let network = self.allowed_hosts.iter().fold(self.network.clone(), allow);
        match &self.client {
            Some(client) => network.with_client(client.clone()),
            None => network,
        }
    }

    /// The names that headers, credentials and the base URL put into every request.
    pub(super) fn supplied(&self, api: &Api) -> Vec<(Location, String)> {
        let signed = self.signer.iter().flat_map(|signer| signer.header_names()).copied();
        let headers = self.headers.iter().map(Header::name).chain(signed);
        let headers = headers.map(|name| (Location::Header, name.to_owned()));
        let cookies = self.headers.iter().flat_map(Header::cookie_names);
        let given =
            api.schemes.iter().filter(|s| self.exposure.schemes_with_credentials.contains(&s.name));
        let added = self.added_schemes(api);
        let keys = given.chain(&added).filter_map(|scheme| match &scheme.kind {
            SecuritySchemeKind::ApiKey { location, name } => Some((*location, name.clone())),
            _ => None,
        });
        let base = self.settings.base_url.as_ref().or(api.server.as_ref());
        let pairs = base.into_iter().flat_map(Url::query_pairs);
        headers
            .chain(cookies.map(|name| (Location::Cookie, name)))
            .chain(keys)
            .chain(pairs.map(|(name, _)| (Location::Query, name.into_owned())))
            .collect()
    }
}

#[cfg(feature = "aws")]
impl Options {
    /// These options with the signer, the endpoint and the protocols that `with_aws` stands for.
    pub(super) fn with_aws_applied(&self, api: &Api) -> Self {
        let mut options = self.clone();
        let Some(aws) = options.aws.take() else { return options };
        let setup = aws.set_up(api, self.settings.base_url.as_ref());
        if setup.endpoint.is_some() && setup.endpoint != api.server {
            options.settings.base_url = setup.endpoint;
        }
        options.exposure.slashes.extend(setup.slashes);
        options.exposure.dialect = setup.dialect;
        options.signer = Some(Arc::new(setup.signer));
        options
    }
}
