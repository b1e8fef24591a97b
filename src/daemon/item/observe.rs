//! Reading what GitHub says of one item.

use super::facts::Tried;
use super::{Driver, Refresh};
use crate::domain::{Issue, Pull, Sha, Stage, Timestamp};
use crate::forge::github;
use crate::guard::Marker;
use crate::workflow::{self, Observed};
use anyhow::Context;
use futures::future::{OptionFuture, TryFutureExt, try_join_all};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// GitHub's times have no fractions, so a second change within one leaves no mark in the list.
const SAME_SECOND: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct LastLook {
    /// When the observation was last known to hold.
    pub checked_at: Timestamp,
    /// By a clock that stands still while the computer sleeps.
    pub took: Duration,
    /// When to look once more, for what this look may have missed.
    pub again_at: Option<Timestamp>,
    /// The count of changes that this look covers, until a plan has taken them in.
    pub covers: Option<u64>,
    pub tried: Tried,
    pub base_tip: Option<Sha>,
    /// How many turns to merge had ended in the repository when this look began.
    pub merge_turns_ended: u64,
}

impl Driver {
    /// Returns how much it read, or `None` if the item no longer exists.
    pub(super) async fn observe(&mut self) -> anyhow::Result<Option<Refresh>> {
        let (at, began) = (self.daemon.now(), Instant::now());
        let mut refresh = if self.observed.is_some() { self.refresh } else { Refresh::Look };
        if refresh == Refresh::Peek && !self.still_holds().await {
            refresh = Refresh::Look;
        }
        if refresh == Refresh::Look {
            let merge_turns_ended = self.merge_turns_ended();
            let dirtiness = self.daemon.store.dirtiness(self.id)?;
            let Some(issue) = self.read_issue().await? else { return Ok(None) };
            let observed = self.look(issue, at).await?;
            let changed_at = observed
                .pull
                .iter()
                .map(|pull| pull.updated_at)
                .fold(observed.issue.updated_at, Ord::max);
            let is_recent = at.duration_since(changed_at).unsigned_abs() < SAME_SECOND;
            self.last_look = LastLook {
                again_at: is_recent.then(|| changed_at + SAME_SECOND),
                covers: (!is_recent).then_some(dirtiness),
                merge_turns_ended,
                ..LastLook::default()
            };
            self.observed = Some(observed);
        }
        self.refresh = Refresh::Nothing;
        self.read_dearer_facts().await;
        if refresh > Refresh::Nothing {
            (self.last_look.checked_at, self.last_look.took) = (at, began.elapsed());
        }
        Ok(Some(refresh))
    }

    async fn read_issue(&mut self) -> anyhow::Result<Option<Issue>> {
        match self.repo.api.issue(self.id.number).await {
            Err(github::Error::Gone) => {}
            // It is the issue that is missing only if the repository is still there.
            Err(github::Error::NotFound) => self.repo.refresh(&self.daemon).await?,
            Err(error) => return Err(error.into()),
            Ok(issue) => return self.repo.refresh_if_old(&self.daemon).await.map(|()| Some(issue)),
        }
        self.let_go().await?;
        Ok(None)
    }

    async fn still_holds(&self) -> bool {
        let Some(observed) = &self.observed else { return false };
        // After a gap in the polls, a command may be waiting that no poke has told of.
        if self.repo.looking_since(self.daemon.now()) > observed.at {
            return false;
        }
        let api = &self.repo.api;
        let set = |labels: &[String]| labels.iter().cloned().collect::<BTreeSet<_>>();
        let of_issue = |issue: &Issue| {
            (
                issue.open,
                issue.title.clone(),
                issue.body.clone(),
                set(&issue.labels),
                issue.assignees.clone(),
            )
        };
        let of_pull = |pull: &Pull| {
            (pull.open, pull.head.clone(), pull.base_branch.clone(), set(&pull.labels))
        };
        let known_pull = observed.pull.as_ref();
        let pull = OptionFuture::from(known_pull.map(|known| api.pull(known.number)));
        let (issue, pull) = tokio::join!(api.issue(self.id.number), pull);
        issue.is_ok_and(|issue| of_issue(&issue) == of_issue(&observed.issue))
            && pull
                .transpose()
                .is_ok_and(|pull| pull.as_ref().map(of_pull) == known_pull.map(of_pull))
    }

    async fn look(&self, issue: Issue, at: Timestamp) -> anyhow::Result<Observed> {
        let (daemon, api, number) = (&self.daemon, &self.repo.api, self.id.number);
        let journal = daemon.store.journal(self.id)?;
        let opened = journal.contains_key(&workflow::pull_key(&self.record, number));
        // After the issue: one that a merge closed then comes with its merge.
        let pull = self.find_pull(&issue, opened).await?;
        let own_pull = pull.as_ref().map(|pull| pull.number).filter(|pull| *pull != number);
        let open_pull = pull.as_ref().filter(|pull| pull.open).map(|pull| pull.number);
        let places = || [number].into_iter().chain(own_pull);
        let (comments, events, reviews, inline_comments) = tokio::try_join!(
            gather(places().map(|on| api.comments(on))),
            gather(places().map(|on| api.events(on))),
            gather(open_pull.map(|on| api.reviews(on))),
            gather(open_pull.filter(|_| !issue.is_pull).map(|on| api.inline_comments(on))),
        )?;
        let mut observed = Observed {
            at,
            repo: self.repo.facts(),
            watch: self.repo.cursor().watch.context("the repository has not been read yet")?,
            looking_since: self.repo.looking_since(at),
            account: daemon.account(),
            installation: daemon.installation.clone(),
            issue,
            comments,
            events,
            pull,
            reviews,
            inline_comments,
            journal,
            checks: None,
            base: None,
            ownership: None,
            rights: BTreeMap::new(),
            paused: false,
            rival_pull: None,
            rival_opened_at: None,
            other_open_pulls: 0,
            outsider_triages_today: 0,
            has_merge_turn: false,
        };
        for login in workflow::people_to_look_up(&self.record, &observed, &self.repo.policy()) {
            match api.rights(&login).await {
                Ok(rights) => drop(observed.rights.insert(login, rights)),
                Err(error) => tracing::warn!("cannot learn the rights of {login}: {error}"),
            }
        }
        for key in observed.recover_receipts() {
            daemon.store.save_receipt(self.id, &key, observed.journal.get(&key))?;
        }
        for (write, applied) in &self.pretended {
            observed.absorb(write, applied);
        }
        daemon.store.save_thread(self.id, &observed.comments)?;
        Ok(observed)
    }

    /// `opened`: the last attempt has asked for a pull request, which the record may not know yet.
    async fn find_pull(&self, issue: &Issue, opened: bool) -> anyhow::Result<Option<Pull>> {
        let api = &self.repo.api;
        if issue.is_pull {
            return Ok(Some(api.pull(issue.number).await?));
        }
        let known = match self.record.pull {
            Some(number) => Some(api.pull(number).await?),
            None => None,
        };
        if known.as_ref().is_some_and(|pull| pull.open) {
            return Ok(known);
        }
        let branch = workflow::branch_name(issue.number);
        let mut other = self
            .daemon
            .store
            .marked_pull(self.id)?
            .filter(|number| Some(*number) > self.record.pull);
        if opened && self.record.stage == Stage::Pushing {
            let key = workflow::pull_key(&self.record, issue.number);
            let is_it = |pull: &Pull| {
                pull.open
                    || Marker::find(&pull.body).is_some_and(|marker| {
                        marker.key == key && marker.installation == self.daemon.installation
                    })
            };
            other = api
                .pulls_from_branch(&branch)
                .await?
                .into_iter()
                .find(is_it)
                .map(|pull| pull.number);
        }
        let Some(number) = other else { return Ok(known) };
        Ok(Some(api.pull(number).await?)
            .filter(|pull| pull.head_branch == branch && !pull.from_fork)
            .or(known))
    }
}

fn gather<T>(
    lists: impl IntoIterator<Item = impl Future<Output = github::Result<Vec<T>>>>,
) -> impl Future<Output = github::Result<Vec<T>>> {
    try_join_all(lists).map_ok(|lists| lists.into_iter().flatten().collect())
}
