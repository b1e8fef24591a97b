//! One run, from its wait for a slot to its stored outcome.

use super::indexer;
use super::mailboxes::Message;
use super::repo::Repo;
use super::services::{Change, Services};
use crate::budget::RunMeter;
use crate::config::Policy;
use crate::domain::{
    ForgeKind, Materials, Meter, Phase, Role, RunError, RunOrder, RunOutcome, Sha, Task, Trouble,
    TroubleKind,
};
use crate::driver::{self, Error};
use crate::git::Source;
use crate::runner::Job;
use crate::store::ItemId;
use crate::workbench::Target;
use crate::workflow::Plan;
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

pub fn start(repo: &Arc<Repo>, item: ItemId, plan: &Plan, order: &RunOrder) -> Run {
    let (cancel, started) = (repo.stop.child_token(), Arc::default());
    let work = Work {
        services: repo.services.clone(),
        repo: repo.clone(),
        item,
        trace_id: plan.record.trace_id.clone(),
        order: order.clone(),
        allowed_set_ups: plan.record.authority.allowed_set_ups(),
        started: Arc::clone(&started),
        ended: false,
    };
    let name = format!("{}#{}", repo.name, item.number);
    let span = tracing::info_span!("run", item = %name, trace = %work.trace_id, run = %order.key);
    repo.services.spawn(&cancel, work.see_through(plan.status.phase).instrument(span));
    Run { started, _cancel: cancel.drop_guard() }
}

struct Work {
    services: Arc<Services>,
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
        let (services, role) = (self.services.clone(), self.order.task.role());
        // Half an index would miss duplicates.
        if role == Role::Triage {
            self.repo.synced.subscribe().wait_for(|synced| *synced).await.ok();
        }
        let slot = match services.slots.take(role, phase).now_or_never() {
            Some(slot) => slot,
            None => {
                self.repo.items.send(self.item.number, Message::Replan);
                services.slots.take(role, phase).await
            }
        };
        self.persist(|| services.store.start_run(self.item, &self.order, services.now())).await;
        self.started.store(true, Ordering::Relaxed);
        self.repo.items.send(self.item.number, Message::Replan);
        services.announce(Change::Item(self.item));
        tracing::info!(agent = self.order.agent, "run started");

        let mut outcome = AssertUnwindSafe(self.run()).catch_unwind().await.unwrap_or_else(|_| {
            let remedy = "Please report it, with the log. A go-ahead tries again.";
            Err(Trouble::new(TroubleKind::Setup, "The run met a bug in fullsend.", remedy).into())
        });
        if let Err(RunError::Trouble(trouble @ Trouble { kind: TroubleKind::Outage, .. })) =
            &mut outcome
        {
            let outages = services.store.outages(self.item, &self.order.key).unwrap_or_default();
            let pause = Duration::from_secs(5 << outages.min(8)).min(Duration::from_mins(15));
            // On top of any wait that was asked for, which may be the same every time.
            let earliest = trouble.retry_at.unwrap_or_default().max(self.repo.now());
            trouble.retry_at = Some(earliest + pause);
        }
        match &outcome {
            Ok(_) => tracing::info!("run succeeded"),
            Err(error) => tracing::warn!("run ended: {error}"),
        }
        self.persist(|| {
            services.ledger.count_finished_calls()?;
            services.store.end_run(self.item, &self.order.key, Some(&outcome), services.now())
        })
        .await;
        self.ended = true;
        drop(slot);
        self.repo.items.send(self.item.number, Message::RunEnded);
    }

    /// A result has been paid for, so it waits in memory for as long as the disk is full.
    async fn persist(&self, write: impl Fn() -> crate::store::Result<()>) {
        while let Err(error) = write() {
            self.services.report("store", Some(format!("{error}. Check that the disk has room.")));
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        self.services.report("store", None);
    }

    async fn run(&self) -> RunOutcome {
        let Self { services, item, order, .. } = self;
        let agent = match (&order.task, services.config().agents.get(&order.agent)) {
            (Task::Test(_), _) | (_, None) => None,
            (_, Some(settings)) => {
                let meter = RunMeter {
                    ledger: services.ledger.clone(),
                    item: *item,
                    run: order.key.clone(),
                    role: order.task.role(),
                };
                meter.admit_run()?;
                Some((settings.clone(), Arc::new(meter) as Arc<dyn Meter>))
            }
        };
        let account = self.repo.connection.account();
        let settings = self.repo.forge_settings();
        let domain = match settings.kind {
            ForgeKind::GitHub => "users.noreply.github.com".into(),
            _ => format!("noreply.{}", settings.api_host()),
        };
        let job = Job {
            target: self.target().await?,
            agent,
            order: order.clone(),
            materials: self.materials().await.map_err(|error| outage(&error))?,
            trace_id: self.trace_id.clone(),
            fallback_identity: (account.clone(), format!("{account}@{domain}")),
            dir: services.runs_dir.join(&self.trace_id).join(&order.key),
        };
        Box::pin(services.runner.run(job)).await
    }

    async fn target(&self) -> Result<Target, Trouble> {
        let (services, repo, item) = (self.services.clone(), &self.repo, self.item);
        let (facts, mut policy) = (repo.facts(), Policy::clone(&repo.policy()));
        policy.allow_hosts.extend(services.store.allowed_hosts(repo.id)?);
        Ok(Target {
            name: facts.name,
            default_branch: facts.default_branch,
            mirror: repo.mirror().await?.clone(),
            source: Source::Remote(repo.remote().await.map_err(|error| outage(&error.into()))?),
            policy: Arc::new(policy),
            allowed_set_ups: self.allowed_set_ups.clone(),
            on_refused_host: Arc::new(move |host| {
                services.store.note_refused_host(item, host).ok();
                services.announce(Change::Item(item));
            }),
        })
    }

    async fn materials(&self) -> driver::Result<Materials> {
        let mut materials = Materials::default();
        match &self.order.task {
            Task::Triage(task) => {
                let issue = &task.issue;
                let text = (issue.number, issue.title.clone(), issue.body.clone());
                materials.candidates =
                    indexer::similar(&self.repo, text, DUPLICATE_CANDIDATES).await?;
                materials.attachments = self
                    .repo
                    .forge()
                    .attachments(&self.repo.name, issue.number, &issue.body)
                    .await?;
            }
            Task::Code(task) => {
                for check in task.assignment.failed_checks.iter().take(MAX_CHECK_LOGS) {
                    materials
                        .check_logs
                        .push(self.repo.forge().check_log(&self.repo.name, check).await?);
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
            self.services.store.end_run(self.item, &self.order.key, None, self.services.now()).ok();
            self.services.announce(Change::Item(self.item));
        }
    }
}

fn outage(error: &Error) -> Trouble {
    Trouble::new(
        TroubleKind::Outage,
        format!("The run cannot start: {error}."),
        "It is tried again shortly.",
    )
}
