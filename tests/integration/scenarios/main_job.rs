//! From an issue to a merged pull request, with the split settled at the keyboard.

use super::world::{FIXED, World};
use crate::terminal::{self, ENTER, Terminal};
use fullsend::domain::Number;
use testkit::github::MAINTAINER;
use testkit::model::Job;

/// Every role, as `sh` alone. It also fails unless the contract's files are as promised.
pub const COMMAND_AGENTS: &str = r#"
triage = "mine"
coder = "mine"
reviewers = ["mine", "mine", "mine"]

[agents.mine]
kind = "command"
command = ["sh", "-c", '''
grep -q '"prompt"' "$FULLSEND_TASK" || exit 1
case $FULLSEND_ROLE in
triage)
    mkdir tests && echo 'test "$(sh greet.sh)" = Hello' > tests/greeting.sh
    echo '{"outcome": "ready", "summary": "A typo.", "test_command": "sh tests/greeting.sh"}';;
code)
    echo 'echo Hello' > greet.sh
    echo '{"summary": "It had a typo."}';;
review)
    verdict=approve
    grep -q '# Lens: correctness' "$FULLSEND_TASK" && verdict=request-changes
    echo '{"verdict": "'$verdict'", "security": "none", "summary": "My verdict is '$verdict'."}';;
coordinate)
    echo '{"summary": "They differ."}';;
esac > "$FULLSEND_RESULT"
''']
"#;

pub fn assert_merged_and_traced(world: &World, issue: Number, pull: Number) {
    world.post_with(issue, "## Fullsend flow trace");
    world.reach(issue, "merged");
    assert!(world.repo.file_at("main", "greet.sh").unwrap().starts_with(FIXED));
    assert!(world.repo.file_at("main", "tests/greeting.sh").is_some());
    assert!(world.repo.pull(pull).merged.is_some() && !world.repo.issue(issue).open);
    assert!(world.repo.labels(issue).is_empty() && world.repo.labels(pull).is_empty());
    assert_eq!(world.repo.pulls().len(), 1);
}

#[test]
fn the_shell_settles_a_split_too() {
    let world = World::watching("");
    let (issue, pull) = world.split();
    assert!(world.ok("status").contains("requires-manual-review"));
    let status: serde_json::Value = serde_json::from_str(&world.ok("status --json")).unwrap();
    let head = world.repo.pull(pull).head;
    assert_eq!(status["repos"][0]["synced"], true);
    let item = &status["items"][0];
    assert_eq!(
        (&item["number"], &item["pull"], &item["head"]),
        (&issue.into(), &pull.into(), &head.as_str().into())
    );
    assert!(item["cost_usd"].as_f64().unwrap() > 0.0);

    assert!(world.refused("merge 1").contains("not approved"));
    world.ok(&format!("approve practice/greeter#{pull} --head {}", head.short()));
    assert_eq!(world.repo.labels(pull), ["ready-for-merge"]);
    assert!(world.ok(&format!("merge {}", world.repo.issue(issue).url)).contains("is merged"));
    assert_merged_and_traced(&world, issue, pull);
    assert_eq!(
        world.repo.label_history(issue),
        ["ready-for-coding", "ready-for-review", "requires-manual-review", "ready-for-merge"]
            .into_iter()
            .flat_map(|label| [format!("+{label}"), format!("-{label}")])
            .collect::<Vec<_>>()
    );
    let posts = [world.posts(issue), vec![world.repo.pull(pull).body], world.posts(pull)].concat();
    insta::assert_snapshot!(world.steady(&posts.join("\n\n════════\n\n")));
}

#[test]
fn the_three_reviewers_work_at_once() {
    let world = World::watching("");
    let gate = world.cast.hold(Job::Review);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Review, 3);
    assert_eq!(world.overview().unwrap().daemon.running, 3);
    gate.open();
    world.reach(issue, "ready-for-merge");
}

#[test]
fn the_demo_plays_itself_through() {
    let mut world = World::new("");
    world.env.retain(|(name, _)| name == "PATH");
    let played = world.ok("demo --headless");
    for step in [
        "scripted model",
        "duplicate",
        "not-ready",
        "fixing a failed check",
        "reworking",
        "merged and traced",
    ] {
        assert!(played.contains(step), "{step} is missing from:\n{played}");
    }
    assert!(!world.state_dir().exists(), "the demo keeps out of the user's state");
}

#[test]
fn the_demo_has_a_split_to_send_back() {
    let world = World::new("");
    let mut screen = Terminal::spawn(terminal::fullsend(&world.home(), &["demo"]), 140, 40);
    screen.wait_for("scripted model").wait_for("requires-manual-review");
    screen.send("g").wait_for("It fixes the report").send("r").wait_for("Rework").send(ENTER);
    screen.wait_until("both fixes approved", |screen| screen.matches("✓ to merge").count() == 2);
    screen.send("q");
    assert_eq!(screen.exit_code(), 0);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn every_exchange_of_a_full_flow_fits_githubs_description() {
    let mut world = World::new("");
    world.github.record_exchanges();
    world.start();
    let (issue, pull) = super::checks::play_full_flow(&world);
    let command = world.repo.comment(MAINTAINER, issue, "/flow-trace");
    world.until("the reaction", || !world.repo.reactions(command).is_empty());
    assert_merged_and_traced(&world, issue, pull);
    world.stop();
    crate::github::openapi::assert_conforms(&world.github);
}
