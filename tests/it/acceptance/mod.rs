//! Black-box cases for the command, kept as data.
