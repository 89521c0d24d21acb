//! Says why an address is not public unicast.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::LazyLock,
};

use ipnet::IpNet;

/// How exactly an allow entry matches. An address needs at least the rank of its range.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    Range,
    Name,
    Address,
}

/// Why an address is closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Closed {
    pub reason: &'static str,
    pub rank: Match,
}

/// The first row that holds an address decides.
///
/// After the metadata services come the blocks that IANA's two special-purpose registries do not
/// mark globally reachable, and multicast. The few anycast addresses inside 192.0.0.0/24 and
/// 2001::/23 are closed with their blocks: they reach the nearest router, never a web API.
const TABLE: &[(&str, &str, Match)] = &[
    ("169.254.169.254/32", "cloud metadata", Match::Address),
    ("169.254.170.2/32", "cloud metadata", Match::Address), // Amazon ECS
    ("169.254.170.23/32", "cloud metadata", Match::Address), // Amazon EKS
    ("169.254.0.23/32", "cloud metadata", Match::Address),  // Tencent
    ("169.254.42.42/32", "cloud metadata", Match::Address), // Scaleway
    ("100.100.100.200/32", "cloud metadata", Match::Address), // Alibaba
    ("168.63.129.16/32", "cloud metadata", Match::Address), // Azure, in public space
    ("192.0.0.192/32", "cloud metadata", Match::Address),   // Oracle
    ("fd00:ec2::/32", "cloud metadata", Match::Address),    // Amazon
    ("fd20:ce::254/128", "cloud metadata", Match::Address), // Google
    ("fd00:c1::a9fe:a9fe/128", "cloud metadata", Match::Address), // Oracle
    ("fd00:a9fe:a9fe::1/128", "cloud metadata", Match::Address), // Akamai
    ("fd00:42::42/128", "cloud metadata", Match::Address),  // Scaleway
    ("fe80::a9fe:a9fe/128", "cloud metadata", Match::Address), // OpenStack
    ("0.0.0.0/8", "\"this network\"", Match::Range),
    ("10.0.0.0/8", "private", Match::Range),
    ("100.64.0.0/10", "carrier-grade NAT", Match::Range),
    ("127.0.0.0/8", "loopback", Match::Range),
    ("169.254.0.0/16", "link-local", Match::Name),
    ("172.16.0.0/12", "private", Match::Range),
    ("192.0.0.0/24", "protocol assignment", Match::Range),
    ("192.0.2.0/24", "documentation", Match::Range),
    ("192.88.99.0/24", "6to4 relay", Match::Range),
    ("192.168.0.0/16", "private", Match::Range),
    ("198.18.0.0/15", "benchmarking", Match::Range),
    ("198.51.100.0/24", "documentation", Match::Range),
    ("203.0.113.0/24", "documentation", Match::Range),
    ("224.0.0.0/4", "multicast", Match::Range),
    ("255.255.255.255/32", "broadcast", Match::Range),
    ("240.0.0.0/4", "reserved", Match::Range),
    ("::/128", "wildcard", Match::Range),
    ("::1/128", "loopback", Match::Range),
    ("64:ff9b:1::/48", "local NAT64", Match::Range),
    ("100::/64", "discard", Match::Range),
    ("2001::/32", "Teredo", Match::Range),
    ("2001::/23", "protocol assignment", Match::Range),
    ("2001:db8::/32", "documentation", Match::Range),
    ("3fff::/20", "documentation", Match::Range),
    ("5f00::/16", "segment routing", Match::Range),
    ("fc00::/7", "private", Match::Range),
    ("fe80::/10", "link-local", Match::Name),
    ("fec0::/10", "site-local", Match::Range),
    ("ff00::/8", "multicast", Match::Range),
    // All that is outside 2000::/3, the only block given out for global unicast.
    ("::/3", "reserved", Match::Range),
    ("4000::/2", "reserved", Match::Range),
    ("8000::/1", "reserved", Match::Range),
];

static RANGES: LazyLock<Vec<(IpNet, Closed)>> = LazyLock::new(|| {
    let parse = |&(range, reason, rank): &(&str, _, _)| {
        (range.parse().expect("the table holds only CIDR ranges"), Closed { reason, rank })
    };
    TABLE.iter().map(parse).collect()
});

/// Why `address` is closed, or `None` if it is public unicast.
pub(super) fn classify(address: IpAddr) -> Option<Closed> {
    let address = address.to_canonical();
    let IpAddr::V6(v6) = address else { return look_up(address) };
    let inner = embedded_ipv4(v6).and_then(|v4| look_up(v4.into()));
    // On an IPv6-only network every IPv4 host resolves into this prefix (RFC 6052).
    if matches!(v6.segments(), [0x64, 0xff9b, 0, 0, 0, 0, ..]) {
        return inner;
    }
    look_up(address).into_iter().chain(inner).max_by_key(|closed| closed.rank)
}

fn look_up(address: IpAddr) -> Option<Closed> {
    RANGES.iter().find(|(range, _)| range.contains(&address)).map(|&(_, closed)| closed)
}

/// The IPv4 address to which a tunnel or translator would deliver a packet for `address`.
fn embedded_ipv4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let (high, low) = match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => return None,
        // IPv4-compatible (RFC 4291) and IPv4-translated (RFC 2765).
        [0, 0, 0, 0, 0 | 0xffff, 0, high, low] => (high, low),
        // NAT64 (RFC 6052, RFC 8215).
        [0x64, 0xff9b, 0 | 1, _, _, _, high, low] => (high, low),
        // 6to4 (RFC 3056).
        [0x2002, high, low, ..] => (high, low),
        // Teredo inverts the client's address (RFC 4380).
        [0x2001, 0, .., high, low] => (!high, !low),
        // ISATAP (RFC 5214).
        [.., 0 | 0x200, 0x5efe, high, low] => (high, low),
        _ => return None,
    };
    Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reason(address: &str) -> Option<&'static str> {
        classify(address.parse().unwrap()).map(|closed| closed.reason)
    }

    #[test]
    fn each_range_is_closed_from_its_first_address_to_its_last_and_no_further() {
        // The public address before, the first, the last, the public address after.
        let edges = "
            -               0.0.0.0       0.255.255.255    1.0.0.0
            9.255.255.255   10.0.0.0      10.255.255.255   11.0.0.0
            100.63.255.255  100.64.0.0    100.127.255.255  100.128.0.0
            126.255.255.255 127.0.0.0     127.255.255.255  128.0.0.0
            168.63.129.15   168.63.129.16 168.63.129.16    168.63.129.17
            169.253.255.255 169.254.0.0   169.254.255.255  169.255.0.0
            172.15.255.255  172.16.0.0    172.31.255.255   172.32.0.0
            191.255.255.255 192.0.0.0     192.0.0.255      192.0.1.0
            192.0.1.255     192.0.2.0     192.0.2.255      192.0.3.0
            192.88.98.255   192.88.99.0   192.88.99.255    192.88.100.0
            192.167.255.255 192.168.0.0   192.168.255.255  192.169.0.0
            198.17.255.255  198.18.0.0    198.19.255.255   198.20.0.0
            198.51.99.255   198.51.100.0  198.51.100.255   198.51.101.0
            203.0.112.255   203.0.113.0   203.0.113.255    203.0.114.0
            223.255.255.255 224.0.0.0     239.255.255.255  -
            -               240.0.0.0     255.255.255.255  -
            -               ::            1fff:ffff:*      2000::
            2000:ffff:*     2001::        2001:1ff:*       2001:200::
            2001:db7:*      2001:db8::    2001:db8:*       2001:db9::
            3ffe:ffff:*     3fff::        3fff:fff:*       3fff:1000::
            3fff:ffff:*     4000::        7fff:ffff:*      -
            -               8000::        ffff:ffff:*      -";
        for row in edges.replace('*', "ffff:ffff:ffff:ffff:ffff:ffff").trim().lines() {
            for (address, closed) in row.split_whitespace().zip([false, true, true, false]) {
                assert!(address == "-" || reason(address).is_some() == closed, "{address}");
            }
        }
    }

    #[test]
    fn the_narrowest_range_gives_the_reason() {
        for (address, expected) in [
            ("::", "wildcard"),
            ("::1", "loopback"),
            ("100::1", "discard"),
            ("fbff::1", "reserved"),
            ("fc00::", "private"),
            ("fdff::1", "private"),
            ("fe7f::1", "reserved"),
            ("fe80::", "link-local"),
            ("febf::1", "link-local"),
            ("fec0::", "site-local"),
            ("ff02::1", "multicast"),
            ("255.255.255.255", "broadcast"),
            ("169.254.169.253", "link-local"),
            ("169.254.169.254", "cloud metadata"),
            ("100.100.100.200", "cloud metadata"),
            ("fd00:ec2::254", "cloud metadata"),
        ] {
            assert_eq!(reason(address), Some(expected), "{address}");
        }
    }

    #[test]
    fn an_ipv6_wrapping_does_not_hide_an_ipv4_address() {
        // Each wrapping of 10.0.0.1, of 169.254.169.254, and of 8.8.8.8 with its verdict.
        for (private, metadata, public, verdict) in [
            ("::ffff:a00:1", "::ffff:a9fe:a9fe", "::ffff:808:808", None),
            ("64:ff9b::a00:1", "64:ff9b::a9fe:a9fe", "64:ff9b::808:808", None),
            ("2002:a00:1::", "2002:a9fe:a9fe::", "2002:808:808::", None),
            ("2600::5efe:a00:1", "2600::5efe:a9fe:a9fe", "2600::200:5efe:808:808", None),
            ("::a00:1", "::a9fe:a9fe", "::808:808", Some("reserved")),
            ("::ffff:0:a00:1", "::ffff:0:a9fe:a9fe", "::ffff:0:808:808", Some("reserved")),
            ("64:ff9b:1::a00:1", "64:ff9b:1::a9fe:a9fe", "64:ff9b:1::808:808", Some("local NAT64")),
            ("2001::f5ff:fffe", "2001::5601:5601", "2001::f7f7:f7f7", Some("Teredo")),
        ] {
            assert_eq!(reason(private), Some("private"), "{private}");
            assert_eq!(reason(metadata), Some("cloud metadata"), "{metadata}");
            assert_eq!(reason(public), verdict, "{public}");
        }
    }
}
