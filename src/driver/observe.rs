//! Reading what the forge says of the item.

use super::{Driver, Host, Refresh, Result};
use crate::domain::{Issue, Pull, Repository, Stage, Timestamp};
use crate::forge::{self, ConversationQuery};
use crate::guard::Marker;
use crate::workflow::{self, Details, Installation, Observed};
use futures::future::OptionFuture;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// A forge's times have no fractions, so a second change within one leaves no mark in the list.
const SAME_SECOND: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(super) struct LastRead {
    /// When the observation was last known to hold.
    pub checked_at: Timestamp,
    /// By a clock that stands still while the computer sleeps.
    pub took: Duration,
    pub again_at: Option<Timestamp>,
    /// The count of listed changes that it covers, until a plan has taken them in.
    pub covers: Option<u64>,
    /// The details that it has asked for.
    pub tried: Details,
    /// One from before the end of a turn to merge may have missed that merge.
    pub merge_turns_ended: u64,
}

impl Driver {
    /// Reads what is due. False if the item no longer exists.
    pub(super) async fn observe(&mut self, host: &mut impl Host) -> Result<bool> {
        let (at, began) = (host.forge().now(), Instant::now());
        let mut refresh = if self.observed.is_some() { self.due } else { Refresh::Full };
        if refresh == Refresh::Quick && !self.is_unchanged(host).await {
            refresh = Refresh::Full;
        }
        if refresh == Refresh::Full {
            let (merge_turns_ended, changes) = (host.merge_turns_ended(), host.listed_changes()?);
            let issue = match host.forge().issue(host.repo(), self.number).await {
                Err(forge::Error::Gone) => return Ok(false),
                // It is the issue that is missing only if the repository is still there.
                Err(forge::Error::NotFound) => return host.repository(true).await.map(|_| false),
                issue => issue?,
            };
            let repo = host.repository(false).await?;
            let observed = self.read(host, repo, issue, at).await?;
            let pull_changed_at = observed.pull.as_ref().map(|pull| pull.updated_at);
            let changed_at = observed.issue.updated_at.max(pull_changed_at.unwrap_or_default());
            let is_recent = at.duration_since(changed_at).unsigned_abs() < SAME_SECOND;
            self.last_read = LastRead {
                again_at: is_recent.then(|| changed_at + SAME_SECOND),
                covers: (!is_recent).then_some(changes),
                merge_turns_ended,
                ..LastRead::default()
            };
            self.observed = Some(observed);
        }
        (self.due, self.fresh) = (Refresh::Nothing, refresh);
        self.read_details(host).await;
        if refresh > Refresh::Nothing {
            (self.last_read.checked_at, self.last_read.took) = (at, began.elapsed());
        }
        Ok(true)
    }

    async fn is_unchanged(&self, host: &impl Host) -> bool {
        let (forge, repo) = (host.forge(), host.repo());
        // After a gap in the polls, a command may be waiting that no poll has told of.
        let polling_since = host.installation(forge.now()).map(|it| it.polling_since);
        let Some(known) =
            self.observed.as_ref().filter(|it| polling_since.is_ok_and(|since| since <= it.at))
        else {
            return false;
        };
        let set = |labels: &[String]| labels.iter().cloned().collect::<BTreeSet<_>>();
        let of_issue = |it: &Issue| {
            (it.open, it.title.clone(), it.body.clone(), set(&it.labels), it.assignees.clone())
        };
        let of_pull =
            |it: &Pull| (it.open, it.head.clone(), it.base_branch.clone(), set(&it.labels));
        let pull = OptionFuture::from(known.pull.as_ref().map(|it| forge.pull(repo, it.number)));
        let (issue, pull) = tokio::join!(forge.issue(repo, self.number), pull);
        issue.is_ok_and(|issue| of_issue(&issue) == of_issue(&known.issue))
            && pull
                .transpose()
                .is_ok_and(|it| it.as_ref().map(of_pull) == known.pull.as_ref().map(of_pull))
    }

    async fn read(
        &self,
        host: &mut impl Host,
        repo: Repository,
        issue: Issue,
        at: Timestamp,
    ) -> Result<Observed> {
        let (installation, journal) = (host.installation(at)?, host.journal()?);
        let is_opening = matches!(self.record.stage(), Stage::Pushing { .. })
            && journal.contains_key(&workflow::pull_key(&self.record, self.number).to_string());
        // After the issue: one that a merge closed then comes with its merge.
        let pull = self.find_pull(host, &issue, is_opening.then_some(&installation)).await?;
        let own_pull = pull.as_ref().map(|pull| pull.number).filter(|pull| *pull != self.number);
        let places: Vec<_> = [self.number].into_iter().chain(own_pull).collect();
        let open_pull = pull.as_ref().filter(|pull| pull.open).map(|pull| pull.number);
        let query = ConversationQuery {
            comments: places.clone(),
            events: places,
            reviews: open_pull,
            inline_comments: open_pull.filter(|_| !issue.is_pull),
        };
        let conversation = host.forge().conversation(host.repo(), &query).await?;
        let mut observed =
            Observed::new(at, installation, repo, issue, pull, conversation, journal);
        for login in workflow::people_to_look_up(&self.record, &observed, &host.policy()) {
            match host.forge().rights(host.repo(), &login).await {
                Ok(rights) => drop(observed.rights.insert(login, rights)),
                Err(error) => tracing::warn!("cannot learn the rights of {login}: {error}"),
            }
        }
        for key in observed.recover_receipts() {
            host.save_receipt(&key, observed.journal.get(&key))?;
        }
        host.on_observed(&mut observed)?;
        Ok(observed)
    }

    /// `opener` has asked for a pull request, which the record may not know yet.
    async fn find_pull(
        &self,
        host: &impl Host,
        issue: &Issue,
        opener: Option<&Installation>,
    ) -> Result<Option<Pull>> {
        let (forge, repo) = (host.forge(), host.repo());
        let known = if issue.is_pull { Some(issue.number) } else { self.record.pull };
        let known = OptionFuture::from(known.map(|it| forge.pull(repo, it))).await.transpose()?;
        if issue.is_pull || known.as_ref().is_some_and(|pull| pull.open) {
            return Ok(known);
        }
        let branch = workflow::branch_name(issue.number);
        let mut other = host.marked_pull()?.filter(|number| Some(*number) > self.record.pull);
        if let Some(opener) = opener {
            let key = workflow::pull_key(&self.record, issue.number).to_string();
            let is_ours = |marker: Marker| marker.key == key && marker.installation == opener.id;
            let mut pulls = forge.pulls(repo, Some(&branch)).await?.into_iter();
            let found = pulls.find(|it| it.open || Marker::find(&it.body).is_some_and(is_ours));
            other = found.map(|pull| pull.number);
        }
        let Some(number) = other else { return Ok(known) };
        let pull = forge.pull(repo, number).await?;
        Ok(Some(pull).filter(|pull| pull.head_branch == branch && !pull.from_fork).or(known))
    }
}
