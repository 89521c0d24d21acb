//! Discriminators: which value of a tag means which schema.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Schema, node::last_token};

/// Listing more would fill a tool with one family.
pub(super) const MAX_SUBTYPES: usize = 32;
/// A listing searches the mapping once for each branch, so it leaves a longer one aside.
const MAX_LISTED_TAGS: usize = 16_384;
/// A longer mapping is too long for any portable schema, and worth sharing.
const MAX_COPIED_TAGS: usize = 256;

impl Schema {
    fn discriminator(&self) -> Option<&Value> {
        self.large_discriminator.as_deref().or_else(|| self.keywords.get("discriminator"))
    }

    /// Moves a discriminator with a long mapping out of the keywords.
    pub(super) fn share_discriminator(&mut self) {
        if self.written_mapping().is_some_and(|mapping| mapping.len() > MAX_COPIED_TAGS) {
            self.large_discriminator = self.keywords.shift_remove("discriminator").map(Arc::new);
        }
    }

    /// Takes the discriminator of a later part of an `allOf`, whose keywords it already has.
    pub(super) fn inherit_discriminator(&mut self, part: &Schema) {
        if part.discriminator().is_some() {
            self.large_discriminator.clone_from(&part.large_discriminator);
        }
        if self.large_discriminator.is_some() {
            self.keywords.shift_remove("discriminator");
        }
    }

    /// The property that its discriminator names.
    pub(super) fn tag_property(&self) -> Option<&str> {
        self.discriminator()?.get("propertyName")?.as_str()
    }

    /// The tag that means it where no mapping says otherwise.
    pub(super) fn implicit_tag(&self) -> Option<String> {
        self.origin.as_deref().map(tag_name)
    }

    fn written_mapping(&self) -> Option<&Map<String, Value>> {
        self.discriminator()?.get("mapping")?.as_object()
    }

    /// Each tag of its discriminator's mapping, with the name of the schema that it means.
    pub(super) fn mapping(&self) -> impl Iterator<Item = (&str, String)> {
        let written = self.written_mapping().into_iter().flatten();
        written.filter_map(|(tag, to)| Some((tag.as_str(), tag_name(to.as_str()?))))
    }

    /// The tags that its mapping gives to `branch`.
    pub(super) fn tags_of(&self, branch: &Schema) -> Vec<&str> {
        let name = branch.implicit_tag();
        let own = self.mapping().filter(|(_, meant)| Some(meant) == name.as_ref());
        own.map(|(tag, _)| tag).collect()
    }
}

/// A schema's name, alike from its pointer and from any reference to it. A schema that is a whole
/// file goes by the file's stem, since references reach it from different folders.
pub(super) fn tag_name(reference: &str) -> String {
    let name = last_token(reference);
    let stem = [".yaml", ".yml", ".json"].iter().find_map(|end| name.strip_suffix(end));
    stem.and_then(|stem| stem.rsplit('/').next()).unwrap_or(&name).to_owned()
}

/// Gives the tag of `written`, the portable form of `schema`, the values that `owner` maps to it:
/// that profile has no `discriminator`. A base may have any of them.
pub(super) fn show_tag(owner: &Schema, schema: &Schema, written: &mut Map<String, Value>) {
    let tag = owner.tag_property().and_then(|name| written.get_mut("properties")?.get_mut(name));
    let Some(Value::Object(tag)) = tag.filter(|_| schema.unions.is_empty()) else { return };
    if owner.written_mapping().is_some_and(|mapping| mapping.len() > MAX_LISTED_TAGS) {
        return;
    }
    let mut tags = owner.tags_of(schema);
    if tags.is_empty()
        && std::ptr::eq(owner, schema)
        && owner.mapping().nth(MAX_SUBTYPES * 4).is_none()
    {
        tags = owner.mapping().map(|(tag, _)| tag).collect();
    }
    let is_open_text =
        tag.get("type").is_none_or(|kind| kind == "string") && !tag.contains_key("const");
    if is_open_text && !tags.is_empty() {
        tag.entry("enum").or_insert(json!(tags));
    }
}
