//! Finds a name for the user who has logged in. It is only ever shown, so nothing is verified.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::{HeaderMap, HeaderValue, Method, header::AUTHORIZATION};
use serde_json::Value;
use url::Url;

use super::{
    exchange::{TIMEOUT, send},
    response::Granted,
};
use crate::{
    net::{Deadline, Network},
    request::Request,
};

const NAME_CLAIMS: [&str; 4] = ["preferred_username", "email", "name", "sub"];
const MAX_NAME_CHARACTERS: usize = 100;

/// From the ID token, the UserInfo endpoint, or an access token that is a JWT.
pub(super) async fn user(
    granted: &Granted,
    userinfo: Option<&Url>,
    network: &Network,
) -> Option<String> {
    let access_token = granted.access_token.secret();
    let id_token = granted.id_token.as_str();
    // Without an ID token the scope `openid` was not granted, and UserInfo would refuse.
    let asked = match userinfo.filter(|_| id_token.is_some()) {
        Some(url) => fetch_userinfo(url, access_token, network).await,
        None => None,
    };
    let sources = [id_token.and_then(claims), asked, claims(access_token)];
    let find = |claim| sources.iter().flatten().find_map(|claims| claims.get(claim)?.as_str());
    let name = NAME_CLAIMS.into_iter().filter_map(find).find(|name| !name.is_empty())?;
    Some(name.chars().take(MAX_NAME_CHARACTERS).collect())
}

pub(super) fn claims(jwt: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1)?).ok()?).ok()
}

async fn fetch_userinfo(url: &Url, token: &str, network: &Network) -> Option<Value> {
    let mut bearer = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    bearer.set_sensitive(true);
    let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer)]);
    let request = Request { method: Method::GET, url: url.clone(), headers, body: None };
    let (status, body) = send(network, request, Deadline::after(TIMEOUT)).await.ok()?;
    serde_json::from_slice(&body).ok().filter(|_| status.is_success())
}
