//! A running server: oversized messages, reloads, and a log that nobody reads.
