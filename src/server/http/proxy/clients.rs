//! Registers clients (RFC 7591), and authenticates them. A client's id is its sealed registration.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    failure::{
        ErrorCode::{InvalidClient, InvalidClientMetadata, InvalidRedirectUri, InvalidRequest},
        Failure,
    },
    parameters::Parameters,
    redirect::RedirectUri,
    seal::{self, Keys},
};
use crate::auth::placement::strip_scheme;

/// Long, since few clients register again by themselves, and an id grants nothing.
const LIFETIME: Duration = Duration::from_secs(5 * 365 * 86_400);
const MAX_NAME_CHARACTERS: usize = 80;
/// Redirect URIs are sealed into the client's id, which URLs and headers carry.
pub const MAX_REDIRECT_BYTES: usize = 2_000;
pub const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];

#[derive(Serialize, Deserialize)]
pub struct Client {
    #[serde(rename = "n")]
    pub name: Option<String>,
    #[serde(rename = "r")]
    pub redirect_uris: Vec<String>,
    #[serde(rename = "s")]
    has_secret: bool,
}

/// What a client says of itself (RFC 7591, section 2).
#[derive(Deserialize)]
pub struct Metadata {
    pub client_id: Option<String>,
    pub client_name: Option<String>,
    #[serde(default)]
    redirect_uris: Value,
    #[serde(default)]
    pub token_endpoint_auth_method: Option<AuthMethod>,
    grant_types: Option<Vec<String>>,
    response_types: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuthMethod {
    None,
    ClientSecretBasic,
    ClientSecretPost,
    #[serde(other)]
    Unsupported,
}

impl Metadata {
    pub fn parse(json: &[u8]) -> Result<Self, Failure> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        // Serde would take an array for a struct.
        let object = serde_json::from_slice(json).ok().filter(Value::is_object);
        let why = "the metadata is not a JSON object with the members of RFC 7591";
        object
            .and_then(|object| serde_json::from_value(object).ok())
            .ok_or_else(|| InvalidClientMetadata.because(why))
    }

    /// Its redirect URIs are not checked yet.
    pub fn into_client(self) -> Result<Client, Failure> {
        let lacks = |list: &Option<Vec<String>>, needed: &str| {
            list.as_ref().is_some_and(|list| list.iter().all(|given| given != needed))
        };
        if lacks(&self.grant_types, "authorization_code") || lacks(&self.response_types, "code") {
            return Err(InvalidClientMetadata.because("only the authorization code flow is served"));
        }
        let has_secret = match self.token_endpoint_auth_method {
            None | Some(AuthMethod::None) => false,
            Some(AuthMethod::ClientSecretBasic | AuthMethod::ClientSecretPost) => true,
            Some(AuthMethod::Unsupported) => {
                return Err(
                    InvalidClientMetadata.because("token_endpoint_auth_method is not served")
                );
            }
        };
        let redirect_uris = Vec::deserialize(self.redirect_uris).ok().filter(|it| !it.is_empty());
        let redirect_uris = redirect_uris.ok_or_else(|| {
            InvalidRedirectUri.because("redirect_uris must list at least one URI")
        })?;
        let name = self.client_name.as_deref().map(printable).filter(|name| !name.is_empty());
        Ok(Client { name, redirect_uris, has_secret })
    }
}

/// Drops control characters, and those that are invisible or change the text's direction.
fn printable(name: &str) -> String {
    let is_hidden = |c: &char| {
        c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
    };
    name.trim().chars().filter(|c| !is_hidden(c)).take(MAX_NAME_CHARACTERS).collect()
}

/// The answer to a registration (RFC 7591, section 3.2.1).
pub fn register(keys: &Keys, body: &[u8]) -> Result<Value, Failure> {
    let metadata = Metadata::parse(body)?;
    let method = metadata.token_endpoint_auth_method.unwrap_or(AuthMethod::None);
    let client = metadata.into_client()?;
    for uri in &client.redirect_uris {
        let wrong = |why| InvalidRedirectUri.because(&format!("a redirect URI {why}"));
        RedirectUri::parse(uri).map_err(wrong)?;
    }
    if json!(client.redirect_uris).to_string().len() > MAX_REDIRECT_BYTES {
        let why = format!("the redirect URIs must have at most {MAX_REDIRECT_BYTES} bytes in all");
        return Err(InvalidRedirectUri.because(&why));
    }
    let (issued_at, id) = (seal::now().as_secs(), keys.client_id.seal(&client, LIFETIME)?);
    let mut answer = json!({
        "client_id": id,
        "client_id_issued_at": issued_at,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
    });
    if let Some(name) = client.name {
        answer["client_name"] = name.into();
    }
    if client.has_secret {
        answer["client_secret"] = keys.client_secret.sign(&id).into();
        answer["client_secret_expires_at"] = (issued_at + LIFETIME.as_secs()).into();
    }
    Ok(answer)
}

/// Whether an id is the URL of a metadata document. A sealed one has no colon.
pub fn is_url(id: &str) -> bool {
    id.contains(':')
}

pub fn registered(keys: &Keys, id: &str) -> Result<Client, Failure> {
    keys.client_id.open(id).map_err(|why| InvalidClient.for_open_error("the client_id", why))
}

/// The id of the client that sends a form (RFC 6749, section 2.3). A document is not fetched again:
/// its client has no secret, and a code or a token names the client that it is for.
pub fn authenticate(
    keys: &Keys,
    headers: &HeaderMap,
    form: &Parameters,
) -> Result<String, Failure> {
    let refuse = |failure: Failure| failure.with_status(StatusCode::UNAUTHORIZED);
    let (named, posted) = (form.optional("client_id")?, form.optional("client_secret")?);
    let basic = basic_login(headers);
    let (id, secret) = match (&basic, named) {
        (Some((id, _)), _) if posted.is_some() || named.is_some_and(|named| named != id) => {
            return Err(InvalidRequest.because("the client is given in two ways"));
        }
        (Some((id, secret)), _) => (id.as_str(), secret.as_str()),
        (None, Some(id)) => (id, posted.unwrap_or_default()),
        (None, None) => return Err(refuse(InvalidClient.because("client_id is missing"))),
    };
    let needs_secret = !is_url(id) && registered(keys, id).map_err(refuse)?.has_secret;
    if needs_secret && !seal::ct_eq(secret, &keys.client_secret.sign(id)) {
        return Err(refuse(InvalidClient.because("the client's secret is missing or wrong")));
    }
    Ok(id.to_owned())
}

fn basic_login(headers: &HeaderMap) -> Option<(String, String)> {
    let encoded = strip_scheme("Basic", headers.get(AUTHORIZATION)?.to_str().ok()?)?;
    let login = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    login.rsplit_once(':').map(|(id, secret)| (decode(id), decode(secret)))
}
