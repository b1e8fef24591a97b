//! How a refused host is written.
//!
//! A name that was refused for its address is `NAME@ADDRESS:PORT`. The name only tells the reader
//! what the address is. What a grant opens is the address.

pub fn named_address(name: &str, address: &str) -> String {
    format!("{name}@{address}")
}

/// What `entry` opens, as an entry of `allow_hosts`.
pub fn host_opened_by(entry: &str) -> &str {
    entry.split_once('@').map_or(entry, |(_, address)| address)
}

/// Whether a person who typed `host` means `entry`: by all of it, by its name or by its address.
pub fn host_means(host: &str, entry: &str) -> bool {
    let host = host.trim().to_lowercase();
    entry == host || entry.split('@').any(|part| part == host)
}
