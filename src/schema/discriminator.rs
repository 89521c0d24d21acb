//! A discriminator's mapping as plain `enum`s, for the profile that has no `discriminator`.

use serde_json::{Map, Value, json};

use super::{Schema, node::last_token};

/// Gives the tag of `written`, the listed form of `schema`, the values that `parent` maps to it.
/// A schema that is its own parent and no target of the mapping may have any of them.
pub(super) fn show_tag(
    parent: &Schema,
    schema: &Schema,
    written: &mut Map<String, Value>,
) -> Option<()> {
    let discriminator = parent.keywords.get("discriminator")?;
    let mapping = discriminator.get("mapping")?.as_object()?;
    let name = schema.name();
    let leads_here = |target: &Value| target.as_str().map(last_token) == name;
    let is_base = std::ptr::eq(parent, schema) && !mapping.values().any(leads_here);
    let tags = mapping.iter().filter(|(_, target)| is_base || leads_here(target));
    let tags: Vec<_> = tags.map(|(tag, _)| tag.as_str()).collect();

    let property = discriminator.get("propertyName")?.as_str()?;
    let tag = written.get_mut("properties")?.get_mut(property)?.as_object_mut()?;
    let is_open_text =
        tag.get("type").is_none_or(|kind| kind == "string") && !tag.contains_key("const");
    if is_open_text && !tags.is_empty() {
        tag.entry("enum").or_insert(json!(tags));
    }
    Some(())
}
