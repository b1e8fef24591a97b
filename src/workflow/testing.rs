//! Runs of the tests on a head: beside its reviewers, and before its merge.

use super::Planner;
use crate::domain::{
    Notice, Progress, Stage, TestPurpose, TestResult, TestRun, TestStatus, TestTask,
};
use crate::guard;

impl Planner<'_> {
    /// A result says nothing of another `setup`, `test` or `image`.
    pub(super) fn test_settings(&self) -> String {
        let settings = [&self.policy.setup, &self.policy.test, &self.policy.image];
        guard::text_hash("", &serde_json::json!(settings).to_string())
    }

    /// The head's latest result, unless the settings have changed since.
    pub(super) fn head_tests(&self) -> Option<&TestResult> {
        let (result, settings) = self.record.head_tests()?;
        (settings == self.test_settings()).then_some(result)
    }

    /// The unfinished run, while its round or its merge still waits for it.
    pub(super) fn running_tests(&self) -> Option<&TestRun> {
        let record = &self.record;
        record.test_runs.last().filter(|run| run.progress.is_pending()).filter(|run| {
            match run.purpose {
                TestPurpose::Review { round } => {
                    record.stage == Stage::Reviewing && round + 1 == record.rounds.len()
                }
                TestPurpose::Merge { order, .. } => {
                    self.open_order().is_some() && order + 1 == record.merge_orders.len()
                }
            }
        })
    }

    pub(super) fn cancel_needless_tests(&mut self) {
        if self.running_tests().is_none()
            && let Some(run) = self.record.test_runs.last_mut()
        {
            run.progress.cancel();
        }
    }

    pub(super) fn begin_tests(&mut self, purpose: TestPurpose) {
        let Some(pull) = self.observed.open_pull() else { return };
        self.cancel_needless_tests();
        self.record.test_runs.push(TestRun {
            at: self.now,
            ended_at: None,
            head: pull.head.clone(),
            base_branch: pull.base_branch.clone(),
            purpose,
            settings: self.test_settings(),
            progress: Progress::Pending,
        });
    }

    /// A head gets one run for a round if it has no result. Another round on the same head also
    /// gives another chance to a result that has not passed.
    pub(super) fn test_for_round(&mut self, round: usize) {
        let purpose = TestPurpose::Review { round };
        let has_run = self.record.test_runs.last().is_some_and(|run| run.purpose == purpose);
        let is_repeat = self.observed.open_pull().is_some_and(|pull| self.had_its_round(pull));
        let serves = |result: &TestResult| result.status == TestStatus::Passed || !is_repeat;
        if !has_run && !self.head_tests().is_some_and(serves) {
            self.begin_tests(purpose);
        }
    }

    pub(super) fn test_task(&self) -> Option<TestTask> {
        let TestRun { head, base_branch, .. } = self.running_tests()?.clone();
        Some(TestTask { pull: self.record.pull?, head, base_branch })
    }

    pub(super) fn conclude_tests(&mut self, result: &TestResult) {
        let earlier = self.record.head_tests().map(|(earlier, _)| earlier.status);
        let index = self.record.test_runs.len().saturating_sub(1);
        let Some(run) = self.record.test_runs.last_mut() else { return };
        (run.progress, run.ended_at) = (Progress::Done(result.clone()), Some(self.now));
        if matches!(run.purpose, TestPurpose::Review { .. }) || earlier == Some(result.status) {
            return;
        }
        // The round's comment no longer tells the truth.
        self.record.outbox.push(Notice::Tests { run: index });
        // Whoever ordered the merge did so on seeing `passed`.
        if earlier == Some(TestStatus::Passed) {
            let status = result.status.name();
            self.withdraw_merge(&format!(
                "As merged, its test result is {status}. {}",
                result.reason
            ));
        }
    }
}
