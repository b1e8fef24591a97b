//! Runs a commit's suites in a clean sandbox.

use super::compare::SuiteOutcome;
use super::results::Results;
use crate::domain::{Sha, Trouble};
use crate::project::OFFLINE;
use crate::project::reports::run_suite;
use crate::sandbox::Spec;
use crate::workbench::{Opened, Suite, Workbench};

pub struct Tester<'a> {
    pub workbench: &'a Workbench,
    pub results: &'a Results,
}

impl Tester<'_> {
    /// Any earlier result for the same files will do, since a failure is repeated before it counts.
    pub(super) async fn on_base(
        &self,
        base: &Sha,
        suites: &[Suite],
    ) -> Result<Vec<SuiteOutcome>, Trouble> {
        self.run_unless_known("the tests on the base", base, suites, |it| it.obstacle().is_none())
            .await
    }

    pub(super) async fn on_head(
        &self,
        head: &Sha,
        suites: &[Suite],
    ) -> Result<Vec<SuiteOutcome>, Trouble> {
        let is_clean = |it: &SuiteOutcome| it.is_green() && it.failed_steps.is_empty();
        self.run_unless_known("the tests", head, suites, is_clean).await
    }

    pub(super) async fn on_ruined_code(
        &self,
        commit: &Sha,
        suite: &Suite,
    ) -> Result<SuiteOutcome, Trouble> {
        let opened = self.workbench.open_offline(self.spec(commit).await?).await?;
        let what = "the tests with the code ruined, to see that they notice";
        let outcomes = self.run_in(opened, what, std::slice::from_ref(suite)).await?;
        Ok(outcomes.into_iter().next().unwrap_or_default())
    }

    /// Runs what `commit` has in the place of each of `suites`. `what` completes "Running".
    pub(super) async fn run(
        &self,
        what: &str,
        commit: &Sha,
        suites: &[Suite],
    ) -> Result<Vec<SuiteOutcome>, Trouble> {
        if suites.is_empty() {
            return Ok(Vec::new());
        }
        let suites = self.as_at(commit, suites).await?;
        let opened = self.workbench.open(self.spec(commit).await?).await?.complete().await?;
        let outcomes = self.run_in(opened, what, &suites).await?;
        let key = self.key(commit).await?;
        for (suite, outcome) in suites.iter().zip(&outcomes) {
            self.results.put(&key, suite, outcome).await;
        }
        Ok(outcomes)
    }

    async fn run_unless_known(
        &self,
        what: &str,
        commit: &Sha,
        suites: &[Suite],
        will_do: impl Fn(&SuiteOutcome) -> bool,
    ) -> Result<Vec<SuiteOutcome>, Trouble> {
        if suites.is_empty() {
            return Ok(Vec::new());
        }
        let (suites, key) = (self.as_at(commit, suites).await?, self.key(commit).await?);
        let _turn = self.results.turn(&key).await;
        let mut known = Vec::new();
        for suite in &suites {
            known.push(self.results.get(&key, suite).await.filter(&will_do));
        }
        let unknown = suites.iter().zip(&known).filter(|(_, known)| known.is_none());
        let unknown: Vec<_> = unknown.map(|(suite, _)| suite.clone()).collect();
        let mut fresh = self.run(what, commit, &unknown).await?.into_iter();
        Ok(known.into_iter().filter_map(|known| known.or_else(|| fresh.next())).collect())
    }

    async fn run_in(
        &self,
        mut opened: Opened,
        what: &str,
        suites: &[Suite],
    ) -> Result<Vec<SuiteOutcome>, Trouble> {
        let (workbench, mut outcomes) = (self.workbench, Vec::new());
        let timeout = workbench.host.sandboxes.command_timeout();
        for suite in suites {
            let mut failed_steps = opened.failed_steps.clone();
            failed_steps.retain(|failed| suite.depends_on(&failed.step));
            let mut outcome = SuiteOutcome { failed_steps, tests: None };
            if let Some(command) = &suite.command {
                workbench.announce(what, command);
                let tests = run_suite(&mut opened.sandbox, command, timeout, |_| ()).await?;
                workbench.show(&tests.run);
                outcome.tests = Some(tests);
            }
            outcomes.push(outcome);
        }
        opened.sandbox.stop().await;
        Ok(outcomes)
    }

    async fn as_at(&self, commit: &Sha, suites: &[Suite]) -> Result<Vec<Suite>, Trouble> {
        let there = self.workbench.recipe(commit).await?;
        Ok(suites.iter().map(|suite| there.counterpart(suite)).collect())
    }

    pub(super) async fn spec(&self, commit: &Sha) -> Result<Spec, Trouble> {
        let mut spec = self.workbench.spec_for_tests(commit).await?;
        // The user's own command may count on `allow_hosts`.
        if self.workbench.target.policy.test.is_none() {
            spec.env.extend(OFFLINE.iter().map(|(name, value)| ((*name).into(), (*value).into())));
        }
        Ok(spec)
    }

    /// All but the suite that a result depends on.
    async fn key(&self, commit: &Sha) -> Result<String, Trouble> {
        let (workbench, target) = (self.workbench, &self.workbench.target);
        let tools = workbench.host.sandboxes.tools(&workbench.spec(commit).await?).await?;
        let files = (target.mirror.path(), target.mirror.tree_id(commit).await?);
        let setting = (workbench.recipe(commit).await?.steps, &target.policy.allow_hosts);
        Ok(format!("{:?}", (env!("CARGO_PKG_VERSION"), tools, files, setting)))
    }
}
