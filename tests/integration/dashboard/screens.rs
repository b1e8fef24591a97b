//! A snapshot of every screen, at both sizes.

use super::harness::Dashboard;
use super::split::{comment, entry, finding, run};
use super::world::{HEAD, OUTSIDERS, SPLIT, World, ask, bare_detail, row, sha};
use fullsend::domain::*;

#[track_caller]
fn snapshot(name: &str, open: impl Fn() -> Dashboard, act: impl Fn(&mut Dashboard)) {
    let screens = [(80, 24), (140, 40)].map(|(columns, rows)| {
        let mut dashboard = open();
        act(dashboard.resize(columns, rows));
        format!("{:=<1$}\n{2}", format!("{columns}x{rows} "), columns.into(), dashboard.screen())
    });
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, screens.concat());
    });
}

macro_rules! screens {
    ($($name:ident: $world:expr, $keys:literal;)*) => {$(
        #[test]
        fn $name() {
            snapshot(stringify!($name), || Dashboard::of($world), |it| _ = it.press($keys));
        }
    )*};
}

screens! {
    inbox: World::busy(), "";
    inbox_go_ahead: World::busy(), "jj";
    inbox_blocked: World::busy(), "jjj";
    inbox_filtered: World::busy(), "/cart";
    inbox_empty: World::empty(), "";
    inbox_long: long(), "";
    decision: World::busy(), "\r";
    decision_end: World::busy(), "\rG";
    decision_empty: untouched(), "\r\t";
    decision_long: long(), "\r";
    diff: World::busy(), "d";
    diff_side_by_side: World::busy(), "dv";
    diff_empty: untouched(), "d";
    diff_long: long(), "d";
    runs: World::busy(), "l";
    runs_empty: untouched(), "l";
    runs_long: long(), "l";
    item: World::busy(), "i";
    item_go_ahead: World::busy(), "jj\r";
    item_empty: untouched(), "i";
    item_long: long(), "i";
    stats: World::busy(), "s";
    stats_empty: World::empty(), "s";
    stats_long: long(), "sG";
    help: World::busy(), "?";
    confirm_approve: World::busy(), "a";
    confirm_rework: World::busy(), "rClamp it.\tj ";
    confirm_reject: World::busy(), "x";
    confirm_merge: World::busy(), "jm";
    confirm_merge_untested: untested(), "m";
    decision_tests_failed: failing(), "\r";
    confirm_go_ahead: World::busy(), "jjA";
    confirm_go_ahead_diff: unpushed(), "jjA";
    confirm_retry: World::busy(), "jjjA";
    confirm_host: World::busy(), "jjjH";
    confirm_long: long(), "r";
}

#[test]
fn disconnected() {
    let never = || Dashboard::unconnected(World::empty(), |_| {});
    snapshot("disconnected_at_start", never, |it| _ = it.disconnect());
    snapshot("disconnected_inbox", Dashboard::busy, |it| _ = it.disconnect());
    snapshot("disconnected_diff", Dashboard::busy, |it| _ = it.disconnect().press("d"));
}

#[test]
fn notices_and_quitting() {
    let open = || {
        let mut world = World::busy();
        world.health.problems =
            vec!["Line 4 of the configuration is wrong; the old one stays.".into()];
        world.health.paused = true;
        Dashboard::with(world, |options| {
            options.banner = Some("A demo: the model is scripted.".into());
            options.started_daemon = true;
        })
    };
    snapshot("quit", open, |it| _ = it.press("q"));
}

fn untouched() -> World {
    let items = vec![bare_detail(&row(1, State::Backlog, "An old issue", "Nothing has started."))];
    World { items, ..World::empty() }
}

fn unpushed() -> World {
    let mut world = World::busy();
    let subject = Subject::Diff { text: "It touches a protected path.".into(), head: sha(HEAD) };
    let question = "Push this change?".into();
    world.detail(OUTSIDERS).ask = ask(subject, "pin").map(|ask| Ask { question, ..ask });
    world
}

/// Too much of everything, in wide characters and with escape codes.
pub fn long() -> World {
    let words =
        format!("長い説明 👩‍💻 \x1b[2J\x1b]0;title\x07{} {}", "word ".repeat(30), "x".repeat(200));
    let mut world = World::busy();
    let other: RepoName = "an-organisation/a-repository-with-a-very-long-name".parse().unwrap();
    world.repos.push(RepoStatus {
        name: other.clone(),
        synced: false,
        listed: 300,
        allowed_hosts: vec![],
        problem: None,
    });
    world.items.extend((100..400).map(|number| {
        bare_detail(&Row { repo: other.clone(), ..row(number, State::ReadyForMerge, &words, "") })
    }));
    let detail = world.detail(SPLIT);
    (detail.row.title, detail.row.status.reason) = (words.clone(), words.clone());
    detail.body = format!("{words}\n\n{}deep\n\n{}", "> ".repeat(500), "- item\n".repeat(50));
    detail.comments = vec![comment(&words); 20];
    detail.runs =
        (1..30).map(|at| run(&format!("code-{at}"), Role::Code, RunState::Failed)).collect();
    detail.runs.push(run("code-30", Role::Code, RunState::Running));
    for seat in &mut detail.rounds[1].seats {
        if let Progress::Done(report) = &mut seat.progress {
            report.result.summary = words.clone();
            report.result.findings =
                vec![finding(&"long/".repeat(30), 1, Severity::Low, &words); 5];
        }
    }
    world.transcript = vec![entry(Step::Output { text: words.repeat(9), failed: false }); 5];
    world.stats.by_item[0].name = words.clone();
    world.stats.reviewers[0].agent = words.clone();
    world.patch = format!(
        "diff --git \"a/\\346\\227\\245.txt\" \"b/\\346\\227\\245.txt\"\n@@ -1 +1,2003 @@\n-old\n+{words}\n\
         +\tadmin\u{202e} = true\u{200b};\r\n{}\\ No newline at end of file\n",
        "+line\n".repeat(2000)
    );
    world
}

fn with_result(result: TestResult) -> World {
    let mut detail = bare_detail(&row(SPLIT, State::ReadyForMerge, "Round totals", "Approved."));
    (detail.row.status.tests, detail.test_result) = (Some(result.status), Some(result));
    let mut world = World::empty();
    world.items.push(detail);
    world
}

fn untested() -> World {
    let reason = "No test command was found for this repository.".into();
    with_result(TestResult { reason, ..TestResult::default() })
}

fn failing() -> World {
    let run = CommandRun { command: "pytest".into(), exit: Some(1), output: "2 failed".into() };
    with_result(TestResult {
        status: TestStatus::Failed,
        reason: "`pytest` has 1 failure that the base does not have.".into(),
        broken: vec!["test_\x1b[2Jtotal".into()],
        failing_before: (1..=20).map(|number| format!("test_tax[{number}]")).collect(),
        failures: vec![run],
        ..TestResult::default()
    })
}

#[test]
fn an_untested_item_points_to_setup_unless_tests_are_turned_off() {
    for keys in ["", "\r", "i", "m"] {
        let mut dashboard = Dashboard::of(untested());
        dashboard.press(keys).shows("? untested").shows("fullsend setup acme/shop");
        dashboard.change(|world| world.detail(SPLIT).tests_are_off = true);
        dashboard.shows("? untested").hides("fullsend setup");
    }
}
