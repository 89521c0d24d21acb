//! Every integration test, built as one binary.

#[cfg(feature = "cli")]
mod acceptance;
mod access;
#[cfg(feature = "cli")]
mod command;
mod documents;
mod house;
#[cfg(feature = "cli")]
mod http;
mod library;
mod properties;
mod recording_api;
mod replies;
mod search;
