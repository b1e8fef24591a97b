//! Lock files. An agent has no network, so it cannot lock a dependency that it adds.

use super::Workbench;
use super::go_aheads::unless_refused;
use super::rebuild::offline_prelude;
use crate::domain::{CommandRun, Sha, Trouble, TroubleKind};
use crate::gateway::Reach;
use crate::git::Drafted;
use crate::project::is_dependency_file;
use crate::sandbox::{SetupStep, Spec, StepKind};

impl Workbench {
    /// `draft` with lock files that fit its manifests, or the command that could not make them.
    pub async fn with_lock_files(&self, draft: &Sha) -> Result<Result<Sha, CommandRun>, Trouble> {
        let environment = self.nearest_environment(draft).await?;
        let Some(environment) = environment.filter(|_| self.target.policy.setup.is_none()) else {
            return Ok(Ok(draft.clone()));
        };
        let before = environment.commit();
        let steps = self.lock_steps(before, draft).await?;
        if steps.is_empty() {
            return Ok(Ok(draft.clone()));
        }
        let offline = async |commit| {
            let spec = Spec { environment: Some(environment.clone()), ..self.spec(commit).await? };
            self.lock(spec, &steps, &offline_prelude()).await
        };
        match offline(draft).await? {
            // A tool that rewrites the file in any case would bury the change.
            Ok(locked) if locked == *draft || offline(before).await?.as_ref() == Ok(before) => {
                return Ok(Ok(locked));
            }
            Ok(_) => return Ok(Ok(draft.clone())),
            Err(_) => {}
        }
        if !self.may_reach_network(draft) {
            return match self.go_ahead_like(draft).await? {
                // A new merge with the base has left the manifests as they were.
                Some(_) => Ok(Ok(draft.clone())),
                None => Err(self.ask_for_network(draft).await?),
            };
        }
        let network = self.open_network(Reach::Public)?;
        let spec = self.spec_on(&network, draft).await?;
        let spec = Spec { environment: Some(environment.clone()), ..spec };
        let locked = match self.lock(spec, &steps, "").await? {
            Ok(locked) => locked,
            Err(run) => {
                let trouble =
                    Trouble::new(TroubleKind::Setup, "The lock files could not be updated.", "");
                let output = Some(run.output.clone());
                return unless_refused(&network, Trouble { output, ..trouble }).map(|_| Err(run));
            }
        };
        // The go-ahead for the manifests covers the lock files that follow from them.
        Ok(self.prepare_allowed(draft, &locked).await?.map(|_| locked).map_err(|output| {
            CommandRun {
                command: "# set up with the new dependencies".into(),
                exit: Some(1),
                output,
            }
        }))
    }

    async fn lock_steps(&self, before: &Sha, draft: &Sha) -> Result<Vec<SetupStep>, Trouble> {
        let changed = self.changed_dependency_files(before, draft).await?;
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let project = self.recipe(draft).await?.project;
        let touched: Vec<_> = changed.iter().flat_map(|path| project.parts_for(path)).collect();
        let steps = project.parts.iter().filter(|part| touched.contains(part)).filter_map(|part| {
            let command = part.lock.clone()?;
            Some(SetupStep { part: Some(part.name.clone()), kind: StepKind::Fetch, command })
        });
        Ok(steps.collect())
    }

    async fn lock(
        &self,
        spec: Spec,
        steps: &[SetupStep],
        prelude: &str,
    ) -> Result<Result<Sha, CommandRun>, Trouble> {
        let (commit, sandboxes) = (spec.commit.clone(), &self.host.sandboxes);
        let mut sandbox = sandboxes.start(spec).await?;
        let show = self.step_output(format!("Updating the lock files of {}.", commit.short()));
        let failed = sandboxes.run_steps(&mut sandbox, steps, prelude, show).await?;
        let mut changes = sandbox.export().await?;
        sandbox.stop().await;
        if let Some(first) = failed.into_iter().next() {
            return Ok(Err(first.run));
        }
        changes.retain(|change| is_dependency_file(&String::from_utf8_lossy(&change.path)));
        Ok(Ok(match self.target.mirror.draft(&commit, changes).await? {
            Drafted::Commit(locked) => locked,
            Drafted::Refused(_) => commit,
        }))
    }
}
