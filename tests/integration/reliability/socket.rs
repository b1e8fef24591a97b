//! A second daemon, a stale socket, and clients that are odd.

use super::ONLY_TRIAGE;
use crate::scenarios::world::World;
use fullsend::protocol::{MAX_CALL_BYTES, Reply};
use rustix::process::Signal;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

fn send(world: &World, bytes: &[u8]) -> Reply {
    let mut stream = UnixStream::connect(world.socket()).unwrap();
    // The daemon may hang up before it has been sent everything.
    stream.write_all(bytes).ok();
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    serde_json::from_str(&line).unwrap()
}

#[test]
fn a_second_daemon_is_refused_and_a_dead_ones_socket_is_not_in_the_way() {
    let mut world = World::watching(ONLY_TRIAGE);
    for line in ["daemon", "daemon --once", "daemon --dry-run"] {
        assert!(world.refused(line).contains("running already"));
    }
    world.triages_once();
    world.signal(Signal::KILL);
    assert!(world.socket().exists() && world.refused("status").contains("No daemon is running"));
    world.start();
    world.reach(1, "ready-for-coding");
}

#[test]
fn an_odd_client_is_told_why_and_any_version_can_stop_the_daemon() {
    let mut world = World::watching("");
    let _silent = UnixStream::connect(world.socket()).unwrap();
    for (bytes, words) in [
        (&b"{\"version\": 99, \"call\": {\"novel\": 1}}\n"[..], "this program version 99"),
        (b"\xff\x00\n", "makes no sense"),
        (&vec![b' '; 8 * MAX_CALL_BYTES], "over 1 MiB"),
    ] {
        let reply = send(&world, bytes);
        assert!(matches!(&reply, Reply::Refused(why) if why.contains(words)), "{reply:?}");
    }
    assert!(matches!(send(&world, b"{\"version\": 99, \"call\": \"shutdown\"}\n"), Reply::Done(_)));
    assert_eq!(world.exit_code(), Some(0));
}
