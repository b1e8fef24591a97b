//! The record of a maintainer's decision.

use super::review::{next_push, place_link};
use super::{MAX_BODY, bullets, commit_link, paragraphs, those_that_fit};
use crate::domain::{Choice, Decision, Finding, Round};
use crate::guard::{Markdown, md};
use crate::workflow::item::Item;

pub fn decision_comment(item: &Item, round: &Round, decision: &Decision) -> Markdown {
    let is_pull = item.is_pull();
    let next = match decision.choice {
        Choice::Approve => md!("It is ready to merge."),
        Choice::Rework if is_pull => next_push(item),
        Choice::Rework => md!("It goes back to the coder."),
        Choice::Reject if is_pull => md!("The pull request is being closed."),
        Choice::Reject => md!("The pull request is being closed; the issue stays open."),
        Choice::Hold => md!("It is not merged until a maintainer approves it."),
    };
    let (by, did) =
        (Markdown::line(&decision.by, 100), Markdown::fixed(decision.choice.past_tense()));
    let chosen =
        decision.findings.iter().filter(|_| !round.withheld).filter_map(|id| round.finding(*id));
    let line =
        |f: &Finding| md!("{}: {}", place_link(item, round, f), Markdown::line(&f.text, 200));
    paragraphs([
        md!("**{} {} {}.** {}", by, did, commit_link(item, &round.head), next),
        decision.note.as_ref().map(|note| Markdown::prose(note, 8000)).unwrap_or_default(),
        bullets(those_that_fit(chosen.take(20).map(line), MAX_BODY / 2)),
    ])
}
