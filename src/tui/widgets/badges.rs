//! How states, votes and checks look. Each has a sign or a word, so colour never stands alone.

use super::text::{Spans, span};
use crate::domain::{
    CheckState, CommandRun, Phase, RunState, Severity, State, TestStatus, Verdict, Vote,
};
use crate::tui::Theme;
use ratatui::style::Style;
use ratatui::text::Span;

pub struct Badge {
    pub sign: &'static str,
    pub word: &'static str,
    pub style: Style,
}

impl Badge {
    fn of((sign, word, style): (&'static str, &'static str, Style)) -> Self {
        Self { sign, word, style }
    }

    pub fn short(&self) -> Span<'static> {
        span(self.sign, self.style)
    }

    pub fn full(&self) -> Span<'static> {
        self.with(self.word)
    }

    pub fn with(&self, words: &str) -> Span<'static> {
        span(format!("{} {words}", self.sign), self.style)
    }
}

/// Short enough for a column of the inbox.
pub fn state_word(state: State) -> &'static str {
    match state {
        State::RequiresManualReview => "split",
        State::ReadyForMerge => "to merge",
        State::NeedsGoAhead => "go-ahead",
        State::NeedsHuman => "stuck",
        State::ReadyForCoding => "to code",
        State::ReadyForReview => "to review",
        State::NotReproducible => "no repro",
        _ => state.name(),
    }
}

pub fn state(state: State, theme: &Theme) -> Badge {
    let (sign, style) = match state {
        State::RequiresManualReview => ("◆", theme.warning),
        State::ReadyForMerge => ("✓", theme.good),
        State::NeedsGoAhead => ("?", theme.accent),
        State::Blocked | State::NeedsHuman => ("!", theme.bad),
        State::Queued | State::ReadyForCoding | State::ReadyForReview => ("○", theme.info),
        State::Merged => ("●", theme.muted),
        _ if state.is_working() => ("▸", theme.info),
        _ => ("·", theme.muted),
    };
    Badge { sign, word: state_word(state), style }
}

pub fn vote(vote: Vote, theme: &Theme) -> Badge {
    Badge::of(match vote {
        Vote::Cast(verdict @ Verdict::Approve) => ("✓", verdict.name(), theme.good),
        Vote::Cast(verdict @ Verdict::RequestChanges) => ("✗", verdict.name(), theme.bad),
        Vote::Cast(verdict @ Verdict::Comment) => ("~", verdict.name(), theme.warning),
        Vote::Pending => ("·", "reading", theme.muted),
        Vote::Failed => ("!", "failed", theme.warning),
    })
}

pub fn check(state: CheckState, theme: &Theme) -> Badge {
    Badge::of(match state {
        CheckState::Passed => ("✓", "passed", theme.good),
        CheckState::Skipped => ("-", "skipped", theme.muted),
        CheckState::Failed => ("✗", "failed", theme.bad),
        CheckState::Pending => ("○", "running", theme.info),
        CheckState::Cancelled => ("-", "cancelled", theme.muted),
        CheckState::AwaitingApproval => ("?", "awaits approval", theme.warning),
    })
}

pub fn tests(status: TestStatus, theme: &Theme) -> Badge {
    let (sign, style) = match status {
        TestStatus::Passed => ("✓", theme.good),
        TestStatus::Failed => ("✗", theme.bad),
        TestStatus::Untested => ("?", theme.warning),
    };
    Badge { sign, word: status.name(), style }
}

pub fn run(state: RunState, theme: &Theme) -> Badge {
    Badge::of(match state {
        RunState::Running => ("▸", "running", theme.info),
        RunState::Succeeded => ("✓", "finished", theme.good),
        RunState::Failed => ("✗", "failed", theme.bad),
        RunState::Interrupted => ("-", "interrupted", theme.muted),
    })
}

pub fn outcome(run: &CommandRun, theme: &Theme) -> Span<'static> {
    match run.exit {
        Some(0) => span("✓ passes", theme.good),
        Some(code) => span(format!("✗ fails (exit {code})"), theme.bad),
        None => span("! timed out", theme.warning),
    }
}

pub fn severity(severity: Severity, theme: &Theme) -> Style {
    match severity {
        Severity::None | Severity::Low => theme.muted,
        Severity::Medium => theme.warning,
        Severity::High | Severity::Critical => theme.bad,
    }
}

const PHASES: [(Phase, &str); 5] = [
    (Phase::Triage, "triage"),
    (Phase::Code, "code"),
    (Phase::Checks, "checks"),
    (Phase::Review, "review"),
    (Phase::Merge, "merge"),
];

/// One badge for each phase: behind, present or ahead.
fn phases(present: Phase, theme: &Theme) -> impl Iterator<Item = Badge> {
    PHASES.into_iter().map(move |(phase, word)| match phase.cmp(&present) {
        std::cmp::Ordering::Less => Badge::of(("●", word, theme.muted)),
        std::cmp::Ordering::Equal => Badge::of(("○", word, theme.accent.bold())),
        std::cmp::Ordering::Greater => Badge::of(("·", word, theme.muted)),
    })
}

pub fn pipeline(present: Phase, theme: &Theme) -> Spans {
    phases(present, theme).map(|badge| badge.short()).collect()
}

pub fn named_pipeline(present: Phase, theme: &Theme) -> Spans {
    let badges: Vec<Spans> = phases(present, theme).map(|badge| vec![badge.full()]).collect();
    badges.join(&super::text::gap(2))
}
