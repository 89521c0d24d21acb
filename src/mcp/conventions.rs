//! Names the choices in which the two adapters differ. Clients rely on each side's.

use crate::{ResourceDefinition, ToolDefinition};

#[derive(Clone, Copy)]
pub(super) struct Conventions {
    /// Otherwise it is an error result, which clients show to the model.
    pub unknown_tool_is_protocol_error: bool,
    /// Whether the API's 404 or 410 makes a resource "not found", rather than a failed request.
    pub api_can_say_not_found: bool,
    /// Whether a blob is at `openapi://reply/{tool}`, rather than at `openapi://reply`.
    pub blob_uri_names_the_tool: bool,
    /// Whether a tool that reads has the two hints that mean something only for a write.
    pub reads_have_write_hints: bool,
    /// Whether a URI with a placeholder is listed as a resource as well as a template.
    pub lists_placeholders_as_resources: bool,
    /// Otherwise audio is sent as a blob.
    pub client_knows_audio: bool,
}

/// MCP's tool annotations.
pub(super) struct Hints {
    pub read_only: bool,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
}

impl Conventions {
    pub const TURBOMCP: Self = Self {
        unknown_tool_is_protocol_error: true,
        api_can_say_not_found: false,
        blob_uri_names_the_tool: false,
        reads_have_write_hints: true,
        lists_placeholders_as_resources: true,
        client_knows_audio: true,
    };

    #[cfg(feature = "rmcp")]
    pub const RMCP: Self = Self {
        unknown_tool_is_protocol_error: false,
        api_can_say_not_found: true,
        blob_uri_names_the_tool: true,
        reads_have_write_hints: false,
        lists_placeholders_as_resources: false,
        client_knows_audio: true,
    };

    pub fn hints(self, tool: &ToolDefinition) -> Hints {
        let has_all = self.reads_have_write_hints || !tool.read_only;
        Hints {
            read_only: tool.read_only,
            destructive: has_all.then_some(tool.destructive),
            idempotent: has_all.then_some(tool.idempotent),
        }
    }

    pub fn lists_as_resource(self, resource: &ResourceDefinition) -> bool {
        self.lists_placeholders_as_resources || !resource.uri.contains('{')
    }

    /// An embedded resource needs a URI, though a reply can be read at none.
    pub fn blob_uri(self, tool: &str) -> String {
        match self.blob_uri_names_the_tool {
            true => format!("openapi://reply/{tool}"),
            false => "openapi://reply".to_owned(),
        }
    }
}
