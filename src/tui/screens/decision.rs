//! All that a decision rests on: verdicts, findings, tests, checks and earlier rounds.

use super::{findings, standing, tests};
use crate::domain::{Choice, Detail, Progress, Round, Seat, Severity, Verdict, Vote};
use crate::tui::state::round_on;
use crate::tui::widgets::text::{self, gap, plain, span};
use crate::tui::widgets::{Page, badges};
use ratatui::style::Style;

const SEAT_COLUMNS: usize = 24;
const LEAST_FINDING_LINES: usize = 2;

pub fn write(page: &mut Page, detail: &Detail, expanded: bool) {
    standing::write(page, &detail.row);
    standing::write_trouble(page, detail, expanded);
    let current = round_on(detail, &detail.row.status.head);
    let is_current = |round: &Round| current.is_some_and(|it| std::ptr::eq(it, round));
    if let Some(index) = detail.rounds.iter().position(is_current) {
        let round = &detail.rounds[index];
        page.heading("Verdicts", &format!("round {} · {}", index + 1, tally(round)));
        if let Some(summary) = round.coordinator.as_ref().and_then(|it| it.progress.done()) {
            page.markdown(summary);
            page.blank();
        }
        write_seats(page, round);
        page.blank();
        write_decisions(page, round);
        write_findings(page, round, expanded);
    } else {
        page.heading("Verdicts", "");
        let none = if detail.row.pull.is_some() { "on this head" } else { "before a pull request" };
        page.say(format!("There are none {none}."), page.theme.muted);
    }
    tests::write(page, detail, expanded);
    write_checks(page, detail);
    if let Some(report) = detail.attempts.iter().rev().find_map(|attempt| attempt.progress.done()) {
        page.heading("The coder's account", "");
        page.markdown(report.result.gave_up.as_ref().unwrap_or(&report.result.summary));
    }
    let earlier = detail.rounds.iter().enumerate().rev().filter(|(_, round)| !is_current(round));
    for (position, (index, round)) in earlier.enumerate() {
        if position == 0 {
            page.heading("Earlier rounds", "");
        }
        write_earlier(page, index + 1, round);
    }
}

fn vote(seat: &Seat) -> Vote {
    match &seat.progress {
        Progress::Done(report) => Vote::Cast(report.result.verdict),
        Progress::Pending => Vote::Pending,
        Progress::Failed(_) | Progress::Cancelled => Vote::Failed,
    }
}

/// Objections first.
const VOTES: [(Vote, &str); 5] = [
    (Vote::Cast(Verdict::RequestChanges), "for changes"),
    (Vote::Failed, "failed"),
    (Vote::Cast(Verdict::Comment), "undecided"),
    (Vote::Cast(Verdict::Approve), "for approval"),
    (Vote::Pending, "still reading"),
];

fn count(round: &Round, wanted: Vote) -> usize {
    round.seats.iter().filter(|seat| vote(seat) == wanted).count()
}

fn tally(round: &Round) -> String {
    let counts = VOTES.iter().map(|(vote, words)| (count(round, *vote), words));
    let parts =
        counts.filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}"));
    parts.collect::<Vec<_>>().join(", ")
}

/// The verdicts side by side. Once all are in, the one that differs comes first.
pub fn write_seats(page: &mut Page, round: &Round) {
    let mut seats: Vec<&Seat> = round.seats.iter().collect();
    if round.tally.is_some() {
        seats.sort_by_key(|seat| {
            let objection = VOTES.iter().position(|(known, _)| *known == vote(seat));
            let security = seat.progress.done().map(|report| report.result.security);
            (count(round, vote(seat)), objection, std::cmp::Reverse(security))
        });
    }
    page.columns(seats.len(), SEAT_COLUMNS, |page, index| {
        let (theme, seat) = (page.theme, seats[index]);
        let badge = badges::vote(vote(seat), theme);
        page.barred(badge.style, |page| {
            page.line(vec![badge.full().patch_style(Style::new().bold())]);
            let report = seat.progress.done();
            let model = report.and_then(|report| report.model.as_ref()).unwrap_or(&seat.agent);
            page.line(vec![span(format!("{} · {model}", seat.lens.name()), theme.muted)]);
            if let Progress::Failed(cause) = &seat.progress {
                page.say(cause, Style::new());
            }
            let Some(result) = report.map(|report| &report.result) else { return };
            if result.security > Severity::None {
                let risk = format!("security risk: {}", result.security.name());
                page.say(risk, badges::severity(result.security, theme));
            }
            page.markdown(&result.summary);
        });
    });
}

fn write_findings(page: &mut Page, round: &Round, expanded: bool) {
    let all = findings::of(round);
    if !all.is_empty() {
        page.heading("Findings", &all.len().to_string());
    }
    write_places(page, &all, expanded);
}

fn write_places(page: &mut Page, all: &[findings::Raised], expanded: bool) {
    for (position, place) in all.chunk_by(|a, b| a.spot() == b.spot()).enumerate() {
        if position > 0 {
            page.blank();
        }
        page.mark();
        page.say(place[0].place(), Style::new().bold());
        place.iter().for_each(|raised| raised.write(page, expanded));
    }
}

/// Whole if they all fit, and otherwise a line for each, until the page has `room` lines.
pub fn write_worst_findings(page: &mut Page, round: &Round, room: usize) {
    page.blank();
    let (all, before) = (findings::of(round), page.lines.len());
    if before + all.len() * LEAST_FINDING_LINES < room {
        write_places(page, &all, false);
        if page.lines.len() < room {
            return;
        }
        page.lines.truncate(before);
    }
    for raised in all.iter().take(room.saturating_sub(before + 1)) {
        page.line(raised.gist(page));
    }
}

fn write_checks(page: &mut Page, detail: &Detail) {
    let mut checks: Vec<_> = detail.project_checks().collect();
    checks.sort_by_key(|check| check.state.allows_merge());
    let passed = checks.iter().filter(|check| check.state.allows_merge()).count();
    if !checks.is_empty() {
        page.heading("Checks", &format!("{passed} of {} passed", checks.len()));
    }
    for check in checks {
        let badge = badges::check(check.state, page.theme);
        let about = span(format!("  {}", check.description), page.theme.muted);
        page.line(vec![badge.full(), gap(2), plain(&check.name), about]);
    }
}

fn write_earlier(page: &mut Page, number: usize, round: &Round) {
    let theme = page.theme;
    let mut line = vec![span(format!("Round {number}  "), Style::new().bold())];
    line.extend(round.seats.iter().map(|seat| badges::vote(vote(seat), theme).short()));
    let (head, when) = (round.head.short(), text::ago(round.at, page.now));
    line.push(span(format!("  {} · {head} · {when}", tally(round)), theme.muted));
    page.line(line);
    page.indented(|page| {
        findings::of(round).iter().for_each(|raised| page.line(raised.gist(page)));
        write_decisions(page, round);
    });
}

fn write_decisions(page: &mut Page, round: &Round) {
    for decision in &round.decisions {
        let did = match decision.choice {
            Choice::Approve => "approved it",
            Choice::Rework => "sent it back",
            Choice::Reject => "rejected it",
            Choice::Hold => "took the approval back",
        };
        let note = decision.note.as_ref().map_or(".".into(), |note| format!(": {note}"));
        page.wrapped(&[span(format!("→ {} {did}", decision.by), page.theme.accent), plain(note)]);
    }
}
