//! Asking the planner, and storing its answer in one transaction.

use super::Driver;
use crate::daemon::listing::first_record;
use crate::daemon::{Change, lock};
use crate::domain::{Request, Stage, State, Status, Via};
use crate::store::{Commit, View};
use crate::workflow::{self, Input, Plan};
use anyhow::Context;

impl Driver {
    pub(super) fn load(&mut self) -> anyhow::Result<()> {
        let store = &self.daemon.store;
        if store.item(self.id)?.is_none() {
            let issue = store.issue(self.id.repo, self.id.number)?;
            store.seed(self.id.repo, &[(self.id.number, first_record(issue.as_ref(), None))])?;
        }
        let stored = store.item(self.id)?.context("the item's record is missing")?;
        self.record = stored.record;
        self.stored = stored.status.map(|status| (status, stored.view, stored.busy));
        Ok(())
    }

    pub(super) fn plan(&mut self) -> anyhow::Result<Plan> {
        // A request is about what was seen before it, so something has to have been seen.
        if self.record.seen.text.is_none() && !self.requests.is_empty() {
            let requests = std::mem::take(&mut self.requests);
            let first_sight = self.plan();
            self.requests = requests;
            first_sight?;
        }
        let (daemon, repo, id) = (self.daemon.clone(), self.repo.clone(), self.id);
        let (store, now) = (&daemon.store, daemon.now());
        let outcomes = store.untaken_outcomes(id)?;
        let taken_runs: Vec<_> = outcomes.iter().map(|(key, _)| key.clone()).collect();
        let counting = lock(&repo.planning);
        let has_merge_turn = self.has_merge_turn();
        let observed = self.observed.as_mut().context("the item has not been observed")?;
        let requests = self.requests.iter().map(|(action, _)| {
            let (by, rights) = (observed.account.clone(), observed.repo.rights);
            Input::Request(Request { action: action.clone(), by, rights, via: Via::Local, at: now })
        });
        let inputs: Vec<Input> = outcomes
            .into_iter()
            .map(|(key, outcome)| Input::Finished(key, Box::new(outcome)))
            .chain(self.retry.then_some(Input::Retry))
            .chain(requests)
            .collect();

        observed.has_merge_turn = has_merge_turn;
        observed.paused = daemon.slots.is_paused();
        observed.rival_pull = store.rival_pull(id)?;
        let rival = observed.rival_pull.map(|number| store.issue(id.repo, number)).transpose()?;
        observed.rival_opened_at = rival.flatten().map(|pull| pull.created_at);
        observed.other_open_pulls = store.other_open_pulls(id)?;
        observed.outsider_triages_today = store.outsider_triages(id.repo, now)?;
        let plan = workflow::plan(&self.record, observed, &inputs, &repo.policy(), now);
        let view = View {
            ask: plan.ask.clone(),
            trouble: plan.trouble.clone(),
            head_checks: observed
                .checks
                .as_ref()
                .map(|checks| [&checks.head[..], &checks.workflows].concat())
                .unwrap_or_default(),
            pull_url: observed.pull.as_ref().map(|pull| pull.url.clone()),
            base: observed.pull.as_ref().map(|pull| pull.base.clone()),
        };
        let title = observed.issue.title.clone();
        let busy = !(plan.runs.is_empty() && plan.effects.is_empty())
            || plan.wake.is_some()
            || plan.glance.is_some()
            || plan.trouble.is_some();
        let stored = (self.shown_status(&plan), view, busy);
        if plan.record != self.record
            || self.stored.as_ref() != Some(&stored)
            || !inputs.is_empty()
            || !plan.audit.is_empty()
        {
            let new_grants = plan.record.grants.iter().skip(self.record.grants.len());
            store.commit(
                id,
                &Commit {
                    at: now,
                    record: &plan.record,
                    status: &stored.0,
                    view: &stored.1,
                    busy,
                    audit: &plan.audit,
                    taken_runs: &taken_runs,
                    forgotten_receipts: &plan.forget,
                    extend_budget: plan.extend_budget.as_deref(),
                    outsider_triages: new_grants.filter(|grant| grant.by.is_none()).count(),
                },
            )?;
            daemon.announce(Change::Item(id));
        }
        if plan.wants_merge_turn {
            self.join_merge_line();
        } else {
            self.leave_merge_line();
        }
        drop(counting);

        let was_coding = matches!(self.record.stage, Stage::Coding | Stage::Pushing);
        self.record = plan.record.clone();
        self.retry = false;
        self.tell_of_change(&stored.0, &title);
        self.stored = Some(stored);
        if let Some(observed) = &mut self.observed {
            observed.journal.retain(|key, _| !plan.forget.contains(key));
        }
        self.answer_requests(&plan);
        self.runs.retain(|key, _| !taken_runs.contains(key));
        self.match_runs(&plan.runs, plan.status.phase);
        if let Some(dirtiness) = self.last_look.covers.take() {
            store.mark_clean(id, dirtiness)?;
        }
        if was_coding
            && !matches!(self.record.stage, Stage::Coding | Stage::Pushing | Stage::Checking)
        {
            repo.offer_coding(&daemon)?;
        }
        Ok(plan)
    }

    /// The planner knows which runs are wanted, and only the daemon whether one has a slot.
    fn shown_status(&self, plan: &Plan) -> Status {
        if let Some(status) = self.status_without_facts(&plan.status) {
            return status;
        }
        let started = |key| self.runs.get(key).is_some_and(super::runs::Run::has_started);
        let is_queued = plan.status.state.is_working()
            && !plan.runs.is_empty()
            && !plan.runs.iter().any(|order| started(&order.key));
        let slots = &self.daemon.slots;
        let reason = match () {
            () if !is_queued => return plan.status.clone(),
            () if slots.is_paused() => "fullsend is paused. `fullsend resume` lets it go on.",
            () if plan.status.state == State::Triaging && !*self.repo.synced.borrow() => {
                "Waiting for the repository's issues to be indexed."
            }
            () if slots.is_full() => "Waiting for a free slot (max_parallel).",
            () => return plan.status.clone(),
        };
        Status { state: State::Queued, reason: reason.into(), ..plan.status.clone() }
    }

    fn status_without_facts(&self, status: &Status) -> Option<Status> {
        let (problem, is_denied) = self.facts_problem.as_ref()?;
        let (state, needs_person) = match status.state {
            State::Checking => (State::Blocked, *is_denied),
            State::ReadyForMerge => (State::ReadyForMerge, true),
            _ => return None,
        };
        let remedy = if *is_denied { " Check the token's permissions." } else { "" };
        let reason = format!("Waiting to try again: {}.{remedy}", problem.trim_end_matches('.'));
        Some(Status { state, reason, needs_person, ..status.clone() })
    }

    fn tell_of_change(&self, status: &Status, title: &str) {
        let before = self.stored.as_ref().map(|(status, ..)| status);
        let is_new_state = before.is_none_or(|before| before.state != status.state);
        if is_new_state {
            tracing::info!(state = %status.state, "{}", status.reason);
        }
        // The maintainer needs no word of what they have just done themselves.
        let is_news = is_new_state || before.is_some_and(|before| !before.needs_person);
        if status.needs_person && is_news && self.requests.is_empty() {
            self.daemon.notify(
                &format!("{}: {}", self.name(), status.state),
                &format!("{title}: {}", status.reason),
            );
        }
    }
}
