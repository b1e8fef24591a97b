//! The daemon as a driver's host: its store, its runs and its repository's line of merges.

use super::answers::Requests;
use super::dry_run::DryRun;
use crate::config::Policy;
use crate::daemon::listing::{self, first_record};
use crate::daemon::mailboxes::Message;
use crate::daemon::notify::notify;
use crate::daemon::owners;
use crate::daemon::repo::Repo;
use crate::daemon::runs::{self, Run};
use crate::daemon::services::Change;
use crate::domain::{
    Journal, Number, Pull, Receipt, Record, RepoName, Repository, RunKey, Sha, Stage, Status,
    Timestamp,
};
use crate::driver::{Error, Host, Result};
use crate::forge::{Applied, Forge, Write};
use crate::git::Pushed;
use crate::store::{Commit, ItemId, Standby, Store, Stored, View};
use crate::workflow::{self, Input, Installation, Local, Observed, Ownership, Plan};
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct ItemHost {
    pub id: ItemId,
    pub name: String,
    pub requests: Requests,
    pub retry: bool,
    pub runs: BTreeMap<RunKey, Run>,
    repo: Arc<Repo>,
    store: Store,
    stored: Stored,
    dry_run: Option<DryRun>,
}

impl ItemHost {
    pub fn new(repo: Arc<Repo>, number: Number) -> Self {
        Self {
            id: ItemId { repo: repo.id, number },
            name: format!("{}#{number}", repo.name),
            requests: Requests::default(),
            retry: false,
            runs: BTreeMap::new(),
            store: repo.services.store.clone(),
            stored: Stored::default(),
            dry_run: repo.services.dry_run.then(DryRun::default),
            repo,
        }
    }

    pub fn load(&mut self) -> Result<Record> {
        let ItemId { repo, number } = self.id;
        if self.store.item(self.id)?.is_none() {
            let first = first_record(self.store.issue(repo, number)?.as_ref(), None);
            self.store.seed(repo, &[(number, first)])?;
        }
        self.stored = self.store.item(self.id)?.ok_or("the item's record is missing")?;
        Ok(self.stored.record.clone())
    }

    /// Whether something would be lost with the item's task.
    pub fn holds_work(&self) -> bool {
        !self.runs.is_empty() || self.dry_run.as_ref().is_some_and(DryRun::has_writes)
    }

    pub fn leave_merge_line(&self) {
        let next = self.repo.merge_line.lock().set(self.id.number, false);
        next.inspect(|next| self.repo.items.send(*next, Message::Reread));
    }

    /// For when no plan can be made.
    pub fn show_failure(&mut self, error: &Error) {
        let known = self.stored.status.clone().unwrap_or_default();
        // The repository shows its own problem, and what waits for a person still does.
        if known.needs_person && self.repo.status().problem.is_some() {
            return;
        }
        let status = workflow::failure_status(known, &error.to_string(), error.needs_person());
        if self.store.set_status(self.id, &status, self.repo.now()).is_ok() {
            self.tell_of(&status, "");
            (self.stored.status, self.stored.busy) = (Some(status), true);
            self.repo.services.announce(Change::Item(self.id));
        }
    }

    fn local(&self, has_merge_turn: bool, now: Timestamp) -> Result<Local> {
        let (store, slots) = (&self.store, &self.repo.services.slots);
        let rival = store.rival_pull(self.id)?.map(|number| store.issue(self.id.repo, number));
        Ok(Local {
            has_merge_turn,
            is_paused: slots.is_paused(),
            lacks_slots: slots.is_full(),
            is_indexing: !*self.repo.synced.borrow(),
            started_runs: self
                .runs
                .iter()
                .filter(|it| it.1.has_started())
                .map(|it| it.0.clone())
                .collect(),
            rival_pull: rival.transpose()?.flatten().map(|pull| (pull.number, pull.created_at)),
            other_open_pulls: store.other_open_pulls(self.id)?,
            outsider_triages_today: store.outsider_triages(self.id.repo, now)?,
        })
    }

    fn tell_of(&self, status: &Status, title: &str) {
        let before = self.stored.status.as_ref();
        let is_new_state = before.is_none_or(|before| before.state != status.state);
        if is_new_state {
            tracing::info!(state = %status.state, "{}", status.reason);
        }
        // The maintainer needs no word of what they have just done themselves.
        let is_news = is_new_state || before.is_some_and(|before| !before.needs_person);
        if status.needs_person && is_news && !self.requests.are_waiting() {
            let body = format!("{title}: {}", status.reason);
            let heading = format!("{}: {}", self.name, status.state);
            notify(&self.repo.services, &heading, body.trim_start_matches(": "));
        }
    }

    async fn push(&self, commit: &Sha, branch: &str, replaces: &[Sha]) -> Result<Applied> {
        let (mirror, remote) = (self.repo.mirror().await?, self.repo.remote().await?);
        let mut lease = None;
        loop {
            match mirror.push_over(&remote, commit, branch, lease.clone()).await? {
                Pushed::Done => return Ok(Applied::Done),
                Pushed::Refused(why) => return Ok(Applied::Refused(why)),
                Pushed::Overtaken => match mirror.fetch_branch(&remote, branch).await? {
                    Some(tip) if replaces.contains(&tip) && lease.is_none() => lease = Some(tip),
                    Some(tip) => return Ok(Applied::Overtaken(tip)),
                    None => {
                        return Ok(Applied::Refused(
                            "the branch was deleted during the push".into(),
                        ));
                    }
                },
            }
        }
    }
}

impl Host for ItemHost {
    fn forge(&self) -> &dyn Forge {
        self.repo.forge()
    }

    fn repo(&self) -> &RepoName {
        &self.repo.name
    }

    fn policy(&self) -> Arc<Policy> {
        self.repo.policy()
    }

    fn installation(&self, now: Timestamp) -> Result<Installation> {
        Ok(Installation {
            id: self.repo.services.installation.clone(),
            account: self.repo.connection.account(),
            watch: self.repo.cursor().watch.ok_or("the repository has not been read yet")?,
            polling_since: self.repo.polling_since(now),
        })
    }

    async fn repository(&self, in_doubt: bool) -> Result<Repository> {
        if in_doubt || !self.repo.has_fresh_facts() {
            self.repo.refresh().await?;
        }
        Ok(self.repo.facts())
    }

    fn journal(&self) -> Result<Journal> {
        Ok(self.store.journal(self.id)?)
    }

    fn save_receipt(&mut self, key: &str, receipt: Option<&Receipt>) -> Result<()> {
        if receipt.is_some_and(|it| it.outcome.refusal().is_some()) {
            // It may have been archived, or the account's rights changed.
            self.repo.state.lock().verified_at = None;
        }
        Ok(self.store.save_receipt(self.id, key, receipt)?)
    }

    fn marked_pull(&self) -> Result<Option<Number>> {
        Ok(self.store.marked_pull(self.id)?)
    }

    fn listed_changes(&self) -> Result<u64> {
        Ok(self.store.dirtiness(self.id)?)
    }

    fn merge_turns_ended(&self) -> u64 {
        self.repo.merge_line.lock().turns_ended()
    }

    fn on_observed(&mut self, observed: &mut Observed) -> Result<()> {
        self.dry_run.iter().for_each(|dry_run| dry_run.lay_over(observed));
        Ok(self.store.save_thread(self.id, &observed.comments)?)
    }

    fn may_act(&mut self, observed: &Observed) -> Result<bool> {
        if let Some(post) = observed.foreign_post().filter(|_| self.repo.standstill().is_none()) {
            listing::stand_by(&self.repo, Standby { at: post.created_at, url: post.url.clone() })?;
        }
        Ok(self.repo.standstill().is_none())
    }

    fn commit(
        &mut self,
        observed: &mut Observed,
        covers: Option<u64>,
        now: Timestamp,
        plan: impl FnOnce(&Observed, &[Input]) -> Plan,
    ) -> Result<Plan> {
        let (repo, id) = (self.repo.clone(), self.id);
        let outcomes = self.store.untaken_outcomes(id)?;
        let taken_runs: Vec<_> = outcomes.iter().map(|(key, _)| key.clone()).collect();
        let finished =
            outcomes.into_iter().map(|(key, outcome)| Input::Finished(key, Box::new(outcome)));
        let retry = self.retry.then_some(Input::Retry);
        let inputs: Vec<_> =
            finished.chain(retry).chain(self.requests.inputs(observed, now)).collect();

        let mut line = repo.merge_line.lock();
        observed.local = self.local(line.has_turn(id.number), now)?;
        let plan = plan(observed, &inputs);
        let (record, status) = (plan.record.clone(), Some(plan.status.clone()));
        let stored = Stored { record, status, view: view(observed, &plan), busy: plan.is_busy() };
        if stored != self.stored || !inputs.is_empty() || !plan.audit.is_empty() {
            let new_grants = plan
                .record
                .authority
                .grants()
                .iter()
                .skip(self.stored.record.authority.grants().len());
            let commit = Commit {
                at: now,
                record: &plan.record,
                status: &plan.status,
                view: &stored.view,
                busy: stored.busy,
                audit: &plan.audit,
                taken_runs: &taken_runs,
                forgotten_receipts: &plan.forget,
                extend_budget: plan.extend_budget.as_deref(),
                outsider_triages: new_grants.filter(|grant| grant.by.is_none()).count(),
            };
            self.store.commit(id, &commit)?;
            repo.services.announce(Change::Item(id));
        }
        line.set(id.number, plan.wants_merge_turn)
            .inspect(|next| repo.items.send(*next, Message::Reread));
        drop(line);

        self.tell_of(&plan.status, &observed.issue.title);
        let was_coding = std::mem::replace(&mut self.stored, stored).record.stage().is_coding();
        self.retry = false;
        self.requests.take_answers(&repo.name, &plan, now);
        self.runs.retain(|key, _| {
            !taken_runs.contains(key) && plan.runs.iter().any(|it| it.key == *key)
        });
        for order in &plan.runs {
            self.runs
                .entry(order.key.clone())
                .or_insert_with(|| runs::start(&repo, id, &plan, order));
        }
        // Both only save work, and the plan is stored, so a failure here must not hide it.
        covers.map(|changes| self.store.mark_clean(id, changes));
        let stage = plan.record.stage();
        if was_coding && !stage.is_coding() && *stage != Stage::Checking {
            listing::offer_coding(&repo).ok();
        }
        Ok(plan)
    }

    async fn apply(&mut self, write: &Write) -> Result<Applied> {
        match (&mut self.dry_run, write) {
            (Some(dry_run), _) => {
                Ok(dry_run.pretend(&self.name, &self.repo.connection.account(), write))
            }
            (None, Write::Push { commit, branch, replaces }) => {
                self.push(commit, branch, replaces).await
            }
            (None, _) => Ok(self.repo.forge().apply(&self.repo.name, write).await?),
        }
    }

    async fn is_ancestor(&self, commit: &Sha, of: &Sha) -> Result<bool> {
        // The mirror has every head that was reviewed, so a commit that it lacks is in none.
        Ok(self.repo.mirror().await?.is_ancestor(commit, of).await.unwrap_or(false))
    }

    async fn ownership(
        &self,
        pull: &Pull,
        base: &Sha,
        people: &[String],
    ) -> Result<Vec<Ownership>> {
        owners::read_ownership(&self.repo, pull, base, people).await
    }
}

fn view(observed: &Observed, plan: &Plan) -> View {
    let checks = observed.checks.iter().flat_map(|it| it.head.iter().chain(&it.workflows));
    View {
        ask: plan.ask.clone(),
        trouble: plan.trouble.clone(),
        head_checks: checks.cloned().collect(),
        pull_url: observed.pull.as_ref().map(|pull| pull.url.clone()),
        base: observed.pull.as_ref().map(|pull| pull.base.clone()),
    }
}
