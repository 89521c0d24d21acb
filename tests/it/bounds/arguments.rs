//! Arguments that are small to send and costly to handle.
