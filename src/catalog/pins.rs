//! Says what pins mean for the fields of a body.

use serde_json::Value;

use crate::api::MediaKind;

/// What the name of a pin starts with if it is for a field of the body.
pub(crate) const BODY_PREFIX: &str = "body.";

/// A field of the body that is hidden from the caller, and always sent.
pub(crate) struct PinnedField {
    pub name: String,
    pub(super) text: String,
    /// In the type that its schema wants.
    pub json: Value,
}

impl PinnedField {
    /// A form gets the text as it was written.
    pub fn value(&self, kind: MediaKind) -> Value {
        let is_form = matches!(kind, MediaKind::Form | MediaKind::Multipart);
        if is_form && !self.json.is_array() && !self.json.is_object() {
            self.text.as_str().into()
        } else {
            self.json.clone()
        }
    }
}

/// Whether it is one of the two headers that callers do not set, but a pin can.
pub(super) fn is_media_header(name: &str) -> bool {
    name.eq_ignore_ascii_case("accept") || name.eq_ignore_ascii_case("content-type")
}
