//! One API, ready to be called: its catalog, its way out, and its settings.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use url::Url;

use super::{
    CallContext, Folder,
    exchange::{Exchange, MAX_PAGES, ShapingNames},
};
use crate::{
    CallError, OpenApiError,
    catalog::{Catalog, ExtractedOperation},
    reply::Reply,
    request::{Builder, Built, ReadFile, Request},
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
    pub folder: Option<Arc<Folder>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            base_url: None,
            timeout: Duration::from_secs(30),
            validates: true,
            max_argument_bytes: 64 << 20,
            result_budget: None,
            folder: None,
        }
    }
}

pub(crate) struct Service {
    pub title: String,
    pub catalog: Catalog,
    pub upstream: Upstream,
    pub settings: Settings,
    pub root_server: Option<Url>,
}

impl Service {
    /// Where the requests of an operation go.
    pub fn base<'a>(&'a self, operation: &'a ExtractedOperation) -> Result<&'a Url, OpenApiError> {
        let documented = || operation.detail().server.as_ref().or(self.root_server.as_ref());
        self.settings.base_url.as_ref().or_else(documented).ok_or(OpenApiError::NoBaseUrl)
    }

    fn build(&self, operation: &ExtractedOperation, arguments: Value) -> Result<Built, CallError> {
        let folder = self.settings.folder.as_deref();
        let read_file = folder.map(|folder| move |path: &str, room| folder.read(path, room));
        let builder = Builder {
            catalog: &self.catalog,
            operation,
            base: self.base(operation)?,
            validates: self.settings.validates,
            max_bytes: self.settings.max_argument_bytes,
            max_pages: MAX_PAGES,
            read_file: read_file.as_ref().map(|read| read as ReadFile),
        };
        builder.build(arguments)
    }

    pub fn preview(
        &self,
        operation: &ExtractedOperation,
        arguments: Value,
    ) -> Result<Request, CallError> {
        let built = self.build(operation, arguments)?;
        Ok(self.upstream.preview(built.request, operation.security()))
    }

    pub async fn call(
        &self,
        operation: &ExtractedOperation,
        arguments: Value,
        context: &CallContext,
    ) -> Result<Reply, CallError> {
        self.run(operation, arguments, context, false).await
    }

    pub async fn read(
        &self,
        operation: &ExtractedOperation,
        arguments: Value,
        context: &CallContext,
    ) -> Result<Reply, CallError> {
        self.run(operation, arguments, context, true).await
    }

    async fn run(
        &self,
        operation: &ExtractedOperation,
        arguments: Value,
        context: &CallContext,
        as_resource: bool,
    ) -> Result<Reply, CallError> {
        let Built { request, fields, pages, notes } = self.build(operation, arguments)?;
        let signature = operation.signature();
        let query_parameters = signature.free_in(&request.url);
        let exchange = Exchange {
            upstream: &self.upstream,
            request,
            security: operation.security(),
            query_parameters: &query_parameters,
            free_under: self.catalog.withholds_no_read.then_some(self.base(operation)?),
            fields: &fields,
            pages,
            argument_names: ShapingNames {
                fields: signature.shapes_fields,
                pages: signature.shapes_pages,
            },
            budget: self.settings.result_budget,
            files: self.settings.folder.as_deref(),
            timeout: self.settings.timeout,
            context,
            api_prefix: operation.api_prefix(),
            notes,
            as_resource,
        };
        exchange.run().await
    }
}
