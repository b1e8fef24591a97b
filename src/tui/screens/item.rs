//! The item itself: what a go-ahead releases, the issue, its look-alikes, comments and timeline.

use super::{standing, tests};
use crate::domain::{Candidate, Detail, Subject};
use crate::tui::keymap::Command;
use crate::tui::widgets::Page;
use crate::tui::widgets::text::{self, login, plain, span};
use ratatui::style::Style;

const MAX_SIMILAR: usize = 5;
/// Below this, two issues share little but common words.
const LEAST_SCORE: f64 = 0.1;

pub fn write(page: &mut Page, detail: &Detail, expanded: bool) {
    let (theme, row) = (page.theme, &detail.row);
    let section = |page: &mut Page, title: &str, note: &str| {
        page.blank();
        page.mark();
        page.heading(title, note);
    };
    standing::write(page, row);
    standing::write_trouble(page, detail, expanded);
    if let Some(ask) = &detail.ask {
        let key = page.keys.key(Command::Allow);
        let (words, note) = match &ask.subject {
            Subject::Text(words) => (words, format!("{key} releases exactly this")),
            Subject::Diff { text, head } => {
                (text, format!("{key} shows the diff of {}", head.short()))
            }
        };
        section(page, "Go-ahead", &note);
        page.say(&ask.question, Style::new().bold());
        page.barred(theme.accent, |page| page.exact(words));
    }

    if detail.test_result.is_some() {
        section(page, "Tests", "");
        tests::write_result(page, detail, expanded);
    }

    let kind = if row.pull == Some(row.number) { "Pull request" } else { "Issue" };
    section(page, kind, &format!("by {}", login(row.author.as_ref())));
    page.say(&row.title, Style::new().bold());
    page.blank();
    page.markdown(if detail.body.trim().is_empty() { "*No description.*" } else { &detail.body });

    let likely = |(rank, it): &(usize, &Candidate)| {
        expanded || (*rank < MAX_SIMILAR && it.score >= LEAST_SCORE)
    };
    for (rank, candidate) in detail.similar.iter().enumerate().take_while(likely) {
        if rank == 0 {
            section(page, "Possible duplicates", "");
        }
        let state = if candidate.open { "open" } else { "closed" };
        let facts = format!("{:.2}  {state:6}  #{:<5} ", candidate.score, candidate.number);
        page.line(vec![span(facts, theme.muted), plain(&candidate.title)]);
    }

    if !detail.timeline.is_empty() {
        section(page, "Timeline", &format!("trace {}", detail.trace_id));
    }
    for moment in &detail.timeline {
        let when = span(format!("{:>8}  ", text::ago(moment.at, page.now)), theme.muted);
        let what = span(format!("{}  ", moment.what), Style::new().bold());
        page.hanging(vec![when], |page| {
            page.wrapped(&[vec![what], page.gist(&moment.summary)].concat())
        });
    }

    if !detail.comments.is_empty() {
        section(page, "Comments", &detail.comments.len().to_string());
    }
    for comment in &detail.comments {
        let about = format!("  on #{} · {}", comment.on, text::ago(comment.created_at, page.now));
        let author = span(login(comment.author.as_ref()), Style::new().bold());
        page.line(vec![author, span(about, theme.muted)]);
        page.barred(theme.border, |page| page.markdown(&comment.body));
        page.blank();
    }
}
