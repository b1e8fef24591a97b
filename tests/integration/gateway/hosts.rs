//! The address rule, as a pure function. Nothing here opens a connection.

use fullsend::gateway::{HostRules, is_public, parse_host};
use std::net::{IpAddr, Ipv4Addr};

fn rules(entries: &[&str]) -> HostRules {
    HostRules::only(&entries.iter().map(|entry| entry.to_string()).collect::<Vec<_>>())
}

fn allows(rules: &HostRules, host: &str, port: u16) -> bool {
    parse_host(host).is_some_and(|host| rules.allows_host(&host, port))
}

#[test]
fn only_public_addresses_are_public() {
    let inner = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.9 \
                 169.254.0.1 172.16.0.0 172.31.255.255 192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.1 \
                 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 \
                 2002:7f00:1:: 2001::1 2001:db8::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
    let outer = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 \
                 223.255.255.254 ::ffff:11.0.0.1 64:ff9b::b00:1 2002:b00:1:: 2001:200::1 2a00::1";
    for (addresses, public) in [(inner, false), (outer, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), public, "{address}");
        }
    }
}

#[test]
fn an_address_is_judged_alike_in_every_wrapping() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..100_000 {
        let plain = Ipv4Addr::from_bits(random.u32(..));
        let bits = u128::from(plain.to_bits());
        for wrapped in [0xffff << 32 | bits, 0x64_ff9b << 96 | bits, 0x2002 << 112 | bits << 80] {
            assert_eq!(is_public(IpAddr::V6(wrapped.into())), is_public(plain.into()), "{plain}");
        }
        if plain.is_private() || plain.is_loopback() || plain.is_link_local() {
            assert!(!is_public(plain.into()), "{plain}");
        }
    }
}

#[test]
fn names_match_whole_labels_and_ports() {
    let rules = rules(&["example.org", "*.example.net", "example.com:8443"]);
    for (host, port, allowed) in [
        ("example.org", 443, true),
        ("EXAMPLE.org.", 80, true),
        ("www.example.org", 443, false),
        ("example.org.example.edu", 443, false),
        ("a.b.example.net", 443, true),
        ("example.net", 443, false),
        ("notexample.net", 443, false),
        ("example.com", 8443, true),
        ("example.com", 443, false),
        ("", 443, false),
    ] {
        assert_eq!(allows(&rules, host, port), allowed, "{host}:{port}");
    }
    assert!(!allows(&HostRules::default(), "example.org", 443));
}

#[test]
fn a_private_address_must_be_named_exactly() {
    let named = rules(&["example.org", "localhost", "10.0.0.5:8080", "[fd00::1]:80", "fd00::2"]);
    for (address, allowed) in [
        ("10.0.0.5:8080", true),
        ("[::ffff:10.0.0.5]:8080", true),
        ("10.0.0.5:22", false),
        ("10.0.0.6:8080", false),
        ("127.0.0.1:80", false),
        ("[fd00::1]:80", true),
        ("[fd00::1]:81", false),
        ("[fd00::2]:81", true),
        ("11.0.0.1:443", true),
    ] {
        assert_eq!(named.allows_address(address.parse().unwrap()), allowed, "{address}");
    }
    let setup = HostRules::any_public(&[]);
    assert!(allows(&setup, "example.org", 443));
    assert!(!setup.allows_address("10.0.0.5:443".parse().unwrap()));
}

#[test]
fn other_spellings_of_an_address_are_that_address() {
    for spelling in ["0x7f.1", "2130706433", "0177.0.0.1", "[::ffff:127.0.0.1]", "127.0.0.1."] {
        assert_eq!(parse_host(spelling), parse_host("127.0.0.1"), "{spelling}");
    }
    assert_eq!(parse_host("*.example.org"), None);
    assert_eq!(parse_host("a\"b.example.org"), None);
}
