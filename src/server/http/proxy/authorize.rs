//! Takes a browser from the client to the consent page, on to the API's sign-in, and back.

use std::time::Duration;

use axum::response::{IntoResponse, Redirect, Response};
use http::{HeaderMap, StatusCode, header::ORIGIN};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    clients::{self, Client},
    cookies, document,
    failure::{
        ErrorCode::{
            AccessDenied, InvalidRequest, ServerError, TemporarilyUnavailable,
            UnsupportedResponseType,
        },
        Failure,
    },
    page::Consent,
    parameters::Parameters,
    redirect::{Receiver, RedirectUri},
    seal,
    server::Proxy,
    tokens::Code,
};
use crate::base::text::leading;

/// For the consent page, and again for the API's sign-in.
const STEP_LIFETIME: Duration = Duration::from_secs(600);
/// Leaves a client time to try again while the API's server is down.
const CODE_LIFETIME: Duration = Duration::from_secs(300);
const MAX_STATE_BYTES: usize = 2_048;
const MAX_QUOTED_BYTES: usize = 200;

/// A client's request, once it has been checked. The names are short since it travels in `state`,
/// whose length some servers limit.
#[derive(Serialize, Deserialize)]
struct Authorization {
    /// The digest of the client's id.
    #[serde(rename = "c")]
    client: String,
    #[serde(rename = "r")]
    redirect_uri: String,
    #[serde(rename = "s")]
    state: Option<String>,
    #[serde(rename = "p")]
    challenge: String,
}

#[derive(Serialize, Deserialize)]
struct ConsentForm {
    authorization: Authorization,
    /// The digest of the cookie of the browser that was shown it.
    browser: String,
    /// The scopes that were shown. After a reload, or at another replica, the API may need others.
    scopes: Vec<String>,
}

/// The `state` that is sent to the API: the request, and the id of the user's approval.
#[derive(Serialize, Deserialize)]
struct State(Authorization, String);

/// RFC 6749, section 4.1.1. It always asks, since the API skips consent for a returning user.
pub async fn show_consent(
    proxy: &Proxy,
    headers: &HeaderMap,
    query: &Parameters,
) -> Result<Response, Failure> {
    let id = query.required("client_id")?;
    let (client, host) = if clients::is_url(id) {
        let (client, host) = document::client_at(&proxy.client_network, id).await?;
        (client, Some(host))
    } else {
        (clients::registered(&proxy.keys, id)?, None)
    };
    let (redirect_uri, redirect) = redirect_of(&client, query)?;
    let authorization = match Authorization::new(proxy, id, redirect_uri, query) {
        Ok(authorization) => authorization,
        Err(failure) => return refuse(proxy, redirect, query, failure),
    };
    let api = proxy.api();
    let (sign_in_page, scopes) = api.client.sign_in_page().await?;

    let is_id = |value: &&str| value.len() == 32 && value.bytes().all(|it| it.is_ascii_hexdigit());
    let cookie = cookies::get(headers, cookies::FORM).filter(is_id);
    let cookie = cookie.map_or_else(seal::random_id, |known| Ok(known.to_owned()))?;
    let form = ConsentForm { authorization, browser: seal::sha256(&cookie), scopes };
    let consent = Consent {
        client_name: client.name.as_deref(),
        client_host: host.as_deref(),
        redirect: &redirect,
        api: &api.title,
        sign_in_page: &sign_in_page,
        scopes: &form.scopes,
        resource: &proxy.resource,
        form: &proxy.keys.consent_form.seal(&form, STEP_LIFETIME)?,
    };
    Ok((cookies::set(cookies::FORM, &cookie, STEP_LIFETIME), consent.page()).into_response())
}

/// The redirect URI, as written and parsed. A client with only one need not name it.
fn redirect_of<'a>(
    client: &'a Client,
    query: &'a Parameters,
) -> Result<(&'a str, RedirectUri), Failure> {
    let asked = match (query.optional("redirect_uri")?, client.redirect_uris.as_slice()) {
        (None, [only]) => only,
        _ => query.required("redirect_uri")?,
    };
    RedirectUri::matching(asked, &client.redirect_uris)
        .filter(|_| asked.len() <= clients::MAX_REDIRECT_BYTES)
        .map(|uri| (asked, uri))
        .ok_or_else(|| InvalidRequest.because("the client has not registered this redirect_uri"))
}

/// Anyone can register a site, so an error that went there unasked would make this an open
/// redirector (RFC 9700, section 4.11.2). The user gets a link instead.
fn refuse(
    proxy: &Proxy,
    redirect: RedirectUri,
    query: &Parameters,
    failure: Failure,
) -> Result<Response, Failure> {
    let state = query.optional("state").ok().flatten().filter(|it| it.len() <= MAX_STATE_BYTES);
    let url = answer_url(proxy, redirect.url, state, Err(&failure));
    match redirect.receiver {
        Receiver::Loopback => Ok(Redirect::to(url.as_str()).into_response()),
        Receiver::Site | Receiver::App => Err(Failure { link: Some(url.into()), ..failure }),
    }
}

/// Takes the consent form.
pub async fn submit_consent(
    proxy: &Proxy,
    headers: &HeaderMap,
    form: &Parameters,
) -> Result<Response, Failure> {
    let opened = proxy.keys.consent_form.open(form.required("request")?);
    let ConsentForm { authorization, browser, scopes } =
        opened.map_err(|why| InvalidRequest.for_open_error("the form", why))?;
    let cookie = cookies::get(headers, cookies::FORM);
    let is_own_page = headers.get_all(ORIGIN).iter().all(|origin| *origin == proxy.issuer);
    if !is_own_page || !cookie.is_some_and(|it| seal::ct_eq(&seal::sha256(it), &browser)) {
        let why = "the form was not shown in this browser, or the browser keeps no cookies";
        return Err(InvalidRequest.because(why).with_status(StatusCode::FORBIDDEN));
    }
    if form.has("deny") || !form.has("approve") {
        return authorization
            .answer(proxy, Err(&AccessDenied.because("the user has denied access")));
    }
    let (keys, approval) = (&proxy.keys, seal::random_id()?);
    let proof = keys.approval_cookie.sign(&approval);
    let cookie = cookies::set(&cookies::approval(&approval), &proof, STEP_LIFETIME);
    let verifier = keys.code_verifier.sign(&approval);
    let state = keys.state.seal(&State(authorization, approval), STEP_LIFETIME)?;
    let url =
        proxy.api().client.authorization_url(&proxy.callback, &scopes, state, verifier).await?;
    Ok((cookie, Redirect::to(url.as_str())).into_response())
}

/// Takes the API's answer (RFC 6749, section 4.1.2), and passes it on to the client.
pub async fn callback(
    proxy: &Proxy,
    headers: &HeaderMap,
    query: &Parameters,
) -> Result<Response, Failure> {
    let opened = proxy.keys.state.open(query.required("state")?);
    let State(authorization, approval) =
        opened.map_err(|why| InvalidRequest.for_open_error("the state", why))?;
    // Otherwise an attacker could approve their own client, and send the API's link to a victim.
    let (name, proof) = (cookies::approval(&approval), proxy.keys.approval_cookie.sign(&approval));
    if !cookies::get(headers, &name).is_some_and(|cookie| seal::ct_eq(cookie, &proof)) {
        let why = "this sign-in was not approved in this browser, or is over already";
        return Err(InvalidRequest.because(why).with_status(StatusCode::FORBIDDEN));
    }
    if !proxy.api().client.may_have_sent(query.optional("iss")?).await? {
        return Err(InvalidRequest.because("the answer does not name the issuer that was asked"));
    }
    let answer = if let Some(error) = query.optional("error")? {
        authorization.answer(proxy, Err(&api_error(error, query.optional("error_description")?)))
    } else {
        let code = Code {
            client: authorization.client.clone(),
            redirect_uri: authorization.redirect_uri.clone(),
            challenge: authorization.challenge.clone(),
            approval,
            api_code: query.required("code")?.to_owned(),
        };
        authorization.answer(proxy, Ok(&proxy.keys.code.seal(&code, CODE_LIFETIME)?))
    };
    Ok((cookies::remove(&name), answer?).into_response())
}

/// Most errors of the API are about our request, which the client can do nothing about.
fn api_error(error: &str, description: Option<&str>) -> Failure {
    let code = match error {
        "access_denied" => AccessDenied,
        "temporarily_unavailable" => TemporarilyUnavailable,
        _ => ServerError,
    };
    let words = format!("the API answered {error} {}", description.unwrap_or_default());
    let failure = code.because(leading(&words, MAX_QUOTED_BYTES).trim_end());
    tracing::info!("a sign-in has failed: {}", failure.description);
    failure
}

impl Authorization {
    fn new(
        proxy: &Proxy,
        id: &str,
        redirect_uri: &str,
        query: &Parameters,
    ) -> Result<Self, Failure> {
        if query.required("response_type")? != "code" {
            return Err(UnsupportedResponseType.because("response_type must be code"));
        }
        let challenge = query.required("code_challenge")?;
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        let is_digest = challenge.len() == 43 && challenge.bytes().all(is_base64);
        if query.optional("code_challenge_method")? != Some("S256") || !is_digest {
            return Err(InvalidRequest.because("the code_challenge must be made with S256"));
        }
        query.check_resource(&proxy.resource)?;
        let state = query.optional("state")?;
        if state.is_some_and(|state| state.len() > MAX_STATE_BYTES) {
            return Err(InvalidRequest.because(&format!("state has over {MAX_STATE_BYTES} bytes")));
        }
        Ok(Self {
            client: seal::sha256(id),
            redirect_uri: redirect_uri.to_owned(),
            state: state.map(str::to_owned),
            challenge: challenge.to_owned(),
        })
    }

    /// Sends the browser to the client, with 303 so that no form goes along.
    fn answer(&self, proxy: &Proxy, code: Result<&str, &Failure>) -> Result<Response, Failure> {
        let uri = RedirectUri::parse(&self.redirect_uri).map_err(|why| ServerError.because(why))?;
        let url = answer_url(proxy, uri.url, self.state.as_deref(), code);
        Ok(Redirect::to(url.as_str()).into_response())
    }
}

/// RFC 6749, section 4.1.2, with RFC 9207.
fn answer_url(
    proxy: &Proxy,
    mut url: Url,
    state: Option<&str>,
    code: Result<&str, &Failure>,
) -> Url {
    let outcome = match code {
        Ok(code) => vec![("code", code)],
        Err(failure) => {
            vec![("error", failure.code.as_str()), ("error_description", &failure.description)]
        }
    };
    url.query_pairs_mut()
        .extend_pairs(outcome)
        .extend_pairs(state.map(|state| ("state", state)))
        .append_pair("iss", &proxy.issuer);
    url
}
