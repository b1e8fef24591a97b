//! Metering of model calls.

use super::Trouble;
use serde::{Deserialize, Serialize};

/// Tokens of one call. The three kinds of input do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input + self.cache_read + self.cache_write + self.output
    }
}

/// What a call costs, or may cost at most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    pub usage: Usage,
    pub usd: f64,
    /// The model has no known price, so `usd` is at the dearest listed one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

impl Charge {
    /// Adds another call's cost, but not its tokens.
    pub fn add_cost(&mut self, other: Self) {
        self.usd += other.usd;
        self.estimated |= other.estimated;
    }
}

/// A sum to the cent. An estimate begins with `~`.
pub fn cost(usd: f64, estimated: bool) -> String {
    match estimated {
        true => format!("~${:.2}", usd.max(0.01)),
        false if usd > 0.0 && usd < 0.005 => "<$0.01".into(),
        false => format!("${:.2}", usd.abs()),
    }
}

/// One run's access to the budgets.
pub trait Meter: Send + Sync {
    /// Sets aside the most that a call can cost, before it is sent, so that parallel calls cannot
    /// overshoot together. Waits while only other calls' reservations are in the way.
    fn reserve(
        &self,
        most: Charge,
    ) -> futures::future::BoxFuture<'_, Result<Box<dyn Reservation>, Trouble>>;
}

/// Dropped without `settle`, as when a run is cancelled, it charges what `update` last saw.
pub trait Reservation: Send {
    /// Notes what the call has cost so far.
    fn update(&mut self, so_far: Charge);

    fn settle(self: Box<Self>, actual: Charge);
}
