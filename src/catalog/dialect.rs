//! The hooks for an API whose wire format OpenAPI cannot describe, as with AWS's protocols.

use http::HeaderMap;
use serde_json::Value;
use url::Url;

use super::{Argument, ExtractedOperation};
use crate::{
    api::{Api, Detail, Operation},
    schema::{Id, Schemas},
};

/// Bridges what a document says and what its API reads. Arguments are checked against the
/// corrected operation first, and only then encoded.
pub(crate) trait Dialect: Send + Sync {
    /// Reads an operation, with its parameters and its body as the API has them.
    fn read(&self, api: &Api, operation: &Operation) -> Detail;

    /// The name and the value to write as `name.key=…` pairs, unless the document's style holds.
    fn encode_query(
        &self,
        operation: &ExtractedOperation,
        argument: &Argument,
        value: &Value,
    ) -> Option<(String, Value)>;

    /// Whether [`encode_query`](Self::encode_query) can write an empty list for this operation.
    fn writes_empty_lists(&self, operation: &ExtractedOperation) -> bool;

    /// Rewrites a JSON body of this schema.
    fn encode_json(&self, schemas: &Schemas, schema: Id, body: &mut Value) -> Result<(), Refusal>;

    /// Completes a request that has been built.
    fn finish(&self, operation: &ExtractedOperation, request: Draft) -> Result<(), Refusal>;

    /// Whether [`finish`](Self::finish) may send requests to this origin, which is then the API's.
    fn is_own_origin(&self, url: &Url) -> bool;
}

/// A request, and the values that it was built from.
#[cfg_attr(not(feature = "aws"), expect(dead_code))]
pub(crate) struct Draft<'a> {
    pub values: &'a [(&'a Argument, Value)],
    pub url: &'a mut Url,
    pub headers: &'a mut HeaderMap,
    pub body: &'a [u8],
}

/// An argument that cannot be sent.
pub(crate) struct Refusal {
    pub place: String,
    pub reason: String,
}
