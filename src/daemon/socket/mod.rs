//! Serving the socket, which only its owner can reach.

mod calls;
mod detail;
mod hosts;
mod overview;

use super::watches::Watches;
use crate::protocol::{Call, Envelope, MAX_CALL_BYTES, Reply, VERSION};
use anyhow::{Context, bail};
use serde::Deserialize;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::OwnedWriteHalf;
use tokio::net::{UnixListener, UnixStream};

/// The caller holds the daemon's lock, so a socket that is there is a dead daemon's.
pub fn bind(path: &Path) -> anyhow::Result<UnixListener> {
    std::fs::remove_file(path).ok();
    let listener =
        UnixListener::bind(path).with_context(|| format!("Cannot listen on {}", path.display()))?;
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub async fn serve(watches: Arc<Watches>, listener: UnixListener) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let client = converse(watches.clone(), stream);
                watches
                    .services
                    .spawn(&watches.services.stop, async { client.await.unwrap_or_default() });
            }
            Err(error) => {
                tracing::warn!("cannot accept a client: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn converse(watches: Arc<Watches>, stream: UnixStream) -> anyhow::Result<()> {
    let (reader, mut writer) = stream.into_split();
    let mut reader = BufReader::new(reader);
    loop {
        let mut line = Vec::new();
        if (&mut reader).take(MAX_CALL_BYTES as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        match parse(&line) {
            Err(error) => return send(&mut writer, &Reply::Refused(format!("{error:#}"))).await,
            Ok(Call::Overview) => overview::send_overview(&watches, &mut writer).await?,
            Ok(Call::Watch) => {
                return tokio::select! {
                    result = overview::send_changes(&watches, &mut writer) => result,
                    _ = reader.read_u8() => Ok(()),
                };
            }
            Ok(Call::Shutdown) => {
                let answered =
                    send(&mut writer, &Reply::Done("The daemon is stopping.".into())).await;
                watches.services.stop.cancel();
                return answered;
            }
            Ok(call) => {
                let reply = calls::answer(&watches, call).await;
                send(
                    &mut writer,
                    &reply.unwrap_or_else(|error| Reply::Refused(format!("{error:#}"))),
                )
                .await?;
            }
        }
    }
}

fn parse(line: &[u8]) -> anyhow::Result<Call> {
    #[derive(Deserialize)]
    struct AnyVersion {
        version: u32,
        call: serde_json::Value,
    }
    if line.len() >= MAX_CALL_BYTES && !line.ends_with(b"\n") {
        bail!("The request is over {} MiB. Shorten its text.", MAX_CALL_BYTES >> 20);
    }
    let unreadable = "The request makes no sense to this daemon";
    let AnyVersion { version, call } = serde_json::from_slice(line).context(unreadable)?;
    // Every version can stop every other, since that is the way to upgrade.
    if call == "shutdown" {
        return Ok(Call::Shutdown);
    }
    if version != VERSION {
        bail!(
            "The daemon speaks protocol version {VERSION}, and this program version {version}. \
             Run `fullsend shutdown`, then start it again."
        );
    }
    Ok(serde_json::from_slice::<Envelope>(line).context(unreadable)?.call)
}

async fn send(writer: &mut OwnedWriteHalf, reply: &Reply) -> anyhow::Result<()> {
    let mut line = serde_json::to_vec(reply)?;
    line.push(b'\n');
    Ok(writer.write_all(&line).await?)
}
