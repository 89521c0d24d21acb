//! The definition of a tool.

use std::sync::Arc;

use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Map, Value, json};

/// A tool as a client lists it. It serializes to MCP's form.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// The name under which it is called.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Arc<Map<String, Value>>,
    /// The JSON Schema of its result. The reply's first block is then a JSON object, which clients
    /// also get as structured content.
    pub output_schema: Option<Arc<Map<String, Value>>>,
    /// MCP's `readOnlyHint`.
    pub read_only: bool,
    /// MCP's `destructiveHint`.
    pub destructive: bool,
    /// MCP's `idempotentHint`.
    pub idempotent: bool,
    /// MCP's `_meta`: the operation's `method`, `path` and `operationId`.
    pub meta: Map<String, Value>,
}

impl ToolDefinition {
    /// The bytes that it takes in a listing.
    pub fn size(&self) -> usize {
        // The other hints have no meaning on a read, so a client does not get them.
        let hints = if self.read_only { json!({"readOnlyHint": true}) } else { self.hints() };
        let mut json = Vec::new();
        let written = self.write(&hints, &mut serde_json::Serializer::new(&mut json));
        written.map_or(0, |()| json.len())
    }

    fn hints(&self) -> Value {
        json!({
            "readOnlyHint": self.read_only,
            "destructiveHint": self.destructive,
            "idempotentHint": self.idempotent,
        })
    }

    fn write<S: Serializer>(&self, hints: &Value, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", &self.name)?;
        map.serialize_entry("description", &self.description)?;
        map.serialize_entry("inputSchema", &*self.input_schema)?;
        if let Some(schema) = &self.output_schema {
            map.serialize_entry("outputSchema", &**schema)?;
        }
        map.serialize_entry("annotations", hints)?;
        if !self.meta.is_empty() {
            map.serialize_entry("_meta", &self.meta)?;
        }
        map.end()
    }
}

impl Serialize for ToolDefinition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.write(&self.hints(), serializer)
    }
}
