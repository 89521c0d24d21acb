//! An HTTP response in, content for a model out.
