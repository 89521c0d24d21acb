//! Presents an operation to clients, as a tool or as a resource.

use std::sync::Arc;

use http::Method;
use serde_json::{Map, Value};

use super::{
    BODY, Effect, ExtractedOperation, ResourceDefinition, SchemaProfile, Shared, ToolDefinition,
    address, markup, resource, verbs,
};
use crate::{
    Result,
    base::text::shorten,
    schema::{self, Direction, Id, basic},
};

/// What the references of all tools together may bring into a faithful listing. Where thousands
/// of operations each reach thousands of schemas, it would otherwise run to gigabytes.
const FAITHFUL_LISTING_BYTES: usize = 128 << 20;
const MIN_FAITHFUL_BYTES: usize = 64 << 10;
/// What the schemas of all tools together may take otherwise, beside a multiple of the
/// document's size. Each tool has an equal share, which only tiny operations can use up.
const LISTING_BYTES: usize = 32 << 20;
const LISTING_BYTES_PER_BYTE: usize = 64;
/// The automatic mode measures a listing of up to 100 tools before it is sent.
const MAX_OPERATIONS_CACHED: usize = 128;

impl ExtractedOperation {
    /// The operation as a tool, whether or not it is exposed as one.
    pub fn tool_definition(&self) -> ToolDefinition {
        let method = self.http_method();
        let mut meta = Map::new();
        meta.insert("method".to_owned(), self.method.as_str().into());
        meta.insert("path".to_owned(), self.path.as_str().into());
        meta.extend(self.operation_id.as_deref().map(|id| ("operationId".to_owned(), id.into())));
        let limit = self.exposure().max_description();
        let text = self.full_description();
        let original = self.original_name().filter(|original| !text.ends_with(original));
        let original = original.map(|name| format!("\n\nOriginally `{name}`.")).unwrap_or_default();
        ToolDefinition {
            name: self.name.clone(),
            description: shorten(&text, limit - original.len()).into_owned() + &original,
            input_schema: self.listed_input_schema(),
            output_schema: None,
            read_only: self.is_read_only(),
            destructive: self.is_destructive(),
            // A GET that writes has broken its method's promise already.
            idempotent: self.is_read_only() || [Method::DELETE, Method::PUT].contains(method),
            meta,
        }
    }

    pub(crate) fn is_destructive(&self) -> bool {
        match self.effect() {
            Effect::Read => false,
            Effect::Write => {
                [Method::DELETE, Method::PUT, Method::PATCH].contains(self.http_method())
            }
            Effect::Delete => true,
        }
    }

    /// The summary and the description, each once.
    pub(crate) fn full_description(&self) -> String {
        let words = match (
            self.summary.as_deref().map(str::trim),
            self.description.as_deref().map(str::trim),
        ) {
            (Some(summary), Some(text)) if !text.starts_with(summary) => {
                format!("{summary}\n\n{text}")
            }
            (_, Some(only)) | (Some(only), None) => only.to_owned(),
            (None, None) => format!("{} {}", self.method, self.path),
        };
        if self.is_deprecated() { format!("Deprecated. {words}") } else { words }
    }

    /// One short line without markup: the summary, or else the start of the description.
    #[doc(hidden)]
    pub fn plain_summary(&self) -> Option<String> {
        [&self.summary, &self.description]
            .into_iter()
            .flatten()
            .find_map(|text| markup::first_line(text))
    }

    /// What its name was made from, if the name has lost letters of that.
    pub(crate) fn original_name(&self) -> Option<String> {
        let original = self.operation_id.as_deref().unwrap_or(&self.path);
        let mut name = self.name.chars();
        let mut letters = original.chars().filter(|c| c.is_alphanumeric());
        let is_kept = self.is_renamed || letters.all(|letter| name.any(|own| own == letter));
        (!is_kept).then(|| shorten(original, 200).into_owned())
    }

    /// Whether this is its `operationId`, or its name without a prefix or a shorter length.
    #[cfg(feature = "scripts")]
    pub(crate) fn is_also_named(&self, name: &str) -> bool {
        let id = self.operation_id.as_deref();
        let is_default =
            |prefix| super::names::tool_name(prefix, id, &self.method, &self.path) == name;
        id == Some(name) || is_default("") || is_default(self.api_prefix())
    }

    /// Whether it writes, and the filter keeps only reads.
    #[cfg(feature = "scripts")]
    pub(crate) fn is_barred_by_read_only(&self) -> bool {
        !self.exposure().filter.allows(self.effect())
    }

    /// Whether a pattern, a tag or a list of names leaves it out.
    #[cfg(feature = "scripts")]
    pub(crate) fn is_filtered_out(&self) -> bool {
        !self.exposure().filter.admits(&self.route(), self.tags())
    }

    /// Its URI, with any placeholders, if it is exposed as a resource.
    pub fn resource_uri(&self) -> Option<String> {
        resource::uri(self)
    }

    /// Clients read listed resources unasked, so one that writes is listed only if it is no tool.
    pub(crate) fn resource_definition(&self) -> Option<ResourceDefinition> {
        (!self.is_tool() || self.is_read_only()).then(|| ResourceDefinition::of(self))?
    }

    /// The arguments that a URI of this resource holds.
    pub(crate) fn arguments_in(&self, uri: &str) -> Result<Map<String, Value>> {
        address::arguments_in(self, uri)
    }

    /// The JSON Schema of its arguments, in the provider's profile.
    pub fn input_schema(&self) -> &Map<String, Value> {
        self.input.get_or_init(|| self.write_input_schema())
    }

    /// The input schema for a listing. Of a large API it is not kept, since the schemas of all its
    /// tools would take many times the memory of the document.
    pub(crate) fn listed_input_schema(&self) -> Arc<Map<String, Value>> {
        if self.shared.api.operations.len() <= MAX_OPERATIONS_CACHED {
            return self.input.get_or_init(|| self.write_input_schema()).clone();
        }
        self.input.get().cloned().unwrap_or_else(|| self.write_input_schema())
    }

    fn write_input_schema(&self) -> Arc<Map<String, Value>> {
        let mut schema = self.written(self.signature().root, Direction::Input);
        let arguments = schema.entry("properties").or_insert_with(|| Map::new().into());
        if let (Some(body), Some(Value::Object(written))) =
            (&self.signature().body, arguments.get_mut(BODY))
        {
            body.annotate(&self.shared, written);
        }
        let is_basic = self.exposure().profile == SchemaProfile::Basic;
        Arc::new(if is_basic { basic(&schema) } else { schema })
    }

    /// The JSON Schema of a successful reply, if the document has one. It is in the provider's
    /// profile, or for the basic one, which is only for arguments, in the portable one.
    pub fn response_schema(&self) -> Option<&Value> {
        let write = || Some(Arc::new(self.written(self.response_id()?, Direction::Output).into()));
        self.response.get_or_init(write).as_deref()
    }

    /// A schema in the faithful profile if that is the provider's, and else in the portable one.
    pub(crate) fn written(&self, id: Id, direction: Direction) -> Map<String, Value> {
        let Shared { api, schemas, exposure } = &*self.shared;
        let operations = api.operations.len().max(1);
        let scaled = api.document.bytes().saturating_mul(LISTING_BYTES_PER_BYTE);
        let share = scaled.saturating_add(LISTING_BYTES) / operations;
        if exposure.profile == SchemaProfile::Faithful {
            let allowance =
                (FAITHFUL_LISTING_BYTES / operations).max(MIN_FAITHFUL_BYTES.min(share));
            if let Some(schema) = schema::faithful(schemas, id, direction, allowance) {
                return schema;
            }
            let kilobytes = allowance >> 10;
            let flaw = format!(
                "it refers to over {kilobytes} KB of schemas, so the portable profile is used"
            );
            api.document.report(&self.source.pointer, flaw);
        }
        schema::portable(schemas, id, direction, share)
    }

    /// "reads", "writes" or "deletes", if the method alone would suggest another effect.
    #[doc(hidden)]
    pub fn unusual_effect(&self) -> Option<&'static str> {
        (Effect::of_method(self.http_method()) != self.effect()).then(|| self.effect().verb())
    }

    /// Whether it is a POST that counts as a write, though its name or its path suggests a read.
    /// Only the user can say that it does, as by [`with_reads`](crate::OpenApiProvider::with_reads).
    #[doc(hidden)]
    pub fn looks_like_a_read(&self) -> bool {
        let id = self.operation_id.as_deref().unwrap_or_default();
        self.method == "POST"
            && self.effect() == Effect::Write
            && verbs::post_suggests_reading(&self.path, id)
    }
}
