//! In how many issues each word, pair and line occurs.
//!
//! Ranking asks this a hundred thousand times, so the counts are an array indexed by hash. A
//! collision only makes a rare word seem a little less rare.

use super::tokens::Tokens;
use rusqlite::{Transaction, params};

const SLOTS_PER_PART: usize = 1 << 14;
const SLOTS_PER_ISSUE: usize = 256;
/// Four megabytes.
const MOST_PARTS: usize = 128;

pub(super) struct Frequencies {
    pub issues: u64,
    /// Counts of two bytes each. The number of parts is a power of two.
    parts: Vec<Vec<u8>>,
}

impl Frequencies {
    pub fn load(db: &Transaction) -> rusqlite::Result<Self> {
        let mut select = db.prepare("SELECT counts FROM frequencies ORDER BY part")?;
        let parts: Vec<Vec<u8>> =
            select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let issues = super::total(db)?;
        if parts.is_empty() && issues == 0 {
            Ok(Self::empty(1))
        } else if parts.len().is_power_of_two()
            && parts.iter().all(|part| part.len() == 2 * SLOTS_PER_PART)
        {
            Ok(Self { issues, parts })
        } else {
            Err(rusqlite::Error::InvalidQuery)
        }
    }

    /// Counts everything again in a larger array whenever the issues have outgrown this one.
    pub fn save(mut self, db: &Transaction) -> rusqlite::Result<()> {
        let wanted = (self.issues as usize * SLOTS_PER_ISSUE).div_ceil(SLOTS_PER_PART);
        let wanted = wanted.next_power_of_two().min(MOST_PARTS);
        if wanted > self.parts.len() {
            self = Self::empty(wanted);
            for tokens in
                db.prepare("SELECT tokens FROM issues")?.query_map([], |row| row.get(0))?
            {
                self.change(&tokens?, 1);
            }
        }
        // An update in place writes only the pages that differ.
        let mut write = db.prepare(
            "INSERT INTO frequencies VALUES (?1, ?2) ON CONFLICT DO UPDATE SET counts = ?2",
        )?;
        for (index, part) in self.parts.iter().enumerate() {
            write.execute(params![index, part])?;
        }
        db.execute("UPDATE total SET issues = ?", [self.issues]).map(drop)
    }

    /// Counts an issue in (1) or out (-1).
    pub fn change(&mut self, tokens: &Tokens, by: i16) {
        let hashes = tokens.0.iter().copied().chain(tokens.pairs().map(|(_, pair)| pair));
        let mut slots: Vec<_> = hashes.map(|hash| self.slot(hash)).collect();
        slots.sort_unstable();
        slots.dedup();
        for slot in slots {
            let count =
                &mut self.parts[slot / SLOTS_PER_PART].as_chunks_mut().0[slot % SLOTS_PER_PART];
            *count = u16::from_le_bytes(*count).saturating_add_signed(by).to_le_bytes();
        }
        self.issues = self.issues.saturating_add_signed(by.into());
    }

    pub fn count(&self, hash: u32) -> u64 {
        let slot = self.slot(hash);
        u16::from_le_bytes(self.parts[slot / SLOTS_PER_PART].as_chunks().0[slot % SLOTS_PER_PART])
            .into()
    }

    /// The inverse document frequency: next to nothing for what every issue has.
    pub fn rarity(&self, hash: u32) -> f32 {
        ((self.issues as f32 + 1.0) / (self.count(hash).min(self.issues) as f32 + 0.5)).ln()
    }

    fn empty(parts: usize) -> Self {
        Self { issues: 0, parts: vec![vec![0; 2 * SLOTS_PER_PART]; parts] }
    }

    fn slot(&self, hash: u32) -> usize {
        (hash >> 2) as usize & (self.parts.len() * SLOTS_PER_PART - 1)
    }
}
