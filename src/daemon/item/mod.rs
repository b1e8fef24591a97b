//! One item's task: the only one that plans for it, writes for it and starts its runs.

mod answers;
mod dry_run;
mod extra_poll;
mod host;

use super::listing::first_record;
use super::mailboxes::{Inbox, Message};
use super::repo::Repo;
use super::services::Change;
use crate::domain::{Number, Stage, Timestamp};
use crate::driver::{Driver, Error, FAILURES_TO_SHOW, Refresh, Result, Step};
use crate::store::ItemId;
use crate::workflow::{self, ExtraPoll, Plan};
use futures::FutureExt;
use host::ItemHost;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tracing::Instrument;

/// How many of its own short waits in a row keep `--once` going.
const MAX_SHORT_WAITS: u32 = 8;
const BUG: &str = "fullsend met a bug of its own (please report it, with the log)";

/// Gives each item that gets a message a task, until the watch ends.
pub async fn start_tasks(repo: Arc<Repo>) {
    while let Some(Some((number, inbox))) = repo.stop.run_until_cancelled(repo.items.opened()).await
    {
        repo.services.spawn(&repo.stop, run(repo.clone(), number, inbox));
    }
    repo.items.close().await;
}

async fn run(repo: Arc<Repo>, number: Number, inbox: Inbox) {
    let (host, driver) =
        (ItemHost::new(repo.clone(), number), Driver::new(number, Default::default()));
    let mut task = Task { repo, number, inbox, host, driver, failures: 0 };
    while let Err(error) = task.host.load().map(|record| task.driver = Driver::new(number, record))
    {
        task.failures += 1;
        task.read_inbox();
        task.host.requests.refuse(&error.to_string());
        task.set_idle(true, Some(error.to_string()));
        task.repo.connection.back_off(&error, task.failures).await;
    }
    let span =
        tracing::info_span!("item", item = %task.host.name, trace = %task.driver.record().trace_id);
    task.keep_going().instrument(span).await;
}

struct Task {
    repo: Arc<Repo>,
    number: Number,
    inbox: Inbox,
    host: ItemHost,
    driver: Driver,
    failures: u32,
}

#[derive(Default)]
struct Wait {
    until: Option<Timestamp>,
    extra_poll: Option<ExtraPoll>,
    has_post_in_doubt: bool,
}

impl Task {
    async fn keep_going(mut self) {
        let mut short_waits = 0;
        loop {
            self.read_inbox();
            let stepped = AssertUnwindSafe(self.step()).catch_unwind().await;
            let (wait, failure) = match stepped.unwrap_or_else(|_| Err(BUG.into())) {
                Ok(None) => continue,
                Ok(Some(wait)) => (wait, None),
                Err(error) => (self.fail(&error), Some(format!("{}: {error}", self.host.name))),
            };
            self.driver.pause();
            let horizon = self.repo.now() + self.repo.policy().settle + Duration::from_secs(11);
            let is_short = (wait.has_post_in_doubt || wait.until.is_some_and(|at| at <= horizon))
                && short_waits < MAX_SHORT_WAITS;
            let is_paused = self.repo.services.slots.is_paused();
            let is_running = self.host.runs.values().any(|run| run.has_started() || !is_paused);
            self.set_idle(!is_short && !is_running, failure);

            let times = [wait.until, self.driver.reread_at(), self.host.requests.next_due()];
            let until = times.into_iter().flatten().min();
            let has_future = until.is_some() || wait.extra_poll.is_some() || self.host.holds_work();
            if !has_future && self.repo.items.retire(self.number, &self.inbox) {
                return;
            }
            let changed =
                extra_poll::until_changed(&self.repo, wait.extra_poll.zip(self.driver.observed()));
            let (message, is_timer) = tokio::select! {
                Some(message) = self.inbox.recv() => (message, Some(false)),
                () = sleep_until(&self.repo, until) => (Message::Reread, Some(true)),
                () = changed => (Message::Reread, None),
            };
            short_waits = is_timer.map_or(short_waits, |is| if is { short_waits + 1 } else { 0 });
            self.take(message);
            self.set_idle(false, None);
        }
    }

    fn set_idle(&self, idle: bool, failure: Option<String>) {
        self.repo.items.set_idle(self.number, &self.inbox, idle, failure);
    }

    fn read_inbox(&mut self) {
        while let Ok(message) = self.inbox.try_recv() {
            self.take(message);
        }
    }

    fn take(&mut self, message: Message) {
        let is_approved = matches!(self.driver.record().stage(), Stage::Approved { .. });
        self.driver.refresh(match message {
            Message::Replan => Refresh::Nothing,
            // Only a full one shows that the base branch moved during the tests before a merge.
            Message::RunEnded if !is_approved => Refresh::Quick,
            _ => Refresh::Full,
        });
        match message {
            Message::Retry => self.host.retry = true,
            Message::Request(action, responder) => self.host.requests.add(action, responder),
            _ => {}
        }
    }

    /// Returns `None` if there is more to do at once.
    async fn step(&mut self) -> Result<Option<Wait>> {
        if let Some(why) = self.repo.standstill() {
            self.driver.reset();
            return Ok(Some(self.give_up(&why)));
        }
        // Stopping saves money, so it does not wait for a network that may be down.
        if self.host.requests.only_stop()
            && !self.host.runs.is_empty()
            && self.driver.observed().is_some()
        {
            return self.driver.plan(&mut self.host).map(|_| None);
        }
        let plan = match self.driver.step(&mut self.host).await? {
            Step::Again => return Ok(None),
            Step::Gone => {
                self.let_go().await?;
                return Ok(Some(
                    self.give_up("It was deleted, or transferred to another repository."),
                ));
            }
            Step::Planned(plan) => plan,
        };
        self.host.requests.answer_accepted(&self.host.name, &plan, self.repo.now());
        if !plan.effects.is_empty() {
            return self.write(&plan).await.map(|()| None);
        }
        self.failures = 0;
        let Plan { wake, extra_poll, has_post_in_doubt, .. } = *plan;
        Ok(Some(Wait { until: wake, extra_poll, has_post_in_doubt }))
    }

    async fn write(&mut self, plan: &Plan) -> Result<()> {
        let (repo, effect) = (self.repo.clone(), &plan.effects[0]);
        if self.driver.needs_turn(effect) && repo.forge().write_turn().now_or_never().is_none() {
            self.driver.pause();
            tokio::select! {
                () = repo.forge().write_turn() => {}
                () = sleep_until(&repo, self.host.requests.next_due()) => return Ok(()),
                Some(message) = self.inbox.recv() => {
                    self.take(message);
                    return Ok(());
                }
            }
        }
        if self.driver.send(&mut self.host, effect).await? {
            self.failures = 0;
        }
        Ok(())
    }

    fn give_up(&mut self, why: &str) -> Wait {
        self.host.runs.clear();
        self.host.leave_merge_line();
        self.host.requests.refuse(why);
        Wait::default()
    }

    fn fail(&mut self, error: &Error) -> Wait {
        self.failures += 1;
        self.driver.reset();
        tracing::warn!("{error}");
        self.host.requests.fail(error);
        if self.failures >= FAILURES_TO_SHOW && self.host.runs.is_empty() {
            self.host.leave_merge_line();
            self.host.show_failure(error);
        }
        Wait { until: Some(error.retry_at(self.failures, self.repo.now())), ..Wait::default() }
    }

    /// The open pull request of an issue that is gone becomes an item of its own.
    async fn let_go(&mut self) -> Result<()> {
        let (repo, id, record) = (&self.repo, self.host.id, self.driver.record());
        let (store, mut orphan) = (&repo.services.store, None);
        if let Some(pull) = store.marked_pull(id)? {
            let journal = store.journal(id)?;
            for key in workflow::merge_keys(record).map(|key| key.to_string()) {
                store.save_receipt(ItemId { number: pull, ..id }, &key, journal.get(&key))?;
            }
            let known = self.driver.observed().and_then(|observed| observed.open_pull());
            let first = first_record(store.issue(id.repo, pull)?.as_ref(), known);
            orphan = Some((pull, workflow::orphan_record(record, first, repo.now())));
        }
        store.drop_issue(id.repo, id.number, orphan.as_ref())?;
        orphan.inspect(|(pull, _)| repo.items.send(*pull, Message::Reread));
        super::indexer::remove(repo, id.number).await?;
        repo.services.announce(Change::Item(id));
        self.driver = Driver::new(id.number, record.clone());
        Ok(())
    }
}

async fn sleep_until(repo: &Repo, time: Option<Timestamp>) {
    match time {
        Some(at) => repo.connection.sleep_until(at).await,
        None => std::future::pending().await,
    }
}
