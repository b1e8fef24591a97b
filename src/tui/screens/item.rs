//! The item itself: what a go-ahead releases, the issue, its look-alikes, comments and timeline.

use super::standing;
use crate::domain::{Detail, Subject};
use crate::tui::keymap::Command;
use crate::tui::widgets::Page;
use crate::tui::widgets::text::{self, plain, span};
use ratatui::style::Style;

const MAX_SIMILAR: usize = 5;

fn login(author: Option<&String>) -> String {
    author.map_or("a deleted account".into(), |login| format!("@{login}"))
}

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

    let kind = if row.pull == Some(row.number) { "Pull request" } else { "Issue" };
    section(page, kind, &format!("by {}", login(row.author.as_ref())));
    page.say(&row.title, Style::new().bold());
    page.blank();
    page.markdown(if detail.body.trim().is_empty() { "*No description.*" } else { &detail.body });

    if !detail.similar.is_empty() {
        section(page, "Possible duplicates", "");
    }
    for candidate in detail.similar.iter().take(if expanded { usize::MAX } else { MAX_SIMILAR }) {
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
