//! Reads the parameters of a query or a form (RFC 6749, section 3.1).

use url::{Url, form_urlencoded};

use super::failure::{ErrorCode, Failure};

pub struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// Whether the name is there, even without a value, as a submit button's may be.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(given, _)| given == name)
    }

    /// An empty value counts as none, and a second one is an error.
    pub fn optional(&self, name: &str) -> Result<Option<&str>, Failure> {
        let mut values = self.values(name);
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => Err(ErrorCode::InvalidRequest.because(&format!("{name} is given more than once"))),
        }
    }

    pub fn required(&self, name: &str) -> Result<&str, Failure> {
        let missing = || ErrorCode::InvalidRequest.because(&format!("{name} is missing"));
        self.optional(name)?.ok_or_else(missing)
    }

    /// RFC 8707. Older clients name no resource, and there is only one that they can mean.
    pub fn check_resource(&self, resource: &Url) -> Result<(), Failure> {
        let ours = resource.as_str().trim_end_matches('/');
        let is_ours =
            |text| Url::parse(text).is_ok_and(|it| it.as_str().trim_end_matches('/') == ours);
        if self.values("resource").all(is_ours) {
            return Ok(());
        }
        Err(ErrorCode::InvalidTarget.because(&format!("the only resource here is {resource}")))
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(given, value)| given == name && !value.is_empty());
        named.map(|(_, value)| value.as_str())
    }
}
