//! The calling end of the socket.

use super::{Call, Envelope, MAX_CALL_BYTES, MAX_REPLY_BYTES, Reply, VERSION};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

const READ_BUFFER_BYTES: usize = 128 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("No daemon is running. Start one with `fullsend daemon` or `fullsend tui`.")]
    NoDaemon,
    #[error("Cannot reach the daemon at {}: {cause}. Run `fullsend doctor`.", socket.display())]
    Unreachable { socket: PathBuf, cause: io::Error },
    #[error("The daemon stopped before it answered. Start it again with `fullsend daemon`.")]
    Disconnected,
    /// The daemon's own words.
    #[error("{0}")]
    Refused(String),
    #[error("The request is over {} MiB. Shorten its text.", MAX_CALL_BYTES >> 20)]
    CallTooLarge,
    #[error("The daemon's answer is over {} MiB. See the item in the browser.", MAX_REPLY_BYTES >> 20)]
    ReplyTooLarge,
    #[error(
        "The daemon's answer makes no sense ({0}). It may be another version: run \
         `fullsend shutdown` and start it again."
    )]
    Garbled(serde_json::Error),
}

/// One connection to the daemon.
pub struct Client {
    stream: BufReader<UnixStream>,
    /// The part of the next reply that has arrived.
    line: Vec<u8>,
}

impl Client {
    pub async fn connect(socket: &Path) -> Result<Self, ClientError> {
        let stream = UnixStream::connect(socket).await.map_err(|cause| match cause.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => ClientError::NoDaemon,
            _ => ClientError::Unreachable { socket: socket.to_owned(), cause },
        })?;
        Ok(Self { stream: BufReader::with_capacity(READ_BUFFER_BYTES, stream), line: Vec::new() })
    }

    /// Sends `call` and waits for its first reply.
    pub async fn call(&mut self, call: Call) -> Result<Reply, ClientError> {
        let envelope = Envelope { version: VERSION, call };
        let mut line = serde_json::to_vec(&envelope).map_err(ClientError::Garbled)?;
        line.push(b'\n');
        if line.len() > MAX_CALL_BYTES {
            return Err(ClientError::CallTooLarge);
        }
        self.stream.write_all(&line).await.map_err(|_| ClientError::Disconnected)?;
        self.next().await
    }

    /// The next reply after [`Call::Watch`]. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Reply, ClientError> {
        let room = MAX_REPLY_BYTES.saturating_sub(self.line.len());
        let mut bounded = (&mut self.stream).take(room as u64);
        bounded.read_until(b'\n', &mut self.line).await.map_err(|_| ClientError::Disconnected)?;
        let line = std::mem::take(&mut self.line);
        if !line.ends_with(b"\n") {
            let full = line.len() >= MAX_REPLY_BYTES;
            return Err(if full { ClientError::ReplyTooLarge } else { ClientError::Disconnected });
        }
        // Checking the whole line once is quicker than checking each string in it.
        match serde_json::from_str(&String::from_utf8_lossy(&line)).map_err(ClientError::Garbled)? {
            Reply::Refused(reason) => Err(ClientError::Refused(reason)),
            reply => Ok(reply),
        }
    }
}
