use super::support::*;
use fullsend::domain::*;
use serde_json::json;

const HANDED_BACK: &str = "grep -q 'Tests fail' $FULLSEND_TASK";

fn status(change: &Change) -> TestStatus {
    change.tests.as_ref().unwrap().status
}

async fn with_test(world: &World) -> CodeTask {
    CodeTask { test: Some(world.test_made_by(ADD_TEST, "sh tests/answer").await), ..code_task() }
}

#[tokio::test]
async fn one_commit_holds_the_triage_test_and_the_fix_on_the_newest_base() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    let task = with_test(&world).await;
    let base = world.push("main", &[(".github/workflows/ci.yml", ""), ("AGENTS.md", "Use tabs.")]);
    let job = world.code_job(FIX, task);
    let change = world.change(&job).await;
    assert_eq!(change.paths, ["answer", "tests/answer"]);
    assert!(status(&change) == TestStatus::Passed && change.triage_test.unwrap().passed());
    assert!(
        change.base_has_workflows && !change.changed_triage_test && change.bulky_files.is_empty()
    );
    assert!(prompts(&job)[0].contains("Use tabs."));
    world.publish(&change.commit).await;
    assert_eq!(world.repo.parents(BRANCH), [base]);
    assert_eq!(world.repo.commit_message(BRANCH), "Fix it\n\nDone.\n\nFullsend-Trace: trace-1\n");
}

#[tokio::test]
async fn failures_are_handed_back_until_they_are_fixed() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    let script = format!("if {HANDED_BACK}; then {FIX}; else echo 40 > answer; fi");
    let job = world.code_job(&script, with_test(&world).await);
    assert_eq!(status(&world.change(&job).await), TestStatus::Passed);
    let prompts = prompts(&job);
    assert!(prompts.len() == 2 && prompts[1].contains("not ok 1 - answer"));
}

#[tokio::test]
async fn the_loop_ends_and_reports_what_it_saw() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    let task = with_test(&world).await;
    for (script, turns) in [("echo more >> answer", 4), ("echo 40 > answer", 2)] {
        let job = world.code_job(script, task.clone());
        let change = world.change(&job).await;
        assert!(status(&change) == TestStatus::Failed && !change.triage_test.unwrap().passed());
        assert_eq!(prompts(&job).len(), turns);
    }
}

#[tokio::test]
async fn only_failures_that_the_base_lacks_are_handed_back() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    world.push("main", &[("tests/old", "false")]);
    for (script, turns, expected) in
        [(FIX, 1, TestStatus::Passed), ("rm -f answer", 2, TestStatus::Failed)]
    {
        let job = world.code_job(script, code_task());
        let tests = world.change(&job).await.tests.unwrap();
        assert_eq!((prompts(&job).len(), tests.status), (turns, expected));
        assert_eq!(tests.failing_before, ["old"]);
    }
}

#[tokio::test]
async fn a_removed_test_is_handed_back_once() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    world.push("main", &[("tests/other", "true")]);
    let job = world.code_job("rm -f tests/exists", code_task());
    assert!(world.change(&job).await.tests.unwrap().only_removes_tests());
    let prompts = prompts(&job);
    assert!(prompts.len() == 2 && prompts[1].contains("- exists\nPut them back."), "{prompts:?}");
}

#[tokio::test]
async fn large_and_binary_files_are_named_unless_they_only_move() {
    let Some(_) = own_home() else { return };
    let world = World::with_files(&[("logo", "\0old")]).await;
    let script = "mv logo moved; printf '\\0new' >blob; seq 300000 >log; seq 1000 >small";
    let change = world.change(&world.code_job(script, code_task())).await;
    assert_eq!(change.bulky_files, ["log (2.0 MB)", "blob (1 kB)"]);
}

#[tokio::test]
async fn what_passes_only_in_the_agents_sandbox_fails() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    let script = "echo 42 > /tmp/answer; ln -sf /tmp/answer answer";
    let change = world.change(&world.code_job(script, with_test(&world).await)).await;
    assert!(!change.triage_test.unwrap().passed());
    assert_eq!(world.file(&change.commit, "answer").await.unwrap(), "/tmp/answer");
}

#[tokio::test]
async fn giving_up_or_keeping_only_the_triage_test_is_no_change() {
    let world = World::new().await;
    let task = with_test(&world).await;
    for script in ["", "rm tests/answer"] {
        assert_eq!(world.code(&world.code_job(script, task.clone())).await.unwrap().change, None);
    }
    let job =
        world.job(agent(FIX, json!({"summary": "", "gave_up": "Too hard."})), Task::Code(task));
    let report = world.code(&job).await.unwrap();
    assert_eq!((report.result.gave_up.as_deref(), report.change), (Some("Too hard."), None));
}

#[tokio::test]
async fn a_changed_triage_test_is_told_from_a_fix_in_the_same_file() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    world.push("main", &[("lib", "x=41\n\n\n\n# tests\n")]);
    let test = world.test_made_by("echo 'test $x = 42' >> lib", "sh lib").await;
    let task = CodeTask { test: Some(test), ..code_task() };
    for (script, changed) in [
        ("sed -i s/41/42/ lib", false),
        ("sed -i s/42/41/ lib", true),
        ("sed -i '/^test/d; s/41/42/' lib", true),
    ] {
        let change = world.change(&world.code_job(script, task.clone())).await;
        assert_eq!(change.changed_triage_test, changed, "{script}");
    }
}

#[tokio::test]
async fn only_new_secrets_are_reported() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    let token = |seed: &str| format!("ghp_{}", seed.repeat(12));
    world.push("main", &[("fixture", &format!("{}\n", token("a1B")))]);
    let script =
        format!("echo more >> fixture; mv fixture moved; printf 'a\\n{}' > .env", token("c2D"));
    let change = world.change(&world.code_job(&script, code_task())).await;
    assert_eq!(change.secrets, [".env:2: GitHub token"]);
}

#[tokio::test]
async fn rework_builds_on_the_branch_and_the_same_diff_has_the_same_id() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    let first = world.change(&world.code_job(FIX, code_task())).await;
    world.publish(&first.commit).await;
    let theirs = world.push(BRANCH, &[("notes", "by hand")]);
    world.push("main", &[("other", "later")]);
    let assignment = Assignment { purpose: Purpose::Rework, ..Default::default() };
    let task = CodeTask { start: Some(theirs.clone()), assignment, ..code_task() };
    let second = world.change(&world.code_job("rm notes", task.clone())).await;
    assert_eq!((second.parent, second.paths), (theirs, vec!["notes".into()]));
    assert_eq!(second.diff_id, first.diff_id);
    assert_ne!(world.change(&world.code_job("touch x", task.clone())).await.diff_id, first.diff_id);

    let gone = CodeTask { start: Some(Sha("1".repeat(40))), ..task };
    let trouble = trouble(world.code(&world.code_job(FIX, gone)).await);
    assert_eq!(trouble.problem, "Commit 1111111 is no longer on fullsend/issue-7.");
}

#[tokio::test]
async fn what_tools_leave_behind_is_no_part_of_a_change() {
    let Some(_) = own_home() else { return };
    let files = [(".gitignore", "!wanted.tsbuildinfo\n"), ("kept.egg-info/old", "")];
    let mut world = World::with_files(&files).await;
    world.policy.setup = Some("touch 'made [1]'".into());
    let script = "mkdir -p src/__pycache__ node_modules tool/target fixtures/node_modules
        touch src/__pycache__/a.pyc node_modules/a package-lock.json .coverage a.tsbuildinfo
        touch src/a.py fixtures/node_modules/a wanted.tsbuildinfo kept.egg-info/new
        git clean -n | grep -c -e made -e pycache -e lock
        touch tool/target/CACHEDIR.TAG tool/target/a; cp /bin/sh built; cp /bin/sh fixtures/program";
    let job = world.code_job(script, code_task());
    let expected = [
        "fixtures/node_modules/a",
        "fixtures/program",
        "kept.egg-info/new",
        "src/a.py",
        "wanted.tsbuildinfo",
    ];
    assert_eq!(world.change(&job).await.paths, expected);
    assert!(printed(&job).ends_with("\n0\n"));
}

#[tokio::test]
async fn a_test_that_the_issue_says_fails_is_not_excused() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    world.push("main", &[("tests/answer", "grep -x 42 answer")]);
    let task = CodeTask { test: Some(world.test_made_by("", "sh suite.sh").await), ..code_task() };
    let change = world.change(&world.code_job("touch no-fix", task)).await;
    assert!(!change.triage_test.unwrap().passed());
}

#[tokio::test]
async fn the_coder_is_shown_the_files_the_history_and_on_rework_its_change_so_far() {
    let Some(_) = own_home() else { return };
    let world = World::new().await;
    let test = Some(
        world
            .test_made_by("echo 'cat answer; grep -qx 42 answer' >tests/answer", "sh tests/answer")
            .await,
    );
    let first = world.code_job(FIX, CodeTask { test: test.clone(), ..code_task() });
    let commit = world.change(&first).await.commit;
    let prompt = &prompts(&first)[0];
    for wanted in [
        "answer suite.sh tests/\ntests/: exists\n\nNewest commits:",
        "`git diff base`",
        "tests/answer\n41",
        "+cat answer; grep",
    ] {
        assert!(prompt.contains(wanted), "{wanted} {prompt}");
    }
    let assignment = Assignment { purpose: Purpose::Rework, ..Default::default() };
    let rework = world
        .code_job("touch more", CodeTask { start: Some(commit), assignment, test, ..code_task() });
    world.change(&rework).await;
    let prompt = &prompts(&rework)[0];
    assert!(prompt.contains("Fix it\n\nDone.") && prompt.contains("-41\n+42"), "{prompt}");
    assert!(!prompt.contains("tests/answer\n41"));
}

#[tokio::test]
async fn workflows_are_found_wherever_a_ci_keeps_them() {
    let Some(_) = own_home() else { return };
    for (path, is_workflow) in [
        (".gitea/ISSUE_TEMPLATE/bug.yml", false),
        (".forgejo/workflows/ci.yaml", true),
        (".woodpecker/test.yml", true),
        (".drone.star", true),
    ] {
        let world = World::new().await;
        world.push("main", &[(path, "")]);
        let change = world.change(&world.code_job(FIX, code_task())).await;
        assert_eq!(change.base_has_workflows, is_workflow, "{path}");
    }
}
