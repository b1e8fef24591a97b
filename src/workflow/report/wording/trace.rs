//! The flow trace, built from facts alone.

use super::{MAX_BODY, commit_link, paragraphs};
use crate::domain::Moment;
use crate::guard::{Markdown, md};
use crate::workflow::item::Item;
use crate::workflow::keys::is_trace;
use crate::workflow::report::timeline::timeline;

pub fn trace_comment(item: &Item) -> Markdown {
    let observed = item.observed;
    let mut moments = posts_of_earlier_installations(item);
    moments.extend(timeline(&item.record, &observed.journal, &observed.repo, &observed.issue.url));
    let lead = match item.record.merges.last() {
        Some((pull, merge)) => {
            let commit =
                merge.commit.as_ref().map(|commit| md!(" as {}", commit_link(item, commit)));
            md!("**#{} was merged{}.**", *pull, commit.unwrap_or_default())
        }
        None => md!("**Not merged so far.** This comment is kept up to date."),
    };
    let table = match moments.is_empty() {
        true => md!("fullsend has not worked on this."),
        false => {
            md!("| When (UTC) | Step | Outcome |\n|---|---|---|\n{}", rows_that_fit(&moments))
        }
    };
    paragraphs([md!("## Fullsend flow trace"), lead, table])
}

/// After a lost store, the posts themselves are all that is left of the history.
fn posts_of_earlier_installations(item: &Item) -> Vec<Moment> {
    let observed = item.observed;
    let earlier = observed.comments.iter().filter_map(|comment| {
        observed
            .own_marker_if(comment, |marker| observed.is_foreign(marker) && !is_trace(marker))?;
        let headline = comment.body.split("**").nth(1)?;
        let (what, url) = ("Earlier post".into(), Some(comment.url.clone()));
        Some(Moment { at: comment.created_at, what, summary: headline.into(), url })
    });
    let mut moments: Vec<_> = earlier.collect();
    moments.sort_by_key(|moment| moment.at);
    moments
}

/// Shortens the summaries first. Only if that is not enough does the middle of the history go.
fn rows_that_fit(moments: &[Moment]) -> Markdown {
    let room = MAX_BODY - 1000;
    let size = |rows: &[Markdown]| rows.iter().map(|row| row.len() + 1).sum::<usize>();
    let rows_of =
        |max_chars| moments.iter().map(|moment| row(moment, max_chars)).collect::<Vec<_>>();
    let rows = Some(rows_of(200)).filter(|rows| size(rows) <= room).unwrap_or_else(|| rows_of(80));
    if size(&rows) <= room {
        return Markdown::join(rows, "\n");
    }
    let fitting = |rows: &mut dyn Iterator<Item = &Markdown>| {
        let mut used = 0;
        rows.take_while(|row| {
            used += row.len() + 1;
            used <= room / 2
        })
        .count()
    };
    let (first, last) = (fitting(&mut rows.iter()), fitting(&mut rows.iter().rev()));
    let gap = md!("| | {} more steps | Too many for one comment. |", rows.len() - first - last);
    Markdown::join([&rows[..first], &[gap], &rows[rows.len() - last..]].concat(), "\n")
}

fn row(moment: &Moment, max_chars: usize) -> Markdown {
    let what = Markdown::line(&moment.what, 80);
    let step = moment.url.as_ref().map_or(what.clone(), |url| Markdown::link(what, url));
    let when = Markdown::line(&moment.at.strftime("%Y-%m-%d %H:%M:%S").to_string(), 30);
    md!("| {} | {} | {} |", when, step, Markdown::line(&moment.summary, max_chars))
}
