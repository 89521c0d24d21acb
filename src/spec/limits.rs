//! The limits on a document. `docs/limits.md` states them.
//!
//! What can expand is limited to a fixed amount plus a multiple of the document's size, so that
//! time and memory grow linearly with it.

const MIB: usize = 1 << 20;

/// The size of a document together with the files that it refers to.
pub(crate) const MAX_DOCUMENT_BYTES: usize = 256 * MIB;
/// How many objects and arrays may lie inside each other.
pub(super) const MAX_NESTING: usize = 128;
/// The length of a JSON pointer or a URL, each of which is copied for all that lies under it.
pub(crate) const MAX_ADDRESS_BYTES: usize = 4096;
/// How much text YAML anchors, aliases and merge keys may copy.
pub(super) const MAX_ALIAS_BYTES: usize = 64 * MIB;
/// How many values aliases may copy in all files together, plus some for each byte.
pub(super) const ALIAS_VALUES: usize = 250_000;
pub(super) const ALIAS_VALUES_PER_BYTE: usize = 2;
/// How many other files and URLs a document may ask for.
pub(super) const MAX_FILES: usize = 10_000;
/// How many flaws are kept.
pub(super) const MAX_FLAWS: usize = 50_000;
/// Text of this length takes about as much memory as one JSON value, and counts as one.
pub(crate) const BYTES_PER_VALUE: usize = 64;

/// How many values an overlay may write into a document that has this many.
pub(super) fn overlay_values(values: usize) -> usize {
    values.saturating_mul(4).saturating_add(500_000).min(2_000_000)
}

/// How many steps an overlay may take to find its targets in a document of this many values.
pub(super) fn overlay_steps(values: usize) -> usize {
    values.saturating_mul(500).saturating_add(50_000_000)
}

/// How much the operations of a document of this size may repeat.
pub(super) fn repeated_bytes(document: usize) -> usize {
    document.saturating_mul(16).saturating_add(64 * MIB)
}

pub(super) fn too_large() -> String {
    format!("it is larger than the limit of {} MiB", MAX_DOCUMENT_BYTES / MIB)
}

pub(super) fn too_deep() -> String {
    format!("its nesting is deeper than the limit of {MAX_NESTING} levels")
}

pub(super) fn too_many_aliased_values() -> String {
    format!(
        "its YAML aliases expand past the limit of {ALIAS_VALUES} values \
         plus {ALIAS_VALUES_PER_BYTE} for each byte of YAML,"
    )
}

pub(super) fn too_repetitive(limit: usize) -> String {
    format!(
        "its operations repeat shared descriptions, parameters and the like past the limit of \
         {} MiB for a document of its size",
        limit / MIB
    )
}
