//! The world as the real driver meets it: a forge and a host in memory, which fail at random.

use super::site::Stamp;
use super::truth::Merging;
use super::{Item, MAINTAINER, WATCH_BEGAN, World, at, names, rights_of};
use async_trait::async_trait;
use fullsend::config::Policy;
use fullsend::domain::*;
use fullsend::driver::{self, Host};
use fullsend::forge::{self, *};
use fullsend::git::Remote;
use fullsend::workflow::{Input, Installation, Local, Observed, Ownership, Plan};
use std::sync::{Arc, Mutex, MutexGuard};

pub struct Memory<'a> {
    world: Mutex<&'a mut World>,
    item: usize,
    name: RepoName,
    /// It lets the driver read, but not plan.
    pub only_observes: bool,
    is_sending: bool,
}

impl<'a> Memory<'a> {
    pub fn new(world: &'a mut World, item: usize) -> Self {
        let name = "practice/greeter".parse().unwrap();
        Self { world: Mutex::new(world), item, name, only_observes: false, is_sending: false }
    }

    pub fn world(&self) -> MutexGuard<'_, &'a mut World> {
        self.world.lock().unwrap()
    }
}

fn lost() -> forge::Error {
    forge::Error::Unavailable("lost".into())
}

#[async_trait]
impl Forge for Memory<'_> {
    fn now(&self) -> Timestamp {
        self.world().now()
    }

    async fn repository(&self, name: &RepoName) -> Result<Repository> {
        Ok(Repository {
            forge: ForgeKind::GitHub,
            id: 1,
            name: name.clone(),
            url: "https://github.test".into(),
            clone_url: String::new(),
            default_branch: "main".into(),
            private: self.world().private,
            archived: false,
            rights: Rights::Write,
            merge_methods: vec![MergeMethod::Squash],
        })
    }

    async fn issue(&self, _: &RepoName, _: Number) -> Result<Issue> {
        Ok(self.world().items[self.item].site.issue.clone())
    }

    async fn pull(&self, _: &RepoName, number: Number) -> Result<Pull> {
        self.world().items[self.item]
            .site
            .pulls()
            .find(|it| it.number == number)
            .ok_or(Error::NotFound)
    }

    async fn pulls(&self, _: &RepoName, branch: Option<&str>) -> Result<Vec<Pull>> {
        let is_from_it = |pull: &Pull| Some(&*pull.head_branch) == branch;
        Ok(self.world().items[self.item].site.pulls().filter(is_from_it).collect())
    }

    async fn conversation(&self, _: &RepoName, query: &ConversationQuery) -> Result<Conversation> {
        let site = &self.world().items[self.item].site;
        Ok(Conversation {
            comments: site
                .comments
                .iter()
                .filter(|it| query.comments.contains(&it.on))
                .cloned()
                .collect(),
            events: site
                .events
                .iter()
                .filter(|it| query.events.contains(&it.on))
                .cloned()
                .collect(),
            reviews: query.reviews.map(|_| site.reviews.clone()).unwrap_or_default(),
            inline_comments: query
                .inline_comments
                .map(|_| site.inline_comments.clone())
                .unwrap_or_default(),
        })
    }

    async fn rights(&self, _: &RepoName, login: &str) -> Result<Rights> {
        if self.world().fault("unknown rights", 15) { Err(lost()) } else { Ok(rights_of(login)) }
    }

    async fn checks(&self, _: &RepoName, pull: &Pull) -> Result<Checks> {
        let world = self.world();
        let state = world.items[self.item].site.checks.get(&pull.head).copied();
        let check = crate::planner::rules::check("ci", state.unwrap_or(CheckState::Pending));
        let (head, base_tip) =
            (Vec::from_iter(world.has_ci.then_some(check)), world.base.tip.clone());
        Ok(Checks { head, base_tip, rules: world.rules.clone(), ..Checks::default() })
    }

    /// A crash is a write that never returns.
    async fn apply(&self, _: &RepoName, write: &Write) -> Result<Applied> {
        let answer = self.world().take_write(self.item, write);
        match answer {
            Some(answer) => answer,
            None => std::future::pending().await,
        }
    }

    // The driver asks for none of the rest.
    fn quota(&self) -> Option<Quota> {
        unreachable!()
    }
    async fn account(&self) -> Result<Account> {
        unreachable!()
    }
    async fn renew_token(&self) {
        unreachable!()
    }
    async fn remote(&self, _: &RepoName, _: &Repository) -> Result<Remote> {
        unreachable!()
    }
    async fn list(&self, _: &RepoName, _: ListQuery<'_>) -> Result<Option<IssuePage>> {
        unreachable!()
    }
    async fn is_team_member(&self, _: &RepoName, _: &str, _: &str) -> Result<bool> {
        unreachable!()
    }
    async fn checks_differ(&self, _: &RepoName, _: &Sha, _: &Checks) -> Result<bool> {
        unreachable!()
    }
    async fn write_turn(&self) {
        unreachable!()
    }
    async fn attachments(&self, _: &RepoName, _: Number, _: &str) -> Result<Vec<Attachment>> {
        unreachable!()
    }
    async fn check_log(&self, _: &RepoName, _: &Check) -> Result<CheckLog> {
        unreachable!()
    }
}

impl Host for Memory<'_> {
    fn forge(&self) -> &dyn Forge {
        self
    }

    fn repo(&self) -> &RepoName {
        &self.name
    }

    fn policy(&self) -> Arc<Policy> {
        Arc::new(self.world().policy.clone())
    }

    fn installation(&self, _: Timestamp) -> driver::Result<Installation> {
        let (watch, polling_since) =
            (Watch { after: at(WATCH_BEGAN), last_number: 0 }, self.world().looking_since.unwrap());
        Ok(Installation { id: "here".into(), account: MAINTAINER.into(), watch, polling_since })
    }

    async fn repository(&self, _: bool) -> driver::Result<Repository> {
        Ok(Forge::repository(self, &self.name).await?)
    }

    fn journal(&self) -> driver::Result<Journal> {
        Ok(self.world().items[self.item].driver.journal.clone())
    }

    fn save_receipt(&mut self, key: &str, receipt: Option<&Receipt>) -> driver::Result<()> {
        let receipt = receipt.expect("this forge has no rate limit");
        let is_recovered = !self.is_sending && receipt.outcome != WriteOutcome::Unknown;
        let world = &mut *self.world();
        world.reached.extend(is_recovered.then_some("recovered receipt"));
        world.items[self.item].driver.journal.insert(key.into(), receipt.clone());
        Ok(())
    }

    fn marked_pull(&self) -> driver::Result<Option<Number>> {
        Ok(self.world().items[self.item].site.pull.as_ref().map(|pull| pull.number))
    }

    fn listed_changes(&self) -> driver::Result<u64> {
        Ok(0)
    }

    fn merge_turns_ended(&self) -> u64 {
        self.world().base.line.turns_ended()
    }

    fn on_observed(&mut self, observed: &mut Observed) -> driver::Result<()> {
        let world = &mut *self.world();
        observed.local = world.local(self.item);
        let Item { site, truth, .. } = &mut world.items[self.item];
        truth.note_look(site);
        Ok(())
    }

    fn may_act(&mut self, _: &Observed) -> driver::Result<bool> {
        Ok(!self.only_observes)
    }

    fn commit(
        &mut self,
        observed: &mut Observed,
        _: Option<u64>,
        _: Timestamp,
        plan: impl FnOnce(&Observed, &[Input]) -> Plan,
    ) -> driver::Result<Plan> {
        let world = &mut *self.world();
        observed.local = world.local(self.item);
        let plan = plan(observed, &std::mem::take(&mut world.items[self.item].driver.inputs));
        world.take_plan(self.item, observed, &plan);
        Ok(plan)
    }

    async fn apply(&mut self, write: &Write) -> driver::Result<Applied> {
        self.is_sending = true;
        Ok(Forge::apply(self, &self.name, write).await?)
    }

    async fn is_ancestor(&self, commit: &Sha, of: &Sha) -> driver::Result<bool> {
        Ok(self.world().fork_of(self.item, of) == *commit)
    }

    async fn ownership(&self, _: &Pull, _: &Sha, _: &[String]) -> driver::Result<Vec<Ownership>> {
        Ok(Vec::new())
    }
}

impl World {
    fn local(&self, item: usize) -> Local {
        let has_pull = |it: &&Item| !it.site.issue.is_pull && it.site.open_pull().is_some();
        let others = self.items.iter().enumerate().filter(|(index, _)| *index != item);
        Local {
            is_paused: self.paused,
            has_merge_turn: self.base.line.has_turn(item as u64),
            other_open_pulls: others.map(|(_, other)| other).filter(has_pull).count(),
            outsider_triages_today: self.outsider_triages,
            ..Local::default()
        }
    }

    /// `None` if the daemon dies over it.
    fn take_write(&mut self, item: usize, write: &Write) -> Option<Result<Applied>> {
        self.note(format!("  {write}"));
        if self.fault("crash before a write", 50) {
            return None;
        }
        if self.fault("lost request", 30) {
            return Some(Err(lost()));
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
            self.reached.insert(names::write_name(write));
            site.apply(write, by)
        };
        let made_event = site.events.len() > events && matches!(write, Write::AddLabel { .. });
        if made_event && self.skew >= 0 && self.fault("late event", 10) {
            let (site, due) = (&mut self.items[item].site, at(self.time + self.rng.i64(1..300)));
            site.late_events.extend(site.events.pop().map(|event| (due, event)));
        }
        if self.fault("crash after a write", 50) {
            return None;
        }
        let is_lost = self.fault("lost answer", 20);
        let Item { site, truth, .. } = &mut self.items[item];
        if is_lost && matches!(write, Write::Comment { .. }) && !is_refused {
            let due = at(self.time + self.rng.i64(0..10));
            site.late_comments.extend(site.comments.pop().map(|comment| (due, comment)));
        } else if !is_lost && matches!(applied, Applied::Pull(_)) {
            truth.note_change(site);
        }
        Some(if is_lost { Err(lost()) } else { Ok(applied) })
    }
}
