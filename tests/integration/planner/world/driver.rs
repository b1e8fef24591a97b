//! The daemon's rules: look, plan, store, send one write with its receipt first, and plan again.

use super::names::{stage_name, write_name};
use super::site::{Site, Stamp};
use super::truth::Merging;
use super::{Item, MAINTAINER, WATCH_BEGAN, World, at, rights_of};
use fullsend::domain::*;
use fullsend::guard;
use fullsend::workflow::{self, *};
use std::collections::BTreeMap;

const STALE_AFTER: i64 = 20;

#[derive(Clone, Default)]
pub struct Driver {
    pub record: Record,
    pub journal: Journal,
    pub status: Status,
    pub ask: Option<Ask>,
    pub answers: Vec<Answer>,
    pub inputs: Vec<Input>,

    pub runs: Vec<RunOrder>,
    /// A cancelled run may still bring its result.
    pub cancelled: Option<RunOrder>,
    pub(super) observed: Option<Observed>,
    pub must_look: bool,
    pub must_plan: bool,
    pub wake: Option<Timestamp>,
    pub glances: bool,
    rested: bool,
}

impl Driver {
    pub fn new(site: &Site, is_backlog: bool) -> Self {
        let mut record = Record { trace_id: "trace".into(), ..Record::default() };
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
            self.must_look = true;
        }
        self.runs.clear();
    }

    pub fn has_rested(&self) -> bool {
        self.rested && !self.must_look && !self.must_plan
    }

    fn note_receipt(&mut self, key: &str, at: Timestamp, landing: Landing) {
        let receipt = Receipt { at, landing };
        self.observed.as_mut().unwrap().journal.insert(key.into(), receipt.clone());
        self.journal.insert(key.into(), receipt);
    }
}

impl World {
    /// Plans, and sends at most one write. False if there was no cause to.
    pub fn drive(&mut self, item: usize) -> bool {
        let driver = &self.items[item].driver;
        if !driver.must_look && !driver.must_plan {
            return false;
        }
        let mut looked = false;
        loop {
            if self.items[item].driver.must_look {
                self.look(item);
                looked = true;
            }
            let plan = self.plan(item);
            if self.read_dearer_facts(item) {
                continue;
            }
            let now = self.now().as_second();
            let driver = &mut self.items[item].driver;
            driver.must_plan = !plan.effects.is_empty();
            let Some(effect) = plan.effects.first() else { return true };
            let is_stale = driver.observed.as_ref().unwrap().at.as_second() + STALE_AFTER < now;
            let is_weighty = effect.write.needs_fresh_look() || effect.write.vouches_for_head();
            if looked || !(is_stale || is_weighty) {
                self.execute(item, effect);
                return true;
            }
            driver.must_look = true;
        }
    }

    pub(super) fn look(&mut self, item: usize) {
        let now = self.now();
        let Item { site, driver, truth } = &mut self.items[item];
        let is_shown =
            |on: Number| on == site.issue.number || site.pull.iter().any(|p| p.number == on);
        let mut observed = Observed {
            at: now,
            repo: Repository {
                forge: ForgeKind::GitHub,
                id: 1,
                name: "practice/greeter".parse().unwrap(),
                url: "https://github.test".into(),
                clone_url: String::new(),
                default_branch: "main".into(),
                private: self.private,
                archived: false,
                rights: Rights::Write,
                merge_methods: vec![MergeMethod::Squash],
            },
            watch: Watch { after: at(WATCH_BEGAN), last_number: 0 },
            looking_since: self.looking_since.unwrap(),
            account: MAINTAINER.into(),
            installation: "here".into(),
            paused: false,
            issue: site.issue.clone(),
            comments: site.comments.iter().filter(|c| is_shown(c.on)).cloned().collect(),
            events: site.events.iter().filter(|e| is_shown(e.on)).cloned().collect(),
            pull: site.pull.clone(),
            reviews: site.open_pull().map(|_| site.reviews.clone()).unwrap_or_default(),
            inline_comments: site.inline_comments.clone(),
            checks: None,
            base: None,
            ownership: None,
            rights: BTreeMap::new(),
            rival_pull: None,
            rival_opened_at: None,
            other_open_pulls: 0,
            outsider_triages_today: 0,
            has_merge_turn: true,
            journal: driver.journal.clone(),
        };
        truth.note_look(site);
        for key in observed.recover_receipts() {
            driver.journal.insert(key.clone(), observed.journal[&key].clone());
            self.reached.insert("recovered receipt");
        }
        for login in workflow::people_to_look_up(&driver.record, &observed, &self.policy) {
            if !self.fault("unknown rights", 15) {
                observed.rights.insert(login.clone(), rights_of(&login));
            }
        }
        let driver = &mut self.items[item].driver;
        (driver.observed, driver.must_look) = (Some(observed), false);
        self.read_dearer_facts(item);
    }

    /// Whether the stage called for any that had not been read.
    fn read_dearer_facts(&mut self, item: usize) -> bool {
        let fork = self.items[item].site.open_pull().map(|pull| self.fork_of(item, &pull.head));
        let Item { site, driver, .. } = &mut self.items[item];
        let needs = Needs::of(&driver.record, &self.policy);
        let observed = driver.observed.as_mut().unwrap();
        let Some(head) = observed.head().cloned() else { return false };
        let lacks = (needs.checks && observed.checks.is_none())
            || (needs.base && observed.base.is_none())
            || (needs.ownership && observed.ownership.is_none());
        if lacks {
            let check = Check {
                name: "ci".into(),
                state: site.checks.get(&head).copied().unwrap_or(CheckState::Pending),
                url: None,
                source: CheckSource::Status,
                description: String::new(),
            };
            let head = Vec::from_iter(self.has_ci.then_some(check));
            observed.checks = Some(Checks { head, rules: self.rules.clone(), ..Checks::default() });
            let (tip, is_in_head) = (self.base.tip.clone(), fork.as_ref() == Some(&self.base.tip));
            observed.base = needs.base.then_some(Base { tip, is_in_head, parent_pull: None });
            observed.ownership = needs.ownership.then(Vec::new);
        }
        lacks
    }

    fn plan(&mut self, item: usize) -> Plan {
        let now = self.now();
        let has_pull =
            |other: &&Item| !other.site.issue.is_pull && other.site.open_pull().is_some();
        let others = self.items.iter().enumerate().filter(|(index, _)| *index != item);
        let other_open_pulls = others.map(|(_, other)| other).filter(has_pull).count();
        let Item { site, driver, truth } = &mut self.items[item];
        let observed = driver.observed.as_mut().unwrap();
        observed.paused = self.paused;
        observed.has_merge_turn = self.base.line.first().is_none_or(|first| *first == item);
        observed.other_open_pulls = other_open_pulls;
        observed.outsider_triages_today = self.outsider_triages;

        let is_ignored = observed.is_ignored();
        let inputs = std::mem::take(&mut driver.inputs);
        let mut plan = workflow::plan(&driver.record, observed, &inputs, &self.policy, now);
        for journal in [&mut observed.journal, &mut driver.journal] {
            journal.retain(|key, _| !plan.forget.contains(key));
        }
        if self.rng.u32(..12) == 0 {
            let again = workflow::plan(&plan.record, observed, &[], &self.policy, now);
            let first = Plan { audit: vec![], forget: vec![], extend_budget: None, ..plan.clone() };
            assert_eq!(Plan { wake: first.wake, ..again }, first, "planning twice adds something");
        }
        assert!(plan.status.reason.ends_with('.'), "no reason: {:?}", plan.status);

        let grants = plan.record.grants.iter().skip(driver.record.grants.len());
        self.outsider_triages += grants.filter(|grant| grant.by.is_none()).count() as u32;
        assert!(self.outsider_triages <= self.policy.outsider_triages_per_day);
        let mut lines = Vec::new();
        for entry in &plan.audit {
            lines.push(format!(
                "  {} by {}: {:?}",
                entry.request.action.name(),
                entry.request.by,
                entry.answer
            ));
            truth.check_answer(site, entry);
            driver.answers.push(entry.answer.clone());
        }
        if plan.record.stage != driver.record.stage {
            let stage = stage_name(&plan.record.stage);
            self.reached.insert(stage);
            lines.push(format!("  #{} is {stage}", site.issue.number));
        }
        for order in &plan.runs {
            if !driver.runs.iter().any(|run| run.key == order.key) {
                truth.check_run(site, order, &self.policy);
            }
        }
        let mut earlier = std::mem::replace(&mut driver.runs, plan.runs.clone()).into_iter();
        let cancelled = earlier.find(|run| plan.runs.iter().all(|wanted| wanted.key != run.key));
        // `fullsend-ignore` only suspends a run: its result would still be about the right thing.
        driver.cancelled = cancelled.filter(|_| !is_ignored).or(driver.cancelled.take());
        driver.record = std::mem::take(&mut plan.record);
        (driver.status, driver.ask) = (plan.status.clone(), plan.ask.clone());
        (driver.wake, driver.glances, driver.rested) = (plan.wake, plan.glance.is_some(), false);
        lines.into_iter().for_each(|line| self.note(line));
        self.set_in_line(item, plan.wants_merge_turn);
        self.reached.extend(plan.runs.iter().map(|run| run.task.role().name()));
        self.reached
            .extend((plan.merging == Some(workflow::Merging::Testing)).then_some("test as merged"));
        plan
    }

    fn execute(&mut self, item: usize, Effect { key, write }: &Effect) {
        self.note(format!("  {key}: {write}"));
        let now = self.now();
        self.items[item].driver.note_receipt(key, now, Landing::Unknown);
        if self.fault("crash before a write", 50) {
            return self.crash();
        }
        if self.fault("lost request", 30) {
            self.items[item].driver.must_look = true;
            return;
        }
        let by = Stamp { id: self.next_id(), login: MAINTAINER, time: at(self.time) };
        let is_refused = self.fault("refused write", 50);
        if let Write::Merge { head, method, .. } = write {
            self.check_tested(item, head);
            if method.is_some() && !is_refused {
                self.move_base();
            }
        }
        let Item { site, truth, .. } = &mut self.items[item];
        let events = site.events.len();
        let applied = if is_refused {
            Applied::Refused("Forbidden".into())
        } else {
            let is_green = !self.has_ci
                || site.pull.iter().any(|p| site.checks.get(&p.head) == Some(&CheckState::Passed));
            let merging = Merging { is_green, mode: self.policy.merge, paused: self.paused };
            truth.check_write(site, write, by.id, merging);
            self.reached.insert(write_name(write));
            site.apply(write, by)
        };
        let made_event = site.events.len() > events && matches!(write, Write::AddLabel { .. });
        if made_event && self.skew >= 0 && self.fault("late event", 10) {
            let (site, due) = (&mut self.items[item].site, at(self.time + self.rng.i64(1..300)));
            site.late_events.extend(site.events.pop().map(|event| (due, event)));
        }
        if self.fault("crash after a write", 50) {
            return self.crash();
        }
        if self.fault("lost answer", 20) {
            let Item { site, driver, .. } = &mut self.items[item];
            if matches!(write, Write::Comment { .. }) && !is_refused {
                let due = at(self.time + self.rng.i64(0..10));
                site.late_comments.extend(site.comments.pop().map(|comment| (due, comment)));
            }
            driver.must_look = true;
            return;
        }
        let Item { site, driver, truth } = &mut self.items[item];
        if matches!(applied, Applied::Pull(_)) {
            truth.note_change(site);
        }
        driver.note_receipt(key, now, applied.landing());
        driver.must_look |= !driver.observed.as_mut().unwrap().absorb(write, &applied);
    }

    /// An item that nothing will wake must have nothing left to do.
    pub(super) fn confirm_rest(&mut self, item: usize) {
        let stage = self.items[item].driver.record.stage.clone();
        let base = self.items[item].driver.observed.as_ref().and_then(|it| it.base.clone());
        self.look(item);
        let plan = self.plan(item);
        let driver = &mut self.items[item].driver;
        // The daemon itself wakes an item when another's pull request makes room for it.
        let has_room = matches!(stage, Stage::ReadyForCoding { .. })
            && driver.record.stage == Stage::Coding
            && self.policy.max_open_pulls == 1;
        if has_room {
            driver.must_plan = true;
            return self.settle();
        }
        // Nothing but a sweep tells of a new tip, which may give a failed merge another chance.
        if driver.observed.as_ref().unwrap().base != base && base.is_some() {
            driver.must_plan = true;
            return self.settle();
        }
        assert_eq!((&driver.record.stage, &plan.effects[..]), (&stage, &[][..]), "it was stuck");
        driver.rested = true;
    }
}
