//! An issuer that signs whatever a test asks for.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use axum::{Json, Router, routing::get};
use http::StatusCode;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use serde_json::{Value, json};

use super::serve;

pub const AUDIENCE: &str = "https://mcp.example.com/mcp";

pub struct Issuer {
    pub url: String,
    /// The number of the one published key; with none, the issuer is down.
    key: Arc<Mutex<Option<u8>>>,
    fetches: Arc<AtomicUsize>,
}

impl Issuer {
    /// Publishes key 1, under RFC 8414 metadata for an issuer with a path.
    pub async fn start() -> Self {
        let (key, fetches) = (Arc::new(Mutex::new(Some(1))), Arc::<AtomicUsize>::default());
        let (published, counter) = (key.clone(), fetches.clone());
        let keys = async move || {
            let number = *published.lock().unwrap();
            counter.fetch_add(1, SeqCst);
            let number = number.ok_or(StatusCode::NOT_FOUND)?;
            let mut key = Jwk::from_encoding_key(&private_key(number), Algorithm::EdDSA).unwrap();
            key.common.key_id = Some(number.to_string());
            Ok::<_, StatusCode>(Json(json!({"keys": [{"kty": "from the future"}, key]})))
        };
        let origin = serve(|origin| {
            let (issuer, keys_url) = (format!("{origin}/realm"), format!("{origin}/keys"));
            let metadata = Json(json!({"issuer": issuer, "jwks_uri": keys_url}));
            Router::new()
                .route("/.well-known/oauth-authorization-server/realm", get(metadata))
                .route("/keys", get(keys))
        });
        Self { url: format!("{}/realm", origin.await), key, fetches }
    }

    pub fn flags<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        [&["--jwt-issuer", &self.url, "--public-url", AUDIENCE], more].concat()
    }

    pub fn publish(&self, key: Option<u8>) {
        *self.key.lock().unwrap() = key;
    }

    pub fn fetches(&self) -> usize {
        self.fetches.load(SeqCst)
    }

    /// Valid claims, with `changes` applied; `null` removes a claim.
    pub fn claims(&self, changes: Value) -> Value {
        let expiry = get_current_timestamp() + 3600;
        let valid = json!({"iss": self.url, "aud": AUDIENCE, "sub": "user-1", "exp": expiry});
        let mut claims = valid.as_object().unwrap().clone();
        claims.extend(changes.as_object().unwrap().clone());
        claims.retain(|_, value| !value.is_null());
        claims.into()
    }

    pub fn token(&self, changes: Value) -> String {
        sign(&self.claims(changes), 1, "1")
    }
}

pub fn sign(claims: &Value, key: u8, key_id: &str) -> String {
    let mut header = Header::new(Algorithm::EdDSA);
    header.kid = Some(key_id.to_owned());
    jsonwebtoken::encode(&header, claims, &private_key(key)).unwrap()
}

/// Any 32 bytes are an Ed25519 key; RFC 8410 gives the PKCS #8 prefix.
fn private_key(number: u8) -> EncodingKey {
    let prefix = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
    EncodingKey::from_ed_der(&[&prefix[..], &[number; 32]].concat())
}
