//! Trusted certificates as a Java key store, since Java reads no PEM file.

use super::runtime::on_path;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

/// Users add their company's certificate to the store of their Java.
static OF_HOSTS_JAVA: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let beside_java = || Some(on_path("java")?.canonicalize().ok()?.parent()?.parent()?.to_owned());
    let home = std::env::var_os("JAVA_HOME").map(PathBuf::from).or_else(beside_java);
    home.and_then(|home| std::fs::read(home.join("lib/security/cacerts")).ok()).unwrap_or_default()
});

/// In the JKS format, with the certificates of `pem` and those of the host's Java.
pub fn build(pem: &str) -> Vec<u8> {
    let blocks = pem.split("-----BEGIN CERTIFICATE-----").skip(1);
    let decode = |block: &str| {
        STANDARD.decode(block.split('-').next()?.split_whitespace().collect::<String>()).ok()
    };
    let decoded: Vec<_> = blocks.filter_map(decode).collect();
    let all: BTreeSet<&[u8]> =
        decoded.iter().map(Vec::as_slice).chain(certificates_within(&OF_HOSTS_JAVA)).collect();
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut store = [0xFEED_FEED, 2, all.len() as u32].map(u32::to_be_bytes).concat();
    for (number, certificate) in all.into_iter().enumerate() {
        let (is_trusted, added_at) = (2u32.to_be_bytes(), 0u64.to_be_bytes());
        let length = (certificate.len() as u32).to_be_bytes();
        let parts: [&[u8]; 6] = [
            &is_trusted,
            &text(&number.to_string()),
            &added_at,
            &text("X.509"),
            &length,
            certificate,
        ];
        parts.iter().for_each(|part| store.extend(*part));
    }
    // The format's checksum, with the password that every Java's own store has.
    let password: Vec<u8> = "changeit".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let checksum = openssl::sha::sha1(&[&password, &b"Mighty Aphrodite"[..], &store].concat());
    store.extend(checksum);
    store
}

/// Both of Java's formats hold each trusted certificate as it is, and all of those start alike.
fn certificates_within(store: &[u8]) -> impl Iterator<Item = &[u8]> {
    store.windows(13).enumerate().filter_map(|(at, start)| match *start {
        [0x30, 0x82, high, low, 0x30, 0x82, _, _, 0xA0, 3, 2, 1, 2] => {
            store.get(at..at + 4 + usize::from(u16::from_be_bytes([high, low])))
        }
        _ => None,
    })
}
