//! The driver's loop: refresh, plan, apply one write, and wait when there is none.

use super::super::repo::Repo;
use super::super::{Change, Daemon, retry_time};
use super::{Driver, Poke, Refresh};
use crate::domain::{Action, Record, State, Status, Timestamp};
use crate::store::{ItemId, Standby};
use crate::workflow::{Effect, Glance, Merging, Plan};
use futures::FutureExt;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use tracing::Instrument;

/// No write rests on an observation older than this.
const STALE_AFTER: Duration = Duration::from_secs(20);
/// A person is told "accepted" after this long, even if the writes are still going out.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);
/// A hiccup does not show in the dashboard.
const FAILURES_TO_SHOW: u32 = 4;
/// How many of its own short waits in a row keep `--once` going.
const MAX_SHORT_WAITS: u32 = 8;

#[derive(Default)]
struct Wait {
    until: Option<Timestamp>,
    glance: Option<Glance>,
}

impl Driver {
    pub(super) async fn drive(
        daemon: Arc<Daemon>,
        repo: Arc<Repo>,
        id: ItemId,
        inbox: mpsc::UnboundedReceiver<Poke>,
    ) {
        let mut driver = Self {
            record: Record::default(),
            stored: None,
            observed: None,
            refresh: Refresh::Look,
            last_look: Default::default(),
            retry: false,
            requests: Vec::new(),
            accepted: Vec::new(),
            runs: Default::default(),
            cleared: None,
            pretended: Vec::new(),
            failures: 0,
            daemon,
            repo,
            id,
            inbox,
        };
        let mut failures = 0;
        while let Err(error) = driver.load() {
            failures += 1;
            driver.refuse_requests(&format!("{error:#}"));
            driver.set_idle(true, Some(format!("{error:#}")));
            driver.daemon.sleep_until(retry_time(&error, failures, driver.daemon.now())).await;
        }
        let span =
            tracing::info_span!("item", item = %driver.name(), trace = %driver.record.trace_id);
        driver.keep_going().instrument(span).await;
    }

    pub(super) fn name(&self) -> String {
        format!("{}#{}", self.repo.name, self.id.number)
    }

    async fn keep_going(mut self) {
        let mut short_waits = 0;
        loop {
            self.read_inbox();
            let (wait, failure) = match self.step().await {
                Ok(None) => continue,
                Ok(Some(wait)) => (wait, None),
                Err(error) => (self.fail(&error), Some(format!("{}: {error:#}", self.name()))),
            };
            let horizon = self.daemon.now() + self.repo.policy().settle + Duration::from_secs(11);
            let is_short =
                wait.until.is_some_and(|at| at <= horizon) && short_waits < MAX_SHORT_WAITS;
            let is_running =
                self.runs.values().any(|run| run.has_started() || !self.daemon.slots.is_paused());
            self.set_idle(!is_short && !is_running, failure);

            let until = wait.until.into_iter().chain(self.last_look.again_at).min();
            let has_future = until.is_some() || wait.glance.is_some() || !self.runs.is_empty();
            if !has_future && self.pretended.is_empty() && self.retire() {
                return;
            }
            let daemon = self.daemon.clone();
            let timer = async {
                match until {
                    Some(at) => daemon.sleep_until(at).await,
                    None => std::future::pending().await,
                }
            };
            let glancing = self.glancing(wait.glance);
            tokio::select! {
                Some(poke) = self.inbox.recv() => {
                    short_waits = 0;
                    self.take(poke);
                }
                () = timer => {
                    short_waits += 1;
                    self.refresh = Refresh::Look;
                }
                () = glancing => self.refresh = Refresh::Look,
            }
            self.set_idle(false, None);
        }
    }

    pub(super) fn read_inbox(&mut self) {
        while let Ok(poke) = self.inbox.try_recv() {
            self.take(poke);
        }
    }

    fn take(&mut self, poke: Poke) {
        let refresh = match poke {
            Poke::Plan => Refresh::Nothing,
            Poke::RunEnded => Refresh::Peek,
            Poke::Look => Refresh::Look,
            Poke::Retry => {
                self.retry = true;
                Refresh::Look
            }
            Poke::Request(action, responder) => {
                self.requests.push((action, responder));
                Refresh::Look
            }
        };
        self.refresh = self.refresh.max(refresh);
    }

    /// Returns `None` if there is more to do at once.
    async fn step(&mut self) -> anyhow::Result<Option<Wait>> {
        if let Some(why) = self.repo.standstill() {
            self.runs.clear();
            self.refuse_requests(&why);
            self.last_look.again_at = None;
            self.refresh = Refresh::Look;
            return Ok(Some(Wait::default()));
        }
        // Stopping saves money, so it does not wait for a network that may be down.
        let only_stops = !self.requests.is_empty()
            && self.requests.iter().all(|(action, _)| *action == Action::Stop);
        if only_stops && !self.runs.is_empty() && self.observed.is_some() {
            self.plan()?;
            return Ok(None);
        }
        let Some(refreshed) = self.observe().await? else {
            self.runs.clear();
            self.refuse_requests(
                "It was deleted from GitHub, or transferred to another repository.",
            );
            return Ok(Some(Wait::default()));
        };
        if let Some(post) = self.observed.as_ref().and_then(|observed| observed.foreign_post()) {
            self.repo
                .stand_by(&self.daemon, Standby { at: post.created_at, url: post.url.clone() })?;
            return Ok(None);
        }
        let plan = self.plan()?;
        if self.lacks_facts() {
            return Ok(None);
        }
        if let Some(effect) = plan.effects.first() {
            self.answer_accepted(&plan, false);
            self.apply(effect, refreshed).await?;
            return Ok(None);
        }
        self.failures = 0;
        self.answer_accepted(&plan, true);
        Ok(Some(Wait { until: plan.wake, glance: plan.glance }))
    }

    /// Waits for the write's turn, and sends it if the observation is fresh enough for it by then.
    async fn apply(&mut self, effect: &Effect, mut refreshed: Refresh) -> anyhow::Result<()> {
        if self.cleared.take().as_ref() != Some(&effect.key) {
            let github = self.daemon.github.clone();
            if github.write_turn().now_or_never().is_none() {
                refreshed = Refresh::Nothing;
                tokio::select! {
                    () = github.write_turn() => {}
                    Some(poke) = self.inbox.recv() => {
                        self.take(poke);
                        return Ok(());
                    }
                }
            }
            let is_stale = self.last_look.checked_at + STALE_AFTER < self.daemon.now();
            let needed = match &effect.write {
                write if write.needs_fresh_look() || is_stale => Refresh::Look,
                write if write.vouches_for_head() => Refresh::Peek,
                _ => Refresh::Nothing,
            };
            if needed > refreshed {
                self.refresh = self.refresh.max(needed);
                self.cleared = Some(effect.key.clone());
                return Ok(());
            }
        }
        self.execute(effect).await
    }

    fn fail(&mut self, error: &anyhow::Error) -> Wait {
        let now = self.daemon.now();
        self.failures += 1;
        self.refresh = Refresh::Look;
        self.cleared = None;
        self.last_look.again_at = None;
        tracing::warn!("{error:#}");
        self.refuse_requests(&format!("Nothing was done: {error:#}. Try again shortly."));
        for (action, responder, _) in self.accepted.drain(..) {
            let answer =
                format!("Accepted, but not yet on GitHub: {error:#}. fullsend keeps trying.");
            responder
                .send(if matches!(action, Action::Merge { .. }) { Err(answer) } else { Ok(answer) })
                .ok();
        }
        if self.failures >= FAILURES_TO_SHOW && self.runs.is_empty() {
            let reason = format!("Waiting to try again: {error:#}.");
            let known = self.stored.take().map(|(status, ..)| status).unwrap_or_default();
            let status = Status {
                state: State::Blocked,
                reason,
                needs_person: false,
                can_allow: false,
                ..known
            };
            self.daemon.store.set_status(self.id, &status, now).ok();
            self.daemon.announce(Change::Item(self.id));
        }
        Wait { until: Some(retry_time(error, self.failures, now)), glance: None }
    }

    fn refuse_requests(&mut self, why: &str) {
        self.read_inbox();
        for (_, responder) in self.requests.drain(..) {
            responder.send(Err(why.into())).ok();
        }
    }

    fn answer_accepted(&mut self, plan: &Plan, all_written: bool) {
        let (now, name) = (self.daemon.now(), self.name());
        let is_due = |(action, _, since): &mut (Action, _, Timestamp)| {
            let awaits_merge =
                matches!(action, Action::Merge { .. }) && plan.merging == Some(Merging::Ordered);
            (all_written && !awaits_merge) || *since + ANSWER_WITHIN < now
        };
        for (action, responder, _) in self.accepted.extract_if(.., is_due) {
            let Status { state, reason, .. } = &plan.status;
            let merged = *state == State::Merged || plan.merging == Some(Merging::WithGitHub);
            let answer = match action {
                Action::Merge { .. } if !merged => Err(format!("{name} is not merged. {reason}")),
                _ if *state == State::Merged => Ok(format!("{name} is merged.")),
                _ => Ok(format!("{name} is {state}. {reason}")),
            };
            responder.send(answer).ok();
        }
    }
}
