//! Lets one of several calls with the same opening go first, so that the rest find it cached.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::sync::OwnedMutexGuard;

/// Past this, paying for the opening again beats waiting for it.
const LONGEST_WAIT: Duration = Duration::from_mins(1);

type IsWarm = tokio::sync::Mutex<bool>;

/// Whether the provider has an opening in its cache, known to all the runs that use it.
pub struct Warmth(Arc<IsWarm>);

impl Warmth {
    pub fn of(opening: &str) -> Self {
        static OPENINGS: Mutex<BTreeMap<String, Weak<IsWarm>>> = Mutex::new(BTreeMap::new());
        let mut openings = OPENINGS.lock();
        openings.retain(|_, shared| shared.strong_count() > 0);
        let shared = openings.get(opening).and_then(Weak::upgrade).unwrap_or_default();
        openings.insert(opening.to_owned(), Arc::downgrade(&shared));
        Self(shared)
    }

    /// Waits for the call that is warming the cache, or makes this one that call.
    pub async fn wait_or_lead(&self) -> Option<Lead> {
        let is_warm = tokio::time::timeout(LONGEST_WAIT, self.0.clone().lock_owned()).await.ok()?;
        (!*is_warm).then(|| Lead(is_warm))
    }
}

/// Dropped without `warmed`, it passes the lead to the next call.
pub struct Lead(OwnedMutexGuard<bool>);

impl Lead {
    pub fn warmed(mut self) {
        *self.0 = true;
    }
}
