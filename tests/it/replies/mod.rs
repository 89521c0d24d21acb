//! Replies, shaped and paged.
