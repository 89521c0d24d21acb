//! Sends requests to the API. Nothing else in the crate reaches the network.
//!
//! [`guard`] judges destinations and [`transport`] alone holds a client, so nothing is sent
//! unjudged. Around them, [`sender`] sends one request with its credentials, retries and redirects,
//! and [`fetch`] reads one document.

mod body;
mod budget;
mod call;
mod credentials;
mod deadline;
mod fault;
mod fetch;
mod guard;
mod limits;
mod network;
mod note;
mod redirect;
mod retry;
mod secrets;
mod sender;
mod signer;
mod stream;
mod transport;
mod write_tracker;

pub(crate) use budget::Reservation;
pub(crate) use call::{Access, Call, Response, Upstream};
#[cfg(feature = "aws")]
pub use credentials::Aws;
pub use credentials::{
    Credential, CredentialAdvice, CredentialSource, DeviceCode, Header, Login, Logout, OAuthClient,
    SignedIn, Token,
};
pub(crate) use deadline::Deadline;
pub(crate) use fetch::{Fetch, FetchOptions, Fetched, bare, fetch_document};
pub use network::Network;
pub(crate) use note::Stop;
pub use note::{Note, Pages};

pub(crate) use secrets::MASK;
pub(crate) use signer::DynSigner;
pub use signer::RequestSigner;
pub(crate) use stream::Reading;
pub use write_tracker::WriteTracker;
