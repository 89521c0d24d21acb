//! The handler's definitions, as pages of the SDK's types.

use rmcp::{
    ErrorData,
    model::{
        CacheScope, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, MetaObject,
        PaginatedRequestParams, Resource, ResourceTemplate, Tool, ToolAnnotations,
    },
};
use turbomcp_openapi::{OpenApiHandler, ResourceDefinition, ToolDefinition};

/// How long a client may keep a list. Only a reload changes one.
pub const TTL_MS: u64 = 60_000;
/// Every caller gets the same lists, but they may describe a private API: no shared cache.
const SCOPE: CacheScope = CacheScope::Private;
/// Pages are large because many clients read only the first.
const PAGE_ITEMS: usize = 2_500;
/// The TypeScript SDK ends a stdio connection at a message of 10 MiB.
const PAGE_BYTES: usize = 8 << 20;

type Asked = Option<PaginatedRequestParams>;

pub fn tools(handler: &OpenApiHandler, asked: Asked) -> Result<ListToolsResult, ErrorData> {
    let (page, next_cursor) = page(handler.tool_definitions(), asked)?;
    let result = ListToolsResult::with_all_items(page.iter().map(tool).collect());
    Ok(ListToolsResult { next_cursor, ..result }.with_ttl_ms(TTL_MS).with_cache_scope(SCOPE))
}

pub fn resources(handler: &OpenApiHandler, asked: Asked) -> Result<ListResourcesResult, ErrorData> {
    let (page, next_cursor) = page(handler.resource_definitions(), asked)?;
    let result = ListResourcesResult::with_all_items(page.iter().filter_map(resource).collect());
    Ok(ListResourcesResult { next_cursor, ..result }.with_ttl_ms(TTL_MS).with_cache_scope(SCOPE))
}

pub fn templates(
    handler: &OpenApiHandler,
    asked: Asked,
) -> Result<ListResourceTemplatesResult, ErrorData> {
    let (page, next_cursor) = page(handler.resource_definitions(), asked)?;
    let items = page.iter().filter_map(template).collect();
    let result = ListResourceTemplatesResult::with_all_items(items);
    let result = ListResourceTemplatesResult { next_cursor, ..result };
    Ok(result.with_ttl_ms(TTL_MS).with_cache_scope(SCOPE))
}

/// Whether a client would see no difference in any list.
pub fn are_same(one: &OpenApiHandler, other: &OpenApiHandler) -> bool {
    one.tool_definitions() == other.tool_definitions()
        && one.resource_definitions() == other.resource_definitions()
}

fn tool(definition: &ToolDefinition) -> Tool {
    let ToolDefinition { name, description, input_schema, meta, .. } = definition;
    let mut hints = ToolAnnotations::new().read_only(definition.read_only);
    if !definition.read_only {
        hints = hints.destructive(definition.destructive).idempotent(definition.idempotent);
    }
    let mut tool = Tool::new(name.clone(), description.clone(), input_schema.clone());
    tool.annotations = Some(hints);
    tool.meta = (!meta.is_empty()).then(|| MetaObject(meta.clone()));
    tool
}

/// A URI with a placeholder cannot be read as it stands, so it is listed only as a template.
fn resource(definition: &ResourceDefinition) -> Option<Resource> {
    (!definition.uri.contains('{')).then(|| {
        let mut resource = Resource::new(&definition.uri, &definition.name);
        resource.description.clone_from(&definition.description);
        resource.with_mime_type(&definition.media_type)
    })
}

fn template(definition: &ResourceDefinition) -> Option<ResourceTemplate> {
    let mut template = ResourceTemplate::new(definition.uri_template.as_ref()?, &definition.name);
    template.description.clone_from(&definition.description);
    Some(template.with_mime_type(&definition.media_type))
}

trait Listed {
    /// What no other item of the list has.
    fn key(&self) -> &str;
    /// About how long it is as JSON.
    fn bytes(&self) -> usize;
}

impl Listed for ToolDefinition {
    fn key(&self) -> &str {
        &self.name
    }

    fn bytes(&self) -> usize {
        self.size()
    }
}

impl Listed for ResourceDefinition {
    fn key(&self) -> &str {
        &self.uri
    }

    fn bytes(&self) -> usize {
        let uri = self.uri_template.as_ref().unwrap_or(&self.uri);
        uri.len() + self.name.len() + self.description.as_ref().map_or(0, String::len)
    }
}

/// A cursor is the key of the page's first item. Unlike an offset, it means the same to every
/// replica, also while a new document is being rolled out.
fn page<T: Listed>(all: &[T], asked: Asked) -> Result<(&[T], Option<String>), ErrorData> {
    let start = match asked.and_then(|asked| asked.cursor).filter(|cursor| !cursor.is_empty()) {
        None => 0,
        Some(cursor) => all.iter().position(|item| item.key() == cursor).ok_or_else(|| {
            ErrorData::invalid_params("unknown cursor; list again from the start", None)
        })?,
    };
    let rest = &all[start..];
    let mut bytes = 0;
    let fitting = rest.iter().take(PAGE_ITEMS).take_while(|item| {
        let first = bytes == 0;
        bytes += item.bytes();
        first || bytes <= PAGE_BYTES
    });
    let (page, later) = rest.split_at(fitting.count());
    Ok((page, later.first().map(|item| item.key().to_owned())))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Listed for (&str, usize) {
        fn key(&self) -> &str {
            self.0
        }

        fn bytes(&self) -> usize {
            self.1
        }
    }

    #[test]
    fn a_page_ends_at_its_byte_limit_but_is_never_empty() {
        let all = [("a", PAGE_BYTES - 1), ("b", 1), ("c", 1), ("d", PAGE_BYTES + 1), ("e", 1)];
        let (mut pages, mut cursor) = (Vec::new(), None);
        for _ in 0..4 {
            let asked = PaginatedRequestParams::default().with_cursor(cursor);
            let (items, next) = page(&all, Some(asked)).unwrap();
            pages.push(items.iter().map(Listed::key).collect::<String>());
            cursor = next;
        }
        assert_eq!(pages, ["ab", "c", "d", "e"]);
        assert_eq!(cursor, None);
    }
}
