//! The driver of one item: observe, plan, store, send one write, and plan again.
//!
//! It waits for nothing and owns no task. Its [`Host`] gives it a forge and a place to store, so the
//! daemon and the simulation run the same one.

mod details;
mod error;
mod host;
mod merge_line;
mod observe;
mod send;

pub use error::{Cause, Error, Result};
pub use host::Host;
pub use merge_line::MergeLine;

use crate::domain::{Number, Record, Timestamp};
use crate::workflow::{self, Input, Observed, Plan};
use observe::LastRead;
use std::time::Duration;

/// An observation that has aged this much more than it took to make is from before a sleep.
const SLEPT_AFTER: Duration = Duration::from_mins(5);
/// Fewer failures in a row do not show in the dashboard.
pub const FAILURES_TO_SHOW: u32 = 4;

/// How much has to be read again before the next plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refresh {
    Nothing,
    /// The issue and the pull request, and the rest only if those changed.
    Quick,
    Full,
}

pub enum Step {
    /// There is more to do at once.
    Again,
    /// The item was deleted or transferred.
    Gone,
    /// It is stored. Its first write, if any, is for [`Driver::send`].
    Planned(Box<Plan>),
}

#[derive(Clone)]
pub struct Driver {
    number: Number,
    /// As last stored.
    record: Record,
    observed: Option<Observed>,
    due: Refresh,
    /// What was read with no wait since.
    fresh: Refresh,
    last_read: LastRead,
    /// The key of the write that has had its turn, and for which the last refresh was made.
    cleared: Option<String>,
    /// How often in a row the details could not be read.
    detail_failures: u32,
}

impl Driver {
    pub fn new(number: Number, record: Record) -> Self {
        Self {
            number,
            record,
            observed: None,
            due: Refresh::Full,
            fresh: Refresh::Nothing,
            last_read: LastRead::default(),
            cleared: None,
            detail_failures: 0,
        }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn observed(&self) -> Option<&Observed> {
        self.observed.as_ref()
    }

    pub fn refresh(&mut self, refresh: Refresh) {
        self.due = self.due.max(refresh);
    }

    /// When to read it all once more, for what the last reading may have missed.
    pub fn reread_at(&self) -> Option<Timestamp> {
        self.last_read.again_at
    }

    /// Call it before any wait, after which a write needs a new turn and a new observation.
    pub fn pause(&mut self) {
        (self.fresh, self.cleared) = (Refresh::Nothing, None);
    }

    /// After a failure or a standstill, nothing that was read is relied on.
    pub fn reset(&mut self) {
        (self.due, self.last_read.again_at) = (Refresh::Full, None);
    }

    pub async fn step(&mut self, host: &mut impl Host) -> Result<Step> {
        if !self.observe(host).await? {
            self.last_read = LastRead::default();
            return Ok(Step::Gone);
        }
        // With an old observation and the present time, a wait would seem to have been in vain.
        if self.age(host) > self.last_read.took + SLEPT_AFTER {
            (self.due, self.cleared) = (Refresh::Full, None);
            return Ok(Step::Again);
        }
        if !self.observed.as_ref().map_or(Ok(false), |observed| host.may_act(observed))? {
            return Ok(Step::Again);
        }
        let plan = self.plan(host)?;
        Ok(if self.lacks_details(host) { Step::Again } else { Step::Planned(Box::new(plan)) })
    }

    /// Plans on what was last observed, and stores the result.
    pub fn plan(&mut self, host: &mut impl Host) -> Result<Plan> {
        let observed = self.observed.as_mut().ok_or("the item has not been observed")?;
        let (record, policy, now) = (&self.record, host.policy(), host.forge().now());
        let plan = host.commit(observed, self.last_read.covers, now, |observed, inputs| {
            // A request is about what was seen before it, so something has to have been seen.
            if record.seen.text.is_some()
                || !inputs.iter().any(|it| matches!(it, Input::Request(_)))
            {
                return workflow::plan(record, observed, inputs, &policy, now);
            }
            let first = workflow::plan(record, observed, &[], &policy, now);
            let plan = workflow::plan(&first.record, observed, inputs, &policy, now);
            Plan { audit: [first.audit, plan.audit].concat(), ..plan }
        })?;
        observed.journal.retain(|key, _| !plan.forget.contains(key));
        (self.record, self.last_read.covers) = (plan.record.clone(), None);
        Ok(plan)
    }

    /// Of the observation, either way, since the clock may have been set back.
    fn age(&self, host: &impl Host) -> Duration {
        host.forge().now().duration_since(self.last_read.checked_at).unsigned_abs()
    }
}
