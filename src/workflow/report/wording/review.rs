//! A round's comment.

use super::tests::test_report;
use super::{MAX_BODY, command, commit_link, console, exit_words, paragraphs, those_that_fit};
use crate::domain::{Finding, Proof, ReviewReport, Round, Seat, Severity, Stage, Tally, Verdict};
use crate::guard::{Markdown, md};
use crate::workflow::gate::holds::coding_hold;
use crate::workflow::gate::tests::failed_tests;
use crate::workflow::item::Item;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Such as "2 approve, 1 requests changes".
pub fn count_votes(round: &Round) -> String {
    let verdict = |seat: &Seat| seat.progress.done().map(|report| report.result.verdict);
    let finished = || round.seats.iter().filter(|seat| !seat.progress.is_pending());
    let kinds = [
        (Some(Verdict::Approve), "approves", "approve"),
        (Some(Verdict::RequestChanges), "requests changes", "request changes"),
        (Some(Verdict::Comment), "abstains", "abstain"),
        (None, "failed", "failed"),
    ];
    let counts = kinds.into_iter().filter_map(|(kind, one, many)| {
        match finished().filter(|seat| verdict(seat) == kind).count() {
            0 => None,
            1 => Some(format!("1 {one}")),
            count => Some(format!("{count} {many}")),
        }
    });
    let counts = counts.collect::<Vec<_>>().join(", ");
    let all_approve = round.seats.iter().all(|seat| verdict(seat) == Some(Verdict::Approve));
    match round.tally {
        Some(Tally::Manual) if all_approve => format!("{counts}, but with a serious concern"),
        _ if counts.is_empty() => "no verdict yet".into(),
        _ => counts,
    }
}

pub fn round_comment(item: &Item, index: usize, withhold: bool) -> Markdown {
    let round = &item.record.rounds[index];
    let (head, votes) = (commit_link(item, &round.head), Markdown::line(&count_votes(round), 200));
    let next = after_round(item, round);
    let headline = match round.tally {
        Some(Tally::Approved) => md!("**Approved at {}.** {}.{}", head, votes, next),
        Some(Tally::Rework) => md!("**Changes requested at {}.** {}.{}", head, votes, next),
        _ => md!("**A maintainer has to decide on {}.** {}.", head, votes),
    };
    let note = match withhold {
        true if round.raises_security_concern() => {
            md!("A reviewer raised a security concern. The details are with the maintainer.")
        }
        true => md!(
            "An earlier round raised a security concern, so the details are with the maintainer."
        ),
        false => {
            let said =
                round.coordinator.as_ref().and_then(|coordinator| coordinator.progress.done());
            said.map(|summary| Markdown::prose(summary, 2000)).unwrap_or_default()
        }
    };
    let max_chars = (15_000 / round.seats.len().max(1)).clamp(60, 700);
    let rows = round.seats.iter().map(|seat| seat_row(seat, withhold, max_chars));
    let rows = those_that_fit(rows, MAX_BODY / 2);
    let unlisted = in_dashboard(round.seats.len() - rows.len());
    let table = md!(
        "| Reviewer | Verdict | Security | Summary |\n|---|---|---|---|\n{}",
        Markdown::join(rows, "\n")
    );
    let tests = round.tests.as_ref().map(|result| test_report(item, result, withhold));
    let opening = paragraphs([headline, note, table, unlisted, tests.unwrap_or_default()]);
    if withhold {
        return opening;
    }
    let findings = findings_details(item, round, MAX_BODY.saturating_sub(opening.len()));
    paragraphs([opening, findings])
}

/// The next step, while the round is still what the item rests on.
fn after_round(item: &Item, round: &Round) -> Markdown {
    let next = match item.stage() {
        _ if round.void || !round.decisions.is_empty() => return Markdown::default(),
        Stage::Approved { .. } if failed_tests(item).is_some() => {
            md!("It cannot be merged while it fails the tests.")
        }
        Stage::Approved { .. } => md!("It is ready to merge."),
        Stage::ChangesRequested => next_push(item),
        Stage::ReadyForCoding { .. } if coding_hold(item).is_some() => {
            md!("A maintainer can send the findings to the coder with {}.", command(item, "code"))
        }
        Stage::ReadyForCoding { .. } => md!("The findings go back to the coder."),
        Stage::NeedsHuman(_) => md!("A maintainer decides how to go on."),
        _ => return Markdown::default(),
    };
    md!(" {}", next)
}

pub fn next_push(item: &Item) -> Markdown {
    match item.observed.open_pull().is_some_and(|pull| item.head_is_by_writers(pull)) {
        true => md!("The next push is reviewed again."),
        false => md!("The next push is reviewed again once a maintainer allows it."),
    }
}

fn findings_details(item: &Item, round: &Round, room: usize) -> Markdown {
    let reports = round.seats.iter().filter_map(|seat| Some((seat, seat.progress.done()?)));
    let mut findings: Vec<(&Seat, &ReviewReport, usize, &Finding)> = reports
        .flat_map(|(seat, report)| {
            report.result.findings.iter().enumerate().map(move |(i, f)| (seat, report, i, f))
        })
        .collect();
    findings.sort_by_key(|(.., finding)| std::cmp::Reverse(finding.severity));
    let texts = findings.iter().map(|(seat, report, index, finding)| {
        let (severity, lens) =
            (Markdown::fixed(finding.severity.name()), Markdown::fixed(seat.lens.name()));
        paragraphs([
            md!("**{}** · {} · {} reviewer", severity, place_link(item, round, finding), lens),
            Markdown::prose(&finding.text, 2000),
            report.proof_of(*index).map(proof_details).unwrap_or_default(),
        ])
    });
    let mut shown = those_that_fit(texts, room.saturating_sub(300));
    shown.push(in_dashboard(findings.len() - shown.len()));
    match findings.len() {
        0 => Markdown::default(),
        1 => Markdown::details(md!("1 finding"), paragraphs(shown)),
        count => Markdown::details(md!("{} findings", count), paragraphs(shown)),
    }
}

pub fn place_link(item: &Item, round: &Round, finding: &Finding) -> Markdown {
    let path: String = finding.path.trim_start_matches("./").chars().take(300).collect();
    let (label, anchor) = match finding.line {
        Some(line) => (format!("{path}:{line}"), format!("#L{line}")),
        None => (path.clone(), String::new()),
    };
    if path.is_empty() {
        return md!("the whole change");
    }
    if path.split('/').any(|part| matches!(part, "" | "..")) {
        return Markdown::code(&label);
    }
    let (repo, path) = (&item.observed.repo, utf8_percent_encode(&path, IN_PATH));
    let url = format!("{}/{}{anchor}", repo.url, repo.forge.file_page(&round.head, path));
    Markdown::link(Markdown::code(&label), &url)
}

fn in_dashboard(left_out: usize) -> Markdown {
    match left_out {
        0 => Markdown::default(),
        count => md!("The maintainer's dashboard has {} more.", count),
    }
}

fn seat_row(seat: &Seat, withhold: bool, max_chars: usize) -> Markdown {
    let lens = Markdown::fixed(seat.lens.name());
    let Some(report) = seat.progress.done() else {
        return md!("| {} | failed | | No result in two tries. |", lens);
    };
    let result = &report.result;
    let who = Markdown::line(report.model.as_ref().unwrap_or(&seat.agent), 60);
    let verdict = Markdown::fixed(result.verdict.name());
    if withhold {
        return md!("| {} ({}) | {} | | |", lens, who, verdict);
    }
    let security = match result.security {
        Severity::None => md!("none"),
        rating => md!("**{}**", Markdown::fixed(rating.name())),
    };
    md!(
        "| {} ({}) | {} | {} | {} |",
        lens,
        who,
        verdict,
        security,
        Markdown::line(&result.summary, max_chars)
    )
}

fn proof_details(proof: &Proof) -> Markdown {
    Markdown::details(
        md!(
            "Its proof {} on this head and {} on the base",
            exit_words(&proof.head),
            exit_words(&proof.base)
        ),
        paragraphs([
            md!("Head:"),
            console(&proof.head, 1500),
            md!("Base:"),
            console(&proof.base, 1500),
        ]),
    )
}
