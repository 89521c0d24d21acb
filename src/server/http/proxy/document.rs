//! Fetches the metadata document that a client's id is the URL of. Anyone can name that URL.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, StatusCode, header::ACCEPT};
use url::Url;

use super::{
    clients::{AuthMethod, Client, Metadata},
    failure::{ErrorCode::InvalidClient, Failure},
};
use crate::{
    base::setting::Setting,
    net::{Deadline, Fault, Network, Refusal, Trust, authority, look_up, read_body},
    request::Request,
};

const MAX_URL_BYTES: usize = 500;
const MAX_BYTES: usize = 10 << 10;
const TIMEOUT: Duration = Duration::from_secs(5);

/// The client, and the host that vouches for it.
pub async fn client_at(network: &Network, id: &str) -> Result<(Client, String), Failure> {
    let url = document_url(id).ok_or_else(|| {
        InvalidClient.because("a client_id that is a URL must be a plain HTTPS URL with a path")
    })?;
    let deadline = Deadline::after(TIMEOUT);
    let body = deadline.bound(fetch(network, &url, deadline)).await.map_err(|fault| {
        tracing::info!("cannot fetch the client's document {url}: {}", describe(&fault, &url));
        // The cause would tell a stranger which names and ports exist behind this server.
        InvalidClient.because("the client's metadata document cannot be fetched")
    })?;
    let unusable = |why: &str| InvalidClient.because(&format!("in the client's document, {why}"));
    let metadata = Metadata::parse(&body).map_err(|failure| unusable(&failure.description))?;
    if metadata.client_id.as_deref() != Some(id) {
        return Err(unusable("client_id is not the document's own URL"));
    }
    if metadata.token_endpoint_auth_method.is_some_and(|method| method != AuthMethod::None) {
        return Err(unusable("token_endpoint_auth_method must be none"));
    }
    let client = metadata.into_client().map_err(|failure| unusable(&failure.description))?;
    if client.name.is_none() {
        return Err(unusable("client_name is missing"));
    }
    Ok((client, url.authority().to_owned()))
}

/// Accepts only a normalized URL, since dot segments or an odd spelling could mislead.
fn document_url(id: &str) -> Option<Url> {
    let url = Url::parse(id).ok().filter(|url| url.as_str() == id && id.len() <= MAX_URL_BYTES)?;
    let is_plain = url.fragment().is_none() && !url.authority().contains('@');
    (url.scheme() == "https" && url.path() != "/" && is_plain).then_some(url)
}

async fn fetch(network: &Network, url: &Url, deadline: Deadline) -> Result<Vec<u8>, Fault> {
    // The guard leaves a name that does not resolve to the proxy, which may know private ones.
    if let Some(name) = url.domain().filter(|_| network.proxy.is_some())
        && !network.guard.names(url)
    {
        let found = look_up(network.resolver.as_ref(), name).await;
        let found = found.map_err(|error| Refusal(error.to_string()))?;
        network.guard.check_resolved(name, &found, url.port_or_known_default())?;
    }
    let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
    let request = Request { method: Method::GET, url: url.clone(), headers, body: None };
    let mut head =
        network.check_destination(request, Trust::Foreign, deadline).await?.send().await?;
    if head.status() != StatusCode::OK {
        return Err(Fault::Other(format!("the server answered {}", head.status())));
    }
    Ok(read_body(None, &mut head, MAX_BYTES, None, None).await?.into())
}

/// `Fault::describe` would advise settings that do not apply here.
fn describe(fault: &Fault, url: &Url) -> String {
    match fault {
        Fault::Blocked(_) => {
            let allow = Setting::AllowClientHost.with(authority(url));
            format!("its address is not public; if it is meant to be reached, give {allow}")
        }
        Fault::Timeout(time) => format!("it took over {} s", time.as_secs()),
        Fault::TooLarge(limit) => format!("it has over {limit} bytes"),
        fault => fault.describe(url),
    }
}
