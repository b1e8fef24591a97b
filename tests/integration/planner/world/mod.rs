//! A repository in memory: a forge, people and agents, around the real driver of each item.
//! Every step is checked against what really happened, so any test that plays here holds the invariants.

pub mod agents;
pub mod base;
mod driver;
mod memory;
mod names;
mod people;
mod scene;
mod site;
mod truth;

pub use names::stage_name;
pub use people::Act;
pub use scene::Scene;

use driver::Driver;
use fullsend::config::Policy;
use fullsend::domain::*;
use site::Site;
use std::collections::BTreeSet;
use std::sync::Arc;
use truth::Truth;

/// Also the account that fullsend posts under.
pub const MAINTAINER: &str = "maintainer";
pub const WRITER: &str = "writer";
pub const TRIAGER: &str = "triager";
pub const OUTSIDER: &str = "reporter";

const WATCH_BEGAN: i64 = 1_800_000_000;
/// Far more than the longest way to rest that the caps allow.
const MAX_STEPS: usize = 1000;

fn rights_of(login: &str) -> Rights {
    match login {
        MAINTAINER | WRITER => Rights::Write,
        TRIAGER => Rights::Triage,
        _ => Rights::Read,
    }
}

#[derive(Clone)]
pub struct Item {
    pub site: Site,
    pub driver: Driver,
    truth: Truth,
}

#[derive(Clone)]
pub struct World {
    pub rng: fastrand::Rng,
    pub policy: Policy,
    pub private: bool,
    pub rules: BranchRules,
    pub has_ci: bool,
    pub base: base::BaseBranch,
    pub items: Vec<Item>,

    /// GitHub, the network and the computer fail at random.
    pub faulty: bool,
    /// Agents and checks answer at random. Otherwise all goes well.
    pub moody: bool,

    /// GitHub's clock, in seconds, and how far the computer's is ahead of it.
    time: i64,
    skew: i64,
    /// `None` while the daemon is down or asleep.
    looking_since: Option<Timestamp>,
    paused: bool,
    outsider_triages: u32,
    last_id: u64,

    pub log: Vec<Arc<str>>,
    /// The stages, kinds of write and faults that have come up.
    pub reached: BTreeSet<&'static str>,
}

impl World {
    pub fn new(seed: u64, policy: Policy) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed),
            policy,
            private: false,
            rules: BranchRules::default(),
            has_ci: false,
            base: base::BaseBranch { tip: sha(0), ..Default::default() },
            items: Vec::new(),
            faulty: false,
            moody: false,
            time: WATCH_BEGAN + 10,
            skew: 0,
            looking_since: Some(at(WATCH_BEGAN)),
            paused: false,
            outsider_triages: 0,
            last_id: 0,
            log: Vec::new(),
            reached: BTreeSet::new(),
        }
    }

    /// Opens an issue or a pull request, now or before the watch began, and returns its index.
    pub fn open(&mut self, author: &str, is_pull: bool, is_backlog: bool) -> usize {
        self.pass(1);
        let number = self.next_id();
        let created_at = at(if is_backlog { WATCH_BEGAN - 10 } else { self.time });
        let site = Site::new(number, author, is_pull, created_at);
        let (driver, truth) = (Driver::new(&site, is_backlog), Truth::new(&site, is_backlog));
        self.note(format!("#{number}: by {author}, pull: {is_pull}, backlog: {is_backlog}"));
        self.items.push(Item { site, driver, truth });
        self.items.len() - 1
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn now(&self) -> Timestamp {
        at(self.time + self.skew)
    }

    fn note(&mut self, line: String) {
        self.log.push(line.into());
    }

    fn fault(&mut self, name: &'static str, one_in: u32) -> bool {
        let strikes = self.faulty && self.rng.u32(..one_in) == 0;
        if strikes {
            self.reached.insert(name);
            self.note(format!("  fault: {name}"));
        }
        strikes
    }

    pub fn pass(&mut self, seconds: i64) {
        self.time += seconds;
        let (time, now) = (at(self.time), self.now());
        for Item { site, driver, .. } in &mut self.items {
            driver.must_look |= site.catch_up(time) || driver.wake.is_some_and(|wake| wake <= now);
        }
    }

    pub fn jump_clock(&mut self, seconds: i64) {
        self.note(format!("the clock jumps {seconds}s"));
        self.pass(10);
        self.skew += seconds;
        self.items.iter_mut().for_each(|item| item.driver.must_look = true);
    }

    pub fn sleep(&mut self) {
        self.note("the daemon stops looking".into());
        self.looking_since = None;
    }

    pub fn wake(&mut self) {
        if self.looking_since.is_none() {
            self.note("the daemon looks again".into());
            self.pass(1);
            self.looking_since = Some(at(self.time));
        }
    }

    /// Only what was stored survives.
    pub fn crash(&mut self) {
        self.sleep();
        self.base.line = Default::default();
        self.items.iter_mut().for_each(|item| item.driver.restart());
    }

    pub fn set_paused(&mut self, paused: bool) {
        if std::mem::replace(&mut self.paused, paused) != paused {
            self.note(format!("paused: {paused}"));
            self.items.iter_mut().for_each(|item| item.driver.must_plan = true);
        }
    }

    /// One thing that happens without a person. False if only time can move the item.
    pub fn advance(&mut self, item: usize) -> bool {
        self.looking_since.is_some()
            && (self.drive(item) || self.finish_a_run(item) || self.finish_checks(item))
    }

    pub fn run_until(&mut self, item: usize, stage: &str) {
        for _ in 0..MAX_STEPS {
            if stage_name(self.items[item].driver.record.stage()) == stage {
                return;
            }
            let moves = self.advance(item) || self.wait_for(item);
            assert!(moves, "at rest: {:?}", self.items[item].driver.status);
        }
        panic!("a loop does not end");
    }

    fn wait_for(&mut self, item: usize) -> bool {
        let Item { site, driver, .. } = &self.items[item];
        let wake = driver.wake.map(|wake| wake.as_second() - self.skew);
        let next = wake.into_iter().chain(site.next_arrival().map(|at| at.as_second())).min();
        next.inspect(|next| self.pass((next - self.time).max(1))).is_some()
    }

    /// Ends the faults, lets every item run until it waits for a person, and checks how it rests.
    pub fn settle(&mut self) {
        self.note("all settles".into());
        self.faulty = false;
        self.wake();
        self.set_paused(false);
        for item in 0..self.items.len() {
            if self.items[item].driver.has_rested() {
                continue;
            }
            let rests = (0..MAX_STEPS).any(|_| !self.advance(item) && !self.wait_for(item));
            assert!(rests, "a loop does not end");
            self.confirm_rest(item);
            let Item { site, driver, truth } = &self.items[item];
            truth.check_rest(site, driver);
        }
        // The end of one item's turn to merge wakes the next.
        if !self.items.iter().all(|item| item.driver.has_rested()) {
            return self.settle();
        }
        assert!(self.base.line.has_turn(u64::MAX), "a merge waits for ever");
    }
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn sha(id: u64) -> Sha {
    Sha(format!("{id:07}{}", "a".repeat(33)))
}
