//! The budgets. A call is reserved at its worst before it is sent, so none can overshoot.

mod call;
mod cap;
mod ledger;
mod meter;

pub use ledger::Ledger;
pub use meter::RunMeter;

use crate::config::{Config, Paths};
use crate::domain::{Meter, RepoName, Role, Timestamp};
use crate::store::{Store, day_of};
use std::sync::Arc;

/// Admits one run that belongs to no item. It shares the day's caps with any daemon, by the store.
pub fn meter_without_daemon(
    config: &Config,
    paths: &Paths,
    repo: &RepoName,
    role: Role,
) -> anyhow::Result<Arc<dyn Meter>> {
    paths.create()?;
    let (store, limits) = (Store::open(&paths.store)?, config.budget.clone());
    let (item, run) = store.name_run_without_item(config.github.api_host(), repo)?;
    let ledger = Ledger::new(store.clone(), move || limits.clone(), Timestamp::now, drop);
    let meter = RunMeter { ledger: Arc::new(ledger), item, run, role };
    meter.admit_run()?;
    // An empty call makes it one of the day's runs, even if its agent's calls are not metered.
    store.count_call(
        None,
        (item, &meter.run, role),
        &day_of(Timestamp::now()),
        Default::default(),
    )?;
    Ok(Arc::new(meter))
}
