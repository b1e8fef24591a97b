//! Having an agent work out a project's `setup` and `test`, and proving them.

use super::Runner;
use crate::agent::{Agent, Context, HandBack, Prompt, Transcript};
use crate::config::Policy;
use crate::domain::{
    CommandRun, RunError, SetupResult, Sha, TestResult, TestStatus, Trouble, TroubleKind,
};
use crate::gateway::Reach;
use crate::workbench::{Target, Workbench};
use std::sync::Arc;

const MAX_HAND_BACKS: usize = 3;

#[derive(Debug)]
pub struct Proposal {
    pub commands: SetupResult,
    /// What they gave in a clean sandbox.
    pub tests: TestResult,
    /// How `setup` fails when it is repeated without the network, if it does.
    pub offline_failure: Option<CommandRun>,
}

impl Runner {
    /// `commit` must be trusted: the agent and its commands get the network.
    pub async fn propose_commands(
        &self,
        target: &Target,
        transcript: &Transcript,
        mut agent: Agent,
        commit: &Sha,
    ) -> Result<Proposal, RunError> {
        let workbench = Workbench::bare(&self.host, target, transcript, Some(commit)).await?;
        let context = Context {
            repo: target.name.to_string(),
            start: Some(commit.clone()),
            test_command: workbench.recipe(commit).await?.test_command(),
            ..Context::default()
        };
        let network = workbench.open_network(Reach::Public)?;
        let mut spec = workbench.spec_on(&network, commit).await?;
        agent.equip(&mut spec).await?;
        transcript.note(format!("The agent is reading the project at {}.", commit.short()));
        let mut sandbox = workbench.open(spec).await?.sandbox;
        let mut commands = agent.work(&mut sandbox, &Prompt::setup(&context)).await?;
        let (mut hand_backs, mut proved) = (0, None);
        let proposal = loop {
            let proposal = self.try_commands(target, transcript, commit, commands).await?;
            let Some(hand_back) = proposal.hand_back().filter(|_| hand_backs < MAX_HAND_BACKS)
            else {
                break proposal;
            };
            hand_backs += 1;
            transcript.note(format!("{} The agent tries again.", hand_back.why));
            commands = agent.follow_up(&mut sandbox, &hand_back).await?;
            if (&commands.setup, &commands.test)
                == (&proposal.commands.setup, &proposal.commands.test)
            {
                break Proposal { commands, ..proposal };
            }
            proved = Some(proposal).filter(Proposal::is_proved).or(proved);
        };
        sandbox.stop().await;
        Ok(proved.filter(|_| !proposal.is_proved()).unwrap_or(proposal))
    }

    async fn try_commands(
        &self,
        target: &Target,
        transcript: &Transcript,
        commit: &Sha,
        commands: SetupResult,
    ) -> Result<Proposal, Trouble> {
        let untested =
            |reason: String, failures| TestResult { reason, failures, ..Default::default() };
        if commands.test.trim().is_empty() {
            let tests = untested("The agent found no way to run the tests here.".into(), vec![]);
            return Ok(Proposal { commands, tests, offline_failure: None });
        }
        let (setup, test) = (Some(commands.setup.clone()), Some(commands.test.clone()));
        let policy = Arc::new(Policy { setup, test, ..Policy::clone(&target.policy) });
        let target = Target { policy, ..target.clone() };
        let bare = Workbench::bare(&self.host, &target, transcript, Some(commit)).await?;
        let (tests, offline_failure) = match bare.set_up(commit, commit).await {
            Ok(workbench) => {
                let tests = self.tester(&workbench).prove_commands(commit).await?;
                let has_passed = tests.status == TestStatus::Passed;
                (tests, if has_passed { workbench.offline_failure().await? } else { None })
            }
            Err(trouble) if trouble.kind == TroubleKind::Setup => {
                let (command, output) =
                    (commands.setup.clone(), trouble.output.unwrap_or_default());
                (
                    untested(trouble.problem, vec![CommandRun { command, exit: Some(1), output }]),
                    None,
                )
            }
            Err(trouble) => return Err(trouble),
        };
        Ok(Proposal { commands, tests, offline_failure })
    }
}

impl Proposal {
    pub fn is_proved(&self) -> bool {
        self.tests.status == TestStatus::Passed
    }

    fn hand_back(&self) -> Option<HandBack> {
        if !self.is_proved() && !self.commands.test.trim().is_empty() {
            return Some(HandBack {
                why: self.tests.reason.clone(),
                runs: self.tests.failures.clone(),
            });
        }
        let why = "The tests pass, but `setup` fails when it is repeated without the network.";
        self.offline_failure.clone().map(|run| HandBack { why: why.into(), runs: vec![run] })
    }
}
