//! Encrypts and authenticates what travels with a client, so that only these replicas can read it.

use std::time::{Duration, SystemTime};

use aws_lc_rs::{
    aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    digest::{self, SHA256},
    error::Unspecified,
    hkdf::{HKDF_SHA256, Salt},
    hmac::{self, HMAC_SHA256},
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::{Serialize, de::DeserializeOwned};
use subtle::ConstantTimeEq;

/// Changing it invalidates every sealed value.
const SALT: &[u8] = b"turbomcp-openapi oauth proxy 1";

#[derive(Debug, PartialEq, Eq)]
pub enum OpenError {
    /// It is forged, altered, or for another purpose or server.
    Invalid,
    Expired,
}

/// Each purpose has its own key, so no value can stand in for another.
pub struct Keys {
    pub client_id: Cipher,
    pub consent_form: Cipher,
    pub state: Cipher,
    pub code: Cipher,
    pub access_token: Cipher,
    pub refresh_token: Cipher,
    pub client_secret: Signer,
    pub approval_cookie: Signer,
    pub code_verifier: Signer,
    pub caller_name: Signer,
}

pub struct Cipher(LessSafeKey);

/// Derives a secret from a text, so that the secret need not be kept.
pub struct Signer(hmac::Key);

impl Keys {
    /// Every key is bound to `resource`. Those of a user's grant are bound to `api` too, while
    /// clients stay registered when the API moves.
    pub fn derive(secret: &str, resource: &str, api: &[String]) -> Result<Self, Unspecified> {
        let root = Salt::new(HKDF_SHA256, SALT).extract(secret.as_bytes());
        let info =
            |label: &str, api: &[String]| serde_json::json!([label, resource, api]).to_string();
        // Anyone can have a value sealed, so a nonce that repeats must not give the key away.
        let cipher = |label, api| {
            let info = info(label, api);
            let key: UnboundKey = root.expand(&[info.as_bytes()], &AES_256_GCM_SIV)?.into();
            Ok::<_, Unspecified>(Cipher(LessSafeKey::new(key)))
        };
        let signer = |label, api| {
            let info = info(label, api);
            Ok::<_, Unspecified>(Signer(root.expand(&[info.as_bytes()], HMAC_SHA256)?.into()))
        };
        Ok(Self {
            client_id: cipher("client id", &[])?,
            consent_form: cipher("consent form", api)?,
            state: cipher("state", api)?,
            code: cipher("code", api)?,
            access_token: cipher("access token", api)?,
            refresh_token: cipher("refresh token", api)?,
            client_secret: signer("client secret", &[])?,
            approval_cookie: signer("approval cookie", api)?,
            code_verifier: signer("code verifier", api)?,
            caller_name: signer("caller name", api)?,
        })
    }
}

impl Cipher {
    /// In base64url: a nonce, then the expiry and the value, encrypted.
    pub fn seal(&self, value: &impl Serialize, lifetime: Duration) -> Result<String, Unspecified> {
        let expiry = milliseconds(now().saturating_add(lifetime));
        let mut content = serde_json::to_vec(&(expiry, value)).map_err(|_| Unspecified)?;
        let nonce: [u8; NONCE_LEN] = random_bytes()?;
        let unique = Nonce::assume_unique_for_key(nonce);
        self.0.seal_in_place_append_tag(unique, Aad::empty(), &mut content)?;
        Ok(BASE64.encode([nonce.as_slice(), &content].concat()))
    }

    pub fn open<T: DeserializeOwned>(&self, text: &str) -> Result<T, OpenError> {
        let (expiry, value) = self.open_with_expiry(text).ok_or(OpenError::Invalid)?;
        if milliseconds(now()) < expiry { Ok(value) } else { Err(OpenError::Expired) }
    }

    /// Does not check the expiry.
    pub fn open_with_expiry<T: DeserializeOwned>(&self, text: &str) -> Option<(u64, T)> {
        let mut bytes = BASE64.decode(text).ok()?;
        let (nonce, content) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let content = self.0.open_in_place(nonce, Aad::empty(), content).ok()?;
        serde_json::from_slice(content).ok()
    }
}

impl Signer {
    /// 43 characters of base64url.
    pub fn sign(&self, text: &str) -> String {
        BASE64.encode(hmac::sign(&self.0, text.as_bytes()))
    }
}

/// The time since 1970.
pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

/// 128 random bits, in hexadecimal.
pub fn random_id() -> Result<String, Unspecified> {
    random_bytes::<16>().map(hex::encode)
}

fn random_bytes<const N: usize>() -> Result<[u8; N], Unspecified> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(|_| Unspecified)
}

/// In base64url, which makes it PKCE's S256 too.
pub fn sha256(text: &str) -> String {
    BASE64.encode(digest::digest(&SHA256, text.as_bytes()))
}

/// Compares in constant time.
pub fn ct_eq(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(secret: &str, resource: &str, api: &str) -> Keys {
        Keys::derive(secret, resource, &[api.to_owned()]).unwrap()
    }

    #[test]
    fn a_value_opens_only_whole_in_time_and_for_its_purpose_key_resource_and_api() {
        let (ours, code) = (keys("key", "resource", "api"), "secret".to_owned());
        let sealed = ours.code.seal(&code, Duration::from_secs(600)).unwrap();
        assert_eq!(keys("key", "resource", "api").code.open(&sealed), Ok(code.clone()));

        assert_eq!(ours.access_token.open::<String>(&sealed), Err(OpenError::Invalid));
        let others = [["x", "resource", "api"], ["key", "x", "api"], ["key", "resource", "x"]];
        for [secret, resource, api] in others {
            assert_eq!(
                keys(secret, resource, api).code.open::<String>(&sealed),
                Err(OpenError::Invalid)
            );
        }
        for (at, letter) in sealed.char_indices() {
            let mut altered = sealed.clone();
            altered.replace_range(at..=at, if letter == 'A' { "B" } else { "A" });
            assert_eq!(ours.code.open::<String>(&altered), Err(OpenError::Invalid));
            assert_eq!(ours.code.open::<String>(&sealed[..at]), Err(OpenError::Invalid));
        }
        let expired = ours.code.seal(&code, Duration::ZERO).unwrap();
        assert_eq!(ours.code.open::<String>(&expired), Err(OpenError::Expired));
    }
}
