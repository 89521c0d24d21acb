//! Decides whether a destination may be reached. Nothing here does I/O.

mod ranges;
#[cfg(test)]
mod tests;

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use ipnet::IpNet;
use url::{Host, Url};

use self::ranges::{Match, classify};
use crate::base::setting::Setting;

/// Why a destination is refused, and what would open it.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Refusal(pub String);

/// Passes public unicast addresses over HTTP(S), and what the allow list opens.
#[derive(Debug, Clone, Default)]
pub(crate) struct Guard {
    allowed: Vec<Allowed>,
}

impl Guard {
    pub fn allow(&mut self, entry: &str) -> Result<(), &'static str> {
        self.allowed.push(entry.parse()?);
        Ok(())
    }

    /// Checks all that can be told without DNS. Any other name passes here, and its addresses go
    /// to [`check_resolved`](Self::check_resolved).
    pub fn check_url(&self, url: &Url) -> Result<(), Refusal> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Refusal(format!("the scheme `{}` is not http or https", url.scheme())));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Refusal(format!(
                "the URL of {} holds a user name or password; give it with {} or as a header",
                authority(url),
                Setting::Auth
            )));
        }
        let port = url.port_or_known_default();
        match (url.domain(), address_of(url)) {
            (Some(name), _) if is_localhost(name) => self.open_loopback(name, port).map(drop),
            (_, Some(address)) => self.check_address(None, address, port),
            _ => Ok(()),
        }
    }

    /// One blocked address refuses the name, since its owner controls which address is used.
    pub fn check_resolved(
        &self,
        name: &str,
        addresses: &[IpAddr],
        port: Option<u16>,
    ) -> Result<(), Refusal> {
        addresses.iter().try_for_each(|&address| self.check_address(Some(name), address, port))
    }

    /// The open addresses of a `localhost` name, which is loopback whatever DNS says (RFC 6761).
    pub fn open_loopback(&self, name: &str, port: Option<u16>) -> Result<Vec<IpAddr>, Refusal> {
        let (v4, v6) = (Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into());
        let check = |address| self.check_address(Some(name), address, port);
        match (check(v4), check(v6)) {
            (Ok(()), Ok(())) => Ok(vec![v4, v6]),
            (Ok(()), Err(_)) => Ok(vec![v4]),
            (Err(_), Ok(())) => Ok(vec![v6]),
            (Err(refusal), Err(_)) => Err(refusal),
        }
    }

    /// Whether an entry names the URL's host itself. A range names no host.
    pub fn names(&self, url: &Url) -> bool {
        self.entries_for_url(url).any(|(_, rank)| rank >= Match::Name)
    }

    /// Whether any entry, a range too, holds the URL's host as it is written.
    pub fn covers(&self, url: &Url) -> bool {
        self.entries_for_url(url).next().is_some()
    }

    /// Like [`covers`](Self::covers), but a step down from HTTPS at `home` to plain HTTP needs an
    /// entry with that very port.
    pub fn covers_securely(&self, url: &Url, home: Option<&Url>) -> bool {
        let steps_down = url.scheme() == "http" && home.is_some_and(|it| it.scheme() == "https");
        self.entries_for_url(url).any(|(entry, _)| !steps_down || entry.port().is_some())
    }

    /// The URL's port if an entry mentions it. All other ports are checked alike.
    pub fn listed_port(&self, url: &Url) -> Option<u16> {
        let port = url.port_or_known_default();
        port.filter(|_| self.allowed.iter().any(|entry| entry.port() == port))
    }

    fn check_address(
        &self,
        name: Option<&str>,
        address: IpAddr,
        port: Option<u16>,
    ) -> Result<(), Refusal> {
        let address = address.to_canonical();
        let rank = self.entries_for(name, Some(address), port).map(|(_, rank)| rank).max();
        let closed = (rank < Some(Match::Address)).then(|| classify(address)).flatten();
        let Some(closed) = closed.filter(|closed| rank < Some(closed.rank)) else {
            return Ok(());
        };
        let literal = if address.is_ipv6() { format!("[{address}]") } else { address.to_string() };
        let subject = match name {
            Some(name) => format!("{name} resolves to {address},"),
            None => format!("{address} is"),
        };
        let host = name.filter(|_| closed.rank <= Match::Name).unwrap_or(&literal);
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        Err(Refusal(format!(
            "{subject} a {} address; if it is meant to be reached, allow it with {}",
            closed.reason,
            Setting::AllowHost.with(format_args!("{host}{port}"))
        )))
    }

    fn entries_for_url(&self, url: &Url) -> impl Iterator<Item = (&Allowed, Match)> {
        self.entries_for(url.domain(), address_of(url), url.port_or_known_default())
    }

    /// The entries that match, and how exact each is.
    fn entries_for(
        &self,
        name: Option<&str>,
        address: Option<IpAddr>,
        port: Option<u16>,
    ) -> impl Iterator<Item = (&Allowed, Match)> {
        let name = name.map(|name| name.trim_end_matches('.'));
        let on_port = move |entry: &&Allowed| entry.port().is_none() || entry.port() == port;
        let rank = move |entry: &Allowed| match entry {
            Allowed::Name(allowed, _) => (name == Some(allowed)).then_some(Match::Name),
            Allowed::Address(allowed, _) => (address == Some(*allowed)).then_some(Match::Address),
            Allowed::Range(range) => range.contains(&address?).then_some(Match::Range),
        };
        self.allowed.iter().filter(on_port).filter_map(move |entry| Some((entry, rank(entry)?)))
    }
}

pub(crate) fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

/// `host:port`, as an allow entry for this URL is written.
pub(crate) fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port_or_known_default().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// The URL parser has already turned decimal, octal and hexadecimal spellings into addresses.
fn address_of(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
    }
}

/// A destination that the user opened. Without a port, all its ports are open.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Allowed {
    Name(String, Option<u16>),
    Address(IpAddr, Option<u16>),
    Range(IpNet),
}

impl Allowed {
    pub fn port(&self) -> Option<u16> {
        match self {
            Self::Name(_, port) | Self::Address(_, port) => *port,
            Self::Range(_) => None,
        }
    }
}

impl FromStr for Allowed {
    type Err = &'static str;

    fn from_str(entry: &str) -> Result<Self, Self::Err> {
        const FORMS: &str = "write HOST, HOST:PORT or a range such as 10.0.0.0/8";
        let entry = entry.trim();
        if entry.contains("://") {
            return Err("write the host and port alone, without a scheme or path");
        }
        if entry.contains('*') {
            return Err("wildcards are not supported; name each host, or give a range");
        }
        if entry.contains('/') {
            return entry.parse().map(Self::Range).map_err(|_| FORMS);
        }
        if let Ok(address) = entry.parse::<IpAddr>() {
            return Ok(Self::Address(address.to_canonical(), None));
        }
        let (host, port) = match entry.rsplit_once(':').filter(|_| !entry.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| FORMS)?)),
            None => (entry, None),
        };
        match Host::parse(host).map_err(|_| FORMS)? {
            Host::Domain(name) if name.contains(',') => Err("give each host as its own entry"),
            Host::Domain(name) => Ok(Self::Name(name.trim_end_matches('.').to_owned(), port)),
            Host::Ipv4(address) => Ok(Self::Address(address.into(), port)),
            Host::Ipv6(address) => Ok(Self::Address(address.to_canonical(), port)),
        }
    }
}
