//! The budgets. A call is reserved at its worst before it is sent, so none can overshoot.

use super::{Change, Daemon, lock};
use crate::domain::{Charge, Meter, Reservation, Role, RunKey, Timestamp, Trouble, TroubleKind};
use crate::store::{ItemId, StoreError, day_of};
use futures::future::BoxFuture;
use std::sync::{Arc, Mutex};
use tokio::sync::Notify;

#[derive(Default)]
pub struct Ledger {
    reserved: Mutex<Vec<Arc<Claim>>>,
    released: Notify,
    /// Finished calls that the store has not taken yet. No other is made until it has.
    uncounted: Mutex<Vec<Tab>>,
}

impl Ledger {
    pub fn count_finished_calls(&self) -> Result<(), StoreError> {
        let mut uncounted = lock(&self.uncounted);
        while let Some(tab) = uncounted.last_mut() {
            tab.count()?;
            uncounted.pop();
        }
        Ok(())
    }
}

struct Claim {
    meter: RunMeter,
    most: Charge,
}

#[derive(Clone)]
pub struct RunMeter {
    pub daemon: Arc<Daemon>,
    pub item: ItemId,
    pub run: RunKey,
    pub role: Role,
}

/// One budget, as it stands for the call in hand.
struct Budget {
    /// What a go-ahead extends.
    scope: String,
    name: &'static str,
    base: f64,
    used: f64,
    reserved: f64,
    wanted: f64,
}

impl Meter for RunMeter {
    fn reserve(&self, most: Charge) -> BoxFuture<'_, Result<Box<dyn Reservation>, Trouble>> {
        Box::pin(async move {
            loop {
                let released = self.daemon.ledger.released.notified();
                if let Some(claim) = self.try_reserve(most)? {
                    let (day, charge) = (day_of(self.daemon.now()), Charge::default());
                    let tab = Tab { meter: self.clone(), day, row: None, charge };
                    return Ok(Box::new(Call { claim, tab }) as Box<dyn Reservation>);
                }
                released.await;
            }
        })
    }
}

impl RunMeter {
    /// The number of runs a day is what bounds agents whose calls have no price.
    pub fn admit_run(&self) -> Result<(), Trouble> {
        let _one_at_a_time = lock(&self.daemon.ledger.reserved);
        let day = day_of(self.daemon.now());
        let budget = Budget {
            used: self.daemon.store.other_runs_on(&day, self.item, &self.run)? as f64,
            scope: format!("day {day}"),
            name: "day_runs",
            base: self.daemon.config().budget.day_runs as f64,
            reserved: 0.0,
            wanted: 1.0,
        };
        self.fits(&budget).map(drop)
    }

    /// `None` while only other calls' reservations are in the way.
    fn try_reserve(&self, most: Charge) -> Result<Option<Arc<Claim>>, Trouble> {
        let mut claims = lock(&self.daemon.ledger.reserved);
        self.daemon.ledger.count_finished_calls()?;
        let (limits, day) = (self.daemon.config().budget.clone(), day_of(self.daemon.now()));
        let spent = self.daemon.store.spent(self.item, &self.run, &day)?;
        let of_item = || claims.iter().filter(|claim| claim.meter.item == self.item);
        let of_run = || of_item().filter(|claim| claim.meter.run == self.run);
        let item = format!("item {}#{}", self.item.repo, self.item.number);
        let run = format!("{item} {}", self.run);
        let usd = |scope: &str, name, base, used, reserved| Budget {
            scope: scope.into(),
            name,
            base,
            used,
            reserved,
            wanted: most.usd,
        };
        let budgets = [
            usd(
                &run,
                "run_usd",
                limits.run_usd,
                spent.run_usd,
                of_run().map(|claim| claim.most.usd).sum(),
            ),
            usd(
                &item,
                "item_usd",
                limits.item_usd,
                spent.item_usd,
                of_item().map(|claim| claim.most.usd).sum(),
            ),
            usd(
                &format!("day {day}"),
                "day_usd",
                limits.day_usd,
                spent.day_usd,
                claims.iter().map(|claim| claim.most.usd).sum(),
            ),
            Budget {
                scope: run.clone(),
                name: "run_tokens",
                base: limits.run_tokens as f64,
                used: spent.run_tokens,
                reserved: of_run().map(|claim| claim.most.usage.total() as f64).sum(),
                wanted: most.usage.total() as f64,
            },
        ];
        let mut fits = true;
        for budget in &budgets {
            fits &= self.fits(budget)?;
        }
        let claim = fits.then(|| Arc::new(Claim { meter: self.clone(), most }));
        claims.extend(claim.clone());
        Ok(claim)
    }

    fn fits(&self, budget: &Budget) -> Result<bool, Trouble> {
        let store = &self.daemon.store;
        let limit = budget.base * f64::from(1 + store.extensions(&budget.scope)?);
        if budget.wanted == 0.0 || budget.used + budget.wanted <= limit {
            return Ok(
                budget.wanted == 0.0 || budget.used + budget.reserved + budget.wanted <= limit
            );
        }
        store.note_budget_stop(self.item, &self.run, &budget.scope)?;
        let amount = |value: f64| {
            if budget.name.ends_with("usd") {
                format!("${value:.2}")
            } else {
                format!("{value:.0}")
            }
        };
        let daily = budget.name.starts_with("day");
        let problem = format!(
            "The budget {} is reached: {} of {} is used, and the next step may take {}.",
            budget.name,
            amount(budget.used),
            amount(limit),
            amount(budget.wanted)
        );
        let tomorrow = if daily { ", or it goes on tomorrow" } else { "" };
        let remedy =
            format!("The work so far is kept. A go-ahead adds {}{tomorrow}.", amount(budget.base));
        let retry_at = daily.then(|| next_midnight(self.daemon.now())).flatten();
        Err(Trouble { retry_at, ..Trouble::new(TroubleKind::Budget, problem, remedy) })
    }
}

fn next_midnight(now: Timestamp) -> Option<Timestamp> {
    Some(
        now.to_zoned_datetime(jiff::tz::TimeZone::system())
            .tomorrow()
            .ok()?
            .start_of_day()
            .ok()?
            .timestamp(),
    )
}

impl From<StoreError> for Trouble {
    fn from(error: StoreError) -> Self {
        Self::new(TroubleKind::Outage, format!("{error}."), "Check that the disk has room.")
    }
}

/// What one call has cost so far, and its row in the store once it has one.
#[derive(Clone)]
struct Tab {
    meter: RunMeter,
    day: String,
    row: Option<i64>,
    charge: Charge,
}

impl Tab {
    fn count(&mut self) -> Result<(), StoreError> {
        if self.row.is_some() || self.charge != Charge::default() {
            let RunMeter { daemon, item, run, role } = &self.meter;
            let run = (*item, run.as_str(), *role);
            self.row = Some(daemon.store.count_call(self.row, run, &self.day, self.charge)?);
            daemon.announce(Change::Item(*item));
        }
        Ok(())
    }
}

struct Call {
    claim: Arc<Claim>,
    tab: Tab,
}

impl Reservation for Call {
    fn update(&mut self, so_far: Charge) {
        self.tab.charge = so_far;
        // The first figure holds the input, which is owed even if the daemon is killed now.
        if self.tab.row.is_none() {
            self.tab.count().ok();
        }
    }

    fn settle(mut self: Box<Self>, actual: Charge) {
        self.tab.charge = actual;
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let ledger = &self.claim.meter.daemon.ledger;
        lock(&ledger.uncounted).push(self.tab.clone());
        if let Err(error) = ledger.count_finished_calls() {
            tracing::error!(usd = self.tab.charge.usd, "a model call is not counted yet: {error}");
        }
        lock(&ledger.reserved).retain(|claim| !Arc::ptr_eq(claim, &self.claim));
        ledger.released.notify_waiters();
    }
}
