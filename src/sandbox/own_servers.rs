//! The sandbox's end of the proxy. It connects a client to a server in the same sandbox, by any of
//! its names, since no value of `NO_PROXY` covers those for all clients.

use super::PROXY_PORT;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream};
use url::{Host, Url};

const LONGEST_HEAD: usize = 64 << 10;

/// Reads the start of a request. Gives what is to be sent on, and the server inside if one answers.
pub fn route(mut client: &TcpStream) -> io::Result<(Vec<u8>, Option<TcpStream>)> {
    let (mut read, mut chunk) = (Vec::new(), [0; 4096]);
    let end = loop {
        if let Some(at) = read.windows(4).position(|bytes| bytes == b"\r\n\r\n") {
            break at;
        }
        match client.read(&mut chunk)? {
            count if count > 0 && read.len() < LONGEST_HEAD => read.extend(&chunk[..count]),
            count => return Ok(([&read, &chunk[..count]].concat(), None)),
        }
    };
    let Some((server, head)) = std::str::from_utf8(&read[..end]).ok().and_then(connect) else {
        return Ok((read, None));
    };
    if head.is_empty() {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    }
    Ok(([head.as_bytes(), &read[end + 4..]].concat(), Some(server)))
}

/// The server, and the head as a direct client would send it. A tunnel has none.
fn connect(head: &str) -> Option<(TcpStream, String)> {
    let mut lines = head.split("\r\n");
    let [method, target, version] = lines.next()?.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let rest = if method == "CONNECT" { target } else { target.strip_prefix("http://")? };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let url = Url::parse(&format!("http://{authority}")).ok()?;
    let port = url.port_or_known_default().filter(|port| *port != PROXY_PORT)?;
    let server = own_addresses(url.host()?)
        .into_iter()
        .find_map(|it| TcpStream::connect((it, port)).ok())?;
    if method == "CONNECT" {
        return Some((server, String::new()));
    }
    let is = |line: &str, name: &str| line.to_ascii_lowercase().starts_with(name);
    let mut headers: Vec<_> = lines.filter(|line| !is(line, "proxy-")).collect();
    // The client's next request on this connection could be for another host.
    if !headers.iter().any(|line| is(line, "upgrade:")) {
        headers.retain(|line| !is(line, "connection:"));
        headers.push("Connection: close");
    }
    let path = if path.is_empty() { "/" } else { path };
    Some((server, format!("{method} {path} {version}\r\n{}\r\n\r\n", headers.join("\r\n"))))
}

fn own_addresses(host: Host<&str>) -> Vec<IpAddr> {
    let own_name = || std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let is_own = |name: &str| {
        name.rsplit('.').next() == Some("localhost") || name.eq_ignore_ascii_case(own_name().trim())
    };
    let mut addresses: Vec<IpAddr> = match host {
        Host::Ipv4(address) => vec![address.into()],
        Host::Ipv6(address) => vec![address.to_canonical()],
        Host::Domain(name) if is_own(name) => {
            vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        }
        Host::Domain(_) => Vec::new(),
    };
    addresses.retain(|address| address.is_loopback() || address.is_unspecified());
    addresses
}
