//! Gathers the facts that `check` reports. Their JSON form is what `--json` prints.

use std::cmp::Reverse;

use serde::Serialize;
use turbomcp_openapi::{ExtractedOperation, Flaw, Mode, OpenApiHandler, OpenApiProvider};

use super::credentials::{self, Credential, unsent};
use super::{effects::Effects, lock::LockReport};
use crate::cli::{
    load::{self, Loaded},
    settings::{Api, Plan, secrets},
    toolkit::Toolkit,
};

const LARGEST_SHOWN: usize = 5;

#[derive(Serialize)]
pub struct Report {
    pub apis: Vec<ApiReport>,
    #[serde(flatten)]
    pub toolkit: Toolkit,
    pub listing: Listing,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub locks: Vec<LockReport>,
}

#[derive(Serialize)]
pub struct ApiReport {
    pub prefix: Option<String>,
    pub title: String,
    pub version: String,
    pub base_url: Option<String>,
    /// Why `serve` would refuse to start.
    pub cannot_serve: Option<String>,
    pub exposed: usize,
    /// Those that only saved tools can call.
    pub internal: usize,
    /// By the filters, the route rules and the lock.
    pub left_out: Vec<LeftOut>,
    /// The flaws that cost an operation.
    pub lost: usize,
    pub flaws: Vec<Flaw>,
    #[serde(flatten)]
    pub effects: Effects,
    pub credentials: Vec<Credential>,
    /// The exposed operations that need a credential which was not given.
    pub missing_credentials: usize,
    /// Those that get none, though one was given, since they ask for none.
    pub unsent_credentials: usize,
}

#[derive(Serialize)]
pub struct LeftOut {
    pub name: String,
    pub method: String,
    pub path: String,
}

#[derive(Serialize)]
pub struct Listing {
    pub mode: Mode,
    pub tools: usize,
    pub resources: usize,
    /// Of the tools that are listed.
    pub bytes: usize,
    /// Of all operations, also those that search mode shows only when asked.
    pub largest_tools: Vec<ToolSize>,
}

#[derive(Serialize)]
pub struct ToolSize {
    pub name: String,
    pub bytes: usize,
}

impl Report {
    pub fn new(plan: &Plan, loaded: &Loaded) -> Self {
        let apis = plan.apis.iter().zip(&loaded.apis);
        let apis = apis.map(|(planned, (_, api))| of_api(planned, api)).collect();
        Self {
            apis,
            toolkit: Toolkit::of(&loaded.handler),
            listing: listing(&loaded.handler),
            locks: Vec::new(),
        }
    }
}

fn listing(handler: &OpenApiHandler) -> Listing {
    let tools = handler.operations().filter(|operation| operation.is_tool());
    let mut sizes: Vec<_> = tools
        .map(ExtractedOperation::tool_definition)
        .map(|tool| ToolSize { bytes: tool.size(), name: tool.name })
        .collect();
    sizes.sort_by_key(|tool| Reverse(tool.bytes));
    sizes.truncate(LARGEST_SHOWN);
    Listing {
        mode: handler.mode(),
        tools: handler.tool_definitions().len(),
        resources: handler.resource_definitions().len(),
        bytes: handler.tool_definitions().iter().map(|tool| tool.size()).sum(),
        largest_tools: sizes,
    }
}

fn of_api(planned: &Api, api: &OpenApiProvider) -> ApiReport {
    let (credentials, missing_credentials) = credentials::all(planned, api);
    let mut flaws = api.flaws();
    flaws.sort_by_key(|flaw| !flaw.loses_operation);
    let left_out = api.skipped().iter().filter(|it| !it.is_internal()).map(|operation| LeftOut {
        name: operation.name().to_owned(),
        method: operation.method.clone(),
        path: operation.path.clone(),
    });
    ApiReport {
        prefix: Some(planned.prefix.clone()).filter(|prefix| !prefix.is_empty()),
        title: api.title().to_owned(),
        version: api.version().to_owned(),
        base_url: api.base_url().ok().map(|url| secrets::redact_url(url.as_str())),
        cannot_serve: api.verify().err().map(|error| load::reason(&error)),
        exposed: api.operations().len(),
        internal: api.skipped().iter().filter(|it| it.is_internal()).count(),
        left_out: left_out.collect(),
        effects: Effects::of(api),
        lost: flaws.iter().filter(|flaw| flaw.loses_operation).count(),
        flaws,
        missing_credentials,
        unsent_credentials: unsent(api),
        credentials,
    }
}
