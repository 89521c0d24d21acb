//! The limits on a document. `docs/documents.md` states them.

const MIB: usize = 1 << 20;

/// The size of a document together with the files that it refers to.
pub(crate) const MAX_DOCUMENT_BYTES: usize = 256 * MIB;
/// How many objects and arrays may lie inside each other.
pub(super) const MAX_NESTING: usize = 128;
/// How much text YAML anchors and aliases may copy.
pub(super) const MAX_ALIAS_BYTES: usize = 64 * MIB;
/// How many other files and URLs a document may ask for.
pub(super) const MAX_FILES: usize = 10_000;
/// How many JSON values one overlay may write. A long string counts as several.
pub(super) const MAX_OVERLAY_VALUES: usize = 2_000_000;

pub(super) fn too_large() -> String {
    format!("it is larger than the limit of {} MiB", MAX_DOCUMENT_BYTES / MIB)
}

pub(super) fn too_deep() -> String {
    format!("its nesting is deeper than the limit of {MAX_NESTING} levels")
}

pub(super) fn too_many_aliases() -> String {
    format!("its YAML aliases expand past the limit of {} MiB", MAX_ALIAS_BYTES / MIB)
}
