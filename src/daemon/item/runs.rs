//! Starting the runs that a plan wants, and cancelling the rest.

use super::{Driver, Poke};
use crate::budget::RunMeter;
use crate::config::Policy;
use crate::daemon::repo::Repo;
use crate::daemon::{Change, Daemon, backoff, indexer};
use crate::domain::{
    Materials, Meter, Phase, Role, RunError, RunOrder, RunOutcome, Scope, Sha, Task, Trouble,
    TroubleKind,
};
use crate::git::Source;
use crate::runner::Job;
use crate::store::ItemId;
use crate::workbench::Target;
use futures::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio_util::sync::DropGuard;
use tracing::Instrument;

const DUPLICATE_CANDIDATES: usize = 20;
const MAX_CHECK_LOGS: usize = 10;

/// Dropping it cancels the run.
pub struct Run {
    started: Arc<AtomicBool>,
    _cancel: DropGuard,
}

impl Run {
    pub fn has_started(&self) -> bool {
        self.started.load(Ordering::Relaxed)
    }
}

impl Driver {
    pub(super) fn match_runs(&mut self, wanted: &[RunOrder], phase: Option<Phase>) {
        self.runs.retain(|key, _| wanted.iter().any(|order| order.key == *key));
        for order in wanted {
            if self.runs.contains_key(&order.key) {
                continue;
            }
            let (cancel, started) = (self.repo.stop.child_token(), Arc::default());
            let allowed = self.record.grants.iter().filter(|it| it.scope == Scope::Dependencies);
            let work = Work {
                daemon: self.daemon.clone(),
                repo: self.repo.clone(),
                item: self.id,
                trace_id: self.record.trace_id.clone(),
                order: order.clone(),
                allowed_set_ups: allowed.map(|grant| Sha(grant.pin.clone())).collect(),
                started: Arc::clone(&started),
                ended: false,
            };
            let span = tracing::info_span!("run", item = %self.name(), trace = %work.trace_id, run = %order.key);
            self.daemon.spawn(&cancel, work.see_through(phase).instrument(span));
            self.runs.insert(order.key.clone(), Run { started, _cancel: cancel.drop_guard() });
        }
    }
}

struct Work {
    daemon: Arc<Daemon>,
    repo: Arc<Repo>,
    item: ItemId,
    trace_id: String,
    order: RunOrder,
    allowed_set_ups: Vec<Sha>,
    started: Arc<AtomicBool>,
    ended: bool,
}

impl Work {
    async fn see_through(mut self, phase: Option<Phase>) {
        let (daemon, role) = (self.daemon.clone(), self.order.task.role());
        // Half an index would miss duplicates.
        if role == Role::Triage {
            self.repo.synced.subscribe().wait_for(|synced| *synced).await.ok();
        }
        let slot = match daemon.slots.take(role, phase).now_or_never() {
            Some(slot) => slot,
            None => {
                self.repo.poke(&daemon, self.item.number, Poke::Plan);
                daemon.slots.take(role, phase).await
            }
        };
        self.persist(|| daemon.store.start_run(self.item, &self.order, daemon.now())).await;
        self.started.store(true, Ordering::Relaxed);
        self.repo.poke(&daemon, self.item.number, Poke::Plan);
        daemon.announce(Change::Item(self.item));
        tracing::info!(agent = self.order.agent, "run started");

        let mut outcome = AssertUnwindSafe(self.run()).catch_unwind().await.unwrap_or_else(|_| {
            let remedy = "Please report it, with the log. A go-ahead tries again.";
            Err(Trouble::new(TroubleKind::Setup, "The run met a bug in fullsend.", remedy).into())
        });
        if let Err(RunError::Trouble(trouble @ Trouble { kind: TroubleKind::Outage, .. })) =
            &mut outcome
        {
            let outages = daemon.store.outages(self.item, &self.order.key).unwrap_or_default();
            let pause = backoff(Duration::from_secs(5), outages + 1, Duration::from_mins(15));
            // On top of any wait that was asked for, which may be the same every time.
            let earliest = trouble.retry_at.unwrap_or_default().max(daemon.now());
            trouble.retry_at = Some(earliest + pause);
        }
        match &outcome {
            Ok(_) => tracing::info!("run succeeded"),
            Err(error) => tracing::warn!("run ended: {error}"),
        }
        self.persist(|| {
            daemon.ledger.count_finished_calls()?;
            daemon.store.end_run(self.item, &self.order.key, Some(&outcome), daemon.now())
        })
        .await;
        self.ended = true;
        drop(slot);
        self.repo.poke(&daemon, self.item.number, Poke::RunEnded);
    }

    /// A result has been paid for, so it waits in memory for as long as the disk is full.
    async fn persist(&self, write: impl Fn() -> crate::store::Result<()>) {
        while let Err(error) = write() {
            self.daemon.report("store", Some(format!("{error}. Check that the disk has room.")));
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        self.daemon.report("store", None);
    }

    async fn run(&self) -> RunOutcome {
        let Self { daemon, item, order, .. } = self;
        let agent = match (&order.task, daemon.config().agents.get(&order.agent)) {
            (Task::Test(_), _) | (_, None) => None,
            (_, Some(settings)) => {
                let meter = RunMeter {
                    ledger: daemon.ledger.clone(),
                    item: *item,
                    run: order.key.clone(),
                    role: order.task.role(),
                };
                meter.admit_run()?;
                Some((settings.clone(), Arc::new(meter) as Arc<dyn Meter>))
            }
        };
        let account = daemon.account();
        let job = Job {
            target: self.target().await?,
            agent,
            order: order.clone(),
            materials: self.materials().await.map_err(|error| outage(&error))?,
            trace_id: self.trace_id.clone(),
            fallback_identity: (account.clone(), format!("{account}@users.noreply.github.com")),
            dir: daemon.runs_dir.join(&self.trace_id).join(&order.key),
        };
        Box::pin(daemon.runner.run(job)).await
    }

    async fn target(&self) -> Result<Target, Trouble> {
        let (daemon, repo, item) = (self.daemon.clone(), &self.repo, self.item);
        let (facts, mut policy) = (repo.facts(), Policy::clone(&repo.policy()));
        policy.allow_hosts.extend(daemon.store.allowed_hosts(repo.id)?);
        Ok(Target {
            name: facts.name,
            default_branch: facts.default_branch,
            mirror: repo.mirror().await?.clone(),
            source: Source::Remote(repo.remote().await.map_err(|error| outage(&error.into()))?),
            policy: Arc::new(policy),
            allowed_set_ups: self.allowed_set_ups.clone(),
            on_refused_host: Arc::new(move |host| {
                daemon.store.note_refused_host(item, host).ok();
                daemon.announce(Change::Item(item));
            }),
        })
    }

    async fn materials(&self) -> anyhow::Result<Materials> {
        let mut materials = Materials::default();
        match &self.order.task {
            Task::Triage(task) => {
                let issue = &task.issue;
                let text = (issue.number, issue.title.clone(), issue.body.clone());
                materials.candidates =
                    indexer::similar(&self.daemon, &self.repo, text, DUPLICATE_CANDIDATES).await?;
                materials.attachments =
                    self.repo.api.attachments(issue.number, &issue.body).await?;
            }
            Task::Code(task) => {
                for check in task.assignment.failed_checks.iter().take(MAX_CHECK_LOGS) {
                    materials.check_logs.push(self.repo.api.check_log(check).await?);
                }
            }
            Task::Review(_) | Task::Coordinate(_) | Task::Test(_) => {}
        }
        Ok(materials)
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        if self.started.load(Ordering::Relaxed) && !self.ended {
            self.daemon.store.end_run(self.item, &self.order.key, None, self.daemon.now()).ok();
            self.daemon.announce(Change::Item(self.item));
        }
    }
}

fn outage(error: &anyhow::Error) -> Trouble {
    Trouble::new(
        TroubleKind::Outage,
        format!("The run cannot start: {error:#}."),
        "It is tried again shortly.",
    )
}
