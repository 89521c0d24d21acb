//! A header from the settings.

use std::{env, fmt};

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{AUTHORIZATION, CONTENT_LENGTH, COOKIE, TRANSFER_ENCODING},
};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    api::SecurityScheme,
    base::{
        error::{OpenApiError, Result},
        mark::MASK,
    },
};

/// A name that holds one of these words, or ends in one of these endings, marks a secret.
const SECRET_WORDS: [&str; 7] =
    ["authorization", "cookie", "api-key", "apikey", "token", "secret", "password"];
const SECRET_ENDINGS: [&str; 2] = ["auth", "key"];
/// Other names that end in `key`, such as `X-Partition-Key`, are as often those of ordinary data.
const SECRET_KEYS: [&str; 5] = ["api-key", "auth-key", "access-key", "secret-key", "private-key"];
/// A value of this length is no ordinary word, so masking it in a reply changes no other data.
const DISTINCT_LENGTH: usize = 16;

/// A header to send with each request to the API's own origin. It replaces one of the same name;
/// cookies are merged.
#[derive(Clone)]
pub struct Header {
    name: HeaderName,
    value: HeaderValue,
    masked: HeaderValue,
    /// The values of its variables, or else the whole value if that is not to be shown.
    hidden: Vec<SecretString>,
    /// Whether its name, a scheme or the user says that it is a credential, however short.
    is_credential: bool,
}

impl Header {
    /// A header whose value is masked in replies only if its name marks it as a credential, as
    /// `Authorization`, `Cookie` and `X-API-Key` do, or a security scheme names it.
    pub fn new(name: &str, value: &str) -> Result<Self> {
        if Self::is_secret_name(name) || Self::is_credential(name, value) {
            return Self::build(name, value, MASK, vec![value.into()]);
        }
        Self::build(name, value, MASK, Vec::new())
    }

    /// Whether a header or a query parameter of this name may hold a credential.
    #[doc(hidden)]
    pub fn is_secret_name(name: &str) -> bool {
        let name = normalized(name);
        SECRET_WORDS.iter().any(|word| name.contains(word))
            || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
    }

    /// Whether a header or a parameter is a credential by the last word of its name: `X-Token` is
    /// one, and `X-Token-Type` is not. A name that merely ends in `key` also needs a value of 16
    /// characters or more.
    #[doc(hidden)]
    pub fn is_credential(name: &str, value: &str) -> bool {
        let name = normalized(name);
        let last = name.rsplit('-').next().unwrap_or_default();
        SECRET_WORDS.iter().any(|word| last.contains(word))
            || ["auth", "assertion"].iter().chain(&SECRET_KEYS).any(|it| name.ends_with(it))
            || name.ends_with("key") && is_distinct(value)
    }

    /// A header whose value is kept out of results, errors and logs.
    pub fn secret(name: &str, value: &str) -> Result<Self> {
        Ok(Self { is_credential: true, ..Self::build(name, value, MASK, vec![value.into()])? })
    }

    /// Reads `Name: value`. Each `${VAR}` in the value is taken from the environment, and is kept
    /// out of logs. It is masked in replies if it has 16 characters or more, or the header is a
    /// credential.
    pub fn parse(line: &str) -> Result<Self> {
        Self::parse_with(line, |variable| env::var(variable).ok())
    }

    /// The name, in lower case.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The header as a secret, if one of `schemes` says that a key travels in it.
    pub(crate) fn secret_if_named_by(self, schemes: &[SecurityScheme]) -> Self {
        if !schemes.iter().any(|scheme| scheme.is_key_in(self.name())) {
            return self;
        } else if !self.hidden.is_empty() {
            return Self { is_credential: true, ..self };
        }
        Self::secret(self.name(), &String::from_utf8_lossy(self.value.as_bytes())).unwrap_or(self)
    }

    /// The names of the cookies that it sets.
    pub(crate) fn cookie_names(&self) -> Vec<String> {
        let line = self.value.to_str().ok().filter(|_| self.name == COOKIE).unwrap_or_default();
        line.split(';').filter_map(|pair| Some(pair.split_once('=')?.0.trim().into())).collect()
    }

    fn parse_with(line: &str, read: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let (name, template) = line
            .split_once(':')
            .ok_or_else(|| OpenApiError::invalid("header", "write it as `Name: value`"))?;
        let mut pieces = template.split("${");
        let mut value = pieces.next().unwrap_or_default().to_owned();
        let (mut masked, mut secrets) = (value.clone(), Vec::new());
        for piece in pieces {
            let (variable, literal) = piece
                .split_once('}')
                .ok_or_else(|| OpenApiError::invalid("header", "a `${` lacks its `}`"))?;
            let secret = read(variable).filter(|secret| {
                !secret.trim().is_empty() && *secret != format!("${{{variable}}}")
            });
            let secret = secret.ok_or_else(|| {
                OpenApiError::invalid(variable, "the environment variable is not set, or empty")
            })?;
            value.extend([secret.trim(), literal]);
            masked.extend([MASK, literal]);
            secrets.push(secret.into());
        }
        if secrets.is_empty() {
            return Self::new(name, &value);
        }
        Self::build(name, &value, &masked, secrets)
    }

    /// No message quotes the input: a mistyped header may have its secret anywhere.
    fn build(
        name: &str,
        value: &str,
        masked: &str,
        mut secrets: Vec<SecretString>,
    ) -> Result<Self> {
        let is_credential = Self::is_credential(name, value)
            || SECRET_WORDS.iter().any(|word| normalized(name).contains(word));
        let name = HeaderName::try_from(name.trim()).map_err(|_| {
            OpenApiError::invalid("header", "its name is empty, or holds a space or a separator")
        })?;
        if name == CONTENT_LENGTH || name == TRANSFER_ENCODING {
            let reason = "this header follows from each request's body";
            return Err(OpenApiError::invalid(name.as_str(), reason));
        }
        if name == COOKIE {
            // Short values are preferences, such as `lang=en-US`.
            let cookies = secrets.iter().flat_map(|secret| secret.expose_secret().split(';'));
            let values = cookies.filter_map(|cookie| Some(cookie.split_once('=')?.1));
            let values: Vec<_> = values.filter(|value| value.len() >= 8).map(Into::into).collect();
            secrets.extend(values);
        } else if name == AUTHORIZATION {
            // The scheme shows that it is a Basic credential, whose password is then masked too.
            secrets.push(value.into());
        }
        let checked = |text: &str| {
            HeaderValue::try_from(text.trim()).map_err(|_| {
                OpenApiError::invalid(name.as_str(), "the value holds a control character")
            })
        };
        let (mut value, masked) = (checked(value)?, checked(masked)?);
        value.set_sensitive(!secrets.is_empty());
        Ok(Self { name, value, masked, hidden: secrets, is_credential })
    }

    /// What is masked in replies.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        let hidden = self.hidden.iter().map(ExposeSecret::expose_secret);
        hidden.filter(|part| self.is_credential || is_distinct(part))
    }

    pub(crate) fn apply(&self, headers: &mut HeaderMap) {
        self.set(headers, &self.value);
    }

    pub(crate) fn apply_masked(&self, headers: &mut HeaderMap) {
        self.set(headers, &self.masked);
    }

    fn set(&self, headers: &mut HeaderMap, value: &HeaderValue) {
        if self.name == COOKIE {
            set_cookies(headers, value);
        } else {
            headers.insert(&self.name, value.clone());
        }
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Header").field(&self.name).field(&self.masked).finish()
    }
}

/// Merges `cookies` into the one `Cookie` header that a request may have (RFC 6265, section 5.4).
pub(crate) fn set_cookies(headers: &mut HeaderMap, cookies: &HeaderValue) {
    fn split(value: &HeaderValue) -> impl Iterator<Item = &[u8]> {
        value.as_bytes().split(|&byte| byte == b';').map(<[u8]>::trim_ascii)
    }
    fn name(cookie: &[u8]) -> Option<&[u8]> {
        cookie.split(|&byte| byte == b'=').next()
    }
    let earlier = headers.get_all(COOKIE).into_iter().flat_map(split);
    let kept = earlier.filter(|old| split(cookies).all(|new| name(new) != name(old)));
    let merged = kept.chain([cookies.as_bytes()]).collect::<Vec<_>>().join(&b"; "[..]);
    let mut merged = HeaderValue::try_from(merged).unwrap_or_else(|_| cookies.clone());
    merged.set_sensitive(true);
    headers.insert(COOKIE, merged);
}

fn normalized(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace('_', "-")
}

pub(crate) fn is_distinct(value: &str) -> bool {
    value.trim().chars().count() >= DISTINCT_LENGTH
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Header> {
        Header::parse_with(line, |variable| (variable == "KEY").then(|| "s3cret-${B}\n".into()))
    }

    #[test]
    fn a_variable_is_expanded_once_and_masked() {
        let header = parse("X-Sign:  v1 ${KEY}; $5 ").unwrap();
        assert_eq!(header.value, "v1 s3cret-${B}; $5");
        assert_eq!(format!("{header:?}"), r#"Header("x-sign", "v1 REDACTED_BY_TURBOMCP; $5")"#);
    }

    #[test]
    fn a_literal_is_secret_only_under_a_credentials_name() {
        assert_eq!(parse("X-Tenant: acme").unwrap().secrets().count(), 0);
        assert_eq!(parse("X_API_KEY: s3cret").unwrap().secrets().count(), 1);
        assert!(
            parse("Cookie: a=1; id=s3cret-id").unwrap().secrets().any(|part| part == "s3cret-id")
        );
    }

    #[test]
    fn a_wrong_header_is_refused_without_being_quoted() {
        for line in ["Bearer s3cret", "A s3cret: b", "A: s3cret\r\nB: c", "A: ${s3cret", ": s3cret"]
        {
            assert!(!parse(line).unwrap_err().to_string().contains("s3cret"), "{line}");
        }
        assert!(parse("A: ${UNSET}").unwrap_err().to_string().contains("UNSET"));
        assert!(parse("Content-Length: 5").is_err());
    }
}
