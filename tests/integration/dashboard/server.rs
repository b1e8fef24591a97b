//! Serves a [`World`] on a Unix socket.

use super::world::World;
use fullsend::protocol::{Call, Envelope, Reply};
use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

struct Shared {
    world: World,
    watchers: Vec<UnixStream>,
    stopped: bool,
}

/// Dropping it hangs up on every watcher, and removes the socket.
pub struct Server {
    socket: PathBuf,
    shared: Arc<Mutex<Shared>>,
}

fn send(mut stream: &UnixStream, reply: &Reply) {
    _ = stream.write_all(format!("{}\n", serde_json::to_string(reply).unwrap()).as_bytes());
}

fn serve(stream: &UnixStream, shared: &Mutex<Shared>) {
    for line in BufReader::new(stream).lines().map_while(Result::ok) {
        let Envelope { call, .. } = serde_json::from_str(&line).unwrap();
        let mut shared = shared.lock().unwrap();
        send(stream, &shared.world.answer(&call));
        if call == Call::Watch {
            shared.watchers.push(stream.try_clone().unwrap());
        }
    }
}

impl Server {
    pub fn start(socket: &Path, world: World) -> Self {
        let listener = UnixListener::bind(socket).unwrap();
        let shared = Arc::new(Mutex::new(Shared { world, watchers: vec![], stopped: false }));
        let server = Self { socket: socket.into(), shared: shared.clone() };
        std::thread::spawn(move || {
            let is_open = |_: &UnixStream| !shared.lock().unwrap().stopped;
            for stream in listener.incoming().map_while(Result::ok).take_while(is_open) {
                let shared = shared.clone();
                std::thread::spawn(move || serve(&stream, &shared));
            }
        });
        server
    }

    pub fn change(&self, change: impl FnOnce(&mut World)) {
        let mut shared = self.shared.lock().unwrap();
        let reply = shared.world.change(change);
        shared.watchers.iter().for_each(|watcher| send(watcher, &reply));
    }

    pub fn orders(&self) -> Vec<Call> {
        self.shared.lock().unwrap().world.orders()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let mut shared = self.shared.lock().unwrap();
        shared.stopped = true;
        // Wakes the thread that accepts.
        _ = UnixStream::connect(&self.socket);
        _ = std::fs::remove_file(&self.socket);
        shared.watchers.iter().for_each(|watcher| _ = watcher.shutdown(Shutdown::Both));
    }
}
