//! `fullsend shutdown`

use super::context::Context;
use super::output;
use crate::protocol::Call;
use anyhow::{Context as _, Result};
use std::fs::{File, TryLockError};
use std::time::Duration;
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(60);

/// Returns once the daemon has let go of its lock, so that the next one can start at once.
pub async fn run(context: &Context) -> Result<()> {
    context.call(Call::Shutdown).await?;
    let released = async {
        let Ok(lock) = File::open(&context.paths.lock) else { return };
        while let Err(TryLockError::WouldBlock) = lock.try_lock_shared() {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(PATIENCE, released).await.ok().with_context(|| {
        format!("The daemon is still stopping. Its log is in {}.", context.paths.log_dir.display())
    })?;
    output::print("The daemon has stopped.")
}
