//! What the destination of a value allows beyond its schema.

/// How a value is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Destination {
    #[default]
    Json,
    /// In a path, a header or a cookie, or as a body of text or bytes.
    Text,
    Query,
    Form,
    Multipart,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Leniency {
    pub destination: Destination,
    /// An object within a query or a form may be written as JSON.
    pub nests_json: bool,
    /// A file object may stand for a string of base64.
    pub takes_files: bool,
    /// It is a merge patch: no field is required, and `null` removes one.
    pub is_partial: bool,
    /// It is sent whatever its faults, so nothing is left out of it either.
    pub is_unchecked: bool,
    /// Its schema may be wrong about types too, so JSON is sent in the types that it came in.
    pub keeps_types: bool,
    /// A `null` or `""` that the schema refuses is a fault, and not a way to leave a field out.
    pub refuses_blanks: bool,
    /// The same for `""` alone.
    pub refuses_empty_strings: bool,
    /// An undeclared field is a fault if it looks like a typo for a declared one that is absent.
    pub refuses_typos: bool,
    /// The caller saw the basic profile, which lists some values as JSON in a string.
    pub is_basic: bool,
    /// A value that is [`APART`](super::APART) passes.
    pub has_parts_apart: bool,
}

impl Leniency {
    pub fn to(destination: Destination) -> Self {
        Self { destination, ..Self::default() }
    }

    /// Whether it is sent as text, so that a number may stay in a string that holds all its digits.
    pub(super) fn is_textual(self) -> bool {
        self.destination != Destination::Json
    }

    /// Whether a value within this many objects is a query parameter or a form's field, or an item
    /// of one.
    pub(super) fn is_field_at(self, objects: usize) -> bool {
        match self.destination {
            Destination::Query => objects == 0,
            Destination::Form | Destination::Multipart => objects == 1,
            Destination::Json | Destination::Text => false,
        }
    }

    /// Whether a scalar within this many objects is sure to be written as text, and not as JSON.
    pub(super) fn writes_text_at(self, objects: usize) -> bool {
        self.is_field_at(objects)
            || match self.destination {
                Destination::Text => true,
                Destination::Query | Destination::Form => !self.nests_json,
                Destination::Json | Destination::Multipart => false,
            }
    }
}
