//! Applies AWS's protocols to the operations of one service.

use serde_json::Value;
use url::Url;

use super::{headers, hosts::HostPrefixes, json, operation, query};
use crate::{
    api::{Api, Detail, Operation},
    catalog::{Argument, Dialect, Draft, ExtractedOperation, Refusal},
    schema::{Id, Schemas},
};

pub(super) struct Protocols {
    /// The document's `x-serviceName`.
    pub service: String,
    /// None under a base URL, which is used as it is given.
    pub hosts: Option<HostPrefixes>,
}

impl Dialect for Protocols {
    fn read(&self, api: &Api, operation: &Operation) -> Detail {
        operation::read(&self.service, api, operation)
    }

    fn encode_query(
        &self,
        operation: &ExtractedOperation,
        argument: &Argument,
        value: &Value,
    ) -> Option<(String, Value)> {
        let (name, schemas) = (&argument.parameter.name, operation.schemas());
        if query::is_used_by(&operation.path) {
            return Some(query::encode(&self.service, schemas, name, argument.schema, value));
        }
        let text = match name.as_str() {
            _ if self.service != "s3" => return None,
            "response-expires" => headers::http_date(value.as_str()?)?,
            // A subresource, such as `?policy`, is declared as a flag that must be true.
            _ if schemas.merged(argument.schema).choices() == [true] => String::new(),
            _ => return None,
        };
        Some((name.clone(), text.into()))
    }

    fn writes_empty_lists(&self, operation: &ExtractedOperation) -> bool {
        query::is_used_by(&operation.path) && self.service != "ec2"
    }

    fn encode_json(&self, schemas: &Schemas, schema: Id, body: &mut Value) -> Result<(), Refusal> {
        json::encode(&self.service, schemas, schema, body)
    }

    fn finish(&self, operation: &ExtractedOperation, mut request: Draft) -> Result<(), Refusal> {
        headers::complete(&self.service, operation, &mut request)?;
        let name = operation.operation_id.as_deref().unwrap_or_default();
        self.hosts.as_ref().map_or(Ok(()), |hosts| hosts.apply(name, request.headers, request.url))
    }

    fn is_own_origin(&self, url: &Url) -> bool {
        self.hosts.as_ref().is_some_and(|hosts| hosts.covers(url))
    }
}
