//! Flags and a config file in, a server or output for people out.
