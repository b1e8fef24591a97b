//! One run's access to the budgets.

use super::Ledger;
use super::call::ReservedCall;
use super::cap::Cap;
use crate::domain::{Charge, Meter, Reservation, Role, RunKey, Timestamp, Trouble, TroubleKind};
use crate::store::{ItemId, day_of};
use futures::future::BoxFuture;
use std::sync::Arc;

pub struct RunMeter {
    pub ledger: Arc<Ledger>,
    pub item: ItemId,
    pub run: RunKey,
    pub role: Role,
}

/// What is set aside for a call that is under way.
pub(super) struct Claim {
    pub item: ItemId,
    pub run: RunKey,
    pub role: Role,
    pub day: String,
    most: Charge,
}

impl Meter for RunMeter {
    fn reserve(&self, most: Charge) -> BoxFuture<'_, Result<Box<dyn Reservation>, Trouble>> {
        Box::pin(async move {
            loop {
                let released = self.ledger.released.notified();
                if let Some(claim) = self.try_reserve(most)? {
                    let call = ReservedCall::new(self.ledger.clone(), claim);
                    return Ok(Box::new(call) as Box<dyn Reservation>);
                }
                released.await;
            }
        })
    }
}

impl RunMeter {
    /// The number of runs a day is what bounds agents whose calls have no price.
    pub fn admit_run(&self) -> Result<(), Trouble> {
        let _one_at_a_time = self.ledger.claims();
        let day = day_of((self.ledger.now)());
        let used = self.ledger.store.other_runs_on(&day, self.item, &self.run)?;
        self.limit_that_fits(Cap::DayRuns, &day, used as f64, 1.0).map(drop)
    }

    /// `None` while only other calls' reservations are in the way.
    fn try_reserve(&self, most: Charge) -> Result<Option<Arc<Claim>>, Trouble> {
        let mut claims = self.ledger.claims();
        self.ledger.count_finished_calls()?;
        let day = day_of((self.ledger.now)());
        let spent = self.ledger.store.spent(self.item, &self.run, &day)?;
        let mut fits = true;
        for (cap, used) in [
            (Cap::RunUsd, spent.run_usd),
            (Cap::ItemUsd, spent.item_usd),
            (Cap::DayUsd, spent.day_usd),
            (Cap::RunTokens, spent.run_tokens),
        ] {
            let wanted = cap.share_of(most);
            if wanted == 0.0 || (cap == Cap::ItemUsd && !self.item.is_item()) {
                continue;
            }
            let scope = cap.scope(self.item, &self.run, &day);
            let sharing = claims.iter().filter(|it| cap.scope(it.item, &it.run, &day) == scope);
            let reserved: f64 = sharing.map(|claim| cap.share_of(claim.most)).sum();
            fits &= used + reserved + wanted <= self.limit_that_fits(cap, &day, used, wanted)?;
        }
        let (item, run, role) = (self.item, self.run.clone(), self.role);
        let claim = fits.then(|| Arc::new(Claim { item, run, role, day, most }));
        claims.extend(claim.clone());
        Ok(claim)
    }

    /// The cap's limit with its go-aheads, or the trouble that stops the run at it.
    fn limit_that_fits(&self, cap: Cap, day: &str, used: f64, wanted: f64) -> Result<f64, Trouble> {
        let (store, scope) = (&self.ledger.store, cap.scope(self.item, &self.run, day));
        let step = cap.configured(&(self.ledger.limits)());
        let limit = step * f64::from(1 + store.extensions(cap.name(), &scope)?);
        if used + wanted <= limit {
            return Ok(limit);
        }
        store.note_budget_stop(self.item, &self.run, cap.name(), &scope)?;
        let problem = format!(
            "The budget {} is reached: {} of {} is used, and the next step may take {}.",
            cap.name(),
            cap.show(used),
            cap.show(limit),
            cap.show(wanted)
        );
        let remedy = if self.item.is_item() {
            let tomorrow = if cap.is_daily() { ", or it goes on tomorrow" } else { "" };
            format!("The work so far is kept. A go-ahead adds {}{tomorrow}.", cap.show(step))
        } else {
            format!("Raise `{}` under [budget], and run this again.", cap.name())
        };
        let retry_at = cap.is_daily().then(|| next_midnight((self.ledger.now)())).flatten();
        Err(Trouble { retry_at, ..Trouble::new(TroubleKind::Budget, problem, remedy) })
    }
}

fn next_midnight(now: Timestamp) -> Option<Timestamp> {
    let tomorrow = now.to_zoned_datetime(jiff::tz::TimeZone::system()).tomorrow().ok()?;
    Some(tomorrow.start_of_day().ok()?.timestamp())
}
