//! Decides where a browser may be sent back to.

use url::Url;

use crate::server::http::host_policy::is_loopback;

/// A browser or the system acts on these itself, so they are no app's own.
const SHARED_SCHEMES: &str = "about blob chrome content data dict file filesystem ftp ftps \
    gopher http intent jar javascript ldap mailto smb sms tel telnet vbscript view-source ws wss";

/// Who receives what is sent to a redirect URI.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    Site,
    Loopback,
    App,
}

#[derive(Debug, Clone)]
pub struct RedirectUri {
    pub url: Url,
    pub receiver: Receiver,
}

impl RedirectUri {
    /// The error completes the words "a redirect URI".
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        // Parsers differ on spaces and backslashes, and what is shown must be where it goes.
        let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        let url = Url::parse(text).ok().filter(|_| is_plain).ok_or("must be an absolute URI")?;
        if url.fragment().is_some() || url.authority().contains(['@', '*']) {
            return Err("must have no fragment, user name or wildcard");
        }
        let receiver = match url.scheme() {
            "http" | "https" if is_loopback(&url) => Receiver::Loopback,
            "https" => Receiver::Site,
            scheme if SHARED_SCHEMES.split(' ').all(|shared| shared != scheme) => Receiver::App,
            _ => return Err("must be on HTTPS, on loopback, or of an app's own scheme"),
        };
        Ok(Self { url, receiver })
    }

    /// `asked`, if it matches one of `registered` exactly. On loopback any port matches, since an
    /// app binds a free one (RFC 8252, section 7.3).
    pub fn matching(asked: &str, registered: &[String]) -> Option<Self> {
        let uri = Self::parse(asked).ok()?;
        let bare = without_port(asked).filter(|_| uri.receiver == Receiver::Loopback);
        let matches =
            |known: &String| known == asked || bare.is_some() && without_port(known) == bare;
        registered.iter().any(matches).then_some(uri)
    }
}

/// The scheme, the host and the rest, as they are written.
fn without_port(uri: &str) -> Option<[&str; 3]> {
    let (scheme, rest) = uri.split_once("://")?;
    let (authority, rest) = rest.split_at_checked(rest.find(['/', '?']).unwrap_or(rest.len()))?;
    let with_port = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    Some([scheme, with_port.map_or(authority, |(host, _)| host), rest])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_uri_is_on_https_on_loopback_or_of_an_app() {
        for (text, receiver) in [
            ("https://app.example.com/cb?a=1", Some(Receiver::Site)),
            ("http://localhost/cb", Some(Receiver::Loopback)),
            ("http://[::1]:9/cb", Some(Receiver::Loopback)),
            ("com.example.app:/cb", Some(Receiver::App)),
            ("editor://extension/cb", Some(Receiver::App)),
            ("http://app.example.com/cb", None),
            ("http://localhost.example.com/cb", None),
            ("http://localhost@app.example.com/cb", None),
            ("https://trusted.example.com@app.example.com/cb", None),
            ("https://trusted.example.com\\.app.example.com/cb", None),
            ("https://*.example.com/cb", None),
            ("https://app.example.com/cb#", None),
            ("JavaScript:alert(1)", None),
            ("java\nscript:alert(1)", None),
            ("data:text/html,x", None),
            ("file:///cb", None),
            ("/cb", None),
        ] {
            assert_eq!(RedirectUri::parse(text).ok().map(|uri| uri.receiver), receiver, "{text}");
        }
    }

    #[test]
    fn only_the_port_on_loopback_may_differ() {
        let registered = ["https://app.example.com/cb", "http://127.0.0.1:1/cb", "http://[::1]/cb"]
            .map(Into::into);
        for (asked, matches) in [
            ("https://app.example.com/cb", true),
            ("http://127.0.0.1:2/cb", true),
            ("http://127.0.0.1/cb", true),
            ("http://[::1]:2/cb", true),
            ("https://app.example.com:8443/cb", false),
            ("https://APP.example.com/cb", false),
            ("https://app.example.com/cb/", false),
            ("https://app.example.com/cb?x", false),
            ("https://app.example.com/x/../cb", false),
            ("http://127.0.0.1:2/cb/x", false),
            ("http://127.0.0.1:2/x/../cb", false),
            ("http://127.0.0.2:1/cb", false),
            ("http://localhost:1/cb", false),
            ("https://127.0.0.1:1/cb", false),
            ("http://127.0.0.1:1@app.example.com/cb", false),
        ] {
            assert_eq!(RedirectUri::matching(asked, &registered).is_some(), matches, "{asked}");
        }
    }
}
