//! Runs inside a sandbox and leads loopback ports to the Unix sockets that were mounted there.

use super::{PROXY_PORT, own_servers};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::thread;

/// The hidden first argument. The others are ports.
pub(super) const ENTRY: &str = "__forward";
/// The line that it prints once it listens.
pub(super) const READY: &str = "listening";

pub(super) fn socket_path(port: u16) -> String {
    format!("/sandbox/services/{port}")
}

/// If this process was started as a sandbox's forwarder, is one and never returns.
pub fn run_helper_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != ENTRY) {
        return;
    }
    for port in arguments {
        if let Err(error) = listen(&port.to_string_lossy()) {
            println!("port {}: {error}", port.display());
            std::process::exit(1);
        }
    }
    println!("{READY}");
    loop {
        thread::park();
    }
}

fn listen(port: &str) -> io::Result<()> {
    let port = port.parse().map_err(io::Error::other)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    thread::Builder::new().spawn(move || {
        for client in listener.incoming().flatten() {
            // A failure closes that one connection, which is how its client learns of it.
            let _ = thread::Builder::new().spawn(move || relay(&client, port));
        }
    })?;
    Ok(())
}

fn relay(client: &TcpStream, port: u16) -> io::Result<()> {
    client.set_nodelay(true)?;
    let routed = (port == PROXY_PORT).then(|| own_servers::route(client)).transpose()?;
    match routed.unwrap_or_default() {
        (start, Some(server)) => join(client, &start, &server, TcpStream::shutdown),
        (start, None) => {
            join(client, &start, &UnixStream::connect(socket_path(port))?, UnixStream::shutdown)
        }
    }
}

/// `start` is what has been read from the client already.
fn join<S: Sync>(
    client: &TcpStream,
    start: &[u8],
    server: &S,
    shutdown: fn(&S, Shutdown) -> io::Result<()>,
) -> io::Result<()>
where
    for<'a> &'a S: Read + Write,
{
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            let _ = io::copy(&mut start.chain(client), &mut { server });
            shutdown(server, Shutdown::Write)
        })?;
        let _ = io::copy(&mut { server }, &mut &*client);
        client.shutdown(Shutdown::Write)
    })
}
