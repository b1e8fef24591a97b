//! The one long-lived shell. It is the sandbox's process 1, so nothing inside can kill it, and
//! nothing inside outlives it.
//!
//! A request is a line of script on its stdin. The answer ends with a marker that is random for
//! each request. Commands answer on stdout. Files come over stderr, which commands do not inherit,
//! so a chatty background process cannot get into them.

use super::failure;
use super::output::Excerpt;
use super::runtime::{Launch, Process};
use crate::domain::Trouble;
use std::io;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};

/// Starts a marker. It is in no UTF-8 text, so text is never held back as a possible marker.
const MARK: u8 = 0xff;
/// The exit status ends a marker.
const STATUS_DIGITS: usize = 3;

/// Makes `text` one shell word.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[derive(Clone, Copy)]
pub enum Channel {
    Output = 1,
    /// The descriptor that stderr is moved to.
    Files = 3,
}

pub struct Shell {
    requests: Sender,
    output: Incoming,
    files: Incoming,
    process: Process,
}

impl Shell {
    /// Returns once `boot`, a script, has run.
    pub async fn start(launch: Launch, boot: &str) -> Result<Self, Trouble> {
        let (patience, remedy) = (launch.patience, launch.remedy);
        let failed =
            |cause: &str| failure::sandbox(format!("The sandbox did not start: {cause}."), remedy);
        let mut shell = Self::spawn(launch).await.map_err(|error| failed(&error.to_string()))?;
        let (mut said, mut complaints) = (Excerpt::default(), Excerpt::default());
        let Self { requests, output, files, .. } = &mut shell;
        // A runtime that pulls an image reports its progress on stderr, which must not fill up.
        let (script, marker) = (format!("exec 3>&2 2>&1\n{boot}"), Marker::new());
        let request =
            marker.request(&script, Channel::Output) + &marker.request(":", Channel::Files);
        let booting = async {
            let (_, status, _) = tokio::join!(
                requests.write_all(request.as_bytes()),
                output.until(&marker, |bytes| said.push(bytes)),
                files.until(&marker, |bytes| complaints.push(bytes)),
            );
            status
        };
        if let Ok(Ok(0)) = tokio::time::timeout(patience, booting).await {
            return Ok(shell);
        }
        shell.stop().await;
        let output = complaints.into_text() + &said.into_text();
        let cause = output.lines().rfind(|line| !line.trim().is_empty());
        let trouble = failed(cause.unwrap_or("it gave no answer").trim().trim_end_matches('.'));
        Err(Trouble { output: Some(output), ..trouble })
    }

    async fn spawn(launch: Launch) -> io::Result<Self> {
        let (process, [stdin, stdout, stderr]) = Process::spawn(launch).await?;
        Ok(Self {
            requests: Sender::from_owned_fd(stdin)?,
            output: Incoming { pipe: Receiver::from_owned_fd(stdout)?, unread: Vec::new() },
            files: Incoming { pipe: Receiver::from_owned_fd(stderr)?, unread: Vec::new() },
            process,
        })
    }

    /// Runs `script` and gives its exit status. After an error the shell is of no further use.
    pub async fn ask(
        &mut self,
        script: &str,
        channel: Channel,
        timeout: Duration,
        sink: impl FnMut(&[u8]),
    ) -> io::Result<i32> {
        let marker = Marker::new();
        let incoming = match channel {
            Channel::Output => &mut self.output,
            Channel::Files => &mut self.files,
        };
        let exchange = async {
            self.requests.write_all(marker.request(script, channel).as_bytes()).await?;
            incoming.until(&marker, sink).await
        };
        tokio::time::timeout(timeout, exchange).await?
    }

    /// Returns once every process is gone.
    pub async fn stop(self) {
        self.process.stop().await;
    }
}

struct Marker(String);

impl Marker {
    fn new() -> Self {
        Self(format!("{:032x}", fastrand::u128(..)))
    }

    fn request(&self, script: &str, channel: Channel) -> String {
        let (token, descriptor) = (&self.0, channel as u8);
        format!("{script}\nprintf '\\{MARK:o}{token}%0{STATUS_DIGITS}d' $? >&{descriptor}\n")
    }

    fn len(&self) -> usize {
        1 + self.0.len() + STATUS_DIGITS
    }

    /// Where in `bytes` the marker starts, or may start once more has come.
    fn find(&self, bytes: &[u8]) -> Option<usize> {
        (0..bytes.len()).find(|&at| {
            bytes[at] == MARK && bytes[at + 1..].iter().zip(self.0.bytes()).all(|(a, b)| *a == b)
        })
    }
}

struct Incoming {
    pipe: Receiver,
    unread: Vec<u8>,
}

impl Incoming {
    async fn until(&mut self, marker: &Marker, mut sink: impl FnMut(&[u8])) -> io::Result<i32> {
        loop {
            let before = marker.find(&self.unread).unwrap_or(self.unread.len());
            sink(self.unread.drain(..before).as_slice());
            if let Some(digits) = self.unread.get(marker.len() - STATUS_DIGITS..marker.len()) {
                let status = String::from_utf8_lossy(digits).parse().map_err(io::Error::other);
                self.unread.drain(..marker.len());
                return status;
            }
            self.unread.reserve(64 << 10);
            if self.pipe.read_buf(&mut self.unread).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }
}
