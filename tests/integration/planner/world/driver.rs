//! Running the real driver, and what the daemon keeps around it: the store, the runs and the timer.

use super::memory::Memory;
use super::names::stage_name;
use super::site::Site;
use super::{Item, World};
use fullsend::domain::*;
use fullsend::driver::{self, Refresh, Step};
use fullsend::guard;
use fullsend::workflow::{self, *};
use futures::FutureExt;

#[derive(Clone, Default)]
pub struct Driver {
    /// `None` while it is at work, and after a crash.
    real: Option<driver::Driver>,
    pub record: Record,
    pub journal: Journal,
    pub status: Status,
    pub ask: Option<Ask>,
    pub answers: Vec<Answer>,
    pub inputs: Vec<Input>,

    pub runs: Vec<RunOrder>,
    /// A cancelled run may still bring its result.
    pub cancelled: Option<RunOrder>,
    pub must_look: bool,
    pub must_plan: bool,
    pub wake: Option<Timestamp>,
    pub polls_checks: bool,
    rested: bool,
}

impl Driver {
    pub fn new(site: &Site, is_backlog: bool) -> Self {
        let mut record = Record::new("trace".into(), Seen::default());
        if is_backlog {
            record.seen.text = Some(guard::text_hash(&site.issue.title, &site.issue.body));
            (record.seen.head, record.seen.base_branch) = site.change().unzip();
        }
        Self { record, must_look: true, ..Self::default() }
    }

    pub fn restart(&mut self) {
        if !self.has_rested() || self.status.state == State::Blocked {
            let stored = serde_json::to_string(&(&self.record, &self.journal)).unwrap();
            (self.record, self.journal) = serde_json::from_str(&stored).unwrap();
            self.inputs.retain(|input| matches!(input, Input::Finished(..)));
            self.inputs.push(Input::Retry);
            (self.real, self.must_look) = (None, true);
        }
        self.runs.clear();
    }

    pub fn has_rested(&self) -> bool {
        self.rested && !self.must_look && !self.must_plan
    }

    pub(super) fn observed(&self) -> Option<&Observed> {
        self.real.as_ref()?.observed()
    }
}

fn next_plan(real: &mut driver::Driver, memory: &mut Memory) -> Plan {
    loop {
        if let Step::Planned(plan) = real.step(memory).now_or_never().unwrap().unwrap() {
            return *plan;
        }
    }
}

impl World {
    fn with_driver<T>(
        &mut self,
        item: usize,
        work: impl FnOnce(&mut driver::Driver, &mut Memory) -> T,
    ) -> T {
        let Item { site, driver, .. } = &mut self.items[item];
        let fresh = || driver::Driver::new(site.issue.number, driver.record.clone());
        let mut real =
            driver.real.take().filter(|it| *it.record() == driver.record).unwrap_or_else(fresh);
        if std::mem::take(&mut driver.must_look) {
            real.refresh(Refresh::Full);
        }
        let result = work(&mut real, &mut Memory::new(self, item));
        real.pause();
        self.items[item].driver.real = Some(real);
        result
    }

    /// Plans, and sends at most one write. False if there was no cause to.
    pub fn drive(&mut self, item: usize) -> bool {
        if !self.items[item].driver.must_look && !self.items[item].driver.must_plan {
            return false;
        }
        let survives = self.with_driver(item, |real, memory| {
            loop {
                let plan = next_plan(real, memory);
                memory.world().items[item].driver.must_plan = !plan.effects.is_empty();
                let Some(effect) = plan.effects.first() else { return true };
                match real.send(memory, effect).now_or_never() {
                    None => return false,
                    Some(Ok(false)) => continue,
                    Some(Ok(true)) => {}
                    Some(Err(_)) => real.reset(),
                }
                return true;
            }
        });
        if !survives {
            self.crash();
        }
        true
    }

    pub(super) fn look(&mut self, item: usize) {
        self.items[item].driver.must_look = true;
        self.with_driver(item, |real, memory| {
            memory.only_observes = true;
            real.step(memory).now_or_never().unwrap().unwrap();
        });
    }

    /// Stores a plan, and holds it against the invariants.
    pub(super) fn take_plan(&mut self, item: usize, observed: &Observed, plan: &Plan) {
        let now = self.now();
        let Item { site, driver, truth } = &mut self.items[item];
        driver.journal.retain(|key, _| !plan.forget.contains(key));
        if self.rng.u32(..12) == 0 {
            let observed = Observed { journal: driver.journal.clone(), ..observed.clone() };
            let again = workflow::plan(&plan.record, &observed, &[], &self.policy, now);
            let first = Plan { audit: vec![], forget: vec![], extend_budget: None, ..plan.clone() };
            assert_eq!(Plan { wake: first.wake, ..again }, first, "planning twice adds something");
        }
        assert!(plan.status.reason.ends_with('.'), "no reason: {:?}", plan.status);

        let grants =
            plan.record.authority.grants().iter().skip(driver.record.authority.grants().len());
        self.outsider_triages += grants.filter(|grant| grant.by.is_none()).count() as u32;
        assert!(self.outsider_triages <= self.policy.outsider_triages_per_day);
        let mut lines = Vec::new();
        for entry @ Audit { request, answer } in &plan.audit {
            lines.push(format!("  {} by {}: {answer:?}", request.action.name(), request.by));
            truth.check_answer(site, entry);
            driver.answers.push(answer.clone());
        }
        if plan.record.stage() != driver.record.stage() {
            let stage = stage_name(plan.record.stage());
            self.reached.insert(stage);
            lines.push(format!("  #{} is {stage}", site.issue.number));
        }
        for order in plan.runs.iter().filter(|it| driver.runs.iter().all(|run| run.key != it.key)) {
            truth.check_run(site, order, &self.policy);
        }
        let mut earlier = std::mem::replace(&mut driver.runs, plan.runs.clone()).into_iter();
        let cancelled = earlier.find(|run| plan.runs.iter().all(|wanted| wanted.key != run.key));
        // `fullsend-ignore` only suspends a run: its result would still be about the right thing.
        driver.cancelled = cancelled.filter(|_| !observed.is_ignored()).or(driver.cancelled.take());
        (driver.record, driver.status, driver.ask) =
            (plan.record.clone(), plan.status.clone(), plan.ask.clone());
        (driver.wake, driver.polls_checks, driver.rested) =
            (plan.wake, plan.extra_poll.is_some(), false);
        lines.into_iter().for_each(|line| self.note(line));
        if let Some(next) = self.base.line.set(item as u64, plan.wants_merge_turn) {
            self.items[next as usize].driver.must_look = true;
        }
        self.reached.extend(plan.runs.iter().map(|run| run.task.role().name()));
        self.reached.extend((plan.merging == Some(Merging::Testing)).then_some("test as merged"));
    }

    /// An item that nothing will wake must have nothing left to do.
    pub(super) fn confirm_rest(&mut self, item: usize) {
        let driver = &mut self.items[item].driver;
        let (stage, base) =
            (driver.record.stage().clone(), driver.observed().and_then(|it| it.base.clone()));
        driver.must_look = true;
        let plan = self.with_driver(item, next_plan);
        let driver = &mut self.items[item].driver;
        // The daemon itself wakes an item when another's pull request makes room for it.
        let has_room = matches!(stage, Stage::ReadyForCoding { .. })
            && driver.record.stage().is_coding()
            && self.policy.max_open_pulls == 1;
        // Nothing but a sweep tells of a new tip, which may give a failed merge another chance.
        if has_room || (driver.observed().unwrap().base != base && base.is_some()) {
            driver.must_plan = true;
            return self.settle();
        }
        assert_eq!((driver.record.stage(), &plan.effects[..]), (&stage, &[][..]), "it was stuck");
        driver.rested = true;
    }
}
