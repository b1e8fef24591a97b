//! Starting, stopping, pausing and reconfiguring the daemon.

use super::world::World;
use fullsend::protocol::{Call, Reply};
use rustix::process::Signal;
use std::os::unix::fs::PermissionsExt;
use testkit::github::MAINTAINER;
use testkit::model::Job;

#[test]
fn each_mistake_at_the_start_is_one_message_with_its_next_step() {
    let fails_with = |code: i32, words: &[&str], spoil: &dyn Fn(&mut World)| {
        let mut world = World::new("");
        spoil(&mut world);
        let ran = world.run(&["daemon"]);
        assert_eq!(ran.code, Some(code), "{}", ran.stderr);
        assert!(words.iter().all(|word| ran.stderr.contains(word)), "{words:?} in {}", ran.stderr);
        assert!(
            ran.stderr.matches("fullsend: ").count() == 1 && !ran.stderr.contains("panicked"),
            "{}",
            ran.stderr
        );
    };
    let without =
        |name: &'static str| move |world: &mut World| world.env.retain(|(known, _)| known != name);
    let edited = |from: &'static str, to: &'static str| {
        move |world: &mut World| world.save_configuration(&world.configuration().replace(from, to))
    };
    fails_with(1, &["GH_TOKEN"], &|world| {
        without("GH_TOKEN")(world);
        world.set_env("PATH", "/nonexistent");
    });
    fails_with(1, &["does not accept", "GH_TOKEN"], &|world| world.set_env("GH_TOKEN", "wrong"));
    fails_with(1, &["ANTHROPIC_API_KEY"], &without("ANTHROPIC_API_KEY"));
    fails_with(1, &["bubblewrap"], &|world| world.set_env("PATH", "/nonexistent"));
    fails_with(1, &["practice/missing", "not found"], &edited("greeter", "missing"));
    fails_with(2, &["line 4", "poll_interval"], &edited("\npoll_interval", "\npol_interval"));
    assert!(World::new("").refused("status").contains("fullsend daemon"));
}

#[test]
fn signals_and_shutdown_stop_it_cleanly_in_mid_run() {
    let mut world = World::watching("");
    let gate = world.cast.hold(Job::Code);
    let issue = world.open_bug(MAINTAINER);
    for (count, signal) in [(1, Signal::INT), (2, Signal::TERM)] {
        world.prompted(Job::Code, count);
        assert_eq!(world.signal(signal), Some(0));
        assert!(!world.socket().exists());
        world.start();
    }
    gate.open();
    world.reach(issue, "ready-for-merge");
    assert_eq!(world.prompts(Job::Triage).len(), 1);
    world.ok("shutdown");
    assert!(world.overview().is_none());
}

#[test]
fn its_files_are_its_owners_alone_and_hold_no_secret() {
    let world = World::watching("");
    world.approved();
    for path in [
        world.state_dir(),
        world.socket(),
        world.state_dir().join("fullsend.db"),
        world.home().join(".cache/fullsend"),
    ] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    for (_, secret) in world.env.iter().filter(|(name, _)| name != "PATH") {
        let found = std::process::Command::new("grep")
            .args(["-rlsF", "-D", "skip", secret])
            .arg(world.home())
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&found.stdout), "");
    }
}

#[test]
fn once_works_until_all_waits_on_others() {
    let world = World::new("");
    world.ok("daemon --once");
    world.cast.vote("RRR RAA");
    let issue = world.open_bug(MAINTAINER);
    world.ok("daemon --once");
    assert_eq!(world.repo.labels(issue), ["requires-manual-review"]);
    let before = (world.writes(), world.model.requests().len());
    world.ok("daemon --once");
    assert_eq!((world.writes(), world.model.requests().len()), before);
    world.repo.delete_repo();
    assert!(world.refused("daemon --once").contains("not found"));
}

#[test]
fn a_dry_run_shows_each_write_and_sends_none() {
    let world = World::new("");
    world.ok("daemon --once");
    let issue = world.open_bug(MAINTAINER);
    let shown = world.ok("daemon --once --dry-run");
    let writes: Vec<_> = shown
        .lines()
        .filter_map(|line| line.split_once(": would "))
        .map(|(_, write)| world.steady(write))
        .collect();
    assert_eq!(
        writes,
        [
            "comment on #1",
            "add the label ready-for-coding to #1",
            "remove the label ready-for-coding from #1",
            "push sha to fullsend/issue-1"
        ]
    );
    assert!(shown.contains("misspells the greeting"));
    assert_eq!(world.writes(), 0);
    world.ok("daemon --once");
    assert_eq!(world.repo.labels(issue), ["ready-for-merge"]);
}

#[test]
fn a_pause_outlasts_a_restart_and_starts_no_run() {
    let mut world = World::watching("auto_code = false");
    world.ok("pause");
    world.stop();
    world.start();
    let issue = world.open_bug(MAINTAINER);
    world.reason_has(issue, "paused");
    assert!(world.model.requests().is_empty());
    world.ok("resume");
    world.reach(issue, "ready-for-coding");
}

#[test]
fn a_long_list_starts_with_what_needs_a_person_and_then_comes_whole() {
    let mut world = World::new("");
    world.open_bug(MAINTAINER);
    (0..1200).for_each(|_| _ = world.repo.open_issue(MAINTAINER, "An old idea", ""));
    world.start();
    world.ok("triage 1");
    world.reach(1, "ready-for-merge");
    assert_eq!(world.overview().unwrap().items.len(), 1201);
    let Some(Reply::Preview(preview)) = world.call(Call::Watch) else { panic!("no preview") };
    assert!(preview.items.len() < 200 && preview.items.iter().any(|row| row.number == 1));
}

#[test]
fn runs_wait_for_a_slot() {
    let world = World::watching("auto_code = false\n[sandbox]\nmax_parallel = 1");
    let gate = world.cast.hold(Job::Triage);
    let first = world.open_bug(MAINTAINER);
    world.prompted(Job::Triage, 1);
    let second = world.open_bug(MAINTAINER);
    world.reason_has(second, "free slot");
    gate.open();
    [first, second].into_iter().for_each(|issue| drop(world.reach(issue, "ready-for-coding")));
}

#[test]
fn an_edited_configuration_is_taken_and_a_broken_one_is_not() {
    let mut world = World::watching("auto_code = false");
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "ready-for-coding");
    let problems = |world: &World| world.overview().unwrap().daemon.problems.concat();
    world.save_configuration(&world.configuration().replace("auto_code", "auto_cod"));
    world.until("the complaint", || problems(&world).contains("auto_cod"));
    assert!(world.ok("status").contains("not taken"));

    world.github.create_repo("practice/second", super::world::FILES);
    world.settings = "[[repos]]\nname = \"practice/second\"".into();
    world.save_configuration(&world.configuration());
    world.reach(issue, "ready-for-merge");
    world.until("the new watch", || {
        world.overview().unwrap().repos.iter().filter(|repo| repo.synced).count() == 2
    });
    assert_eq!(problems(&world), "");
}

#[test]
fn a_checkouts_repository_gives_way_to_those_that_are_configured_later() {
    let mut world = World::new("");
    let whole = world.configuration();
    world.save_configuration(whole.split("[[repos]]").next().unwrap());
    world.github.create_repo("practice/checkout", super::world::FILES);
    world.launch(world.command(&["daemon", "--unless-configured", "practice/checkout"]));
    let watches = |world: &World, name: &str| {
        world.overview().is_some_and(|all| all.repos.iter().map(|it| it.name.as_str()).eq([name]))
    };
    world.until("the checkout's", || watches(&world, "practice/checkout"));
    world.save_configuration(&whole);
    world.until("the configured one", || watches(&world, "practice/greeter"));
}

#[test]
fn the_desktop_hears_when_something_needs_a_person() {
    let mut world = World::new("");
    let (programs, heard) = (world.scratch().join("bin"), world.home().join("heard"));
    std::fs::create_dir(&programs).unwrap();
    std::fs::write(programs.join("notify-send"), "#!/bin/sh\necho \"$* $GH_TOKEN.\" >> ~/heard\n")
        .unwrap();
    std::fs::set_permissions(programs.join("notify-send"), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    world.set_env("PATH", &format!("{}:/usr/local/bin:/usr/bin:/bin", programs.display()));
    world.start();
    world.cast.vote("RAA");
    world.repo.open_issue(MAINTAINER, "A <b>typo</b>", "");
    let lines = || std::fs::read_to_string(&heard).unwrap_or_default();
    world.until("the notification", || lines().ends_with('\n'));
    world.ok("approve 1");
    assert_eq!(
        lines(),
        "--app-name=fullsend -- practice/greeter#1: requires-manual-review A &lt;b&gt;typo&lt;/b&gt;: \
         Your call: 2 approve, 1 requests changes. Approve, rework or reject. .\n"
    );
}

#[test]
fn a_refused_host_is_offered_and_then_reachable() {
    let world = World::watching("auto_code = false");
    let server = world.github.api_url();
    let host = format!("127.0.0.1:{}", server.port().unwrap());
    let fetch =
        format!("git -c http.proxy=$HTTP_PROXY ls-remote {} 2>&1 || true", world.repo.clone_url());
    let fetch = format!("unset NO_PROXY no_proxy; {fetch}");
    world.cast.runs(
        Job::Triage,
        &fetch,
        serde_json::json!({"outcome": "no-action", "summary": "Tried."}),
    );
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "no-action");
    assert_eq!(world.row(issue).unwrap().refused_hosts, [host.as_str()]);
    let reached = || {
        world
            .model
            .requests()
            .iter()
            .any(|request| request.turn.last_output.contains("refs/heads/main"))
    };
    assert!(!reached());

    world.ok(&format!("allow 1 --host {host}"));
    assert!(world.row(issue).unwrap().refused_hosts.is_empty());
    world.ok("triage 1");
    world.until("the host to answer", reached);
}

#[test]
fn a_host_that_set_up_was_refused_is_offered_with_the_remedy() {
    let mut world = World::new("");
    let host = format!("127.0.0.1:{}", world.github.api_url().port().unwrap());
    let setup = format!("no_proxy= NO_PROXY= git ls-remote {}", world.repo.clone_url());
    world.settings = format!("auto_code = false\nsetup = \"{setup}\"");
    world.save_configuration(&world.configuration());
    world.start();
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "blocked");
    assert_eq!(world.row(issue).unwrap().refused_hosts, [host.as_str()]);
    let shown = world.ok("show 1").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(shown.contains(&format!("If it needs {host} and you trust that, allow it")), "{shown}");
    assert!(world.model.requests().is_empty());

    world.ok(&format!("allow 1 --host {host}"));
    world.prompted(Job::Triage, 1);
}
