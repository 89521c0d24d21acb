//! Bounds the names that a query, a cookie or a form repeats.
//!
//! `{"long": [1, 2]}` goes out as `long[0]=1&long[1]=2`, so a long key over many values would take
//! the square of its size. All else that is written grows with the arguments.

use std::cell::Cell;

use crate::{OpenApiError, base::setting::Setting};

const SPARE_BYTES: usize = 256 << 10;
/// Enough for a name of 120 bytes on every digit of a list.
const BYTES_PER_GIVEN_BYTE: usize = 64;

/// The bytes of names that one request may still write.
pub(super) struct NameBudget {
    limit: usize,
    /// Whether the limit is the setting's, and not a multiple of the arguments' size.
    is_configured: bool,
    used: Cell<usize>,
}

impl NameBudget {
    /// For arguments of `size` bytes, where `max_bytes` are allowed.
    pub fn new(size: usize, max_bytes: usize) -> Self {
        let scaled = size.saturating_mul(BYTES_PER_GIVEN_BYTE);
        let limit = scaled.min(max_bytes).saturating_add(SPARE_BYTES);
        Self { limit, is_configured: max_bytes < scaled, used: Cell::new(0) }
    }

    /// A copy of `name`, or `None` from the limit on.
    pub fn copy(&self, name: &str) -> Option<String> {
        self.used.update(|used| used.saturating_add(name.len()));
        (self.used.get() <= self.limit).then(|| name.to_owned())
    }

    /// Fails if a name was left out.
    pub fn finish(&self) -> Result<(), OpenApiError> {
        if self.used.get() <= self.limit {
            return Ok(());
        }
        let mut reason = format!(
            "a key is written again for each value under it, and these keys would pass the limit \
             of {} bytes; give shorter keys or fewer values",
            self.limit
        );
        if self.is_configured {
            reason += &format!(", or raise {}", Setting::MaxArgumentBytes);
        }
        Err(OpenApiError::invalid("arguments", reason))
    }
}
