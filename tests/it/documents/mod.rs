//! Documents as people write and save them.
