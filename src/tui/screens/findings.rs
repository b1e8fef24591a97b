//! A round's findings, and what their proofs showed.

use crate::domain::{CommandRun, Finding, FindingId, Proof, Round, Seat};
use crate::tui::Theme;
use crate::tui::widgets::text::{self, Spans, gap, span};
use crate::tui::widgets::{Page, badges};
use ratatui::text::Span;
use std::cmp::Reverse;
use std::collections::HashMap;

const OUTPUT_LINES: usize = 4;

/// A finding, with who raised it.
pub struct Raised<'a> {
    pub id: FindingId,
    pub seat: &'a Seat,
    pub finding: &'a Finding,
    proof: Option<&'a Proof>,
}

/// Those at one place stand together, and the places with the worst come first.
pub fn of(round: &Round) -> Vec<Raised<'_>> {
    let mut all = Vec::new();
    for (seat_index, seat) in round.seats.iter().enumerate() {
        let Some(report) = seat.progress.done() else { continue };
        all.extend(report.result.findings.iter().enumerate().map(|(index, finding)| Raised {
            id: FindingId { seat: seat_index, finding: index },
            seat,
            finding,
            proof: report.proof_of(index),
        }));
    }
    let mut worst = HashMap::new();
    for raised in &all {
        let severity = worst.entry(raised.spot()).or_insert(raised.finding.severity);
        *severity = raised.finding.severity.max(*severity);
    }
    all.sort_by_key(|it| (Reverse(worst[&it.spot()]), it.spot(), Reverse(it.finding.severity)));
    all
}

impl<'a> Raised<'a> {
    /// The path as a diff has it, and the line.
    pub fn spot(&self) -> (&'a str, Option<u64>) {
        (self.finding.path.trim_start_matches("./"), self.finding.line)
    }

    pub fn place(&self) -> String {
        match self.spot() {
            ("", _) => "the whole change".into(),
            (path, Some(line)) => format!("{path}:{line}"),
            (path, None) => path.into(),
        }
    }

    fn severity(&self, theme: &Theme) -> Span<'static> {
        let severity = self.finding.severity;
        span(format!("● {}", severity.name()), badges::severity(severity, theme).bold())
    }

    /// On one line.
    pub fn gist(&self, page: &Page) -> Spans {
        let (theme, place) = (page.theme, self.place());
        let name = place.rsplit('/').next().unwrap_or_default();
        let mut line = text::cell(vec![self.severity(theme)], 11);
        line.extend(text::fit(vec![span(name, theme.muted)], page.width / 4));
        line.push(gap(2));
        if self
            .proof
            .is_some_and(|proof| matches!(proof.head.exit, Some(1..)) && proof.base.passed())
        {
            line.push(span("proved  ", theme.warning));
        }
        [line, page.gist(&self.finding.text)].concat()
    }

    pub fn write(&self, page: &mut Page, expanded: bool) {
        let theme = page.theme;
        let who = format!("  {} · {}", self.seat.lens.name(), self.seat.agent);
        page.line(vec![self.severity(theme), span(who, theme.muted)]);
        page.barred(badges::severity(self.finding.severity, theme), |page| {
            page.markdown(&self.finding.text);
            match (self.proof, &self.finding.proof) {
                (Some(proof), _) => write_proof(page, proof, expanded),
                (None, Some(command)) => {
                    page.command(command);
                    page.say("This proof was not run.", theme.muted);
                }
                (None, None) => {}
            }
        });
    }
}

fn write_proof(page: &mut Page, Proof { head, base, .. }: &Proof, expanded: bool) {
    let theme = page.theme;
    let (meaning, style) = match (head.exit, base.exit) {
        (None, _) | (Some(1..), None) => ("not settled", theme.muted),
        (Some(0), _) => ("does not show it", theme.muted),
        (_, Some(0)) => ("new in this change", theme.warning.bold()),
        _ => ("fails without this change too", theme.muted),
    };
    page.command(&head.command);
    page.wrapped(&[
        span("head ", theme.muted),
        badges::outcome(head, theme),
        span("   base ", theme.muted),
        badges::outcome(base, theme),
        gap(3),
        span(format!("→ {meaning}"), style),
    ]);
    write_output(page, head, expanded);
    if expanded && !base.output.is_empty() {
        page.say("On the base:", theme.muted);
        write_output(page, base, expanded);
    }
}

/// What a failing command printed, or any command when output is expanded.
pub fn write_output(page: &mut Page, run: &CommandRun, expanded: bool) {
    if expanded || !run.passed() {
        let (style, limit) = (page.theme.muted, (!expanded).then_some(OUTPUT_LINES));
        page.indented(|page| page.excerpt(&run.output, style, limit));
    }
}
