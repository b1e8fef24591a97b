//! A round's comment, and the record of a decision.

use super::{MAX_BODY, Planner, bullets, console, exit_words, paragraphs};
use crate::domain::{
    Choice, Decision, Finding, Proof, ReviewReport, Round, Seat, Severity, Tally, Verdict,
};
use crate::guard::{Markdown, md};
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

impl Planner<'_> {
    pub(in crate::workflow) fn round_comment(&self, index: usize, withhold: bool) -> Markdown {
        let round = &self.record.rounds[index];
        let (head, votes) =
            (self.commit_link(&round.head), Markdown::line(&count_votes(round), 200));
        let headline = match round.tally {
            Some(Tally::Approved) => {
                md!("**Approved at {}.** {}. It is ready to merge.", head, votes)
            }
            Some(Tally::Rework) if self.observed.issue.is_pull => {
                md!(
                    "**Changes requested at {}.** {}. The next push is reviewed again.",
                    head,
                    votes
                )
            }
            Some(Tally::Rework) => md!(
                "**Changes requested at {}.** {}. The findings go back to the coder.",
                head,
                votes
            ),
            _ => md!("**A maintainer has to decide on {}.** {}.", head, votes),
        };
        let note = match withhold {
            true => {
                md!("A reviewer raised a security concern. The details are with the maintainer.")
            }
            false => {
                let said =
                    round.coordinator.as_ref().and_then(|coordinator| coordinator.progress.done());
                said.map(|summary| Markdown::prose(summary, 2000)).unwrap_or_default()
            }
        };
        let room = 30_000 / round.seats.len().max(1);
        let rows = round.seats.iter().map(|seat| seat_row(seat, withhold, room.min(700)));
        let table = md!(
            "| Reviewer | Verdict | Security | Summary |\n|---|---|---|---|\n{}",
            Markdown::join(rows, "\n")
        );
        let opening = paragraphs([headline, note, table]);
        if withhold {
            return opening;
        }
        let findings = self.findings_details(round, MAX_BODY.saturating_sub(opening.len()));
        paragraphs([opening, findings])
    }

    fn findings_details(&self, round: &Round, room: usize) -> Markdown {
        let reports = round.seats.iter().filter_map(|seat| Some((seat, seat.progress.done()?)));
        let mut findings: Vec<(&Seat, &ReviewReport, usize, &Finding)> = reports
            .flat_map(|(seat, report)| {
                report.result.findings.iter().enumerate().map(move |(i, f)| (seat, report, i, f))
            })
            .collect();
        findings.sort_by_key(|(.., finding)| std::cmp::Reverse(finding.severity));
        let mut room = room.saturating_sub(300);
        let mut shown: Vec<Markdown> = findings
            .iter()
            .map(|(seat, report, index, finding)| {
                let (severity, lens) =
                    (Markdown::fixed(finding.severity.name()), Markdown::fixed(seat.lens.name()));
                paragraphs([
                    md!(
                        "**{}** · {} · {} reviewer",
                        severity,
                        self.place_link(round, finding),
                        lens
                    ),
                    Markdown::prose(&finding.text, 2000),
                    report.proof_of(*index).map(proof_details).unwrap_or_default(),
                ])
            })
            .map_while(|text| {
                room = room.checked_sub(text.len() + 2)?;
                Some(text)
            })
            .collect();
        if shown.len() < findings.len() {
            shown.push(md!(
                "{} more are in the maintainer's dashboard.",
                findings.len() - shown.len()
            ));
        }
        match findings.len() {
            0 => Markdown::default(),
            1 => Markdown::details(md!("1 finding"), paragraphs(shown)),
            count => Markdown::details(md!("{} findings", count), paragraphs(shown)),
        }
    }

    fn place_link(&self, round: &Round, finding: &Finding) -> Markdown {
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
        let url = format!(
            "{}/blob/{}/{}{anchor}",
            self.observed.repo.url,
            round.head,
            utf8_percent_encode(&path, IN_PATH)
        );
        Markdown::link(Markdown::code(&label), &url)
    }

    pub(in crate::workflow) fn decision_comment(
        &self,
        round: &Round,
        decision: &Decision,
    ) -> Markdown {
        let next = Markdown::fixed(match decision.choice {
            Choice::Approve => "It is ready to merge.",
            Choice::Rework if self.observed.issue.is_pull => "The next push is reviewed again.",
            Choice::Rework => "It goes back to the coder.",
            Choice::Reject if self.observed.issue.is_pull => "The pull request is being closed.",
            Choice::Reject => "The pull request is being closed; the issue stays open.",
            Choice::Hold => "It is not merged until a maintainer approves it.",
        });
        let (by, did) =
            (Markdown::line(&decision.by, 100), Markdown::fixed(decision.choice.past_tense()));
        let chosen = decision
            .findings
            .iter()
            .filter(|_| !round.withheld)
            .filter_map(|id| round.finding(*id));
        paragraphs([
            md!("**{} {} {}.** {}", by, did, self.commit_link(&round.head), next),
            decision.note.as_ref().map(|note| Markdown::prose(note, 8000)).unwrap_or_default(),
            bullets(
                chosen.take(20).map(|f| {
                    md!("{}: {}", self.place_link(round, f), Markdown::line(&f.text, 200))
                }),
            ),
        ])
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
