//! The keys of `[budget]`.

use crate::config::Budget;
use crate::domain::Charge;
use crate::store::ItemId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cap {
    RunUsd,
    ItemUsd,
    DayUsd,
    RunTokens,
    DayRuns,
}

impl Cap {
    pub fn name(self) -> &'static str {
        match self {
            Self::RunUsd => "run_usd",
            Self::ItemUsd => "item_usd",
            Self::DayUsd => "day_usd",
            Self::RunTokens => "run_tokens",
            Self::DayRuns => "day_runs",
        }
    }

    /// The limit before any go-ahead, and also what each go-ahead adds.
    pub fn configured(self, limits: &Budget) -> f64 {
        match self {
            Self::RunUsd => limits.run_usd,
            Self::ItemUsd => limits.item_usd,
            Self::DayUsd => limits.day_usd,
            Self::RunTokens => limits.run_tokens as f64,
            Self::DayRuns => limits.day_runs as f64,
        }
    }

    /// Names what it counts over. Calls with the same scope share the cap.
    pub fn scope(self, item: ItemId, run: &str, day: &str) -> String {
        let ItemId { repo, number } = item;
        match self {
            Self::RunUsd | Self::RunTokens => format!("item {repo}#{number} {run}"),
            Self::ItemUsd => format!("item {repo}#{number}"),
            Self::DayUsd | Self::DayRuns => format!("day {day}"),
        }
    }

    pub fn is_daily(self) -> bool {
        matches!(self, Self::DayUsd | Self::DayRuns)
    }

    /// How much of it a model call takes.
    pub fn share_of(self, charge: Charge) -> f64 {
        match self {
            Self::RunUsd | Self::ItemUsd | Self::DayUsd => charge.usd,
            Self::RunTokens => charge.usage.total() as f64,
            Self::DayRuns => 0.0,
        }
    }

    pub fn show(self, amount: f64) -> String {
        match self {
            Self::RunUsd | Self::ItemUsd | Self::DayUsd => format!("${amount:.2}"),
            Self::RunTokens | Self::DayRuns => format!("{amount:.0}"),
        }
    }
}
