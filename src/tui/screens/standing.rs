//! Where an item stands: why it waits, and what can be done about it.

use crate::domain::{Detail, Row, State};
use crate::tui::keymap::Command;
use crate::tui::widgets::text::{self, gap, plain, span};
use crate::tui::widgets::{Hint, Page, badges};
use ratatui::style::Style;

const TROUBLE_LINES: usize = 8;

/// The actions to offer. Others may still be asked for.
pub fn actions(row: &Row) -> Vec<Hint> {
    use Command as C;
    let has_pull = row.pull.is_some();
    let usual: &[Command] = match row.status.state {
        State::RequiresManualReview => &[C::Approve, C::Rework, C::Reject],
        State::ReadyForMerge => &[C::Merge, C::Rework, C::Reject],
        State::ReadyForCoding if !row.status.can_allow => &[C::Code],
        State::ReadyForReview => &[C::Review],
        State::NeedsHuman if has_pull => &[C::Code, C::Review],
        State::NeedsHuman => &[C::Code, C::Triage],
        State::Backlog if has_pull => &[C::Review],
        State::Backlog | State::NoAction | State::NotReady | State::NotReproducible => {
            &[C::Triage, C::Code]
        }
        State::Duplicate => &[C::Triage],
        State::Merged => &[C::Trace],
        state if state.is_working() => &[C::Stop],
        _ => &[],
    };
    let allow = if row.status.state == State::Blocked { "try again" } else { "go ahead" };
    let allow = row.status.can_allow.then_some((C::Allow, allow));
    let host = (!row.refused_hosts.is_empty()).then(|| C::AllowHost.hint());
    allow.into_iter().chain(usual.iter().map(|command| command.hint())).chain(host).collect()
}

pub fn write(page: &mut Page, row: &Row) {
    let (theme, state) = (page.theme, row.status.state);
    let name = vec![badges::state(state, theme).with(state.name())];
    let pipeline = row.status.phase.map(|phase| badges::named_pipeline(phase, theme));
    match pipeline.filter(|it| text::width(it) + text::width(&name) + 4 <= page.width) {
        Some(pipeline) => page.line([name, vec![gap(4)], pipeline].concat()),
        None => page.line(name),
    }
    if !row.status.reason.is_empty() {
        page.say(&row.status.reason, Style::new());
    }
    if !row.refused_hosts.is_empty() {
        page.wrapped(&[
            span("! Refused hosts: ", theme.warning),
            plain(row.refused_hosts.join(", ")),
        ]);
    }
}

/// What the reason leaves out of the item's trouble.
pub fn write_trouble(page: &mut Page, detail: &Detail, expanded: bool) {
    let (theme, Some(trouble)) = (page.theme, &detail.trouble) else { return };
    for sentence in [&trouble.problem, &trouble.remedy] {
        if !detail.row.status.reason.contains(sentence) {
            page.say(sentence, Style::new());
        }
    }
    if let Some(at) = trouble.retry_at {
        let wait = text::age(page.now, at).replace("now", "a moment");
        page.say(format!("It is tried again in {wait}."), theme.muted);
    }
    if let Some(output) = &trouble.output {
        let limit = (!expanded).then_some(TROUBLE_LINES);
        page.barred(theme.border, |page| page.excerpt(output, theme.muted, limit));
    }
}
