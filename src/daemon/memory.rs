//! Gives memory back once a burst of work is over. The daemon is idle for most of its life.

use super::services::{Change, Services};
use std::sync::Arc;
use std::time::Duration;

const AFTER: Duration = Duration::from_secs(5);

pub async fn keep_small(services: Arc<Services>) {
    let mut dashboards = services.dashboards.subscribe();
    loop {
        tokio::time::sleep(AFTER).await;
        let mut changes = services.changes.subscribe();
        services.store.release_memory();
        release_freed_pages();
        tokio::select! {
            () = async { while changes.recv().await == Ok(Change::Health) {} } => {}
            _ = dashboards.changed() => {}
            () = tokio::time::sleep(Duration::from_mins(1)) => {}
        }
    }
}

/// glibc keeps freed pages for good unless it is asked.
#[allow(unsafe_code)]
fn release_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and any thread may call it at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}
