//! Secrets in other encodings, and the cost of looking for them.
