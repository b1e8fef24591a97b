//! Which hosts and addresses a sandbox may reach. No I/O.

use crate::domain::host_opened_by;
use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use url::Host;

/// Networks that lead to this computer, its neighbours or nowhere, each with its prefix length.
const NOT_PUBLIC_V4: [([u8; 4], u32); 15] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([168, 63, 129, 16], 32), // Azure's agent on the host
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

#[derive(Debug, Clone, Default)]
pub struct HostRules {
    entries: Vec<Entry>,
    any_public: bool,
    /// Reachable at whatever address they have.
    registries: Vec<(Host, u16)>,
}

#[derive(Debug, Clone)]
struct Entry {
    host: Host,
    /// Written as `*.host`.
    only_below: bool,
    /// `None` is every port.
    port: Option<u16>,
}

impl HostRules {
    /// Takes `allow_hosts`: each is a name, `*.name` or an address, with or without `:port`.
    pub fn only(allow_hosts: &[String]) -> Self {
        let entries =
            allow_hosts.iter().filter_map(|text| Entry::parse(host_opened_by(text))).collect();
        Self { entries, ..Self::default() }
    }

    /// For set-up: every public host as well.
    pub fn any_public(allow_hosts: &[String]) -> Self {
        Self { any_public: true, ..Self::only(allow_hosts) }
    }

    pub fn add_registry(&mut self, host: Host, port: u16) {
        self.registries.push((host, port));
    }

    pub fn is_registry(&self, host: &Host, port: u16) -> bool {
        self.registries.iter().any(|known| (&known.0, known.1) == (host, port))
    }

    /// The ports that are named together with `127.0.0.1`.
    pub fn loopback_ports(&self) -> BTreeSet<u16> {
        let loopback = host_of(Ipv4Addr::LOCALHOST.into());
        self.entries.iter().filter(|it| it.host == loopback).filter_map(|it| it.port).collect()
    }

    /// Asked before a name is resolved, since a look-up alone can carry data out.
    pub fn allows_host(&self, host: &Host, port: u16) -> bool {
        self.any_public || self.entries.iter().any(|entry| entry.matches(host, port))
    }

    /// Asked of each address that an allowed host resolves to.
    pub fn allows_address(&self, address: SocketAddr) -> bool {
        let host = host_of(address.ip());
        is_public(address.ip()) || self.entries.iter().any(|it| it.matches(&host, address.port()))
    }
}

impl Entry {
    fn parse(text: &str) -> Option<Self> {
        if let Ok(address) = text.parse() {
            return Some(Self { host: host_of(address), only_below: false, port: None });
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (text, None),
        };
        let below = host.strip_prefix("*.");
        Some(Self { host: parse_host(below.unwrap_or(host))?, only_below: below.is_some(), port })
    }

    fn matches(&self, host: &Host, port: u16) -> bool {
        let named = match (&self.host, host) {
            (Host::Domain(parent), Host::Domain(name)) if self.only_below => {
                name.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.'))
            }
            (allowed, host) => allowed == host,
        };
        named && self.port.is_none_or(|allowed| allowed == port)
    }
}

/// The one spelling of a host: `Example.org.` is `example.org`, and `0x7f.1` is `127.0.0.1`.
pub fn parse_host(text: &str) -> Option<Host> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    match Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()? {
        Host::Domain(name) => {
            (name.len() <= 253 && name.chars().all(is_plain)).then_some(Host::Domain(name))
        }
        Host::Ipv4(address) => Some(Host::Ipv4(address)),
        Host::Ipv6(address) => Some(host_of(address.into())),
    }
}

fn host_of(address: IpAddr) -> Host {
    match address.to_canonical() {
        IpAddr::V4(address) => Host::Ipv4(address),
        IpAddr::V6(address) => Host::Ipv6(address),
    }
}

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

pub fn is_link_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let within = |(network, bits): &([u8; 4], u32)| {
        (address.to_bits() ^ u32::from_be_bytes(*network)).leading_zeros() >= *bits
    };
    !NOT_PUBLIC_V4.iter().any(within)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they hold.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        [0x2001, 0..0x200 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x3fff).contains(&first),
    }
}
