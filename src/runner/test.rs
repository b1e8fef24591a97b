//! Testing a head as merged with its base. No agent takes part.

use super::Runner;
use crate::agent::Transcript;
use crate::domain::{TestResult, TestTask, Trouble};
use crate::evidence::Tester;
use crate::workbench::{Target, Workbench};

impl Runner {
    pub async fn test(
        &self,
        target: &Target,
        transcript: &Transcript,
        task: &TestTask,
    ) -> Result<TestResult, Trouble> {
        let (tip, default_tip) = target.fetch_tips(transcript, &task.base_branch).await?;
        target.fetch_head(transcript, task.pull, &task.head).await?;
        let (mut base, mut head) = (target.fork_point(&tip, &task.head).await?, task.head.clone());
        if base != tip {
            let merged = target.mirror.merge(&head, &tip).await?;
            if merged.conflicts.is_empty() {
                transcript.note(format!("Testing it as merged with {}.", tip.short()));
                (base, head) = (tip.clone(), merged.commit);
            }
        }
        let workbench = Workbench::bare(&self.host, target, transcript, Some(&tip)).await?;
        if let Some(result) = self.tester(&workbench).nothing_to_run(&base, &head).await? {
            return Ok(result);
        }
        let workbench = workbench.set_up(&default_tip, &base).await?;
        self.tester(&workbench).test_change(&base, &head).await
    }

    pub(super) fn tester<'a>(&'a self, workbench: &'a Workbench) -> Tester<'a> {
        Tester { workbench, results: &self.results }
    }
}
