//! Notices a workspace that outgrows the cache or fills the disk.

use super::files;
use crate::domain::Trouble;
use crate::sandbox::failure;
use std::path::Path;
use std::time::{Duration, Instant};

/// What stays free for the daemon's own state, and for the rest of the computer.
const SPARE_BYTES: u64 = 512 << 20;
/// Measuring reads every folder, so it gets this small a part of the time.
const MEASURING_SHARE: u32 = 50;
const LEAST_PAUSE: Duration = Duration::from_secs(1);

pub struct Watch {
    max_bytes: u64,
    next_measure: Instant,
}

impl Watch {
    /// How often to [`look`](Self::look). Most looks are one system call.
    pub const INTERVAL: Duration = Duration::from_millis(250);

    pub fn new(max_bytes: u64) -> Self {
        Self { max_bytes, next_measure: Instant::now() + LEAST_PAUSE }
    }

    pub fn look(&mut self, folder: &Path) -> Option<Trouble> {
        nearly_full(folder).or_else(|| self.too_large(folder))
    }

    fn too_large(&mut self, folder: &Path) -> Option<Trouble> {
        let began = Instant::now();
        if began < self.next_measure {
            return None;
        }
        let bytes = files::size_of_tree(folder);
        self.next_measure = began + (began.elapsed() * MEASURING_SHARE).max(LEAST_PAUSE);
        let limit = self.max_bytes >> 20;
        (bytes > self.max_bytes).then(|| {
            failure::limit(
                format!("The run was stopped: its files passed the limit of {limit} MiB."),
                "If the project needs that much, raise `cache_mb` under `[sandbox]`, and retry.",
            )
        })
    }
}

/// Not the run's own limit, so its work is kept for the retry.
fn nearly_full(folder: &Path) -> Option<Trouble> {
    let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
    (disk.f_bavail.saturating_mul(disk.f_frsize) < SPARE_BYTES).then(|| {
        let spare = SPARE_BYTES >> 20;
        failure::sandbox(
            format!("The run was stopped: the cache folder's disk has less than {spare} MiB free."),
            "Free some space, or lower `cache_mb` under `[sandbox]`, and retry.",
        )
    })
}
