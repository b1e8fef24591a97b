//! Phase B, up to the push.

use super::world::{FIXED, TITLE, WRITER, World};
use serde_json::json;
use testkit::github::MAINTAINER;
use testkit::model::{Job, Move};

const BRANCH: &str = "fullsend/issue-1";

#[test]
fn the_commit_is_the_users_and_carries_the_trace() {
    let mut world = World::new("");
    std::fs::write(
        world.home().join(".gitconfig"),
        "[user]\nname = The Maintainer\nemail = maintainer@example.com\n",
    )
    .unwrap();
    world.start();
    let main = world.repo.branch_head("main");
    let (issue, pull) = world.approved();
    let trace = world.detail(issue).trace_id;
    assert_eq!(world.repo.pull(pull).head_branch, BRANCH);
    assert_eq!(world.repo.branch_head("main"), main);
    assert!(world.repo.commit_message(BRANCH).contains(&format!("Fullsend-Trace: {trace}")));
    assert!(world.posts(pull)[0].contains(&trace));
    let log = std::fs::read_to_string(world.state_dir().join("logs/daemon.jsonl")).unwrap();
    let lines: Vec<serde_json::Value> =
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines
            .iter()
            .any(|line| line["span"]["trace"] == trace.as_str() && line["span"]["run"] == "code-1")
    );
    assert!(world.ok("logs 1").contains("sed -i"));

    let clone = git2::Repository::init(world.scratch().join("clone")).unwrap();
    let checkout =
        world.command(&["checkout", "1"]).current_dir(clone.workdir().unwrap()).output().unwrap();
    assert!(checkout.status.success(), "{checkout:?}");
    assert_eq!(
        clone.head().unwrap().peel_to_commit().unwrap().author().to_string(),
        "The Maintainer <maintainer@example.com>"
    );
}

#[test]
fn coding_does_not_start_unasked_where_someone_else_is_at_it() {
    let world = World::watching("");
    let gate = world.cast.hold(Job::Triage);
    let (assigned, rivalled) = (world.open_bug(MAINTAINER), world.open_bug(MAINTAINER));
    world.repo.assign(assigned, WRITER);
    world.repo.push(WRITER, "mine", &[("greet.sh", "echo Hello\n")]);
    let rival = world.repo.open_pull(WRITER, "mine", "Fix it", &format!("Fixes #{rivalled}"));
    world.reach(rival, "backlog");
    gate.open();
    assert!(world.reach(assigned, "ready-for-coding").contains("assigned to writer"));
    assert!(world.reach(rivalled, "ready-for-coding").contains("#3 would close it"));
    assert!(world.prompts(Job::Code).is_empty());
    world.repo.close(WRITER, rival);
    world.reach(rivalled, "ready-for-merge");
    world.repo.comment(WRITER, assigned, "/code");
    world.reach(assigned, "ready-for-merge");
}

#[test]
fn open_pull_requests_are_capped() {
    let world = World::watching("max_open_pulls = 1");
    let issues = [(); 2].map(|()| world.open_bug(MAINTAINER));
    let in_state =
        |state: &str| issues.into_iter().find(|issue| world.repo.labels(*issue) == [state]);
    world.until("one ready, one held", || {
        in_state("ready-for-merge").is_some() && in_state("ready-for-coding").is_some()
    });
    let (first, second) =
        (in_state("ready-for-merge").unwrap(), in_state("ready-for-coding").unwrap());
    world.reason_has(second, "max_open_pulls");
    assert_eq!(world.repo.pulls().len(), 1);
    world.ok(&format!("reject {first}"));
    world.reach(second, "ready-for-merge");
}

#[test]
fn failures_go_back_to_the_coder_before_anything_is_pushed() {
    let world = World::watching("");
    world.cast.on(Job::Code, |turn| {
        (turn.step == 0 && !turn.is_follow_up).then(|| Move::shell("echo '# no fix' >> greet.sh"))
    });
    let (_, pull) = world.approved();
    assert!(
        world
            .model
            .requests()
            .iter()
            .any(|request| request.turn.last_output.contains("wrong greeting"))
    );
    assert!(world.repo.file_at(BRANCH, "greet.sh").unwrap().starts_with(FIXED));
    assert_eq!(world.repo.parents(BRANCH), [world.repo.pull(pull).base]);
}

#[test]
fn the_pull_request_says_when_the_triage_test_was_changed() {
    let world = World::watching("");
    world.cast.codes("echo true > tests/greeting.sh; echo '# no fix' >> greet.sh");
    let (_, pull) = world.approved();
    assert!(world.repo.pull(pull).body.contains("The agent changed the triage test"));
}

#[test]
fn work_that_cannot_be_pushed_needs_a_human() {
    let world = World::watching("");
    let secret = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let mut posts = Vec::new();
    let mut ends_with = |words: &str| {
        let issue = world.open_bug(MAINTAINER);
        assert!(world.reach(issue, "needs-human").contains(words));
        posts.push(world.posts(issue).pop().unwrap());
    };
    world.cast.answers(Job::Code, json!({"summary": "No.", "gave_up": "It needs a design."}));
    ends_with("gave up");
    world.cast.answers(Job::Code, json!({"summary": "It looks fine to me."}));
    ends_with("changed nothing");
    world.cast.codes("echo '# no fix' >> greet.sh");
    ends_with("does not pass the tests");
    world.cast.codes(&format!("echo '{FIXED} # {secret}' > greet.sh"));
    ends_with("greet.sh:1");
    assert!(world.refused("allow 4").contains("Nothing here waits"));
    assert!(
        !world.github.requests().iter().any(|request| request.path.ends_with("git-receive-pack"))
    );
    insta::assert_snapshot!(world.steady(&posts.join("\n\n════════\n\n")));
}

#[test]
fn a_protected_path_waits_for_a_go_ahead_before_the_push() {
    let world = World::watching("");
    world.cast.codes(&format!(
        "echo '{FIXED}' > greet.sh; mkdir .github; echo '* @writer' > .github/CODEOWNERS"
    ));
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "needs-go-ahead").contains(".github/CODEOWNERS"));
    assert_eq!(world.repo.branch_head(BRANCH), None);
    assert!(world.ok("allow 1").contains("+* @writer"));
    world.reach(issue, "ready-for-merge");
}

#[test]
fn someone_elses_commits_are_built_on_and_never_overwritten() {
    let world = World::watching("");
    let (issue, _) = world.split();
    let gate = world.cast.hold(Job::Code);
    world.cast.vote("AAA");
    world.ok("rework 1");
    world.prompted(Job::Code, 2);
    let theirs = world.repo.push(WRITER, BRANCH, &[("NOTES", "Mine.\n")]);
    gate.open();
    world.reach(issue, "ready-for-merge");
    assert_eq!(world.repo.parents(BRANCH), [theirs]);
}

#[test]
fn a_branch_of_that_name_with_someone_elses_commits_is_kept() {
    let world = World::watching("");
    let theirs = world.repo.push(WRITER, BRANCH, &[("NOTES", "Mine.\n")]);
    world.approved();
    assert_eq!(world.repo.parents(BRANCH), [theirs]);
    assert!(world.repo.file_at(BRANCH, "tests/greeting.sh").is_some());
}

#[test]
fn the_same_change_again_needs_a_human() {
    let world = World::watching("");
    world.cast.on(Job::Code, |turn| {
        let flip = "if grep -q '#' greet.sh; then echo 'echo Hello'; else echo 'echo Hello #'; fi > new; mv new greet.sh";
        (turn.step == 0).then(|| Move::shell(flip))
    });
    let (issue, _) = world.reviewed("RRR", "needs-human");
    world.reason_has(issue, "tried before");
    assert_eq!(world.prompts(Job::Code).len(), 3);
}

#[test]
fn once_a_pull_request_exists_an_edit_only_asks() {
    let world = World::watching("merge = \"auto\"");
    let gate = world.cast.hold(Job::Review);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Review, 3);
    world.repo.edit_issue(issue, TITLE, "On second thought, more.");
    gate.open();
    world.reach(issue, "ready-for-merge");
    world.reason_has(issue, "edited");
    world.quiet();
    assert!(world.repo.pulls()[0].open);
    assert_eq!(world.prompts(Job::Triage).len(), 1);
    world.ok("allow 1");
    world.reach(issue, "merged");
}
