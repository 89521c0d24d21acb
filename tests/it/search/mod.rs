//! Search mode and its ranking.
