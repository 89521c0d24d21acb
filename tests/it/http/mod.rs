//! The command as an HTTP service.
