//! What is exposed, and under which name.

mod search;
