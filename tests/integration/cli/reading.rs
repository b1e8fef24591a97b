use super::scripted::{daemon, detail, head, row, run};
use super::user::User;
use fullsend::domain::*;
use fullsend::protocol::{Call, Reply};
use serde_json::{Value, json};

const HOSTILE_TITLE: &str = "合計\x1b]0;title\x07 is\u{9b} wrong\u{202e}\nagain";

fn overview() -> Reply {
    Reply::Overview(Overview {
        daemon: Health {
            account: "maintainer".into(),
            spent_today_usd: 1.26,
            day_budget_usd: 50.0,
            ..Health::default()
        },
        repos: vec![RepoStatus {
            name: "acme/app".parse().unwrap(),
            synced: true,
            listed: 4,
            allowed_hosts: Vec::new(),
            problem: None,
        }],
        items: vec![
            row(12, State::Coding, "Slow start", "The coder is at work."),
            row(3, State::Backlog, "An old idea", "It is older than the watch."),
            row(1, State::RequiresManualReview, HOSTILE_TITLE, "Approve, rework or reject."),
        ],
    })
}

#[test]
fn status_leads_with_what_needs_a_person() {
    let user = User::new();
    daemon(&user, |_| overview());
    insta::assert_snapshot!(user.output(&["status"]));
}

#[test]
fn status_as_json_has_the_fixed_fields_and_no_raw_controls() {
    let user = User::new();
    daemon(&user, |_| overview());
    let text = user.output(&["status", "--json"]);
    assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']));
    let status: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (&status["repos"][0]["name"], &status["repos"][0]["synced"]),
        (&json!("acme/app"), &json!(true))
    );
    let expected = json!({
        "repo": "acme/app", "number": 1, "pull": 2, "title": HOSTILE_TITLE, "state": "requires-manual-review",
        "reason": "Approve, rework or reject.", "head": head(), "cost_usd": 0.42,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&status["items"][0][field], value);
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let user = User::new();
    daemon(&user, |_| overview());
    for arguments in [&["status"][..], &["status", "--json"], &["completions", "zsh"], &["man"]] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = user.command(arguments).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn show_gives_verdicts_findings_proofs_and_runs() {
    let ran = |exit| CommandRun {
        command: "sh total.sh".into(),
        exit: Some(exit),
        output: String::new(),
    };
    let finding = Finding {
        path: "src/total.rs".into(),
        line: Some(7),
        severity: Severity::High,
        text: "An empty list panics.".into(),
        proof: None,
    };
    let result = ReviewResult {
        verdict: Verdict::RequestChanges,
        summary: "One case is left.".into(),
        security: Severity::None,
        findings: vec![finding],
    };
    let report = ReviewReport {
        result,
        model: None,
        proofs: vec![Proof { finding: 0, head: ran(1), base: ran(0) }],
    };
    let seat = |lens, progress| Seat { agent: "main".into(), lens, retried: false, progress };
    let seats = vec![
        seat(Lens::Correctness, Progress::Done(report)),
        seat(Lens::Security, Progress::Failed("It gave no result.".into())),
    ];
    let mut detail = detail(State::RequiresManualReview);
    detail.rounds =
        vec![Round { head: head(), seats, tally: Some(Tally::Manual), ..Round::default() }];
    let review = RunSummary { key: "review-1-2-retry".into(), ..run(RunState::Failed) };
    detail.runs = vec![run(RunState::Succeeded), review];
    let check = |name: &str, state| Check {
        name: name.into(),
        state,
        url: None,
        source: CheckSource::Status,
        description: String::new(),
    };
    detail.head_checks =
        vec![check("ci", CheckState::Passed), check(REVIEW_STATUS, CheckState::Pending)];
    detail.timeline = vec![Moment {
        at: Timestamp::UNIX_EPOCH,
        what: "Triage".into(),
        summary: "Reproduced.".into(),
        url: None,
    }];
    let user = User::new();
    daemon(&user, move |_| Reply::Detail(detail.clone()));
    insta::assert_snapshot!(user.output(&["show", "1"]));
    let json: Value = serde_json::from_str(&user.output(&["show", "1", "--json"])).unwrap();
    assert_eq!(
        (&json["state"], &json["rounds"][0]["tally"]),
        (&json!("requires-manual-review"), &json!("manual"))
    );
}

#[test]
fn logs_follow_a_run_to_its_end_and_print_each_entry_once() {
    let steps = [
        Step::Call { tool: "shell".into(), input: "make".into() },
        Step::Output { text: "\x1b[31mone\ntwo\n".into(), failed: true },
    ];
    let (user, mut looks) = (User::new(), 0);
    daemon(&user, move |call| match call {
        Call::Transcript { offset, .. } => {
            let step = steps[..looks.min(2)].get(*offset as usize).cloned();
            let entries: Vec<_> =
                step.map(|step| Entry { at: Timestamp::UNIX_EPOCH, step }).into_iter().collect();
            Reply::Transcript { next_offset: offset + entries.len() as u64, entries }
        }
        _ => {
            looks += 1;
            let mut detail = detail(State::NeedsHuman);
            detail.runs = vec![run(if looks == 1 { RunState::Running } else { RunState::Failed })];
            Reply::Detail(detail)
        }
    });
    let expected = "== code-1 (main) ==\n00:00:00 call   shell: make\n00:00:00 failed one\n                two\n";
    assert_eq!(user.output(&["logs", "1", "--follow"]), expected);
    assert_eq!(user.output(&["logs", "1", "--run", "code-1"]), expected);
    user.assert_fails(&["logs", "1", "--run", "other"], 1, "has no such run");
}

#[test]
fn similar_lists_numbers_titles_and_scores() {
    let user = User::new();
    let found =
        Candidate { number: 7, title: "Crash".into(), body: "long".into(), open: true, score: 0.4 };
    let calls = daemon(&user, move |_| Reply::Similar(vec![found.clone()]));
    let json: Value =
        serde_json::from_str(&user.output(&["similar", "9", "--limit", "3", "--json"])).unwrap();
    assert_eq!(json, json!([{ "number": 7, "title": "Crash", "score": 0.4, "open": true }]));
    assert_eq!(calls.recv().unwrap(), Call::Similar { item: "9".parse().unwrap(), limit: 3 });
    assert_eq!(user.output(&["similar", "9"]), "  #7  0.40  open  Crash\n");
}

#[test]
fn stats_give_spend_stages_and_reviewers() {
    let spend =
        |name: &str, usd| Spend { name: name.into(), usd, tokens: 120_000, estimated: false };
    let stats = Stats {
        total_usd: 12.5,
        merged_pulls: 2,
        usd_per_merged_pull: Some(6.25),
        by_day: vec![spend("2027-01-01", 12.499), spend("2027-01-02", 0.001)],
        by_repo: vec![spend("acme/app", 12.5)],
        stages: vec![StageTime { state: State::Coding, visits: 3, median_seconds: 4000.0 }],
        reviewers: vec![ReviewerRecord {
            agent: "main".into(),
            lens: Lens::Security,
            reviews: 5,
            approvals: 4,
            splits: 2,
            sided_with_maintainer: 1,
        }],
        ..Stats::default()
    };
    let user = User::new();
    daemon(&user, move |_| Reply::Stats(stats.clone()));
    insta::assert_snapshot!(user.output(&["stats"]));
}

#[test]
fn show_gives_the_cause_of_a_block_once() {
    let trouble = Trouble::new(TroubleKind::Key, "The key was refused.", "Set another.");
    let mut detail = detail(State::Blocked);
    (detail.row.status.reason, detail.trouble) = (trouble.to_string(), Some(trouble));
    let user = User::new();
    daemon(&user, move |_| Reply::Detail(detail.clone()));
    assert_eq!(user.output(&["show", "1"]).matches("The key was refused.").count(), 1);
}

#[test]
fn status_says_how_to_end_a_pause() {
    let (user, health) = (User::new(), Health { paused: true, ..Health::default() });
    let overview = Overview { daemon: health, ..Overview::default() };
    daemon(&user, move |_| Reply::Overview(overview.clone()));
    assert!(user.output(&["status"]).contains("\nPaused. `fullsend resume`"));
}
