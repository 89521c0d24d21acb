//! Costly inputs, judged by the work or the bytes that they take, never by time.

mod arguments;
mod calls;
mod documents;
mod replies;
mod secrets;
#[cfg(feature = "cli")]
mod server;
