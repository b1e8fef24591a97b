//! Testing what the coder made, and handing back what fails.

use super::change::Tested;
use super::code::Workshop;
use super::run::Run;
use crate::agent::{Agent, HandBack, Prompt};
use crate::domain::{CodeResult, RunError, Sha, TestResult, TestStatus, Trouble};

/// After this many, the change is reported with the failures that it still has.
const MAX_HAND_BACKS: usize = 3;
const MAX_LISTED_TESTS: usize = 30;

impl Run<'_> {
    pub(super) async fn test_loop(
        &mut self,
        agent: &mut Agent,
        shop: &Workshop<'_>,
        prompt: &Prompt,
    ) -> Result<(CodeResult, Option<Tested>), RunError> {
        let (workbench, start) = (&shop.workbench, &shop.checkout.draft.commit);
        let spec = self.agent_spec(workbench, agent, start, &shop.checkout.fork).await?;
        let mut sandbox = self
            .as_checked_out(workbench.open(spec.clone()).await?.complete().await?, start)
            .await?;
        let mut dependencies = workbench.allowed_like(start).await?;
        let mut result: CodeResult = agent.work(&mut sandbox, prompt).await?;
        let mut last: Option<Tested> = None;
        let tested = loop {
            if result.gave_up.is_some() {
                break None;
            }
            let draft = self.collect(&mut sandbox, start).await?;
            if self.is_no_change(&shop.checkout, &draft).await? {
                self.transcript.note("The agent changed nothing.");
                break None;
            }
            // Told of the failures, it left the files as they were.
            if let Some(same) = last.take().filter(|last| last.draft == draft) {
                break Some(same);
            }
            let is_last_turn = self.saved.progress.hand_backs >= MAX_HAND_BACKS;
            let marked = self.files_with_markers(&shop.checkout, &draft).await?.join(", ");
            let hand_back = if marked.is_empty() {
                let tested = self.test(shop, &draft).await?;
                let Some(hand_back) = tested.hand_back().filter(|_| !is_last_turn) else {
                    break Some(tested);
                };
                // To see the failure for itself, the agent needs what the go-ahead has fetched.
                let needed = workbench.allowed_like(&tested.draft).await?;
                if needed != dependencies {
                    sandbox.stop().await;
                    sandbox = workbench.start_like(&spec, &tested.draft).await?;
                    agent.work::<CodeResult>(&mut sandbox, prompt).await?;
                    dependencies = needed;
                }
                self.carry_over(&mut sandbox, &draft, &tested.draft).await?;
                last = Some(tested);
                hand_back
            } else if is_last_turn {
                let why = format!("The agent left conflict markers in {marked}.");
                return Err(RunError::Failed(why));
            } else {
                HandBack { why: format!("Conflict markers are left in {marked}."), runs: vec![] }
            };
            self.saved.progress.hand_backs += 1;
            self.saved.keep_progress();
            result = agent.follow_up(&mut sandbox, &hand_back).await?;
        };
        sandbox.stop().await;
        Ok((result, tested))
    }

    pub(super) async fn test(&self, shop: &Workshop<'_>, draft: &Sha) -> Result<Tested, Trouble> {
        let (tester, base) = (self.runner.tester(&shop.workbench), &shop.checkout.fork);
        let draft = match shop.workbench.with_lock_files(draft).await? {
            Ok(locked) => locked,
            Err(run) => {
                let tests = TestResult {
                    status: TestStatus::Failed,
                    reason: "The dependencies that the change names cannot be fetched.".into(),
                    base: base.clone(),
                    failures: vec![run],
                    ..TestResult::default()
                };
                return Ok(Tested { draft: draft.clone(), triage_test: None, tests });
            }
        };
        let tests = tester.test_change(base, &draft).await?;
        let triage_test = match &shop.task.test {
            None => None,
            // Triage added tests and named the whole suite, whose old failures are not theirs.
            Some(test)
                if shop.test_command.as_ref() == Some(&test.run.command)
                    && !test.paths.is_empty()
                    && tests.status == TestStatus::Passed
                    && !tests.failing_before.is_empty() =>
            {
                None
            }
            Some(test) => Some(tester.check_triage_test(&draft, &test.run.command).await?),
        };
        Ok(Tested { draft, triage_test, tests })
    }
}

impl Tested {
    /// What the coder has to mend.
    pub(super) fn hand_back(&self) -> Option<HandBack> {
        let (tests, mut why, mut runs) = (&self.tests, Vec::new(), Vec::new());
        if tests.status == TestStatus::Failed {
            why.push(tests.reason.clone());
            why.extend(tests.broken.iter().take(MAX_LISTED_TESTS).map(|name| format!("- {name}")));
            runs.clone_from(&tests.failures);
        }
        if tests.only_removes_tests() {
            why.push(
                "Put them back. If the issue needs them gone, say so and change nothing.".into(),
            );
        }
        if let Some(run) = self.triage_test.as_ref().filter(|run| !run.passed()) {
            why.push("The triage test fails.".into());
            runs.push(run.clone());
        }
        (!why.is_empty()).then(|| HandBack { why: why.join("\n"), runs })
    }
}
