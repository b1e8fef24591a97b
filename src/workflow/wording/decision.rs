//! The record of a maintainer's decision.

use super::{MAX_BODY, Planner, bullets, paragraphs, those_that_fit};
use crate::domain::{Choice, Decision, Finding, Round};
use crate::guard::{Markdown, md};

impl Planner<'_> {
    pub(in crate::workflow) fn decision_comment(
        &self,
        round: &Round,
        decision: &Decision,
    ) -> Markdown {
        let is_pull = self.observed.issue.is_pull;
        let next = match decision.choice {
            Choice::Approve => md!("It is ready to merge."),
            Choice::Rework if is_pull => self.next_push(),
            Choice::Rework => md!("It goes back to the coder."),
            Choice::Reject if is_pull => md!("The pull request is being closed."),
            Choice::Reject => md!("The pull request is being closed; the issue stays open."),
            Choice::Hold => md!("It is not merged until a maintainer approves it."),
        };
        let (by, did) =
            (Markdown::line(&decision.by, 100), Markdown::fixed(decision.choice.past_tense()));
        let chosen = decision
            .findings
            .iter()
            .filter(|_| !round.withheld)
            .filter_map(|id| round.finding(*id));
        let line =
            |f: &Finding| md!("{}: {}", self.place_link(round, f), Markdown::line(&f.text, 200));
        paragraphs([
            md!("**{} {} {}.** {}", by, did, self.commit_link(&round.head), next),
            decision.note.as_ref().map(|note| Markdown::prose(note, 8000)).unwrap_or_default(),
            bullets(those_that_fit(chosen.take(20).map(line), MAX_BODY / 2)),
        ])
    }
}
