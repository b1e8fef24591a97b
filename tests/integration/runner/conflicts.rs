use super::support::*;
use fullsend::domain::*;

const WORKFLOW: &str = ".github/workflows/ci.yml";

/// The branch sets the answer to 42, and the base has moved on with `files`.
async fn behind(files: &[(&str, &str)]) -> (World, CodeTask, [Sha; 2]) {
    let world = World::new().await;
    world.push("main", &[(WORKFLOW, "old\n")]);
    let head = world.push(BRANCH, &[("answer", "Answer\n=======\n42\n")]);
    let base = world.push("main", files);
    let assignment = Assignment { purpose: Purpose::Conflict, ..Default::default() };
    (world, CodeTask { start: Some(head.clone()), assignment, ..code_task() }, [head, base])
}

#[tokio::test]
async fn a_conflict_is_resolved_in_a_merge_commit() {
    let Some(_) = own_home() else { return };
    let (world, task, parents) = behind(&[("answer", "43\n"), (WORKFLOW, "new\n")]).await;
    let resolve = "grep -q '<<<<<<<' answer && git show HEAD^:answer > answer";
    let change = world.change(&world.code_job(resolve, task.clone())).await;
    assert_eq!(change.paths, ["answer"]);
    world.publish(&change.commit).await;
    assert_eq!(world.repo.parents(BRANCH), parents);
    assert_eq!(world.repo.file_at(BRANCH, WORKFLOW).unwrap(), "new\n");

    let undoing = world.code_job(&format!("{FIX}; echo old > {WORKFLOW}"), task);
    assert_eq!(world.change(&undoing).await.paths, [WORKFLOW, "answer"]);
}

#[tokio::test]
async fn markers_are_handed_back_and_never_committed() {
    let Some(_) = own_home() else { return };
    let (world, task, _) = behind(&[("answer", "43\n")]).await;
    let careless = world.code_job("sed -i '/^[<|>]/d' answer", task.clone());
    assert_eq!(failure(world.code(&careless).await), "The agent left conflict markers in answer.");
    let told = world.code_job(&format!("grep -q 'markers are left' $FULLSEND_TASK && {FIX}"), task);
    assert_eq!(world.file(&world.change(&told).await.commit, "answer").await.unwrap(), "42\n");
}

#[tokio::test]
async fn a_clean_merge_needs_no_agent_unless_it_breaks_a_test() {
    let Some(_) = own_home() else { return };
    let (world, task, _) = behind(&[("other", "new")]).await;
    let job = world.code_job("touch unwanted", task.clone());
    let change = world.change(&job).await;
    assert!(change.paths.is_empty() && prompts(&job).is_empty());

    let merged = CodeTask { start: Some(change.commit), ..task.clone() };
    assert_eq!(world.code(&world.code_job(FIX, merged)).await.unwrap().change, None);

    world.push("main", &[("tests/short", "test $(wc -l < answer) = 1")]);
    let change = world.change(&world.code_job(FIX, task)).await;
    assert!(change.tests.unwrap().status == TestStatus::Passed && change.paths == ["answer"]);
}
