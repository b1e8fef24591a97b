//! An item's history as a list of moments, for the flow trace and the dashboard.

use super::wording::review::count_votes;
use super::wording::some_of;
use crate::domain::{
    Attempt, Cause, Choice, Grant, Journal, Moment, Notice, Progress, Purpose, Record, Repository,
    Round, Scope, Sha, Tally, TriageOutcome, TriagePass, Via,
};
use crate::workflow::keys::WriteKey;

/// Holds nothing that the maintainer has yet to release. `item_url` is its web page.
pub fn timeline(
    record: &Record,
    journal: &Journal,
    repo: &Repository,
    item_url: &str,
) -> Vec<Moment> {
    let posted =
        |notice: Notice| journal.get(&WriteKey::from(notice).to_string())?.outcome.url().cloned();
    let commit_url = |commit: &Sha| Some(format!("{}/commit/{commit}", repo.url));
    let mut moments = Vec::new();
    let mut add =
        |at, what: String, summary: String, url| moments.push(Moment { at, what, summary, url });

    // Within one instant, causes come before what they start.
    for (index, result) in record.checks.iter().enumerate() {
        let names: Vec<_> = result.failed.iter().map(|check| check.name.clone()).collect();
        let summary = match (names.is_empty(), result.passed) {
            (true, 0) => "None to wait for".into(),
            (true, passed) => format!("{passed} passed"),
            (false, _) => format!("Failed: {}", some_of(&names)),
        };
        let url =
            posted(Notice::ExcusedChecks { result: index }).or_else(|| commit_url(&result.head));
        add(result.at, format!("Checks on {}", result.head.short()), summary, url);
    }
    for grant in record.authority.grants() {
        if let Some(summary) = grant_summary(grant) {
            add(grant.at, "Request".into(), summary, request_url(grant.via, repo, item_url));
        }
    }
    for (pass, held) in record.passes.iter().enumerate() {
        add(
            held.at,
            format!("Triage {}", pass + 1),
            pass_summary(held),
            posted(Notice::Triage { pass }),
        );
    }
    for (run, held) in record.test_runs.iter().enumerate() {
        let summary = match held.progress.done() {
            Some(result) => result.status.name(),
            None => unfinished(&held.progress),
        };
        let what = format!("Tests of {} as merged", held.head.short());
        let url = posted(Notice::Tests { run }).or_else(|| commit_url(&held.head));
        add(held.at, what, summary.into(), url);
    }
    for (round, held) in record.rounds.iter().enumerate() {
        let what = format!("Review {} of {}", round + 1, held.head.short());
        let url = posted(Notice::Round { round }).or_else(|| commit_url(&held.head));
        add(held.at, what, round_summary(held), url);
        for (decision, made) in held.decisions.iter().enumerate() {
            let summary = format!("{} {} {}", made.by, made.choice.past_tense(), held.head.short());
            add(made.at, "Decision".into(), summary, posted(Notice::Decision { round, decision }));
        }
    }
    for (index, attempt) in record.attempts.iter().enumerate() {
        let url = attempt
            .change()
            .filter(|_| attempt.pushed)
            .and_then(|change| commit_url(&change.commit));
        add(attempt.at, format!("Code {}", index + 1), attempt_summary(attempt), url);
    }
    for (halt, held) in record.halts.iter().enumerate() {
        if !matches!(held.cause, Cause::Rejected { .. }) {
            add(
                held.at,
                "Needs a human".into(),
                held.cause.sentence(),
                posted(Notice::Halt { halt }),
            );
        }
    }
    moments.sort_by_key(|moment| moment.at);

    for (pull, merge) in &record.merges {
        let mut summary = format!("#{pull} merged");
        summary.extend(merge.commit.iter().map(|commit| format!(" as {}", commit.short())));
        summary.extend(merge.by.iter().map(|by| format!(" by {by}")));
        // The forge's time has no fractions, so a merge goes last within its second.
        let place = moments.partition_point(|moment| moment.at.as_second() <= merge.at.as_second());
        let url = merge.commit.as_ref().and_then(commit_url);
        moments.insert(place, Moment { at: merge.at, what: "Merge".into(), summary, url });
    }
    moments
}

fn request_url(via: Option<Via>, repo: &Repository, item_url: &str) -> Option<String> {
    match via? {
        Via::Comment { id, on } => Some(format!("{}/issues/{on}#issuecomment-{id}", repo.url)),
        Via::Label { event } => Some(format!("{item_url}#{}", repo.forge.event_anchor(event))),
        Via::Local | Via::Review { .. } => None,
    }
}

fn grant_summary(grant: &Grant) -> Option<String> {
    let by = grant.via.and(grant.by.as_ref())?;
    let what = match grant.scope {
        Scope::Triage | Scope::TriageAndCode => "asked for triage",
        Scope::Code => "asked for code",
        Scope::Review => "asked for a review",
        Scope::Push => "allowed the push",
        Scope::Edit => "accepted an edit of the issue",
        Scope::Disclosure => "released security details",
        Scope::Budget => "extended the budget",
        Scope::Dependencies => "allowed new dependencies",
    };
    Some(format!("{by} {what}"))
}

fn unfinished<T>(progress: &Progress<T>) -> &'static str {
    match progress {
        Progress::Pending => "running",
        Progress::Cancelled => "cancelled",
        Progress::Failed(_) | Progress::Done(_) => "failed",
    }
}

fn pass_summary(pass: &TriagePass) -> String {
    let Some(report) = pass.progress.done() else { return unfinished(&pass.progress).into() };
    if pass.withheld {
        return "with the maintainer".into();
    }
    let outcome = match report.result.outcome {
        TriageOutcome::Ready => "ready",
        TriageOutcome::NotReady => "not ready",
        TriageOutcome::NotReproducible => "not reproducible",
        TriageOutcome::NeedsDecision => "needs a decision",
        TriageOutcome::Duplicate => "duplicate",
        TriageOutcome::NoAction | TriageOutcome::Blocked => "no action",
    };
    format!("{outcome}: {}", report.result.summary)
}

fn attempt_summary(attempt: &Attempt) -> String {
    let purpose = match attempt.assignment.purpose {
        Purpose::Fix => "fix",
        Purpose::Rework => "rework",
        Purpose::CheckFix => "check fix",
        Purpose::Conflict => "conflict",
    };
    match (attempt.progress.done(), attempt.change()) {
        (Some(report), Some(change)) if attempt.pushed => {
            let said = report.result.title.as_ref().unwrap_or(&report.result.summary);
            let said = if attempt.discreet { String::new() } else { format!(": {said}") };
            format!("{purpose}, pushed as {}{said}", change.commit.short())
        }
        (Some(_), Some(_)) => format!("{purpose}, not pushed"),
        (Some(_), None) => format!("{purpose}, no change"),
        (None, _) => format!("{purpose}, {}", unfinished(&attempt.progress)),
    }
}

fn round_summary(round: &Round) -> String {
    let outcome = match round.tally {
        Some(Tally::Approved) => "approved",
        Some(Tally::Rework) => "changes requested",
        Some(Tally::Manual) => "for a maintainer",
        None if round.void => return "cancelled".into(),
        None => return format!("running: {}", count_votes(round)),
    };
    let verdicts: Vec<_> = round
        .seats
        .iter()
        .map(|seat| {
            let verdict =
                seat.progress.done().map_or("failed", |report| report.result.verdict.name());
            format!("{} {verdict}", seat.lens.name())
        })
        .collect();
    format!("{outcome}: {}", verdicts.join(", "))
}

impl Choice {
    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Approve => "approved",
            Self::Rework => "asked for changes to",
            Self::Reject => "rejected",
            Self::Hold => "asked for a manual review of",
        }
    }
}
