//! The last answer to each read, so that asking again costs no quota.

use hashlink::LruCache;
use std::sync::Arc;

const CAPACITY_BYTES: usize = 4 << 20;
/// The map's node and the allocations' own headers.
const OVERHEAD_BYTES: usize = 200;

pub(super) struct Entry {
    pub etag: String,
    /// Only the fields that are read, which are a small part of what GitHub sends.
    pub json: Box<[u8]>,
    pub next: Option<String>,
}

pub(super) struct Cache {
    entries: LruCache<String, Arc<Entry>>,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self { entries: LruCache::new_unbounded(), bytes: 0 }
    }
}

impl Cache {
    pub fn get(&mut self, key: &str) -> Option<Arc<Entry>> {
        self.entries.get(key).cloned()
    }

    /// Drops what `key` held, and keeps `entry` unless it would crowd out too much else.
    pub fn replace(&mut self, key: String, entry: Option<Entry>) {
        if let Some(old) = self.entries.remove(&key) {
            self.bytes -= weight(&key, &old);
        }
        let Some(entry) = entry.filter(|entry| weight(&key, entry) <= CAPACITY_BYTES / 4) else {
            return;
        };
        self.bytes += weight(&key, &entry);
        self.entries.insert(key, Arc::new(entry));
        while self.bytes > CAPACITY_BYTES
            && let Some((key, old)) = self.entries.remove_lru()
        {
            self.bytes -= weight(&key, &old);
        }
    }
}

fn weight(key: &str, entry: &Entry) -> usize {
    let next = entry.next.as_ref().map_or(0, String::len);
    OVERHEAD_BYTES + key.len() + entry.etag.len() + entry.json.len() + next
}
