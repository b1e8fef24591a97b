//! Spaces requests evenly, first come first served.

use std::time::Duration;
use tokio::sync::Mutex;
use tokio::time::Instant;

#[derive(Default)]
pub struct Pacer {
    next: Mutex<Option<Instant>>,
}

impl Pacer {
    /// Waits until `requests` more fit under the ceiling.
    pub async fn admit(&self, requests: u32, per_minute: u32) {
        let mut next = self.next.lock().await;
        let now = Instant::now();
        let turn = next.map_or(now, |next| next.max(now));
        tokio::time::sleep_until(turn).await;
        *next = Some(turn + Duration::from_mins(1) * requests / per_minute.max(1));
    }
}
