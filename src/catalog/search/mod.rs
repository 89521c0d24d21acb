//! A query in, the best operations out.
