//! Replies that are costly to shape.
