//! However much an agent says, a post fits, and keeps its lead and its marker.

use super::rules::{check, issue_at};
use super::world::Scene;
use super::world::agents::triage;
use fullsend::config::Policy;
use fullsend::domain::*;
use fullsend::forge::Write;
use fullsend::guard::Marker;
use fullsend::workflow::Plan;

const GITHUB_LIMIT: usize = 65_536;

/// Each is longer than a whole post, and all but the first grow when they are disarmed or encoded.
fn floods() -> impl Iterator<Item = String> {
    let fillers = ["word ", "😀", "/a\n", "<|@a fix #1 ```"];
    fillers.into_iter().map(|filler| filler.repeat(GITHUB_LIMIT / filler.chars().count() + 1))
}

fn part(flood: &str, chars: usize) -> String {
    flood.chars().take(chars).collect()
}

fn scene_at(stage: &str) -> Scene {
    issue_at(stage, Policy::default()).scene(0)
}

fn failing(command: &str, output: &str) -> CommandRun {
    CommandRun { command: command.into(), exit: Some(1), output: output.into() }
}

fn wordy_result(flood: &str) -> TestResult {
    let names = vec![part(flood, 1000); 200];
    let (flaky, failing_before) = (names.clone(), names.clone());
    TestResult { reason: flood.into(), broken: names, flaky, failing_before, ..Default::default() }
}

#[track_caller]
fn post<'a>(plan: &'a Plan, key: &str, lead: &str) -> &'a str {
    let effect = plan.effects.iter().find(|effect| effect.key.to_string() == key).expect(key);
    let body = effect.write.body().unwrap().as_str();
    assert!(body.chars().count() <= GITHUB_LIMIT, "{key} has {}", body.chars().count());
    assert!(body.starts_with(lead), "{key} starts with {}", part(body, 100));
    assert_eq!(Marker::find(body).map(|marker| marker.key).as_deref(), Some(key));
    body
}

#[test]
fn triage_comments() {
    let scene = scene_at("triaging");
    for flood in floods() {
        for (outcome, lead) in [
            (TriageOutcome::Ready, "**Reproduced"),
            (TriageOutcome::NotReady, "**More information"),
            (TriageOutcome::NotReproducible, "**The bug did not show"),
            (TriageOutcome::Duplicate, "**Duplicate of"),
        ] {
            let mut report = triage(outcome, flood.clone());
            report.result.missing = vec![part(&flood, 1000); 200];
            report.matched = Some(Match { reason: flood.clone(), ..Match::default() });
            let (patch, run) = (flood.clone(), failing(&flood, &flood));
            report.test = Some(TestArtifact { patch, run, ..TestArtifact::default() });
            post(&scene.clone().report(&Report::Triage(report)), "triage-1", lead);
        }
    }
}

#[test]
fn pull_requests_and_a_coder_that_gives_up() {
    let coding = scene_at("coding");
    for flood in floods() {
        let said = Some(flood.clone());
        let result = CodeResult { summary: flood.clone(), title: said.clone(), gave_up: said };
        let gave_up = CodeReport { result, change: None };
        post(&coding.clone().report(&Report::Code(gave_up.clone())), "halt-1", "**This needs");

        let change = Some(Change { tests: Some(wordy_result(&flood)), ..Change::default() });
        let mut scene = coding.clone();
        scene.report(&Report::Code(CodeReport { change, ..gave_up }));
        let pushed = Receipt { at: scene.now, outcome: WriteOutcome::Done { url: None } };
        scene.observed.journal.insert("push-1".into(), pushed);
        let plan = scene.plan(&[]);
        post(&plan, "pull-1-1", "Closes #1.");
        let write = &plan.effects.last().unwrap().write;
        assert!(matches!(write, Write::OpenPull { title, .. } if title.chars().count() <= 256));
    }
}

#[test]
fn checks_that_are_not_the_agents_to_fix() {
    for flood in floods() {
        let mut scene = scene_at("checking");
        let url = Some(format!("https://ci.test/{}", "(".repeat(480)));
        let cancelled = Check { url, ..check(&part(&flood, 1000), CheckState::Cancelled) };
        scene.checks().head = vec![cancelled; 500];
        post(&scene.plan(&[]), "checks-1", "**Checks on");
    }
}

#[test]
fn rounds_keep_the_worst_finding_and_count_what_is_left_out() {
    for (flood, seats) in floods().zip([300, 3, 1, 30]) {
        let policy = Policy { reviewers: vec!["main".into(); seats], ..Policy::default() };
        let mut scene = issue_at("reviewing", policy).scene(0);
        if let Progress::Done(CodeReport { change: Some(change), .. }) =
            &mut scene.record.attempts[0].progress
        {
            change.tests = Some(wordy_result(&flood));
        }
        let (path, text) = (part(&flood, 400), part(&flood, 3000));
        let minor = Finding { path, text: text.clone(), ..Finding::default() };
        let mut findings = vec![minor; 40];
        (findings[39].severity, findings[39].text) = (Severity::Critical, "The worst.".into());
        let run = failing("prove", &text);
        let proof = |finding| Proof { finding, head: run.clone(), base: run.clone() };
        let proofs = (0..3).map(proof).collect();
        let result = ReviewResult { summary: text.clone(), findings, ..ReviewResult::default() };
        scene.report(&Report::Review(ReviewReport { result, model: Some(text), proofs }));
        let plan = scene.report(&Report::Coordinate(CoordinateResult { summary: flood.clone() }));
        let body = post(&plan, "round-1", "**A maintainer has to decide");
        assert!(body.contains("The worst.") && body.contains("dashboard has"));

        let plan = scene.ask(Action::Rework { head: None, note: Some(flood), findings: None });
        post(&plan, "decision-1-1", "**maintainer asked for changes");
    }
}

#[test]
fn a_trace_shortens_its_lines_first_and_then_keeps_both_ends() {
    let lengths = [(300, true), (100, true), (700, false), (700, false)];
    for (flood, (passes, is_whole)) in floods().zip(lengths) {
        let mut scene = scene_at("approved");
        let report = triage(TriageOutcome::NotReady, part(&flood, 300));
        let pass = TriagePass { progress: Progress::Done(report), ..TriagePass::default() };
        scene.record.passes = vec![pass; passes];
        let plan = scene.ask(Action::Trace);
        let body = post(&plan, "trace-1", "## Fullsend flow trace\n\n**Not merged so far.**");
        assert!(body.contains("| [Triage 1](") && body.contains("Review 1 of"));
        let listed = body.matches("Triage ").count();
        assert_eq!(listed == passes, is_whole, "{listed} of {passes}");
        assert_eq!(body.contains(&format!("| {} more steps |", passes - listed)), !is_whole);
    }
}
