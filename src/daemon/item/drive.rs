//! The driver's loop: refresh, plan, apply one write, and wait when there is none.

use super::{Driver, Poke, Refresh};
use crate::daemon::repo::Repo;
use crate::daemon::{Change, Daemon, retry_time};
use crate::domain::{Action, Record, Stage, State, Status, Timestamp, Trouble, TroubleKind};
use crate::store::{ItemId, Standby};
use crate::workflow::{Effect, Glance, Write};
use futures::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use tracing::Instrument;

/// An observation that is older than this is made anew before a write.
const STALE_AFTER: Duration = Duration::from_secs(20);
/// An observation that has aged this much more than it took to make is from before a sleep.
const SLEPT_AFTER: Duration = Duration::from_mins(5);
/// A hiccup does not show in the dashboard.
pub(super) const FAILURES_TO_SHOW: u32 = 4;
/// How many of its own short waits in a row keep `--once` going.
const MAX_SHORT_WAITS: u32 = 8;
const BUG: &str = "fullsend met a bug of its own (please report it, with the log)";

#[derive(Default)]
struct Wait {
    until: Option<Timestamp>,
    glance: Option<Glance>,
    has_post_in_doubt: bool,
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
            failed_facts: 0,
            facts_problem: None,
            daemon,
            repo,
            id,
            inbox,
        };
        let mut failures = 0;
        while let Err(error) = driver.load() {
            failures += 1;
            driver.read_inbox();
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
            let stepped = AssertUnwindSafe(self.step()).catch_unwind().await;
            let (wait, failure) = match stepped.unwrap_or_else(|_| Err(anyhow::anyhow!(BUG))) {
                Ok(None) => continue,
                Ok(Some(wait)) => (wait, None),
                Err(error) => (self.fail(&error), Some(format!("{}: {error:#}", self.name()))),
            };
            self.cleared = None;
            let horizon = self.daemon.now() + self.repo.policy().settle + Duration::from_secs(11);
            let is_short = (wait.has_post_in_doubt || wait.until.is_some_and(|at| at <= horizon))
                && short_waits < MAX_SHORT_WAITS;
            let is_running =
                self.runs.values().any(|run| run.has_started() || !self.daemon.slots.is_paused());
            self.set_idle(!is_short && !is_running, failure);

            let until = [wait.until, self.last_look.again_at, self.next_answer_due()]
                .into_iter()
                .flatten()
                .min();
            let has_future = until.is_some() || wait.glance.is_some() || !self.runs.is_empty();
            if !has_future && self.pretended.is_empty() && self.retire() {
                return;
            }
            let (timer, glancing) = (self.timer(until), self.glancing(wait.glance));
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

    fn timer(&self, until: Option<Timestamp>) -> impl Future<Output = ()> + use<> {
        let daemon = self.daemon.clone();
        async move {
            match until {
                Some(at) => daemon.sleep_until(at).await,
                None => std::future::pending().await,
            }
        }
    }

    fn read_inbox(&mut self) {
        while let Ok(poke) = self.inbox.try_recv() {
            self.take(poke);
        }
    }

    fn take(&mut self, poke: Poke) {
        let refresh = match poke {
            Poke::Plan => Refresh::Nothing,
            // A peek would not show that the base branch moved during the tests.
            Poke::RunEnded if self.record.stage == Stage::Approved => Refresh::Look,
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
            self.leave_merge_line();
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
            self.leave_merge_line();
            self.refuse_requests(
                "It was deleted from GitHub, or transferred to another repository.",
            );
            return Ok(Some(Wait::default()));
        };
        // With an old observation and the present time, a wait would seem to have been in vain.
        if self.daemon.age_of(self.last_look.checked_at) > self.last_look.took + SLEPT_AFTER {
            (self.refresh, self.cleared) = (Refresh::Look, None);
            return Ok(None);
        }
        // The look may have shown that the repository is archived.
        if self.repo.standstill().is_some() {
            return Ok(None);
        }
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
        Ok(Some(Wait {
            until: plan.wake,
            glance: plan.glance,
            has_post_in_doubt: plan.has_post_in_doubt,
        }))
    }

    /// Waits for the write's turn, and sends it if the observation is fresh enough for it by then.
    async fn apply(&mut self, effect: &Effect, mut refreshed: Refresh) -> anyhow::Result<()> {
        let may_miss_a_merge = matches!(effect.write, Write::Merge { .. })
            && self.last_look.merge_turns_ended != self.merge_turns_ended();
        if may_miss_a_merge {
            (self.refresh, self.cleared) = (Refresh::Look, None);
            return Ok(());
        }
        if self.cleared.take().as_ref() != Some(&effect.key) {
            let github = self.daemon.github.clone();
            if github.write_turn().now_or_never().is_none() {
                refreshed = Refresh::Nothing;
                let answer_is_due = self.timer(self.next_answer_due());
                tokio::select! {
                    () = github.write_turn() => {}
                    () = answer_is_due => return Ok(()),
                    Some(poke) = self.inbox.recv() => {
                        self.take(poke);
                        return Ok(());
                    }
                }
            }
            let is_stale = self.daemon.age_of(self.last_look.checked_at) > STALE_AFTER;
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
        self.last_look.again_at = None;
        tracing::warn!("{error:#}");
        self.answer_failure(error);
        if self.failures >= FAILURES_TO_SHOW && self.runs.is_empty() {
            self.leave_merge_line();
            self.show_failure(error);
        }
        Wait { until: Some(retry_time(error, self.failures, now)), ..Wait::default() }
    }

    fn show_failure(&mut self, error: &anyhow::Error) {
        let (known, view, _) = self.stored.clone().unwrap_or_default();
        // The repository shows its own problem, and what waits for a person still does.
        if known.needs_person && self.repo.status().problem.is_some() {
            return;
        }
        let needs_person =
            error.downcast_ref().is_some_and(|it: &Trouble| it.kind != TroubleKind::Outage);
        let reason = format!("Waiting to try again: {error:#}.");
        if needs_person && self.failures == FAILURES_TO_SHOW {
            self.daemon.notify(&format!("{}: {}", self.name(), State::Blocked), &reason);
        }
        let status =
            Status { state: State::Blocked, reason, needs_person, can_allow: false, ..known };
        if self.daemon.store.set_status(self.id, &status, self.daemon.now()).is_ok() {
            self.stored = Some((status, view, true));
            self.daemon.announce(Change::Item(self.id));
        }
    }
}
