//! A request in, the API's response out: the only way to the network.
//!
//! [`guard`] judges destinations and [`transport`] alone holds a client, so nothing is sent
//! unjudged. Around them, [`trip`] runs one call (credentials, retries, redirects) and [`fetch`]
//! reads one document.

mod body;
mod call;
mod credentials;
mod deadline;
mod fault;
mod fetch;
mod guard;
mod limits;
mod network;
mod redirect;
mod retry;
mod secrets;
mod transport;
mod trip;

pub(crate) use call::{Access, Call, Response, Upstream};
pub use credentials::{Credential, CredentialSource, Header, Token};
pub(crate) use deadline::Deadline;
pub(crate) use fetch::fetch_document;
pub use network::Network;
pub(crate) use secrets::MASK;
