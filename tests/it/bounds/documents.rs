//! Small documents that expand, and very large ones.
