//! Set-up gets the network for a change only with a go-ahead.

use super::review::open_pull;
use super::support::*;
use fullsend::domain::*;
use fullsend::runner::Job;

/// Like a package client, it needs the network only for what it does not have yet.
const INSTALL: &str = "touch ~/installed; for name in $(cat requirements.txt); do \
    grep -qx $name ~/installed || { [ -z \"$FULLSEND_OFFLINE\" ] && echo $name >>~/installed; } || exit 1; done";

async fn with_dependencies() -> World {
    let mut world = World::new().await;
    world.push("main", &[("requirements.txt", "one\n")]);
    world.policy.setup = Some(INSTALL.into());
    world
}

fn allow(job: &mut Job, trouble: Trouble) {
    assert_eq!(trouble.kind, TroubleKind::Dependencies, "{trouble}");
    job.target.allowed_set_ups.push(Sha(trouble.ask.unwrap().pin));
}

/// With the go-aheads of `earlier`.
async fn test(world: &World, earlier: &Job, head: &Sha) -> Result<TestResult, RunError> {
    let task = TestTask { pull: 1, head: head.clone(), base_branch: "main".into() };
    let mut job =
        Job { agent: None, target: earlier.target.clone(), ..world.code_job("", code_task()) };
    job.order.task = Task::Test(task);
    let Report::Test(result) = world.runner.run(job).await? else { panic!() };
    Ok(result)
}

#[tokio::test]
async fn a_new_dependency_waits_for_a_go_ahead_and_then_serves_the_agent_and_later_runs() {
    let Some(_) = own_home() else { return };
    let world = with_dependencies().await;
    let script = "if grep -q 'Tests fail' $FULLSEND_TASK; then grep two ~/installed && rm tests/wrong
        else echo two >>requirements.txt; echo 'grep two ~/installed' >tests/two; echo false >tests/wrong; fi";
    let mut job = world.code_job(script, code_task());
    let waits = trouble(world.code(&job).await);
    let Subject::Diff { text, .. } = waits.ask.clone().unwrap().subject else { panic!() };
    assert!(text.contains("requirements.txt:\n+ two"), "{text}");
    assert_eq!(count_notes(&job, "Setting up at"), 1);
    assert_eq!(trouble(world.code(&job).await), waits);

    allow(&mut job, waits);
    let change = world.change(&job).await;
    assert_eq!(change.tests.unwrap().status, TestStatus::Passed);
    assert_eq!(change.paths, ["requirements.txt", "tests/two"]);
    assert_eq!(prompts(&job).len(), 2);
    world.push("main", &[("other", "")]);
    assert_eq!(test(&world, &job, &change.commit).await.unwrap().status, TestStatus::Passed);

    let another_item = world.code_job("echo two >>requirements.txt", code_task());
    assert_eq!(trouble(world.code(&another_item).await).kind, TroubleKind::Dependencies);
}

#[tokio::test]
async fn a_change_that_needs_nothing_new_needs_no_go_ahead() {
    let Some(_) = own_home() else { return };
    let world = with_dependencies().await;
    let change = world.change(&world.code_job(": >requirements.txt", code_task())).await;
    assert_eq!(change.tests.unwrap().status, TestStatus::Passed);
}

#[tokio::test]
async fn a_set_up_that_always_needs_the_network_asks_only_for_what_it_reads() {
    let Some(_) = own_home() else { return };
    let mut world = World::new().await;
    world.push("main", &[("tool.sh", "1")]);
    world.policy.setup = Some("[ -z \"$FULLSEND_OFFLINE\" ] && cp tool.sh ~/tool".into());
    world.change(&world.code_job(FIX, code_task())).await;
    world.push("main", &[("tool.sh", "2"), ("tests/tool", "cmp tool.sh ~/tool")]);
    let change = world.change(&world.code_job(FIX, code_task())).await;
    assert_eq!(change.tests.unwrap().failing_before, [""; 0]);

    let mut job = world.code_job("echo 3 >tool.sh", code_task());
    let waits = trouble(world.code(&job).await);
    allow(&mut job, waits);
    let change = world.change(&job).await;
    assert_eq!(test(&world, &job, &change.commit).await.unwrap().status, TestStatus::Passed);
}

#[tokio::test]
async fn a_head_is_tested_as_merged_with_the_tip_of_its_base() {
    let world = with_dependencies().await;
    let mut job = world.code_job("", code_task());
    let head = open_pull(&world, &[("tests/calls", "grep 41 answer")]).head;
    assert_eq!(test(&world, &job, &head).await.unwrap().status, TestStatus::Passed);
    let tip = world.push("main", &[("answer", "42\n")]);
    let result = test(&world, &job, &head).await.unwrap();
    assert_eq!((result.status, result.base), (TestStatus::Failed, tip));
    assert_eq!(result.broken, ["calls"]);

    let head = world.push("topic", &[("requirements.txt", "one\nstranger\n")]);
    let waits = trouble(test(&world, &job, &head).await);
    allow(&mut job, waits);
    world.push("main", &[("answer", "41\n")]);
    assert_eq!(test(&world, &job, &head).await.unwrap().status, TestStatus::Passed);
}
