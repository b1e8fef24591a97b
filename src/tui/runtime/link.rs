//! The dashboard's connections to the daemon.

use crate::protocol::{Call, Client, ClientError, Reply};
use crate::tui::Event;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::mpsc::UnboundedSender;

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Each call has a connection of its own, so that a slow one holds up no other.
pub async fn call(socket: &Path, call: Call) -> Result<Reply, ClientError> {
    Client::connect(socket).await?.call(call).await
}

/// Reports every change, and connects again whenever the daemon goes away.
pub async fn watch(socket: PathBuf, events: UnboundedSender<Event>) {
    let mut pause = FIRST_PAUSE;
    loop {
        let Err(error) = follow(&socket, |reply| {
            pause = FIRST_PAUSE;
            _ = events.send(Event::Watched(reply));
        })
        .await;
        _ = events.send(Event::Lost(error.to_string()));
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

async fn follow(
    socket: &Path,
    mut report: impl FnMut(Reply),
) -> Result<std::convert::Infallible, ClientError> {
    let mut client = Client::connect(socket).await?;
    report(client.call(Call::Watch).await?);
    loop {
        report(client.next().await?);
    }
}
