//! Holds the keys, and signs requests with them.

use std::{
    error::Error,
    fmt,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use aws_credential_types::Credentials;
use aws_smithy_types::{DateTime, date_time::Format};
use futures_util::FutureExt;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::{json, query, signature};
use crate::{
    auth::{
        RequestSigner, Token,
        command::{self, TokenCommand},
        tokens::{NoToken, TokenCache, lock},
    },
    base::{
        error::{OpenApiError, Result},
        setting::Setting,
    },
    net::Deadline,
    request::Request,
};

const SERVICE_ADVICE: &str = "write it as in s3 or execute-api";
/// The signer writes some of these. Documents offer the others for signing by hand.
const SIGNATURE_HEADERS: [&str; 8] = [
    "Authorization",
    "X-Amz-Algorithm",
    "X-Amz-Content-Sha256",
    "X-Amz-Credential",
    "X-Amz-Date",
    "X-Amz-Security-Token",
    "X-Amz-Signature",
    "X-Amz-SignedHeaders",
];

/// Signs each request with AWS Signature Version 4.
///
/// [`with_aws`](crate::OpenApiProvider::with_aws) takes the service and the region's endpoint from
/// the document. With its service given, this is also a plain [`RequestSigner`].
///
/// ```
/// use turbomcp_openapi::Aws;
///
/// let aws = Aws::from_command("eu-west-1", "aws configure export-credentials")?;
/// # Ok::<(), turbomcp_openapi::OpenApiError>(())
/// ```
#[derive(Clone)]
pub struct Aws {
    pub(super) region: String,
    pub(super) service: Option<String>,
    /// Whether a POST with an `Action` is of the query protocol.
    pub(super) posts_forms: bool,
    /// Why nothing may be signed.
    pub(super) refusal: Option<String>,
    keys: Arc<KeySource>,
}

impl Aws {
    /// Signs with these keys. Temporary ones have a session token.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) for a malformed region or key.
    pub fn new(region: &str, id: &str, secret: &str, session_token: Option<&str>) -> Result<Self> {
        let keys = checked_keys(id, secret, session_token)
            .map_err(|why| OpenApiError::invalid("AWS keys", why))?;
        Self::with_keys(region, KeySource::fixed(keys))
    }

    /// Signs with the keys that a program prints as `credential_process` JSON. No shell runs. The
    /// program is run at the first call, and again shortly before its keys expire.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) for a malformed region or command line.
    pub fn from_command(region: &str, line: &str) -> Result<Self> {
        let command =
            TokenCommand::parse(line).map_err(|why| OpenApiError::invalid("command", why))?;
        Self::with_keys(region, KeySource::command(command))
    }

    fn with_keys(region: &str, keys: KeySource) -> Result<Self> {
        let region = checked_name("region", region, "write it as in eu-west-1")?;
        Ok(Self { region, service: None, posts_forms: false, refusal: None, keys: Arc::new(keys) })
    }

    /// Sets the service's signing name, such as `s3` or `execute-api`.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) if it cannot be one.
    pub fn with_service(self, service: &str) -> Result<Self> {
        let service = checked_name("service", service, SERVICE_ADVICE)?;
        Ok(Self { service: Some(service), ..self })
    }

    /// The service to sign for, or why nothing can be signed.
    pub(crate) fn checked_service(&self) -> Result<String> {
        let fault = |reason| OpenApiError::InvalidParameter("aws".to_owned(), reason);
        match (&self.refusal, &self.service) {
            (Some(reason), _) => Err(fault(reason.clone())),
            (None, Some(service)) => checked_name("service", service, SERVICE_ADVICE),
            (None, None) => {
                let setting = Setting::AwsService.with(format_args!("{}:SERVICE", self.region));
                let reason = "the document does not name its AWS service; give that with";
                Err(fault(format!("{reason} {setting}")))
            }
        }
    }
}

impl RequestSigner for Aws {
    async fn sign(&self, request: &mut Request) -> Result<(), Box<dyn Error + Send + Sync>> {
        let service = &self.checked_service()?;
        let keys = self.keys.get().await?;
        if self.posts_forms {
            query::move_to_body(request);
        }
        json::set_media_type(&mut request.headers, service);
        signature::sign(request, &keys, &self.region, service).await
    }

    fn header_names(&self) -> &[&str] {
        &SIGNATURE_HEADERS
    }

    fn secrets(&self) -> Vec<String> {
        self.keys.secrets()
    }
}

impl fmt::Debug for Aws {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Aws");
        fields.field("region", &self.region).field("service", &self.service).finish_non_exhaustive()
    }
}

/// It becomes part of a header, and a region part of a host's name.
fn checked_name(what: &str, name: &str, advice: &str) -> Result<String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let is_name = !name.is_empty() && name.bytes().all(is_plain);
    is_name.then(|| name.to_owned()).ok_or_else(|| OpenApiError::invalid(what, advice))
}

/// What a `credential_process` prints.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    version: Option<u64>,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

fn checked_keys(id: &str, secret: &str, token: Option<&str>) -> Result<Credentials, &'static str> {
    let (id, secret) = (id.trim(), secret.trim());
    let token = token.map(str::trim).filter(|token| !token.is_empty());
    if id.is_empty() || secret.is_empty() {
        return Err("the access key's id or its secret is empty");
    }
    if !id.bytes().chain(token.unwrap_or_default().bytes()).all(|it| it.is_ascii_graphic()) {
        return Err("the access key's id and the session token must be ASCII without spaces");
    }
    Ok(Credentials::new(id, secret, token.map(str::to_owned), None, "given"))
}

/// The keys in a program's output, and how long they last. No message quotes that output.
fn parse_keys(json: &str) -> Result<(Credentials, Option<Duration>), &'static str> {
    let printed: Printed = serde_json::from_str(json)
        .map_err(|_| "it must print JSON with `AccessKeyId` and `SecretAccessKey`")?;
    if printed.version.is_some_and(|version| version != 1) {
        return Err("its `Version` is not 1");
    }
    let time_left = |text: String| {
        let end = DateTime::from_str(&text, Format::DateTimeWithOffset).ok();
        let end = end.and_then(|end| SystemTime::try_from(end).ok());
        let end = end.ok_or("its `Expiration` is not an RFC 3339 time")?;
        end.duration_since(SystemTime::now()).map_err(|_| "its keys have expired; sign in again")
    };
    let token = printed.session_token.as_deref();
    let keys = checked_keys(&printed.access_key_id, &printed.secret_access_key, token)?;
    Ok((keys, printed.expiration.map(time_left).transpose()?))
}

struct KeySource {
    command: Option<(TokenCommand, TokenCache)>,
    latest: Arc<Mutex<Option<Credentials>>>,
}

impl KeySource {
    fn fixed(keys: Credentials) -> Self {
        Self { command: None, latest: Arc::new(Mutex::new(Some(keys))) }
    }

    fn command(command: TokenCommand) -> Self {
        Self { command: Some((command, TokenCache::default())), latest: Arc::default() }
    }

    async fn get(&self) -> Result<Credentials, NoToken> {
        if let Some((command, schedule)) = &self.command {
            // The cache of tokens decides when the program runs, and lets calls share one run.
            let fetch = || run(command.clone(), self.latest.clone()).boxed();
            schedule
                .get(&[], None, Deadline::after(command::TIMEOUT), |_| async { true }, fetch)
                .await?;
        }
        self.latest().ok_or_else(|| NoToken::Failed("there are no AWS keys".into()))
    }

    fn secrets(&self) -> Vec<String> {
        let Some(keys) = self.latest() else { return Vec::new() };
        let secrets = [Some(keys.secret_access_key()), keys.session_token()];
        secrets.into_iter().flatten().map(str::to_owned).collect()
    }

    fn latest(&self) -> Option<Credentials> {
        lock(&self.latest).clone()
    }
}

async fn run(
    command: TokenCommand,
    latest: Arc<Mutex<Option<Credentials>>>,
) -> Result<Token, NoToken> {
    let printed = command.output().await.map_err(NoToken::Failed)?;
    let (keys, lifetime) = parse_keys(printed.expose_secret())
        .map_err(|why| NoToken::Failed(format!("`{}` gave no keys: {why}", command.program)))?;
    let token = lifetime.into_iter().fold(Token::new(keys.access_key_id()), Token::with_lifetime);
    *lock(&latest) = Some(keys);
    Ok(token)
}
