//! One moment of an item, taken out of the world so that a test can change any fact and plan on it.

use super::{MAINTAINER, World};
use fullsend::config::Policy;
use fullsend::domain::*;
use fullsend::workflow::{self, Input, Observed, Plan};

#[derive(Clone)]
pub struct Scene {
    pub record: Record,
    pub observed: Observed,
    pub policy: Policy,
    pub now: Timestamp,
}

impl World {
    pub fn scene(&mut self, item: usize) -> Scene {
        self.look(item);
        let driver = &self.items[item].driver;
        let (record, observed) = (driver.record.clone(), driver.observed().unwrap().clone());
        Scene { record, observed, policy: self.policy.clone(), now: self.now() }
    }
}

impl Scene {
    /// Keeps the new record. No write is sent.
    pub fn plan(&mut self, inputs: &[Input]) -> Plan {
        let plan = workflow::plan(&self.record, &self.observed, inputs, &self.policy, self.now);
        self.record = plan.record.clone();
        plan
    }

    pub fn ask(&mut self, action: Action) -> Plan {
        let (by, at) = (MAINTAINER.into(), self.now);
        let request = Request { action, by, rights: Rights::Write, via: Via::Local, at };
        self.plan(&[Input::Request(request)])
    }

    /// Ends every run that is wanted with this report.
    pub fn report(&mut self, report: &Report) -> Plan {
        let finish = |run: RunOrder| Input::Finished(run.key, Box::new(Ok(report.clone())));
        let inputs: Vec<_> = self.plan(&[]).runs.into_iter().map(finish).collect();
        self.plan(&inputs)
    }

    pub fn pull(&mut self) -> &mut Pull {
        self.observed.pull.as_mut().unwrap()
    }

    pub fn checks(&mut self) -> &mut Checks {
        self.observed.checks.as_mut().unwrap()
    }
}
