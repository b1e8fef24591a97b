//! Budgets, and trouble that uses up no attempt.

use super::main_job::COMMAND_AGENTS;
use super::world::World;
use std::sync::atomic::{AtomicU64, Ordering};
use testkit::github::MAINTAINER;
use testkit::model::{Job, Move};

fn spent_today(world: &World) -> f64 {
    world.overview().unwrap().daemon.spent_today_usd
}

/// Each step is a new command with a long output, so the run never looks stalled and never ends.
fn endless(world: &World, job: Job) {
    world.cast.on(job, |turn| {
        Some(Move::shell(format!("echo step {} >> notes; seq {} 4000", turn.step, turn.step)))
    });
}

#[test]
fn at_a_runs_budget_the_work_is_kept_and_a_go_ahead_extends_it() {
    let world = World::watching("[budget]\nrun_usd = 0.3");
    endless(&world, Job::Code);
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "blocked").contains("run_usd"));
    let run = world.detail(issue).runs.pop().unwrap();
    assert!(run.cost_usd > 0.05 && run.cost_usd <= 0.3, "{run:?}");
    assert_eq!(world.posts(issue).len(), 1);

    let resumed_at = world.model.requests().last().unwrap().turn.step + 1;
    world.cast.on(Job::Code, move |turn| {
        (turn.step == resumed_at).then(|| Move::shell("echo 'echo Hello' > greet.sh"))
    });
    world.ok("allow 1");
    world.reach(issue, "ready-for-merge");
    assert_eq!(world.prompts(Job::Code).len(), 1);
    assert!(world.repo.file_at("fullsend/issue-1", "notes").unwrap().starts_with("step 0\n"));
}

#[test]
fn parallel_reviewers_cannot_overshoot_an_items_or_a_days_budget() {
    for budget in ["item_usd", "day_usd"] {
        let mut world = World::watching(&format!("[budget]\n{budget} = 0.5"));
        endless(&world, Job::Review);
        let issue = world.open_bug(MAINTAINER);
        assert!(world.reach(issue, "blocked").contains(budget));
        world.until("every reviewer to stop", || world.overview().unwrap().daemon.running == 0);
        let spent = spent_today(&world);
        assert!(spent > 0.2 && spent <= 0.5, "{spent}");

        world.stop();
        world.start();
        world.quiet();
        assert!(spent_today(&world) <= 0.5, "a restart extends nothing");
        world.reach(issue, "blocked");
    }
}

#[test]
fn command_agents_are_bounded_by_runs_a_day() {
    let world = World::watching(&format!("{COMMAND_AGENTS}\n[budget]\nday_runs = 1"));
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "blocked").contains("day_runs"));
    assert!(world.repo.pulls().is_empty());
    world.ok("allow 1");
    world.until("the pull request", || !world.repo.pulls().is_empty());
    assert!(world.reach(issue, "blocked").contains("day_runs"));
}

#[test]
fn a_run_whose_replies_a_budget_only_shortened_counts_as_finished() {
    let world = World::watching("[budget]\nrun_usd = 0.3\nday_runs = 1");
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "blocked").contains("day_runs"));
    assert!(world.prompts(Job::Code).is_empty());
}

#[test]
fn a_failed_run_is_counted() {
    let world = World::watching("");
    world.cast.on(Job::Triage, |_| Some(Move::text("Hmm.")));
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "needs-human");
    assert!(spent_today(&world) > 0.0);
    assert_eq!(spent_today(&world), world.row(issue).unwrap().cost_usd);
}

#[test]
fn a_providers_usage_limit_uses_up_no_attempt() {
    let world = World::watching("reviewers = [\"main\"]");
    world.cast.on(Job::Review, |_| Some(Move::error(429, "Usage limit reached", Some(3600))));
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "blocked");
    assert!(!world.row(issue).unwrap().status.needs_person);
    assert!(world.posts(2).is_empty());

    world.cast.as_usual(Job::Review);
    world.github.advance_clock(std::time::Duration::from_secs(3700));
    world.repo.comment(MAINTAINER, issue, "An hour later.");
    world.reach(issue, "ready-for-merge");
    assert!(!world.detail(issue).rounds[0].seats[0].retried);
}

#[test]
fn a_refused_review_blocks_and_is_sent_again_only_on_a_go_ahead() {
    let mut world = World::watching("reviewers = ['main']");
    world.cast.on(Job::Review, |_| Some(Move::fail("cyber_policy")));
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "blocked").contains("cyber_policy"));
    world.stop();
    world.start();
    world.quiet();
    world.reach(issue, "blocked");
    let requests = world.model.requests();
    assert_eq!(requests.iter().filter(|it| it.turn.job == Job::Review).count(), 1);

    world.cast.as_usual(Job::Review);
    world.ok("allow 1");
    world.reach(issue, "ready-for-merge");
}

#[test]
fn three_reviewers_on_a_dear_model_have_room_to_think_at_the_same_time() {
    let mut world = World::new("");
    let dear = world.configuration().replace("\"scripted\"", "\"claude-fable-5-1\"");
    world.save_configuration(&dear.replace("price = { input = 3, output = 15 }", ""));
    let _thinking = world.cast.hold(Job::Review);
    world.start();
    world.open_bug(MAINTAINER);
    world.prompted(Job::Review, 3);
    assert!(world.model.requests().iter().all(|it| it.body["max_tokens"] == 64_000));
}

#[test]
fn each_wait_for_a_provider_is_longer_than_the_last() {
    let world = World::watching("");
    // Ten minutes each time, by the daemon's clock, which this test sets forward.
    let asked = AtomicU64::new(600);
    world.cast.on(Job::Triage, move |_| {
        Some(Move::error(429, "Slow down", Some(asked.fetch_add(700, Ordering::SeqCst))))
    });
    let issue = world.open_bug(MAINTAINER);
    let mut last = None;
    let waits = [0, 1, 2].map(|round| {
        let due = || world.detail(issue).trouble.and_then(|it| it.retry_at);
        world.until("the next wait", || world.row(issue).is_some() && due() > last);
        last = due();
        let wait = last.unwrap().duration_since(world.github.now()).as_secs();
        world.github.advance_clock(std::time::Duration::from_secs(700));
        world.repo.comment(MAINTAINER, issue, &format!("Later, {round}."));
        wait
    });
    assert!(waits[0] >= 590 && waits[2] > waits[0] + 5, "{waits:?}");
}
