//! What a handler lists: its name, its instructions, its tools, resources and prompts.

use serde_json::{Map, Value};

use super::{OpenApiHandler, Prompt};
use crate::{
    OpenApiError, Result,
    base::text::{shorten, unknown},
    catalog::{Effect, ExtractedOperation, Mode, ResourceDefinition, ToolDefinition},
};

impl OpenApiHandler {
    /// The [name](Self::with_name), or else the document's `info.title`, or those of all APIs.
    pub fn title(&self) -> &str {
        &self.parts.title
    }

    /// The document's `info.version`, or those of all APIs.
    pub fn version(&self) -> &str {
        &self.parts.version
    }

    /// The [guide](Self::with_instructions). Then, in search mode, how to use the four tools, and a
    /// short map of the API.
    pub fn server_instructions(&self) -> Option<String> {
        let of_search = self.parts.discovery.map(|discovery| (discovery.instructions)(self));
        self.parts.guide.clone().into_iter().chain(of_search).reduce(|a, b| format!("{a}\n\n{b}"))
    }

    /// [`Mode::Tools`] or [`Mode::Search`]: what [`Mode::Auto`] came to.
    pub fn mode(&self) -> Mode {
        if self.parts.discovery.is_some() { Mode::Search } else { Mode::Tools }
    }

    /// The exposed operations of all APIs.
    pub fn operations(&self) -> impl Iterator<Item = &ExtractedOperation> {
        self.services().flat_map(|service| self.operations_of(service))
    }

    fn listed(&self) -> impl Iterator<Item = &ExtractedOperation> {
        self.operations().take_while(|_| self.parts.discovery.is_none())
    }

    fn listed_as_tools(&self) -> impl Iterator<Item = &ExtractedOperation> {
        let listed =
            self.operations().filter(|it| self.parts.discovery.is_none() || it.is_listed());
        listed.filter(|it| it.is_tool() && self.named_tool(it.name()).is_none())
    }

    /// The tools to list, in a stable order.
    pub fn tool_definitions(&self) -> &[ToolDefinition] {
        self.parts.tool_listing.get_or_init(|| self.tools_from(0).collect())
    }

    /// The names of the tools to list.
    #[cfg(any(feature = "rmcp", feature = "scripts"))]
    pub(crate) fn tool_names(&self) -> impl Iterator<Item = &str> {
        let named = self.parts.tools.iter().map(|tool| tool.definition.name.as_str());
        self.listed_as_tools().map(ExtractedOperation::name).chain(named)
    }

    /// The tools to list from this position on, each built when it is asked for.
    pub(crate) fn tools_from(&self, start: usize) -> impl Iterator<Item = ToolDefinition> {
        let named =
            self.parts.tools.iter().skip(start.saturating_sub(self.listed_as_tools().count()));
        let operations = self.listed_as_tools().skip(start);
        operations
            .map(ExtractedOperation::tool_definition)
            .chain(named.map(|tool| tool.definition.clone()))
    }

    /// The resources to list, in a stable order. In search mode none is listed, though all can be
    /// read.
    pub fn resource_definitions(&self) -> &[ResourceDefinition] {
        let definitions = self.listed().filter_map(ExtractedOperation::resource_definition);
        self.parts.resource_listing.get_or_init(|| definitions.collect())
    }

    /// What [`with_instructions`](Self::with_instructions) was given.
    #[doc(hidden)]
    pub fn guide(&self) -> Option<&str> {
        self.parts.guide.as_deref()
    }

    /// The prompts to list.
    pub fn prompts(&self) -> &[Prompt] {
        &self.parts.prompts
    }

    /// The prompt of this name, and its text with the arguments in it.
    pub(crate) fn fill_prompt(
        &self,
        name: &str,
        arguments: &Map<String, Value>,
    ) -> Result<(&Prompt, String)> {
        let prompt = self.prompts().iter().find(|prompt| prompt.name == name).ok_or_else(|| {
            let known: Vec<_> = self.prompts().iter().map(|it| it.name.as_str()).collect();
            OpenApiError::invalid(&shorten(name, 200), unknown("prompt", name, &known))
        })?;
        Ok((prompt, prompt.fill(arguments)?))
    }

    /// Each saved tool, with its effect and the names of the operations that it may call.
    #[doc(hidden)]
    pub fn saved_tools(&self) -> impl Iterator<Item = (&ToolDefinition, Effect, &[String])> {
        self.parts.tools.iter().filter_map(|tool| {
            let (effect, operations) = tool.saved.as_ref()?;
            Some((&tool.definition, *effect, operations.as_slice()))
        })
    }

    pub(crate) fn saved_tool(&self, name: &str) -> Option<&ToolDefinition> {
        self.named_tool(name).filter(|tool| tool.saved.is_some()).map(|tool| &tool.definition)
    }

    /// Whether the tool of this name promises structured content.
    pub(crate) fn has_output_schema(&self, name: &str) -> bool {
        self.named_tool(name).is_some_and(|tool| tool.definition.output_schema.is_some())
    }
}
